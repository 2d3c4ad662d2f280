//! Starts an import, for the command line and for the route alike.

use std::sync::Arc;

use formats::{DateOrder, Limits, Options, UtcOffset};
use ingest::{Input, Progress, Report, Until};
use ledger::{Span, Time};
use serde::{Deserialize, Serialize};
use utoipa::IntoParams;

use crate::params::one_of;
use crate::{Problem, Service, When};

#[derive(Clone, Debug, Default, clap::Args, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default)]
pub struct ImportParams {
    /// When the listings were taken. Without it: a capture time that they carry, else the file's modification time, which confirms nothing
    #[arg(long, value_name = "TIME")]
    #[param(value_type = Option<String>)]
    pub observed_at: Option<When>,
    /// Declare that the listings hold everything of their kinds in their scope, so that what they lack has ended
    #[arg(long)]
    pub complete: bool,
    /// The kinds that were listed, even if there are none of one, such as nodes,nodeclaims.karpenter.sh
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
    fn options(&self, limits: Limits) -> Options {
        Options {
            is_saved_file: true,
            observed_at: self.observed_at.map(|it| it.0),
            complete: self.complete,
            kinds: self.kinds.iter().flat_map(|kinds| kinds.split(',')).map(|kind| kind.trim().to_owned()).collect(),
            scope: self.scope.clone(),
            cluster: self.cluster.clone(),
            site: self.site.clone(),
            date_order: self.date_order,
            utc_offset: self.utc_offset,
            window: Span::new(self.from.map_or(Time::DAWN, |it| it.0), self.to.map_or(Time::NEVER, |it| it.0.next())),
            ..Options::new(|| When::now().0, limits)
        }
    }
}

impl Service {
    pub async fn import(
        &self,
        inputs: Vec<Input>,
        params: &ImportParams,
        wait: bool,
        progress: Arc<Progress>,
    ) -> Result<Report, Problem> {
        let until = if params.dry_run { Until::Read } else { until(wait) };
        Ok(ingest::import(&self.log, &self.store, inputs, params.options(self.limits), until, progress).await?)
    }
}

pub(crate) fn until(wait: bool) -> Until {
    if wait { Until::Visible } else { Until::Logged }
}
