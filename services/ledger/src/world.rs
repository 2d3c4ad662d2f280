//! The part of the ledger that is in memory, and the questions that can be put to it.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};

use crate::listing::{Read, Series};
use crate::vocabulary::Vocabulary;
use crate::{Dossier, Note, Policy, Span, Subject, Time, Topic};

/// What must be loaded before a question can be answered.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Need {
    Dossier(Subject),
    Notes(Topic),
    /// The reads of a series around a time.
    Reads(Series, Time),
}

pub type Known<T> = Result<T, Need>;

/// Something that an answer rests on.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
pub enum Watched {
    Dossier(Subject),
    Notes(Topic),
    Reads { scope: String, kind: String, grade: i32 },
}

impl From<&Series> for Watched {
    fn from(series: &Series) -> Self {
        Self::Reads { scope: series.scope.clone(), kind: series.kind.clone(), grade: series.grade() }
    }
}

#[derive(Default)]
pub struct World {
    pub dossiers: HashMap<Subject, Dossier>,
    notes: HashMap<Topic, Vec<Note>>,
    windows: HashMap<Series, Vec<Window>>,
}

/// Consecutive reads, which tell the read before and the read after each time that the window covers.
struct Window {
    covers: Span,
    reads: Vec<Read>,
}

impl World {
    pub fn add_notes(&mut self, topic: Topic, mut notes: Vec<Note>) {
        notes.sort_unstable();
        self.notes.insert(topic, notes);
    }

    /// Takes the last read before some time, if any, and the first reads from that time on, in order.
    pub fn add_reads(&mut self, series: Series, before: Option<Read>, onward: Vec<Read>, reaches_the_end: bool) {
        let from = before.as_ref().map_or(Time::DAWN, |read| read.at.next());
        let until = onward.last().filter(|_| !reaches_the_end).map_or(Time::NEVER, |read| read.at.next());
        let window = Window { covers: Span::new(from, until), reads: before.into_iter().chain(onward).collect() };
        self.windows.entry(series).or_default().push(window);
    }

    pub fn has_reads(&self, series: &Series, around: Time) -> bool {
        self.reads(series, around).is_ok()
    }

    /// The known reads before `time`, and those from it on.
    fn reads(&self, series: &Series, time: Time) -> Known<(&[Read], &[Read])> {
        let time = time.min(Time::LATEST);
        let window = self.windows.get(series).into_iter().flatten().find(|window| window.covers.contains(time));
        let reads = &window.ok_or_else(|| Need::Reads(series.clone(), time))?.reads;
        Ok(reads.split_at(reads.partition_point(|read| read.at < time)))
    }
}

/// One line of questioning. It remembers what it consulted and, of reads, over which span.
pub struct Inquiry<'w> {
    world: &'w World,
    pub(crate) policy: &'w Policy,
    pub(crate) vocabulary: &'w Vocabulary,
    consulted: RefCell<BTreeMap<Watched, Span>>,
}

impl<'w> Inquiry<'w> {
    pub fn new(world: &'w World, policy: &'w Policy, vocabulary: &'w Vocabulary) -> Self {
        Self { world, policy, vocabulary, consulted: RefCell::default() }
    }

    pub fn dossier(&self, subject: &Subject) -> Known<&'w Dossier> {
        let dossier = self.world.dossiers.get(subject).ok_or_else(|| Need::Dossier(subject.clone()))?;
        self.consult(Watched::Dossier(subject.clone()), Span::ALWAYS);
        Ok(dossier)
    }

    pub(crate) fn notes(&self, topic: Topic) -> Known<&'w [Note]> {
        let Some(notes) = self.world.notes.get(&topic) else { return Err(Need::Notes(topic)) };
        self.consult(Watched::Notes(topic), Span::ALWAYS);
        Ok(notes)
    }

    /// The subjects that belong under a topic.
    pub(crate) fn members(&self, topic: Topic) -> Known<impl Iterator<Item = &'w Subject> + use<'w>> {
        Ok(self.notes(topic)?.iter().filter_map(|note| if let Note::Member(it) = note { Some(it) } else { None }))
    }

    pub(crate) fn first_read(&self, series: &Series, span: Span) -> Known<Option<&'w Read>> {
        if span.is_empty() {
            return Ok(None);
        }
        let read = self.world.reads(series, span.from)?.1.first().filter(|read| span.contains(read.at));
        self.consult(series.into(), Span::new(span.from, read.map_or(span.until, |read| read.at.next())));
        Ok(read)
    }

    /// The first read that is within `due` and within one of the spans, which are in order.
    pub(crate) fn first_read_in(&self, series: &Series, spans: &[Span], due: Span) -> Known<Option<&'w Read>> {
        spans.iter().find_map(|span| self.first_read(series, span.within(due)).transpose()).transpose()
    }

    /// Every later read changes the answer for a span without end, so a healthy subject must not ask this of one.
    pub(crate) fn last_read(&self, series: &Series, span: Span) -> Known<Option<&'w Read>> {
        if span.is_empty() {
            return Ok(None);
        }
        let read = self.world.reads(series, span.until)?.0.last().filter(|read| span.contains(read.at));
        self.consult(series.into(), Span::new(read.map_or(span.from, |read| read.at), span.until));
        Ok(read)
    }

    fn consult(&self, what: Watched, span: Span) {
        let mut consulted = self.consulted.borrow_mut();
        let hull = consulted.entry(what).or_insert(span);
        *hull = Span::new(hull.from.min(span.from), hull.until.max(span.until));
    }

    pub(crate) fn into_consulted(self) -> BTreeMap<Watched, Span> {
        self.consulted.into_inner()
    }
}
