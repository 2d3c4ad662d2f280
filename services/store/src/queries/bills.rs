//! The bills that count, and what they say of some resources.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Duration;

use engine::index::Key;
use engine::load::Loader;
use model::bill::{BillId, day_of, month_of};
use model::{Span, Subject, Time, event};
use proto::{Billed, Change};

use super::snapshot::Snapshot;
use crate::Result;
use crate::database::Row;
use crate::sql::Sql;
use crate::tables::charges::resource_key;

/// A month's bill can begin in the month before, and can correct the days of some months before that.
const EARLY: Duration = Duration::from_hours(31 * 24);
const CORRECTED_WITHIN: Duration = Duration::from_hours(93 * 24);

/// The delivery of a bill that counts.
pub struct Bill {
    pub id: BillId,
    pub delivered_at: Time,
    pub content: Billed,
}

/// All that the bills say of one resource on one day.
#[derive(Clone)]
pub struct DailyCharge {
    pub day: Time,
    pub currency: String,
    pub nanos: i64,
    /// A bit for each hour of the day.
    pub hours: u32,
}

impl Snapshot {
    /// The months for which a bill was ever imported, in order.
    pub async fn billed_months(&mut self) -> Result<Vec<String>> {
        let start = format!("scope:{}", BillId::PREFIX);
        let select = Sql::new("SELECT DISTINCT substr(name, 12, 7) AS month FROM entities WHERE is_vm = 0");
        let select = select.with(" AND name > ", start.as_str()).with(" AND name < ", format!("{start}:"));
        select.text(" ORDER BY 1").map(&self.transaction, |row| row.text("month")).await
    }

    /// Those of these months and all between them, in order.
    pub async fn bills(&mut self, first_month: &str, last_month: &str) -> Result<Vec<Bill>> {
        let select = Sql::new("SELECT name FROM entities WHERE is_vm = 0")
            .with(" AND name > ", format!("scope:{}{first_month}", BillId::PREFIX))
            .with(" AND name < ", format!("scope:{}{last_month}:", BillId::PREFIX));
        let subjects =
            select.text(" ORDER BY name").map(&self.transaction, |row| row.parsed("name", Subject::parse)).await?;
        Ok(self.load_each(subjects, last_delivery).await?.into_iter().flatten().collect())
    }

    /// By resource, the days within the window, in order.
    pub async fn charges(&mut self, resources: &[&str], window: Span) -> Result<HashMap<String, Vec<DailyCharge>>> {
        let names: HashMap<Key, &str> = resources.iter().map(|&resource| (resource_key(resource), resource)).collect();
        let select = Sql::new("SELECT * FROM charges")
            .with(" WHERE day >= ", day_of(window.from))
            .with(" AND day < ", window.until);
        let read = |row: &Row| {
            let (part, hours) = (row.integer("part")?.cast_unsigned(), row.count("hours")? as u32);
            Ok((row.key("resource")?, row.time("day")?, part, row.integer("nanos")?, hours))
        };
        let rows = select.text(" AND resource").with_keys(names.keys().copied()).map(&self.transaction, read).await?;
        let days: BTreeSet<Time> = rows.iter().map(|&(_, day, ..)| day).collect();
        let (Some(&first), Some(&last)) = (days.first(), days.last()) else { return Ok(HashMap::new()) };

        let bills = self.bills(&month_of(first - EARLY), &month_of(last + CORRECTED_WITHIN)).await?;
        let mut currencies: HashMap<u64, Vec<&str>> = HashMap::new();
        for Bill { id, content, .. } in &bills {
            content.parts.iter().for_each(|&part| currencies.entry(part).or_default().push(&id.currency));
        }
        let mut sums: BTreeMap<(&str, Time, &str), (i64, u32)> = BTreeMap::new();
        for (resource, day, part, nanos, hours) in rows {
            for currency in currencies.get(&part).into_iter().flatten() {
                let sum = sums.entry((names[&resource], day, currency)).or_default();
                *sum = (sum.0.saturating_add(nanos), sum.1 | hours);
            }
        }
        let mut charges: HashMap<String, Vec<DailyCharge>> = HashMap::new();
        for ((resource, day, currency), (nanos, hours)) in sums {
            charges.entry(resource.into()).or_default().push(DailyCharge {
                day,
                currency: currency.into(),
                nanos,
                hours,
            });
        }
        Ok(charges)
    }
}

/// An old delivery that is imported late reaches less far, and so replaces nothing.
async fn last_delivery(loader: Loader, subject: Subject) -> Option<Bill> {
    let id = BillId::of(&subject)?;
    let events = loader.events(subject).await.events();
    let deliveries = events.iter().filter_map(|event| match &event.change {
        Some(Change::Billed(content)) => Some((event::time(event), content)),
        _ => None,
    });
    let (delivered_at, content) = deliveries.max_by_key(|(_, content)| content.until.map(Time::from))?;
    Some(Bill { id, delivered_at, content: content.clone() })
}
