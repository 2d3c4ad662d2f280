//! A bill is a witness too: where it has VMs, something should be listing them.

use std::collections::BTreeMap;

use cost::{Basis, Cost, Rate};
use model::Time;
use model::bill::{DAY, month_of};
use store::{Bill, Filter};

use super::report::{Gap, GapKind, SourceCoverage};
use crate::error::Error;
use crate::service::QueryContext;

/// Those of the last months that have any, up to the query's time.
pub async fn recent_bills(reader: &mut QueryContext, months: usize) -> Result<Vec<Bill>, Error> {
    let begun =
        &reader.billed_months[..reader.billed_months.partition_point(|month| *month <= month_of(reader.filter.at))];
    let recent = &begun[begun.len().saturating_sub(months)..];
    let (Some(first), Some(last)) = (recent.first(), recent.last()) else { return Ok(Vec::new()) };
    let mut bills = reader.snapshot.bills(first, last).await?;
    bills.retain(|bill| is_admitted(bill, &reader.filter));
    Ok(bills)
}

fn is_admitted(bill: &Bill, Filter { provider, account, clusters, team, .. }: &Filter) -> bool {
    let (own_provider, own_account) = bill.id.account.split_once(':').unwrap_or_default();
    let fits = |wanted: &Option<String>, own| wanted.as_deref().is_none_or(|wanted| wanted == own);
    fits(provider, own_provider) && fits(account, own_account) && clusters.is_empty() && team.is_none()
}

/// Takes bills in order of their months, and goes by each account's last.
pub fn unread_scopes(bills: &[Bill], sources: &[SourceCoverage]) -> Vec<Gap> {
    let last: BTreeMap<_, &Bill> = bills.iter().map(|bill| ((&bill.id.account, &bill.id.currency), bill)).collect();
    // A bill that names no region gives only the start of a scope.
    let is_read = |scope: &str| {
        sources
            .iter()
            .filter(|source| !source.is_of_resources())
            .any(|source| source.scope == scope || (scope.ends_with('/') && source.scope.starts_with(scope)))
    };
    let mut gaps = Vec::new();
    for Bill { id, content, .. } in last.into_values() {
        let [from, until] = [content.from, content.until].map(|time| time.map_or(Time::MIN, Time::from));
        let hours = until.since(from).max(DAY).as_secs_f64() / 3600.0;
        for (scope, &micros) in content.vm_micros.iter().filter(|&(scope, &micros)| micros > 0 && !is_read(scope)) {
            let cost = Cost::of([(Some(Rate::new(micros as f64 / 1e6 / hours, &id.currency, Basis::Billed)), 1)]);
            let monthly = cost.as_ref().map(Cost::monthly).unwrap_or_default();
            let message = format!(
                "{scope} has never been listed, and the bill of {} has VMs there for {monthly} a month",
                id.month
            );
            gaps.push(Gap {
                cost,
                ..Gap::new(GapKind::NeverRead, Some(scope), message).advising("it is not to be read", "forget")
            });
        }
    }
    gaps
}
