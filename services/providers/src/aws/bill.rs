//! How a bill names AWS's resources: some by their ids, and some by their ARNs.

use formats::Cause;

use super::ids;
use crate::provider::{BillRow, BilledResource};

const PREFIXES: [&str; 4] = ["i-", "vol-", "eipalloc-", "eni-"];

pub fn resource(row: &BillRow) -> Result<Option<BilledResource>, Cause> {
    let (id, region) = match row.resource.splitn(6, ':').collect::<Vec<_>>()[..] {
        ["arn", _, "elasticloadbalancing", region, _, _] => (row.resource, region),
        ["arn", _, "ec2", region, _, path] => (path.rsplit('/').next().unwrap_or_default(), region),
        [id] => (id, ""),
        _ => return Ok(None),
    };
    // A bucket's name is its id, and can begin in any way.
    let is_id = |prefix: &&str| {
        id.strip_prefix(prefix)
            .is_some_and(|rest| rest.len() >= 8 && rest.bytes().all(|byte| byte.is_ascii_alphanumeric()))
    };
    if !id.starts_with("arn:") && !PREFIXES.iter().any(is_id) {
        return Ok(None);
    }
    let account = account(row.account)?;
    let vm_scope =
        ids::vm(id).map(|_| ids::scope(&account, region_of(if row.region.is_empty() { region } else { row.region })));
    Ok(Some(BilledResource { id: id.into(), account, vm_scope }))
}

/// A spreadsheet drops the leading zeros, which can be put back; or it rounds, which cannot be undone.
fn account(cell: &str) -> Result<String, Cause> {
    let id = cell.trim_start_matches(['\'', '=']).trim_matches('"');
    let is_whole = (1..=12).contains(&id.len()) && id.bytes().all(|byte| byte.is_ascii_digit());
    if is_whole { Ok(format!("{id:0>12}")) } else { Err(Cause::MangledAccount(cell.into())) }
}

/// Such as `us-west-2`, of `us-west-2a` and of `us-west-2-lax-1`. Empty for `global` and the like.
fn region_of(place: &str) -> &str {
    place.find(|c: char| c.is_ascii_digit()).map_or("", |digit| &place[..=digit])
}
