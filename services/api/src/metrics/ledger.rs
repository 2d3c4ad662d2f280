//! The gauges that tell of the ledger. They are worked out for each scrape, so every process gives the same.

use std::sync::atomic::AtomicU64;

use app::{Coverage, GapKind, Gauges, Service, TeamCost, Waste};
use cost::Cost;
use model::Standing;
use model::listing::Completeness;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;
use store::ResourceFacets;
use strum::VariantArray;
use text::printable;

use crate::problem::Problem;

pub async fn register(service: &Service, registry: &mut Registry) -> Result<(), Problem> {
    let Gauges { findings, costs, unaccounted, unaccounted_resources, tallies, resources, waste, coverage, outboxes } =
        service.gauges().await?;

    let (advisories, findings): (Vec<_>, Vec<_>) = findings.iter().partition(|finding| finding.advisory);
    let series = advisories.iter().map(|own| ([own.kind.to_string(), text(&own.team), text(&own.cluster)], 1.0));
    gauge(registry, "advisories", "Open advisories, where nothing leaks", ["kind", "team", "cluster"], series);
    let labels = ["kind", "confidence", "team", "cluster", "acknowledged", "in_storm"];
    let series = findings.iter().map(|finding| {
        let [acknowledged, in_storm] = [finding.acknowledged, finding.parent.is_some()].map(|flag| flag.to_string());
        (
            [
                finding.kind.to_string(),
                finding.confidence.to_string(),
                text(&finding.team),
                text(&finding.cluster),
                acknowledged,
                in_storm,
            ],
            1.0,
        )
    });
    gauge(registry, "findings", "Open findings, less advisories", labels, series);

    let zeros = Standing::VARIANTS
        .iter()
        .map(|standing| ([standing.to_string(), String::new(), String::new(), String::new()], 0.0));
    let series = tallies.iter().map(|count| {
        ([count.standing.to_string(), text(&count.provider), text(&count.team), text(&count.cluster)], count.vms as f64)
    });
    gauge(registry, "vms", "Alive VMs", ["standing", "provider", "team", "cluster"], zeros.chain(series));
    register_costs(registry, &costs, &unaccounted);
    register_resources(registry, &resources, &unaccounted_resources);
    let waiting = outboxes.into_iter().map(|(destination, messages)| ([destination], messages as f64));
    gauge(registry, "outbox_messages", "Messages that have yet to be sent", ["destination"], waiting);
    register_waste(registry, &waste);
    register_coverage(registry, &coverage);
    Ok(())
}

fn register_costs(registry: &mut Registry, costs: &[(bool, Vec<TeamCost>)], unaccounted: &Option<Cost>) {
    let teams = || {
        costs.iter().flat_map(|(acknowledged, teams)| teams.iter().map(move |team| (acknowledged.to_string(), team)))
    };
    let series = teams().flat_map(|(acknowledged, team)| {
        by_currency(&team.cost)
            .map(move |(currency, amount)| ([text(&team.team), acknowledged.clone(), currency], amount))
    });
    gauge(
        registry,
        "leak_monthly_cost",
        "What the VMs and resources of open findings cost in a month",
        ["team", "acknowledged", "currency"],
        series,
    );
    let unpriced = teams().map(|(acknowledged, team)| {
        ([text(&team.team), acknowledged], team.cost.as_ref().map_or(team.vms, |cost| cost.unpriced_vms) as f64)
    });
    gauge(registry, "leak_unpriced_vms", "How many of those VMs have no price", ["team", "acknowledged"], unpriced);
    let series = by_currency(unaccounted).map(|(currency, amount)| ([currency], amount));
    gauge(registry, "unowned_monthly_cost", "What unowned and uncovered VMs cost in a month", ["currency"], series);
}

fn register_resources(registry: &mut Registry, tallies: &[(ResourceFacets, u64)], unaccounted: &Option<Cost>) {
    let series = tallies.iter().map(|(ResourceFacets { provider, kind, standing, in_use, .. }, resources)| {
        let in_use = in_use.map_or("unknown".into(), |in_use| in_use.to_string());
        ([kind.to_string(), standing.to_string(), provider.clone(), in_use], *resources as f64)
    });
    let labels = ["kind", "standing", "provider", "in_use"];
    gauge(registry, "resources", "Disks, addresses, interfaces and load balancers", labels, series);
    let series = by_currency(unaccounted).map(|(currency, amount)| ([currency], amount));
    let help = "What unused resources that are unowned or uncovered cost in a month";
    gauge(registry, "unused_resources_monthly_cost", help, ["currency"], series);
}

fn by_currency(cost: &Option<Cost>) -> impl Iterator<Item = (String, f64)> {
    cost.iter().flat_map(|cost| {
        let others = cost.other_currencies.iter().map(|other| (other.currency.clone(), other.amount));
        others.chain([(cost.currency.clone(), cost.per_month)])
    })
}

fn register_waste(registry: &mut Registry, Waste { page, .. }: &Waste) {
    let seconds = page.items.iter().map(|row| ([text(&row.name)], row.vm_hours * 3600.0));
    gauge(registry, "waste_seconds", "VM-seconds spent orphaned in the last day", ["team"], seconds);
    let unpriced = page.items.iter().map(|row| ([text(&row.name)], row.unpriced_vm_hours * 3600.0));
    gauge(registry, "waste_unpriced_seconds", "The part of that which has no price", ["team"], unpriced);
    let costs = page.items.iter().flat_map(|row| {
        let others = row.other_currencies.iter().map(|other| (&other.currency, other.amount));
        let amounts = others.chain(row.known_cost.map(|cost| (&row.currency, cost)));
        amounts.map(|(currency, amount)| ([text(&row.name), currency.clone()], amount))
    });
    gauge(registry, "waste_cost", "The cost of the part that has a price", ["team", "currency"], costs);
}

fn register_coverage(registry: &mut Registry, Coverage { sources, pollers, gaps, lag }: &Coverage) {
    let sources = || {
        sources
            .iter()
            .filter(|source| source.is_missed())
            .map(|source| ([source.scope.clone(), source.kind.clone()], source))
    };
    let times = sources().map(|(labels, source)| (labels, source.last_read_at.millis() as f64 / 1000.0));
    gauge(registry, "source_last_read_timestamp_seconds", "When it was last read", ["scope", "kind"], times);
    let complete = sources().map(|(labels, source)| (labels, f64::from(source.completeness == Completeness::Complete)));
    gauge(registry, "source_complete", "Whether its last read was complete", ["scope", "kind"], complete);
    let polls = pollers.iter().map(|poller| ([poller.name.clone()], f64::from(poller.problem.is_none())));
    gauge(registry, "poller_up", "Whether its last poll went well", ["poller"], polls);
    let of_kind = |kind: &GapKind| {
        (
            [kind.to_string()],
            gaps.iter().filter(|gap| gap.kind == *kind && gap.acknowledgement.is_none()).count() as f64,
        )
    };
    gauge(registry, "blind_spots", "What the ledger cannot see", ["kind"], GapKind::VARIANTS.iter().map(of_kind));
    gauge(registry, "projector_lag_events", "Events of the log that queries do not see yet", [], [([], *lag as f64)]);
}

/// Values of equal labels add up.
fn gauge<const LABELS: usize>(
    registry: &mut Registry,
    name: &str,
    help: &str,
    labels: [&'static str; LABELS],
    series: impl IntoIterator<Item = ([String; LABELS], f64)>,
) {
    let family = Family::<Vec<(&str, String)>, Gauge<f64, AtomicU64>>::default();
    for (values, value) in series {
        family
            .get_or_create(&labels.into_iter().zip(values.iter().map(|value| printable(value))).collect())
            .inc_by(value);
    }
    registry.register(name, help, family);
}

fn text(value: &Option<String>) -> String {
    value.clone().unwrap_or_default()
}
