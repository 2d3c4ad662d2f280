//! The things that the pipeline works out, one at a time.

use std::fmt;

use model::event::digest;
use model::{ClaimId, ClusterId, ResourceId, Subject, Time, VmId};
use serde::{Deserialize, Serialize};

const HOUR_MILLIS: i64 = 3_600_000;
const DAY_MILLIS: i64 = 24 * HOUR_MILLIS;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Entity {
    Vm(VmId),
    Claim(ClaimId),
    Resource(ResourceId),
    ClusterDay(ClusterDay),
    Cluster(ClusterKey),
    GroupHour(GroupHour),
    Group(GroupKey),
}

/// A hash of a cluster's tag, which can be of any length.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ClusterKey(String);

impl ClusterKey {
    pub fn of(cluster: &ClusterId) -> Self {
        Self(digest(&[cluster.as_bytes()]))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ClusterDay {
    pub cluster: ClusterKey,
    day: i64,
}

impl ClusterDay {
    pub fn of(cluster: &ClusterId, at: Time) -> Self {
        Self { cluster: ClusterKey::of(cluster), day: at.millis().div_euclid(DAY_MILLIS) }
    }
}

/// One group, of one cluster in one account and region.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct GroupKey(String);

impl GroupKey {
    /// The path is made of tags, which can be of any length.
    pub fn of(path: &str) -> Self {
        Self(if path.len() <= Subject::LONGEST { path.into() } else { digest(&[path.as_bytes()]) })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct GroupHour {
    pub group: GroupKey,
    hour: i64,
}

impl GroupHour {
    pub fn of(group: &GroupKey, at: Time) -> Self {
        Self { group: group.clone(), hour: at.millis().div_euclid(HOUR_MILLIS) }
    }

    /// Those that the times from `first` to `last` are in.
    pub fn covering(group: &GroupKey, first: Time, last: Time) -> impl Iterator<Item = Self> {
        let [first, last] = [first, last].map(|time| Self::of(group, time).hour);
        (first..=last).map(|hour| Self { group: group.clone(), hour })
    }

    pub fn next(&self) -> Self {
        Self { group: self.group.clone(), hour: self.hour + 1 }
    }
}

impl Entity {
    /// `None` for a subject of which nothing is worked out.
    pub fn of(subject: &Subject) -> Option<Self> {
        match subject {
            Subject::Vm(id) => Some(Self::Vm(id.clone())),
            Subject::Claim(id) => Some(Self::Claim(id.clone())),
            Subject::Resource(id) => Some(Self::Resource(id.clone())),
            _ => None,
        }
    }

    /// `None` for an entity that has no events of its own.
    pub fn subject(&self) -> Option<Subject> {
        match self {
            Self::Vm(id) => Some(Subject::Vm(id.clone())),
            Self::Claim(id) => Some(Subject::Claim(id.clone())),
            Self::Resource(id) => Some(Subject::Resource(id.clone())),
            _ => None,
        }
    }

    /// Reads what [`fmt::Display`] writes.
    pub fn parse(text: &str) -> Option<Self> {
        match text.split_once(':')? {
            ("group", path) => Some(Self::Group(GroupKey(path.into()))),
            ("launches", rest) => {
                let (hour, path) = rest.split_once('/')?;
                Some(Self::GroupHour(GroupHour { group: GroupKey(path.into()), hour: hour.parse().ok()? }))
            }
            ("holdings", rest) => Some(match rest.split_once('/') {
                Some((key, day)) => {
                    Self::ClusterDay(ClusterDay { cluster: ClusterKey(key.into()), day: day.parse().ok()? })
                }
                None => Self::Cluster(ClusterKey(rest.into())),
            }),
            _ => Self::of(&Subject::parse(text)?),
        }
    }
}

/// No subject of an event is written in the same way as another entity.
impl fmt::Display for Entity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Vm(id) => id.fmt(f),
            Self::Claim(id) => id.fmt(f),
            Self::Resource(id) => id.fmt(f),
            Self::ClusterDay(ClusterDay { cluster: ClusterKey(key), day }) => write!(f, "holdings:{key}/{day}"),
            Self::Cluster(ClusterKey(key)) => write!(f, "holdings:{key}"),
            Self::GroupHour(GroupHour { group: GroupKey(path), hour }) => write!(f, "launches:{hour}/{path}"),
            Self::Group(GroupKey(path)) => write!(f, "group:{path}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_is_read_as_it_was_written() {
        let (cluster, group, at) = (ClusterId::new("a/b"), GroupKey::of("1/west/prod/workers"), Time::from_millis(-5));
        for entity in [
            Entity::Vm(VmId::new("aws", "i-1").unwrap()),
            Entity::Claim(ClaimId::new("uid")),
            Entity::ClusterDay(ClusterDay::of(&cluster, at)),
            Entity::Cluster(ClusterKey::of(&cluster)),
            Entity::GroupHour(GroupHour::of(&group, at)),
            Entity::Group(group),
        ] {
            assert_eq!(Entity::parse(&entity.to_string()), Some(entity));
        }
    }
}
