//! A session with vCenter's SOAP API.

use std::time::Duration;

use ingest::live::http::{self, Reply};
use ingest::live::{Failure, retry};
use quick_xml::escape::escape;
use reqwest::header::{CONTENT_TYPE, COOKIE};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};

/// The code of a failure for an object that does not exist.
pub const NOT_FOUND: &str = "ManagedObjectNotFound";

pub struct Session {
    connection: Connection,
    pub services: Services,
}

pub struct Connection {
    pub http: reqwest::Client,
    pub origin: String,
    pub timeout: Duration,
    cookie: String,
}

/// The ids of the objects that take its calls.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Services {
    pub root_folder: String,
    pub property_collector: String,
    pub view_manager: String,
    pub event_manager: String,
    session_manager: String,
}

#[derive(Deserialize)]
struct Envelope<T> {
    #[serde(rename = "Body")]
    body: Body<T>,
}

#[derive(Deserialize)]
struct Body<T> {
    #[serde(rename = "$value")]
    content: Content<T>,
}

#[derive(Deserialize)]
enum Content<T> {
    Fault(Fault),
    #[serde(
        rename = "RetrieveServiceContentResponse",
        alias = "LoginResponse",
        alias = "LogoutResponse",
        alias = "CreateContainerViewResponse",
        alias = "RetrievePropertiesExResponse",
        alias = "ContinueRetrievePropertiesExResponse",
        alias = "QueryEventsResponse"
    )]
    Response(Response<T>),
}

#[derive(Deserialize)]
struct Response<T> {
    #[serde(default = "Vec::new")]
    returnval: Vec<T>,
}

#[derive(Deserialize)]
struct Fault {
    #[serde(default)]
    faultstring: String,
}

/// An element that refers to a managed object.
pub fn reference(element: &str, kind: &str, id: &str) -> String {
    format!(r#"<{element} type="{kind}">{}</{element}>"#, escape(id))
}

impl Connection {
    pub fn new(http: reqwest::Client, url: &str, timeout: Duration) -> Self {
        Self { http, origin: url.trim_end_matches('/').trim_end_matches("/sdk").into(), timeout, cookie: String::new() }
    }

    async fn post(&self, method: &str, (kind, id): (&str, &str), arguments: &str) -> Result<Reply, Failure> {
        let envelope = format!(
            r#"<?xml version="1.0" encoding="UTF-8"?><Envelope xmlns="http://schemas.xmlsoap.org/soap/envelope/" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"><Body><{method} xmlns="urn:vim25">{}{arguments}</{method}></Body></Envelope>"#,
            reference("_this", kind, id)
        );
        let request = || {
            let request = self.http.post(format!("{}/sdk", self.origin)).header("SOAPAction", "urn:vim25/6.5");
            request.header(CONTENT_TYPE, "text/xml; charset=utf-8").header(COOKIE, &self.cookie).body(envelope.clone())
        };
        retry(self.timeout, || http::send(request())).await
    }
}

fn returned<T: DeserializeOwned>(reply: &Reply) -> Result<Vec<T>, Failure> {
    match quick_xml::de::from_reader::<_, Envelope<T>>(reply.body.as_slice()).map(|envelope| envelope.body.content) {
        Ok(Content::Response(response)) => Ok(response.returnval),
        Ok(Content::Fault(fault)) => {
            let failure = Failure::permanent(format!("vCenter says: {}", Failure::quote(&fault.faultstring)));
            let is_missing = memchr::memmem::find(&reply.body, NOT_FOUND.as_bytes()).is_some();
            Err(if is_missing { failure.coded(NOT_FOUND) } else { failure })
        }
        Err(_) if reply.status.is_server_error() => Err(reply.failure("")),
        Err(cause) => {
            Err(Failure::permanent(format!("its answer is not vCenter's ({cause}); `url` is like https://HOST")))
        }
    }
}

impl Session {
    pub async fn open(mut connection: Connection, user: &str, password: &str) -> Result<Self, Failure> {
        let content = connection.post("RetrieveServiceContent", ("ServiceInstance", "ServiceInstance"), "").await?;
        let services: Services =
            returned(&content)?.pop().ok_or_else(|| Failure::permanent("vCenter names no services"))?;
        let login = format!("<userName>{}</userName><password>{}</password>", escape(user), escape(password));
        let reply = connection.post("Login", ("SessionManager", &services.session_manager), &login).await?;
        returned::<IgnoredAny>(&reply)?;
        connection.cookie =
            reply.header("set-cookie").and_then(|cookie| cookie.split(';').next()).unwrap_or_default().into();
        Ok(Self { connection, services })
    }

    pub fn connection(&self) -> &Connection {
        &self.connection
    }

    /// `on` is the kind and the id of the object whose method it is.
    pub async fn call<T: DeserializeOwned>(
        &self,
        method: &str,
        on: (&str, &str),
        arguments: &str,
    ) -> Result<Vec<T>, Failure> {
        returned(&self.connection.post(method, on, arguments).await?)
    }

    /// vCenter allows only so many sessions. One that cannot be ended expires by itself.
    pub async fn close(self) {
        if let Err(failure) =
            self.call::<IgnoredAny>("Logout", ("SessionManager", &self.services.session_manager), "").await
        {
            tracing::debug!("cannot log out of vCenter: {failure}");
        }
    }
}
