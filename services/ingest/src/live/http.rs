//! One HTTP exchange with a source.

use std::io::{Seek, Write};
use std::time::Duration;

use reqwest::header::{HeaderMap, RETRY_AFTER};
use reqwest::{Certificate, Client, RequestBuilder, Response, StatusCode, redirect};
use serde_json::Value;
use tempfile::SpooledTempFile;

use super::answer;
use super::failure::Failure;

const TO_CONNECT: Duration = Duration::from_secs(10);
/// A larger download goes to a temporary file.
const LARGEST_IN_MEMORY: usize = 4 << 20;

pub struct Reply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

/// It follows no redirect, since that would carry credentials elsewhere. Given certificates, it trusts those too.
pub fn client(authorities: Option<&std::path::Path>) -> Result<Client, Failure> {
    let mut builder = Client::builder().connect_timeout(TO_CONNECT).redirect(redirect::Policy::none());
    if let Some(path) = authorities {
        let unusable =
            |cause: &dyn ToString| Failure::permanent(format!("cannot use {}: {}", path.display(), cause.to_string()));
        let bundle = std::fs::read(path).map_err(|cause| unusable(&cause))?;
        builder = builder.tls_certs_merge(Certificate::from_pem_bundle(&bundle).map_err(|cause| unusable(&cause))?);
    }
    let builder = builder.user_agent(concat!("vmledger/", env!("CARGO_PKG_VERSION")));
    builder.build().map_err(|error| Failure::permanent(Failure::root_of(&error)))
}

pub async fn send(request: RequestBuilder) -> Result<Reply, Failure> {
    Reply::of(begin(request).await?).await
}

/// Returns once the answer's headers have come.
pub async fn begin(request: RequestBuilder) -> Result<Response, Failure> {
    let (client, request) = request.build_split();
    let request = request.map_err(|error| Failure::permanent(Failure::root_of(&error.without_url())))?;
    let url = request.url().clone();
    client.execute(request).await.map_err(|error| lost(&url, error))
}

/// A body of any size.
pub async fn download(mut response: Response) -> Result<SpooledTempFile, Failure> {
    let unkept = |error: std::io::Error| Failure::transient(format!("cannot keep it in a temporary file: {error}"));
    let mut file = SpooledTempFile::new(LARGEST_IN_MEMORY);
    while let Some(chunk) = response.chunk().await.map_err(|error| lost(response.url(), error))? {
        file.write_all(&chunk).map_err(unkept)?;
    }
    file.rewind().map(|()| file).map_err(unkept)
}

fn lost(url: &reqwest::Url, error: reqwest::Error) -> Failure {
    let origin = url.origin().ascii_serialization();
    Failure::transient(format!("no answer from {origin}: {}", Failure::root_of(&error.without_url())))
}

impl Reply {
    pub async fn of(mut response: Response) -> Result<Self, Failure> {
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(|error| lost(response.url(), error))? {
            body.extend(chunk);
            if body.len() > answer::LARGEST {
                return Err(answer::too_large());
            }
        }
        Ok(Self { status: response.status(), headers: response.headers().clone(), body })
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub fn json(&self) -> Result<Value, Failure> {
        answer::json(&self.body)
    }

    /// For a status that the caller does not expect.
    pub fn failure(&self, said: &str) -> Failure {
        let message = format!("it answered {}: {}", self.status, Failure::quote(said));
        let message = message.trim_end_matches([':', ' ']);
        if !(self.status.is_server_error() || self.status == StatusCode::TOO_MANY_REQUESTS) {
            return Failure::permanent(message);
        }
        let mut failure = Failure::transient(message);
        failure.pause = self
            .header(RETRY_AFTER.as_str())
            .and_then(|seconds| seconds.parse().ok())
            .map(Duration::from_secs)
            .or(failure.pause);
        failure
    }
}
