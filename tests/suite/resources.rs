//! Disks, addresses, interfaces and load balancers: how each cloud's are read, listed and priced.

use model::ResourceKind::{self, Address, Disk, Interface, LoadBalancer};
use serde_json::{Value, json};
use strum::VariantArray;

use crate::harness::{Json, Ledger, Server, at};
use crate::sources::aws::{self, Instance};
use crate::sources::resources::{Provider, Resource, Site};

fn disk(number: usize) -> Resource {
    Resource::new(Site::AWS, Disk, number, at("07:00"))
}

fn attached(number: usize, vm: &str) -> Resource {
    Resource { attachment: Some((vm.into(), true)), ..disk(number) }
}

#[test]
fn each_clouds_are_read_and_end_when_a_complete_listing_lacks_them() {
    for site in [Site::AWS, Site::GCP, Site::AZURE, Site::OPENSTACK] {
        let ledger = Ledger::new();
        let kinds = ResourceKind::VARIANTS.iter().filter(|&&kind| (site.provider, kind) != (Provider::Gcp, Interface));
        let all: Vec<Resource> =
            kinds.zip(1..).map(|(&kind, number)| Resource::new(site, kind, number, at("07:00"))).collect();
        for resource in &all {
            ledger.list_resources("08:00", site, resource.kind, &[resource]);
        }
        let mut ids: Vec<String> = all.iter().map(Resource::id).collect();
        ids.sort();
        let listed = ledger.json("resources");
        assert_eq!(listed.column("id"), ids);
        assert_eq!(listed.column("account"), vec![site.account; all.len()]);
        assert_eq!(listed.column("standing"), vec!["unowned"; all.len()]);
        assert_eq!(ledger.json("resources --unused --kind address").column("id"), [all[1].id()]);
        assert_eq!(ledger.json(&format!("show {}", all[1].address()))["resource"]["id"], all[1].id());

        for resource in &all {
            ledger.list_resources("09:00", site, resource.kind, &[]);
        }
        assert!(ledger.json("resources").items().is_empty(), "{site:?}");
        assert_eq!(ledger.json(&format!("resources --at {}", at("08:30")))["items"], listed["items"]);
        assert_eq!(ledger.json("verify")["ok"], true);
    }
}

#[test]
fn a_page_that_has_a_next_one_ends_nothing() {
    let ledger = Ledger::new();
    ledger.list_resources("08:00", Site::AWS, Disk, &[&disk(1), &disk(2)]);
    let first_page = Site::AWS.listing(Disk, &[&disk(1)]).with(json!({"NextToken": "more"}));
    ledger.write("page", first_page.to_string());
    ledger.run(&format!("import page --complete --scope {} --observed-at {}", aws::SCOPE, at("09:00")));
    assert_eq!(ledger.json("resources").items().len(), 2);
}

#[test]
fn cloudtrail_tells_who_made_one_and_what_became_of_it() {
    let call = |name, clock, request: Value, response: Value| {
        aws::call(name, at(clock)).with(json!({"requestParameters": request, "responseElements": response}))
    };
    let (ledger, ids) = (Ledger::new(), json!({"volumeId": "vol-1", "instanceId": "i-1"}));
    let tags = json!({"tagSpecificationSet": {"items": [{"tags": [{"key": "team", "value": "web"}]}]}});
    let classic = json!({"eventSource": "elasticloadbalancing.amazonaws.com", "apiVersion": "2012-06-01"});
    ledger.trail(&[
        call(
            "CreateVolume",
            "08:00",
            tags,
            json!({"volumeId": "vol-1", "size": "20", "volumeType": "gp3", "status": "creating"}),
        ),
        call("AttachVolume", "08:01", ids.clone(), ids.clone()),
        call("DetachVolume", "09:00", ids.clone(), ids.clone()),
        call("DeleteVolume", "09:30", ids.clone(), json!({}))
            .with(json!({"errorCode": "Client.UnauthorizedOperation"})),
        call("DeleteVolume", "10:00", ids, json!({"_return": true})),
        call(
            "CreateLoadBalancer",
            "08:00",
            json!({"loadBalancerName": "front"}),
            json!({"dNSName": "front.example.com"}),
        )
        .with(classic.clone()),
        call("DeleteLoadBalancer", "08:30", json!({"loadBalancerName": "never-made"}), json!(null)).with(classic),
    ]);
    let shown = ledger.json("show vol-1");
    assert_eq!(
        shown["timeline"].column("text"),
        ["created", "attached to aws:i-1", "detached from aws:i-1", "deleted"]
    );
    assert_eq!(
        json!(["created_by", "team", "size_gib"].map(|field| &shown["resource"][field])),
        json!([aws::CALLER, "web", 20])
    );
    assert_eq!(ledger.json("events --subject vol-1").items().len(), 4);
    assert_eq!(ledger.json("resources").column("name"), ["front"]);
}

#[test]
fn a_vms_cost_has_its_disks_so_a_stopped_one_is_not_free() {
    let (ledger, vm) = (Ledger::new(), Instance::new("i-1", at("07:00")));
    let monthly = || ledger.vm("i-1")["cost"]["per_month"].take();
    ledger.list_vms("08:00", &[&vm]);
    assert_eq!(monthly(), 70.08);
    ledger.list_resources("08:00", Site::AWS, Disk, &[&attached(1, "i-1"), &attached(2, "i-1"), &disk(3)]);
    assert_eq!(monthly(), 86.08);
    ledger.list_vms("09:00", &[&vm.now("stopped")]);
    assert_eq!(monthly(), 16.0);
    ledger.write("vmledger.toml", "[prices]\n'disk/gp3' = 0.001");
    assert_eq!(monthly(), 146.0);
}

#[tokio::test]
async fn they_have_a_view_metrics_and_pages() {
    let ledger = Ledger::new();
    ledger.list_resources("08:00", Site::AWS, Disk, &[&attached(1, "i-1"), &disk(2)]);
    for kind in [Address, LoadBalancer] {
        ledger.list_resources("08:00", Site::AWS, kind, &[&Resource::new(Site::AWS, kind, 3, at("07:00"))]);
    }
    assert_eq!(ledger.json("resources --sort cost").column("kind"), ["load-balancer", "disk", "disk", "address"]);
    assert_eq!(ledger.json("resources --where 'size(resource.vms) == 1'").column("provider_id"), ["vol-00000001"]);
    assert_eq!(
        ledger.json("sql \"SELECT count(*) AS disks FROM resources WHERE kind = 'disk'\"")["items"],
        json!([{"disks": 2}])
    );

    let server = Server::start(&ledger, "serve");
    let text = async |path: &str| {
        crate::harness::client().get(format!("{}{path}", server.url)).send().await.unwrap().text().await.unwrap()
    };
    let metrics = text("/metrics").await;
    assert!(
        metrics.contains(r#"vmledger_resources{kind="disk",standing="unowned",provider="aws",in_use="false"} 1"#),
        "{metrics}"
    );
    assert!(text("/").await.contains("3 unused resources"));
    assert!(text("/resources?unused=true&kind=disk").await.contains("1 resource, for 8.00 USD a month"));
    assert!(text("/resources/aws:disk%2Fvol-00000001").await.contains("listed as in use by aws:i-1"));
}
