//! Takes some entities through a stage, and works out what that changes in the tables.

use std::sync::Arc;

use engine::load::{Dependencies, Fetched, Loader};
use engine::pipeline::{self, Assessment, Rows, Stage};
use engine::{Entity, ProjectionConfig};

use crate::Result;
use crate::database::{Dialect, Row, Transaction};
use crate::encoding::NumberSet;
use crate::fetch::{Fetcher, Purpose};
use crate::sql::{Cell, Sql};
use crate::tables::entities::EntityId;
use crate::tables::outputs::{EntryChange, NewOutput, Outputs};
use crate::tables::search;
use crate::views::VmDetails;

pub struct Target {
    pub id: EntityId,
    pub entity: Entity,
    pub outputs: Outputs,
}

#[derive(Clone, Copy)]
pub enum Stages {
    One(Stage),
    /// Both of a VM's, with one fold.
    OfVms,
}

#[derive(Clone)]
pub struct Reviser {
    pub config: Arc<ProjectionConfig>,
    pub stages: Stages,
    /// `None` if the SQL views are not kept up to date.
    pub views: Option<Dialect>,
}

/// It is made on the thread that assessed the entity. Each pair is of the old and the new.
pub struct Revision {
    pub id: EntityId,
    pub next_stage: Option<Stage>,
    pub outputs: OutputsChange,
    pub dependencies: [Dependencies; 2],
    pub changed_in: [NumberSet; 2],
    pub entries: Vec<EntryChange>,
    pub has_outdated_rows: bool,
    pub new_rows: Option<Rows>,
    pub search_line: Option<String>,
    pub details: DetailsChange,
}

pub enum OutputsChange {
    None,
    Insert([Cell; 4]),
    Update([Cell; 4]),
    Delete,
}

/// To what the SQL views show of a VM.
pub enum DetailsChange {
    None,
    Replace(VmDetails),
    /// They show sightings that the rules were spared, so the VM must be loaded again.
    Reload,
}

impl Reviser {
    pub fn assesses_vms(&self) -> bool {
        matches!(self.stages, Stages::OfVms | Stages::One(Stage::AssessVms))
    }

    pub async fn revise_all(
        self,
        transaction: &Transaction,
        fetcher: &Fetcher,
        ids: Vec<EntityId>,
    ) -> Result<Vec<Revision>> {
        let mut tasks = fetcher.batch(Fetched::default());
        for target in load(transaction, ids).await? {
            tasks.add(|loader| self.clone().revise(loader, target));
        }
        fetcher.run(transaction, Purpose::Rules, tasks).await?.into_iter().collect()
    }

    pub async fn revise(self, loader: Loader, target: Target) -> Result<Revision> {
        let assessments = match (self.stages, &target.entity) {
            (Stages::OfVms, Entity::Vm(id)) => {
                let [indexed, assessed] = pipeline::run_vm_stages(&loader, &self.config, id).await;
                vec![(Stage::IndexVms, indexed), (Stage::AssessVms, assessed)]
            }
            (Stages::OfVms, _) => Vec::new(),
            (Stages::One(stage), entity) => vec![(stage, pipeline::run(&loader, &self.config, stage, entity).await)],
        };
        let details = self.details(&loader, &target).await;
        Revision::new(target, assessments, details)
    }

    async fn details(&self, loader: &Loader, target: &Target) -> DetailsChange {
        let (Some(dialect), Entity::Vm(vm), true) = (self.views, &target.entity, self.assesses_vms()) else {
            return DetailsChange::None;
        };
        if loader.events(vm.clone().into()).await.omitted_at.is_empty() {
            DetailsChange::Replace(Box::pin(VmDetails::load(loader, target.id, vm, dialect)).await)
        } else {
            DetailsChange::Reload
        }
    }
}

async fn load(transaction: &Transaction, ids: Vec<EntityId>) -> Result<Vec<Target>> {
    let select = Sql::new(
        "SELECT entity, name, first_recorded_at, outputs FROM entities LEFT JOIN outputs USING (entity) WHERE entity",
    )
    .with_keys(ids);
    let read = |row: &Row| {
        Ok(Target { id: EntityId::of(row)?, entity: row.parsed("name", Entity::parse)?, outputs: Outputs::of(row)? })
    };
    select.text(" ORDER BY entity").map(transaction, read).await
}

impl Revision {
    fn new(
        Target { id, entity, mut outputs }: Target,
        assessments: Vec<(Stage, Assessment)>,
        details: DetailsChange,
    ) -> Result<Self> {
        let mut revision = Self {
            id,
            next_stage: None,
            outputs: OutputsChange::None,
            dependencies: [outputs.dependencies(), Dependencies::new()],
            changed_in: Default::default(),
            entries: Vec::new(),
            has_outdated_rows: false,
            new_rows: None,
            search_line: None,
            details,
        };
        let (had_outputs, mut is_changed) = (!outputs.is_empty(), false);
        for (stage, assessment) in assessments {
            let (old, mut new) = (outputs.take(stage), NewOutput::of(assessment)?);
            is_changed |= old != new.output;
            revision.next_stage = Stage::next_of(&entity, Some(stage));
            revision.entries.extend(new.entry_changes(&old));
            if old.changed_in != new.output.changed_in {
                revision.changed_in = [old.changed_in, new.output.changed_in.clone()];
            }
            if old.rows != new.output.rows {
                revision.replace_rows(&entity, old.rows.is_some(), new.rows);
            }
            outputs.put(stage, new.output);
        }
        revision.dependencies[1] = outputs.dependencies();
        if is_changed {
            revision.outputs = match outputs.row(id)? {
                Some(row) if had_outputs => OutputsChange::Update(row),
                Some(row) => OutputsChange::Insert(row),
                None => OutputsChange::Delete,
            };
        }
        Ok(revision)
    }

    fn replace_rows(&mut self, entity: &Entity, had_rows: bool, rows: Rows) {
        if let Entity::Vm(vm) = entity {
            self.search_line =
                Some(if rows.vms.is_empty() { String::new() } else { search::line(vm, &rows.search_words) });
        }
        (self.has_outdated_rows, self.new_rows) = (had_rows, Some(rows));
    }
}
