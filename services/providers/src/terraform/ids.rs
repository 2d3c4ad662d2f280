use model::classify::ClaimKind;

pub const NAME: &str = "terraform";
pub const CLAIM: ClaimKind =
    ClaimKind { name: "TerraformResource", listed_as: "resources.terraform", is_managed_remotely: false };

/// The labels of a claim's record. A state's lineage is the id that all its versions and copies share.
pub const LINEAGE: &str = "lineage";
pub const MODULE: &str = "module";
pub const ACCOUNT: &str = "account";
pub const REGION: &str = "region";
/// Only where the VM's id does not tell it from another site's.
pub const VM_NAME: &str = "vm-name";

/// The phase of an object that has been replaced, and has yet to be destroyed.
pub const DEPOSED: &str = "deposed";

pub fn scope(label: &str) -> String {
    format!("{NAME}:{label}")
}
