//! Puts questions to the ledger, and loads what it needs to answer them, for all the questions at once.

use std::collections::{BTreeSet, HashMap};

use ledger::listing::{Read, Series};
use ledger::{Dossier, Inquiry, Known, Need, Note, Subject, Time, Topic, Watched, World};
use rayon::prelude::*;

use crate::database::{Row, Transaction};
use crate::encoding;
use crate::sql::Sql;
use crate::{Lens, Result};

/// How many reads of a series are loaded for one question. Its neighbours mostly ask about the same ones.
const WINDOW: usize = 64;
/// Fewer subjects than twice this are dealt with on the calling thread.
const WORTH_A_THREAD: usize = 128;

/// `unsaved` gives the dossiers that are newer than those in the database.
pub async fn answer<'u, Q: Sync, T: Send>(
    transaction: &mut Transaction,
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
                Need::Reads(series, around) => load_reads(transaction, world, series, around).await?,
            }
        }
        load_dossiers(transaction, world, subjects).await?;
        load_notes(transaction, world, topics).await?;
    }
}

async fn load_dossiers(transaction: &mut Transaction, world: &mut World, subjects: Vec<Subject>) -> Result<()> {
    let keys = subjects.iter().map(|subject| subject.as_str().into()).collect();
    world.dossiers.extend(subjects.into_iter().map(|subject| (subject, Dossier::default())));
    for row in transaction.for_keys("SELECT subject, dossier FROM subjects WHERE subject", keys).await? {
        let dossier = encoding::unpack(row.bytes(1)?)?;
        world.dossiers.insert(row.subject(0)?, dossier);
    }
    Ok(())
}

pub async fn load_notes(transaction: &mut Transaction, world: &mut World, topics: Vec<Topic>) -> Result<()> {
    let keys: Vec<i64> =
        topics.iter().map(|topic| encoding::key(&Watched::Notes(topic.clone()))).collect::<Result<_>>()?;
    let mut notes: HashMap<i64, Vec<Note>> = HashMap::new();
    for row in transaction
        .for_keys("SELECT topic, body FROM notes WHERE topic", keys.iter().map(|&key| key.into()).collect())
        .await?
    {
        notes.entry(row.integer(0)?).or_default().push(encoding::decode(row.bytes(1)?)?);
    }
    for (topic, key) in topics.into_iter().zip(keys) {
        world.add_notes(topic, notes.remove(&key).unwrap_or_default());
    }
    Ok(())
}

async fn load_reads(transaction: &mut Transaction, world: &mut World, series: Series, around: Time) -> Result<()> {
    let reads =
        || Sql::new("SELECT at, min(event), min(watched) FROM reads").in_series(&series).text(" AND waiting = 0");
    let read = |row: &Row| Ok(Read { at: row.time(0)?, event: row.text(1)?, watched_since: row.time(2)? });
    let mut before =
        reads().with(" AND at < ", around).text(" GROUP BY at ORDER BY at DESC LIMIT 1").map(transaction, read).await?;
    let onward = reads()
        .with(" AND at >= ", around)
        .with(" GROUP BY at ORDER BY at LIMIT ", WINDOW as i64)
        .map(transaction, read)
        .await?;
    let reaches_the_end = onward.len() < WINDOW;
    world.add_reads(series, before.pop(), onward, reaches_the_end);
    Ok(())
}
