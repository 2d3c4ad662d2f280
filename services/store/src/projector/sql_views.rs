//! Writes what only the public SQL views read: each VM's history, and each finding in words.

use engine::load::{Batch, Fetched};
use explain::{Finding, StoredFinding};
use model::Subject;

use super::write_batch::WriteBatch;
use crate::encoding::to_json;
use crate::sql::Cell;
use crate::{Result, loader};

pub async fn write_biographies(batch: &mut WriteBatch<'_>, subjects: Vec<Subject>) -> Result<()> {
    if !batch.transaction.has_views() {
        return Ok(());
    }
    let mut tasks = Batch::new(batch.config.link.clone(), Fetched::default());
    for subject in subjects {
        tasks.add(|loader| async move {
            let json = explain::biography(&loader, &subject).await.map(|biography| to_json(&biography));
            (String::from(subject), json)
        });
    }
    let (mut rows, mut without) = (Vec::new(), Vec::new());
    for (subject, json) in run(batch, tasks).await? {
        match json {
            Some(json) => rows.push([subject.into(), json?.into()]),
            None => without.push(subject.into()),
        }
    }
    let replace = " ON CONFLICT (subject) DO UPDATE SET biography = excluded.biography
        WHERE biographies.biography <> excluded.biography";
    batch.transaction.for_rows("INSERT INTO biographies (subject, biography)", rows, replace).await?;
    batch.transaction.for_keys("DELETE FROM biographies WHERE subject", without).await.map(drop)
}

/// Takes the subjects whose findings are outdated, and each new episode as it last stood, with its subject.
pub async fn write_findings(
    batch: &mut WriteBatch<'_>,
    outdated: Vec<Cell>,
    episodes: Vec<(String, StoredFinding)>,
) -> Result<()> {
    batch.transaction.for_keys("DELETE FROM worded_findings WHERE subject", outdated).await?;
    let providers = batch.config.providers;
    let mut tasks = Batch::new(batch.config.link.clone(), Fetched::default());
    for (subject, stored) in episodes {
        tasks.add(|loader| async move {
            let finding = Finding::of(&loader, providers, &stored).await;
            let is_waste = finding.kind.rule().waste.is_some();
            Ok([
                subject.into(),
                finding.id.to_string().into(),
                finding.opened_at.into(),
                is_waste.into(),
                to_json(&finding)?.into(),
            ])
        });
    }
    let rows = run(batch, tasks).await?.into_iter().collect::<Result<Vec<[Cell; 5]>>>()?;
    batch
        .transaction
        .for_rows("INSERT INTO worded_findings (subject, id, opened_at, is_waste, finding)", rows, "")
        .await
        .map(drop)
}

async fn run<T: Send + 'static>(batch: &mut WriteBatch<'_>, tasks: Batch<T>) -> Result<Vec<T>> {
    loader::run(batch.transaction, tasks, &|name| batch.loaded.get(name).map(|entity| entity.events.clone())).await
}
