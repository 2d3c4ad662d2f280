//! What shows a check; else why it failed, and what would settle that.

use model::check::{
    AccountedFor, Check, Difference, Disposable, Ended, Idle, InService, Linked, Listed, NamesakeRisk, OwnTags,
    SameOwner, Wasted,
};
use model::commands::Commands;
use text::{count, list};

use super::phrases::{claim_label, cluster_label};

pub fn check(check: &Check, commands: &dyn Commands) -> String {
    match check {
        Check::Listed(outcome) => listed(outcome),
        Check::SameOwner(outcome) => same_owner(outcome),
        Check::AccountedFor(outcome) => accounted_for(outcome, commands),
        Check::Idle(outcome) => idle(outcome),
        Check::OwnTags(outcome) => own_tags(outcome),
        Check::Ended(outcome) => ended(outcome),
        Check::Linked(outcome) => linked(outcome),
        Check::InService(outcome) => in_service(outcome),
        Check::Wasted(outcome) => wasted(outcome),
        Check::Disposable(outcome) => disposable(outcome),
    }
}

fn listed(outcome: &Listed) -> String {
    let import = |what: &str| {
        format!("The read that lacks it may not be whole. Import {what} with --complete and --observed-at.")
    };
    match outcome {
        Listed::AfterGrace => "A read from after the grace period shows it.".into(),
        Listed::Stated => "Its provider's own records say so.".into(),
        Listed::UnclaimedWhileAlive { unclaimed_at, alive_at } => {
            format!("Nothing held it at {unclaimed_at}, and its provider showed it alive at {alive_at}.")
        }
        Listed::NoNodeWhileThere => "A complete read of the Nodes lacks it, and it was still there then.".into(),
        Listed::DatedOnlyByFile => {
            "Only its file's modification time dates the read that shows it. Import that with --observed-at.".into()
        }
        Listed::ZoneUnknown => {
            "Some of its events name no time zone, and may be hours off. Import those again with --utc-offset.".into()
        }
        Listed::IncompleteClaims { listed_as } => import(&format!("all of its owner's {listed_as}")),
        Listed::IncompleteClusterList => import("its controller's whole list"),
        Listed::NotSeenAlive { since } => {
            format!(
                "It may have ended since. Import a listing of its provider's VMs from after {since}, with --observed-at."
            )
        }
        Listed::MayBeDeleted { since } => {
            format!("It may have been deleted since. Import a listing that has it from after {since}.")
        }
        Listed::MayHaveJoinedAndLeft => {
            "It may have joined and left again. Import a later listing that shows it running.".into()
        }
    }
}

fn same_owner(outcome: &SameOwner) -> String {
    match outcome {
        SameOwner::HoldsAnotherVm(cluster) => {
            format!("That read holds another alive VM of {}.", cluster_label(cluster))
        }
        SameOwner::ClaimDeleted(claim) => format!("{} was seen being deleted.", claim_label(claim)),
        SameOwner::ClusterEnded(cluster) => {
            format!("The end of {} is on record, and it was not being moved.", cluster_label(cluster))
        }
        SameOwner::HasOwnNodes => "That read is of its own cluster.".into(),
        SameOwner::MayBeNamesake(risk) => namesake_risk(*risk).into(),
        SameOwner::MayHaveMoved(cluster) => format!(
            "It was last seen with {} paused or migrating, so that may have moved. Read whatever manages it now.",
            cluster_label(cluster)
        ),
        SameOwner::HoldsNoOtherVm(cluster) => format!(
            "That read holds none of the other VMs of {}, as after a move, a restore or a switched context. \
             Read whatever manages it now; if it is gone for good, `vmledger retire` it.",
            cluster_label(cluster)
        ),
        SameOwner::HasNoOwnNodes => {
            "That read has no Node on any VM of its cluster, so it may be of another. Read the Nodes of its own.".into()
        }
    }
}

fn namesake_risk(risk: NamesakeRisk) -> &'static str {
    match risk {
        NamesakeRisk::MixedScope => {
            "What was read under its cluster's name is on the VMs of several. Give each cluster its own label."
        }
        NamesakeRisk::UnknownPlace => {
            "Nothing shows for sure where the cluster's own VMs are, so it may be a namesake's. Read the cluster that it is in."
        }
        NamesakeRisk::UnknownNetwork => {
            "No listing has shown its network, so it may be a namesake's. Import a listing of its provider's VMs."
        }
        NamesakeRisk::OtherNetwork => {
            "It is in another network than the cluster's VMs, so it may be a namesake's. Read the cluster that it is in."
        }
        NamesakeRisk::UnknownService => {
            "Nothing shows that its cluster is the one of that name which the provider has deleted. If it is, `vmledger retire` it."
        }
        NamesakeRisk::OtherNamespace => {
            "Its tags name a namespace in which the cluster was never seen, so it may be a namesake's. \
             Read the cluster that manages it."
        }
        NamesakeRisk::Untagged => {
            "No tag names its cluster, so what was read under that name may be a namesake's. Check that it is not."
        }
    }
}

fn accounted_for(outcome: &AccountedFor, commands: &dyn Commands) -> String {
    match outcome {
        AccountedFor::NoOtherClaim => {
            "No claim could mean it, and none in its place has failed or is in progress.".into()
        }
        AccountedFor::NoUnplacedNode => "No Node whose VM is unknown could be on it.".into(),
        AccountedFor::UnlinkedClaim(claim) => {
            format!(
                "{} is tied to no known VM, and may mean this one. See: {}",
                claim_label(claim),
                commands.inspect(claim)
            )
        }
        AccountedFor::UnsettledClaim(claim) => format!(
            "{} stands in its place, and has failed or is not done, so this VM may still be needed. See: {}",
            claim_label(claim),
            commands.inspect(claim)
        ),
        AccountedFor::UnplacedNode(node) => {
            format!("{} is on no known VM. Check that it is not on this one.", claim_label(node))
        }
    }
}

fn idle(outcome: &Idle) -> String {
    match outcome {
        Idle::NoReadyNode => "It has no Ready Node.".into(),
        Idle::ClaimDeleted(claim) => format!("{} was seen being deleted.", claim_label(claim)),
        Idle::ClaimHoldsAnotherVm(claim) => format!("{} holds another VM.", claim_label(claim)),
        Idle::ReadyNode { node, claim_kind } => format!(
            "It runs {}, which is Ready, so its {} may only be missing from the read. \
             Check that no filter or other API hides one; then drain and delete the Node.",
            claim_label(node),
            claim_kind.as_deref().unwrap_or("claim")
        ),
        Idle::Unattached => "Nothing is attached to it, and no claim that the ledger has read holds it.".into(),
        Idle::NoTargets => "It has nothing to send traffic to, and no claim that the ledger has read holds it.".into(),
        Idle::HasTargets => {
            "It still has targets, so another cluster may have taken it over. Find out whether it gets traffic.".into()
        }
        Idle::TargetsUnread => "Nothing read tells whether it has targets. Find out whether it gets traffic.".into(),
        Idle::NodesUnread => {
            "Nothing shows that it is not a working Node. Import all of its cluster's Nodes with --complete.".into()
        }
    }
}

fn own_tags(outcome: &OwnTags) -> String {
    let objection = match outcome {
        OwnTags::HeldById(claim) => return format!("{} held it by its id.", claim_label(claim)),
        OwnTags::LikeItsPeers { controller } => {
            return format!("It has {controller}'s tags, and nothing that is known of it marks it as a copy.");
        }
        OwnTags::UnreadableKeepTag { value } => {
            return format!("Its keep tag says {value:?}. Make that a date, such as 2030-01-31.");
        }
        OwnTags::MayBeForgotten { controller } => format!(
            "{controller} can be told to forget a VM, or to move it to another state, and no source's `owns` says that it must hold this one."
        ),
        OwnTags::Untagged { controller } => format!("It has none of {controller}'s tags."),
        OwnTags::Bootstrap => {
            "It is an installer's bootstrap VM, which no Machine ever holds, and which some keep on purpose.".into()
        }
        OwnTags::MissingTag { key, controller } => format!("It lacks the tag {key}, which {controller} always sets."),
        OwnTags::Inherited => "Its tags were there before it was last handed out, so they may be left over.".into(),
        OwnTags::LaunchedByHand { principal } => {
            format!(
                "It was launched by {}, by hand or from a backup, so it may be a copy.",
                principal.as_deref().unwrap_or("someone")
            )
        }
        OwnTags::UnlikeItsPeers { difference: own, controller } => {
            format!("{}, unlike the VMs that {controller} holds, so it may be a copy.", difference(own))
        }
        OwnTags::LaunchedApartFrom { other, claim } => format!(
            "It was launched over an hour apart from {other}, the VM of {}, so it may be a copy or a restore.",
            claim_label(claim)
        ),
    };
    format!("{objection} Find out who uses it.")
}

fn difference(difference: &Difference) -> String {
    match difference {
        Difference::Launcher(launcher) => format!("It was launched by {launcher}"),
        Difference::KeyPair(Some(key)) => format!("It has the key pair {key}"),
        Difference::KeyPair(None) => "It has no key pair".into(),
        Difference::MissingTags(keys) => format!("It lacks the provider's tag {}", list(keys.clone())),
        Difference::ExtraTags(keys) => format!("It has the provider's tag {}", list(keys.clone())),
    }
}

fn ended(outcome: &Ended) -> String {
    match outcome {
        Ended::Stated => "Its provider says that the VM has ended.".into(),
        Ended::Unlisted => "A complete listing lacks the VM, and nothing on it still reports.".into(),
        Ended::NeverShown(vm) => {
            format!("No provider has shown {vm}. Check that it is not in another account, region or site.")
        }
        Ended::MayBeCalledOff => {
            "Its deletion has only begun, and can be called off. Import a complete listing of its provider's VMs."
                .into()
        }
        Ended::StillReporting(claim) => format!(
            "The VM is only missing from a listing, and the agent of {} still reports. Ask the provider for it by its id.",
            claim_label(claim)
        ),
        Ended::MayBeHidden => {
            "The VM is only missing from a listing, which can hide a managed VM like this. Import its provider's log."
                .into()
        }
        Ended::NameMayBeTaken => {
            "A new VM may have taken its name. Import a complete listing of its provider's VMs.".into()
        }
    }
}

fn linked(outcome: &Linked) -> String {
    match outcome {
        Linked::ClaimHasId(claim) => format!("{} has the VM's id.", claim_label(claim)),
        Linked::VmShown => "Its provider has shown the VM, and no end of it that is final.".into(),
        Linked::OnlyAlike => {
            "Only a name or an address ties the Node to this VM. Check that no other machine is that Node.".into()
        }
        Linked::VmNeverShown => {
            "No provider has shown the VM, which may have ended. Import a complete listing of its VMs.".into()
        }
    }
}

fn in_service(outcome: &InService) -> String {
    match outcome {
        InService::WantedBy(claim) => format!("{} wants it to be a Node.", claim_label(claim)),
        InService::Lifecycle(lifecycle) => format!("Its group says that it is {lifecycle}."),
        InService::NotStopped => "A stopped VM does not explain the taint.".into(),
        InService::LifecycleUnread => {
            "Nothing read tells whether its group keeps it warm or on standby. Ask the group for its lifecycle state.".into()
        }
        InService::MayBeStopped => {
            "Its VM may just be stopped, or booting. Import a listing of its provider's VMs, and the Nodes ten minutes later.".into()
        }
    }
}

fn wasted(outcome: &Wasted) -> String {
    match outcome {
        Wasted::SizeWatched => "The group's size was watched while it launched far more.".into(),
        Wasted::Confirmed { vms } => format!("The findings of {} are confirmed.", count(*vms, "VM")),
        Wasted::TooFewConfirmed => {
            "Too few of its VMs' own findings are confirmed. Each says what would settle it.".into()
        }
    }
}

fn disposable(outcome: &Disposable) -> String {
    match outcome {
        Disposable::PolicyWasDelete(claim) => format!("{} had the reclaim policy Delete.", claim_label(claim)),
        Disposable::WasToGoWithVm => "It was set to be deleted with its VM.".into(),
        Disposable::MadeBy(controller) => format!("It is marked as made by {controller}, which deletes what it no longer needs."),
        Disposable::MayHoldData => {
            "Nothing shows that it was meant to be deleted, so it may have been kept for its data. Find out who wants that.".into()
        }
        Disposable::MayBeReserved => {
            "No controller made it, so it may be kept for its address, as for DNS or an allow-list. Find out who wants it.".into()
        }
    }
}
