use explain::{FleetChange, changes, finding_changes};
use model::{Span, Time};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::coverage::{Gap, coverage_at};
use crate::error::Error;
use crate::paging::{Page, Paging};
use crate::params::{View, Window};
use crate::service::Service;

/// Bounds the memory of one answer.
const MOST_SUBJECTS: usize = 200_000;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Diff {
    pub from: Time,
    pub to: Time,
    /// In order of time.
    #[serde(flatten)]
    #[schema(inline)]
    pub page: Page<FleetChange>,
    /// What the ledger could not see at `to`.
    pub gaps: Vec<Gap>,
}

impl Service {
    /// What was launched, ended, retagged, tainted, opened and closed after one time and up to another.
    pub async fn diff(&self, window: &Window, view: &View, paging: &Paging) -> Result<Diff, Error> {
        let (from, to) = window.ends(view)?;
        let (mut reader, window) = (self.read(view).await?, Span::new(from, to.next()));
        let subjects = reader.snapshot.changed(&reader.filter, window, MOST_SUBJECTS + 1).await?;
        if subjects.len() > MOST_SUBJECTS {
            return Err(Error::invalid(format!(
                "over {MOST_SUBJECTS} VMs and claims changed in that time; choose a shorter one, or a cluster or an account"
            )));
        }
        let of_subjects = reader
            .snapshot
            .load_each(subjects, |loader, subject| async move { changes(&loader, &subject, from, to).await });
        let mut changes = of_subjects.await?.concat();
        for episode in reader.snapshot.episodes_in(&reader.filter, window, None).await? {
            changes.extend(finding_changes(&episode.opening, from, to));
        }
        changes.sort();
        let page = paging.slice(changes, reader.lag.events)?;
        Ok(Diff { from, to, page, gaps: coverage_at(self, reader, view, to).await?.gaps })
    }
}
