//! What an orchestrator's record means.

use super::Reclaim;
use super::owner::{Group, Owner};
use crate::{ClusterId, Place, Scope, Time, VmId};

#[derive(Clone, Debug, PartialEq)]
pub struct ClaimMeaning {
    pub role: Role,
    /// The kind of the listings that hold it.
    pub listed_as: String,
    pub vm: VmPointer,
    /// The firmware UUID, names and addresses that it gives of the machine that it runs on, the surest first.
    pub known_as: Vec<String>,
    /// Someone else made its VM, and will go on having it once the record has gone.
    pub is_adoptive: bool,
    /// The controller that a Node says holds its VM.
    pub named_owner: Option<Owner>,
    /// An agent on its VM is still in touch.
    pub is_reporting: bool,
    /// It has failed, or is still getting its VM.
    pub is_unsettled: bool,
    /// Its VM is of a sort that its provider may leave out of a listing.
    pub may_be_unlisted: bool,
    /// The tagged cluster that the record says it belongs to.
    pub cluster: Option<ClusterId>,
    /// The name of its cluster, if that goes by an id.
    pub cluster_name: Option<String>,
    /// What a VM's tags call it, if not by its own name. A namesake cluster has a claim of that name too.
    pub tagged_as: Option<String>,
    /// It may live in a management cluster, and not in the one that it belongs to.
    pub is_managed_remotely: bool,
    pub group: Option<Group>,
    /// What it is a part of, from the outside in, such as a state and a module. Each is a kind and a name.
    pub within: Vec<(&'static str, String)>,
    /// Where it says that its VM is. With `None`, that is taken to be where the other VMs of its cluster are.
    pub place: Option<Place>,
    pub roles: Vec<String>,
    /// It says that work runs on its VM.
    pub is_at_work: bool,
    /// It can be removed while its VM is left alone.
    pub is_detachable: bool,
}

impl ClaimMeaning {
    pub fn new(role: Role, listed_as: &str) -> Self {
        Self {
            role,
            listed_as: listed_as.into(),
            vm: VmPointer::Unset,
            known_as: Vec::new(),
            is_adoptive: false,
            named_owner: None,
            is_reporting: false,
            is_unsettled: false,
            may_be_unlisted: false,
            cluster: None,
            cluster_name: None,
            tagged_as: None,
            is_managed_remotely: false,
            group: None,
            within: Vec::new(),
            place: None,
            roles: Vec::new(),
            is_at_work: false,
            is_detachable: false,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Role {
    /// It wants one VM, or holds it.
    Owner(Owner),
    /// Another layer of an owner's chain. It holds a VM, and is nobody's rival.
    Layer,
    /// It shows that a VM is in use.
    Node,
    Group,
    /// It is a cluster's entry in its controller's list, and may know the scope that the cluster's own listings have.
    Cluster {
        read_as: Option<Scope>,
    },
    /// It holds disks, addresses or load balancers.
    ResourceHolder {
        /// Their ids, names, DNS names or addresses.
        handles: Vec<String>,
        /// What their tags would call it, for as long as it has yet to record them.
        awaits: Vec<String>,
        reclaim: Option<Reclaim>,
    },
    /// It waits for a Node: for one without these taints, or without some taint that it does not name.
    Workload {
        blocked_by: Vec<String>,
        blocked_by_unnamed: bool,
    },
}

/// The VM that a record names.
#[derive(Clone, Debug, PartialEq)]
pub enum VmPointer {
    /// None yet, or one that only a name or an address can tell.
    Unset,
    /// The record may have one, and does not tell.
    Withheld,
    Id(VmId),
    /// Its firmware's UUID, which a restored VM keeps, and a copy may.
    FirmwareUuid {
        provider: &'static str,
        uuid: String,
    },
    /// The VM that one of these machines runs on, if that has this name or this last part of its id.
    Beneath {
        machines: Vec<VmId>,
        handle: String,
    },
    /// Its name alone, which is made so that no other cluster's VM has it.
    UniqueName(String),
    /// Its name alone, which VMs of other clusters have too.
    NameInCluster(String),
    /// Something that the ledger does not track, such as a container.
    Foreign,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TaintMeaning {
    pub class: TaintClass,
    /// When it was put on, if its value tells.
    pub since: Option<Time>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TaintClass {
    /// There from the start, and meant to clear in minutes.
    Birth,
    /// Mirrors a fault of the Node.
    Health,
    /// The Node has stopped reporting, as it also does when its VM is stopped.
    Silent,
    /// Says that the VM is stopped.
    Stopped,
    /// The Node is meant to vanish.
    Leaving,
    /// It keeps Pods away, presumably on purpose.
    Intended,
    /// It blocks nothing.
    Soft,
}
