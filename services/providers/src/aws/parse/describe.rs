//! DescribeInstances, as JSON or XML, with or without its envelope.

use formats::memory::VALUE;
use formats::{Cause, Context, Excerpt, Lenient, Stamp, Verdict};
use model::listing::VMS;
use proto::sighted::What;
use proto::{Place, Vm};
use serde_json::Value;

use super::{instance, place};
use crate::aws::ids::vm;

pub fn read(record: &Value, context: &mut Context) -> Option<Result<Verdict, Cause>> {
    if let Some(response) = record.get("DescribeInstancesResponse") {
        response.list("reservationSet").iter().for_each(|reservation| context.record(reservation));
        Some(place::end_page(response, VMS, context))
    } else if let Some(response) = record.get("DescribeAutoScalingInstancesResponse") {
        Some(keep_lifecycles(response.list("DescribeAutoScalingInstancesResult.AutoScalingInstances.member"), context))
    } else if let Some(members) = record.get("AutoScalingInstances") {
        Some(keep_lifecycles(members.list(""), context))
    } else if record.get("Reservations").is_some_and(Value::is_array) {
        Some(place::end_page(record, VMS, context))
    } else if let Some(instances) = record.get("Instances").or_else(|| record.get("instancesSet")) {
        let account = record.scalar("ownerId");
        let sightings: Vec<_> =
            instances.list("").iter().map(|instance| read_sighting(instance, &account, context)).collect();
        Some(sightings.into_iter().try_fold(Verdict::Unrelated, |_, sighting| sighting))
    } else if record.has("instanceId") && record.has("state") {
        // Without its reservation, an instance shows its account only on its interfaces and in its profile.
        let of_interface = record.list("networkInterfaces").first().map(|interface| interface.text("ownerId"));
        let account = of_interface.or(record.text("iamInstanceProfile.arn").split(':').nth(4));
        Some(read_sighting(record, account.unwrap_or_default(), context))
    } else {
        let error = record
            .list("Response.Errors.Error")
            .first()
            .or_else(|| record.get("Error"))
            .filter(|error| error.has("Code"))?;
        Some(Err(Cause::ErrorBody(format!("{}: {}", error.text("Code"), error.text("Message")))))
    }
}

/// Only Auto Scaling tells an instance in a warm pool from one that should be at work.
fn keep_lifecycles(members: &[Value], context: &mut Context) -> Result<Verdict, Cause> {
    let lifecycles = members.iter().map(|member| (member.scalar("InstanceId"), member.scalar("LifecycleState")));
    for (id, lifecycle) in lifecycles {
        if context.make_room(VALUE + id.len() + lifecycle.len()) {
            context.draft.lifecycles.insert(id, lifecycle);
        }
    }
    Ok(Verdict::Envelope)
}

fn read_sighting(instance: &Value, account: &str, context: &mut Context) -> Result<Verdict, Cause> {
    let subject = vm(instance.text("instanceId")).ok_or_else(|| instance.unexpected("InstanceId", "an instance id"))?;
    let region = instance::region_of(instance.text("placement.availabilityZone"));
    let place = place::settle(
        Place { account: account.into(), region: region.into(), network: instance.text("vpcId").into() },
        context,
    )?;
    let stamp =
        Stamp { source: "describe-instances", scope: place::scope(&place), place: Some(place), ..Stamp::default() };
    let lifecycle = context.draft.lifecycles.get(subject.local()).cloned().unwrap_or_default();
    context.add_sighting(
        stamp,
        VMS,
        subject,
        What::Vm(Vm { lifecycle, ..instance::read(instance) }.into()),
        &Excerpt::of(instance, instance::EVIDENCE),
    );
    Ok(Verdict::Used)
}
