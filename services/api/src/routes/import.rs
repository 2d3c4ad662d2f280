use std::io;

use app::{ImportParams, When};
use axum::Json;
use axum::body::Body;
use axum::extract::{Query, State};
use formats::File;
use futures::TryStreamExt;
use ingest::{Input, Report};
use serde::{Deserialize, Serialize};
use tokio_util::io::{StreamReader, SyncIoBridge};
use utoipa::IntoParams;

use crate::extract::{Answer, Ledger};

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
    pub wait: bool,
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
