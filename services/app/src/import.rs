//! Starts an import, for the command line and for the route alike.

use std::sync::Arc;

use formats::{DateOrder, Limits, Options, UtcOffset};
use ingest::{ImportProgress, Input, Report, Until};
use model::{Span, Time};
use serde::{Deserialize, Serialize};
use utoipa::IntoParams;

use crate::error::Error;
use crate::params::When;
use crate::service::Service;

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default)]
pub struct ImportParams {
    /// When the listings were taken. Without it: a capture time that they carry, else the file's modification time, which confirms nothing
    #[param(value_type = Option<String>)]
    pub observed_at: Option<When>,
    /// Declare that the listings hold everything of their kinds in their scope, so that what they lack has ended
    pub complete: bool,
    /// The kinds that were listed, even if there are none of one, such as nodes,nodeclaims.karpenter.sh
    pub kinds: Option<String>,
    /// Where the listing is from, if it does not say, such as aws:011122223333/us-west-2
    pub scope: Option<String>,
    /// Your name for the cluster that the Kubernetes objects are from. Give each cluster its own
    pub cluster: Option<String>,
    /// Your name for the MAAS, Proxmox cluster or vCenter that the input is of, if you have more than one
    pub site: Option<String>,
    /// Whether a spreadsheet has put the day or the month first in its dates
    #[param(value_type = Option<String>)]
    pub date_order: Option<DateOrder>,
    /// The zone of the times that name none, in CSV and in MAAS's events [default: +00:00]
    #[param(value_type = Option<String>)]
    pub utc_offset: Option<UtcOffset>,
    /// Leave out a trail's records before this time
    #[param(value_type = Option<String>)]
    pub from: Option<When>,
    /// Leave out a trail's records after this time
    #[param(value_type = Option<String>)]
    pub to: Option<When>,
    /// Say what would be read, and record nothing
    pub dry_run: bool,
}

impl ImportParams {
    fn options(&self, limits: Limits) -> Options {
        Options {
            is_saved_file: true,
            observed_at: self.observed_at.map(|When(at)| at),
            complete: self.complete,
            kinds: self.kinds.iter().flat_map(|kinds| kinds.split(',')).map(|kind| kind.trim().to_owned()).collect(),
            scope: self.scope.clone(),
            cluster: self.cluster.clone(),
            site: self.site.clone(),
            date_order: self.date_order,
            utc_offset: self.utc_offset,
            window: Span::new(
                self.from.map_or(Time::MIN, |When(at)| at),
                self.to.map_or(Time::MAX, |When(to)| to.next()),
            ),
            ..Options::new(ingest::now, limits)
        }
    }
}

impl Service {
    pub async fn import(
        &self,
        inputs: Vec<Input>,
        params: &ImportParams,
        wait: bool,
        progress: Arc<ImportProgress>,
    ) -> Result<Report, Error> {
        let until = if params.dry_run { Until::Read } else { Until::for_sender(wait) };
        Ok(ingest::import(&self.destination(), inputs, params.options(self.limits), until, progress).await?)
    }
}
