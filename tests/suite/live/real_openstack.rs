//! OpenStack's real services, with the `openstack` command.

use std::path::PathBuf;
use std::process::Command;

use rustix::process::Signal;
use serde_json::{Value, json};

use super::rabbitmq::RabbitMq;
use crate::harness::{Fake, Ledger, Process, Reply, Request, Run, free_port, installed, script};
use crate::sources::openstack::uuid;

const CORE: [&str; 3] = ["keystone", "placement", "nova"];
const OPTIONAL: [&str; 5] = ["neutron", "cinder", "octavia", "heat", "magnum"];

pub struct OpenStack {
    _services: Process,
    programs: PathBuf,
    pub keystone: String,
    pub rabbit: RabbitMq,
    _stand_ins: Fake<()>,
    files: Ledger,
}

/// Glance has every image. Neutron, and the Nova of the second region, have nothing.
fn stand_in((): &mut (), request: &Request) -> Reply {
    let image = json!({
        "id": uuid(1), "name": "any", "status": "active", "size": 1, "min_ram": 0, "min_disk": 0,
        "disk_format": "raw", "container_format": "bare", "visibility": "public", "os_distro": "fedora-coreos",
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
        // Where Magnum asks for an address at which a cluster's etcd could find its peers.
        ["discovery"] => return Reply::new(200, format!("{}/etcd", request.origin)),
        [.., "servers", "detail"] => json!({"servers": []}),
        [.., kind] => json!({kind.replace('-', "_"): []}),
        [] => json!({}),
    };
    Reply::new(200, answer).header("content-type", "application/json")
}

impl OpenStack {
    pub fn with_nova() -> Option<Self> {
        Self::start(installed("openstack")?, &CORE)
    }

    pub fn with_all_services() -> Option<Self> {
        Self::start(installed("openstack-optional")?, &[&CORE[..], &OPTIONAL].concat())
    }

    fn start(programs: PathBuf, services: &[&str]) -> Option<Self> {
        let (rabbit, files) = (RabbitMq::start()?, Ledger::new());
        rabbit.on_a_channel(async |_| Ok(()));
        let (stand_ins, ports) = (Fake::start((), stand_in), Vec::from_iter(services.iter().map(|_| free_port())));
        let mut cloud = Command::new(programs.join("python3"));
        cloud
            .arg("-B")
            .arg(script("openstack/cloud.py"))
            .arg(files.path(""))
            .arg(rabbit.url.replace("amqp:", "rabbit:"));
        cloud.arg(&stand_ins.url).args(services.iter().zip(&ports).map(|(service, port)| format!("{service}={port}")));
        cloud.env_clear().env("PATH", "/usr/bin:/bin").env("HOME", files.path(""));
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
    pub fn shell(&self, user: &str, script: &str) -> String {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-ec", script]).current_dir(self.files.path("")).env_clear().envs(self.login(user));
        shell.env("PATH", format!("{}:/bin", self.programs.display())).env("HOME", self.files.path(""));
        let run = Run::of(shell.env("OS_REGION_NAME", "one").env("OS_COMPUTE_API_VERSION", "2.47"));
        assert_eq!(run.status, 0, "{script}: {run:?}");
        run.stdout.trim().into()
    }

    pub fn launch(&self, name: &str) -> String {
        let create = format!("openstack server create --flavor tiny --image {} --nic none --wait", uuid(1));
        self.shell("alice", &format!("{create} -f value -c id {name}"))
    }

    pub fn ledger(&self, user: &str, settings: &str) -> Ledger {
        Ledger::configured(&format!("[[source]]\ntype = 'openstack'\n{settings}")).and_env(self.login(user))
    }
}
