//! Records that a cluster is gone for good.

use std::collections::BTreeSet;

use axum::Json;
use axum::extract::{Query, State};
use ledger::validity::CLOCK_SKEW;
use ledger::view::{self, Retirable};
use ledger::{Subject, SubjectKind, Time, lapse};
use proto::{Change, Place};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::admin::append;
use super::{Answer, Caller, Ledger, name_of};
use crate::service::Reader;
use crate::{Problem, View, When};

const CLAIMS_AT_ONCE: usize = 4096;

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
    /// Retire it even though it was lately read with live claims
    #[arg(long)]
    #[serde(default)]
    pub force: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Retirement {
    pub cluster: String,
    pub account: Option<String>,
    pub region: Option<String>,
    pub at: Time,
    /// Retracting it takes this back.
    pub batch: Option<String>,
    /// When it was last read with a live claim. A read after `at` withdraws its end.
    pub last_read_at: Option<Time>,
}

/// Records that a cluster is gone for good. A name that fits several is refused with 409, as is a cluster that is still read.
#[utoipa::path(post, path = "/v1/retire", params(RetireParams), responses((status = OK, body = Retirement)))]
pub async fn retire(State(service): Ledger, caller: Caller, Query(params): Query<RetireParams>) -> Answer<Retirement> {
    let at = params.at.unwrap_or_else(When::now).0;
    if at > When::now().0 + CLOCK_SKEW {
        return Err(Problem::bad_request(format!("{at} is in the future; retire a cluster once it is gone")));
    }
    service.store.catch_up().await?;
    let mut reader = service.read(&View::default()).await?;
    let cluster = choose(candidates(&mut reader, &params.cluster).await?, &params)?;
    let last_read_at = last_read(&mut reader, &cluster).await?;
    if let Some(age) = last_read_at.map(|read_at| reader.filter.now.since(read_at))
        && age <= service.stale_after
        && !params.force
    {
        return Err(Problem::conflict(format!(
            "{:?} was read with live claims {} ago, and retiring it would make orphans of their VMs. If it has gone since, \
 give --force",
            params.cluster,
            lapse(age)
        )));
    }
    drop(reader);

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
    Ok(Json(Retirement { cluster: params.cluster, account, region, at, batch, last_read_at }))
}

fn choose(mut candidates: Vec<Retirable>, params: &RetireParams) -> Result<Retirable, Problem> {
    let fits = |chosen: &Option<String>, known: &String| {
        chosen.as_ref().is_none_or(|chosen| chosen == known || known.is_empty())
    };
    candidates.retain(|cluster| fits(&params.account, &cluster.account) && fits(&params.region, &cluster.region));

    let name = &params.cluster;
    if candidates.len() > 1 {
        let choices: Vec<String> = candidates.iter().map(arguments_for).collect();
        return Err(Problem::conflict(format!("{name:?} fits several clusters; choose one: {}", choices.join("; "))));
    }
    candidates.pop().ok_or_else(|| {
        Problem::not_found(format!(
            "no cluster called {name:?} is known there; `vmledger sources` and `vmledger vms` name them"
        ))
    })
}

fn arguments_for(Retirable { subject, account, region }: &Retirable) -> String {
    let flag = |flag, value: &String| if value.is_empty() { String::new() } else { format!(" --{flag} {value}") };
    format!("{}{}{}", subject.local(), flag("account", account), flag("region", region))
}

/// The last read of any claim of the cluster that has not ended.
async fn last_read(reader: &mut Reader, cluster: &Retirable) -> Result<Option<Time>, Problem> {
    let (mut latest, mut after) = (None, None);
    loop {
        let claims = reader.snapshot.claims(&reader.filter, after, CLAIMS_AT_ONCE).await?;
        let Some(last) = claims.last() else { return Ok(latest) };
        after = Some((last.name.clone(), last.id.clone()));
        let reads = reader
            .snapshot
            .ask_each(&claims, |inquiry, claim| view::last_read_of(inquiry, cluster, &claim.id.as_str().into()));
        latest = reads.await?.into_iter().fold(latest, Option::max);
    }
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
