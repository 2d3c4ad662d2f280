//! Writes what the SQL views show of each VM and each finding.

use ledger::{Inquiry, Subject, World, view};

use super::Desk;
use crate::encoding::to_json;
use crate::{Lens, Result, loader};

pub async fn write(desk: &mut Desk<'_>, lens: &Lens, world: &mut World, subjects: &[Subject]) -> Result<()> {
    if !desk.transaction.has_views() {
        return Ok(());
    }
    let unsaved = |subject: &Subject| desk.open.get(subject).map(|folder| &folder.dossier);
    let as_json = |inquiry: Inquiry, subject: &Subject| Ok(view::biography(&inquiry, subject)?.map(|it| to_json(&it)));
    let biographies = loader::answer(desk.transaction, lens, world, unsaved, subjects, as_json).await?;

    let (mut rows, mut without) = (Vec::new(), Vec::new());
    for (subject, biography) in subjects.iter().zip(biographies) {
        match biography {
            Some(json) => rows.push([subject.as_str().into(), json?.into()]),
            None => without.push(subject.as_str().into()),
        }
    }
    let replace = " ON CONFLICT (subject) DO UPDATE SET biography = excluded.biography
        WHERE biographies.biography <> excluded.biography";
    desk.transaction.for_rows("INSERT INTO biographies (subject, biography)", rows, replace).await?;
    desk.transaction.for_keys("DELETE FROM biographies WHERE subject", without).await.map(drop)
}
