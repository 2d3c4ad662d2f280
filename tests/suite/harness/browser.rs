//! Headless Chromium, driven over WebDriver.

use std::process::Command;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use reqwest::Method;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Answer, Json, Process, client, eventually, free_port, installed};

pub const ENTER: &str = "\u{e007}";
pub const TAB: &str = "\u{e004}";
pub const LEFT: &str = "\u{e012}";
pub const END: &str = "\u{e010}";
pub const HOME: &str = "\u{e011}";

pub struct Browser {
    session: String,
    _driver: Process,
    _profile: TempDir,
}

impl Browser {
    pub fn start() -> Option<Self> {
        let (port, profile) = (free_port(), tempfile::tempdir().unwrap());
        let mut command = Command::new(installed("chromium")?.join("chromedriver"));
        let mut driver = Process::start(command.arg(format!("--port={port}")), profile.path());
        driver.until("it listens", |driver| driver.output().contains("started successfully").then_some(()));

        // It must reach nothing but loopback, and it refuses to sandbox itself as root.
        let flags = "--headless --no-sandbox --disable-gpu --disable-dev-shm-usage --disable-quic --disable-sync --no-first-run \
            --no-proxy-server --disable-background-networking --disable-component-update --hide-scrollbars";
        let mut args: Vec<String> = flags.split_whitespace().map(String::from).collect();
        args.push("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1".into());
        args.push(format!("--user-data-dir={}", profile.path().join("profile").display()));
        let wishes = json!({"goog:chromeOptions": {"args": args}, "goog:loggingPrefs": {"browser": "ALL"}});
        let sessions = format!("http://127.0.0.1:{port}/session");
        let session = Answer::to(client().post(&sessions).json(&json!({"capabilities": {"alwaysMatch": wishes}}))).ok();
        let browser = Self {
            session: format!("{sessions}/{}", session["value"]["sessionId"].text()),
            _driver: driver,
            _profile: profile,
        };
        browser.emulate("light", 1280);
        Some(browser)
    }

    fn call(&self, path: &str, body: Value) -> Answer {
        Answer::to(client().post(format!("{}/{path}", self.session)).json(&body))
    }

    fn devtools(&self, command: &str, params: Value) -> Value {
        self.call("goog/cdp/execute", json!({"cmd": command, "params": params})).ok()["value"].take()
    }

    pub fn emulate(&self, theme: &str, width: u32) {
        self.devtools(
            "Emulation.setEmulatedMedia",
            json!({"features": [{"name": "prefers-color-scheme", "value": theme}]}),
        );
        let screen = json!({"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": false});
        self.devtools("Emulation.setDeviceMetricsOverride", screen);
    }

    pub fn open(&self, url: &str) {
        self.call("url", json!({"url": url})).ok();
    }

    /// Null while a page is being replaced.
    pub fn evaluate(&self, expression: &str) -> Value {
        let mut answer = self.call("execute/sync", json!({"script": format!("return {expression}"), "args": []}));
        if answer.status == 200 { answer.body["value"].take() } else { Value::Null }
    }

    pub fn address(&self) -> String {
        self.evaluate("decodeURIComponent(location.pathname + location.search)").text().into()
    }

    /// Waits until the first element that fits the selector says these words.
    #[track_caller]
    pub fn sees(&self, selector: &str, words: &str) {
        let text = || {
            self.evaluate(&format!(
                "document.readyState == 'complete' && document.querySelector({selector:?})?.innerText"
            ))
        };
        eventually(&format!("{selector} says {words:?}, and not {}", text()), || {
            text().as_str()?.contains(words).then_some(())
        });
    }

    fn on(&self, xpath: &str, action: &str, body: Value) {
        let found = self.call("element", json!({"using": "xpath", "value": xpath})).ok();
        let element = found["value"].as_object().unwrap().values().next().unwrap().text();
        self.call(&format!("element/{element}/{action}"), body).ok();
    }

    /// Clicks the first link or button whose text begins so.
    pub fn click(&self, text: &str) {
        self.on(&format!("(//a | //button | //summary)[starts-with(normalize-space(), '{text}')]"), "click", json!({}));
    }

    /// Types into the field that has this name or id.
    pub fn type_into(&self, field: &str, keys: &str) {
        self.on(&format!("//*[@name='{field}' or @id='{field}']"), "value", json!({"text": keys}));
    }

    /// Takes the place of what the field has.
    pub fn fill(&self, field: &str, keys: &str) {
        self.on(&format!("//input[@name='{field}' and not(@type='hidden')]"), "clear", json!({}));
        self.on(&format!("//input[@name='{field}' and not(@type='hidden')]"), "value", json!({"text": keys}));
    }

    /// The texts of all the elements that fit the selector.
    pub fn texts(&self, selector: &str) -> Vec<String> {
        let texts =
            self.evaluate(&format!("[...document.querySelectorAll({selector:?})].map(it => it.textContent.trim())"));
        texts.items().iter().map(|text| text.text().into()).collect()
    }

    /// What the first link whose text begins so leads to.
    pub fn download(&self, text: &str) -> String {
        let link = format!("[...document.links].find(it => it.innerText.startsWith({text:?}))");
        self.evaluate(&format!("fetch({link}.href).then(it => it.text())")).text().into()
    }

    pub fn forget_cookies(&self) {
        self.devtools("Network.clearBrowserCookies", json!({}));
    }

    pub fn press(&self, key: &str) {
        let strokes = ["keyDown", "keyUp"].map(|stroke| json!({"type": stroke, "value": key}));
        self.call("actions", json!({"actions": [{"type": "key", "id": "keyboard", "actions": strokes}]})).ok();
    }

    /// All that the console has shown since the last call, breaches of the content security policy included.
    pub fn complaints(&self) -> Vec<String> {
        self.call("se/log", json!({"type": "browser"})).ok()["value"]
            .column("message")
            .into_iter()
            .map(String::from)
            .collect()
    }

    /// Writes the whole page into the folder that `SCREENSHOTS` names, if it names one.
    pub fn photograph(&self, name: &str) {
        let Some(folder) = std::env::var_os("SCREENSHOTS") else { return };
        let clip = self.evaluate(
            "({x: 0, y: 0, scale: 1, width: innerWidth, height: Math.min(2400, document.body.scrollHeight)})",
        );
        let picture = self.devtools("Page.captureScreenshot", json!({"captureBeyondViewport": true, "clip": clip}));
        let path = std::path::Path::new(&folder).join(format!("{name}.png"));
        std::fs::write(path, STANDARD.decode(picture["data"].text()).unwrap()).unwrap();
    }
}

/// The driver then ends the browser that it started.
impl Drop for Browser {
    fn drop(&mut self) {
        Answer::to(client().request(Method::DELETE, &self.session));
    }
}
