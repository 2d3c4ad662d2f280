use model::VmId;

pub const NAME: &str = "openstack";

/// What stands in a scope of Magnum's for a label that the user has not given.
pub const UNNAMED: &str = "default";

/// `None` unless the id is a UUID.
pub fn vm(id: &str) -> Option<VmId> {
    let is_uuid = id.len() == 36 && id.split('-').map(str::len).eq([8, 4, 4, 4, 12]);
    if is_uuid { VmId::new(NAME, &id.to_lowercase()) } else { None }
}

/// A listing covers one project in one region, but only the user can say which region.
pub fn scope(project: &str, region: Option<&str>) -> String {
    format!("{NAME}:{project}/{}", region.unwrap_or_default()).trim_end_matches('/').into()
}

/// No answer names its region, so a scope has one only if the user or a poller has said which.
pub fn is_vague_scope(scope: &str) -> bool {
    match scope.split_once(':') {
        Some((NAME, place)) => !place.contains('/'),
        Some(("magnum", label)) => label == UNNAMED,
        _ => false,
    }
}
