//! The commands that correct the ledger, or look after its store.

use std::collections::BTreeSet;
use std::time::Duration;

use axum::Json;
use axum::extract::{Query, State};
use ingest::Until;
use ledger::view::{self, Retirable};
use ledger::{Subject, SubjectKind, Time};
use proto::{Actor, Change, Event, Place};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{Answer, Caller, Ledger, name_of};
use crate::service::Reader;
use crate::{Problem, Service, View, When};

/// How far a client's clock may be ahead of the service's.
const CLOCK_SKEW: Duration = Duration::from_mins(5);

#[derive(Clone, Debug, clap::Args, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct RetractParams {
    /// As `import` printed it; `sources` lists the latest
    pub batch: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Retraction {
    pub batch: String,
    /// How many it had carried. Those that another batch carried too still count.
    pub events: u64,
}

/// Voids a mistaken import, by appending an event.
#[utoipa::path(post, path = "/v1/retract", params(RetractParams), responses((status = OK, body = Retraction)))]
pub async fn retract(
    State(service): Ledger,
    caller: Caller,
    Query(RetractParams { batch }): Query<RetractParams>,
) -> Answer<Retraction> {
    service.store.catch_up().await?;
    let Some(known) = service.store.snapshot().await?.batches(Some(&batch), 1).await?.pop() else {
        return Err(Problem::not_found(format!(
            "no batch {batch:?} has any events; `vmledger sources` lists the latest"
        )));
    };
    if !known.is_retracted {
        append(
            &service,
            name_of(caller),
            Subject::batch(&batch),
            When::now().0,
            None,
            Change::Retracted(proto::Retracted {}),
        )
        .await?;
    }
    Ok(Json(Retraction { batch, events: known.events + known.duplicates }))
}

#[derive(Clone, Debug, clap::Args, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct RetireParams {
    /// The cluster or model, by its name or id, or by the name given at import
    pub cluster: String,
    /// When it ended; else now
    #[arg(long, value_name = "TIME")]
    #[param(value_type = Option<String>)]
    pub at: Option<When>,
    /// Its account, if several clusters have the name
    #[arg(long)]
    pub account: Option<String>,
    /// Its region, if several clusters have the name
    #[arg(long)]
    pub region: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Retirement {
    pub cluster: String,
    pub account: Option<String>,
    pub region: Option<String>,
    pub at: Time,
    /// Retracting it takes this back.
    pub batch: Option<String>,
}

/// Records that a cluster is gone for good. A name that fits several is refused with 409.
#[utoipa::path(post, path = "/v1/retire", params(RetireParams), responses((status = OK, body = Retirement)))]
pub async fn retire(State(service): Ledger, caller: Caller, Query(params): Query<RetireParams>) -> Answer<Retirement> {
    let at = params.at.unwrap_or_else(When::now).0;
    if at > When::now().0 + CLOCK_SKEW {
        return Err(Problem::bad_request(format!("{at} is in the future; retire a cluster once it is gone")));
    }
    service.store.catch_up().await?;
    let mut candidates = candidates(&mut service.read(&View::default()).await?, &params.cluster).await?;
    let fits =
        |chosen: &Option<String>, known: &String| chosen.as_ref().is_none_or(|it| it == known || known.is_empty());
    candidates.retain(|it| fits(&params.account, &it.account) && fits(&params.region, &it.region));

    let name = &params.cluster;
    let cluster = match candidates.as_slice() {
        [cluster] => cluster,
        [] => {
            return Err(Problem::not_found(format!(
                "no cluster called {name:?} is known there; `vmledger sources` and `vmledger vms` name them"
            )));
        }
        several => {
            let choices: Vec<_> = several
                .iter()
                .map(|it| {
                    let flag = |flag, value: &String| {
                        if value.is_empty() { String::new() } else { format!(" --{flag} {value}") }
                    };
                    format!("{}{}{}", it.subject.local(), flag("account", &it.account), flag("region", &it.region))
                })
                .collect();
            return Err(Problem::conflict(format!(
                "{name:?} fits several clusters; choose one: {}",
                choices.join("; ")
            )));
        }
    };
    let (account, region) =
        (params.account.or(ledger::known(&cluster.account)), params.region.or(ledger::known(&cluster.region)));
    let place = Place {
        account: account.clone().unwrap_or_default(),
        region: region.clone().unwrap_or_default(),
        network: String::new(),
    };
    let batch =
        append(&service, name_of(caller), cluster.subject.clone(), at, Some(place), Change::Retired(proto::Retired {}))
            .await?;
    Ok(Json(Retirement { cluster: params.cluster, account, region, at, batch }))
}

/// The clusters that have this name as their tag or their label.
async fn candidates(reader: &mut Reader, name: &str) -> Result<Vec<Retirable>, Problem> {
    let mut scopes: Vec<String> =
        reader.snapshot.last_reads(Time::LATEST).await?.into_iter().map(|it| it.series.scope).collect();
    // A model's scope has its controller's name before its own.
    let labelled = formats::scopes_labelled(name);
    let is_model = |scope: &str| {
        scope.ends_with(&format!("/{name}")) && formats::scopes_labelled("").iter().any(|it| scope.starts_with(it))
    };
    scopes.retain(|scope| labelled.contains(scope) || is_model(scope));

    let mut all = BTreeSet::from_iter(reader.snapshot.clusters_called(name).await?);
    all.extend(reader.snapshot.ask(|inquiry| view::retirable_by_tag(inquiry, name)).await?);
    all.extend(
        reader.snapshot.ask_each(&scopes, |inquiry, scope| view::retirable_by_scope(inquiry, scope)).await?.concat(),
    );
    // A label that says nothing of its cluster is also the name under which that cluster's VMs are shown.
    if all.iter().any(|candidate| candidate.subject.kind() == SubjectKind::Scope) {
        all.retain(|candidate| candidate.subject != Subject::cluster(name));
    }
    let tells_more = |one: &Retirable, other: &Retirable| {
        let agrees = |known: &String, vaguer: &String| vaguer.is_empty() || vaguer == known;
        one != other
            && one.subject == other.subject
            && agrees(&one.account, &other.account)
            && agrees(&one.region, &other.region)
    };
    Ok(all.iter().filter(|candidate| !all.iter().any(|other| tells_more(other, candidate))).cloned().collect())
}

pub(super) async fn append(
    service: &Service,
    by: Option<String>,
    subject: Subject,
    at: Time,
    place: Option<Place>,
    change: Change,
) -> Result<Option<String>, Problem> {
    let event = Event {
        subject: subject.into(),
        occurred_at: Some(at.into()),
        actor: by.map(|principal| Actor { principal, ..Actor::default() }),
        place,
        change: Some(change),
        ..Event::default()
    };
    Ok(ingest::append(&service.log, &service.store, vec![event], "user", Until::Visible).await?.batch)
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Rebuilt {
    pub events: u64,
}

/// Folds the store anew from the log, while queries go on.
#[utoipa::path(post, path = "/v1/rebuild", responses((status = OK, body = Rebuilt)))]
pub async fn rebuild(State(service): Ledger) -> Answer<Rebuilt> {
    Ok(Json(Rebuilt { events: service.store.rebuild().await? }))
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Verified {
    pub ok: bool,
    /// How many were found equal.
    pub rows: u64,
    /// The first difference in each table that has one.
    pub differences: Vec<String>,
}

/// Checks that the store equals a fresh fold of the log.
#[utoipa::path(post, path = "/v1/verify", responses((status = OK, body = Verified)))]
pub async fn verify(State(service): Ledger) -> Answer<Verified> {
    let store::Verification { rows, differences } = service.store.verify().await?;
    Ok(Json(Verified { ok: differences.is_empty(), rows, differences }))
}
