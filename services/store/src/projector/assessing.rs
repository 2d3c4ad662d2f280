//! Assesses the stale subjects, and then those that their notes make stale, until nothing changes.

use std::collections::{BTreeMap, BTreeSet};

use ledger::{Assessment, Inquiry, Rows, Subject, Time, Topic, Watched, World, assess};
use serde::{Deserialize, Serialize};
use tokio::task::spawn_blocking;

use super::desk::{Folder, Packed};
use super::rows::RowChanges;
use super::{Desk, biographies};
use crate::balance::Balance;
use crate::encoding;
use crate::sql::Cell;
use crate::{Lens, Result, loader};

const SUBJECTS_AT_ONCE: usize = 1024;

/// What an assessment wrote, so that the next one writes only what differs.
#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Trace {
    /// A hash of its rows, if it had any.
    rows: Option<i64>,
    notes: BTreeSet<Posted>,
    /// The watched thing's key, and the span's end and start.
    watches: BTreeSet<(i64, Time, Time)>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Posted {
    topic: i64,
    digest: i64,
    /// The subject whose inbox the topic is.
    inbox: Option<Subject>,
    is_signed: bool,
}

/// An assessment as the tables have it. It is made on the thread that assessed.
struct Encoded {
    trace: Trace,
    rows: Rows,
    bodies: Vec<(Posted, Vec<u8>)>,
}

impl Encoded {
    fn new(Assessment { rows, notes, watches }: Assessment) -> Result<Self> {
        let mut bodies = Vec::new();
        for (topic, note) in notes {
            let (body, is_signed) = (encoding::encode(&note)?, note.is_signed());
            let inbox = if let Topic::Inbox(subject) = &topic { Some(subject.clone()) } else { None };
            bodies.push((
                Posted {
                    topic: encoding::key(&Watched::Notes(topic))?,
                    digest: encoding::hash(&body),
                    inbox,
                    is_signed,
                },
                body,
            ));
        }
        let trace = Trace {
            rows: if rows.is_empty() { None } else { Some(encoding::hash(&encoding::encode(&rows)?)) },
            notes: bodies.iter().map(|(posted, _)| posted.clone()).collect(),
            watches: watches
                .iter()
                .map(|(it, span)| Ok((encoding::key(it)?, span.until, span.from)))
                .collect::<Result<_>>()?,
        };
        Ok(Self { trace, rows, bodies })
    }
}

/// What a round of assessments changes in the tables.
#[derive(Default)]
struct Changes {
    rows: RowChanges,
    /// How many more authors each note has, and its body.
    notes: BTreeMap<Posted, (i64, Vec<u8>)>,
    old_watches: Vec<[Cell; 3]>,
    new_watches: Vec<[Cell; 4]>,
}

pub async fn settle(desk: &mut Desk<'_>, lens: &Lens) -> Result<()> {
    loop {
        let subjects = desk.take_stale(SUBJECTS_AT_ONCE);
        if subjects.is_empty() {
            return Ok(());
        }
        round(desk, lens, subjects).await?;
    }
}

async fn round(desk: &mut Desk<'_>, lens: &Lens, subjects: Vec<Subject>) -> Result<()> {
    desk.fetch(&subjects).await?;
    let mut world = World::default();
    let mut folders: Vec<Folder> =
        subjects.iter().map(|subject| desk.open.remove(subject).unwrap_or_default()).collect();
    world
        .dossiers
        .extend(subjects.iter().cloned().zip(folders.iter_mut().map(|folder| std::mem::take(&mut folder.dossier))));
    loader::load_notes(desk.transaction, &mut world, subjects.iter().cloned().map(Topic::Inbox).collect()).await?;

    let unsaved = |subject: &Subject| desk.open.get(subject).map(|folder| &folder.dossier);
    let encoded = |inquiry: Inquiry, subject: &Subject| assess(inquiry, subject).map(Encoded::new);
    let assessments = loader::answer(desk.transaction, lens, &mut world, unsaved, &subjects, encoded).await?;

    biographies::write(desk, lens, &mut world, &subjects).await?;

    let mut changes = Changes::default();
    for ((subject, folder), assessment) in subjects.iter().zip(&mut folders).zip(assessments) {
        let old = if folder.trace.is_empty() { Trace::default() } else { encoding::decode(&folder.trace)? };
        let new = changes.record(subject, &old, assessment?, &mut desk.balance)?;
        folder.dossier = world.dossiers.remove(subject).unwrap_or_default();
        folder.is_changed |= new != old;
        folder.trace = if new == Trace::default() { Vec::new() } else { encoding::encode(&new)? };
    }
    // One core packs while the other writes.
    let packing = spawn_blocking(|| Packed::from(subjects.into_iter().zip(folders).collect::<Vec<_>>()));
    changes.write(desk).await?;
    desk.put_away(packing.await.map_err(std::io::Error::from)?).await
}

impl Changes {
    fn record(&mut self, subject: &Subject, old: &Trace, assessment: Encoded, balance: &mut Balance) -> Result<Trace> {
        let Encoded { trace: new, rows, bodies } = assessment;
        if new.rows != old.rows {
            self.rows.replace(subject, old.rows.is_some(), rows, balance)?;
        }

        for (posted, body) in bodies.into_iter().filter(|(posted, _)| !old.notes.contains(posted)) {
            let change = self.notes.entry(posted).or_default();
            *change = (change.0 + 1, body);
        }
        for withdrawn in old.notes.difference(&new.notes) {
            self.notes.entry(withdrawn.clone()).or_default().0 -= 1;
        }

        let dropped = old.watches.difference(&new.watches);
        self.old_watches.extend(dropped.map(|&(key, until, _)| [key.into(), until.into(), subject.as_str().into()]));
        let added = new.watches.difference(&old.watches);
        self.new_watches.extend(
            added.map(|&(key, until, since)| [key.into(), until.into(), subject.as_str().into(), since.into()]),
        );
        Ok(new)
    }

    async fn write(self, desk: &mut Desk<'_>) -> Result<()> {
        self.rows.write(desk.transaction, &mut desk.balance).await?;
        // Before the notes: a subject of this round may have read one that another of them has just changed.
        let unwatch = "DELETE FROM watches WHERE (watched, until, subject) IN (SELECT column1, column2, column3 FROM (";
        desk.transaction.for_rows(unwatch, self.old_watches, ") AS old)").await?;
        desk.transaction.for_rows("INSERT INTO watches (watched, until, subject, since)", self.new_watches, "").await?;

        // Reading a count back costs more than writing the note, and a signed note's is known.
        let (mut signed, mut rows, mut counted, mut deltas) = (Vec::new(), Vec::new(), Vec::new(), BTreeMap::new());
        for (Posted { topic, digest, inbox, is_signed }, (delta, body)) in
            self.notes.into_iter().filter(|it| it.1.0 != 0)
        {
            let row = [topic.into(), digest.into(), delta.into(), body.into()];
            if is_signed {
                signed.extend((delta > 0).then_some(row));
                counted.push((topic, digest, delta.max(0), delta, inbox));
            } else {
                rows.push(row);
                deltas.insert((topic, digest), (delta, inbox));
            }
        }
        let insert = "INSERT INTO notes (topic, digest, authors, body)";
        desk.transaction.for_rows(insert, signed, "").await?;
        let add_up = " ON CONFLICT (topic, digest) DO UPDATE SET authors = notes.authors + excluded.authors RETURNING topic, digest, authors";
        for row in desk.transaction.for_rows(insert, rows, add_up).await? {
            let (topic, digest, authors) = (row.integer(0)?, row.integer(1)?, row.integer(2)?);
            counted
                .extend(deltas.remove(&(topic, digest)).map(|(delta, inbox)| (topic, digest, authors, delta, inbox)));
        }

        let (mut changed, mut orphaned) = (BTreeSet::new(), Vec::new());
        for (topic, digest, authors, delta, inbox) in counted {
            // Readers see a note come with its first author, and go with its last.
            if authors == delta || authors == 0 {
                changed.insert(topic);
                inbox.into_iter().for_each(|subject| desk.wake(subject));
            }
            orphaned.extend((authors == 0).then(|| [topic.into(), digest.into()]));
        }
        let withdraw = "DELETE FROM notes WHERE (topic, digest) IN (SELECT column1, column2 FROM (";
        desk.transaction.for_rows(withdraw, orphaned, ") AS old)").await?;
        desk.wake_watchers(changed.into_iter().collect()).await
    }
}
