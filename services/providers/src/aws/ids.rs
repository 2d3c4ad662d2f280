use model::{ResourceId, ResourceKind, VmId};
use proto::Place;

pub const NAME: &str = "aws";

/// Only the prefix is checked, because sanitised logs have ids such as `i-YOUR_INSTANCE_IDS`.
pub fn vm(id: &str) -> Option<VmId> {
    if id.len() > 2 && id.starts_with("i-") { VmId::new(NAME, id) } else { None }
}

/// One call of DescribeInstances covers one account in one region.
pub fn scope(account: &str, region: &str) -> String {
    format!("{NAME}:{account}/{region}")
}

/// The kind of the listings of the load balancers that the older API has.
pub const CLASSIC_BALANCERS: &str = "classic-load-balancers";

/// Of a volume, an address, an interface, or a load balancer that has an ARN.
pub fn resource(id: &str) -> Option<ResourceId> {
    let kind = match id.split_once(['-', ':'])?.0 {
        "vol" => ResourceKind::Disk,
        "eipalloc" => ResourceKind::Address,
        "eni" => ResourceKind::Interface,
        "arn" if id.contains(":loadbalancer/") => ResourceKind::LoadBalancer,
        _ => return None,
    };
    ResourceId::new(NAME, kind, id)
}

/// Its name is unique only within an account and a region, so it goes by its ARN wherever those are known.
pub fn classic_balancer(name: &str, Place { account, region, .. }: &Place) -> Option<ResourceId> {
    if name.is_empty() || account.is_empty() || region.is_empty() {
        return ResourceId::new(NAME, ResourceKind::LoadBalancer, name);
    }
    let partition = match region.split('-').collect::<Vec<_>>()[..] {
        ["cn", ..] => "aws-cn",
        [_, "gov", ..] => "aws-us-gov",
        _ => "aws",
    };
    resource(&format!("arn:{partition}:elasticloadbalancing:{region}:{account}:loadbalancer/{name}"))
}

/// The others' ARNs have a type, a name and a number.
pub fn is_classic_balancer(id: &ResourceId) -> bool {
    id.kind() == ResourceKind::LoadBalancer && id.provider_id().matches('/').count() <= 1
}

pub fn listed_as(id: &ResourceId) -> &'static str {
    if is_classic_balancer(id) { CLASSIC_BALANCERS } else { id.kind().listed_as() }
}
