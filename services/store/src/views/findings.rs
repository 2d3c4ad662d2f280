//! Each episode in words, as it last stood, and what people have said of it.

use engine::rules::{Condition, FindingCause};
use explain::wording::{self, Tense};
use explain::{Confidence, Reason, acknowledgements};
use model::{FindingId, Span, Time};

use crate::database::{Row, Transaction};
use crate::fetch::{Fetcher, Purpose};
use crate::sql::{Cell, Sql};
use crate::tables::entities::EntityId;
use crate::{Result, encoding};

pub async fn write_wording(transaction: &Transaction, fetcher: &Fetcher, entities: &[EntityId]) -> Result<()> {
    let of_entities = |statement| Sql::new(statement).with_keys(entities.iter().copied());
    let row = |row: &Row| {
        let condition: Condition<FindingCause> = encoding::decode(row.bytes("condition")?)?;
        let tense = if row.time("closed_at")? < Time::MAX { Tense::Past } else { Tense::Present };
        let wording = wording::of(&condition, tense, fetcher.config.providers);
        let vms = condition.vms.iter().map(|vm| vm.as_str());
        Ok([
            EntityId::of(row)?.into(),
            row.text("finding")?.into(),
            row.time("opened_at")?.into(),
            Reason::of(&condition.cause).map(|reason| reason.to_string()).into(),
            Confidence::of(&condition).to_string().into(),
            condition.cause.kind().rule().waste.is_some().into(),
            wording.summary.into(),
            wording.next_step.into(),
            transaction.dialect.list(vms)?,
        ])
    };
    let last_spans = of_entities(
        "SELECT entity, finding, opened_at, closed_at, condition FROM finding_spans WHERE until = closed_at AND entity",
    );
    let rows = last_spans.map(transaction, row).await?;
    of_entities("DELETE FROM finding_details WHERE entity").run(transaction).await?;
    Sql::insert("finding_details", rows).run(transaction).await
}

pub async fn write_acknowledgements(
    transaction: &Transaction,
    fetcher: &Fetcher,
    findings: Vec<FindingId>,
) -> Result<()> {
    Sql::new("DELETE FROM acknowledgements WHERE finding")
        .with_keys(findings.iter().map(FindingId::as_str))
        .run(transaction)
        .await?;
    let mut tasks = fetcher.batch(Default::default());
    for finding in findings {
        tasks.add(|loader| async move { acknowledgements(&loader, &finding, Span::ALWAYS).await });
    }
    let all = fetcher.run(transaction, Purpose::Showing, tasks).await?;
    let rows = all.into_iter().flat_map(|of_one| of_one.into_iter().enumerate()).map(|(position, word)| {
        let silences_until = if word.withdrawn { Time::MIN } else { word.until.unwrap_or(Time::MAX) };
        [Cell::from(word.finding.as_str()), position.into(), word.at.into(), silences_until.into()]
    });
    Sql::insert("acknowledgements", rows.collect()).run(transaction).await
}
