//! `vmledger serve`, on a free loopback port.

use std::io::{BufRead, BufReader, Read};
use std::process::{Child, ChildStderr, Stdio};

use reqwest::{Method, RequestBuilder};
use serde_json::Value;

use super::Ledger;

pub struct Server {
    pub url: String,
    process: Child,
    /// Held open, so that the server can go on writing to it.
    _messages: BufReader<ChildStderr>,
}

impl Server {
    pub fn start(ledger: &Ledger, command: &str) -> Self {
        let mut command = ledger.command(&format!("{command} --listen 127.0.0.1:0"));
        let mut process = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let mut messages = BufReader::new(process.stderr.take().unwrap());
        let port = messages.by_ref().lines().find_map(|line| {
            let line = line.unwrap();
            Some(line.split_once("http://127.0.0.1:")?.1.chars().take_while(char::is_ascii_digit).collect::<String>())
        });
        Self { url: format!("http://127.0.0.1:{}", port.expect("it never listened")), process, _messages: messages }
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        reqwest::Client::builder().no_proxy().build().unwrap().request(method, format!("{}{path}", self.url))
    }

    pub async fn get(&self, path: &str) -> Value {
        let response = self.request(Method::GET, path).send().await.unwrap();
        assert!(response.status().is_success(), "{path}: {}", response.text().await.unwrap());
        response.json().await.unwrap()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        drop(self.process.kill());
        drop(self.process.wait());
    }
}
