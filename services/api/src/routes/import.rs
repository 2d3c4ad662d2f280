use std::io;

use axum::Json;
use axum::body::Body;
use axum::extract::{Query, State};
use axum::http::{HeaderMap, StatusCode, header};
use formats::{DateOrder, File, Limits, Options, UtcOffset};
use futures::TryStreamExt;
use ingest::{Input, Report};
use ledger::{Span, Time};
use prost::Message;
use proto::{Event, Events};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio_util::io::{StreamReader, SyncIoBridge};
use utoipa::IntoParams;

use super::{Answer, Caller, Ledger};
use crate::params::one_of;
use crate::service::until;
use crate::{Problem, When};

const LARGEST_EVENTS_BODY: usize = 16 * 1024 * 1024;

#[derive(Clone, Debug, Default, clap::Args, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default)]
pub struct ImportParams {
    /// When the listings were taken. Without it: a capture time that they carry, else the file's modification time
    #[arg(long, value_name = "TIME")]
    #[param(value_type = Option<String>)]
    pub observed_at: Option<When>,
    /// Declare that the listings hold everything of their kinds in their scope, so that what they lack has ended
    #[arg(long)]
    pub complete: bool,
    /// The kinds that were listed, even if there are none of one, such as nodes,nodeclaims
    #[arg(long)]
    pub kinds: Option<String>,
    /// Where the listing is from, if it does not say, such as aws:011122223333/us-west-2
    #[arg(long)]
    pub scope: Option<String>,
    /// Your name for the cluster that the Kubernetes objects are from. Give each cluster its own
    #[arg(long, value_name = "NAME")]
    pub cluster: Option<String>,
    /// Your name for the MAAS that a listing or a Juju status belongs to, if you have more than one
    #[arg(long, value_name = "NAME")]
    pub site: Option<String>,
    /// Whether a spreadsheet has put the day or the month first in its dates
    #[arg(long, value_name = "ORDER", value_parser = one_of::<DateOrder>())]
    #[param(value_type = Option<String>)]
    pub date_order: Option<DateOrder>,
    /// The zone of the times that name none, in CSV and in MAAS's events [default: +00:00]
    #[arg(long, value_name = "OFFSET", allow_hyphen_values = true)]
    #[param(value_type = Option<String>)]
    pub utc_offset: Option<UtcOffset>,
    /// Leave out a trail's records before this time
    #[arg(long, value_name = "TIME")]
    #[param(value_type = Option<String>)]
    pub from: Option<When>,
    /// Leave out a trail's records after this time
    #[arg(long, value_name = "TIME")]
    #[param(value_type = Option<String>)]
    pub to: Option<When>,
    /// Say what would be read, and record nothing
    #[arg(long)]
    pub dry_run: bool,
}

impl ImportParams {
    pub(crate) fn options(&self, limits: Limits) -> Options {
        Options {
            observed_at: self.observed_at.map(|it| it.0),
            complete: self.complete,
            kinds: self.kinds.iter().flat_map(|kinds| kinds.split(',')).map(|kind| kind.trim().to_owned()).collect(),
            scope: self.scope.clone(),
            cluster: self.cluster.clone(),
            site: self.site.clone(),
            date_order: self.date_order,
            utc_offset: self.utc_offset,
            limits,
            window: Span::new(self.from.map_or(Time::DAWN, |it| it.0), self.to.map_or(Time::NEVER, |it| it.0.next())),
            now: When::now().0,
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default)]
pub struct Upload {
    /// What to call the body in errors and evidence. If it is empty, the files of an archive go by their own paths.
    pub name: Option<String>,
    /// The file's modification time; else now.
    #[param(value_type = Option<String>)]
    pub modified_at: Option<When>,
}

#[derive(Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default)]
pub struct Wait {
    /// Answer once queries see the events, and not as soon as the log has them.
    wait: bool,
}

/// Reads any body that the `import` command reads. Refused records are listed in the answer, and the rest are kept.
#[utoipa::path(
    post,
    path = "/v1/import",
    params(ImportParams, Upload, Wait),
    request_body(content = String, content_type = "application/octet-stream"),
    responses((status = OK, body = Report))
)]
pub async fn import(
    State(service): Ledger,
    Query(params): Query<ImportParams>,
    Query(upload): Query<Upload>,
    Query(Wait { wait }): Query<Wait>,
    body: Body,
) -> Answer<Report> {
    let file = File {
        name: upload.name.unwrap_or_else(|| "body".into()),
        modified: upload.modified_at.unwrap_or_else(When::now).0,
    };
    let content = Box::new(SyncIoBridge::new(StreamReader::new(body.into_data_stream().map_err(io::Error::other))));
    Ok(Json(service.import(vec![Input::Stream { file, content }], &params, wait, Default::default()).await?))
}

/// Takes `vmledger.v1.Events` from any other system: all of them or none. As JSON, an array or one event will do too.
#[utoipa::path(
    post,
    path = "/v1/events",
    params(Wait),
    request_body(content((Object = "application/json"), (String = "application/x-protobuf"))),
    responses((status = OK, body = Report))
)]
pub async fn post_events(
    State(service): Ledger,
    caller: Caller,
    Query(Wait { wait }): Query<Wait>,
    headers: HeaderMap,
    body: Body,
) -> Answer<Report> {
    let too_large = |_| {
        Problem::new(
            StatusCode::PAYLOAD_TOO_LARGE,
            format!("send at most {} MiB of events at once", LARGEST_EVENTS_BODY >> 20),
        )
    };
    let body = axum::body::to_bytes(body, LARGEST_EVENTS_BODY).await.map_err(too_large)?;
    let mut events = match headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok()) {
        Some(media_type) if media_type.contains("protobuf") => {
            Events::decode(body).map_err(Problem::bad_request)?.events
        }
        _ => events_from_json(&body)?,
    };
    if let Some(token) = caller {
        if service.inboxes.iter().any(|inbox| token.source.as_ref() == Some(&inbox.name)) {
            return Err(Problem::forbidden("a webhook's token is good for that webhook alone"));
        }
        let admit = |(event, number)| {
            token.admit(event).map_err(|cause| Problem::forbidden(format!("event {number}: {cause}")))
        };
        events.iter_mut().zip(1..).try_for_each(admit)?;
    }
    Ok(Json(ingest::append(&service.log, &service.store, events, "api", until(wait)).await?))
}

fn events_from_json(body: &[u8]) -> Result<Vec<Event>, Problem> {
    let mut document: Value =
        serde_json::from_slice(body).map_err(|error| Problem::bad_request(format!("the body is not JSON: {error}")))?;
    let events = match document.get_mut("events").map(Value::take).unwrap_or(document) {
        Value::Array(events) => events,
        event => vec![event],
    };
    let parse = |(event, number): (Value, usize)| {
        serde_json::from_value(event).map_err(|error| Problem::bad_request(format!("event {number}: {error}")))
    };
    events.into_iter().zip(1..).map(parse).collect()
}
