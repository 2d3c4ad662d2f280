use std::fmt;

use engine::load::Loader;
use model::{FindingId, Span, Subject, Time, event};
use proto::Change;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// A person's word on a finding.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Acknowledgement {
    /// The finding itself, or its parent; or the blind spot.
    #[schema(value_type = String)]
    pub finding: FindingId,
    pub at: Time,
    pub by: Option<String>,
    pub reason: String,
    pub until: Option<Time>,
    /// It takes back those before it.
    pub withdrawn: bool,
    /// Nobody gave it: a `[[keep]]` rule or a tag keeps the finding's VMs.
    pub kept: bool,
}

impl Acknowledgement {
    /// `None` for any other kind of event.
    pub fn of(finding: &FindingId, event: &proto::Event) -> Option<Self> {
        let Some(Change::Acknowledged(word)) = &event.change else { return None };
        Some(Self {
            finding: finding.clone(),
            at: event::time(event),
            by: event::principal(event).map(String::from),
            reason: word.reason.clone(),
            until: word.until.map(Time::from),
            withdrawn: word.withdrawn,
            kept: false,
        })
    }

    pub fn silences(&self, now: Time) -> bool {
        !self.withdrawn && self.until.is_none_or(|until| now < until)
    }
}

impl fmt::Display for Acknowledgement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let by = self.by.as_ref().map(|by| format!(" by {by}")).unwrap_or_default();
        let until = self.until.map(|until| format!(", until {}", until.format("%F %R UTC"))).unwrap_or_default();
        if self.kept {
            return write!(f, "kept{until}: {}", self.reason);
        }
        write!(f, "acknowledged{by} since {}{until}: {}", self.at.format("%F %R UTC"), self.reason)
    }
}

/// All that was said of a finding within a span, in order.
pub async fn acknowledgements(loader: &Loader, finding: &FindingId, within: Span) -> Vec<Acknowledgement> {
    let events = loader.events(Subject::Finding(finding.clone())).await.events();
    let words = events.iter().filter_map(|event| Acknowledgement::of(finding, event));
    words.filter(|word| within.contains(word.at)).collect()
}
