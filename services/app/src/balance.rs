//! How many VMs there are of each standing, now and over time.

use std::fmt;

use model::{Span, Standing, Time};
use serde::{Deserialize, Serialize};
use store::{StandingCounts, Tally};
use utoipa::ToSchema;

use crate::error::Error;
use crate::service::QueryContext;

/// How many alive VMs have each standing.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
pub struct Balance {
    pub claimed: u64,
    pub orphaned: u64,
    pub pending: u64,
    pub uncovered: u64,
    pub unowned: u64,
}

impl Balance {
    pub(crate) fn of(tallies: &[Tally]) -> Self {
        Self::counting(|standing| {
            tallies.iter().filter(|tally| tally.standing == standing).map(|tally| tally.vms).sum()
        })
    }

    fn counting(count: impl Fn(Standing) -> u64) -> Self {
        Self {
            claimed: count(Standing::Claimed),
            orphaned: count(Standing::Orphaned),
            pending: count(Standing::Pending),
            uncovered: count(Standing::Uncovered),
            unowned: count(Standing::Unowned),
        }
    }

    pub fn by_standing(&self) -> [(Standing, u64); 5] {
        [
            (Standing::Claimed, self.claimed),
            (Standing::Orphaned, self.orphaned),
            (Standing::Pending, self.pending),
            (Standing::Uncovered, self.uncovered),
            (Standing::Unowned, self.unowned),
        ]
    }

    pub fn alive(&self) -> u64 {
        self.by_standing().iter().map(|(_, vms)| vms).sum()
    }
}

/// Such as `35 alive: 5 claimed, 30 orphaned`.
impl fmt::Display for Balance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} alive", self.alive())?;
        let mut by_standing = self.by_standing().into_iter().filter(|&(_, vms)| vms > 0).enumerate();
        by_standing.try_for_each(|(index, (standing, vms))| {
            write!(f, "{} {vms} {standing}", if index == 0 { ':' } else { ',' })
        })
    }
}

/// It holds until the next.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Headcount {
    pub at: Time,
    /// One for each owner's record, and one for each VM that is claimed without such a record.
    pub wanted: u64,
    pub alive: u64,
    pub balance: Balance,
}

pub async fn census(reader: &mut QueryContext, window: Span) -> Result<Vec<Headcount>, Error> {
    let headcount = |(at, StandingCounts { wanted, alive })| {
        let balance = Balance::counting(|standing| alive.get(&standing).map_or(0, |vms| vms.unsigned_abs()));
        Headcount { at, wanted: wanted.unsigned_abs(), alive: balance.alive(), balance }
    };
    Ok(reader.snapshot.census(&reader.filter, window).await?.into_iter().map(headcount).collect())
}
