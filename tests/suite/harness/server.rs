//! `vmledger serve`, on a free loopback port.

use std::process::Command;

use reqwest::{Method, RequestBuilder};
use serde_json::Value;

use super::{Json, Ledger, Process, block_on};

pub struct Server {
    pub url: String,
    pub process: Process,
}

impl Server {
    pub fn start(ledger: &Ledger, command: &str) -> Self {
        Self::of(ledger, &mut ledger.command(&format!("{command} --listen 127.0.0.1:0")))
    }

    pub fn of(ledger: &Ledger, command: &mut Command) -> Self {
        let mut process = Process::start(command, &ledger.path(""));
        let port = process.until("it listens", |process| {
            let output = process.output();
            let (port, _) = output.split_once("://127.0.0.1:")?.1.split_once(['/', '\n'])?;
            Some(port.to_owned())
        });
        Self { url: format!("http://127.0.0.1:{port}"), process }
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        client().request(method, format!("{}{path}", self.url))
    }

    pub async fn get(&self, path: &str) -> Value {
        let response = self.request(Method::GET, path).send().await.unwrap();
        assert!(response.status().is_success(), "{path}: {}", response.text().await.unwrap());
        response.json().await.unwrap()
    }

    pub fn ask(&self, path: &str) -> Answer {
        Answer::to(self.request(Method::GET, path))
    }

    pub fn post(&self, path: &str, body: &Value) -> Answer {
        Answer::to(self.request(Method::POST, path).json(body))
    }
}

/// It speaks no TLS, so it need not load the system's certificates.
pub fn client() -> reqwest::Client {
    reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap()
}

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    pub has_retry_after: bool,
    pub body: Value,
}

impl Answer {
    pub fn to(request: RequestBuilder) -> Self {
        block_on(async {
            let response = request.send().await.unwrap();
            let (status, has_retry_after) =
                (response.status().as_u16(), response.headers().contains_key("retry-after"));
            Self { status, has_retry_after, body: response.json().await.unwrap_or_default() }
        })
    }

    #[track_caller]
    pub fn ok(self) -> Value {
        assert_eq!(self.status, 200, "{}", self.body);
        self.body
    }

    pub fn is(&self, status: u16, words: &str) -> bool {
        self.status == status
            && self.body["detail"].text().contains(words)
            && self.has_retry_after == [429, 503].contains(&status)
    }
}
