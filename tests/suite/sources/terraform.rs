use serde_json::{Value, json};

use super::aws::ACCOUNT;

/// Each state has it among its outputs, and each object among its attributes and in its private data.
pub const SECRET: &str = "hush";

pub fn state(lineage: &str, resources: &[Value]) -> Value {
    let outputs = json!({"password": {"value": SECRET, "type": "string", "sensitive": true}});
    json!({"version": 4, "terraform_version": "1.9.0", "serial": 7, "lineage": lineage, "outputs": outputs, "resources": resources})
}

pub fn resource(resource_type: &str, name: &str, mut attributes: Value) -> Value {
    attributes["user_data"] = SECRET.into();
    let provider = format!(r#"provider["example.com/makers/{}"]"#, resource_type.split('_').next().unwrap());
    json!({"mode": "managed", "type": resource_type, "name": name, "provider": provider, "instances": [{"schema_version": 1, "attributes": attributes, "private": "aHVzaA=="}]})
}

pub fn instance(name: &str, id: &str) -> Value {
    resource("aws_instance", name, json!({"id": id, "arn": format!("arn:aws:ec2:us-west-2:{ACCOUNT}:instance/{id}")}))
}
