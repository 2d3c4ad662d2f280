//! How subjects learn of each other. An assessment posts notes under topics, and other assessments read them.
//!
//! No note depends, however indirectly, on itself. So reassessing until nothing changes ends in one state, whatever
//! the order.

use serde::{Deserialize, Serialize};

use crate::fold::{Holding, Link, Profile, Voucher};
use crate::rules::{Burst, Launch, Waste};
use crate::{Span, Subject, Time};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub enum Topic {
    /// Notes to a subject, which is assessed whenever they change.
    Inbox(Subject),
    /// A name or an address, in lower case.
    Alias(String),
    /// The name by which a VM's tags know an owner claim.
    ClaimName(String),
    /// A tagged cluster.
    Cluster(String),
    Scope(String),
    /// When a scope's claims were on each cluster's VMs. Only a scope that has been several clusters is asked.
    Tenancy(String),
    /// The name of a group.
    Group(String),
    /// A scope's Nodes that are on no known VM.
    Unplaced(String),
    /// A scope's workloads that wait for a Node.
    Waiting(String),
    /// What a tagged cluster's claims have held, and what those VMs were like.
    Holdings(String),
    /// Claims that are tied to no shown VM, by each id, name and address that they give of theirs, in lower case.
    Unlinked(String),
    /// A group's claims that still wait for a VM, by the group's name.
    Launching(String),
}

impl Topic {
    pub fn alias(alias: &str) -> Self {
        Self::Alias(alias.to_lowercase())
    }

    pub(crate) fn unlinked(alias: &str) -> Self {
        Self::Unlinked(alias.to_lowercase())
    }
}

impl Note {
    /// Whether it names its author, so that no other subject can post the same.
    pub fn is_signed(&self) -> bool {
        matches!(self, Self::Member(_) | Self::Held { .. })
    }
}

/// Equal notes under one topic are one note, however many subjects post it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Note {
    /// This subject belongs under the topic.
    Member(Subject),
    /// To a VM: a claim points at it.
    Held {
        claim: Subject,
        link: Link,
    },
    /// Under a cluster: a scope's reads tell of it.
    Voucher(Voucher),
    /// Under a cluster: the scope whose list of clusters should have it.
    Registry(String),
    /// Under a scope: it is this tagged cluster, which has this name if its tag is an id.
    Identity {
        cluster: String,
        name: Option<String>,
    },
    Tenancy {
        cluster: String,
        span: Span,
    },
    /// Under a cluster's name: the VMs of the scope's claims of that name have another in their tags.
    TaggedAs {
        scope: String,
        cluster: String,
    },
    /// Under a cluster: a claim was read after the event that stated the cluster's end, which puts that end off.
    Outlived {
        retirement: String,
        until: Time,
    },
    Holding(Holding),
    Profile(Profile),
    /// To an hour of a group's launches.
    Launch(Launch),
    /// To a group.
    Waste(Waste),
    /// To a group.
    Burst(Burst),
    /// To a VM: a storm is the parent of its findings.
    Parent {
        storm: String,
        span: Span,
    },
}
