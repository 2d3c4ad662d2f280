use model::Time;
use serde_json::{Value, json};

use super::formatted;

pub const PROJECT: &str = "5b1e7c0d9a8f4e3db2c1a09f8e7d6c5b";

pub fn uuid(number: usize) -> String {
    format!("bbbbbbbb-0000-4000-8000-{number:012}")
}

pub fn server(number: usize, created: Time) -> Value {
    json!({
        "id": uuid(number),
        "name": format!("server-{number}"),
        "status": "ACTIVE",
        "tenant_id": PROJECT,
        "user_id": "alice",
        "created": created,
        "addresses": {},
        "metadata": {},
    })
}

pub fn servers(servers: &[&Value]) -> Value {
    json!({"servers": servers})
}

/// A versioned notification, such as `create.end`, about a server as the API has it.
pub fn notification(action: &str, at: Time, server: &Value, state: &str) -> Value {
    json!({
        "message_id": format!("{action}-{}-{at}", server["id"]),
        "event_type": format!("instance.{action}"),
        "timestamp": formatted(at, "%Y-%m-%d %H:%M:%S%.6f"),
        "payload": {"nova_object.name": "InstanceActionPayload", "nova_object.data": {
            "uuid": server["id"],
            "display_name": server["name"],
            "tenant_id": server["tenant_id"],
            "user_id": server["user_id"],
            "action_initiator_user": "alice",
            "created_at": server["created"],
            "metadata": server["metadata"],
            "state": state,
            "task_state": (action == "delete.start").then_some("deleting"),
        }},
    })
}

/// A Magnum cluster, whose stack has the same number.
pub struct Cluster {
    pub name: &'static str,
    pub stack: usize,
}

impl Cluster {
    fn stack_id(&self) -> String {
        format!("dddddddd-0000-4000-8000-{:012}", self.stack)
    }

    pub fn record(&self) -> Value {
        json!({"uuid": uuid(self.stack), "name": self.name, "stack_id": self.stack_id(), "master_count": 1, "node_count": 1})
    }

    /// The stack's resources, two stacks down: for each member, its index, its creation and its server's id.
    pub fn resources(&self, members: &[(usize, Time, &str)]) -> Value {
        let top = format!("{}-x{}", self.name, self.stack);
        let links = |name: &str, id: &str| json!([{"rel": "stack", "href": format!("https://heat.example.com/v1/{PROJECT}/stacks/{name}/{id}")}]);
        let group = json!({
            "resource_name": "kube_minions",
            "resource_type": "OS::Heat::ResourceGroup",
            "physical_resource_id": "group",
            "links": links(&top, &self.stack_id()),
        });
        let servers = members.iter().map(|&(index, created, id)| {
            json!({
                "resource_name": "kube-minion",
                "resource_type": "OS::Nova::Server",
                "resource_status": if id.is_empty() { "CREATE_IN_PROGRESS" } else { "CREATE_COMPLETE" },
                "physical_resource_id": id,
                "creation_time": created,
                "parent_resource": index.to_string(),
                "links": links(&format!("{top}-kube_minions-a-{index}-b"), &format!("member-{}-{index}", self.stack)),
            })
        });
        let resources: Value = [group].into_iter().chain(servers).collect();
        json!({"resources": resources})
    }
}

pub fn clusters(clusters: &[&Cluster]) -> Value {
    json!({"clusters": clusters.iter().map(|cluster| cluster.record()).collect::<Value>()})
}
