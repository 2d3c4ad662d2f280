//! The lists of volumes, addresses, interfaces and load balancers, as JSON or XML, with or without their envelopes.

use formats::{Cause, Context, Excerpt, Lenient, Stamp, Verdict};
use model::known;
use proto::{Change, CloudResource, Place, Tagged};
use serde_json::Value;

use super::resource::{self, members};
use super::{instance, place};
use crate::aws::ids::{self, CLASSIC_BALANCERS};
use crate::resources::ListedResource;

const SOURCE: &str = "describe-resources";
const BALANCERS: &str = "DescribeLoadBalancersResponse.DescribeLoadBalancersResult";

/// The envelope of each list, the list's key in that, and its kind.
const LISTS: [(&str, &str, &str); 10] = [
    ("", "Volumes", "disks"),
    ("", "Addresses", "addresses"),
    ("", "NetworkInterfaces", "interfaces"),
    ("", "LoadBalancers", "load-balancers"),
    ("", "LoadBalancerDescriptions", CLASSIC_BALANCERS),
    ("DescribeVolumesResponse", "volumeSet", "disks"),
    ("DescribeAddressesResponse", "addressesSet", "addresses"),
    ("DescribeNetworkInterfacesResponse", "networkInterfaceSet", "interfaces"),
    (BALANCERS, "LoadBalancers", "load-balancers"),
    (BALANCERS, "LoadBalancerDescriptions", CLASSIC_BALANCERS),
];

pub fn read(record: &Value, context: &mut Context) -> Option<Result<Verdict, Cause>> {
    if let Some(descriptions) = record.get("TagDescriptions") {
        descriptions.list("").iter().for_each(|one| {
            let verdict = read_tags(one, context);
            context.count(verdict);
        });
        return Some(Ok(Verdict::Envelope));
    }
    // An instance has a list of its interfaces too.
    let is_in = |&&(envelope, key, _): &&(&str, &str, &str)| {
        record.at(envelope).get(key).is_some() && !record.has("instanceId")
    };
    let Some(&(envelope, key, kind)) = LISTS.iter().find(is_in) else { return read_sighting(record, context) };
    for item in members(record.at(envelope), key) {
        let verdict = read_sighting(item, context).unwrap_or(Err(Cause::Unknown));
        context.count(verdict);
    }
    Some(place::end_page(record.at(envelope), kind, context))
}

/// `None` unless it is a resource.
fn read_sighting(item: &Value, context: &mut Context) -> Option<Result<Verdict, Cause>> {
    let (id, record) = if item.has("volumeId") && item.has("availabilityZone") {
        (item.text("volumeId"), resource::volume(item))
    } else if item.has("allocationId") {
        (item.text("allocationId"), resource::address(item))
    } else if item.has("networkInterfaceId") && item.has("status") {
        (item.text("networkInterfaceId"), resource::interface(item))
    } else if item.has("loadBalancerName") && item.has("dnsName") {
        (item.text("loadBalancerArn"), resource::balancer(item, !item.has("loadBalancerArn")))
    } else {
        return None;
    };
    Some(add(item, id, record, context))
}

fn add(item: &Value, id: &str, record: CloudResource, context: &mut Context) -> Result<Verdict, Cause> {
    let found = found_place(item);
    // The owner of a shared VPC is shown the other accounts' interfaces in it.
    let is_anothers =
        item.has("ownerId") && place::declared(context)?.is_some_and(|declared| declared.account != found.account);
    if record.state == "deleted" || is_anothers {
        return Ok(Verdict::Unrelated);
    }
    let place = place::settle(found, context)?;
    let id = if id.is_empty() { ids::classic_balancer(&record.name, &place) } else { ids::resource(id) };
    let id =
        id.ok_or_else(|| item.unexpected("its id", "a volume's, an address's, an interface's or a load balancer's"))?;
    let listing = (place::scope(&place), ids::listed_as(&id));
    Ok(ListedResource { id, record, place }.add(SOURCE, listing, &Excerpt::of(item, resource::EVIDENCE), context))
}

fn found_place(item: &Value) -> Place {
    let arn: Vec<&str> = item.text("loadBalancerArn").split(':').collect();
    let first_zone = members(item, "availabilityZones").first().map_or("", |zone| zone.first_text(&["", "zoneName"]));
    let zone = known(item.first_text(&["availabilityZone", "networkBorderGroup"])).unwrap_or(first_zone);
    Place {
        account: arn.get(4).map_or_else(|| item.scalar("ownerId"), |&account| account.into()),
        region: arn.get(3).copied().unwrap_or(instance::region_of(zone)).into(),
        network: item.text("vpcId").into(),
    }
}

/// One answer of DescribeTags.
fn read_tags(description: &Value, context: &mut Context) -> Result<Verdict, Cause> {
    let place = place::settle(Place::default(), context)?;
    let id = match description.text("ResourceArn") {
        "" => ids::classic_balancer(description.text("LoadBalancerName"), &place),
        arn => ids::resource(arn),
    };
    let Some(id) = id else { return Ok(Verdict::Unrelated) };
    let at = context.options.observed_at.unwrap_or(context.draft.modified.min(context.options.now));
    let tagged = Tagged { tags: instance::tags(description.list("Tags")), whole: true };
    let stamp = Stamp { source: SOURCE, at: Some(at), ..Stamp::default() };
    context.emit(
        stamp.event(id, Change::Tagged(tagged)),
        &Excerpt::of(description, &["LoadBalancerName", "ResourceArn", "Tags"]),
    );
    Ok(Verdict::Used)
}
