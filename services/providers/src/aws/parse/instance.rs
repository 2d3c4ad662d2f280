//! An EC2 instance, as CloudTrail, the command line and the XML API each spell it.

use std::collections::BTreeMap;

use formats::Lenient;
use model::Time;
use proto::attachment::Kind;
use proto::{Attachment, State, Vm};

use crate::attachment::{attachment, in_order};

/// The fields that are kept as evidence.
pub const EVIDENCE: &[&str] = &[
    "instanceId",
    "imageId",
    "instanceType",
    "instanceLifecycle",
    "instanceState",
    "state",
    "stateTransitionReason",
    "reason",
    "launchTime",
    "keyName",
    "clientToken",
    "placement.availabilityZone",
    "vpcId",
    "subnetId",
    "privateIpAddress",
    "privateDnsName",
    "publicIpAddress",
    "ipAddress",
    "iamInstanceProfile.arn",
    "tagSet",
    "tags",
];

pub fn read(instance: &impl Lenient) -> Vm {
    let state = state(if instance.has("instanceState") { instance.at("instanceState") } else { instance.at("state") });
    let addresses =
        ["privateIpAddress", "privateDnsName", "publicIpAddress", "ipAddress"].map(|field| instance.text(field));

    // `launchTime` is the latest start. The first interface has been attached since the launch.
    let started_at = instance.time("launchTime");
    let attached = interfaces(instance)
        .filter(|interface| interface.scalar("attachment.deviceIndex") == "0")
        .filter_map(|interface| interface.time("attachment.attachTime"));
    let has_ended = matches!(state, State::Terminating | State::Terminated);
    Vm {
        state: state.into(),
        tags: tags(instance.list("tagSet").iter().chain(instance.list("tags"))),
        addresses: addresses.into_iter().filter(|address| !address.is_empty()).map(String::from).collect(),
        instance_type: instance.text("instanceType").into(),
        key_name: instance.scalar("keyName"),
        launched_at: attached.chain(started_at).min().map(Into::into),
        started_at: started_at.map(Into::into),
        ended_at: transition_time(instance.first_text(&["stateTransitionReason", "reason"]))
            .filter(|_| has_ended)
            .map(Into::into),
        attachments: attachments(instance),
        image: instance.text("imageId").into(),
        ..Vm::default()
    }
}

fn interfaces<N: Lenient>(instance: &N) -> impl Iterator<Item = &N> {
    instance.list("networkInterfaceSet").iter().chain(instance.list("networkInterfaces"))
}

fn attachments(instance: &impl Lenient) -> Vec<Attachment> {
    let disks = instance.list("blockDeviceMapping").iter().chain(instance.list("blockDeviceMappings"));
    let disks = disks.map(|disk| {
        attachment(Kind::Disk, disk.text("ebs.volumeId"), disk.scalar("deviceName"), disk.at("ebs.deleteOnTermination"))
    });
    let network = interfaces(instance).flat_map(|interface| {
        let (id, index) = (interface.text("networkInterfaceId"), interface.scalar("attachment.deviceIndex"));
        let own = attachment(Kind::Interface, id, index.clone(), interface.at("attachment.deleteOnTermination"));
        let private = interface.list("privateIpAddressesSet").iter().chain(interface.list("privateIpAddresses"));
        let public = private.chain([interface]).map(move |address| {
            // Any other owner's is an Elastic IP, which stays allocated.
            let owner = Some(address.text("association.ipOwnerId")).filter(|owner| !owner.is_empty());
            let is_released = owner.map(|owner| owner == "amazon");
            attachment(
                Kind::Address,
                address.text("association.publicIp"),
                index.clone(),
                &serde_json::Value::from(is_released),
            )
        });
        public.chain([own])
    });
    in_order(disks.chain(network))
}

pub fn tags<'a, N: Lenient + 'a>(pairs: impl IntoIterator<Item = &'a N>) -> BTreeMap<String, String> {
    pairs.into_iter().filter(|pair| pair.has("key")).map(|pair| (pair.scalar("key"), pair.scalar("value"))).collect()
}

/// Reads a state's name, or an object with its name or code.
pub fn state(state: &impl Lenient) -> State {
    // The high byte of a code is for AWS's own use.
    let (name, code) = (state.first_text(&["", "name"]), state.number("code").map(|code| code & 0xff));
    match (name.trim().to_lowercase().as_str(), code.filter(|_| name.is_empty())) {
        ("pending", _) | (_, Some(0)) => State::Provisioning,
        ("running", _) | (_, Some(16)) => State::Running,
        ("shutting-down", _) | (_, Some(32)) => State::Terminating,
        ("terminated", _) | (_, Some(48)) => State::Terminated,
        ("stopping" | "stopped", _) | (_, Some(64 | 80)) => State::Stopped,
        _ => State::Unspecified,
    }
}

/// A zone's region ends with its first number, also for a local zone such as `us-west-2-lax-1a`.
pub fn region_of(zone: &str) -> &str {
    let Some(number) = zone.find(|c: char| c.is_ascii_digit()) else { return "" };
    &zone[..zone[number..].find(|c: char| !c.is_ascii_digit()).map_or(zone.len(), |length| number + length)]
}

/// From `User initiated (2019-02-28 21:58:47 GMT)`.
fn transition_time(reason: &str) -> Option<Time> {
    Time::parse(reason.split_once('(')?.1.strip_suffix(" GMT)")?)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_zone_gives_its_region() {
        for (zone, region) in [
            ("us-east-1a", "us-east-1"),
            ("us-west-2-lax-1a", "us-west-2"),
            ("us-gov-west-1b", "us-gov-west-1"),
            ("", ""),
        ] {
            assert_eq!(region_of(zone), region);
        }
    }

    #[test]
    fn a_restarted_instance_was_launched_when_its_first_interface_was_attached() {
        let vm = read(&json!({
            "State": {"Code": 272},
            "LaunchTime": "2026-02-10T08:00:00+00:00",
            "NetworkInterfaces": [
                {"Attachment": {"DeviceIndex": 1, "AttachTime": "2024-01-01T00:00:00+00:00"}},
                {"Attachment": {"DeviceIndex": 0, "AttachTime": "2025-05-05T05:05:05+00:00"}},
            ],
        }));
        assert_eq!(vm.state(), State::Running);
        assert_eq!(vm.launched_at.map(Time::from), Time::parse("2025-05-05T05:05:05Z"));
        assert_eq!(vm.started_at.map(Time::from), Time::parse("2026-02-10T08:00:00Z"));
    }
}
