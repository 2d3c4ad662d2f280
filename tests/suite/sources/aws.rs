use model::Time;
use serde_json::{Value, json};

use crate::harness::Json;

pub const ACCOUNT: &str = "011122223333";
pub const SCOPE: &str = "aws:011122223333/us-west-2";
pub const CALLER: &str = "arn:aws:iam::011122223333:user/deployer";

#[derive(Clone)]
pub struct Instance {
    pub id: String,
    pub launched_at: Time,
    pub restarted_at: Option<Time>,
    pub state: &'static str,
    pub account: &'static str,
    pub region: &'static str,
    pub network: &'static str,
    pub instance_type: &'static str,
    pub address: String,
    pub tags: Vec<(String, String)>,
}

impl Instance {
    pub fn new(id: &str, launched_at: Time) -> Self {
        let (state, account, region, network) = ("running", ACCOUNT, "us-west-2", "vpc-1");
        Self {
            id: id.into(),
            launched_at,
            restarted_at: None,
            state,
            account,
            region,
            network,
            instance_type: "m5.large",
            address: String::new(),
            tags: Vec::new(),
        }
    }

    /// As Karpenter launches it for the cluster `prod`.
    pub fn of_karpenter(id: &str, launched_at: Time) -> Self {
        Self::new(id, launched_at).tag("kubernetes.io/cluster/prod", "owned").tag("karpenter.sh/nodepool", "default")
    }

    /// As OpenShift launches it for a Machine of the cluster `prod`.
    pub fn of_machine(id: &str, launched_at: Time, machine: &str) -> Self {
        Self::new(id, launched_at).tag("kubernetes.io/cluster/prod", "owned").tag("Name", machine)
    }

    pub fn tag(mut self, key: &str, value: &str) -> Self {
        self.tags.push((key.into(), value.into()));
        self
    }

    pub fn of_type(self, instance_type: &'static str) -> Self {
        Self { instance_type, ..self }
    }

    pub fn now(&self, state: &'static str) -> Self {
        Self { state, ..self.clone() }
    }

    pub fn provider_id(&self) -> String {
        format!("aws:///us-west-2a/{}", self.id)
    }

    pub fn launch(&self) -> Value {
        let tags: Value = self.tags.iter().map(|(key, value)| json!({"key": key, "value": value})).collect();
        let instance = json!({
            "instanceId": self.id,
            "instanceState": {"code": 0, "name": "pending"},
            "instanceType": self.instance_type,
            "launchTime": self.launched_at.millis(),
            "placement": {"availabilityZone": format!("{}a", self.region)},
            "vpcId": self.network,
            "privateIpAddress": self.address,
            "tagSet": {"items": tags},
        });
        let response = json!({"ownerId": self.account, "instancesSet": {"items": [instance]}});
        self.call("RunInstances", self.launched_at).with(json!({"responseElements": response}))
    }

    pub fn fleet_launch(&self) -> Value {
        let tags: Value = self.tags.iter().map(|(key, value)| json!({"Key": key, "Value": value})).collect();
        self.call("CreateFleet", self.launched_at).with(json!({
            "requestParameters": {"CreateFleetRequest": {"TagSpecification": {"ResourceType": "instance", "Tag": tags}}},
            "responseElements": {"CreateFleetResponse": {"fleetInstanceSet": {"item": {"instanceIds": {"item": self.id}}}}},
        }))
    }

    pub fn eviction(&self, at: Time) -> Value {
        self.call("BidEvictedEvent", at).with(json!({"serviceEventDetails": {"instanceIdSet": [self.id]}}))
    }

    pub fn termination(&self, at: Time) -> Value {
        self.state_change("TerminateInstances", at, "shutting-down")
    }

    pub fn state_change(&self, name: &str, at: Time, state: &str) -> Value {
        let done = json!({"instanceId": self.id, "currentState": {"name": state}});
        self.call(name, at).with(json!({"responseElements": {"instancesSet": {"items": [done]}}}))
    }

    /// A call of `CreateTags` or `DeleteTags`.
    pub fn tagging(&self, name: &str, at: Time, tags: Value) -> Value {
        let request = json!({"resourcesSet": {"items": [{"resourceId": self.id}]}, "tagSet": {"items": tags}});
        self.call(name, at).with(json!({"requestParameters": request}))
    }

    fn call(&self, name: &str, at: Time) -> Value {
        call(name, at).with(json!({"eventID": format!("{name}-{}-{at}", self.id), "recipientAccountId": self.account, "awsRegion": self.region}))
    }
}

/// A CloudTrail record with no request or response.
pub fn call(name: &str, at: Time) -> Value {
    json!({
        "eventVersion": "1.08",
        "eventID": format!("{name}-{at}"),
        "eventTime": at,
        "eventSource": "ec2.amazonaws.com",
        "eventName": name,
        "awsRegion": "us-west-2",
        "recipientAccountId": ACCOUNT,
        "userIdentity": {"type": "IAMUser", "arn": CALLER, "accountId": ACCOUNT},
        "userAgent": "aws-sdk-go/1.55",
    })
}

/// The group `web` says that it has launched the VM to be in service.
pub fn put_in_service(id: &str, at: Time) -> Value {
    let detail = json!({"EC2InstanceId": id, "AutoScalingGroupName": "web", "Destination": "AutoScalingGroup"});
    event_bridge("EC2 Instance Launch Successful", at, detail)
}

pub fn cluster_deletion(name: &str, at: Time) -> Value {
    call("DeleteCluster", at).with(json!({"eventSource": "eks.amazonaws.com", "requestParameters": {"name": name}}))
}

pub fn event_bridge(detail_type: &str, at: Time, detail: Value) -> Value {
    json!({
        "version": "0",
        "id": format!("{detail_type}-{at}-{detail}"),
        "detail-type": detail_type,
        "account": ACCOUNT,
        "region": "us-west-2",
        "time": at,
        "resources": [],
        "detail": detail,
    })
}

pub fn describe(instances: &[&Instance]) -> Value {
    let reservation = |instance: &&Instance| {
        let tags: Value = instance.tags.iter().map(|(key, value)| json!({"Key": key, "Value": value})).collect();
        json!({"OwnerId": instance.account, "Instances": [{
            "InstanceId": instance.id,
            "InstanceType": instance.instance_type,
            "LaunchTime": instance.restarted_at.unwrap_or(instance.launched_at),
            "NetworkInterfaces": [{"OwnerId": instance.account, "Attachment": {"DeviceIndex": 0, "AttachTime": instance.launched_at}}],
            "State": {"Name": instance.state},
            "Placement": {"AvailabilityZone": format!("{}a", instance.region)},
            "VpcId": instance.network,
            "PrivateIpAddress": instance.address,
            "Tags": tags,
        }]})
    };
    json!({"Reservations": instances.iter().map(reservation).collect::<Value>()})
}
