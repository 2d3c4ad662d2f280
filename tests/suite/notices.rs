//! Who is told of what, and that it is told once.

use std::process::Command;
use std::time::Duration;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::findings::Worker;
use crate::harness::{
    Answer, Fake, Json, Ledger, Process, Reply, Request, Server, at, block_on, client, eventually, free_port,
    installed, now,
};
use crate::sources::aws::{Instance, SCOPE, describe};
use crate::sources::kubernetes::{KINDS, list};

const SECRET: &str = "whsec_AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8=";

/// It plays any destination, by its path.
#[derive(Default)]
pub struct Inbox {
    /// What it answers in place of taking a message.
    pub refusal: Option<u16>,
    pub refused: usize,
    messages: Vec<(String, Value)>,
}

impl Inbox {
    pub fn start() -> Fake<Self> {
        Fake::start(Self::default(), Self::answer)
    }

    fn answer(&mut self, request: &Request) -> Reply {
        if let Some(status) = self.refusal {
            self.refused += 1;
            return Reply::new(status, format!("Cannot POST {}", request.path));
        }
        if request.path == "/hush/webhook" {
            let signed = [request.header("webhook-id"), request.header("webhook-timestamp"), &request.body].join(".");
            let key = aws_lc_rs::hmac::Key::new(aws_lc_rs::hmac::HMAC_SHA256, &Vec::from_iter(0..32));
            let signature = base64::Engine::encode(
                &base64::engine::general_purpose::STANDARD,
                aws_lc_rs::hmac::sign(&key, signed.as_bytes()),
            );
            assert_eq!(request.header("webhook-signature"), format!("v1,{signature}"));
        }
        self.messages
            .push((request.path.trim_start_matches("/hush/").into(), serde_json::from_str(&request.body).unwrap()));
        Reply::new(200, "ok")
    }

    fn at(&self, path: &str) -> Vec<Value> {
        self.messages.iter().filter(|(own, _)| own == path).map(|(_, body)| body.clone()).collect()
    }

    /// The types of what the webhook has been sent.
    pub fn types(&self) -> Vec<String> {
        self.at("webhook").iter().map(|message| message["type"].text().into()).collect()
    }
}

pub fn webhook(inbox: &Fake<Inbox>, ledger: &Ledger) -> String {
    ledger.write("secret", SECRET);
    format!("[[notify]]\ntype = 'webhook'\nurl = '{}/hush/webhook'\nsecret = {{ file = 'secret' }}\n", inbox.url)
}

pub struct Alertmanager {
    pub url: String,
    _process: Process,
}

impl Alertmanager {
    /// It passes each change of its alerts on to the inbox.
    pub fn start(ledger: &Ledger, inbox: &Fake<Inbox>) -> Option<Self> {
        let (mut command, address) = (
            Command::new(installed("alertmanager")?.join("prometheus-alertmanager")),
            format!("127.0.0.1:{}", free_port()),
        );
        let route = json!({"receiver": "inbox", "group_by": ["cause"], "group_wait": "0s", "group_interval": "1s"});
        let receiver = json!({"name": "inbox", "webhook_configs": [{"url": format!("{}/alerts", inbox.url)}]});
        ledger.write("alertmanager.yml", json!({"route": route, "receivers": [receiver]}).to_string());
        command.args([
            "--config.file=alertmanager.yml",
            "--storage.path=alerts",
            "--cluster.listen-address=",
            &format!("--web.listen-address={address}"),
        ]);
        let (mut process, url) =
            (Process::start(command.current_dir(ledger.path("")), &ledger.path("")), format!("http://{address}"));
        process.until("it is ready", |_| block_on(client().get(format!("{url}/-/ready")).send()).ok());
        Some(Self { url, _process: process })
    }

    pub fn entry(&self) -> String {
        format!("[[notify]]\ntype = 'alertmanager'\nurl = '{}'\n", self.url)
    }

    fn firing(&self) -> Vec<Value> {
        Answer::to(client().get(format!("{}/api/v2/alerts", self.url))).ok().items().to_vec()
    }
}

/// The status of each message that Alertmanager has passed on.
pub fn alerts(inbox: &Fake<Inbox>) -> Vec<String> {
    inbox.state().at("/alerts").iter().map(|message| message["status"].text().into()).collect()
}

pub fn leak(id: &str) -> Instance {
    Instance::of_karpenter(id, now() - Duration::from_hours(1)).tag("team", "web")
}

/// Reads both sides as of now, with these beside a healthy worker.
pub fn read(ledger: &Ledger, leaks: &[&Instance]) {
    let worker = Worker::new(0, "06:00");
    ledger.trail(&Vec::from_iter(leaks.iter().chain([&&worker.vm]).map(|vm| vm.launch())));
    ledger.import(describe(&[leaks, &[&worker.vm]].concat()), &format!("--complete --scope {SCOPE} --observed-at now"));
    ledger.import(
        list(&[&worker.claim, &worker.node]),
        &format!("--complete --cluster prod --kinds {KINDS} --observed-at now"),
    );
}

/// Once it has been sent, the next notice would come after any that was repeated.
pub fn until_told(inbox: &Fake<Inbox>, types: &[&str]) {
    eventually(&format!("it is told {types:?}"), || (inbox.state().types().len() >= types.len()).then_some(()));
    assert_eq!(inbox.state().types(), types);
}

pub fn until_settled(ledger: &Ledger, notices: usize) {
    let sent = || {
        ledger
            .json("events --subject scope:notices")
            .column("summary")
            .iter()
            .filter(|text| text.starts_with("sent"))
            .count()
    };
    eventually("the log has them as sent", || (sent() >= notices).then_some(()));
}

#[test]
fn a_leak_and_its_closing_are_told_once_through_a_crash_an_outage_and_a_rebuild() {
    let (ledger, inbox, behind_alertmanager) = (Ledger::new(), Inbox::start(), Inbox::start());
    let Some(alertmanager) = Alertmanager::start(&ledger, &behind_alertmanager) else { return };
    let destinations = webhook(&inbox, &ledger) + &alertmanager.entry();
    ledger.write("vmledger.toml", &destinations);
    read(&ledger, &[]);
    let mut server = Server::start(&ledger, "serve");
    server.process.until("it sends", |process| process.output().contains("now sends").then_some(()));

    inbox.state().refusal = Some(503);
    let (one, other) = (leak("i-1"), leak("i-2"));
    read(&ledger, &[&one, &other]);
    eventually("it has tried twice", || (inbox.state().refused > 1).then_some(()));
    eventually("the alert fires", || (alerts(&behind_alertmanager) == ["firing"]).then_some(()));
    server
        .process
        .until("it logs the opening", |process| process.output().contains("a finding has opened").then_some(()));
    assert!(!server.process.output().contains("hush"));
    let alert = alertmanager.firing().remove(0);
    assert_eq!(json!([alert["labels"]["team"], alert["labels"]["kind"]]), json!(["web", "orphan"]));
    assert_eq!(format!("{}/causes/{}", server.url, alert["labels"]["cause"].text()), alert["generatorURL"].text());
    server.process.stop(Signal::KILL);

    inbox.state().refusal = None;
    let mut server = Server::start(&ledger, "serve");
    until_told(&inbox, &["finding.opened"]);
    until_settled(&ledger, 2);
    let data = inbox.state().at("webhook")[0]["data"].clone();
    assert_eq!(data["findings"].column("cause"), [data["cause"].text(); 2]);
    assert_eq!(data["title"], "orphan in prod (confirmed): 2 VMs, 140.16 USD a month (estimated)");
    ledger.text("rebuild");
    server.process.stop(Signal::KILL);

    ledger.write("vmledger.toml", format!("[grace]\norphan = '20m'\n{destinations}"));
    let mut server = Server::start(&ledger, "serve");
    server.process.until("it sends", |process| process.output().contains("now sends").then_some(()));
    read(&ledger, &[&one]);
    read(&ledger, &[]);
    until_told(&inbox, &["finding.opened", "finding.closed"]);
    eventually("the alert is resolved", || (alerts(&behind_alertmanager) == ["firing", "resolved"]).then_some(()));
    server
        .process
        .until("it logs the closing", |process| process.output().contains("a finding has closed").then_some(()));
    assert!(alertmanager.firing().is_empty() && !ledger.text("events -o json").contains("hush"));
    ledger.text("verify");
}

/// Its one source finds nothing, so that `scan` only tells of what has been imported.
fn for_cron(inbox: &Fake<Inbox>, more: &str) -> Ledger {
    let ledger = Ledger::new();
    let source = "[[source]]\ntype = 'eventbridge'\n";
    ledger.write(
        "vmledger.toml",
        format!(
            "public_url = 'https://ledger.example.com/'\n{source}{}{}",
            webhook(inbox, &ledger),
            more.replace("URL", &format!("{}/hush", inbox.url))
        ),
    );
    ledger
}

#[test]
fn scan_tells_each_team_and_names_stay_text() {
    let inbox = Inbox::start();
    let ledger = for_cron(
        &inbox,
        "[[notify]]\ntype = 'slack'\nurl = 'URL/web'\nteams = ['web']\n[[notify]]\ntype = 'slack'\nurl = 'URL/data'\nteams = ['data']\n\
         [[notify]]\ntype = 'pagerduty'\nurl = 'URL/pager'\nrouting_key = { file = 'secret' }\nkinds = ['orphan']",
    );
    read(&ledger, &[&leak("i-1").tag("Name", "<!channel> & <https://example.test|click>\u{1b}[2J")]);
    ledger.text("scan");
    ledger.text("scan");
    read(&ledger, &[]);
    ledger.text("scan");

    let [opened, closed] = <[Value; 2]>::try_from(inbox.state().at("web")).unwrap();
    let pages = inbox.state().at("pager");
    let text = opened["text"].text();
    for words in ["70.08 USD a month", "Name: &lt;!channel&gt; &amp; &lt;https", "Launched by: arn:aws:iam", "Next: "] {
        assert!(text.contains(words) && !text.contains(['<', '\u{1b}']), "{text}");
    }
    let blocks = Vec::from_iter(opened["blocks"].items().iter().map(|block| block["text"].clone()));
    assert_eq!(json!(blocks).column("type"), ["plain_text", "plain_text", "mrkdwn"]);
    assert!(blocks[2]["text"].text().starts_with("<https://ledger.example.com/causes/c-"));
    assert!(closed["text"].text().starts_with("Closed: orphan in prod") && inbox.state().at("data").is_empty());
    assert_eq!(json!(pages).column("event_action"), ["trigger", "resolve"]);
    assert_eq!((&pages[0]["dedup_key"], pages[0]["routing_key"].text()), (&pages[1]["dedup_key"], SECRET));
}

#[test]
fn what_opens_and_closes_during_an_outage_is_told_in_order_afterwards() {
    let inbox = Inbox::start();
    let ledger = for_cron(&inbox, "");
    inbox.state().refusal = Some(404);
    for leaks in [&[&leak("i-1")][..], &[]] {
        read(&ledger, leaks);
        let said = ledger.refusal("scan");
        assert!(
            said.contains("webhook: its messages wait for the next scan: it answered 404") && !said.contains("hush"),
            "{said}"
        );
    }
    inbox.state().refusal = None;
    ledger.text("scan");
    assert_eq!(inbox.state().types(), ["finding.opened", "finding.closed"]);

    inbox.state().refusal = Some(410);
    read(&ledger, &[&leak("i-2")]);
    assert!(ledger.refusal("scan").contains("gave up on"));
    ledger.text("scan");
}

#[test]
fn old_history_is_no_news_but_blindness_is_told_once_and_so_is_its_end() {
    let inbox = Inbox::start();
    let (ledger, worker) = (for_cron(&inbox, ""), Worker::new(0, "06:00"));
    ledger.list_vms("08:30", &[&worker.vm, &Instance::of_karpenter("i-1", at("08:00"))]);
    ledger.list_cluster("08:30", &[&worker.claim, &worker.node]);
    assert_eq!(ledger.findings().len(), 1);
    ledger.text("scan");
    ledger.text("scan");
    assert_eq!(inbox.state().types(), ["ledger.blind"]);
    assert!(inbox.state().at("webhook")[0]["data"]["text"].text().contains("was last read"));

    read(&ledger, &[]);
    ledger.text("scan");
    assert_eq!(inbox.state().types(), ["ledger.blind", "ledger.recovered"]);
}

#[test]
fn what_is_suspected_or_acknowledged_is_told_only_to_those_who_ask() {
    let (inbox, wary) = (Inbox::start(), Inbox::start());
    let ledger = for_cron(
        &inbox,
        &format!(
            "[[notify]]\ntype = 'webhook'\nconfidence = 'suspected'\nurl = '{}/hush/webhook'\nsecret = {{ file = 'secret' }}",
            wary.url
        ),
    );
    let (worker, vm, known) =
        (Worker::new(0, "06:00"), leak("i-1"), leak("i-2").tag("team", "data").tag("vmledger-keep", ""));
    ledger.import(describe(&[&worker.vm, &vm, &known]), "--complete --observed-at now");
    ledger.import(list(&[&worker.claim, &worker.node]), "--cluster prod --observed-at now");
    ledger.text("scan");
    assert_eq!((inbox.state().types(), wary.state().types()), (vec![], vec!["finding.opened".to_owned()]));

    read(&ledger, &[&vm, &known]);
    ledger.text("scan");
    assert_eq!(inbox.state().types(), ["finding.opened"]);
    assert_eq!(wary.state().types(), ["finding.opened", "finding.confirmed"]);
}

#[test]
fn a_test_says_what_each_destination_answered_and_a_bad_entry_is_refused() {
    let inbox = Inbox::start();
    let ledger = for_cron(&inbox, "[[notify]]\ntype = 'slack'\nurl = { env = 'UNSET' }");
    let run = ledger.run("notify test");
    assert_eq!((run.status, inbox.state().types()), (1, vec!["test".to_owned()]));
    assert!(
        run.stdout.contains("ok      webhook  it answered 200 OK")
            && run.stdout.contains("the variable UNSET is not set"),
        "{run:?}"
    );

    for (entry, words) in [
        ("type = 'slack'\nurl = 'https://hooks.slack.com/services/hush'", "is a secret"),
        ("type = 'pagerduty'\nrouting_key = 'hush'", "a secret must be given as"),
        ("type = 'webhook'", "needs a `url`"),
        ("type = 'mail'", "unknown variant `mail`"),
    ] {
        let said = Ledger::configured(&format!("[[notify]]\n{entry}")).refusal("notify test");
        assert!(said.contains(words) && !said.contains("hush"), "{said}");
    }
}
