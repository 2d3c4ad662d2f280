use formats::Options;
use model::VmId;
use proto::Place;

pub const NAME: &str = "maas";

/// The tags that say who holds a machine.
pub const LEASE_TAGS: &[&str] = &["juju-model-uuid", "juju-machine-id"];

/// What stands in a scope for a site that the user has not named.
const UNNAMED: &str = "default";

pub fn vm(site: &str, system_id: &str) -> Option<VmId> {
    match site {
        _ if system_id.is_empty() => None,
        "" => VmId::new(NAME, system_id),
        site => VmId::new(NAME, &format!("{site}/{system_id}")),
    }
}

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

pub fn scope(site: &str) -> String {
    format!("{NAME}:{}", if site.is_empty() { UNNAMED } else { site })
}

pub fn place(site: &str) -> Option<Place> {
    (!site.is_empty()).then(|| Place { account: site.into(), ..Place::default() })
}

/// The user's name for the MAAS that an input belongs to. It is empty if there is none, as in an event.
pub fn site(options: &Options) -> String {
    let named = options.site.as_deref().or(options.scope_in(NAME));
    named.filter(|&site| site != UNNAMED).unwrap_or_default().into()
}
