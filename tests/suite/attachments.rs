//! A VM's disks, interfaces and addresses are kept, with whether each goes when the VM does.

use serde_json::{Value, json};

use crate::harness::{Json, Ledger, at};
use crate::sources::aws::{self, Instance};
use crate::sources::named::{Cloud, Vm};
use crate::sources::{azure, gcp, openstack};

/// Each as its kind, its id and its flag.
fn kept(record: Value) -> Vec<String> {
    let ledger = Ledger::new();
    ledger.import(record, "");
    let event = ledger.json("events")["items"][0]["event"].take();
    let vm = [&event["allocated"], &event["sighted"]["vm"]].into_iter().find(|it| it.is_object()).unwrap();
    let brief = |it: &Value| format!("{} {} {}", it["kind"].text(), it["id"].text(), it["delete_on_termination"]);
    vm["attachments"].items().iter().map(brief).collect()
}

#[test]
fn on_aws_from_a_launch_and_from_a_listing() {
    let vm = Instance::new("i-1", at("08:00"));
    let interface =
        json!({"networkInterfaceId": "eni-1", "attachment": {"deviceIndex": 0, "deleteOnTermination": true}});
    let mut launch = vm.launch();
    launch["responseElements"]["instancesSet"]["items"][0]["networkInterfaceSet"] = json!({"items": [interface]});
    // CloudTrail begins each record with its version, and such a record is only skimmed.
    let launch = launch.to_string().replacen('{', r#"{"eventVersion": "1.08","#, 1);
    assert_eq!(kept(json!([launch])), ["KIND_INTERFACE eni-1 true"]);

    let mut listing = aws::describe(&[&vm]);
    let instance = &mut listing["Reservations"][0]["Instances"][0];
    instance["BlockDeviceMappings"] = json!([
        {"DeviceName": "/dev/sdf", "Ebs": {"VolumeId": "vol-2", "DeleteOnTermination": false}},
        {"DeviceName": "/dev/xvda", "Ebs": {"VolumeId": "vol-1", "DeleteOnTermination": true}},
    ]);
    instance["NetworkInterfaces"][0]["Association"] = json!({"PublicIp": "192.0.2.1", "IpOwnerId": aws::ACCOUNT});
    assert_eq!(kept(listing), ["KIND_DISK vol-1 true", "KIND_DISK vol-2 false", "KIND_ADDRESS 192.0.2.1 false"]);
}

#[test]
fn on_gcp_and_azure() {
    let [on_gcp, on_azure] = Cloud::BOTH.map(|cloud| Vm::new(cloud, "web-1", at("08:00")));
    let disks =
        json!([{"source": "https://www.googleapis.com/compute/v1/projects/p/zones/z/disks/d", "autoDelete": false}]);
    let interfaces = json!([{"name": "nic0", "accessConfigs": [{"natIP": "192.0.2.1"}]}]);
    assert_eq!(
        kept(gcp::instance(&on_gcp).with(json!({"disks": disks, "networkInterfaces": interfaces}))),
        ["KIND_DISK projects/p/zones/z/disks/d false", "KIND_ADDRESS 192.0.2.1 null"]
    );

    let properties = json!({
        "storageProfile": {"osDisk": {"managedDisk": {"id": "/Disks/OS"}, "deleteOption": "Detach"}},
        "networkProfile": {"networkInterfaces": [{"id": "/nics/0", "properties": {"deleteOption": "Delete"}}]},
    });
    assert_eq!(
        kept(azure::machine(&on_azure).with(json!({"properties": properties}))),
        ["KIND_DISK /disks/os false", "KIND_INTERFACE /nics/0 true"]
    );
}

#[test]
fn on_openstack() {
    let server = openstack::server(1, at("08:00")).with(json!({
        "os-extended-volumes:volumes_attached": [{"id": "v-1", "delete_on_termination": true}],
        "addresses": {"public": [{"addr": "192.0.2.1", "OS-EXT-IPS:type": "floating"}]},
    }));
    assert_eq!(kept(server), ["KIND_DISK v-1 true", "KIND_ADDRESS 192.0.2.1 false"]);
}
