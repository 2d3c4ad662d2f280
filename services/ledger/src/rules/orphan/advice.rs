//! What to do with an orphan.

use crate::Time;
use crate::fold::Case;

pub fn clean_up(case: &Case, at: Time) -> String {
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
