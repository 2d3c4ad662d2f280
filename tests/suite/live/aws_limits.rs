//! Paging, throttling, expiry and refusals, which moto does not play. Nor does it have LookupEvents.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use model::Time;
use serde_json::{Value, json};

use crate::harness::{Fake, Json, Ledger, NOTHING, Reply, Request, Server, eventually, now};
use crate::sources::aws::{ACCOUNT, Instance};

#[derive(Default)]
struct Aws {
    /// Each one's id and lifecycle state.
    instances: Vec<(&'static str, &'static str)>,
    records: Vec<Value>,
    /// The action whose second page fails, and the one that is not allowed.
    broken: &'static str,
    denied: &'static str,
    /// Those that are enabled besides the login's own. The organisation's policy forbids the first.
    regions: Vec<&'static str>,
    is_busy: bool,
    sessions: u32,
    has_expired: bool,
    lookups: Vec<Instant>,
}

fn error(status: u16, code: &str) -> Reply {
    Reply::new(
        status,
        format!(
            "<Response><Errors><Error><Code>{code}</Code><Message>No.\nx-amz-security-token:hush</Message></Error></Errors></Response>"
        ),
    )
}

fn answer(aws: &mut Aws, request: &Request) -> Reply {
    let lookup: Value = serde_json::from_str(&request.body).unwrap_or_default();
    let action = request.header("x-amz-target").rsplit_once('.').map_or(request.param("Action"), |(_, action)| action);
    let action = if request.path == "/clusters" { "ListClusters" } else { action };
    let page: usize = lookup["NextToken"].as_str().unwrap_or(request.param("NextToken")).parse().unwrap_or(0);
    let respond = |content: String| Reply::new(200, format!("<{action}Response>{content}</{action}Response>"));
    let result = |content: String| respond(format!("<{action}Result>{content}</{action}Result>"));
    let next =
        |name| if page + 1 < aws.instances.len() { format!("<{name}>{}</{name}>", page + 1) } else { String::new() };
    match action {
        "AssumeRoleWithWebIdentity" => {
            (aws.sessions, aws.has_expired) = (aws.sessions + 1, false);
            let keys =
                "<AccessKeyId>a</AccessKeyId><SecretAccessKey>b</SecretAccessKey><SessionToken>hush</SessionToken>";
            result(format!(
                "<Credentials>{keys}<Expiration>{}</Expiration></Credentials>",
                now() + Duration::from_hours(1)
            ))
        }
        _ if aws.has_expired || request.header("x-amz-security-token") != "hush" => error(400, "ExpiredToken"),
        _ if action == aws.denied => error(403, "AccessDenied"),
        _ if action == aws.broken && page == 1 => error(500, "InternalError"),
        _ if page == 1 && std::mem::take(&mut aws.is_busy) => match action {
            "LookupEvents" => Reply::new(400, json!({"__type": "ThrottlingException", "message": "Rate exceeded"})),
            _ => error(503, "RequestLimitExceeded"),
        },
        "DescribeRegions" => {
            let regions = aws
                .regions
                .iter()
                .chain(&["us-west-2"])
                .map(|name| format!("<item><regionName>{name}</regionName></item>"));
            respond(format!("<regionInfo>{}</regionInfo>", String::from_iter(regions)))
        }
        _ if aws
            .regions
            .first()
            .is_some_and(|name| action != "GetCallerIdentity" && request.header("authorization").contains(name)) =>
        {
            Reply::new(
                403,
                json!({"__type": "UnauthorizedOperation", "message": "with an explicit deny in a service control policy"}),
            )
        }
        "DescribeVolumes" | "DescribeAddresses" | "DescribeNetworkInterfaces" | "DescribeLoadBalancers" => {
            error(403, "AccessDenied")
        }
        "ListClusters" => Reply::new(200, json!({"clusters": []})),
        "GetCallerIdentity" => result(format!("<Account>{ACCOUNT}</Account>")),
        "DescribeAutoScalingInstances" => {
            let member = |(id, state): &_| {
                format!("<member><InstanceId>{id}</InstanceId><LifecycleState>{state}</LifecycleState></member>")
            };
            result(format!(
                "<AutoScalingInstances>{}</AutoScalingInstances>{}",
                aws.instances.get(page).map(member).unwrap_or_default(),
                next("NextToken")
            ))
        }
        "DescribeInstances" => respond(format!(
            "<reservationSet>{}</reservationSet>{}",
            aws.instances.get(page).map(|it| reservation(it.0)).unwrap_or_default(),
            next("nextToken")
        )),
        _ => {
            aws.lookups.push(Instant::now());
            look_up(&aws.records, &lookup, page)
        }
    }
}

/// It is before the history that a first poll reads, and within what CloudTrail keeps.
fn launch_time() -> Time {
    static TIME: LazyLock<Time> =
        LazyLock::new(|| Time::from_millis(now().millis() / 1000 * 1000) - Duration::from_hours(40 * 24));
    *TIME
}

fn reservation(id: &str) -> String {
    let tag = |key, value| format!("<item><key>{key}</key><value>{value}</value></item>");
    let tags = tag("aws:autoscaling:groupName", "workers") + &tag("kubernetes.io/cluster/prod", "owned");
    let instance = format!(
        "<instanceId>{id}</instanceId><instanceState><name>running</name></instanceState><launchTime>{}</launchTime>",
        launch_time()
    );
    format!(
        "<item><ownerId>{ACCOUNT}</ownerId><instancesSet><item>{instance}<tagSet>{tags}</tagSet></item></instancesSet></item>"
    )
}

/// Newest first, and for one attribute.
fn look_up(records: &[Value], request: &Value, page: usize) -> Reply {
    let [start, end] = ["StartTime", "EndTime"].map(|bound| request[bound].as_i64().unwrap());
    let fits = |record: &&Value| {
        let second = Time::parse(record["eventTime"].text()).unwrap().millis() / 1000;
        let wanted = &request["LookupAttributes"][0]["AttributeValue"];
        let instance = &record["responseElements"]["instancesSet"]["items"][0]["instanceId"];
        [&record["eventName"], instance].contains(&wanted) && (start..=end).contains(&second)
    };
    let found: Vec<Value> =
        records.iter().rev().filter(fits).map(|it| json!({"CloudTrailEvent": it.to_string()})).collect();
    let size = request["MaxResults"].as_u64().unwrap().min(50) as usize;
    let next = (found.len() > (page + 1) * size).then(|| (page + 1).to_string());
    Reply::new(200, json!({"Events": found.chunks(size).nth(page).unwrap_or_default(), "NextToken": next}))
}

fn ledger(aws: &Fake<Aws>, settings: &str) -> Ledger {
    let ledger = Ledger::configured(&format!("[[source]]\ntype = 'aws'\nevery = '1s'\n{settings}"));
    ledger.write("identity", "a-token");
    ledger.and_env([
        ("AWS_ENDPOINT_URL", aws.url.as_str()),
        ("AWS_REGION", "us-west-2"),
        ("AWS_WEB_IDENTITY_TOKEN_FILE", "identity"),
        ("AWS_ROLE_ARN", "arn:aws:iam::011122223333:role/ledger"),
    ])
}

#[test]
fn instances_are_paged_a_warm_one_is_no_leak_and_a_failure_on_page_two_ends_nothing() {
    let instances = vec![("i-1", "InService"), ("i-2", "InService"), ("i-3", "Warmed:Running")];
    let aws = Fake::start(Aws { instances, is_busy: true, ..Aws::default() }, answer);
    let ledger = ledger(&aws, "lookup_events = false");
    ledger.text("scan");
    let node = crate::sources::kubernetes::node("node-1", now(), "aws:///us-west-2a/i-1");
    ledger.import(crate::sources::kubernetes::list(&[&node]), "--complete --cluster prod --observed-at now");
    assert_eq!(ledger.findings(), ["confirmed never-joined: i-2"]);

    aws.state().instances.remove(0);
    aws.state().broken = "DescribeInstances";
    ledger.refusal("scan");
    assert_eq!(
        ledger.failures(),
        "aws/instances failed: ec2:DescribeInstances: it answered 500 Internal Server Error: InternalError No."
    );
    assert!(ledger.alive().len() == 3 && !ledger.keeps("hush"));

    aws.state().broken = "DescribeAutoScalingInstances";
    ledger.refusal("scan");
    assert_eq!(ledger.alive().len(), 3);

    aws.state().broken = "";
    aws.state().denied = "DescribeAutoScalingInstances";
    assert!(ledger.ailments()[0].contains("lacks the permission autoscaling:DescribeAutoScalingInstances"));
    aws.state().denied = "";
    assert_eq!(ledger.ailments(), NOTHING);

    let _server = Server::start(&ledger, "serve");
    eventually("it has ended", || (ledger.alive() == ["aws:i-2", "aws:i-3"]).then_some(()));
    let sessions = aws.state().sessions;
    aws.state().has_expired = true;
    aws.state().instances.clear();
    eventually("it has logged in again", || ledger.alive().is_empty().then_some(()));
    assert_eq!((aws.state().sessions, ledger.failures()), (sessions + 1, String::new()));
}

#[test]
fn lookups_keep_to_the_rate_find_late_records_and_lose_none_to_a_failure() {
    let launch = |number: u64, minutes: u64| {
        Instance::new(&format!("i-{number}"), now() - Duration::from_mins(minutes)).launch()
    };
    let records = (0..60).map(|number| launch(number, 180 - number)).collect();
    let aws = Fake::start(Aws { records, broken: "LookupEvents", ..Aws::default() }, answer);
    let ledger = ledger(&aws, "");
    let launches = || ledger.json("vms").items().len();
    ledger.refusal("scan");
    assert_eq!(launches(), 50);

    aws.state().broken = "";
    aws.state().is_busy = true;
    aws.state().lookups.clear();
    let start = Instant::now();
    ledger.text("scan");
    assert_eq!(launches(), 60);
    assert!(aws.state().lookups.iter().zip(0..).all(|(at, before)| *at - start >= Duration::from_millis(500) * before));

    // It reads a day back again, once it has rested, and logs only what is new.
    aws.state().records.extend([launch(60, 14), launch(61, 20 * 60), launch(62, 30 * 60)]);
    let logged = || ledger.json("events").items().len();
    let before = logged();
    ledger.text("scan");
    assert_eq!((launches(), ledger.vm("i-61")["launched_by"].is_string()), (62, true));
    assert_eq!(logged() - before, 3, "two launches and a listing");
}

/// A bucket whose objects are so old that only a first poll lists them. Those without content are forbidden.
fn bucket(objects: &mut Vec<(&'static str, Option<String>)>, request: &Request) -> Reply {
    let written = now() - Duration::from_hours(1);
    let entry = |(key, _): &_| {
        format!("<Contents><Key>{key}</Key><LastModified>{written}</LastModified><Size>1</Size></Contents>")
    };
    match objects.iter().find(|(key, _)| request.path.ends_with(key)) {
        Some((_, Some(content))) => Reply::new(200, content),
        Some((_, None)) => error(403, "AccessDenied"),
        None => Reply::new(
            200,
            format!("<ListBucketResult>{}</ListBucketResult>", String::from_iter(objects.iter().map(entry))),
        ),
    }
}

#[test]
fn a_trails_file_that_is_refused_holds_up_no_other_and_is_a_blind_spot_until_it_is_read() {
    let file = |id| Some(json!({"Records": [Instance::new(id, now()).launch()]}).to_string());
    let objects =
        vec![("a.json", None), ("b.json", Some("{\"Records\": [{".into())), ("c.json", None), ("d.json", file("i-4"))];
    let s3 = Fake::start(objects, bucket);
    let keys = [
        ("AWS_ENDPOINT_URL", s3.url.as_str()),
        ("AWS_ACCESS_KEY_ID", "a"),
        ("AWS_SECRET_ACCESS_KEY", "b"),
        ("AWS_REGION", "us-west-2"),
    ];
    let ledger = Ledger::configured("[[source]]\ntype = 'aws-trail'\nurl = 's3://trail/'").and_env(keys);
    let blind_spots = || json!(ledger.gaps("unreadable")).column("message").join("\n");

    ledger.refusal("scan");
    ledger.refusal("scan");
    assert_eq!((ledger.alive(), blind_spots().lines().count()), (vec!["aws:i-4".into()], 3));
    assert!(blind_spots().contains("s3://trail/a.json") && blind_spots().contains("s3:GetObject"));

    s3.state()[0].1 = file("i-1");
    ledger.refusal("scan");
    ledger.write("copy/b.json", file("i-2").unwrap());
    ledger.text("import copy");
    assert_eq!(ledger.alive(), ["aws:i-1", "aws:i-2", "aws:i-4"]);
    ledger.text(&format!("retract {}", ledger.gaps("unreadable")[0]["subject"]));
    ledger.text("scan");
    assert_eq!(blind_spots(), "");
}

#[test]
fn a_new_permission_that_is_missing_or_a_forbidden_region_is_said_and_fails_nothing() {
    let aws = Fake::start(Aws { regions: vec!["ap-east-1", "eu-west-1"], ..Aws::default() }, answer);
    let ledger = ledger(&aws, "lookup_events = false");
    for (denied, words) in [
        ("", "aws/ap-east-1/instances: skipped, since the organisation's policy forbids ec2:DescribeInstances"),
        (
            "DescribeRegions",
            "skipped every region but us-west-2, since the login lacks the permission ec2:DescribeRegions",
        ),
    ] {
        aws.state().denied = denied;
        let scan = ledger.run("scan --check");
        assert!(scan.status == 0 && scan.stderr.contains(words), "{scan:?}");
        assert_eq!(ledger.run("scan --check --quiet").stderr, "");
    }
    assert_eq!(ledger.scopes(), ["eu-west-1", "us-west-2"].map(|region| format!("aws:{ACCOUNT}/{region}")));

    let said = ledger.run("scan").stderr;
    assert_eq!(said.matches("lacks the permission ec2:DescribeVolumes").count(), 1, "{said}");

    aws.state().denied = "ListClusters";
    assert_eq!(ledger.ailments(), NOTHING);
    assert!(ledger.text("doctor").contains("skipped, since the login lacks the permission eks:ListClusters"));
}

#[test]
fn an_organisation_whose_accounts_cannot_be_listed_is_a_failure() {
    let aws = Fake::start(Aws { denied: "ListAccounts", ..Aws::default() }, answer);
    let ledger = ledger(&aws, "lookup_events = false\norganization_role = 'vmledger'");
    ledger.refusal("scan");
    assert!(ledger.failures().contains("the organisation's accounts cannot be listed"), "{}", ledger.failures());
}

#[test]
fn an_old_launch_is_asked_for_where_it_will_be_shown_or_with_the_history() {
    let launch = |id| Instance::new(id, launch_time()).launch();
    let instances = vec![("i-1", "InService"), ("i-2", "InService")];
    let aws = Fake::start(Aws { instances, records: vec![launch("i-1"), launch("i-2")], ..Aws::default() }, answer);
    let ledger = ledger(&aws, "");
    let node = crate::sources::kubernetes::node("node-1", now(), "aws:///us-west-2a/i-1");
    ledger.import(crate::sources::kubernetes::list(&[&node]), "--complete --cluster prod --observed-at now");

    ledger.text("scan");
    assert_eq!(ledger.json("vms").column("launched_by"), ["-", crate::sources::aws::CALLER]);
    ledger.text("scan --history 60d");
    assert_eq!(ledger.json("vms").column("launched_by"), [crate::sources::aws::CALLER; 2]);
}
