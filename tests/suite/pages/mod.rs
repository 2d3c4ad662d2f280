//! The pages, in a real browser; and what keeps other sites away from them.

pub mod causes;
mod dead_ends;
mod moments;

use std::time::Duration;

use model::Time;
use reqwest::{Method, header};
use serde_json::json;

use crate::forensics::with_orphans;
use crate::harness::browser::{Browser, ENTER, HOME, LEFT, TAB};
use crate::harness::{Json, Ledger, NOTHING, Server, block_on};

const STORM: &str = "/replay?from=2021-11-22T09:50:00Z&to=2021-11-22T10:35:00Z&cluster=quay-k7x2m";
const ON_CALL: &str = "the-secret-of-on-call";
const VIEWER: &str = "the-secret-of-a-viewer";

fn guarded() -> (Ledger, Server) {
    let tokens = "[[token]]\nname = 'on-call'\nscopes = ['read', 'ack']\nenv = 'A'\n[[token]]\nname = 'viewer'\nscopes = ['read']\nenv = 'B'";
    let ledger = with_orphans(tokens, 1).and_env([("A", ON_CALL), ("B", VIEWER)]);
    let server = Server::start(&ledger, "serve");
    (ledger, server)
}

#[test]
fn one_goes_from_the_overview_to_a_finding_to_a_vm_and_its_evidence() {
    let Some(browser) = Browser::start() else { return };
    let ledger = Ledger::new();
    let demo = Server::start(&ledger, "demo --original-dates");
    assert!(demo.process.output().contains(&format!("Look at them at {}/ ", demo.url)));

    let view = "?at=2021-11-22T11:00:00Z&cluster=quay-k7x2m";
    browser.open(&format!("{}/{view}", demo.url));
    browser.sees("h1", "31 open findings, of 1 cause");
    browser.sees(".tiles", "30\norphaned");
    browser.click("launch-storm");
    browser.sees(".lead", "wanted 1 VM and launched 31 in 90 s");
    browser.click("quay-k7x2m-worker-us-west-2a-upgrade-l58v7");
    browser.sees(".graph", "OpenShift Machine API");
    assert_eq!(browser.address(), format!("/vms/aws:i-05b670fe12749ec84{view}"));
    assert_eq!(
        browser.evaluate("[...document.querySelectorAll('.bar text')].map(it => it.textContent)"),
        json!(["provisioning", "running", "orphan", "launch-storm"])
    );
    browser.click("Evidence");
    browser.sees("pre", r#""eventName": "RunInstances""#);

    browser.click("VMs");
    browser.type_into("search", &format!("L58V{ENTER}"));
    browser.sees(".pager", "1 VM");
    assert_eq!(browser.address(), format!("/vms{view}&search=L58V"));
    assert_eq!(browser.complaints(), NOTHING);
}

#[test]
fn the_time_control_moves_by_keyboard_and_its_address_keeps_the_moment() {
    let Some(browser) = Browser::start() else { return };
    let ledger = Ledger::new();
    let demo = Server::start(&ledger, "demo --original-dates");
    browser.open(&format!("{}{STORM}", demo.url));
    browser.sees("#moment .findings", "launch-storm");
    browser.press(TAB);
    assert_eq!(browser.evaluate("document.activeElement.innerText"), "Skip to the content");

    browser.type_into("time", LEFT);
    browser.sees("#chips", "10:34:33");
    browser.press(HOME);
    browser.sees("#moment .tiles", "5\nalive");
    browser.sees("#moment .findings", "None at that time");
    assert_eq!(browser.evaluate("document.activeElement.id"), "time");

    browser.click("Later");
    browser.sees("#moment .tiles", "6\nalive");
    assert_eq!(browser.evaluate("document.getElementById('time').ariaValueText"), "2021-11-22 10:00:00");
    assert!(
        browser.address().ends_with("&at=2021-11-22T10:00:00Z") && browser.address().contains("cluster=quay-k7x2m")
    );
    browser.open(&format!("{}{}", demo.url, browser.address()));
    browser.sees("#clock", "2021-11-22 10:00:00");
    browser.sees(".timeline", "and 30 more launches in 87 s");
    assert_eq!(browser.complaints(), NOTHING);
}

#[test]
fn one_signs_in_and_acknowledges() {
    let Some(browser) = Browser::start() else { return };
    let (ledger, server) = guarded();
    let finding = format!("/findings/{}", ledger.json("leaks")["items"][0]["id"].text());
    browser.open(&format!("{}{finding}?cluster=prod", server.url));
    browser.sees("h1", "Sign in");
    browser.photograph("sign-in-light");
    browser.emulate("dark", 1280);
    browser.photograph("sign-in-dark");
    browser.type_into("token", &format!("{ON_CALL}{ENTER}"));
    browser.sees("h1", "orphan");
    assert_eq!(browser.address(), format!("{finding}?cluster=prod"));
    assert_eq!(browser.evaluate("document.cookie"), "");

    browser.type_into("reason", &format!("kept for the vendor{ENTER}"));
    browser.sees("#acknowledge", "acknowledged by on-call");
    assert_eq!(ledger.findings(), NOTHING);
    browser.click("Let it show again");
    browser.sees("#acknowledge", "Why it may stay");
    assert_eq!(ledger.findings().len(), 1);

    browser.click("Sign out");
    browser.sees("h1", "Sign in");
    browser.open(&format!("{}{finding}", server.url));
    browser.type_into("token", &format!("{VIEWER}{ENTER}"));
    browser.sees("#acknowledge", "Your token lacks the scope");
    assert_eq!(browser.complaints(), NOTHING);
}

#[test]
fn every_page_fits_a_wide_screen_and_a_narrow_one_with_large_text_in_both_themes() {
    let Some(browser) = Browser::start() else { return };
    let ledger = Ledger::new();
    let demo = Server::start(&ledger, "demo");
    let [storm, orphan] = ["launch-storm&cluster=quay-k7x2m", "orphan&provider=maas"]
        .map(|which| demo.ask(&format!("/v1/leaks?kind={which}")).ok()["items"][0].take());
    let [since, opened_at] = ["since", "opened_at"].map(|field| Time::parse(storm[field].text()).unwrap());
    let (from, to) = (since - Duration::from_mins(10), opened_at + Duration::from_mins(15));
    ledger.text(&format!(
        "replay --from {from} --to {to} --cluster quay-k7x2m --report report.html --server {}",
        demo.url
    ));

    let page = |path: &str| format!("{}{path}", demo.url);
    for (name, url) in [
        ("overview", page("/")),
        ("finding", page(&format!("/findings/{}", storm["id"].text()))),
        ("cause", page(&format!("/causes/{}", orphan["cause"].text()))),
        ("sources", page("/sources")),
        ("mistake", page("/vms?selector=a+in+(&team=web")),
        ("vms", page("/vms?standing=orphaned")),
        ("vm", page("/vms/fgnh8m")),
        ("evidence", page(&format!("/evidence/{}", storm["evidence"][0].text()))),
        ("replay", page(&format!("/replay?from={from}&to={to}&cluster=quay-k7x2m&at={opened_at}"))),
        ("report", format!("file://{}", ledger.path("report.html").display())),
    ] {
        browser.open(&url);
        for (theme, width, ground) in
            [("light", 1280, "245"), ("dark", 1280, "15"), ("light", 360, "245"), ("dark", 360, "15")]
        {
            browser.emulate(theme, width);
            let text_size = if width == 360 { "150%" } else { "100%" };
            browser.evaluate(&format!("document.documentElement.style.fontSize = '{text_size}'"));
            assert_eq!(browser.evaluate("document.documentElement.scrollWidth"), width, "{name}");
            assert!(
                browser
                    .evaluate("getComputedStyle(document.body).backgroundColor")
                    .text()
                    .starts_with(&format!("rgb({ground},"))
            );
            browser.photograph(&format!("{name}-{theme}-{width}"));
        }
        let fetched = browser.evaluate("performance.getEntriesByType('resource').map(it => it.name)");
        assert!(
            fetched.items().iter().all(|it| name != "report" && it.text().starts_with(&demo.url)),
            "{name}: {fetched}"
        );
        assert_eq!(browser.complaints().len(), usize::from(name == "mistake"), "{name}");
    }
}

#[test]
fn another_site_cannot_use_the_session() {
    let (ledger, server) = guarded();
    let id = ledger.json("leaks")["items"][0]["id"].take();
    let client = reqwest::Client::builder()
        .no_proxy()
        .tls_certs_only([])
        .redirect(reqwest::redirect::Policy::none())
        .build()
        .unwrap();
    let send = |method, path: &str, headers: &[(&str, &str)], form: &str| {
        let request = client
            .request(method, format!("{}{path}", server.url))
            .header(header::CONTENT_TYPE, "application/x-www-form-urlencoded");
        block_on(async {
            headers.iter().fold(request, |it, &(name, value)| it.header(name, value)).body(form.to_owned()).send().await
        })
        .unwrap()
    };
    let (own, login) = (("origin", server.url.as_str()), format!("token={ON_CALL}"));
    assert_eq!(send(Method::POST, "/sign-in", &[("origin", "https://example.com")], &login).status(), 403);
    assert_eq!(send(Method::POST, "/sign-in", &[own], "token=not-a-token").status(), 403);
    for next in ["//example.com", "/%5Cexample.com", "https://example.com", "/%09/example.com"] {
        assert_eq!(send(Method::POST, &format!("/sign-in?next={next}"), &[own], &login).headers()["location"], "/");
    }

    let signed_in = send(Method::POST, "/sign-in", &[own], &login);
    let (cookie, attributes) = signed_in.headers()["set-cookie"].to_str().unwrap().split_once(';').unwrap();
    assert!(!cookie.contains(ON_CALL) && attributes.contains("HttpOnly; SameSite=Lax"));
    let page = send(Method::GET, "/", &[("cookie", cookie)], "");
    assert!(
        page.status() == 200
            && page.headers()["content-security-policy"].to_str().unwrap().starts_with("default-src 'none'")
    );
    assert_eq!(send(Method::GET, "/", &[("cookie", &cookie.replacen("=1", "=2", 1))], "").status(), 401);

    let (form, route) = (format!("/findings/{}/ack", id.text()), format!("/v1/leaks/{}/ack?reason=x", id.text()));
    for from in [
        ("origin", "http://127.0.0.1:1"),
        ("origin", "null"),
        ("sec-fetch-site", "same-site"),
        ("referer", &server.url),
    ] {
        assert_eq!(send(Method::POST, &form, &[("cookie", cookie), from], "reason=x&until=").status(), 403, "{from:?}");
    }
    assert_eq!(send(Method::PUT, &route, &[("cookie", cookie), own], "").status(), 401);
    assert_eq!(ledger.findings().len(), 1);
    assert_eq!(send(Method::POST, &form, &[("cookie", cookie), own], "reason=x&until=").status(), 303);
    assert_eq!(ledger.findings(), NOTHING);
}
