//! What to do with an orphan.

use crate::Time;
use crate::fold::Case;
use crate::rules::found::first_doubt;
use crate::terms::Check;

pub fn next_step(case: &Case, checks: &[Check], at: Time) -> String {
    if let Some(doubt) = first_doubt(checks) {
        return format!("Do not delete it yet. {doubt}");
    }
    let origin = &case.vm.at(at).origin;
    if let Some(group) = origin.group.as_ref().filter(|_| origin.held_by.is_some()) {
        return format!(
            "Check that nothing on it is needed, then delete {} {}, which would only replace it.",
            group.kind, group.name
        );
    }
    let place = [&case.vm.place.account, &case.vm.place.region].into_iter().filter(|part| !part.is_empty());
    let place = place.map(String::as_str).collect::<Vec<_>>().join(", ");
    let id = case.vm.id.local();
    let id = id.strip_prefix(&format!("{}/", case.vm.place.account)).unwrap_or(id);
    let terminate =
        format!("{} {id}{}", case.vm.provider.verb, if place.is_empty() { place } else { format!(" ({place})") });
    match case.holds_at(at).find(|hold| hold.claim.is_node()) {
        Some(node) => format!("It runs {}: drain that, then {terminate}.", node.claim.label()),
        None => format!("Check that nothing on it is needed, then {terminate}."),
    }
}
