//! Who has acknowledged some findings, and who has taken that back.

use std::collections::BTreeSet;

use engine::load::Loader;
use explain::{Acknowledgement, Finding, acknowledgements};
use model::{FindingId, Span, Time};

use crate::error::Error;
use crate::params::View;
use crate::service::Service;

/// One acknowledgement or withdrawal, and how many findings it was given for.
pub struct AckRecord {
    pub acknowledgement: Acknowledgement,
    pub findings: usize,
}

impl Service {
    /// Over all the episodes of the findings and of their storms, in order.
    pub async fn ack_history(&self, findings: &[&Finding], view: &View) -> Result<Vec<AckRecord>, Error> {
        let mut reader = self.read(view).await?;
        let ids = findings.iter().flat_map(|finding| finding.parent.iter().chain([&finding.id]));
        let ids = ids.cloned().collect::<BTreeSet<FindingId>>().into_iter().collect();
        let span = Span::new(Time::MIN, reader.filter.at.next());
        let load = |loader: Loader, id: FindingId| async move { acknowledgements(&loader, &id, span).await };
        let mut all = reader.snapshot.load_each(ids, load).await?.concat();
        all.sort_by_key(|one| one.at);

        let is_alike = |one: &Acknowledgement, other: &Acknowledgement| {
            one.finding != other.finding
                && (&one.by, &one.reason, one.until, one.withdrawn)
                    == (&other.by, &other.reason, other.until, other.withdrawn)
        };
        let record = |alike: &[Acknowledgement]| AckRecord { acknowledgement: alike[0].clone(), findings: alike.len() };
        Ok(all.chunk_by(is_alike).map(record).collect())
    }
}
