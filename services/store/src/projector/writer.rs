//! Writes what filing and the stages have worked out: at once where that is in the order of a table's key, and else later.

use std::collections::BTreeSet;

use engine::Entity;
use engine::index::Key;
use engine::load::Dependencies;
use model::{Span, Subject, Time};

use super::batches::Batches;
use super::carried;
use super::dirty::Dirty;
use super::filing::Filed;
use super::index::IndexChanges;
use super::revision::Revision;
use super::row_counts::{self, RowCounts};
use crate::Result;
use crate::database::Transaction;
use crate::fetch::Fetcher;
use crate::sorter::SpillFolder;
use crate::sql::Sql;
use crate::tables::balance::{self, CountChange};
use crate::tables::entities::{EntityId, NewIds};
use crate::tables::facets::{FacetsId, FacetsIds};
use crate::tables::search;
use crate::tables::spans::{self, SpanRows};
use crate::tables::terms::Terms;

pub struct Writer<'t> {
    transaction: &'t Transaction,
    pub dirty: Dirty,
    /// `None` if the views are not kept up to date.
    stale_views: Option<BTreeSet<EntityId>>,
    batches: Batches,
    facets: FacetsIds,
    index: IndexChanges,
    /// The keys of the subjects whose events have changed.
    amended: RowCounts<1>,
    dependencies: RowCounts<4>,
    carried: RowCounts<2>,
    balance: RowCounts<2>,
}

impl<'t> Writer<'t> {
    pub fn new(transaction: &'t Transaction, folder: &SpillFolder, batches: Batches, has_views: bool) -> Self {
        Self {
            transaction,
            dirty: Dirty::default(),
            stale_views: has_views.then(BTreeSet::new),
            batches,
            facets: FacetsIds::default(),
            index: IndexChanges::new(folder),
            amended: RowCounts::new(folder),
            dependencies: RowCounts::new(folder),
            carried: RowCounts::new(folder),
            balance: RowCounts::new(folder),
        }
    }

    /// The subject's events have changed. It, and whoever has read those, must be worked out anew.
    pub fn invalidate(&mut self, id: EntityId, subject: &Subject) -> Result<()> {
        if let Some(entity) = Entity::of(subject) {
            self.dirty.invalidate(id, &entity);
        }
        self.invalidate_readers(id, subject)
    }

    fn invalidate_readers(&mut self, id: EntityId, subject: &Subject) -> Result<()> {
        if let (Subject::Finding(_), Some(stale)) = (subject, &mut self.stale_views) {
            stale.insert(id);
        }
        self.amended.add([Key::of_events(subject).0], 1)
    }

    /// The VMs among them have been through a stage already.
    pub async fn write_filed(&mut self, fetcher: &Fetcher, all: Vec<Filed>) -> Result<()> {
        let (mut terms, mut rows) = (Terms::default(), Vec::new());
        for filed in all {
            for (id, subject) in &filed.subjects {
                if subject.vm().is_some() {
                    self.invalidate_readers(*id, subject)
                } else {
                    self.invalidate(*id, subject)
                }?;
            }
            filed.carried.into_iter().try_for_each(|(Key(batch), EntityId(id))| self.carried.add([batch, id], 1))?;
            self.batches.append(filed.batches);
            terms.0.extend(filed.terms.0);
            rows.extend(filed.rows);
        }
        fetcher.save_terms(self.transaction, terms).await?;
        Sql::insert("entities", rows)
            .text(" ON CONFLICT (entity) DO UPDATE SET events = excluded.events")
            .run(self.transaction)
            .await?;
        self.batches.write_if_many(self.transaction).await
    }

    pub async fn write_revisions(&mut self, revisions: Vec<Revision>) -> Result<()> {
        let (mut outputs, mut without_outputs) = (Vec::new(), Vec::new());
        let (mut outdated, mut rows, mut lines) = (Vec::new(), SpanRows::default(), Vec::new());
        for revision in revisions {
            let id = revision.id;
            self.dirty.wait_at(revision.next_stage, id);
            self.replace_dependencies(id, revision.dependencies)?;
            revision.entries.into_iter().try_for_each(|change| self.index.add(id, change))?;
            match revision.outputs {
                Some(Some(row)) => outputs.push(row),
                Some(None) => without_outputs.push(id),
                None => {}
            }
            outdated.extend(revision.has_outdated_rows.then_some(id));
            revision.new_rows.map(|new| rows.add(id, new)).transpose()?;
            lines.extend(revision.search_line.map(|line| (id, line)));
            self.stale_views.iter_mut().for_each(|stale| stale.extend(revision.has_stale_views.then_some(id)));
        }

        let transaction = self.transaction;
        let replace = " ON CONFLICT (entity) DO UPDATE SET
            first_recorded_at = excluded.first_recorded_at, last_recorded_at = excluded.last_recorded_at, outputs = excluded.outputs";
        Sql::insert("outputs", outputs).text(replace).run(transaction).await?;
        Sql::new("DELETE FROM outputs WHERE entity").with_keys(without_outputs).run(transaction).await?;
        self.count(spans::delete(transaction, &outdated).await?, -1)?;
        let counted = rows.write(transaction, spans::STORED, &mut self.facets).await?;
        self.count(counted, 1)?;
        search::write(transaction, lines).await
    }

    fn replace_dependencies(&mut self, EntityId(id): EntityId, [old, new]: [Dependencies; 2]) -> Result<()> {
        for (these, others, times) in [(&old, &new, -1), (&new, &old, 1)] {
            for (key, span) in these.iter().filter(|&(key, span)| others.get(key) != Some(span)) {
                self.dependencies.add([key.0, span.until.millis(), id, span.from.millis()], times)?;
            }
        }
        Ok(())
    }

    fn count(&mut self, spans: Vec<(FacetsId, Span)>, times: i64) -> Result<()> {
        for (FacetsId(facets), span) in spans.into_iter().filter(|(_, span)| !span.is_empty()) {
            self.balance.add([span.from.millis(), facets], times)?;
            span.until.finite().map(|until| self.balance.add([until.millis(), facets], -times)).transpose()?;
        }
        Ok(())
    }

    /// Writes what later stages read, and invalidates those to whom it matters.
    pub async fn end_stage(&mut self, new_ids: &mut NewIds) -> Result<()> {
        let mut dependencies = self.dependencies.take().await?;
        while let Some(counts) = dependencies.chunk()? {
            row_counts::write(self.transaction, "dependencies", "key, until, entity, since", &counts).await?;
        }
        let mut amended = self.amended.take().await?;
        while let Some(counts) = amended.chunk()? {
            let changes = counts.into_iter().map(|([key], _)| (Key(key), Span::ALWAYS)).collect();
            self.dirty.invalidate_readers(self.transaction, changes).await?;
        }
        self.index.write(self.transaction, &mut self.dirty, new_ids).await
    }

    /// Returns the entities that the views may now show otherwise.
    pub async fn finish(mut self) -> Result<BTreeSet<EntityId>> {
        carried::write(self.transaction, self.carried.take().await?).await?;
        let mut changes = self.balance.take().await?;
        while let Some(counts) = changes.chunk()? {
            let change = |([at, facets], by): ([i64; 2], i64)| CountChange {
                at: Time::from_millis(at),
                facets: FacetsId(facets),
                by,
            };
            balance::add(self.transaction, counts.into_iter().map(change).collect()).await?;
        }
        self.batches.write(self.transaction).await?;
        Ok(self.stale_views.unwrap_or_default())
    }
}
