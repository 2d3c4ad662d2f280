//! The entities that one step has in memory, and those that it has yet to work out.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use engine::index::Key;
use engine::load::Dependencies;
use engine::pipeline::DirtyEntities;
use engine::{Entity, ProjectionConfig};
use model::listing::Series;
use model::{EventSet, FindingId, Intervals, Subject, Time};
use tokio::task::spawn_blocking;

use super::outputs::Outputs;
use crate::database::Transaction;
use crate::sql::{Cell, Sql};
use crate::{Result, STEP, encoding};

/// Past this many, all are written back, so that a large listing fits in memory.
const MOST_LOADED: usize = 2 * STEP;

pub struct WriteBatch<'t> {
    pub transaction: &'t mut Transaction,
    pub config: Arc<ProjectionConfig>,
    /// By name.
    pub loaded: HashMap<String, DirtyEntity>,
    pub dirty: DirtyEntities,
    /// Those that people have said something of, or taken that back.
    pub changed_findings: BTreeSet<FindingId>,
}

/// A row of `entities`, as the step has it.
#[derive(Default)]
pub struct DirtyEntity {
    pub events: Arc<EventSet>,
    pub outputs: Outputs,
    pub is_changed: bool,
    /// Its rows in `dependencies`.
    stored_dependencies: Dependencies,
}

/// What writing back some entities changes in the tables.
#[derive(Default)]
pub struct Flush {
    kept: Vec<[Cell; 3]>,
    emptied: Vec<Cell>,
    old_dependencies: Vec<[Cell; 3]>,
    new_dependencies: Vec<[Cell; 4]>,
}

impl<'t> WriteBatch<'t> {
    pub fn new(transaction: &'t mut Transaction, config: Arc<ProjectionConfig>) -> Self {
        Self {
            transaction,
            config,
            loaded: HashMap::new(),
            dirty: DirtyEntities::default(),
            changed_findings: BTreeSet::new(),
        }
    }

    pub async fn load(&mut self, names: &[String]) -> Result<()> {
        if self.loaded.len() > MOST_LOADED {
            self.flush_all().await?;
        }
        let mut missing = Vec::new();
        for name in names {
            if !self.loaded.contains_key(name) {
                self.loaded.insert(name.clone(), DirtyEntity::default());
                missing.push(name.as_str().into());
            }
        }
        for row in self.transaction.for_keys("SELECT name, events, outputs FROM entities WHERE name", missing).await? {
            let outputs: Outputs = encoding::decode(row.bytes("outputs")?)?;
            let events = encoding::unpack(row.bytes("events")?)?.into();
            let entity =
                DirtyEntity { events, stored_dependencies: outputs.dependencies(), outputs, is_changed: false };
            self.loaded.insert(row.text("name")?, entity);
        }
        Ok(())
    }

    /// Changes each subject's events. It, and whoever has read those, must then be worked out anew.
    pub async fn amend<T>(
        &mut self,
        changes: Vec<(Subject, T)>,
        mut apply: impl FnMut(&mut EventSet, T),
    ) -> Result<()> {
        let mut changes = changes.into_iter();
        while changes.len() > 0 {
            let some: Vec<(Subject, T)> = changes.by_ref().take(STEP).collect();
            let names: Vec<String> = some.iter().map(|(subject, _)| subject.to_string()).collect();
            self.load(&names).await?;
            let mut keys = Vec::new();
            for ((subject, change), name) in some.into_iter().zip(names) {
                let entity = self.loaded.entry(name).or_default();
                apply(Arc::make_mut(&mut entity.events), change);
                entity.is_changed = true;
                keys.push(Key::of_events(&subject).into());
                if let Some(entity) = Entity::of(&subject) {
                    self.dirty.invalidate(entity);
                } else if let Subject::Finding(id) = subject {
                    self.changed_findings.insert(id);
                }
            }
            for row in self.transaction.for_keys("SELECT entity FROM dependencies WHERE key", keys).await? {
                self.dirty.invalidate(row.parsed("entity", Entity::parse)?);
            }
        }
        Ok(())
    }

    /// Of those who depend on these keys, invalidates the ones to whom the times of the changes matter.
    pub async fn invalidate_readers(&mut self, changes: BTreeMap<Key, Intervals>) -> Result<()> {
        let keys = changes.keys().map(|&key| key.into()).collect();
        for row in
            self.transaction.for_keys("SELECT key, entity, since, until FROM dependencies WHERE key", keys).await?
        {
            let span = row.span()?;
            if changes.get(&row.key("key")?).is_some_and(|changed| changed.spans().any(|change| change.overlaps(span)))
            {
                self.dirty.invalidate(row.parsed("entity", Entity::parse)?);
            }
        }
        Ok(())
    }

    /// Invalidates those to whom it matters that the series has gained or lost a listing at this time.
    pub async fn invalidate_due(&mut self, series: &Series, at: Time) -> Result<()> {
        let due = Sql::new("SELECT entity FROM dependencies").with(" WHERE key = ", Key::of_listings(series));
        for row in due.with(" AND until > ", at).with(" AND since <= ", at).rows(self.transaction).await? {
            self.dirty.invalidate(row.parsed("entity", Entity::parse)?);
        }
        Ok(())
    }

    pub async fn flush_all(&mut self) -> Result<()> {
        let all = self.loaded.drain().collect();
        Flush::prepare(all).await?.write(self.transaction).await
    }
}

impl Flush {
    /// Begins at once, on another thread.
    pub fn prepare(entities: Vec<(String, DirtyEntity)>) -> impl Future<Output = Result<Self>> {
        let preparing = spawn_blocking(move || {
            let mut flush = Self::default();
            let mut changed = entities.into_iter().filter(|(_, entity)| entity.is_changed);
            changed.try_for_each(|(name, entity)| flush.add(name, &entity)).map(|()| flush)
        });
        async { preparing.await.map_err(std::io::Error::from)? }
    }

    fn add(&mut self, name: String, entity: &DirtyEntity) -> Result<()> {
        let (old, new) = (&entity.stored_dependencies, entity.outputs.dependencies());
        for (&key, span) in old.iter().filter(|&(key, span)| new.get(key) != Some(span)) {
            self.old_dependencies.push([key.into(), span.until.into(), name.as_str().into()]);
        }
        for (&key, span) in new.iter().filter(|&(key, span)| old.get(key) != Some(span)) {
            self.new_dependencies.push([key.into(), span.until.into(), name.as_str().into(), span.from.into()]);
        }
        if entity.events.is_empty() && entity.outputs.is_empty() {
            self.emptied.push(name.into());
        } else {
            self.kept.push([
                name.into(),
                encoding::pack(&entity.events)?.into(),
                encoding::encode(&entity.outputs)?.into(),
            ]);
        }
        Ok(())
    }

    pub async fn write(self, transaction: &mut Transaction) -> Result<()> {
        let replace = " ON CONFLICT (name) DO UPDATE SET events = excluded.events, outputs = excluded.outputs";
        transaction.for_rows("INSERT INTO entities (name, events, outputs)", self.kept, replace).await?;
        transaction.for_keys("DELETE FROM entities WHERE name", self.emptied).await?;
        let remove = "DELETE FROM dependencies WHERE (key, until, entity) IN (SELECT column1, column2, column3 FROM (";
        transaction.for_rows(remove, self.old_dependencies, ") AS old)").await?;
        transaction.for_rows("INSERT INTO dependencies (key, until, entity, since)", self.new_dependencies, "").await?;
        Ok(())
    }
}
