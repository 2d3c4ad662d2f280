use std::borrow::Borrow;
use std::fmt;

use serde::{Deserialize, Serialize};

/// The key of whatever events and notes are about. It has its own type so that no name or address can pass for one.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Subject(String);

/// In the order in which subjects are best assessed: each kind mostly reads what the earlier ones post.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SubjectKind {
    Claim,
    /// What a cluster's claims have held: those first read on one day, or all of them.
    Holdings,
    Vm,
    /// One hour of a group's launches.
    Launches,
    Group,
    Cluster,
    Scope,
    Finding,
    Batch,
    Manifest,
    Poller,
}

impl Subject {
    /// In bytes.
    pub const LONGEST: usize = 512;

    /// `None` for an empty id, or all the Machines that still wait for a VM would seem to share one.
    pub fn vm(provider: &str, id: &str) -> Option<Self> {
        (!id.is_empty()).then(|| Self(format!("{provider}:{id}")))
    }

    pub fn claim(id: &str) -> Self {
        Self(format!("claim:{id}"))
    }

    pub fn cluster(name: &str) -> Self {
        Self(format!("cluster:{name}"))
    }

    /// A cluster's entry in its controller's list.
    pub fn listed_cluster(id: &str) -> Self {
        Self(format!("claim:cluster/{id}"))
    }

    pub fn scope(scope: &str) -> Self {
        Self(format!("scope:{scope}"))
    }

    pub fn batch(batch: &str) -> Self {
        Self(format!("batch:{batch}"))
    }

    pub fn poller(name: &str) -> Self {
        Self(format!("poller:{name}"))
    }

    pub fn sessions() -> Self {
        Self::scope("sessions")
    }

    pub(crate) fn manifest(id: &str) -> Self {
        Self(format!("manifest:{id}"))
    }

    /// The path is made of tags, which can be of any length.
    pub(crate) fn group(path: &str) -> Self {
        match path.len() {
            ..=Self::LONGEST => Self(format!("group:{path}")),
            _ => Self(format!("group:{}", crate::event::digest(&[path.as_bytes()]))),
        }
    }

    /// Without a day, it stands for all days.
    pub(crate) fn holdings(cluster: &str, day: Option<i64>) -> Self {
        let cluster = crate::event::digest(&[cluster.as_bytes()]);
        Self(day.map_or_else(|| format!("holdings:{cluster}"), |day| format!("holdings:{cluster}/{day}")))
    }

    pub(crate) fn launches(hour: i64, group: &Self) -> Self {
        Self(format!("launches:{hour}/{group}"))
    }

    /// The hour and the group of a [`SubjectKind::Launches`].
    pub(crate) fn hour_and_group(&self) -> Option<(i64, Self)> {
        let (hour, group) = self.local().split_once('/')?;
        Some((hour.parse().ok()?, Self::from(group)))
    }

    pub fn kind(&self) -> SubjectKind {
        match self.prefix() {
            "claim" => SubjectKind::Claim,
            "holdings" => SubjectKind::Holdings,
            "launches" => SubjectKind::Launches,
            "group" => SubjectKind::Group,
            "cluster" => SubjectKind::Cluster,
            "scope" => SubjectKind::Scope,
            "batch" => SubjectKind::Batch,
            "manifest" => SubjectKind::Manifest,
            "poller" => SubjectKind::Poller,
            "" => SubjectKind::Finding,
            _ => SubjectKind::Vm,
        }
    }

    /// What stands before the first colon: for a VM, its provider.
    pub fn prefix(&self) -> &str {
        self.0.split_once(':').map_or("", |(prefix, _)| prefix)
    }

    /// What follows the prefix: for a VM, the provider's own id.
    pub fn local(&self) -> &str {
        self.0.split_once(':').map_or(&self.0, |(_, local)| local)
    }

    /// A VM's own id, less any site, project or path before it.
    pub fn last_part(&self) -> &str {
        self.local().rsplit('/').next().unwrap_or_default()
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl From<String> for Subject {
    fn from(key: String) -> Self {
        Self(key)
    }
}

impl From<&str> for Subject {
    fn from(key: &str) -> Self {
        Self(key.to_owned())
    }
}

impl From<Subject> for String {
    fn from(subject: Subject) -> Self {
        subject.0
    }
}

impl Borrow<str> for Subject {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
