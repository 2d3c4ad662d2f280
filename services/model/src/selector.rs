//! Kubernetes' selector syntax, over tags. Cloud tags also hold colons and spaces, which labels may not.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Selector {
    text: String,
    requirements: Vec<Requirement>,
}

#[derive(Clone, Debug)]
struct Requirement {
    key: String,
    /// `None` asks only that the key is there.
    values: Option<Vec<String>>,
    negated: bool,
}

#[derive(Debug, thiserror::Error)]
#[error(
    "{0:?} is not a selector; expected terms such as `team=web`, `env!=prod`, `env in (dev,qa)`, `owner` or `!owner`"
)]
pub struct BadSelector(String);

impl Selector {
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.requirements.iter().map(|requirement| requirement.key.as_str())
    }

    pub fn matches<'a>(&self, tag: impl Fn(&str) -> Option<&'a str>) -> bool {
        self.requirements.iter().all(|Requirement { key, values, negated }| {
            let met = tag(key)
                .is_some_and(|value| values.as_ref().is_none_or(|any| any.iter().any(|allowed| allowed == value)));
            met != *negated
        })
    }
}

impl FromStr for Selector {
    type Err = BadSelector;

    fn from_str(text: &str) -> Result<Self, BadSelector> {
        let mut in_set = false;
        let terms = text.split(|c| {
            in_set = c == '(' || (in_set && c != ')');
            c == ',' && !in_set
        });
        let requirements = terms.map(|term| requirement(term.trim())).collect::<Option<_>>();
        Ok(Self { text: text.into(), requirements: requirements.ok_or_else(|| BadSelector(text.into()))? })
    }
}

fn requirement(term: &str) -> Option<Requirement> {
    let set = |operator| {
        let (key, set) = term.split_once(operator)?;
        Some((key, set.trim().strip_prefix('(')?.strip_suffix(')')?.split(',').collect()))
    };
    let single = |operator| term.split_once(operator).map(|(key, value)| (key, vec![value]));

    let (key, values, negated) = if let Some((key, values)) = set(" notin").or_else(|| single("!=")) {
        (key, Some(values), true)
    } else if let Some((key, values)) = set(" in").or_else(|| single("==")).or_else(|| single("=")) {
        (key, Some(values), false)
    } else {
        (term.trim_start_matches('!'), None, term.starts_with('!'))
    };
    let values = values.map(|values: Vec<&str>| values.iter().map(|value| value.trim().to_owned()).collect());
    let key = key.trim();
    (!key.is_empty() && !key.contains(['(', ')', '!'])).then(|| Requirement { key: key.into(), values, negated })
}

impl TryFrom<String> for Selector {
    type Error = BadSelector;

    fn try_from(text: String) -> Result<Self, BadSelector> {
        text.parse()
    }
}

impl From<Selector> for String {
    fn from(selector: Selector) -> Self {
        selector.text
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn selects_as_kubernetes_does() {
        let tags = [("env", "prod"), ("aws:autoscaling:groupName", "web"), ("Cost Centre", "R and D")];
        let tag = |key: &str| tags.iter().find(|tag| tag.0 == key).map(|tag| tag.1);
        for (text, selected) in [
            ("env=prod", true),
            ("env == prod, aws:autoscaling:groupName", true),
            ("Cost Centre=R and D", true),
            ("env in (dev, prod),!owner", true),
            ("owner!=me,owner notin (you)", true),
            ("env notin (dev,prod)", false),
            ("env=prod,owner", false),
        ] {
            assert_eq!(text.parse::<Selector>().unwrap().matches(tag), selected, "{text}");
        }
    }

    #[test]
    fn refuses_what_it_cannot_read() {
        for text in ["", "=prod", "env in (dev", "a,,b", "!"] {
            assert!(text.parse::<Selector>().is_err(), "{text}");
        }
    }
}
