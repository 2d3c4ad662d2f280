//! Lists and fetches what lies under a prefix in S3, and knows its way around a trail.
//!
//! The crate `object_store` will not do: it fails a whole listing for one key with `//` in it, which a trail has if its
//! prefix ends in a slash.

use std::io;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use formats::File;
use futures::{StreamExt, TryStreamExt, stream};
use ingest::live::http::{self, Reply};
use ingest::live::{Failure, PageTokens, retry};
use ingest::{Arrival, Input, OpenFile};
use model::Time;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::{Method, Response};
use serde::Deserialize;
use serde_json::Value;
use tempfile::SpooledTempFile;

use super::client::AwsClient;
use super::iam::{allow, assuming};
use super::session::{AwsLogin, S3, domain};
use super::xml;

pub const AT_ONCE: usize = 8;
const TIMEOUT: Duration = Duration::from_mins(5);
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct S3Location {
    pub bucket: String,
    pub prefix: String,
}

impl TryFrom<String> for S3Location {
    type Error = Failure;

    fn try_from(url: String) -> Result<Self, Failure> {
        let path = url.strip_prefix("s3://").unwrap_or_default();
        let (bucket, prefix) = path.split_once('/').unwrap_or((path, ""));
        match !bucket.is_empty() && bucket.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte)) {
            true => Ok(Self { bucket: bucket.into(), prefix: prefix.into() }),
            false => Err(Failure::permanent("expected a URL such as s3://BUCKET/AWSLogs/")),
        }
    }
}

impl S3Location {
    /// The statements of an IAM policy that let a login, or the role that it assumes, read all of it.
    pub fn permissions(&self, role_arn: &Option<String>) -> Vec<Value> {
        let bucket = format!("arn:*:s3:::{}", self.bucket);
        let own = [allow(&["s3:ListBucket"], &bucket), allow(&["s3:GetObject"], &format!("{bucket}/{}*", self.prefix))];
        own.into_iter().chain(assuming(role_arn)).collect()
    }
}

pub struct Bucket {
    client: AwsClient,
    location: S3Location,
    /// Once S3 has said that it is not the login's.
    region: Mutex<Option<String>>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct S3Object {
    pub key: String,
    #[serde(rename = "LastModified")]
    pub modified: Time,
    size: u64,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct ObjectPage {
    contents: Vec<S3Object>,
    common_prefixes: Vec<CommonPrefix>,
    next_continuation_token: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct CommonPrefix {
    prefix: String,
}

/// The files under an `s3://` URL that can have records from `since` on. They are fetched a little ahead of their reader.
pub async fn download(url: &str, since: Option<Time>) -> Result<Input, Failure> {
    let bucket = Bucket::new(S3Location::try_from(url.to_owned())?, AwsLogin::default());
    let objects = bucket.objects(since.unwrap_or(Time::MIN), TIMEOUT).await?;
    if objects.is_empty() {
        return Err(Failure::permanent("it has no files, or none as late as --from"));
    }
    let (size, (sender, mut receiver)) =
        (objects.iter().map(|object| object.size).sum(), tokio::sync::mpsc::channel(1));
    tokio::spawn(async move {
        let bucket = &bucket;
        let fetch = |S3Object { key, modified, .. }| async move {
            let content = bucket.fetch(&key, TIMEOUT).await.map(|file| Box::new(file) as _);
            let arrival = if key == bucket.location.prefix { Arrival::Named } else { Arrival::Found };
            OpenFile {
                file: File { name: bucket.url(&key), modified },
                arrival,
                content: content.map_err(io::Error::other),
            }
        };
        let mut files = stream::iter(objects).map(fetch).buffered(AT_ONCE);
        while let Some(file) = files.next().await
            && sender.send(file).await.is_ok()
        {}
    });
    Ok(Input::Downloads { files: Box::new(std::iter::from_fn(move || receiver.blocking_recv())), size })
}

impl Bucket {
    pub fn new(location: S3Location, login: AwsLogin) -> Self {
        Self { client: AwsClient::new(login), location, region: Mutex::default() }
    }

    pub fn url(&self, key: &str) -> String {
        format!("s3://{}/{key}", self.location.bucket)
    }

    /// Those that were written from `since` on.
    pub async fn objects(&self, since: Time, timeout: Duration) -> Result<Vec<S3Object>, Failure> {
        let (mut objects, mut folders) = (Vec::new(), vec![self.location.prefix.clone()]);
        while !folders.is_empty() {
            let listings = stream::iter(std::mem::take(&mut folders)).map(|folder| self.list(folder, since, timeout));
            let mut listings = listings.buffered(AT_ONCE);
            while let Some((own, below)) = listings.try_next().await? {
                objects.extend(own);
                folders.extend(below.into_iter().filter(|folder| may_have_records(folder)));
            }
        }
        Ok(objects)
    }

    /// A folder's objects, and the folders in it. One region's part of a trail is listed whole, from its day on.
    async fn list(
        &self,
        folder: String,
        since: Time,
        timeout: Duration,
    ) -> Result<(Vec<S3Object>, Vec<String>), Failure> {
        let first_day = (since - Duration::from_hours(24)).to_string()[..10].replace('-', "/");
        let narrowing = match folder.rsplit('/').collect::<Vec<_>>()[..] {
            ["", _, "CloudTrail", account, ..] if is_account(account) => {
                format!("start-after={}", encoded(&format!("{folder}{first_day}")))
            }
            _ => "delimiter=%2F".into(),
        };
        let query = format!("/?list-type=2&prefix={}&{narrowing}", encoded(&folder));
        let (mut objects, mut folders, mut next) = (Vec::new(), Vec::new(), Some(query.clone()));
        let mut paging = PageTokens::default();
        while let Some(path) = next {
            let ask = || async { Reply::of(self.get(&path, "s3:ListBucket").await?).await };
            let page: ObjectPage = xml::parse(&retry(timeout, ask).await?.body)?;
            objects.extend(page.contents.into_iter().filter(|object| object.size > 0 && object.modified >= since));
            folders.extend(page.common_prefixes.into_iter().map(|folder| folder.prefix));
            let has_more = paging.advance(&page.next_continuation_token)?;
            next = has_more.then(|| format!("{query}&continuation-token={}", encoded(&paging.token)));
        }
        Ok((objects, folders))
    }

    pub async fn fetch(&self, key: &str, timeout: Duration) -> Result<SpooledTempFile, Failure> {
        let path: String = key.split('/').map(|segment| format!("/{}", encoded(segment))).collect();
        let permission = "s3:GetObject (and kms:Decrypt, if a key of your own guards it)";
        retry(timeout, || async { http::download(self.get(&path, permission).await?).await }).await
    }

    async fn get(&self, path: &str, permission: &str) -> Result<Response, Failure> {
        let (session, bucket) = (self.client.session().await?, &self.location.bucket);
        let own_region = || self.region.lock().unwrap_or_else(PoisonError::into_inner);
        let region = own_region().clone().unwrap_or_else(|| session.region.clone());
        let url = match session.other_endpoint(S3) {
            Some(endpoint) => format!("{endpoint}/{bucket}{path}"),
            // S3's certificate does not cover a name with dots in it.
            None if bucket.contains('.') => format!("https://s3.{region}.{}/{bucket}{path}", domain(&region)),
            None => format!("https://{bucket}.s3.{region}.{}{path}", domain(&region)),
        };
        let response = http::begin(session.signed((S3, &region), (Method::GET, &url), &[], &[])?).await?;
        if response.status().is_success() {
            return Ok(response);
        }
        let reply = Reply::of(response).await?;
        let is_other_region =
            |named: &&str| *named != region && named.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
        if let Some(actual) = reply.header("x-amz-bucket-region").filter(is_other_region) {
            *own_region() = Some(actual.into());
            return Err(Failure::transient(format!("the bucket is in {actual}")));
        }
        Err(self.client.refusal(&reply, permission).await)
    }
}

fn encoded(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

fn is_account(name: &str) -> bool {
    name.len() == 12 && name.bytes().all(|byte| byte.is_ascii_digit())
}

/// An account's folder also has digests, and other services' logs.
fn may_have_records(folder: &str) -> bool {
    match folder.rsplit('/').collect::<Vec<_>>()[..] {
        ["", name, parent, ref above @ ..] if is_account(parent) && above.contains(&"AWSLogs") => name == "CloudTrail",
        _ => true,
    }
}
