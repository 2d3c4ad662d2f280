//! What surrounds every page: who looks at it, and the time and filters that its links keep.

use std::convert::Infallible;
use std::sync::Arc;

use app::When;
use axum::extract::{FromRequestParts, OriginalUri};
use axum::http::Uri;
use axum::http::request::Parts;
use explain::Cause;
use model::{CauseId, ResourceId};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::access::{Token, TokenScope};

const ENCODED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b':');

#[derive(Clone, Default)]
pub struct Frame {
    pub path: String,
    pub query: Vec<(String, String)>,
    token: Option<Arc<Token>>,
}

impl<S: Sync> FromRequestParts<S> for Frame {
    type Rejection = Infallible;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self, Infallible> {
        let uri = request.extensions.get::<OriginalUri>().map_or(&request.uri, |OriginalUri(uri)| uri);
        Ok(Self { token: request.extensions.get().cloned(), ..Self::from(uri) })
    }
}

impl From<&Uri> for Frame {
    fn from(uri: &Uri) -> Self {
        let query = serde_urlencoded::from_str(uri.query().unwrap_or_default()).unwrap_or_default();
        Self { path: uri.path().into(), query, token: None }
    }
}

impl Frame {
    /// The parameters that go from page to page, each with its label and an example.
    pub const KEPT: [(&str, &str, &str); 6] = [
        ("at", "As it was at", "2026-02-10 08:00 or 90m"),
        ("known_at", "As known at", "2026-02-10 08:00 or 90m"),
        ("provider", "Provider", "aws"),
        ("account", "Account", ""),
        ("cluster", "Cluster", ""),
        ("team", "Team", ""),
    ];

    /// The replay's window goes from page to page too, so that it is there on coming back.
    const WINDOW: [&str; 2] = ["from", "to"];

    pub fn is_of_the_past(&self) -> bool {
        !self.get("at").is_empty() || !self.get("known_at").is_empty()
    }

    pub fn in_the_present(&self) -> Self {
        self.with("at", "").with("known_at", "")
    }

    /// With no empty field or stray space, and with each time in full, so that the address means the same tomorrow.
    pub fn tidied(&self) -> Self {
        let tidy = |(key, value): &(String, String)| {
            let is_time = ["at", "known_at"].iter().chain(&Self::WINDOW).any(|name| name == key);
            let time = value.parse::<When>().ok().filter(|_| is_time);
            (key.clone(), time.map_or(value.trim().into(), |When(time)| time.to_string()))
        };
        let tidied = Self {
            query: self.query.iter().map(tidy).filter(|(_, value)| !value.is_empty()).collect(),
            ..self.clone()
        };
        let is_open_ended = tidied.get("to").is_empty() && tidied.get("from").parse::<When>().is_ok();
        if is_open_ended { tidied.with("to", When::now().0) } else { tidied }
    }

    pub fn user(&self) -> Option<&str> {
        self.token.as_ref().map(|token| token.name.as_str())
    }

    pub fn may_ack(&self) -> bool {
        self.token.as_ref().is_none_or(|token| token.require(&[TokenScope::Ack]).is_ok())
    }

    pub fn get(&self, name: &str) -> &str {
        self.query.iter().find(|(key, _)| key == name).map_or("", |(_, value)| value)
    }

    /// Those of the parameters that a form with these fields must carry along unseen.
    pub fn besides(&self, fields: &[&str]) -> Vec<&(String, String)> {
        self.query.iter().filter(|(key, _)| key != "cursor" && !fields.contains(&key.as_str())).collect()
    }

    /// Another page, at the same time and with the same filters.
    pub fn to(&self, path: &str) -> Self {
        let query = self
            .query
            .iter()
            .filter(|(key, _)| Self::KEPT.iter().map(|(kept, ..)| kept).chain(&Self::WINDOW).any(|kept| kept == key));
        Self { path: path.into(), query: query.cloned().collect(), token: None }
    }

    /// The page of one thing, such as a VM.
    pub fn to_one(&self, of: &str, id: &str) -> Self {
        self.to(&format!("/{of}/{}", utf8_percent_encode(id, ENCODED)))
    }

    /// The page of a VM, a resource, a claim, a finding or a cause.
    pub fn to_subject(&self, id: &str) -> Self {
        let of = match id.get(..2) {
            Some("f-") => "findings",
            Some(CauseId::PREFIX) => "causes",
            _ if ResourceId::parse(id).is_some() => "resources",
            _ => "vms",
        };
        self.to_one(of, id)
    }

    /// A row that has one finding opens that, and any other opens its cause.
    pub fn to_cause(&self, cause: &Cause) -> Self {
        self.to_subject(if cause.others.is_empty() { &cause.first.id } else { &cause.first.cause })
    }

    /// Something that belongs to this page, such as a download.
    pub fn below(&self, name: &str) -> Self {
        Self { path: format!("{}/{name}", self.path), ..self.clone() }
    }

    /// The page that this belongs to.
    pub fn above(&self) -> Self {
        Self { path: self.path.rsplit_once('/').map_or("", |(page, _)| page).into(), ..self.clone() }
    }

    pub fn without_filters(&self) -> Self {
        ["provider", "account", "cluster", "team"].iter().fold(self.clone(), |frame, name| frame.with(name, ""))
    }

    /// The same, with one parameter changed. An empty value removes it.
    pub fn with(&self, name: &str, value: impl ToString) -> Self {
        let changed = Some((name.into(), value.to_string())).filter(|(_, value)| !value.is_empty());
        Self { query: self.besides(&[name]).into_iter().cloned().chain(changed).collect(), ..self.clone() }
    }
}

/// Its address.
impl std::fmt::Display for Frame {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.path)?;
        self.query.iter().enumerate().try_for_each(|(index, (key, value))| {
            let [key, value] = [key, value].map(|text| utf8_percent_encode(text, ENCODED));
            write!(f, "{}{key}={value}", if index == 0 { '?' } else { '&' })
        })
    }
}
