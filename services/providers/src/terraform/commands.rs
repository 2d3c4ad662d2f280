//! The commands that show and clean up, and their guards. They act on the state of the folder that they are run in.

use model::ClaimSummary;
use model::commands::Script;
use proto::Resource;

use super::ids::{DEPOSED, LINEAGE};
use crate::shell::{command, mentions, prints};

pub fn inspect(claim: &ClaimSummary) -> String {
    command(&["terraform", "state", "show", &claim.name])
}

/// `None` where no guard could tell its state from another; and for a deposed object, whose address is its successor's.
pub fn removal(record: &Resource) -> Option<Script> {
    let lineage = record.labels.get(LINEAGE).filter(|_| record.phase != DEPOSED)?;
    let state = |words: &[&str]| format!(r#""${{TERRAFORM:-terraform}}" state {}"#, command(words));
    let holder = state(&["list", &format!("-id={}", record.instance_id), &record.name]);
    Some(Script {
        guards: vec![mentions(&state(&["pull"]), lineage), prints(&holder, &record.name)],
        commands: vec![state(&["rm", &record.name])],
    })
}
