//! What is remembered of a bill's file until the import ends.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use model::bill::BillId;
use model::{Span, Time};

use super::Charge;

/// So many of a statement's earliest rows tell whether another repeats it.
const SAMPLED: usize = 16;

#[derive(Default)]
pub struct BillFile {
    pub(super) statements: Vec<Statement>,
    numbers: BTreeMap<BillId, u32>,
    /// If it is a manifest, the paths of its delivery's files.
    pub promised: Vec<String>,
    /// It has a bill's header.
    pub is_bill: bool,
    /// A part of it was refused.
    pub is_damaged: bool,
}

/// One file's rows of one account, month and currency.
pub(super) struct Statement {
    pub id: BillId,
    pub covers: Span,
    pub parts: Vec<u64>,
    pub nanos: i128,
    pub vm_nanos: BTreeMap<String, i128>,
    /// The start of each of its earliest rows, and a hash of what that is for.
    earliest: BTreeSet<(Time, u64)>,
}

impl BillFile {
    pub fn is_something(&self) -> bool {
        self.is_bill || !self.promised.is_empty()
    }

    /// Returns the number of the row's statement, and whether the row made that take more memory.
    pub fn add(&mut self, charge: &Charge) -> (u32, bool) {
        let number = self.numbers.get(&charge.bill).copied().unwrap_or_else(|| {
            self.numbers.insert(charge.bill.clone(), self.statements.len() as u32);
            self.statements.push(Statement::new(charge));
            self.statements.len() as u32 - 1
        });
        let statement = &mut self.statements[number as usize];
        let size = |statement: &Statement| statement.vm_nanos.len() + statement.earliest.len().min(1);
        let before = size(statement);
        statement.add(charge);
        (number, size(statement) > before)
    }

    pub fn add_part(&mut self, statement: u32, part: u64) {
        self.statements[statement as usize].parts.push(part);
    }
}

impl Statement {
    fn new(first: &Charge) -> Self {
        Self {
            id: first.bill.clone(),
            covers: first.period,
            parts: Vec::new(),
            nanos: 0,
            vm_nanos: BTreeMap::new(),
            earliest: BTreeSet::new(),
        }
    }

    fn add(&mut self, Charge { resource, vm_scope, period, nanos, item, .. }: &Charge) {
        self.covers = self.covers.hull(*period);
        self.nanos += i128::from(*nanos);
        if let Some(scope) = vm_scope {
            *self.vm_nanos.entry(scope.clone()).or_default() += i128::from(*nanos);
        }
        let mut hasher = DefaultHasher::new();
        (resource, item).hash(&mut hasher);
        self.sample([(period.from, hasher.finish())]);
    }

    fn sample(&mut self, rows: impl IntoIterator<Item = (Time, u64)>) {
        self.earliest.extend(rows);
        while self.earliest.len() > SAMPLED {
            self.earliest.pop_last();
        }
    }

    /// Each delivery begins with the rows of the one before, where the files of one delivery have no row in common.
    pub fn repeats(&self, other: &Self) -> bool {
        2 * self.earliest.intersection(&other.earliest).count() > self.earliest.len().min(other.earliest.len())
    }

    /// Takes in another file of the same delivery.
    pub fn absorb(&mut self, other: Self) {
        self.covers = self.covers.hull(other.covers);
        self.parts.extend(other.parts);
        self.nanos += other.nanos;
        other.vm_nanos.into_iter().for_each(|(scope, nanos)| *self.vm_nanos.entry(scope).or_default() += nanos);
        self.sample(other.earliest);
    }
}
