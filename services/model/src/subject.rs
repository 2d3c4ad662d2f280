use std::fmt;

use crate::{ClaimId, ClusterId, FindingId, ResourceId, Scope, VmId};

/// What an event is about.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Subject {
    Vm(VmId),
    Resource(ResourceId),
    Claim(ClaimId),
    Cluster(ClusterId),
    Scope(Scope),
    Finding(FindingId),
    Batch(String),
    Manifest(String),
    Poller(String),
}

impl Subject {
    /// In bytes.
    pub const LONGEST: usize = 512;

    pub fn parse(text: &str) -> Option<Self> {
        match text.split_once(':') {
            Some((_, "")) => None,
            Some(("claim", local)) => Some(Self::Claim(ClaimId::new(local))),
            Some(("cluster", name)) => Some(Self::Cluster(ClusterId::new(name))),
            Some(("scope", scope)) => Some(Self::Scope(Scope::new(scope))),
            Some(("batch", batch)) => Some(Self::Batch(batch.into())),
            Some(("manifest", id)) => Some(Self::Manifest(id.into())),
            Some(("poller", name)) => Some(Self::Poller(name.into())),
            Some(("", _)) | None => FindingId::parse(text).map(Self::Finding),
            Some((provider, local)) => {
                VmId::new(provider, local).map(Self::Vm).or_else(|| ResourceId::parse(text).map(Self::Resource))
            }
        }
    }

    pub fn vm(&self) -> Option<&VmId> {
        if let Self::Vm(id) = self { Some(id) } else { None }
    }

    /// That of the events by which browsers' sessions end.
    pub fn sessions() -> Self {
        Self::Scope(Scope::new("sessions"))
    }

    /// That of the messages that are sent to people.
    pub fn notices() -> Self {
        Self::Scope(Scope::new("notices"))
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Vm(id) => id.fmt(f),
            Self::Resource(id) => id.fmt(f),
            Self::Claim(id) => id.fmt(f),
            Self::Finding(id) => id.fmt(f),
            Self::Cluster(name) => write!(f, "cluster:{name}"),
            Self::Scope(scope) => write!(f, "scope:{scope}"),
            Self::Batch(batch) => write!(f, "batch:{batch}"),
            Self::Manifest(id) => write!(f, "manifest:{id}"),
            Self::Poller(name) => write!(f, "poller:{name}"),
        }
    }
}

impl From<Subject> for String {
    fn from(subject: Subject) -> Self {
        match subject {
            Subject::Vm(id) => id.into(),
            Subject::Claim(id) => id.into(),
            other => other.to_string(),
        }
    }
}

impl From<VmId> for Subject {
    fn from(id: VmId) -> Self {
        Self::Vm(id)
    }
}

impl From<ResourceId> for Subject {
    fn from(id: ResourceId) -> Self {
        Self::Resource(id)
    }
}

impl From<ClaimId> for Subject {
    fn from(id: ClaimId) -> Self {
        Self::Claim(id)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_subject_is_written_as_it_was_read() {
        for text in ["aws:i-1", "gcp:shop/zone/a:b", "claim:uid", "cluster:prod", "scope:aws:1/west", "f-1", "poller:a"]
        {
            assert_eq!(Subject::parse(text).unwrap().to_string(), text);
        }
    }

    #[test]
    fn an_empty_id_or_a_reserved_prefix_is_no_subject() {
        for text in ["", "aws:", "claim:", "group:workers", "holdings:1"] {
            assert_eq!(Subject::parse(text), None, "{text}");
        }
    }
}
