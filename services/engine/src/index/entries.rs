//! What the indexes hold.

use model::classify::Group;
use model::{ClaimId, ClusterId, Evidence, Intervals, Observation, Place, Scope, Span, Time, VmId};
use serde::{Deserialize, Serialize};

use crate::fold::End;

/// Which life of which VM a claim holds, and when.
///
/// The span is not cut to the claim's own, because a claim's end can rest on what its links show.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Link {
    pub vm: VmId,
    pub life: usize,
    pub span: Span,
    pub basis: Basis,
}

/// What a link rests on, strongest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Basis {
    /// The claim has the VM's id.
    Id,
    /// The VM's tags have the claim's name.
    ClaimName,
    /// The claim has the VM's firmware UUID, name or address, or a part of its id. That places it, and confirms nothing.
    Likeness,
}

/// All that linking has found out about a claim.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ClaimLinks {
    pub links: Vec<Link>,
    pub end: Option<End>,
    /// The cluster that it names, under each name that tags have for it; else those that its scopes have turned out to be.
    pub clusters: Vec<ClusterId>,
    /// The name to show for its cluster when its VM gives none.
    pub cluster_name: Option<String>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ClaimLink {
    pub claim: ClaimId,
    pub link: Link,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct TimedClaim {
    pub claim: ClaimId,
    pub span: Span,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum ClusterFact {
    ReadIn(ScopeBinding),
    /// The scope whose list of clusters should have it.
    ListedIn(Scope),
    /// The VMs of this scope's claims have another name for it in their tags.
    TaggedAs {
        scope: Scope,
        cluster: ClusterId,
    },
    /// A claim was read after the event that stated its end, which puts that end off. [`Time::MAX`] withdraws it.
    EndPostponed {
        retirement: String,
        until: Time,
    },
}

/// Says that a scope's listings tell of a cluster, and what one of its claims shows of where that cluster is.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ScopeBinding {
    pub scope: Scope,
    /// The one kind that the scope holds for the cluster, if it only manages it.
    pub only_kind: Option<String>,
    /// A record names the cluster. Otherwise only a VM's tags do.
    pub is_stated: bool,
    /// That of the claim.
    pub namespace: Option<String>,
    /// Where the VM that the claim holds is, if it holds one.
    pub place: Option<Place>,
    /// The managed service whose tags that VM has.
    pub service: Option<String>,
    /// That VM is only like the Node. An address can be in use in another network too.
    pub is_guess: bool,
}

/// A tagged cluster that a scope has turned out to be.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ScopeIdentity {
    pub cluster: ClusterId,
    /// If its tag is an id.
    pub name: Option<String>,
}

/// When one of a scope's claims was on a cluster's VM.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Tenancy {
    pub cluster: ClusterId,
    pub span: Span,
}

/// Every listing of this kind in this scope, within the span, holds an alive VM of the cluster in this place.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Holding {
    pub scope: Scope,
    pub kind: String,
    pub place: Place,
    pub span: Span,
}

/// What a controller's VM is like, in what a copy of it would not have.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Profile {
    pub controller: String,
    pub place: Place,
    pub launcher: Option<String>,
    /// The user agent of its launch is its controller's. An installer's, say, is not.
    pub has_own_agent: bool,
    /// `None` until a listing has shown the VM.
    pub listed: Option<Traits>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Traits {
    pub key_name: Option<String>,
    pub reserved_tags: Vec<String>,
}

/// When a life had a finding that hides those of a later rank on its Nodes.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct RankedFinding {
    pub life: usize,
    pub rank: u8,
    pub open: Intervals,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Launch {
    pub at: Time,
    pub vm: VmId,
    pub group: Group,
    pub cluster: Option<ClusterId>,
    /// Otherwise only its tags tie it to the group.
    pub is_shown_to_be_owned: bool,
    /// When it was alive and not claimed.
    pub unclaimed: Intervals,
    pub short_life: Option<ShortLife>,
}

/// The VM became a Node, and its owner ended it soon after its launch.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ShortLife {
    pub end: Observation,
    /// The scope whose listings would have shown it.
    pub scope: Option<Scope>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum GroupFact {
    WastedLaunch(WastedLaunch),
    Burst(Burst),
    ChurningHour(ChurningHour),
}

/// A launch that a finding has shown to be for nothing.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct WastedLaunch {
    pub launch: Launch,
    /// That of its first such finding, as are the time and the evidence.
    pub kind: WasteKind,
    pub wasted_at: Time,
    pub evidence: Vec<Evidence>,
    pub open: Intervals,
    pub confirmed_at: Option<Time>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum WasteKind {
    Unclaimed,
    NeverJoined,
}

/// Launches too many for the size of a watched group.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Burst {
    pub evidence: Evidence,
    pub launches: Vec<Launch>,
}

/// The short lives of the windows that begin in one hour, and that have too many of them.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ChurningHour {
    /// The first few, each with the time from which it counts.
    pub launches: Vec<(Time, Launch)>,
    pub last_ended_at: Time,
}
