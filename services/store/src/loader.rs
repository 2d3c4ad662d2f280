//! Puts questions to the ledger, and loads what it needs to answer them, for all the questions at once.

use std::collections::{BTreeSet, HashMap};

use ledger::listing::{Read, Series};
use ledger::{Dossier, Inquiry, Known, Need, Note, Subject, Time, Topic, Watched, World};
use rayon::prelude::*;
use sqlx::{Row, SqliteConnection};

use crate::sql::{self, Sql};
use crate::{Lens, Result};

/// How many reads of a series are loaded for one question. Its neighbours mostly ask about the same ones.
const WINDOW: usize = 64;
/// Fewer subjects than twice this are dealt with on the calling thread.
pub const WORTH_A_THREAD: usize = 128;

/// `unsaved` gives the dossiers that are newer than those in the database.
pub async fn answer<'u, Q: Sync, T: Send>(
    connection: &mut SqliteConnection,
    lens: &Lens,
    world: &mut World,
    unsaved: impl Fn(&Subject) -> Option<&'u Dossier>,
    questions: &[Q],
    ask: impl Fn(Inquiry, &Q) -> Known<T> + Sync,
) -> Result<Vec<T>> {
    let mut answers: Vec<Option<T>> = questions.iter().map(|_| None).collect();
    loop {
        let open =
            questions.par_iter().zip(&mut answers).with_min_len(WORTH_A_THREAD).filter(|(_, answer)| answer.is_none());
        let attempt = |(question, answer): (&Q, &mut Option<T>)| {
            ask(Inquiry::new(world, &lens.policy, &lens.vocabulary), question).map(|known| *answer = Some(known)).err()
        };
        let needs: BTreeSet<Need> = open.filter_map(attempt).collect();
        if needs.is_empty() {
            return Ok(answers.into_iter().flatten().collect());
        }

        let (mut subjects, mut topics) = (Vec::new(), Vec::new());
        for need in needs {
            match need {
                Need::Dossier(subject) => match unsaved(&subject) {
                    Some(dossier) => drop(world.dossiers.insert(subject, dossier.clone())),
                    None => subjects.push(subject),
                },
                Need::Notes(topic) => topics.push(topic),
                Need::Reads(series, around) if world.has_reads(&series, around) => {}
                Need::Reads(series, around) => load_reads(connection, world, series, around).await?,
            }
        }
        load_dossiers(connection, world, subjects).await?;
        load_notes(connection, world, topics).await?;
    }
}

async fn load_dossiers(connection: &mut SqliteConnection, world: &mut World, subjects: Vec<Subject>) -> Result<()> {
    let keys = subjects.iter().map(|subject| subject.as_str().into()).collect();
    world.dossiers.extend(subjects.into_iter().map(|subject| (subject, Dossier::default())));
    for row in sql::for_keys(connection, "SELECT subject, dossier FROM subjects WHERE subject IN", keys).await? {
        let dossier = sql::unpack(row.try_get(1)?)?;
        world.dossiers.insert(row.try_get::<&str, _>(0)?.into(), dossier);
    }
    Ok(())
}

pub async fn load_notes(connection: &mut SqliteConnection, world: &mut World, topics: Vec<Topic>) -> Result<()> {
    let keys: Vec<i64> = topics.iter().map(|topic| sql::key(&Watched::Notes(topic.clone()))).collect::<Result<_>>()?;
    let mut notes: HashMap<i64, Vec<Note>> = HashMap::new();
    for row in sql::for_keys(
        connection,
        "SELECT topic, body FROM notes WHERE topic IN",
        keys.iter().map(|&key| key.into()).collect(),
    )
    .await?
    {
        notes.entry(row.try_get(0)?).or_default().push(sql::decode(row.try_get(1)?)?);
    }
    for (topic, key) in topics.into_iter().zip(keys) {
        world.add_notes(topic, notes.remove(&key).unwrap_or_default());
    }
    Ok(())
}

async fn load_reads(connection: &mut SqliteConnection, world: &mut World, series: Series, around: Time) -> Result<()> {
    let reads = || Sql::new("SELECT at, min(event) FROM reads").in_series(&series).text(" AND waiting = 0");
    let read = |(at, event): (i64, String)| Read { at: Time::from_millis(at), event };
    let before =
        reads().with(" AND at < ", around).text(" GROUP BY at ORDER BY at DESC LIMIT 1").fetch(connection).await?;
    let onward = reads()
        .with(" AND at >= ", around)
        .with(" GROUP BY at ORDER BY at LIMIT ", WINDOW as i64)
        .fetch(connection)
        .await?;
    let reaches_the_end = onward.len() < WINDOW;
    world.add_reads(
        series,
        before.into_iter().next().map(read),
        onward.into_iter().map(read).collect(),
        reaches_the_end,
    );
    Ok(())
}
