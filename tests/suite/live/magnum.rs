//! A real Magnum and Heat, and a real Cinder, Neutron and Octavia, with the `openstack` command.

use std::collections::BTreeSet;

use serde_json::json;

use super::real_openstack::OpenStack;
use crate::harness::{Json, Ledger, NOTHING, eventually};
use crate::sources::openstack::uuid;

const NETWORKS: &str = "
    OS_USERNAME=admin OS_PROJECT_NAME=admin openstack network create --external public
    OS_USERNAME=admin OS_PROJECT_NAME=admin openstack subnet create --network public --subnet-range 203.0.113.0/24 public
    openstack network create own
    openstack subnet create --network own --subnet-range 10.1.0.0/24 own";

/// Does what the agents on a cluster's servers would, since those never boot.
const REPORT_SUCCESS: &str = "
    for stack in $(openstack stack list -f value -c ID); do
      openstack stack resource list --nested-depth 2 $stack -f value -c resource_name -c stack_name \
        --filter type=OS::Heat::SoftwareDeployment --filter status=IN_PROGRESS |
        while read -r deployment nested; do openstack stack resource signal $nested $deployment; done
    done";

/// Each part builds on the last, since the cloud takes a minute to start.
#[test]
#[ignore = "installs eight of OpenStack's services"]
fn a_real_cluster_is_followed_to_its_end_and_plans_delete_real_resources() {
    let Some(cloud) = OpenStack::with_all_services() else { return };
    cloud.shell("alice", NETWORKS);
    let ledger = cloud.ledger("alice", "region = 'one'");
    a_plan_deletes_the_resources_that_are_still_unused(&cloud);
    a_new_clusters_servers_are_claimed(&cloud, &ledger);
    the_manuals_commands_agree(&cloud, &ledger);
    a_node_group_can_be_scaled_to_nothing(&cloud, &ledger);
    a_deleted_cluster_leaves_nothing(&cloud, &ledger);
}

fn until_complete(cloud: &OpenStack, ledger: &Ledger) {
    eventually("the cluster is complete", || {
        cloud.shell("alice", REPORT_SUCCESS);
        ledger.text("scan");
        let statuses = cloud.shell("alice", "openstack coe nodegroup list prod -f value -c status");
        assert!(!statuses.contains("FAILED"), "{}", cloud.shell("alice", "openstack coe cluster show prod"));
        statuses.lines().all(|status| status.ends_with("_COMPLETE")).then_some(())
    });
    ledger.text("scan");
    assert_eq!((ledger.findings().len(), &ledger.json("sources")["gaps"]), (0, &json!([])));
}

fn a_plan_deletes_the_resources_that_are_still_unused(cloud: &OpenStack) {
    let rule = "[[rule]]\nname = 'idle'\nwhen = 'resource.in_use == false'\nfor = '0s'";
    let ledger = cloud.ledger("alice", &format!("region = 'one'\n{rule}"));
    let make = "for name in idle wanted; do
        openstack volume create --size 1 $name
        openstack port create --network own $name
        openstack floating ip create --tag $name public
        openstack loadbalancer create --wait --vip-subnet-id own --name $name
    done";
    cloud.shell("alice", make);
    ledger.text("scan");
    ledger.text("scan");
    assert_eq!(ledger.findings().len(), 8);
    let plan = ledger.text("plan idle");

    let put_to_use = format!(
        "openstack router create own; openstack router set --external-gateway public own; openstack router add subnet own own
        openstack server create --wait --flavor tiny --image {} --port wanted user
        openstack floating ip set --port wanted $(openstack floating ip list --tags wanted -f value -c ID)
        openstack loadbalancer pool create --wait --loadbalancer wanted --protocol TCP --lb-algorithm ROUND_ROBIN
        openstack server add volume user wanted",
        uuid(1)
    );
    cloud.shell("alice", &put_to_use);
    cloud.shell("alice", &plan);
    eventually("four are deleted", || {
        ledger.text("scan");
        ledger.findings().is_empty().then_some(())
    });
    let left = "openstack volume list -f value -c Name; openstack loadbalancer list -f value -c name
        openstack port list --device-owner compute:nova -f value -c Name; openstack floating ip list --long -f value -c Tags";
    assert_eq!(cloud.shell("alice", left), "wanted\nwanted\nwanted\n['wanted']");
    assert_eq!(cloud.shell("alice", "openstack volume backup list -f value -c Status"), "available");
}

fn a_new_clusters_servers_are_claimed(cloud: &OpenStack, ledger: &Ledger) {
    let create = format!(
        "openstack coe cluster template create k8s --coe kubernetes --image {} --external-network public \\
          --flavor tiny --master-flavor tiny --network-driver flannel --floating-ip-disabled
        openstack coe cluster create prod --cluster-template k8s --master-count 1 --node-count 1",
        uuid(1)
    );
    cloud.shell("alice", &create);
    until_complete(cloud, ledger);
    let vms = ledger.json("vms --cluster prod --standing claimed");
    assert_eq!(BTreeSet::from_iter(vms.items().iter().map(|vm| vm["roles"][0].text())), ["master", "worker"].into());
}

fn the_manuals_commands_agree(cloud: &OpenStack, polled: &Ledger) {
    let from_files = Ledger::new();
    let import = |command: &str, scope: &str| {
        let flags = format!("--scope {scope} --complete --observed-at now");
        from_files.import(cloud.shell("alice", &format!("openstack {command} -f json")), &flags);
    };
    let project = cloud.shell("alice", "openstack token issue -f value -c project_id");
    let stack = cloud.shell("alice", "openstack coe cluster show prod -f value -c stack_id");
    let lists = ["volume list --long", "floating ip list --long", "port list --long", "loadbalancer list"];
    for list in ["server list --long --limit -1"].into_iter().chain(lists) {
        import(list, &format!("openstack:{project}/one"));
    }
    import(&format!("stack resource list --nested-depth 2 {stack}"), &format!("heat:{stack}"));
    from_files.import(cloud.shell("alice", "openstack coe cluster show prod -f json"), "");

    for (query, field) in [("vms", "id"), ("vms", "standing"), ("vms --cluster prod", "id"), ("resources", "id")] {
        assert_eq!(from_files.json(query).column(field), polled.json(query).column(field), "{query}: {field}");
    }
}

fn a_node_group_can_be_scaled_to_nothing(cloud: &OpenStack, ledger: &Ledger) {
    cloud.shell("alice", "openstack coe nodegroup create prod gpu --node-count 1");
    until_complete(cloud, ledger);
    assert_eq!(ledger.json("vms --cluster prod/gpu").column("standing"), ["claimed"]);
    cloud.shell("alice", "openstack coe cluster resize --nodegroup gpu prod 0");
    eventually("its server has ended", || {
        ledger.text("scan");
        (ledger.json("vms --cluster prod/gpu").column("state") == ["terminated"]).then_some(())
    });
    until_complete(cloud, ledger);
}

fn a_deleted_cluster_leaves_nothing(cloud: &OpenStack, ledger: &Ledger) {
    cloud.shell("alice", "openstack coe cluster delete prod");
    eventually("it is gone", || {
        ledger.text("scan");
        assert_eq!(ledger.findings(), NOTHING);
        cloud.shell("alice", "openstack coe cluster list -f value").is_empty().then_some(())
    });
    ledger.text("scan");
    assert_eq!(ledger.json("vms --alive").column("name"), ["user"]);
    assert_eq!(ledger.json("sources")["gaps"], json!([]));
}
