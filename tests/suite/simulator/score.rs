//! What the judge has counted.

use std::collections::BTreeMap;
use std::fmt;

#[derive(Default)]
pub struct Score {
    counts: BTreeMap<String, usize>,
    pub failures: Vec<String>,
    /// The true orphans that had two good rounds of reads after their grace period, and those that were confirmed by then.
    pub orphans: usize,
    pub confirmed_orphans: usize,
}

impl Score {
    pub fn count(&mut self, what: &str) {
        *self.counts.entry(what.into()).or_default() += 1;
    }

    pub fn add(&mut self, other: Self) {
        other.counts.into_iter().for_each(|(what, count)| *self.counts.entry(what).or_default() += count);
        self.failures.extend(other.failures);
        self.orphans += other.orphans;
        self.confirmed_orphans += other.confirmed_orphans;
    }
}

impl fmt::Display for Score {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.counts.iter().try_for_each(|(what, count)| writeln!(f, "{count:>9}  {what}"))?;
        writeln!(f, "{:>9}  of {} orphans confirmed within two good rounds", self.confirmed_orphans, self.orphans)?;
        writeln!(f, "{:>9}  failures", self.failures.len())
    }
}
