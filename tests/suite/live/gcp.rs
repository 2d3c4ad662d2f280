//! Compute Engine's API and Google's token service, against a fake.

use model::ResourceKind::Disk;
use serde_json::json;

use crate::harness::{Fake, Json, Ledger, NOTHING, Reply, Request, at};
use crate::sources::gcp::aggregated;
use crate::sources::named::{ACCOUNT, Cloud, Vm};
use crate::sources::resources::{Resource, Site};

#[derive(Default)]
struct Google {
    vms: Vec<Vm>,
    tokens_given: usize,
    /// Each token is good for two pages.
    uses: usize,
    throttles: Vec<Reply>,
    fails_on_page_two: Option<u16>,
}

fn answer(google: &mut Google, request: &Request) -> Reply {
    if request.path == "/token" {
        assert_eq!(request.param("subject_token"), "from-the-cluster");
        (google.tokens_given, google.uses) = (google.tokens_given + 1, 0);
        let token = json!({"access_token": format!("hush-{}", google.tokens_given), "token_type": "Bearer", "expires_in": 3600});
        return Reply::new(
            200,
            token.with(json!({"issued_token_type": "urn:ietf:params:oauth:token-type:access_token"})),
        );
    }
    if request.path == "/v1/projects" {
        let project = |id, state| json!({"projectId": id, "lifecycleState": state});
        return match request.param("pageToken") {
            "" => Reply::new(
                200,
                json!({"projects": [project("mail", "ACTIVE"), project("old", "DELETE_REQUESTED")], "nextPageToken": "1"}),
            ),
            _ => Reply::new(200, json!({"projects": [project("shop", "ACTIVE")]})),
        };
    } else if request.path.contains("/projects/mail/") {
        return Reply::new(403, json!({"error": {"message": "Compute Engine API has not been used in project mail"}}));
    }
    match request.path.strip_prefix("/compute/v1/projects/shop/aggregated/").unwrap() {
        "instances" => {}
        "disks" => return Reply::new(200, Site::GCP.listing(Disk, &[&Resource::new(Site::GCP, Disk, 1, at("08:00"))])),
        _ => return Reply::new(403, json!({"error": {"message": "Required 'compute.addresses.list' permission"}})),
    }
    if request.header("authorization") != format!("Bearer hush-{}", google.tokens_given) || google.uses == 2 {
        return Reply::new(401, json!({"error": {"code": 401, "message": "Invalid Credentials"}}));
    }
    let page = request.param("pageToken").parse().unwrap_or(0);
    if let Some(status) = google.fails_on_page_two.filter(|_| page == 1) {
        return Reply::new(status, json!({"error": {"code": status, "message": "No."}}));
    }
    google.throttles.pop().unwrap_or_else(|| {
        google.uses += 1;
        let next = (page + 1 < google.vms.len()).then(|| (page + 1).to_string());
        Reply::new(200, aggregated(ACCOUNT, &Vec::from_iter(google.vms.get(page))).with(json!({"nextPageToken": next})))
    })
}

fn source<S>(google: &Fake<S>) -> Ledger {
    Ledger::configured(&format!("[[source]]\ntype = 'gcp'\nendpoint = '{}'", google.url))
}

/// It logs in by workload identity federation.
fn ledger(google: &Fake<Google>) -> Ledger {
    let ledger = source(google);
    let login = json!({
        "type": "external_account",
        "audience": "//iam.googleapis.com/projects/1/locations/global/workloadIdentityPools/pool/providers/cluster",
        "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
        "token_url": format!("{}/token", google.url),
        "credential_source": {"file": "token"},
    });
    ledger.write("login.json", login.to_string());
    ledger.write("token", "from-the-cluster");
    ledger.and_env([("GOOGLE_APPLICATION_CREDENTIALS", "login.json"), ("GOOGLE_CLOUD_PROJECT", ACCOUNT)])
}

fn vms() -> Vec<Vm> {
    ["a", "b", "c"].map(|name| Vm::new(Cloud::Gcp, name, at("08:00"))).into()
}

#[test]
fn it_reads_every_page_through_throttling_and_a_token_that_expires() {
    let over_quota = json!({"error": {"code": 403, "errors": [{"reason": "rateLimitExceeded"}]}});
    let throttles = vec![Reply::new(403, over_quota), Reply::new(429, "").header("retry-after", 1)];
    let google = Fake::start(Google { vms: vms(), throttles, ..Google::default() }, answer);
    let ledger = ledger(&google);
    assert_eq!(ledger.text("scan --check --quiet"), "");
    assert_eq!(ledger.alive(), vms().iter().map(Vm::id).collect::<Vec<_>>());
    assert_eq!(ledger.json("resources").column("name"), ["disk-1"]);
    assert!(google.state().tokens_given > 1 && !ledger.keeps("hush"));
    assert_eq!(ledger.ailments(), NOTHING);

    google.state().vms.clear();
    ledger.text("scan");
    assert_eq!(ledger.alive(), NOTHING);
}

#[test]
fn a_failure_on_page_two_ends_nothing() {
    let google = Fake::start(Google { vms: vms(), ..Google::default() }, answer);
    let ledger = ledger(&google);
    ledger.text("scan");
    for (status, words) in [(500, "it answered 500"), (403, "the login needs compute.instances.list")] {
        google.state().fails_on_page_two = Some(status);
        ledger.refusal("scan");
        assert!(ledger.failures().contains(words), "{}", ledger.failures());
        assert_eq!(ledger.alive().len(), 3);
    }
    assert!(ledger.text("doctor --permissions gcp").contains("- compute.instances.list"));
}

#[test]
fn all_of_a_logins_projects_are_read_on_request() {
    let google = Fake::start(Google { vms: vms()[..1].into(), ..Google::default() }, |google, request| {
        // Each poller has a token of its own.
        google.tokens_given = usize::from(request.path != "/token");
        answer(google, request)
    });
    let ledger = ledger(&google);
    ledger.write(
        "vmledger.toml",
        format!(
            "[[source]]\ntype = 'gcp'\nall_projects = true\nendpoint = '{0}'\nresource_manager_endpoint = '{0}'",
            google.url
        ),
    );
    let scan = ledger.run("scan --check");
    assert!(scan.stderr.contains("reading mail and shop"), "{scan:?}");
    assert!(scan.status == 0 && scan.stderr.contains("gcp/mail/instances: skipped"), "{scan:?}");
    assert_eq!(ledger.alive().len(), 1);
}

/// Gives out tokens, and notes the last listing's path and token.
fn note_the_login(last: &mut String, request: &Request) -> Reply {
    let token = |token| Reply::new(200, json!({"access_token": token, "token_type": "Bearer", "expires_in": 3600}));
    match request.path.as_str() {
        "/token" => token("of-the-user"),
        "/computeMetadata/v1/instance/service-accounts/default/token" => {
            token("of-the-vm").header("metadata-flavor", "Google")
        }
        "/computeMetadata/v1/project/project-id" => Reply::new(200, "home"),
        path if !path.ends_with("/instances") => Reply::new(403, ""),
        path => {
            *last = format!("{} {}", path.split('/').nth(4).unwrap(), request.header("authorization"));
            Reply::new(200, json!({"kind": "compute#instanceAggregatedList", "items": {}}))
        }
    }
}

#[test]
fn each_kind_of_login_has_its_token_and_its_project() {
    let google = Fake::start(String::new(), note_the_login);
    let login_of = |ledger: &Ledger| {
        ledger.text("scan");
        google.state().clone()
    };
    let metadata_host = google.url.trim_start_matches("http://");
    let on_a_vm = source(&google).and_env([("GCE_METADATA_HOST", metadata_host), ("PATH", ".")]);
    assert_eq!(login_of(&on_a_vm), "home Bearer of-the-vm");

    let at_a_desk = source(&google).and_env([("PATH", ".")]);
    at_a_desk.write_program("gcloud", "if [ $1 = config ]; then echo current; else echo of-gcloud; fi");
    assert_eq!(login_of(&at_a_desk), "current Bearer of-gcloud");
    let defaults = ".config/gcloud/application_default_credentials.json";
    let user = json!({"type": "authorized_user", "client_id": "a", "client_secret": "b", "refresh_token": "c"});
    let user = user.with(json!({"quota_project_id": "payer", "token_uri": format!("{}/token", google.url)}));
    at_a_desk.write(defaults, user.to_string());
    assert_eq!(login_of(&at_a_desk), "current Bearer of-the-user");

    at_a_desk.certify();
    let key = std::fs::read_to_string(at_a_desk.path("key")).unwrap();
    let account = json!({"type": "service_account", "project_id": "own", "client_email": "ledger@example.com"});
    at_a_desk.write(defaults, account.with(json!({"private_key_id": "1", "private_key": key})).to_string());
    assert!(login_of(&at_a_desk).starts_with("own Bearer ey"));
    assert!(at_a_desk.text("doctor").contains("logged in as ledger@example.com"));
}
