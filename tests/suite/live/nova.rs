//! A real Keystone, and a real Nova on its fake driver, with the `openstack` command.

use super::real_openstack::OpenStack;
use crate::harness::{Json, Ledger, NOTHING, eventually, script};

/// One more than Nova puts on a page.
const MANY: usize = 1001;

fn states(ledger: &Ledger) -> Vec<String> {
    let vms = ledger.json("vms");
    vms.items().iter().map(|vm| format!("{} {}", vm["name"].text(), vm["state"].text())).collect()
}

/// Each part builds on the last, since the cloud takes half a minute to start.
#[test]
#[ignore = "installs Keystone and Nova"]
fn a_real_cloud_is_read_by_each_login_and_its_plan_runs() {
    let Some(cloud) = OpenStack::with_nova() else { return };
    let project = cloud.shell("alice", "openstack token issue -f value -c project_id");
    notifications_tell_each_change_once(&cloud);
    a_soft_deleted_server_has_not_ended(&cloud);
    an_application_credential_logs_in(&cloud);
    a_plan_deletes_what_a_rule_names(&cloud);
    every_page_is_read_and_the_manuals_command_agrees(&cloud, &project);
    an_admin_reads_every_region_and_a_deleted_project(&cloud, &project);
}

fn notifications_tell_each_change_once(cloud: &OpenStack) {
    let source = "[[source]]\ntype = 'nova-notifications'\nurl = { env = 'BROKER' }\nregion = 'one'";
    let ledger = Ledger::configured(source).and_env([("BROKER", &cloud.rabbit.url)]);
    // Nova makes its exchange with its first notification.
    cloud.launch("web");
    ledger.text("scan --take-messages");
    let id = cloud.launch("brief");
    cloud.shell("admin", &format!("openstack server delete --force --wait {id}"));
    eventually("its end is told", || {
        ledger.text("scan --take-messages");
        states(&ledger).contains(&"brief terminated".into()).then_some(())
    });
    let shown = ledger.json(&format!("show {id}"));
    let lines = shown["timeline"].column("text");
    assert!(lines.len() < 10 && lines.contains(&"now running"), "{}", ledger.text(&format!("show {id}")));
}

fn a_soft_deleted_server_has_not_ended(cloud: &OpenStack) {
    let (ledger, id) = (cloud.ledger("alice", "region = 'one'"), cloud.launch("db"));
    let until = |state: &str| {
        eventually(&format!("it is {state}"), || {
            ledger.text("scan");
            (ledger.vm(&id)["state"] == state).then_some(())
        })
    };
    until("running");
    cloud.shell("alice", "openstack server delete db");
    until("terminating");
    cloud.shell("alice", &format!("openstack server restore {id}"));
    until("running");
    assert_eq!(ledger.vm(&id)["life"], 1);
    cloud.shell("alice", "openstack server delete --force db");
    until("terminated");
    assert_eq!(ledger.ailments(), NOTHING);
}

fn an_application_credential_logs_in(cloud: &OpenStack) {
    let id = cloud.shell("alice", "openstack application credential create --secret hush -f value -c id ledger");
    let with_secret = |secret| {
        let login = [("OS_APPLICATION_CREDENTIAL_ID", &*id), ("OS_APPLICATION_CREDENTIAL_SECRET", secret)];
        Ledger::new().and_env(login).and_env([("OS_AUTH_URL", &*cloud.keystone), ("OS_REGION_NAME", "one")])
    };
    let ledger = with_secret("hush");
    ledger.text("scan");
    assert_eq!(states(&ledger), ["web running"]);
    assert!(!ledger.keeps("hush"));
    assert!(with_secret("wrong").ailments()[0].ends_with("Keystone does not accept the login"));
}

fn a_plan_deletes_what_a_rule_names(cloud: &OpenStack) {
    let rule = "[[rule]]\nname = 'scratch'\nwhen = 'vm.name == \"scratch\"'\nfor = '0s'";
    let (ledger, id) = (cloud.ledger("alice", &format!("region = 'one'\n{rule}")), cloud.launch("scratch"));
    ledger.text("scan");
    ledger.text("scan");
    cloud.shell("alice", &ledger.text("plan scratch"));
    eventually("it is deleted", || {
        ledger.text("scan");
        (ledger.vm(&id)["state"] == "terminating").then_some(())
    });
}

fn every_page_is_read_and_the_manuals_command_agrees(cloud: &OpenStack, project: &str) {
    cloud.shell("admin", &format!("python3 {} . {project} old {MANY}", script("openstack/add_servers.py").display()));
    let (polled, from_file) = (cloud.ledger("alice", "region = 'one'"), Ledger::new());
    polled.text("scan");
    let listing = cloud.shell("alice", "openstack server list --long --limit -1 -f json");
    from_file.import(listing, &format!("--scope openstack:{project}/one --complete --observed-at now"));
    assert_eq!(polled.alive().len(), MANY + 1);
    assert_eq!(polled.json("leaks")["balance"], from_file.json("leaks")["balance"]);
}

fn an_admin_reads_every_region_and_a_deleted_project(cloud: &OpenStack, project: &str) {
    let everything = "all_regions = true\nall_projects = true\nresources = false";
    let of_a_member = cloud.ledger("alice", everything);
    let scan = of_a_member.run("scan");
    assert!(format!("{scan:?}").contains("the projects cannot be listed"), "{scan:?}");
    assert_eq!(of_a_member.alive(), NOTHING);

    cloud.shell("admin", "openstack project delete shop");
    let ledger = cloud.ledger("admin", everything);
    ledger.text("scan");
    assert_eq!(ledger.alive().len(), MANY + 1);
    let scopes = ledger.scopes();
    assert!(scopes.contains(&format!("openstack:{project}/one")) && scopes.iter().any(|it| it.ends_with("/two")));
}
