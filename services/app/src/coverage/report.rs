use cost::Cost;
use explain::Acknowledgement;
use model::listing::Completeness;
use model::{ResourceKind, Time, event};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Coverage {
    pub sources: Vec<SourceCoverage>,
    pub pollers: Vec<PollerStatus>,
    pub gaps: Vec<Gap>,
    /// How many events of the log the answer does not reflect yet.
    pub lag: u64,
}

/// The listings of one kind of thing in one scope.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = Source)]
pub struct SourceCoverage {
    pub scope: String,
    pub kind: String,
    /// The tagged clusters that the scope has turned out to be.
    pub clusters: Vec<String>,
    pub last_read_at: Time,
    /// Of the last read.
    pub completeness: Completeness,
    pub members: u64,
    pub last_complete_at: Option<Time>,
    /// The age of the last read.
    pub lag_seconds: u64,
    /// Its cluster has ended, so it is not missed.
    pub retired: bool,
    /// The user has said that it is no longer read, so it is not missed.
    pub forgotten: bool,
}

/// One poller of a live source. It is left out once its last poll is as old as a stale read.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = Poller)]
pub struct PollerStatus {
    /// Its source's name, a slash, and what it reads.
    pub name: String,
    pub polled_at: Time,
    /// Null if its last poll went well.
    pub problem: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Gap {
    /// What `ack` takes.
    pub id: String,
    pub kind: GapKind,
    /// The scope, cluster, batch or poller that it is about.
    pub subject: Option<String>,
    pub message: String,
    /// What to run if it is as it should be.
    pub advice: Option<String>,
    /// What a bill says that the VMs there cost.
    pub cost: Option<Cost>,
    /// While it has one, it does not make the ledger blind.
    pub acknowledgement: Option<Acknowledgement>,
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    ToSchema,
    strum::Display,
    strum::VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum GapKind {
    /// Nothing has been imported.
    Empty,
    /// The store has yet to fold a part of the log, and should have by now.
    Behind,
    /// The projector has stopped, and needs a person.
    Halted,
    /// The log cannot be reached, so the lag is unknown.
    Unreachable,
    /// A source has refused a delivery, or a message in the log is no event. Retracting the gap's subject dismisses it.
    Unreadable,
    /// A batch has events that are dated in the future, and that do not count until then.
    Future,
    /// A poller's last poll went wrong.
    Failed,
    NeverRead,
    /// The last read failed, or was cut short.
    Partial,
    Stale,
    /// One of the user's rules is neither true nor false of some VM or resource.
    Rule,
    /// The last read was not declared complete. It can raise suspicion, so this alone is no blindness.
    Undeclared,
}

impl Gap {
    pub const PREFIX: &str = "g-";

    pub(super) fn new(kind: GapKind, subject: Option<&str>, message: String) -> Self {
        let id = Self::id_of(kind, subject.unwrap_or_default());
        Self { id, kind, subject: subject.map(String::from), message, advice: None, cost: None, acknowledgement: None }
    }

    pub(super) fn id_of(kind: GapKind, about: &str) -> String {
        format!("{}{}", Self::PREFIX, &event::digest(&[kind.to_string().as_bytes(), about.as_bytes()])[..12])
    }

    /// Names the command that settles it, if a condition holds.
    pub(super) fn advising(self, condition: &str, command: &str) -> Self {
        let subject = self.subject.as_deref().and_then(|subject| shlex::try_quote(subject).ok());
        Self { advice: subject.map(|subject| format!("If {condition}: vmledger {command} {subject}")), ..self.clone() }
    }

    /// The first few that nobody has acknowledged.
    pub fn worst(gaps: &[Self]) -> impl Iterator<Item = &Self> {
        const FEW: usize = 5;
        gaps.iter().filter(|gap| gap.acknowledgement.is_none()).take(FEW)
    }

    pub fn blinds(&self) -> bool {
        self.kind != GapKind::Undeclared && self.acknowledgement.is_none()
    }

    /// The others are faults of the ledger itself, and no answer can be trusted while they last.
    pub fn can_be_acknowledged(&self) -> bool {
        self.subject.is_some()
    }
}

impl SourceCoverage {
    /// Each region has several such listings, which would bury the others in a table.
    pub fn shows_no_resources(&self) -> bool {
        self.is_of_resources() && self.members == 0 && self.completeness == Completeness::Complete
    }

    pub fn is_of_resources(&self) -> bool {
        ResourceKind::of_listing(&self.kind).is_some()
    }

    pub fn is_missed(&self) -> bool {
        !self.retired && !self.forgotten
    }

    /// Whether the cluster has this name in its tags, or at the end of the scope.
    pub(crate) fn is_of(&self, cluster: &str) -> bool {
        let label = self.scope.strip_suffix(cluster).is_some_and(|rest| rest.ends_with([':', '/']));
        label || self.clusters.iter().any(|name| name == cluster)
    }
}

impl Coverage {
    pub fn is_blind(&self) -> bool {
        self.gaps.iter().any(Gap::blinds)
    }
}
