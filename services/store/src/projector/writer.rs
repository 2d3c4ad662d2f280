//! Writes what filing and the stages have worked out: at once where that is in the order of a table's key, and else later.

use engine::Entity;
use engine::index::Key;
use engine::load::Dependencies;
use model::{Span, Subject, Time};

use super::batches::Batches;
use super::carried;
use super::dirty::{Dirty, invalidate_all_readers};
use super::filing::Filed;
use super::index::IndexChanges;
use super::revision::{DetailsChange, OutputsChange, Revision};
use super::row_counts::{self, RowCounts};
use crate::Result;
use crate::database::Transaction;
use crate::encoding::NumberSet;
use crate::fetch::Fetcher;
use crate::sorter::SpillFolder;
use crate::sql::Sql;
use crate::tables::balance::{self, CountChange};
use crate::tables::entities::{EntityId, NewIds};
use crate::tables::facets::{FacetsId, FacetsIds};
use crate::tables::spans::{self, SpanRows};
use crate::tables::{search, vm_changes};
use crate::views::{self, StaleViews};

pub struct Writer<'t> {
    transaction: &'t Transaction,
    pub dirty: Dirty,
    stale_views: StaleViews,
    batches: Batches,
    facets: FacetsIds,
    index: IndexChanges,
    /// The keys of the subjects whose events have changed.
    amended: RowCounts<1>,
    dependencies: RowCounts<4>,
    carried: RowCounts<2>,
    balance: RowCounts<2>,
    vm_changes: RowCounts<2>,
}

impl<'t> Writer<'t> {
    pub fn new(transaction: &'t Transaction, folder: &SpillFolder, batches: Batches) -> Self {
        Self {
            transaction,
            dirty: Dirty::default(),
            stale_views: StaleViews::default(),
            batches,
            facets: FacetsIds::default(),
            index: IndexChanges::new(folder),
            amended: RowCounts::new(folder),
            dependencies: RowCounts::new(folder),
            carried: RowCounts::new(folder),
            balance: RowCounts::new(folder),
            vm_changes: RowCounts::new(folder),
        }
    }

    /// The subject's events have changed. It, and whoever has read those, must be worked out anew.
    pub fn invalidate(&mut self, id: EntityId, subject: &Subject) -> Result<()> {
        if let Some(entity) = Entity::of(subject) {
            self.dirty.invalidate_by_id(id, &entity);
        }
        self.invalidate_readers(subject)
    }

    fn invalidate_readers(&mut self, subject: &Subject) -> Result<()> {
        if let Subject::Finding(finding) = subject {
            self.stale_views.acknowledgements.insert(finding.clone());
        }
        self.amended.add([Key::of_events(subject).0], 1)
    }

    /// The VMs among them have been through a stage already.
    pub async fn write_filed(&mut self, fetcher: &Fetcher, filed: Filed) -> Result<()> {
        for (id, subject) in &filed.subjects {
            if subject.vm().is_some() { self.invalidate_readers(subject) } else { self.invalidate(*id, subject) }?;
        }
        filed.carried.into_iter().try_for_each(|(Key(batch), EntityId(id))| self.carried.add([batch, id], 1))?;
        self.batches.append(filed.batches);
        fetcher.save_terms(self.transaction, filed.terms).await?;
        Sql::insert("entities", filed.new_rows).run(self.transaction).await?;
        let replace = " ON CONFLICT (entity) DO UPDATE SET events = excluded.events";
        Sql::insert("entities", filed.changed_rows).text(replace).run(self.transaction).await?;
        self.batches.write_if_many(self.transaction).await
    }

    pub async fn write_revisions(&mut self, revisions: Vec<Revision>) -> Result<()> {
        let (mut outputs, mut details) = (Vec::new(), Vec::new());
        let (mut outdated, mut rows, mut lines) = (Vec::new(), SpanRows::default(), Vec::new());
        for revision in revisions {
            let id = revision.id;
            self.dirty.wait_at(revision.next_stage, id);
            self.replace_dependencies(id, revision.dependencies)?;
            self.replace_change_periods(id, revision.changed_in)?;
            revision.entries.into_iter().try_for_each(|change| self.index.add(id, change))?;
            outputs.push((id, revision.outputs));
            outdated.extend(revision.has_outdated_rows.then_some(id));
            if let Some(new) = revision.new_rows {
                self.stale_views.wording.extend((!new.findings.is_empty()).then_some(id));
                rows.add(id, new)?;
            }
            lines.extend(revision.search_line.map(|line| (id, line)));
            match revision.details {
                DetailsChange::None => {}
                DetailsChange::Replace(new) => details.push(new),
                DetailsChange::Reload => self.stale_views.vms.extend([id]),
            }
        }

        let transaction = self.transaction;
        write_outputs(transaction, outputs).await?;
        let deleted = spans::delete(transaction, &outdated).await?;
        self.stale_views.wording.extend(deleted.with_findings);
        self.count(deleted.counted, -1)?;
        let counted = rows.write(transaction, spans::STORED, &mut self.facets).await?;
        self.count(counted, 1)?;
        search::write(transaction, lines).await?;
        views::write_details(transaction, details).await
    }

    fn replace_change_periods(
        &mut self,
        EntityId(id): EntityId,
        [NumberSet(old), NumberSet(new)]: [NumberSet; 2],
    ) -> Result<()> {
        old.difference(&new).try_for_each(|&period| self.vm_changes.add([period, id], -1))?;
        new.difference(&old).try_for_each(|&period| self.vm_changes.add([period, id], 1))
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
    ///
    /// What only queries read is written meanwhile, so that one table's rows are sorted while another's go in.
    pub async fn end_stage(&mut self, new_ids: &mut NewIds) -> Result<()> {
        let Self { transaction, dirty, index, amended, dependencies, balance, vm_changes, .. } = self;
        let for_stages = async {
            let mut dependencies = dependencies.take().await?;
            while let Some(counts) = dependencies.chunk()? {
                row_counts::write(transaction, "dependencies", "key, until, entity, since", &counts).await?;
            }
            invalidate_all_readers(transaction, dirty, amended.take().await?).await?;
            index.write(transaction, dirty, new_ids).await
        };
        tokio::try_join!(for_stages, write_vm_changes(transaction, vm_changes), write_balance(transaction, balance))
            .map(drop)
    }

    pub async fn finish(mut self) -> Result<StaleViews> {
        carried::write(self.transaction, self.carried.take().await?).await?;
        self.batches.write(self.transaction).await?;
        Ok(self.stale_views)
    }
}

async fn write_vm_changes(transaction: &Transaction, changes: &mut RowCounts<2>) -> Result<()> {
    let mut changes = changes.take().await?;
    while let Some(counts) = changes.chunk()? {
        vm_changes::change(transaction, counts).await?;
    }
    Ok(())
}

async fn write_balance(transaction: &Transaction, changes: &mut RowCounts<2>) -> Result<()> {
    let change =
        |([at, facets], by): ([i64; 2], i64)| CountChange { at: Time::from_millis(at), facets: FacetsId(facets), by };
    let mut changes = changes.take().await?;
    while let Some(counts) = changes.chunk()? {
        balance::add(transaction, counts.into_iter().map(change).collect()).await?;
    }
    Ok(())
}

async fn write_outputs(transaction: &Transaction, changes: Vec<(EntityId, OutputsChange)>) -> Result<()> {
    let (mut inserted, mut updated, mut deleted) = (Vec::new(), Vec::new(), Vec::new());
    for (id, change) in changes {
        match change {
            OutputsChange::None => {}
            OutputsChange::Insert(row) => inserted.push(row),
            OutputsChange::Update(row) => updated.push(row),
            OutputsChange::Delete => deleted.push(id),
        }
    }
    let replace = " ON CONFLICT (entity) DO UPDATE SET
        first_recorded_at = excluded.first_recorded_at, settled_after = excluded.settled_after, outputs = excluded.outputs";
    Sql::insert("outputs", inserted).run(transaction).await?;
    Sql::insert("outputs", updated).text(replace).run(transaction).await?;
    Sql::new("DELETE FROM outputs WHERE entity").with_keys(deleted).run(transaction).await
}
