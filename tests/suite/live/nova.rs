//! A real Keystone, and a real Nova on its fake driver, with the `openstack` command.

use std::path::PathBuf;
use std::process::Command;

use rustix::process::Signal;
use serde_json::{Value, json};

use super::rabbitmq::RabbitMq;
use crate::harness::{
    Fake, Json, Ledger, NOTHING, Process, Reply, Request, Run, eventually, free_port, installed, script,
};
use crate::sources::openstack::uuid;

/// One more than Nova puts on a page.
const MANY: usize = 1001;

struct OpenStack {
    _services: Process,
    programs: PathBuf,
    keystone: String,
    rabbit: RabbitMq,
    _stand_ins: Fake<()>,
    files: Ledger,
}

/// Glance has every image. Neutron, and the Nova of the second region, have nothing.
fn stand_in((): &mut (), request: &Request) -> Reply {
    let image = json!({
        "id": uuid(1), "name": "any", "status": "active", "size": 1, "min_ram": 0, "min_disk": 0,
        "disk_format": "raw", "container_format": "bare", "visibility": "public",
    });
    let answer = match request.path.split('/').skip(1).collect::<Vec<_>>()[..] {
        ["image"] | ["image", ""] => {
            let link = json!({"rel": "self", "href": format!("{}/image/v2", request.origin)});
            json!({"versions": [{"id": "v2.9", "status": "CURRENT", "links": [link]}]})
        }
        ["image", "v2", "schemas", "image"] => {
            let fields = image.as_object().unwrap().keys().map(|field| (field, json!({})));
            json!({"name": "image", "properties": Value::from_iter(fields)})
        }
        ["image", "v2", "images", _] => image,
        [.., "servers", "detail"] => json!({"servers": []}),
        [.., kind] => json!({kind.replace('-', "_"): []}),
        [] => json!({}),
    };
    Reply::new(200, answer).header("content-type", "application/json")
}

impl OpenStack {
    fn start() -> Option<Self> {
        let (programs, rabbit, files) = (installed("openstack")?, RabbitMq::start()?, Ledger::new());
        rabbit.on_a_channel(async |_| Ok(()));
        let (stand_ins, ports) = (Fake::start((), stand_in), [(); 3].map(|()| free_port().to_string()));
        let mut cloud = Command::new(programs.join("python3"));
        cloud.arg(script("openstack/cloud.py")).arg(files.path("")).arg(rabbit.url.replace("amqp:", "rabbit:"));
        cloud.arg(&stand_ins.url).args(&ports).env_clear().env("PATH", "/usr/bin:/bin").env("HOME", files.path(""));
        let mut services = Process::start(&mut cloud, &files.path("")).ended_by(Signal::TERM);
        for step in ["Keystone is up", "Nova is up"] {
            services.until(step, |services| services.output().contains(step).then_some(()));
        }
        let keystone = format!("http://127.0.0.1:{}/v3", ports[0]);
        Some(Self { _services: services, programs, keystone, rabbit, _stand_ins: stand_ins, files })
    }

    /// As an RC file sets them.
    fn login(&self, user: &str) -> [(&str, String); 6] {
        let project = if user == "alice" { "shop" } else { user };
        let names = [
            "OS_AUTH_URL",
            "OS_USERNAME",
            "OS_PASSWORD",
            "OS_PROJECT_NAME",
            "OS_USER_DOMAIN_ID",
            "OS_PROJECT_DOMAIN_ID",
        ];
        let values = [&self.keystone, user, "hush", project, "default", "default"];
        std::array::from_fn(|index| (names[index], values[index].into()))
    }

    #[track_caller]
    fn shell(&self, user: &str, script: &str) -> String {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-ec", script]).current_dir(self.files.path("")).env_clear().envs(self.login(user));
        shell.env("PATH", format!("{}:/bin", self.programs.display())).env("HOME", self.files.path(""));
        let run = Run::of(shell.env("OS_REGION_NAME", "one").env("OS_COMPUTE_API_VERSION", "2.47"));
        assert_eq!(run.status, 0, "{script}: {run:?}");
        run.stdout.trim().into()
    }

    fn launch(&self, name: &str) -> String {
        let create = format!("openstack server create --flavor tiny --image {} --nic none --wait", uuid(1));
        self.shell("alice", &format!("{create} -f value -c id {name}"))
    }

    fn ledger(&self, user: &str, settings: &str) -> Ledger {
        Ledger::configured(&format!("[[source]]\ntype = 'openstack'\n{settings}")).and_env(self.login(user))
    }
}

fn states(ledger: &Ledger) -> Vec<String> {
    let vms = ledger.json("vms");
    vms.items().iter().map(|vm| format!("{} {}", vm["name"].text(), vm["state"].text())).collect()
}

/// Each part builds on the last, since the cloud takes half a minute to start.
#[test]
#[ignore = "installs Keystone and Nova"]
fn a_real_cloud_is_read_by_each_login_and_its_plan_runs() {
    let Some(cloud) = OpenStack::start() else { return };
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
