//! GCP's and Azure's files, and what follows from a VM's id being its name.

use serde_json::{Value, json};

use crate::harness::{Json, Ledger, NOTHING, at};
use crate::sources::juju::{self, Model};
use crate::sources::kubernetes::{cluster_api_machine, machine, node, not_ready, tainted};
use crate::sources::named::{ACCOUNT, Act, CALLER, Cloud, Vm};
use crate::sources::{azure, gcp};

impl Ledger {
    #[track_caller]
    fn log(&self, entries: impl IntoIterator<Item = Value>) {
        self.import(Value::from_iter(entries), "");
    }

    #[track_caller]
    fn list_named(&self, clock: &str, cloud: Cloud, vms: &[&Vm]) {
        let flags = format!("--complete --kinds vms --scope {}:{ACCOUNT} --observed-at {}", cloud.prefix(), at(clock));
        self.import(cloud.listing(ACCOUNT, vms), &flags);
    }

    #[track_caller]
    fn kinds_found(&self) -> Vec<String> {
        self.findings().iter().map(|finding| finding.split(':').next().unwrap().into()).collect()
    }
}

#[test]
fn the_log_tells_a_life_in_any_order_and_no_secret_is_kept() {
    for cloud in Cloud::BOTH {
        let (ledger, vm) = (Ledger::new(), Vm::new(cloud, "web-1", at("08:00")).tag("team", "shop"));
        let acts = [(Act::Delete, "09:00"), (Act::Start, "08:40"), (Act::Stop, "08:20"), (Act::Create, "08:00")];
        ledger.log(acts.into_iter().flat_map(|(act, clock)| vm.logged(act, at(clock))));
        ledger.list_named("08:10", cloud, &[&vm]);

        let state = |clock| ledger.json(&format!("show web-1 --at {}", at(clock)))["vm"]["state"].take();
        assert_eq!(
            ["08:00", "08:10", "08:30", "08:59:55", "09:00"].map(state),
            ["provisioning", "running", "stopped", "running", "terminated"]
        );
        let shown = ledger.vm("web-1");
        let expected = json!([vm.id(), ACCOUNT, "west1", {"team": "shop"}, at("08:00"), CALLER, CALLER]);
        assert_eq!(
            json!(["id", "account", "region", "tags", "launched_at", "launched_by", "ended_by"].map(|it| &shown[it])),
            expected
        );
        assert!(!ledger.text("events -o json").contains("hush"));
    }
}

#[test]
fn a_vm_that_no_machine_holds_is_an_orphan_with_its_clouds_own_command() {
    let on_gcp = "gcloud compute instances delete prod-worker-z9m4q --project shop --zone west1-a --quiet";
    let on_azure = "az vm delete --ids /subscriptions/shop/resourcegroups/main/providers/microsoft.compute/virtualmachines/prod-worker-z9m4q --yes";
    for (cloud, command) in Cloud::BOTH.into_iter().zip([on_gcp, on_azure]) {
        for is_of_openshift in [true, false] {
            let mark = if is_of_openshift { Vm::owned_by } else { Vm::of_cluster_api };
            let claim = if is_of_openshift { machine } else { cluster_api_machine };
            let [kept, lost] =
                ["prod-worker-x7k2p", "prod-worker-z9m4q"].map(|name| mark(Vm::new(cloud, name, at("08:00")), "prod"));
            let ledger = Ledger::new();
            ledger.list_named("08:30", cloud, &[&kept, &lost]);
            ledger.list_cluster(
                "08:30",
                &[
                    &claim(&kept.name, at("08:00"), &kept.provider_id()),
                    &node(&kept.name, at("08:05"), &kept.provider_id()),
                ],
            );
            assert_eq!(ledger.kinds_found(), ["confirmed orphan (never-claimed)"]);
            assert_eq!(ledger.json(&format!("plan --at {}", at("08:31")))["items"][0]["commands"], json!([command]));
        }
    }
}

#[test]
fn a_name_that_is_made_again_is_two_lives_and_no_ghost() {
    for (cloud, has_log) in [(Cloud::Gcp, true), (Cloud::Gcp, false), (Cloud::Azure, true), (Cloud::Azure, false)] {
        let ledger = Ledger::new();
        let [old, new] = ["08:00", "08:32"].map(|clock| Vm::new(cloud, "web-1", at(clock)));
        let node = node("web-1", at("08:02"), &old.provider_id());
        if has_log {
            ledger.log([old.launch(), old.logged(Act::Delete, at("08:30")), new.launch()].concat());
        }
        for (clock, vm) in [("08:10", &old), ("09:00", &new)] {
            ledger.list_named(clock, cloud, &[vm]);
            ledger.list_cluster(clock, &[&node]);
        }
        assert_eq!(ledger.findings_with("--all"), NOTHING);
        let life = |clock| ledger.json(&format!("show web-1 --at {}", at(clock)));
        let [first, second] = ["08:20", "09:00"].map(life);
        assert_eq!([&first["vm"]["life"], &second["vm"]["life"]], [1, 2]);
        assert_eq!(
            (&second["vm"]["launched_at"], second["claims"].column("name")),
            (&json!(at("08:32")), vec!["web-1"])
        );
    }
}

#[test]
fn a_vm_that_has_replaced_another_has_been_without_a_node_since_its_own_launch() {
    let [other, old, new] = [("other", "07:00"), ("web-1", "07:00"), ("web-1", "08:10")].map(|(name, clock)| Vm {
        group: Some("pool".into()),
        ..Vm::new(Cloud::Gcp, name, at(clock)).of_managed("prod")
    });
    let ledger = Ledger::new();
    for (clock, vm) in [("07:05", &old), ("08:35", &new)] {
        ledger.list_named(clock, Cloud::Gcp, &[&other, vm]);
        ledger.list_cluster(clock, &[&node("other", at("07:02"), &other.provider_id())]);
    }
    assert_eq!(ledger.json("leaks --kind never-joined")["items"][0]["since"], json!(at("08:10")));
}

#[test]
fn a_ghost_is_confirmed_once_a_listing_shows_that_nothing_has_taken_the_name() {
    for cloud in Cloud::BOTH {
        let (ledger, vm) = (Ledger::new(), Vm::new(cloud, "web-1", at("08:00")));
        ledger.log([vm.launch(), vm.logged(Act::Delete, at("08:30"))].concat());
        ledger.list_named("08:31", cloud, &[]);
        ledger.list_cluster("08:45", &[&not_ready(&node("web-1", at("08:02"), &vm.provider_id()))]);
        assert_eq!(ledger.kinds_found(), ["suspected ghost"]);
        ledger.list_named("08:46", cloud, &[]);
        assert_eq!(ledger.kinds_found(), ["confirmed ghost"]);
    }
}

#[test]
fn a_node_that_has_just_fallen_silent_is_no_ghost_and_its_taint_is_not_held_against_the_next_vm() {
    let [other, next] = [("other", "07:00"), ("web-1", "08:20")]
        .map(|(name, clock)| Vm::new(Cloud::Gcp, name, at(clock)).of_managed("prod"));
    let taint = json!({"key": "node.kubernetes.io/unreachable", "effect": "NoExecute", "timeAdded": at("07:59")});
    let silent = not_ready(&node("web-1", at("07:00"), &next.provider_id())).with(json!({"spec": {"taints": [taint]}}));
    let ledger = Ledger::new();
    for (clock, vms) in [("08:00", &[&other][..]), ("08:22", &[&other, &next])] {
        ledger.list_named(clock, Cloud::Gcp, vms);
        ledger.list_cluster(clock, &[&silent, &node("other", at("07:02"), &other.provider_id())]);
        assert_eq!(ledger.findings_with("--all"), NOTHING, "{clock}");
    }
}

#[test]
fn a_vm_whose_listing_gives_no_time_of_start_may_be_booting() {
    let vm = Vm::new(Cloud::Azure, "web-1", at("07:00"));
    let silent = tainted(&not_ready(&node("web-1", at("07:02"), &vm.provider_id())), "node.kubernetes.io/unreachable");
    let ledger = Ledger::new();
    ledger.list_cluster("08:00", &[&silent]);
    ledger.list_named("08:30", Cloud::Azure, &[&vm]);
    ledger.list_cluster("08:32", &[&silent]);
    assert_eq!(ledger.kinds_found(), ["suspected stuck-taint"]);
    ledger.list_cluster("08:41", &[&silent]);
    assert_eq!(ledger.kinds_found(), ["confirmed stuck-taint"]);
}

#[test]
fn a_node_is_judged_by_the_life_that_it_was_on_at_the_time() {
    let stopped = Vm { is_stopped: true, ..Vm::new(Cloud::Azure, "web-1", at("07:00")) };
    let node =
        tainted(&node("web-1", at("07:02"), &stopped.provider_id()), "node.cloudprovider.kubernetes.io/uninitialized");
    let ledger = Ledger::new();
    ledger.list_named("08:00", Cloud::Azure, &[&stopped]);
    ledger.list_cluster("08:01", &[&node]);
    ledger.list_named("09:00", Cloud::Azure, &[&Vm::new(Cloud::Azure, "web-1", at("08:55"))]);
    assert_eq!(ledger.findings_with("--all"), NOTHING);
}

#[test]
fn an_old_read_of_a_node_says_nothing_of_the_next_vm_of_its_name() {
    let member = |name, clock, network: &str| Vm {
        group: Some("pool".into()),
        network: network.into(),
        ..Vm::new(Cloud::Gcp, name, at(clock)).of_managed("prod")
    };
    let [old, theirs, next] =
        [member("a", "07:00", "ours"), member("b", "07:00", "theirs"), member("a", "08:40", "theirs")];
    let ledger = Ledger::new();
    ledger.list_named("08:00", Cloud::Gcp, &[&old, &theirs]);
    ledger.list_cluster(
        "08:00",
        &[&tainted(&node("a", at("07:02"), &old.provider_id()), "node.cloudprovider.kubernetes.io/uninitialized")],
    );
    ledger.log([next.launch()[1].clone()]);
    ledger.list_named("09:00", Cloud::Gcp, &[&next, &theirs]);
    assert_eq!(ledger.kinds_found(), ["suspected never-joined"]);
}

#[test]
fn a_node_that_went_before_a_vm_was_launched_has_not_joined_it() {
    let member =
        |name, clock| Vm { group: Some("pool".into()), ..Vm::new(Cloud::Azure, name, at(clock)).of_managed("prod") };
    let [steady, late] = [member("0", "07:00"), member("1", "08:30")];
    let [of_steady, old] = [&steady, &late].map(|vm| node(&vm.name, at("07:02"), &vm.provider_id()));
    let ledger = Ledger::new();
    ledger.list_cluster("08:00", &[&of_steady, &old]);
    ledger.list_named("09:00", Cloud::Azure, &[&steady, &late]);
    ledger.list_cluster("09:00", &[&of_steady]);
    assert_eq!(ledger.kinds_found(), ["suspected never-joined"]);
}

#[test]
fn a_groups_member_is_held_by_it() {
    for (cloud, kind) in Cloud::BOTH.into_iter().zip(["InstanceGroup", "ScaleSet"]) {
        let member = Vm { group: Some("pool".into()), ..Vm::new(cloud, "7", at("08:00")).owned_by("prod") };
        let ledger = Ledger::new();
        ledger.list_named("08:30", cloud, &[&member]);
        ledger.list_cluster("08:30", &[&node("pool-7", at("08:02"), &member.provider_id())]);
        let shown = ledger.json(&format!("show {}", member.id()));
        assert!(shown["lineage"].column("kind").contains(&kind) && shown["vm"]["standing"] == "claimed", "{shown}");
    }
}

#[test]
fn an_entry_that_is_dated_late_stays_with_the_life_that_it_names() {
    let [old, new] = ["08:00", "08:31"].map(|clock| Vm::new(Cloud::Gcp, "web-1", at(clock)));
    let ledger = Ledger::new();
    ledger.log(old.launch().into_iter().chain([gcp::entry(&old, "delete", at("08:30"))]));
    ledger.log([gcp::entry(&old, "guestTerminate", at("08:30:05"))]);
    assert_eq!(ledger.alive(), NOTHING);
    ledger.log(new.launch().into_iter().chain([gcp::entry(&old, "delete", at("08:32"))]));
    assert_eq!((ledger.alive(), &ledger.vm("web-1")["life"]), (vec![new.id()], &json!(2)));
}

#[test]
fn a_listing_that_is_dated_before_the_deletion_of_the_vm_before_does_not_end_the_next() {
    let [old, new] = ["08:00", "08:30:20"].map(|clock| Vm::new(Cloud::Azure, "web-1", at(clock)));
    let ledger = Ledger::new();
    ledger.log(old.logged(Act::Delete, at("08:30:05")));
    ledger.list_named("08:30", Cloud::Azure, &[&new]);
    ledger.list_named("08:31", Cloud::Azure, &[&new]);
    assert_eq!(ledger.alive(), [new.id()]);
}

#[test]
fn a_member_that_never_joined_is_only_suspected_since_no_listing_has_its_lifecycle() {
    let member =
        |cloud, name| Vm { group: Some("pool".into()), ..Vm::new(cloud, name, at("08:00")).of_managed("prod") };
    let of_gke = |name, location| gcp::instance(&member(Cloud::Gcp, name).tag("goog-k8s-cluster-location", location));
    let of_aks = |name, group: &str| azure::machine(&Vm { network: group.into(), ..member(Cloud::Azure, name) });
    let without_power = of_aks("1", "Main").with(json!({"properties": {"instanceView": null}}));
    for (cloud, other, failed_checks) in [
        (Cloud::Gcp, of_gke("1", "west1-a"), &["in-service"][..]),
        (Cloud::Gcp, of_gke("1", "west1-b"), &[]),
        (Cloud::Azure, of_aks("1", "Main"), &["in-service"]),
        (Cloud::Azure, of_aks("1", "Other"), &["in-service", "same-owner"]),
        (Cloud::Azure, without_power, &["listed", "in-service"]),
    ] {
        let ledger = Ledger::new();
        ledger.list(
            "08:30",
            json!([if cloud == Cloud::Gcp { of_gke("0", "west1-a") } else { of_aks("0", "Main") }, other]),
        );
        ledger.list_cluster("08:30", &[&node("pool-0", at("08:02"), &member(cloud, "0").provider_id())]);
        assert_eq!(ledger.failed_checks("never-joined"), failed_checks, "{other}");
        assert_eq!(ledger.json("vms --cluster prod").items().len(), 2);
    }
}

#[test]
fn juju_holds_a_vm_by_its_name_in_whichever_zone_the_launch_succeeded() {
    let (ledger, model) = (Ledger::new(), Model::new("core", 1));
    let failed = Vm::new(Cloud::Gcp, "juju-000001-0", at("08:00")).tags(&model.tags(0));
    let retried = Vm { zone: 'b', launched_at: at("08:01"), ..failed.clone() };
    let [asked, done] = failed.launch();
    ledger.log([[asked, done.with(json!({"protoPayload": {"status": {"code": 8}}}))], retried.launch()].concat());
    ledger.list_named("08:30", Cloud::Gcp, &[&retried]);
    ledger.list("08:30", model.status(&[(0, juju::machine(&retried.name, at("08:05")))]));
    assert_eq!((ledger.findings(), ledger.alive()), (vec![], vec![retried.id()]));
    assert_eq!(ledger.json("claims").column("vm"), [retried.id()]);
}

#[test]
fn jujus_old_names_on_azure_never_tie_a_model_to_a_namesakes_vms() {
    let (ledger, ours, theirs) = (Ledger::new(), Model::new("core", 1), Model::new("core", 2));
    let [first, second] =
        [0, 1].map(|it| Vm::new(Cloud::Azure, &format!("machine-{it}"), at("08:00")).tags(&theirs.tags(it)));
    ledger.list_named("08:30", Cloud::Azure, &[&first, &second]);
    ledger.list("08:30", ours.status(&[(0, juju::machine("machine-0", at("08:05")))]));
    assert_eq!(ledger.findings(), NOTHING);
}

#[test]
fn what_was_only_asked_for_or_failed_or_was_done_to_a_part_ends_nothing() {
    let [on_gcp, on_azure] = Cloud::BOTH.map(|cloud| Vm::new(cloud, "web-1", at("08:00")));
    let [asked, done] = on_gcp.logged(Act::Delete, at("08:10"));
    let refused = |code: u8, entry: Value| entry.with(json!({"protoPayload": {"status": {"code": code}}}));
    let of_extension = json!({
        "operationName": {"value": "Microsoft.Compute/virtualMachines/extensions/delete"},
        "resourceId": azure::id(&on_azure) + "/extensions/agent",
    });
    let ledger = Ledger::new();
    ledger.log([on_gcp.launch(), on_azure.launch()].concat());
    ledger.log([
        asked,
        refused(7, done),
        refused(6, on_gcp.logged(Act::Create, at("08:11"))[1].clone()),
        gcp::entry(&on_gcp, "preempted", at("08:12"))
            .with(json!({"protoPayload": {"status": {"message": "preempted"}}})),
        azure::entry(&on_azure, "delete", "Started", at("08:10")),
        azure::entry(&on_azure, "delete", "Failed", at("08:11")),
        azure::entry(&on_azure, "delete", "Succeeded", at("08:12")).with(of_extension),
        azure::entry(&on_azure, "powerOff/action", "Succeeded", at("08:13")),
    ]);
    assert_eq!(ledger.json("vms --alive").column("state"), ["stopped"; 2]);
}

#[test]
fn setting_labels_replaces_them_all_and_leaves_the_metadata() {
    let (ledger, vm) =
        (Ledger::new(), Vm::new(Cloud::Gcp, "web-1", at("08:00")).tag("old", "1").tag("juju-model-uuid", "m"));
    let request = json!({"protoPayload": {"request": {"labels": [{"key": "new", "value": "2"}]}}});
    ledger.log(vm.launch().into_iter().chain([gcp::entry(&vm, "setLabels", at("08:10")).with(request)]));
    assert_eq!(ledger.vm("web-1")["tags"], json!({"new": "2", "juju-model-uuid": "m"}));
}

#[test]
fn every_container_of_a_deletion_is_read() {
    let [on_gcp, on_azure] = Cloud::BOTH.map(|cloud| Vm::new(cloud, "web-1", at("08:00")));
    let (of_gcp, of_azure) =
        (gcp::entry(&on_gcp, "delete", at("08:10")), azure::entry(&on_azure, "delete", "Succeeded", at("08:10")));
    let exported = json!({
        "time": at("08:10"),
        "resourceId": azure::id(&on_azure).to_uppercase(),
        "operationName": "MICROSOFT.COMPUTE/VIRTUALMACHINES/DELETE",
        "resultType": "Success",
        "identity": {"claims": {"appid": CALLER}},
    });
    for (vm, content) in [
        (&on_gcp, json!({"entries": [of_gcp]})),
        (&on_gcp, gcp::pushed(&of_gcp)),
        (&on_gcp, gcp::pushed(&of_gcp)["message"].take()),
        (&on_azure, json!({"value": [of_azure]})),
        (&on_azure, json!({"records": [exported]})),
        (&on_azure, exported),
        (&on_azure, json!([azure::grid_event(&on_azure, "delete", at("08:10"))])),
        (&on_azure, azure::cloud_event(&on_azure, "delete", at("08:10"))),
    ] {
        let ledger = Ledger::new();
        ledger.import(&content, "");
        let shown = ledger.vm(&vm.id());
        assert_eq!([&shown["ended_at"], &shown["ended_by"]], [&json!(at("08:10")), &json!(CALLER)], "{content}");
    }
}

#[test]
fn a_listing_ends_only_what_it_would_have_shown() {
    let here = Vm::new(Cloud::Gcp, "here", at("07:00"));
    let (there, plain) =
        (Vm { zone: 'b', name: "there".into(), ..here.clone() }, Vm::new(Cloud::Azure, "plain", at("07:00")));
    let member = |set: &str| Vm { group: Some(set.into()), ..Vm::new(Cloud::Azure, "0", at("07:00")) };
    let (project, subscription) = (gcp::aggregated(ACCOUNT, &[]), azure::page(&[]));
    let zone = json!({"kind": "compute#instanceList", "selfLink": "projects/shop/zones/west1-a/instances"});
    for (listing, scope, ended) in [
        (project.clone(), "gcp:shop", "here there"),
        (json!([gcp::instance(&here)]), "gcp:shop", "there"),
        (zone.clone().with(json!({"items": [gcp::instance(&here)]})), "gcp:shop", ""),
        (project.clone().with(json!({"nextPageToken": "more"})), "gcp:shop", ""),
        (project.clone().with(json!({"unreachables": ["zones/west1-b"]})), "gcp:shop", ""),
        (project.with(json!({"items": {"zones/west1-b": {"warning": {"code": "UNREACHABLE"}}}})), "gcp:shop", ""),
        (subscription.clone(), "azure:shop", "plain"),
        (subscription.clone(), "azure:shop/scale-sets", "a_0 b_0"),
        (azure::page(&[&member("a")]), "azure:shop", ""),
        (subscription.with(json!({"nextLink": "more"})), "azure:shop", ""),
    ] {
        let ledger = Ledger::new();
        ledger.list_named("08:00", Cloud::Gcp, &[&here, &there]);
        ledger.list_named("08:00", Cloud::Azure, &[&plain, &member("a"), &member("b")]);
        ledger.import(&listing, &format!("--complete --kinds vms --scope {scope} --observed-at {}", at("09:00")));
        assert_eq!(ledger.json("vms --state terminated").column("name").join(" "), ended, "{scope}: {listing}");
    }
}

#[test]
fn the_cli_of_azure_lifts_the_properties_and_may_not_tell_the_power() {
    let vm = |name| json!({"id": azure::id(&Vm::new(Cloud::Azure, name, at("08:00"))), "name": name, "tags": null, "provisioningState": "Succeeded"});
    let ledger = Ledger::new();
    ledger.list(
        "08:10",
        json!([vm("a"), vm("b").with(json!({"powerState": "VM deallocated", "privateIps": "10.0.0.4,10.0.0.5"}))]),
    );
    assert_eq!(ledger.json("vms --alive").column("state"), ["unknown", "stopped"]);
    assert_eq!(ledger.vm("10.0.0.5")["name"], "b");
}

#[test]
fn what_cannot_be_read_is_refused_with_its_cause() {
    let [on_gcp, on_azure] = Cloud::BOTH.map(|cloud| Vm::new(cloud, "web-1", at("08:00")));
    for (content, flags, words) in [
        (
            gcp::entry(&on_gcp, "delete", at("08:10")).with(json!({"timestamp": "n/a"})).to_string(),
            "",
            "record 1: `timestamp`",
        ),
        (azure::entry(&on_azure, "delete", "", at("08:10")).to_string(), "", "record 1: `status`"),
        (json!({"message": {"messageId": "1", "data": "?"}}).to_string(), "", "base64"),
        (json!({"error": {"code": 403, "message": "Forbidden"}}).to_string(), "", "403 Forbidden"),
        (json!({"error": {"code": "ExpiredToken", "message": "Log in"}}).to_string(), "", "ExpiredToken"),
        (gcp::aggregated(ACCOUNT, &[&on_gcp]).to_string(), "--scope gcp:other", "other"),
        (azure::page(&[]).to_string(), "--scope azure:shop --complete", "--kinds vms"),
        (azure::page(&[&on_azure]).to_string(), "--scope azure:other", "azure:other"),
        ("NAME  ZONE  MACHINE_TYPE  STATUS\nweb-1  west1-a  e2-small  RUNNING\n".into(), "", "--format=json"),
    ] {
        let ledger = Ledger::new();
        ledger.write("input", &content);
        let refusal = ledger.refusal(&format!("import input {flags}"));
        assert!(refusal.contains(words), "{content}: {refusal}");
    }
}

#[test]
fn each_vm_of_a_bulk_insert_has_its_launch() {
    let (ledger, vm) = (Ledger::new(), Vm::new(Cloud::Gcp, "batch-0001", at("08:00")));
    let own = gcp::entry(&vm, "bulkInsert", at("08:00"))
        .with(json!({"operation": {"id": "o-2", "first": true, "last": true}}));
    let of_request = own.clone().with(json!({
        "insertId": "request",
        "operation": {"id": "o-1", "last": false},
        "protoPayload": {"resourceName": "projects/shop/zones/west1-a", "request": {"namePattern": "batch-####", "count": 1}},
    }));
    ledger.log([of_request, own]);
    let vms = ledger.json("vms");
    assert_eq!([vms.column("id"), vms.column("state")], [[&*vm.id()], ["running"]]);
    assert!(vms["items"][0]["launched_by"].is_string());
}

#[test]
fn an_operation_that_fails_later_changes_nothing_whichever_entry_comes_first() {
    let vm = Vm::new(Cloud::Gcp, "web-1", at("08:00")).tag("team", "web");
    let namesake = Vm { serial: vm.serial + 1, ..vm.clone() };
    let failed = |vm: &Vm, method: &str, code: u8| {
        let entry =
            |clock, patch| gcp::entry(vm, method, at(clock)).with(json!({"operation": {"id": method}})).with(patch);
        [
            entry("08:10", json!({"operation": {"first": true}, "protoPayload": {"request": {"labels": []}}})),
            entry("08:11", json!({"operation": {"last": true}, "protoPayload": {"status": {"code": code}}})),
        ]
    };
    let mut entries = [failed(&vm, "setLabels", 9), failed(&namesake, "insert", 6)].concat();
    for _ in 0..2 {
        let ledger = Ledger::new();
        ledger.log(vm.launch());
        let before = ledger.json("show web-1");
        entries.iter().for_each(|entry| ledger.log([entry.clone()]));
        assert_eq!(ledger.json("show web-1"), before);
        entries.reverse();
    }
}
