//! Keystone, Nova, Magnum and Heat, against a fake.

use std::time::Duration;

use model::ResourceKind::Interface;
use serde_json::{Value, json};

use crate::harness::{Fake, Json, Ledger, NOTHING, Reply, Request, Server, at, eventually, now};
use crate::sources::openstack::{Cluster, PROJECT, server, uuid};
use crate::sources::resources::{Resource, Site};

#[derive(Default)]
struct Cloud {
    servers: Vec<usize>,
    /// Left out of the list, as by a cell that is down.
    hidden: Vec<usize>,
    soft_deleted: Vec<usize>,
    clusters: Vec<usize>,
    /// The stack of a node group that has been added to the first cluster.
    group: Option<usize>,
    is_scaled_to_nothing: bool,
    /// The path whose second page fails.
    broken: &'static str,
    is_busy: bool,
    token: u32,
}

fn cluster(stack: usize) -> Cluster {
    Cluster { name: "k8s", stack }
}

fn log_in(cloud: &mut Cloud, request: &Request) -> Reply {
    let auth = serde_json::from_str::<Value>(&request.body).unwrap()["auth"].take();
    let by_password = auth["identity"]["password"]["user"]
        == json!({"name": "alice", "domain": {"name": "Default"}, "password": "hush"})
        && auth["scope"]["project"] == json!({"name": "shop", "domain": {"id": "default"}});
    let by_credential =
        auth["identity"]["application_credential"] == json!({"id": "app", "secret": "hush"}) && auth["scope"].is_null();
    if !(by_password || by_credential) {
        return Reply::new(401, &request.body);
    }
    let service = |kind: &str| {
        let endpoint = |interface, region, path| json!({"interface": interface, "region_id": region, "url": format!("{}/{path}", request.origin)});
        json!({"type": kind, "endpoints": [endpoint("internal", "one", "wrong"), endpoint("public", "one", kind), endpoint("public", "two", "wrong")]})
    };
    let catalog = ["compute", "container-infra", "orchestration", "network"].map(service);
    let token = json!({"expires_at": now() + Duration::from_hours(1), "project": {"id": PROJECT}, "catalog": catalog});
    Reply::new(201, json!({"token": token})).header("x-subject-token", cloud.token)
}

/// Pages have one item, and a full page promises another.
fn page(items: Vec<Value>, id: &str, request: &Request) -> (Vec<Value>, bool) {
    let start = items.iter().position(|item| item[id] == request.param("marker")).map_or(0, |index| index + 1);
    (items.get(start).cloned().into_iter().collect(), start < items.len())
}

fn answer(cloud: &mut Cloud, request: &Request) -> Reply {
    let stack_of = |id: &str| id.rsplit('-').next().unwrap().parse::<usize>().unwrap();
    match request.path.split('/').skip(1).collect::<Vec<_>>()[..] {
        ["v3", "auth", "tokens"] => log_in(cloud, request),
        _ if request.header("x-auth-token") != cloud.token.to_string() => Reply::new(401, ""),
        _ if request.path == cloud.broken && !request.param("marker").is_empty() => {
            Reply::new(500, "Unexpected API Error")
        }
        _ if std::mem::take(&mut cloud.is_busy) => Reply::new(429, "").header("retry-after", 1),
        ["compute", "servers", "detail"] => {
            let (servers, has_more) =
                page(cloud.servers.iter().map(|&number| server(number, at("08:00"))).collect(), "id", request);
            let links: Vec<_> = has_more
                .then(|| json!({"rel": "next", "href": "http://behind-a-proxy.invalid/"}))
                .into_iter()
                .collect();
            Reply::new(200, json!({"servers": servers, "servers_links": links}))
        }
        ["compute", "servers", id] if cloud.hidden.contains(&stack_of(id)) => {
            Reply::new(200, json!({"server": server(stack_of(id), at("08:00"))}))
        }
        ["compute", "servers", id] if cloud.soft_deleted.contains(&stack_of(id)) => Reply::new(
            200,
            json!({"server": server(stack_of(id), at("08:00")).with(json!({"status": "SOFT_DELETED"}))}),
        ),
        ["network", "v2.0", "floatingips"] => Reply::new(403, ""),
        ["network", "v2.0", "ports"] if request.param("project_id") == PROJECT => {
            let ports = (1..3).map(|number| Resource::new(Site::OPENSTACK, Interface, number, at("08:00")).record());
            let (ports, has_more) = page(ports.collect(), "id", request);
            Reply::new(
                200,
                json!({"ports": ports, "ports_links": Vec::from_iter(has_more.then(|| json!({"rel": "next"})))}),
            )
        }
        ["container-infra", "v1", "clusters"] => {
            let (clusters, has_more) =
                page(cloud.clusters.iter().map(|&stack| cluster(stack).record()).collect(), "uuid", request);
            Reply::new(200, json!({"clusters": clusters, "next": has_more.then_some("more")}))
        }
        ["container-infra", "v1", "clusters", id, "nodegroups"] => {
            let stacks = [stack_of(id)].into_iter().chain(cloud.group.filter(|_| stack_of(id) == 1));
            Reply::new(
                200,
                json!({"nodegroups": stacks.map(|it| cluster(it).record().with(json!({"name": "gpu", "role": "worker"}))).collect::<Value>()}),
            )
        }
        ["orchestration", "stacks", id] => Reply::new(302, "")
            .header("location", format!("http://behind-a-proxy.invalid/v1/{PROJECT}/stacks/named/{id}")),
        ["orchestration", "stacks", "named", id, "resources"] if request.param("nested_depth") == "2" => {
            let members = [(0, at("08:00"), &*uuid(stack_of(id)))];
            Reply::new(200, cluster(stack_of(id)).resources(if cloud.is_scaled_to_nothing { &[] } else { &members }))
        }
        _ => Reply::new(404, ""),
    }
}

#[test]
fn servers_and_stacks_are_paged_and_only_what_is_really_gone_ends() {
    let cloud =
        Cloud { servers: vec![1, 2, 3], clusters: vec![1, 2], group: Some(3), is_busy: true, ..Cloud::default() };
    let cloud = Fake::start(cloud, answer);
    let ledger = Ledger::configured("[grace]\norphan = '0s'").and_env([("OS_CLOUD", "lab")]);
    let auth =
        format!("{{auth_url: '{}/v3/', username: alice, user_domain_name: Default, project_name: shop}}", cloud.url);
    ledger.write(".config/openstack/clouds.yaml", format!("clouds:\n  lab:\n    region_name: one\n    auth: {auth}"));
    assert!(ledger.ailments()[0].contains("lacks `password`"));
    ledger.write(".config/openstack/secure.yaml", "clouds:\n  lab:\n    auth: {password: hush}");
    assert_eq!(ledger.text("scan --check --quiet"), "");
    assert_eq!(ledger.json("vms --standing claimed").column("cluster"), ["k8s", "k8s", "k8s/gpu"]);

    assert_eq!(ledger.json("resources").column("name"), ["interface-1", "interface-2"]);

    for broken in ["/compute/servers/detail", "/container-infra/v1/clusters"] {
        cloud.state().broken = broken;
        ledger.refusal("scan");
        assert!(ledger.failures().ends_with("it answered 500 Internal Server Error: Unexpected API Error"));
        assert_eq!(ledger.json("leaks")["balance"]["claimed"], 3);
    }

    *cloud.state() = Cloud { servers: vec![3], hidden: vec![1], clusters: vec![1], ..Cloud::default() };
    ledger.text("scan");
    ledger.text("scan");
    assert_eq!(ledger.alive(), [1, 3].map(|number| format!("openstack:{}", uuid(number))));
    assert_eq!(ledger.findings(), [format!("confirmed orphan (owner-gone): {}", uuid(3))]);
    assert_eq!(ledger.json("sources")["gaps"], json!([]));

    cloud.state().is_scaled_to_nothing = true;
    ledger.text("scan");
    ledger.text("scan");
    assert!(
        ledger.findings().contains(&format!("suspected orphan (released): {}", uuid(1))),
        "{:?}",
        ledger.findings()
    );
    assert_eq!(ledger.json("sources")["gaps"], json!([]));
}

#[test]
fn a_token_that_expires_is_renewed_and_a_wrong_login_is_named() {
    let cloud = Fake::start(Cloud { servers: vec![1], ..Cloud::default() }, answer);
    let ledger = |settings: &str, secret: &str| {
        let login = [
            ("OS_AUTH_URL", &*cloud.url),
            ("OS_APPLICATION_CREDENTIAL_ID", "app"),
            ("OS_APPLICATION_CREDENTIAL_SECRET", secret),
        ];
        Ledger::configured(&format!("[[source]]\ntype = 'openstack'\nevery = '1s'\n{settings}")).and_env(login)
    };
    assert!(
        ledger("", "hush").ailments()[0]
            .ends_with(r#"or set `region` to one that has a public endpoint for Nova: {"one", "two"}"#)
    );
    let wrong = ledger("region = 'one'", "hush-not");
    wrong.refusal("scan");
    assert!(wrong.failures().ends_with("Keystone does not accept the login") && !wrong.keeps("hush"));

    let ledger = ledger("region = 'one'", "hush");
    let _server = Server::start(&ledger, "serve");
    eventually("it has the server", || (ledger.alive().len() == 1).then_some(()));
    *cloud.state() = Cloud { token: 1, ..Cloud::default() };
    eventually("it has logged in again", || (ledger.alive() == NOTHING).then_some(()));
    assert!(!ledger.text("events").contains("failed"));
}

#[test]
fn a_soft_deleted_server_is_terminating_until_it_is_restored_or_reclaimed() {
    let cloud = Fake::start(Cloud::default(), answer);
    let login = [
        ("OS_AUTH_URL", &*cloud.url),
        ("OS_REGION_NAME", "one"),
        ("OS_APPLICATION_CREDENTIAL_ID", "app"),
        ("OS_APPLICATION_CREDENTIAL_SECRET", "hush"),
    ];
    let ledger = Ledger::new().and_env(login);
    for (servers, soft_deleted, expected) in [
        (vec![1, 2, 3], vec![], ["running", "running", "running"]),
        (vec![1], vec![2, 3], ["running", "terminating", "terminating"]),
        (vec![1], vec![2, 3], ["running", "terminating", "terminating"]),
        (vec![1, 2], vec![], ["running", "running", "terminated"]),
    ] {
        *cloud.state() = Cloud { servers, soft_deleted, ..Cloud::default() };
        ledger.text("scan");
        assert_eq!(ledger.json("vms").column("state"), expected);
    }
}
