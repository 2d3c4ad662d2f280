use model::{ResourceId, ResourceKind, VmId};
use proto::Place;

pub const NAME: &str = "azure";

/// A VM's resource id, in lower case, since one record can spell it in several ways.
pub struct VmPath {
    pub vm: VmId,
    pub subscription: String,
    pub resource_group: String,
    /// For a member of a uniform scale set.
    pub scale_set: Option<String>,
    pub name: String,
}

impl VmPath {
    /// `None` for any other resource, a VM's extensions included.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.to_lowercase();
        let parts: Vec<&str> = text.split('/').collect();
        let [
            "",
            "subscriptions",
            subscription,
            "resourcegroups",
            group,
            "providers",
            "microsoft.compute",
            ref own @ ..,
        ] = parts[..]
        else {
            return None;
        };
        let (scale_set, name) = match *own {
            ["virtualmachines", name] => (None, name.into()),
            ["virtualmachinescalesets", set, "virtualmachines", number] => {
                (Some(set.into()), format!("{set}_{number}"))
            }
            _ => return None,
        };
        if parts[1..].contains(&"") {
            return None;
        }
        let vm = VmId::new(NAME, &text)?;
        Some(Self { vm, subscription: subscription.into(), resource_group: group.into(), scale_set, name })
    }

    /// A VM's record does not name its network. Its resource group stands in, to tell two clusters of one name apart.
    pub fn place(&self, location: &str) -> Place {
        Place {
            account: self.subscription.clone(),
            region: location.to_lowercase(),
            network: self.resource_group.clone(),
        }
    }

    /// A list of a subscription's VMs leaves out the members of its uniform scale sets.
    pub fn scope(&self) -> String {
        format!("{NAME}:{}{}", self.subscription, if self.scale_set.is_some() { "/scale-sets" } else { "" })
    }
}

/// Each kind of resource, and its type as the API spells it.
pub const RESOURCE_TYPES: [(ResourceKind, &str); 4] = [
    (ResourceKind::Disk, "Microsoft.Compute/disks"),
    (ResourceKind::Address, "Microsoft.Network/publicIPAddresses"),
    (ResourceKind::Interface, "Microsoft.Network/networkInterfaces"),
    (ResourceKind::LoadBalancer, "Microsoft.Network/loadBalancers"),
];

/// The id of a disk, an address, an interface or a load balancer, in lower case.
pub struct ResourcePath {
    pub id: ResourceId,
    pub subscription: String,
    pub resource_group: String,
}

impl ResourcePath {
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.to_lowercase();
        let ["", "subscriptions", subscription, "resourcegroups", group, "providers", namespace, own_type, _] =
            text.split('/').collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let (kind, _) =
            RESOURCE_TYPES.iter().find(|(_, name)| name.eq_ignore_ascii_case(&format!("{namespace}/{own_type}")))?;
        Some(Self {
            id: ResourceId::new(NAME, *kind, &text)?,
            subscription: subscription.into(),
            resource_group: group.into(),
        })
    }
}
