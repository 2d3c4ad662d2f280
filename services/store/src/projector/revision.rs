//! Takes some entities through a stage, and works out what that changes in the tables.

use std::sync::Arc;

use engine::load::{Dependencies, Fetched, Loader};
use engine::pipeline::{self, Assessment, Rows, Stage};
use engine::{Entity, ProjectionConfig};

use crate::Result;
use crate::database::{Row, Transaction};
use crate::fetch::{Fetcher, Purpose};
use crate::sql::{Cell, Sql};
use crate::tables::entities::EntityId;
use crate::tables::outputs::{EntryChange, NewOutput, Outputs};
use crate::tables::search;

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

/// It is made on the thread that assessed the entity.
pub struct Revision {
    pub id: EntityId,
    pub next_stage: Option<Stage>,
    /// `None` if they are unchanged; else their row, if they need one.
    pub outputs: Option<Option<[Cell; 4]>>,
    pub dependencies: [Dependencies; 2],
    pub entries: Vec<EntryChange>,
    pub has_outdated_rows: bool,
    pub new_rows: Option<Rows>,
    pub search_line: Option<String>,
    /// Whether the SQL views may now show it otherwise.
    pub has_stale_views: bool,
}

pub async fn load(transaction: &Transaction, ids: Vec<EntityId>) -> Result<Vec<Target>> {
    let select = Sql::new(
        "SELECT entity, name, first_recorded_at, outputs FROM entities LEFT JOIN outputs USING (entity) WHERE entity",
    )
    .with_keys(ids);
    let read = |row: &Row| {
        Ok(Target { id: EntityId::of(row)?, entity: row.parsed("name", Entity::parse)?, outputs: Outputs::of(row)? })
    };
    select.text(" ORDER BY entity").map(transaction, read).await
}

pub async fn revise(
    transaction: &Transaction,
    fetcher: &Fetcher,
    stages: Stages,
    targets: Vec<Target>,
    at_hand: Fetched,
) -> Result<Vec<Revision>> {
    let mut tasks = fetcher.batch(at_hand);
    for target in targets {
        tasks.add(|loader| assess(loader, fetcher.config.clone(), stages, target));
    }
    fetcher.run(transaction, Purpose::Rules, tasks).await?.into_iter().collect()
}

async fn assess(loader: Loader, config: Arc<ProjectionConfig>, stages: Stages, target: Target) -> Result<Revision> {
    match (stages, &target.entity) {
        (Stages::OfVms, Entity::Vm(id)) => {
            let [indexed, assessed] = pipeline::run_vm_stages(loader, config, id.clone()).await;
            Revision::new(target, [(Stage::IndexVms, indexed), (Stage::AssessVms, assessed)])
        }
        (Stages::OfVms, _) => Revision::new(target, []),
        (Stages::One(stage), entity) => {
            let assessment = pipeline::run(loader, config, stage, entity.clone()).await;
            Revision::new(target, [(stage, assessment)])
        }
    }
}

impl Revision {
    fn new(
        Target { id, entity, mut outputs }: Target,
        assessments: impl IntoIterator<Item = (Stage, Assessment)>,
    ) -> Result<Self> {
        let mut revision = Self {
            id,
            next_stage: None,
            outputs: None,
            dependencies: [outputs.dependencies(), Dependencies::new()],
            entries: Vec::new(),
            has_outdated_rows: false,
            new_rows: None,
            search_line: None,
            has_stale_views: false,
        };
        let mut is_changed = false;
        for (stage, assessment) in assessments {
            let (old, mut new) = (outputs.take(stage), NewOutput::of(assessment)?);
            is_changed |= old != new.output;
            revision.next_stage = Stage::next_of(&entity, Some(stage));
            revision.entries.extend(new.entry_changes(&old));
            revision.has_stale_views |= stage == Stage::AssessVms;
            if old.rows != new.output.rows {
                revision.replace_rows(&entity, old.rows.is_some(), new.rows);
            }
            outputs.put(stage, new.output);
        }
        revision.dependencies[1] = outputs.dependencies();
        revision.outputs = is_changed.then(|| outputs.row(id)).transpose()?;
        Ok(revision)
    }

    fn replace_rows(&mut self, entity: &Entity, had_rows: bool, rows: Rows) {
        if let Entity::Vm(vm) = entity {
            self.search_line = Some(if rows.vms.is_empty() { String::new() } else { search::line(vm, &rows.aliases) });
        }
        self.has_stale_views |= had_rows || !rows.findings.is_empty();
        (self.has_outdated_rows, self.new_rows) = (had_rows, Some(rows));
    }
}
