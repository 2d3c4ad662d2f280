//! The parsers that a poller can ask for by name. It knows what it fetched, so nothing is left to be guessed.

use serde_json::Value;

use crate::context::{Context, Verdict};
use crate::{Cause, aws, azure, gcp, juju, maas, openstack};

#[derive(Clone, Copy, Debug)]
pub enum Parser {
    /// CloudTrail's and EventBridge's records, in any of their envelopes.
    AwsRecords,
    Ec2Instances,
    GcpInstances,
    AzureVms,
    JujuModels,
    JujuStatus,
    /// Machines, and the controllers that some of those have become.
    MaasNodes,
    MaasEvents,
    NovaServers,
    NovaNotifications,
    MagnumClusters,
    HeatResources,
}

impl Parser {
    /// `None` if the record is not what was fetched.
    pub(crate) fn read(self, record: &Value, context: &mut Context) -> Option<Result<Verdict, Cause>> {
        let read = match self {
            Self::AwsRecords => aws::SOURCE.read,
            Self::Ec2Instances => aws::read_instances,
            Self::GcpInstances => gcp::read_instances,
            Self::AzureVms => azure::read_vms,
            Self::JujuModels => juju::read_models,
            Self::JujuStatus => juju::read_status,
            Self::MaasNodes => maas::read_nodes,
            Self::MaasEvents => maas::read_events,
            Self::NovaServers => openstack::read_servers,
            Self::NovaNotifications => openstack::read_notifications,
            Self::MagnumClusters => openstack::read_clusters,
            Self::HeatResources => openstack::read_resources,
        };
        read(record, context)
    }

    pub(crate) fn takes_trails(self) -> bool {
        matches!(self, Self::AwsRecords)
    }
}
