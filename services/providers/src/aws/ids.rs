use model::VmId;

pub const NAME: &str = "aws";

/// Only the prefix is checked, because sanitised logs have ids such as `i-YOUR_INSTANCE_IDS`.
pub fn vm(id: &str) -> Option<VmId> {
    if id.len() > 2 && id.starts_with("i-") { VmId::new(NAME, id) } else { None }
}

/// One call of DescribeInstances covers one account in one region.
pub fn scope(account: &str, region: &str) -> String {
    format!("{NAME}:{account}/{region}")
}
