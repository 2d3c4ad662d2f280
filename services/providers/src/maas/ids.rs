use formats::Options;

use crate::sites::Sites;

pub const NAME: &str = "maas";
pub const SITES: Sites = Sites(NAME);

/// The tags that say who holds a machine.
pub const LEASE_TAGS: &[&str] = &["juju-model-uuid", "juju-machine-id"];

/// The id, if the text has the shape of one, or is a path to one. A machine from MAAS 1 keeps its long id for good.
pub fn system_id(text: &str) -> Option<&str> {
    let is_short = text.len() == 6 && text.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit());
    let is_long = text.strip_prefix("node-").is_some_and(|uuid| uuid.len() >= 32);
    match text.trim_end_matches('/').rsplit('/').collect::<Vec<_>>()[..] {
        [id] if is_short || is_long => Some(id),
        [id, "nodes" | "machines", _, "api", ..] => Some(id),
        _ => None,
    }
}

/// The site that an input belongs to.
pub fn site(options: &Options) -> String {
    SITES.of(options)
}
