use serde_json::json;

use super::with_orphans;
use crate::findings::Worker;
use crate::harness::{Json, Ledger, Server, at};
use crate::sources::aws::{self, Instance, describe};
use crate::sources::juju::{self, Model};
use crate::sources::kubernetes::{cluster_api_machine, deleting, list, machine, node, node_claim, not_ready};
use crate::sources::{maas, openstack};

const CORE: Model = Model::new("core", 1);

/// For each finding, its commands or why they are withheld.
fn plan(ledger: &Ledger, clock: &str, flags: &str) -> Vec<String> {
    let plan = ledger.json(&format!("plan --at {} {flags}", at(clock)));
    let step = |it: &serde_json::Value| {
        let commands = Vec::from_iter(it["commands"].items().iter().map(Json::text)).join(" && ");
        assert_eq!(commands.is_empty(), it["why"].is_string(), "{it}");
        it["withheld"].as_str().map_or(commands, String::from)
    };
    plan.items().iter().map(step).collect()
}

fn named(ledger: &Ledger, clock: &str) -> Vec<String> {
    plan(ledger, clock, &ledger.json("leaks --all").column("id").join(" "))
}

#[test]
fn the_demos_plans_read_as_reviewed() {
    let ledger = Ledger::new();
    let demo = Server::start(&ledger, "demo --original-dates");
    let plans = [
        "--at 2018-04-30T15:25:00Z",
        "--at 2019-11-26T09:50:00Z --cluster analytics",
        "--at 2020-10-05T11:12:00Z --cluster core",
        "--at 2018-06-23T12:35:00Z --cluster conjure-cdk-01c --limit 8",
        "--at 2025-05-20T14:45:00Z --cluster edge",
        "--at 2025-09-09T09:45:00Z --cluster batch",
    ];
    let transcript =
        |flags| format!("$ vmledger plan {flags}\n{}\n", ledger.text(&format!("plan {flags} --server {}", demo.url)));
    insta::assert_snapshot!(String::from_iter(plans.map(transcript)));
}

#[test]
fn it_withholds_what_is_stale_acknowledged_closed_or_past_the_limit() {
    const TERMINATE: &str = "aws ec2 terminate-instances --instance-ids i-1 --region us-west-2";
    let (ledger, worker) = (with_orphans("", 1), Worker::new(0, "06:00"));
    assert_eq!(plan(&ledger, "08:40", ""), [TERMINATE]);
    assert_eq!(plan(&ledger, "08:41", ""), ["stale"]);
    assert_eq!(plan(&ledger, "08:41", "--max-age 11m"), [TERMINATE]);
    assert_eq!(plan(&ledger, "08:40", "--limit 0"), ["limit"]);

    // A claim may have taken it since its owner was last read.
    let orphan = Instance::of_karpenter("i-1", at("08:00"));
    ledger.list_vms("09:00", &[&orphan, &worker.vm]);
    assert_eq!(plan(&ledger, "09:01", ""), ["stale"]);
    ledger.list_cluster("09:01", &[&worker.claim, &worker.node]);
    assert_eq!(plan(&ledger, "09:01", ""), [TERMINATE]);

    ledger.text(&format!("ack {} --reason x", ledger.json("leaks")["items"][0]["id"]));
    assert_eq!(ledger.json("plan --max-age 100y").column("withheld"), ["acknowledged"]);
    assert_eq!(plan(&ledger, "09:01", ""), ["acknowledged"]);
    ledger.trail(&[orphan.termination(at("09:05"))]);
    assert_eq!((plan(&ledger, "09:06", "").len(), named(&ledger, "09:06")), (0, vec!["closed".into()]));
}

#[test]
fn a_storm_stands_for_its_children_of_which_fifty_get_commands() {
    let ledger = with_orphans("", 52);
    let storm = ledger.json("leaks --kind launch-storm")["items"][0]["id"].to_string();
    for steps in [plan(&ledger, "08:31", ""), plan(&ledger, "08:31", &format!("{storm} {storm}"))] {
        assert!(steps[..50].iter().all(|step| step.starts_with("aws ec2 terminate-instances")));
        assert_eq!(steps[50..], ["limit"; 2]);
    }
}

#[test]
fn a_suspected_orphan_gets_no_command() {
    let (ledger, worker) = (Ledger::new(), Worker::new(0, "06:00"));
    ledger.list("08:30", describe(&[&Instance::of_karpenter("i-1", at("08:00")), &worker.vm]));
    ledger.import(list(&[&worker.claim]), &format!("--cluster prod --observed-at {}", at("08:30")));
    assert_eq!(named(&ledger, "08:31"), ["suspected"]);
}

#[test]
fn a_plan_of_the_past_spares_a_vm_that_was_claimed_or_handed_out_since() {
    let (ledger, worker) = (with_orphans("", 1), Worker::new(0, "06:00"));
    ledger.list_cluster("09:00", &[&worker.claim, &node_claim("late", at("08:50"), "aws:///us-west-2a/i-1")]);
    assert_eq!(plan(&ledger, "08:31", ""), ["held"]);

    let ledger = Ledger::new();
    let machines = |tags| json!([maas::deployed("aaaaa0", &CORE.tags(0)), maas::deployed("aaaaa1", &tags)]);
    ledger.list("08:00", machines(CORE.tags(1)));
    ledger.list("08:30", machines(CORE.tags(1)));
    ledger.list("08:30", CORE.status(&[(0, juju::machine("aaaaa0", at("07:00")))]));
    assert_eq!(plan(&ledger, "08:31", ""), [r#"maas "${MAAS_PROFILE:?}" machine release aaaaa1"#]);
    ledger.list("09:00", machines(Model::new("other", 2).tags(0)));
    assert_eq!(plan(&ledger, "08:31", ""), ["held"]);
}

#[test]
fn a_ghost_is_not_deleted_where_that_would_release_anothers_machine() {
    let ledger = Ledger::new();
    let claim = cluster_api_machine("prod-md-x7k2p", at("07:00"), "maas:///default/aaaaa1");
    ledger.list("07:30", json!([maas::deployed("aaaaa1", &json!({}))]));
    ledger.list_cluster("07:30", &[&claim]);
    ledger.list("08:00", json!([maas::ready("aaaaa1")]));
    ledger.list_cluster("08:30", &[&claim]);
    let delete = "kubectl --context prod -n default delete machines.cluster.x-k8s.io prod-md-x7k2p --ignore-not-found";
    assert_eq!(plan(&ledger, "08:31", ""), [delete]);
    ledger.list("08:31", json!([maas::deployed("aaaaa1", &CORE.tags(0))]));
    assert_eq!(plan(&ledger, "08:31", ""), ["held"]);
}

#[test]
fn two_machines_on_one_vm_are_left_to_a_person_as_deleting_either_ends_it() {
    let (ledger, vm) = (Ledger::new(), Instance::of_machine("i-1", at("07:00"), "prod-worker-x7k2p"));
    let [one, other] =
        ["prod-worker-x7k2p", "prod-worker-z9m4q"].map(|name| machine(name, at("07:00"), &vm.provider_id()));
    ledger.list_vms("08:00", &[&vm]);
    ledger.list_cluster("08:00", &[&one, &other, &node("node-1", at("07:03"), &vm.provider_id())]);
    assert_eq!(named(&ledger, "08:01"), ["held"]);
}

#[test]
fn what_its_owner_would_only_try_again_goes_through_that_owner_and_must_be_named() {
    let (ledger, worker, lost) = (Ledger::new(), Worker::new(0, "06:00"), Worker::new(1, "07:00"));
    let scaled = Instance::new("i-2", at("07:01"))
        .tag("kubernetes.io/cluster/prod", "owned")
        .tag("aws:autoscaling:groupName", "web");
    ledger.import(aws::put_in_service("i-2", at("07:02")), "");
    ledger.list_vms("08:00", &[&worker.vm, &lost.vm, &scaled]);
    ledger.list_cluster("08:00", &[&worker.claim, &worker.node, &lost.claim, &node_claim("waiting", at("07:00"), "")]);
    assert_eq!(plan(&ledger, "08:01", ""), ["retry"; 3]);
    ledger.list_vms("09:00", &[&worker.vm, &lost.vm, &scaled]);
    assert_eq!(named(&ledger, "09:01"), ["stale"; 3]);
    let mut steps = named(&ledger, "08:01");
    steps.sort();
    assert_eq!(
        steps,
        [
            "aws autoscaling terminate-instance-in-auto-scaling-group --instance-id i-2 --no-should-decrement-desired-capacity --region us-west-2",
            "kubectl --context prod delete nodeclaims.karpenter.sh claim-1 --ignore-not-found",
            "kubectl --context prod delete nodeclaims.karpenter.sh waiting --ignore-not-found",
        ]
    );
}

#[test]
fn an_openstack_server_is_deleted_by_its_uuid() {
    let ledger = Ledger::configured("[[owner]]\nname = 'ci'\nmatch = [{ name = '*' }]\nmax_age = '1h'");
    ledger.list("09:00", openstack::servers(&[&openstack::server(1, at("07:00"))]));
    assert_eq!(plan(&ledger, "09:01", ""), [format!("openstack server delete {}", openstack::uuid(1))]);
}

#[test]
fn a_plan_of_the_past_spares_what_is_kept_now_and_drains_a_node_that_came_later() {
    let ledger =
        Ledger::configured("[[owner]]\nname = 'ci'\nmatch = [{ name = 'ci' }]\nmax_age = '1h'\nkeep_tag = 'keep'");
    let vm = Instance::new("i-1", at("06:00")).tag("Name", "ci");
    ledger.list_vms("08:00", &[&vm]);
    assert!(plan(&ledger, "08:01", "")[0].starts_with("aws"));
    ledger.list_vms("08:05", &[&vm.tag("keep", "2030-01-01")]);
    assert_eq!(plan(&ledger, "08:01", ""), ["closed"]);

    let (ledger, worker) = (with_orphans("", 1), Worker::new(0, "06:00"));
    let late = node("late", at("08:50"), "aws:///us-west-2a/i-1");
    ledger.list_cluster("09:00", &[&worker.claim, &worker.node, &not_ready(&late)]);
    let csv = ledger.text(&format!("plan --at {} -o csv", at("08:31")));
    assert!(csv.contains("drain late --ignore-daemonsets --delete-emptydir-data && aws ec2"), "{csv}");
    ledger.list_cluster("09:05", &[&worker.claim, &worker.node, &late]);
    assert_eq!(plan(&ledger, "08:31", ""), ["suspected"]);
}

#[test]
fn of_two_juju_machines_the_one_at_work_stays_in_its_own_users_model() {
    let working = juju::machine("aaaaa1", at("07:00"));
    let waiting = working.clone().with(json!({"juju-status": {"current": "pending"}}));
    let ledger = Ledger::new();
    ledger.list("08:00", json!([maas::deployed("aaaaa1", &CORE.tags(11))]));
    ledger.list("08:00", CORE.status(&[(10, working.clone()), (11, waiting)]));
    let removal = [format!("juju remove-machine -m main:{} 11 --force --keep-instance --no-prompt", CORE.uuid())];
    assert_eq!(plan(&ledger, "08:01", ""), removal);
    ledger.list("08:00", juju::models(&[CORE, Model::new("core", 2)]));
    assert_eq!(plan(&ledger, "08:01", ""), removal);
    ledger.list("08:05", CORE.status(&[(10, working.clone()), (11, working)]));
    assert_eq!([plan(&ledger, "08:01", ""), plan(&ledger, "08:06", "")], [["manual"]; 2]);
}

#[test]
fn a_ghost_node_is_not_deleted_once_a_new_node_has_its_name() {
    let (ledger, old, new) = (Ledger::new(), Instance::new("i-1", at("06:00")), Instance::new("i-2", at("08:00")));
    ledger.trail(&[old.launch(), old.termination(at("07:00")), new.launch()]);
    let import =
        |clock, node| ledger.import(list(&[&node]), &format!("--observed-at {} --cluster unnamed-1", at(clock)));
    import("08:00", node("node-1", at("06:02"), &old.provider_id()));
    assert_eq!(
        plan(&ledger, "08:03", ""),
        [r#"kubectl --context "${KUBE_CONTEXT:?}" delete nodes node-1 --ignore-not-found"#]
    );
    import("08:03", node("node-1", at("08:02"), &new.provider_id()).with(json!({"metadata": {"uid": "another"}})));
    assert_eq!(plan(&ledger, "08:03", ""), ["held"]);
}

#[test]
fn an_absence_must_be_as_fresh_as_the_vm_and_unread_nodes_are_pointed_out() {
    let (ledger, machines) = (Ledger::new(), json!([maas::deployed("aaaaa1", &CORE.tags(1))]));
    ledger.list("08:00", &machines);
    ledger.list("08:10", juju::models(&[Model::new("other", 2)]));
    ledger.list("09:00", &machines);
    assert_eq!(plan(&ledger, "09:01", ""), ["stale"]);
    ledger.list("09:00", juju::models(&[Model::new("other", 2)]));
    assert!(plan(&ledger, "09:01", "")[0].ends_with("release aaaaa1"));

    let (ledger, worker) = (Ledger::new(), Worker::new(0, "06:00"));
    let lost = Worker::new(1, "07:00");
    let claims =
        [list(&[&worker.claim, &deleting(&lost.claim, at("07:59"))]), list(&[&worker.claim]), list(&[&worker.claim])];
    for (clock, claims) in ["08:00", "08:05", "08:30"].into_iter().zip(claims) {
        ledger.list_vms(clock, &[&worker.vm, &lost.vm]);
        ledger.import(claims, &format!("--complete --cluster prod --observed-at {}", at(clock)));
    }
    assert!(ledger.text(&format!("plan --at {}", at("08:31"))).contains("If it is one, drain it first.\nif\n"));
    assert!(Ledger::new().text("plan").contains("# Blind spot: the ledger is empty"));
}

#[test]
fn it_stops_only_the_running_orphans_that_a_selector_picks() {
    let (worker, lost) = (Worker::new(0, "06:00"), |id| Instance::of_karpenter(id, at("07:00")));
    let ledger = Ledger::new();
    let orphans = [lost("i-1").tag("team", "web"), lost("i-2").tag("team", "web").now("stopped"), lost("i-3")];
    ledger.list_vms("08:00", &[&worker.vm, &orphans[0], &orphans[1], &orphans[2]]);
    ledger.list_cluster("08:00", &[&worker.claim, &worker.node]);
    let mut steps = plan(&ledger, "08:01", "--action stop -l team=web");
    steps.sort();
    assert_eq!(steps, ["aws ec2 stop-instances --instance-ids i-1 --region us-west-2", "not-stoppable"]);
}

#[test]
fn a_dead_clusters_scaling_group_is_removed_whole_or_not_at_all() {
    let member =
        |id| Instance::new(id, at("07:00")).tag("aws:autoscaling:groupName", "web").tag("eks:cluster-name", "prod");
    let (ledger, members) = (Ledger::new(), [member("i-1"), member("i-2")]);
    ledger.list_vms("07:30", &members.each_ref());
    ledger.list_cluster("07:30", &members.each_ref().map(|vm| node(&vm.id, at("07:02"), &vm.provider_id())).each_ref());
    ledger.trail(&[aws::cluster_deletion("prod", at("08:00"))]);
    ledger.list_vms("09:00", &members.each_ref());
    let removal =
        "aws autoscaling delete-auto-scaling-group --auto-scaling-group-name web --force-delete --region us-west-2";
    assert_eq!(plan(&ledger, "09:01", ""), [removal, "group"]);
    assert_eq!(plan(&ledger, "09:01", "--limit 1"), ["held", "limit"]);
    assert_eq!(plan(&ledger, "09:01", "--action stop"), ["not-stoppable"; 2]);
    assert_eq!(plan(&ledger, "09:01", ledger.json("leaks").column("id")[0]), ["held"]);
}
