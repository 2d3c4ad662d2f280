//! What spans are narrowed and counted by. Many share the same, so each span has only a number.

use engine::pipeline::Facets;
use foldhash::HashMap;
use model::{ClusterId, Scope, Standing};
use serde::{Deserialize, Serialize};

use crate::database::{Row, Transaction};
use crate::sql::{Cell, Sql};
use crate::{Result, encoding};

/// Past this, those that are known are looked up again.
const MOST_REMEMBERED: usize = 20_000;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct FacetsId(pub i64);

impl FacetsId {
    /// The column `facets`.
    pub fn of(row: &Row) -> Result<Self> {
        row.integer("facets").map(Self)
    }
}

impl From<FacetsId> for Cell {
    fn from(FacetsId(number): FacetsId) -> Self {
        number.into()
    }
}

#[derive(Default, PartialEq, Eq, Hash, Serialize)]
pub struct FacetsRow {
    pub facets: Facets,
    pub standing: Option<Standing>,
    pub scope: Option<Scope>,
    pub unread: Option<&'static str>,
    pub cluster_id: Option<ClusterId>,
    pub running_as: Option<String>,
    pub is_wanted: bool,
}

#[derive(Default)]
pub struct FacetsIds(HashMap<FacetsRow, FacetsId>);

impl FacetsIds {
    /// In the order of the rows, which must all differ. Those that are new are saved.
    pub async fn of(
        &mut self,
        transaction: &Transaction,
        rows: impl Iterator<Item = FacetsRow>,
    ) -> Result<Vec<FacetsId>> {
        if self.0.len() > MOST_REMEMBERED {
            self.0.clear();
        }
        let (mut ids, mut unknown) = (Vec::new(), Vec::new());
        for (position, row) in rows.enumerate() {
            ids.push(self.0.get(&row).copied());
            if ids[position].is_none() {
                unknown.push((position, encoding::key_of(&row)?, row));
            }
        }
        let select = Sql::new("SELECT digest, facets FROM facets WHERE digest")
            .with_keys(unknown.iter().map(|&(_, digest, _)| digest));
        let stored = select.map(transaction, |row| Ok((row.key("digest")?, FacetsId::of(row)?))).await?;
        let stored: HashMap<_, _> = stored.into_iter().collect();

        let mut last = if stored.len() < unknown.len() { last_id(transaction).await? } else { 0 };
        let mut new_rows = Vec::new();
        for (position, digest, row) in unknown {
            let id = stored.get(&digest).copied().unwrap_or_else(|| {
                last += 1;
                new_rows.push(row.cells(FacetsId(last), digest.into()));
                FacetsId(last)
            });
            ids[position] = Some(id);
            self.0.insert(row, id);
        }
        Sql::insert("facets", new_rows).run(transaction).await?;
        Ok(ids.into_iter().flatten().collect())
    }
}

async fn last_id(transaction: &Transaction) -> Result<i64> {
    let last = Sql::new("SELECT facets FROM facets ORDER BY facets DESC LIMIT 1")
        .one(transaction, |row| row.integer("facets"));
    Ok(last.await?.unwrap_or(0))
}

impl FacetsRow {
    fn cells(&self, id: FacetsId, digest: Cell) -> [Cell; 12] {
        let Facets { provider, account, cluster, team } = self.facets.clone();
        [
            id.into(),
            digest,
            provider.into(),
            account.into(),
            cluster.into(),
            team.into(),
            self.standing.map(|standing| standing.to_string()).into(),
            self.scope.clone().map(String::from).into(),
            self.unread.map(String::from).into(),
            self.cluster_id.clone().map(String::from).into(),
            self.running_as.clone().into(),
            self.is_wanted.into(),
        ]
    }
}
