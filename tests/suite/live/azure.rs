//! Resource Manager and Entra, against a fake.

use model::ResourceKind::Disk;
use serde_json::{Value, json};

use crate::harness::{Fake, Json, Ledger, NOTHING, Reply, Request, at};
use crate::sources::azure::{id, machine};
use crate::sources::named::{ACCOUNT, Cloud, Vm};
use crate::sources::resources::{Resource, Site};

#[derive(Default)]
struct Azure {
    vms: Vec<Vm>,
    tokens_given: usize,
    /// Each token is good for three calls.
    uses: usize,
    is_busy: bool,
    reads_only_some_groups: bool,
    /// The end of a list's path.
    fails_on_page_two_of: Option<&'static str>,
    links_to: Option<String>,
}

fn answer(azure: &mut Azure, request: &Request) -> Reply {
    if request.path == "/tenant/oauth2/v2.0/token" {
        if ![request.param("client_secret"), request.param("client_assertion")].contains(&"hush") {
            return Reply::new(
                401,
                json!({"error": "invalid_client", "error_description": "AADSTS7000215: Invalid client secret."}),
            );
        }
        (azure.tokens_given, azure.uses) = (azure.tokens_given + 1, 0);
        let token = json!({"access_token": format!("hush-{}", azure.tokens_given), "token_type": "Bearer"});
        return Reply::new(200, token.with(json!({"expires_in": 3600, "ext_expires_in": 3600})));
    } else if request.path == "/identity" {
        let token = json!({"access_token": "hush-0", "token_type": "Bearer", "expires_on": "4000000000"});
        return Reply::new(200, token.with(json!({"resource": request.param("resource")})));
    }
    let has_expired = azure.tokens_given > 0 && azure.uses >= 3;
    azure.uses += 1;
    if request.header("authorization") != format!("Bearer hush-{}", azure.tokens_given) || has_expired {
        return Reply::new(401, json!({"error": {"code": "ExpiredAuthenticationToken"}}));
    }
    let page = request.param("page").parse().unwrap_or(0);
    if std::mem::take(&mut azure.is_busy) {
        return Reply::new(429, "").header("retry-after", 1);
    } else if page == 1 && azure.fails_on_page_two_of.is_some_and(|end| request.path.ends_with(end)) {
        return Reply::new(400, json!({"error": {"code": "BadRequest", "message": "No."}}));
    }
    let all = list(azure, request);
    let origin = azure.links_to.as_ref().unwrap_or(&request.origin);
    let next = format!("{origin}{}?statusOnly={}&page={}", request.path, request.param("statusOnly"), page + 1);
    Reply::new(200, json!({"value": Vec::from_iter(all.get(page)), "nextLink": (page + 1 < all.len()).then_some(next)}))
}

fn list(azure: &Azure, request: &Request) -> Vec<Value> {
    let (members, plain): (Vec<&Vm>, Vec<&Vm>) = azure.vms.iter().partition(|vm| vm.group.is_some());
    if request.path == "/subscriptions" {
        return vec![
            json!({"subscriptionId": "gone", "state": "Deleted"}),
            json!({"subscriptionId": ACCOUNT, "state": "Enabled"}),
        ];
    }
    let set = |member: &Vm| id(member).rsplit_once("/virtualMachines/").unwrap().0.to_owned();
    match request.path.split_once("/providers/").unwrap().1 {
        "Microsoft.Authorization/permissions" if azure.reads_only_some_groups => Vec::new(),
        "Microsoft.Authorization/permissions" => vec![json!({"actions": ["*/read"], "notActions": []})],
        "Microsoft.Compute/virtualMachines" => {
            let hidden = if request.param("statusOnly") == "true" {
                json!({"tags": null})
            } else {
                json!({"properties": {"instanceView": null}})
            };
            plain.into_iter().map(|vm| machine(vm).with(hidden.clone())).collect()
        }
        "Microsoft.Compute/virtualMachineScaleSets" => Vec::from_iter(members.first().map(|it| json!({"id": set(it)}))),
        "Microsoft.Compute/disks" => {
            Vec::from_iter((1..4).map(|number| Resource::new(Site::AZURE, Disk, number, at("08:00")).record()))
        }
        path if path.starts_with("Microsoft.Network/") => Vec::new(),
        _ => members.into_iter().map(machine).collect(),
    }
}

fn start() -> (Fake<Azure>, Ledger) {
    let plain = |name| Vm { is_stopped: name == "b", ..Vm::new(Cloud::Azure, name, at("08:00")).tag("team", "shop") };
    let member = |number| Vm { group: Some("pool".into()), ..plain(number) };
    let vms = vec![plain("a"), plain("b"), member("0"), member("1")];
    let ledger = Ledger::new().and_env([("SSL_CERT_FILE", "certificate")]);
    let azure = Fake::start_with_tls(&ledger, Azure { vms, ..Azure::default() }, answer);
    ledger.write("vmledger.toml", format!("[[source]]\ntype = 'azure'\nendpoint = '{}'", azure.url));
    (azure, ledger)
}

fn as_application(ledger: Ledger, azure: &Fake<Azure>, proof: (&str, &str)) -> Ledger {
    let names = [("AZURE_TENANT_ID", "tenant"), ("AZURE_CLIENT_ID", "ledger"), ("AZURE_SUBSCRIPTION_ID", ACCOUNT)];
    ledger.and_env(names).and_env([("AZURE_AUTHORITY_HOST", azure.url.as_str()), proof])
}

#[test]
fn it_reads_every_page_and_scale_set_through_throttling_and_a_token_that_expires() {
    let (azure, ledger) = start();
    let ledger = as_application(ledger, &azure, ("AZURE_CLIENT_SECRET", "hush"));
    azure.state().is_busy = true;
    assert_eq!(ledger.text("scan --check --quiet"), "");
    let vms = ledger.json("vms -l team=shop");
    assert_eq!(
        [vms.column("name"), vms.column("state")],
        [["a", "b", "pool_0", "pool_1"], ["running", "stopped", "running", "running"]]
    );
    assert_eq!(ledger.json("resources").column("name"), ["disk-1", "disk-2", "disk-3"]);
    assert!(azure.state().tokens_given > 1 && !ledger.keeps("hush"));

    azure.state().vms.clear();
    ledger.text("scan");
    assert_eq!(ledger.alive(), NOTHING);
}

#[test]
fn a_failure_on_page_two_or_a_login_that_sees_only_some_groups_ends_nothing() {
    let (azure, ledger) = start();
    let ledger = as_application(ledger, &azure, ("AZURE_FEDERATED_TOKEN_FILE", "token"));
    ledger.write("token", "hush\n");
    ledger.text("scan");
    type Spoil = fn(&mut Azure);
    let spoilers: [(Spoil, &str); 4] = [
        (|azure| azure.fails_on_page_two_of = Some("Compute/virtualMachines"), "it answered 400"),
        (|azure| azure.fails_on_page_two_of = Some("pool/virtualMachines"), "it answered 400"),
        (|azure| azure.links_to = Some("http://127.0.0.1:1".into()), "its next page is on another host"),
        (
            |azure| *azure = Azure { reads_only_some_groups: true, ..Azure::default() },
            "only some of the subscription's",
        ),
    ];
    for (spoil, words) in spoilers {
        spoil(&mut azure.state());
        ledger.refusal("scan");
        assert!(ledger.failures().contains(words), "{}", ledger.failures());
        assert_eq!(ledger.alive().len(), 4);
    }
}

#[test]
fn a_wrong_login_is_named_and_that_of_az_serves_where_no_other_is_set() {
    let (azure, ledger) = start();
    let ailments = as_application(ledger, &azure, ("AZURE_CLIENT_SECRET", "wrong")).ailments();
    assert!(
        ailments[0].starts_with("azure/vms: cannot log in") && ailments[0].contains("AADSTS7000215"),
        "{ailments:?}"
    );

    let (_azure, ledger) = start();
    let folder = ledger.path("");
    let ledger = ledger.and_env([("PATH", folder.display())]);
    assert!(ledger.ailments()[0].ends_with("or run `az login`"));
    let printed =
        json!({"id": "shop", "accessToken": "hush-0", "tokenType": "Bearer", "expires_on": 4_000_000_000_u64});
    ledger.write_program("az", &format!("echo '{printed}'"));
    ledger.text("scan");
    assert_eq!(ledger.alive().len(), 4);
}

#[test]
fn a_managed_identity_serves_where_there_is_no_az() {
    let (azure, ledger) = start();
    let identity = format!("{}/identity", azure.url);
    let ledger = ledger.and_env([("IDENTITY_ENDPOINT", &*identity), ("AZURE_SUBSCRIPTION_ID", ACCOUNT), ("PATH", ".")]);
    ledger.text("scan");
    assert_eq!(ledger.alive().len(), 4);
}

#[test]
fn all_of_a_logins_subscriptions_are_read_on_request() {
    let (azure, ledger) = start();
    let ledger = as_application(ledger, &azure, ("AZURE_CLIENT_SECRET", "hush"));
    ledger.write(
        "vmledger.toml",
        format!("[[source]]\ntype = 'azure'\nall_subscriptions = true\nendpoint = '{}'", azure.url),
    );
    let scan = ledger.run("scan");
    assert!(scan.stderr.contains(&format!("logged in as the application ledger; reading {ACCOUNT}\n")), "{scan:?}");
    assert_eq!(ledger.alive().len(), 4);
}
