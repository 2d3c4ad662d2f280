//! How a bill names Compute Engine's resources: mostly by numbers, where all else goes by names.

use super::ids::{self, Path};
use crate::provider::{BillRow, BilledResource};

pub fn resource(row: &BillRow) -> Option<BilledResource> {
    let path = row.resource.trim_start_matches("//compute.googleapis.com/");
    let ["projects", project, .., kind, name] = path.split('/').collect::<Vec<_>>()[..] else { return None };
    let is_number = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    let account = [row.account.trim_start_matches("projects/"), project]
        .into_iter()
        .find(|name| !is_number(name))
        .unwrap_or(project);
    let (id, vm_scope) = match kind {
        "instances" if is_number(name) => (name.into(), Some(ids::scope(account))),
        "instances" => {
            (Path { project: account, ..Path::parse(path)? }.vm()?.local().into(), Some(ids::scope(account)))
        }
        "disk" | "disks" | "addresses" | "forwardingRules" => (path.into(), None),
        _ => return None,
    };
    Some(BilledResource { id, account: account.into(), vm_scope })
}
