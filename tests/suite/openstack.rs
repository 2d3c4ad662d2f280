//! Nova, Magnum and Heat.

use serde_json::{Value, json};

use crate::harness::{Json, Ledger, NOTHING, at};
use crate::sources::openstack::{Cluster, PROJECT, clusters, notification, server, servers, uuid};

fn web() -> Value {
    server(1, at("07:00")).with(json!({"metadata": {"team": "web", "units": "a/0 b/1"}}))
}

#[test]
fn a_notification_is_one_event_in_either_format_wrapped_or_bare() {
    let versioned =
        notification("create.end", at("07:01"), &web(), "active").with(json!({"_context_auth_token": "SECRET"}));
    let data = versioned["payload"]["nova_object.data"]
        .clone()
        .with(json!({"instance_id": uuid(1), "uuid": null, "deleted_at": ""}));
    let metadata = json!({"message_id": versioned["message_id"], "timestamp": versioned["timestamp"]});
    let legacy = json!({"event_type": "compute.instance.create.end", "metadata": metadata, "payload": data});
    let wrapped = json!({"oslo.version": "2.0", "oslo.message": versioned.to_string()});

    let ledger = Ledger::new();
    let service = json!({"event_type": "service.update", "payload": {}});
    let report = ledger.import(format!("{versioned}\n{legacy}\n{wrapped}\n{service}\n"), "");
    assert_eq!([&report["events"], &report["duplicates"], &report["skipped"]], [1, 2, 1]);
    let vm = ledger.vm("server-1");
    assert_eq!(
        [&vm["state"], &vm["account"], &vm["launched_by"], &vm["tags"]["team"]],
        ["running", PROJECT, "alice", "web"]
    );
    assert!(!ledger.text("events -o json").contains("SECRET"));
}

#[test]
fn a_soft_delete_can_be_undone_and_a_delete_cannot() {
    let steps = [
        ("07:00", "create.start", "building", "provisioning"),
        ("08:00", "soft_delete.end", "soft-delete", "terminating"),
        ("09:00", "restore.end", "active", "running"),
        ("10:00", "delete.start", "active", "terminating"),
        ("10:01", "delete.end", "deleted", "terminated"),
        ("10:02", "update", "active", "terminated"),
    ];
    let ledger = Ledger::new();
    for (clock, action, state, expected) in steps {
        ledger.import(notification(action, at(clock), &web(), state), "");
        assert_eq!(ledger.vm(&format!("server-1 --at {}", at(clock)))["state"], expected, "{action}");
    }
    assert_eq!(ledger.vm("server-1")["ended_by"], "alice");
}

#[test]
fn the_commands_output_reads_as_the_apis() {
    let row = |networks, properties| {
        json!([{"ID": uuid(1), "Name": "server-1", "Status": "ACTIVE", "Networks": networks, "Properties": properties}])
            .to_string()
    };
    let addresses = json!({"net": [{"addr": "10.0.0.4", "OS-EXT-IPS-MAC:mac_addr": "fa:16:3e:a3:c0:0f"}]});
    let shown = json!({"id": uuid(1), "name": "server-1", "status": "ACTIVE", "addresses": {"net": ["10.0.0.4"]}, "properties": web()["metadata"]});
    for content in [
        servers(&[&web().with(json!({"addresses": addresses, "OS-EXT-SRV-ATTR:user_data": "SECRET"}))]).to_string(),
        row(json!({"net": ["10.0.0.4"]}), web()["metadata"].clone()),
        row(json!("net=10.0.0.4"), json!("team='web', units='a/0 b/1'")),
        shown.to_string(),
        format!(
            "\"ID\",\"Name\",\"Status\",\"Networks\",\"Properties\"\n{},server-1,ACTIVE,\"{{'net': ['10.0.0.4']}}\",\"{{'team': 'web', 'units': 'a/0 b/1'}}\"\n",
            uuid(1)
        ),
    ] {
        let ledger = Ledger::new();
        ledger.import(&content, &format!("--scope openstack:{PROJECT}"));
        let vm = ledger.vm("10.0.0.4");
        assert_eq!(
            json!([vm["name"], vm["state"], vm["account"], vm["tags"]]),
            json!(["server-1", "running", PROJECT, web()["metadata"]]),
            "{content}"
        );
        assert!(!ledger.text("events -o json").contains("SECRET"));
    }
}

#[test]
fn a_short_list_leaves_the_metadata_as_it_was() {
    let ledger = Ledger::new();
    ledger.list("08:00", servers(&[&web()]));
    ledger.list("09:00", json!([{"ID": uuid(1), "Name": "server-1", "Status": "SHUTOFF", "Networks": {}}]));
    assert_eq!(ledger.json("vms -l team=web").column("state"), ["stopped"]);
}

#[test]
fn only_a_whole_list_of_its_project_ends_a_server() {
    let other = server(2, at("07:00"));
    let stub = json!({"id": uuid(1), "status": "UNKNOWN", "tenant_id": PROJECT});
    for (listing, is_alive) in [
        (servers(&[&other]), false),
        (servers(&[&other]).with(json!({"servers_links": [{"rel": "next"}]})), true),
        (servers(&[&other.clone().with(json!({"status": "DELETED"}))]), true),
        (servers(&[&other.clone().with(json!({"tenant_id": "another"}))]), true),
        (servers(&[&other, &stub]), true),
        (json!([{"ID": uuid(2), "Name": "b", "Status": "ACTIVE", "Networks": {}}]), true),
    ] {
        let ledger = Ledger::new();
        ledger.list("08:00", servers(&[&web(), &other]));
        ledger.list("09:00", &listing);
        assert_eq!(ledger.vm("server-1")["alive"], is_alive, "{listing}");
    }
}

#[test]
fn actions_tell_who_asked_unless_they_failed_or_were_undone() {
    let action = |number, name: &str, clock, user| json!({"action": name, "instance_uuid": uuid(number), "request_id": format!("{name}{number}"), "start_time": at(clock), "user_id": user});
    let ledger = Ledger::new();
    let actions = [
        action(1, "delete", "09:00", "bob"),
        action(2, "delete", "09:00", "bob").with(json!({"message": "Error"})),
        action(3, "restore", "09:30", "bob"),
        action(3, "delete", "09:00", "bob"),
    ];
    let creations = [1, 2, 3].map(|number| action(number, "create", "08:00", "alice"));
    ledger.import(json!({"instanceActions": ([&actions[..], &creations].concat())}), "");
    assert_eq!(ledger.json("vms").column("ended_by"), ["bob", "-", "-"]);
    assert_eq!(ledger.json("vms").column("launched_by"), ["alice"; 3]);
}

const ANALYTICS: Cluster = Cluster { name: "analytics", stack: 1 };

/// Two servers, both held by the cluster at 07:30.
fn with_cluster() -> (Ledger, impl Fn(&Ledger, &str)) {
    let list_servers =
        |ledger: &Ledger, clock: &str| drop(ledger.list(clock, servers(&[&web(), &server(2, at("07:00"))])));
    let ledger = Ledger::new();
    list_servers(&ledger, "07:30");
    ledger.list("07:30", clusters(&[&ANALYTICS]));
    ledger.list("07:30", ANALYTICS.resources(&[(0, at("07:00"), &uuid(1)), (1, at("07:00"), &uuid(2))]));
    (ledger, list_servers)
}

#[test]
fn a_server_that_its_stack_lets_go_of_is_an_orphan() {
    let (ledger, list_servers) = with_cluster();
    assert_eq!(ledger.json("show server-2")["lineage"].column("name")[1..3], ["Magnum", "analytics"]);
    for clock in ["08:00", "08:20"] {
        assert_eq!(ledger.findings(), NOTHING);
        list_servers(&ledger, clock);
        ledger.list(clock, ANALYTICS.resources(&[(0, at("07:00"), &uuid(1))]));
    }
    assert_eq!(ledger.findings_with("--cluster analytics"), [format!("confirmed orphan (released): {}", uuid(2))]);
}

#[test]
fn a_cluster_that_magnum_no_longer_lists_leaves_orphans() {
    let (ledger, list_servers) = with_cluster();
    let (namesake, other) = (Cluster { name: "analytics", stack: 2 }, Cluster { name: "other", stack: 3 });
    ledger.list("07:45", clusters(&[&ANALYTICS, &other]));
    ledger.list("08:00", clusters(&[&namesake, &other]));
    list_servers(&ledger, "08:20");
    assert_eq!(ledger.json("leaks").column("reason"), ["owner-gone"; 2]);
}

#[test]
fn lists_that_cannot_show_a_server_or_a_stack_release_nothing() {
    let (ledger, list_servers) = with_cluster();
    ledger.list("08:00", ANALYTICS.resources(&[]));
    ledger.write(
        "clusters.json",
        json!([{"uuid": uuid(1), "name": "analytics", "node_count": 1}, Cluster { name: "b", stack: 2 }.record()])
            .to_string(),
    );
    assert!(
        ledger
            .refusal(&format!("import clusters.json --complete --observed-at {}", at("08:00")))
            .contains("`stack_id` is missing")
    );
    list_servers(&ledger, "09:00");
    assert_eq!(ledger.json("vms").column("standing"), ["claimed"; 2]);
}

#[test]
fn a_heat_server_can_wait_or_be_a_ghost() {
    let (ledger, _) = with_cluster();
    ledger.list("08:00", servers(&[&web()]));
    ledger.list(
        "08:30",
        ANALYTICS.resources(&[(0, at("07:00"), &uuid(1)), (1, at("07:00"), &uuid(2)), (2, at("08:00"), "")]),
    );
    assert_eq!(
        ledger
            .json("leaks")
            .column("kind")
            .iter()
            .filter(|&&kind| kind == "ghost" || kind == "stuck-provisioning")
            .count(),
        2
    );
}

#[test]
fn the_commands_resources_are_of_the_stack_that_the_user_names() {
    let row = |name, kind, id: &str, stack| json!({"resource_name": name, "resource_type": kind, "physical_resource_id": id, "stack_name": stack});
    let rows = json!([
        row("kube_minions", "OS::Heat::ResourceGroup", "group", "analytics-x1"),
        row("kube-minion", "OS::Nova::Server", &uuid(1), "analytics-x1-kube_minions-a-0-b"),
    ]);
    let ledger = Ledger::new();
    ledger.list("07:30", clusters(&[&ANALYTICS]));
    ledger.import(rows, &format!("--scope heat:{}", ANALYTICS.record()["stack_id"].text()));
    assert_eq!(ledger.json("claims").column("cluster"), ["analytics"]);
}

#[test]
fn the_commands_list_without_a_server_is_whole_only_if_its_groups_are_empty() {
    let row = |name, kind, stack| json!({"resource_name": name, "resource_type": kind, "physical_resource_id": "id", "stack_name": stack});
    let group = row("kube_minions", "OS::Heat::ResourceGroup", "analytics-x1");
    let member = row("0", "file:///kubeminion.yaml", "analytics-x1-kube_minions-a");
    let port = row("port", "OS::Neutron::Port", "analytics-x1");
    for (rows, claims_left) in [(json!([group, port]), 0), (json!([group, member]), 2), (json!([port]), 2)] {
        let (ledger, _) = with_cluster();
        let scope = format!("--scope heat:{}", ANALYTICS.record()["stack_id"].text());
        ledger.import(&rows, &format!("{scope} --complete --observed-at {}", at("08:00")));
        let claims = ledger.json("claims");
        let is_left = |claim: &&Value| claim["kind"] == "HeatServer" && claim["ended_at"].is_null();
        assert_eq!(claims.items().iter().filter(is_left).count(), claims_left, "{rows}");
    }
}

#[test]
fn one_regions_listing_does_not_end_anothers_servers() {
    let (ledger, elsewhere) = (Ledger::new(), servers(&[&server(2, at("07:00"))]));
    ledger.list("08:00", servers(&[&web()]));
    let report = ledger.list("08:01", &elsewhere);
    assert_eq!((ledger.alive().len(), &report["ended"]), (2, &json!(0)));
    assert!(report["warnings"][0].text().contains("shares nothing with the one before"), "{report}");

    let ledger = Ledger::new();
    for (clock, region, listing) in [("08:00", "one", &servers(&[&web()])), ("08:01", "two", &elsewhere)] {
        let flags = format!("--complete --scope openstack:{PROJECT}/{region} --observed-at {}", at(clock));
        assert_eq!(ledger.import(listing, &flags)["warnings"], json!([]));
    }
    assert_eq!(ledger.alive().len(), 2);
}

#[test]
fn a_change_that_many_notifications_tell_has_one_line_in_the_timeline() {
    let (ledger, vm) = (Ledger::new(), server(1, at("08:00")));
    let steps = [("building", "08:00"), ("active", "08:01"), ("stopped", "08:02"), ("active", "08:03")];
    let thrice = |(state, clock)| {
        let told = |second| notification("update", at(&format!("{clock}:0{second}")), &vm, state);
        [0, 1, 2].map(told)
    };
    ledger.import(json!(steps.map(thrice).concat()), "");
    let timeline = ledger.json(&format!("show {}", uuid(1)))["timeline"].take();
    let changes = Vec::from_iter(timeline.column("text").into_iter().filter(|text| text.starts_with("now ")));
    assert_eq!(changes, ["now provisioning", "now running", "now stopped", "now running"]);
}
