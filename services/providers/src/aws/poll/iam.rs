//! Statements of an IAM policy.

use serde_json::{Value, json};

pub fn allow(actions: &[&str], resource: &str) -> Value {
    json!({"Effect": "Allow", "Action": actions, "Resource": resource})
}

pub fn assuming<'a>(roles: impl IntoIterator<Item = &'a String>) -> impl Iterator<Item = Value> {
    roles.into_iter().map(|role| allow(&["sts:AssumeRole"], role))
}
