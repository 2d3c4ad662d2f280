//! Tools that launch VMs for a short while and keep no list of them, and the owner rule that fits each.

use wildmatch::WildMatch;

/// How its VMs can be told.
#[derive(Clone, Copy)]
enum Mark {
    KeyName(&'static str),
    Name(&'static str),
    Tag(&'static str),
}

/// Each tool's name and mark, and how long its longest job may take.
const TOOLS: [(&str, Mark, &str); 8] = [
    ("packer", Mark::KeyName("packer_*"), "6h"),
    ("packer", Mark::Name("Packer Builder"), "6h"),
    ("packer", Mark::Name("packer-????????-*"), "6h"),
    ("packer", Mark::Name("pkrvm*"), "6h"),
    ("github-runners", Mark::Tag("ghr:Application"), "7d"),
    ("runs-on", Mark::Tag("runs-on-stack-name"), "7d"),
    ("gitlab-runners", Mark::Name("runner-????????*-*"), "7d"),
    ("jenkins-agents", Mark::Tag("jenkins_slave_type"), "7d"),
];

/// The `[[owner]]` rule for the tool that a VM looks like the work of, as TOML.
pub fn suggested_owner_rule(
    name: Option<&str>,
    key_name: Option<&str>,
    has_tag: impl Fn(&str) -> bool,
) -> Option<String> {
    let fits = |pattern, text: Option<&str>| text.is_some_and(|text| WildMatch::new(pattern).matches(text));
    TOOLS.iter().find_map(|&(tool, mark, max_age)| {
        let entry = match mark {
            Mark::KeyName(pattern) => fits(pattern, key_name).then(|| format!("key_name = {pattern:?}")),
            Mark::Name(pattern) => fits(pattern, name).then(|| format!("name = {pattern:?}")),
            Mark::Tag(key) => has_tag(key).then(|| format!(r#"tags = {{ {key:?} = "*" }}"#)),
        }?;
        Some(format!("[[owner]]\nname    = {tool:?}\nmatch   = [{{ {entry} }}]\nmax_age = {max_age:?}"))
    })
}
