//! The checks of a finding's proof. Each says what shows it, or else what stands in the way.

use serde::{Deserialize, Serialize};

use crate::{ClaimSummary, ClusterSummary, Time, VmId};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Check {
    Listed(Listed),
    SameOwner(SameOwner),
    AccountedFor(AccountedFor),
    Idle(Idle),
    OwnTags(OwnTags),
    Ended(Ended),
    Linked(Linked),
    InService(InService),
    Wasted(Wasted),
    Disposable(Disposable),
}

impl Check {
    /// Each lists the outcomes that pass, so a new one fails until it is named here.
    pub fn passed(&self) -> bool {
        use {AccountedFor as A, Disposable as D, InService as I, Listed as L, SameOwner as S};
        matches!(
            self,
            Self::Listed(L::AfterGrace | L::UnclaimedWhileAlive { .. } | L::NoNodeWhileThere)
                | Self::SameOwner(S::HoldsAnotherVm(_) | S::ClaimDeleted(_) | S::ClusterEnded(_) | S::HasOwnNodes)
                | Self::AccountedFor(A::NoOtherClaim | A::NoUnplacedNode)
                | Self::Idle(Idle::NoReadyNode | Idle::ClaimDeleted(_) | Idle::ClaimHoldsAnotherVm(_))
                | Self::OwnTags(OwnTags::HeldById(_) | OwnTags::LikeItsPeers { .. })
                | Self::Ended(Ended::Stated | Ended::Unlisted)
                | Self::Linked(Linked::ClaimHasId(_) | Linked::VmShown)
                | Self::InService(I::WantedBy(_) | I::Lifecycle(_) | I::NotStopped)
                | Self::Wasted(Wasted::SizeWatched | Wasted::Confirmed { .. })
                | Self::Listed(L::Stated)
                | Self::Idle(Idle::Unattached | Idle::NoTargets)
                | Self::Disposable(D::PolicyWasDelete(_) | D::WasToGoWithVm | D::MadeBy(_))
        )
    }
}

/// A finding is confirmed by checks that all pass, and never for want of a known objection.
pub fn all_pass(checks: &[Check]) -> bool {
    !checks.is_empty() && checks.iter().all(Check::passed)
}

/// The reads that show the condition are whole, and have a time of their own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Listed {
    AfterGrace,
    /// The provider's own records say so.
    Stated,
    UnclaimedWhileAlive {
        unclaimed_at: Time,
        alive_at: Time,
    },
    NoNodeWhileThere,
    DatedOnlyByFile,
    ZoneUnknown,
    IncompleteClaims {
        listed_as: String,
    },
    IncompleteClusterList,
    NotSeenAlive {
        since: Time,
    },
    MayHaveJoinedAndLeft,
    /// Of a resource.
    MayBeDeleted {
        since: Time,
    },
}

impl Listed {
    pub fn if_dated(is_dated: bool) -> Check {
        Check::Listed(if is_dated { Self::AfterGrace } else { Self::DatedOnlyByFile })
    }
}

/// The read is of the VM's own cluster.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum SameOwner {
    HoldsAnotherVm(ClusterSummary),
    ClaimDeleted(ClaimSummary),
    ClusterEnded(ClusterSummary),
    HasOwnNodes,
    MayBeNamesake(NamesakeRisk),
    MayHaveMoved(ClusterSummary),
    HoldsNoOtherVm(ClusterSummary),
    HasNoOwnNodes,
}

/// Why the reads of a cluster may be of another one that has the same name.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum NamesakeRisk {
    MixedScope,
    UnknownPlace,
    UnknownNetwork,
    OtherNetwork,
    OtherNamespace,
    /// A managed service has deleted a cluster of that name, and nothing shows that this one was that service's.
    UnknownService,
    /// No tag names the VM's cluster, so two clusters of one name can stand side by side.
    Untagged,
}

/// No claim that could not be tied to a VM may mean this one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum AccountedFor {
    NoOtherClaim,
    NoUnplacedNode,
    UnlinkedClaim(ClaimSummary),
    UnsettledClaim(ClaimSummary),
    UnplacedNode(ClaimSummary),
}

/// The VM is no working Node, or nothing uses the resource.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Idle {
    NoReadyNode,
    ClaimDeleted(ClaimSummary),
    ClaimHoldsAnotherVm(ClaimSummary),
    ReadyNode { node: ClaimSummary, claim_kind: Option<String> },
    NodesUnread,
    Unattached,
    NoTargets,
    HasTargets,
    TargetsUnread,
}

/// The VM's tags did not come with a copy, a restore or an earlier life.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum OwnTags {
    HeldById(ClaimSummary),
    LikeItsPeers {
        controller: String,
    },
    Untagged {
        controller: String,
    },
    Bootstrap,
    /// Its owner lets go of VMs on purpose, and the user has not said that it must hold this one.
    MayBeForgotten {
        controller: String,
    },
    MissingTag {
        key: String,
        controller: String,
    },
    Inherited,
    LaunchedByHand {
        principal: Option<String>,
    },
    UnlikeItsPeers {
        difference: Difference,
        controller: String,
    },
    LaunchedApartFrom {
        other: VmId,
        claim: ClaimSummary,
    },
    UnreadableKeepTag {
        value: String,
    },
}

/// How a VM differs from those that its owner holds, in something that a copy cannot carry.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Difference {
    Launcher(String),
    KeyPair(Option<String>),
    MissingTags(Vec<String>),
    ExtraTags(Vec<String>),
}

/// The VM has really ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Ended {
    Stated,
    Unlisted,
    NeverShown(VmId),
    MayBeCalledOff,
    StillReporting(ClaimSummary),
    MayBeHidden,
    NameMayBeTaken,
}

/// The claim and the VM are surely each other's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Linked {
    ClaimHasId(ClaimSummary),
    VmShown,
    OnlyAlike,
    VmNeverShown,
}

/// The VM is meant to be at work.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum InService {
    WantedBy(ClaimSummary),
    Lifecycle(String),
    NotStopped,
    LifecycleUnread,
    MayBeStopped,
}

/// The resource was meant to go with its owner.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Disposable {
    PolicyWasDelete(ClaimSummary),
    WasToGoWithVm,
    /// This controller made it, and would have deleted it.
    MadeBy(String),
    MayHoldData,
    MayBeReserved,
}

/// A storm's launches were for nothing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Wasted {
    SizeWatched,
    Confirmed { vms: usize },
    TooFewConfirmed,
}
