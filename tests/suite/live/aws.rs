//! The AWS pollers, against moto.

use std::process::Command;
use std::time::Duration;

use rustix::process::Signal;
use serde_json::{Value, json};

use super::api_server::ApiServer;
use super::moto::{ACCOUNT, Moto, element};
use crate::harness::{Json, Ledger, NOTHING, Run, Server, eventually, installed, now, repository};
use crate::sources::aws::{Instance, event_bridge};
use crate::sources::packing::gzip;

const BOTH_SIDES: &str = "[[source]]\ntype = 'aws'\nregions = ['us-west-2']\nlookup_events = false\nevery = '1s'\n[[source]]\ntype = 'kubernetes'\nevery = '1s'\n";

fn storms(ledger: &Ledger) -> Vec<String> {
    ledger.findings_with("--kind launch-storm")
}

#[test]
fn a_machine_set_of_one_that_launches_31_is_a_storm_until_30_are_terminated() {
    let (Some(moto), Some(cluster)) = (Moto::start(), ApiServer::start(None)) else { return };
    let hasty = format!("{BOTH_SIDES}[grace]\norphan = '2s'");
    let ledgers =
        [&*hasty, &hasty, BOTH_SIDES, BOTH_SIDES].map(|toml| Ledger::configured(toml).and_env(moto.variables()));
    ledgers.iter().for_each(|ledger| cluster.log_in(ledger));
    let [hasty_scan, hasty_service, usual_scan, usual_service] = &ledgers;
    cluster.add_machine_set("prod-worker", 1);
    let held = moto.launch("prod-worker-x7k22");
    cluster.add_machine("prod-worker-x7k22", &held);
    cluster.add_node("node-1", &held);
    let _servers = [hasty_service, usual_service].map(|ledger| Server::start(ledger, "serve"));
    usual_service.until_watching();

    let letters: Vec<char> = "bcdfghjklmnpqrstvwxz".chars().collect();
    let names: Vec<_> =
        (0..30).map(|number| format!("prod-worker-x7k{}{}", letters[number / 20], letters[number % 20])).collect();
    let ids: Vec<_> = names.iter().map(|name| moto.launch(name)).collect();

    let until =
        |ledger, storm: &[&str]| eventually(&format!("it has {storm:?}"), || (storms(ledger) == storm).then_some(()));
    until(usual_service, &["confirmed launch-storm: 30 VMs"]);
    assert_eq!(usual_service.findings_with("--kind orphan"), NOTHING);
    until(hasty_service, &["confirmed launch-storm: 30 VMs"]);
    eventually("they are orphans", || (hasty_service.findings_with("--kind orphan").len() == 30).then_some(()));
    assert_eq!([hasty_scan, usual_scan].map(|ledger| ledger.run("scan --check").status), [3, 0]);
    assert_eq!(storms(hasty_scan), ["confirmed launch-storm: 30 VMs"]);

    ids.iter().for_each(|id| moto.terminate(id));
    assert_eq!(hasty_scan.text("scan --check --quiet"), "");
    for ledger in [hasty_service, usual_service] {
        eventually("it closes", || ledger.findings().is_empty().then_some(()));
    }
}

fn trail_file(moto: &Moto, account: &str, region: &str, suffix: &str, records: &[Value]) {
    let day = now().to_string()[..10].replace('-', "/");
    let key = format!(
        "/trail/CloudTrail/AWSLogs/o-abc123/{account}/CloudTrail/{region}/{day}/{account}_CloudTrail_{suffix}.json.gz"
    );
    moto.put(&key, gzip(json!({"Records": records}).to_string().as_bytes()));
}

fn launch(id: &str) -> Value {
    Instance::new(id, now() - Duration::from_mins(1)).launch()
}

#[test]
fn a_launch_that_comes_by_the_trail_the_queue_and_the_webhook_is_one_event() {
    let Some(moto) = Moto::start() else { return };
    moto.make_bucket("trail");
    let queue = element(&moto.call("sqs", "CreateQueue", &[("QueueName", "events")]), "QueueUrl");
    let sources = format!(
        "[[source]]\ntype = 'aws-trail'\nurl = 's3://trail/CloudTrail/'\nevery = '1s'\n[[source]]\ntype = 'aws-queue'\nurl = '{queue}'\nevery = '1s'"
    );
    let ledger = Ledger::configured(&sources).and_env(moto.variables());
    let send =
        |body: &Value| moto.call("sqs", "SendMessage", &[("QueueUrl", &queue), ("MessageBody", &body.to_string())]);
    let (record, unreadable) = (launch("i-1"), launch("i-9").with(json!({"eventTime": "n/a"})));
    let event = event_bridge("AWS API Call via CloudTrail", now(), record.clone());
    trail_file(&moto, "011122223333", "us-west-2", "m", &[record]);
    moto.put("/trail/CloudTrail/AWSLogs/o-abc123/011122223333/CloudTrail-Digest/a.json.gz", b"never fetched".into());
    send(&event);
    assert_eq!(ledger.ailments(), NOTHING);

    let mut server = Server::start(&ledger, "serve");
    server.post("/v1/webhooks/eventbridge", &event).ok();
    let copies = || ledger.json("events --subject aws:i-1");
    eventually("all three have come", || (copies().items().len() == 3).then_some(()));
    assert_eq!(copies().column("id"), [copies()["items"][0]["id"].text(); 3]);
    assert_eq!(ledger.json("show i-1")["timeline"].column("kind"), ["allocated"]);
    assert_eq!(ledger.json("sources")["imports"], json!([]));

    // A later file can have an earlier key.
    trail_file(&moto, "011122223333", "us-west-2", "a", &[launch("i-2")]);
    eventually("it has it", || (ledger.alive().len() == 2).then_some(()));
    assert_eq!(copies().items().len(), 3);
    server.process.stop(Signal::KILL);
    trail_file(&moto, "222233334444", "eu-west-1", "a b+c//d", &[launch("i-3")]);
    send(&launch("i-4"));
    send(&unreadable);
    assert!(ledger.run("scan").stderr.contains("aws-queue/messages: left in their queue"));
    assert_eq!(ledger.alive().len(), 3);
    // The killed process may still be waiting for a message, and would keep it from the next for a while.
    eventually("it has caught up", || {
        (ledger.run("scan --take-messages").status == 1 && ledger.alive().len() == 4).then_some(())
    });
    assert!(ledger.gaps("unreadable")[0]["message"].text().contains("`eventTime` is \"n/a\""));
    let attributes = moto.call(
        "sqs",
        "GetQueueAttributes",
        &[("QueueUrl", &queue), ("AttributeName.1", "ApproximateNumberOfMessagesNotVisible")],
    );
    assert_eq!(element(&attributes, "Value"), "1");

    let (own, elsewhere) = (Ledger::new().and_env(moto.variables()), Ledger::new());
    let service = Server::start(&elsewhere, "serve");
    for (flags, ledger) in [(String::new(), &own), (format!("--server {}", service.url), &elsewhere)] {
        assert_eq!(own.json(&format!("import s3://trail/CloudTrail/AWSLogs {flags}"))["files"], 3);
        assert_eq!(ledger.alive(), ["aws:i-1", "aws:i-2", "aws:i-3"]);
    }
    assert!(
        own.refusal("import s3://absent/").contains("s3://absent/: cannot be read: s3:ListBucket: it answered 404")
    );
}

#[test]
fn the_template_makes_a_queue_and_a_role_that_are_enough() {
    let Some(moto) = Moto::start() else { return };
    let path = repository().join("deploy/aws/vmledger.yaml");
    let lint = Run::of(Command::new(installed("python").unwrap().join("cfn-lint")).arg(&path));
    assert_eq!(lint.status, 0, "{}", lint.stdout);
    let template = std::fs::read_to_string(path).unwrap();
    assert!(template.contains("DeliveryPolicy") && template.matches("deadLetterTargetArn").count() == 2);
    assert!(providers::calls_read().all(|call| template.contains(&format!("- {call}\n"))));
    let user = element(&moto.call("iam", "CreateUser", &[("UserName", "ledger")]), "Arn");
    let parameter =
        [("Parameters.member.1.ParameterKey", "TrustedPrincipal"), ("Parameters.member.1.ParameterValue", &user)];
    moto.call(
        "cloudformation",
        "CreateStack",
        &[&[("StackName", "it"), ("TemplateBody", &*template)], &parameter[..]].concat(),
    );
    let stack = moto.call("cloudformation", "DescribeStacks", &[]);
    let outputs: Vec<&str> = stack.split("<OutputValue>").skip(1).filter_map(|rest| rest.split('<').next()).collect();
    let [queue, role] = outputs[..] else { panic!("{stack}") };

    let sources = format!(
        "[[source]]\ntype = 'aws'\nrole_arns = ['{role}']\nregions = ['us-west-2', 'eu-west-1']\nlookup_events = false\n\
         [[source]]\ntype = 'aws-queue'\nurl = '{queue}'\nrole_arn = '{role}'\n\
         [[source]]\ntype = 'aws-trail'\nurl = 's3://trail/CloudTrail/'"
    );
    let keys = moto.call("iam", "CreateAccessKey", &[("UserName", "ledger")]);
    let [id, secret] = ["AccessKeyId", "SecretAccessKey"].map(|name| element(&keys, name));
    let ledger = Ledger::configured(&sources)
        .and_env(moto.variables())
        .and_env([("AWS_ACCESS_KEY_ID", &id), ("AWS_SECRET_ACCESS_KEY", &secret)]);
    let policy = ledger.text("doctor --permissions aws");
    moto.call("iam", "PutUserPolicy", &[("UserName", "ledger"), ("PolicyName", "it"), ("PolicyDocument", &policy)]);
    // moto cannot enforce a policy that a template gave to a role, so the role gets the same actions in this way.
    let actions = policy.split('"').filter(|word| {
        ["ec2:", "autoscaling:", "eks:", "elasticloadbalancing:", "sqs:"].iter().any(|it| word.starts_with(it))
    });
    assert_eq!(actions.filter(|action| template.contains(action)).count(), 12);
    let name = role.rsplit('/').next().unwrap();
    moto.call("iam", "PutRolePolicy", &[("RoleName", name), ("PolicyName", "vmledger"), ("PolicyDocument", &policy)]);
    moto.make_bucket("trail");
    trail_file(&moto, ACCOUNT, "us-west-2", "a", &[launch("i-1")]);
    let instance = moto.launch("web");

    moto.enforce_permissions();
    // moto then refuses the signature of any call to EKS, boto3's too.
    assert_eq!(Vec::from_iter(ledger.ailments().into_iter().filter(|ailment| !ailment.contains("/eks: "))), NOTHING);
    ledger.text("scan --take-messages");
    assert!(ledger.alive().contains(&format!("aws:{instance}")) && ledger.alive().len() == 2);
    assert_eq!(ledger.scopes(), ["eu-west-1", "us-west-2"].map(|region| format!("aws:{ACCOUNT}/{region}")));

    // A profile that is named comes before the keys in the environment, which are no longer good.
    let laptop = Ledger::configured("[[source]]\ntype = 'aws'\nprofile = 'prod'\nlookup_events = false")
        .and_env(moto.variables());
    laptop.write(".aws/credentials", format!("[own]\naws_access_key_id = {id}\naws_secret_access_key = {secret}"));
    laptop.write(".aws/config", format!("[profile prod]\nrole_arn = {role}\nsource_profile = own"));
    laptop.text("scan");
    assert_eq!(laptop.alive(), [format!("aws:{instance}")]);
    assert!(laptop.run("doctor --region us-west-2").stdout.contains("AWS does not accept the login"));
}
