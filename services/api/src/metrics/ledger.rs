//! The gauges that tell of the ledger. They are worked out for each scrape, so every process gives the same.

use std::sync::atomic::AtomicU64;

use ledger::view::Standing;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;
use store::FindingFilter;
use strum::VariantArray;

use crate::coverage::{Completeness, coverage};
use crate::routes::waste::{self, Grouping};
use crate::{Coverage, GapKind, Problem, Service, View, Waste, Window};

pub async fn register(service: &Service, registry: &mut Registry) -> Result<(), Problem> {
    let view = View::default();
    // Before the read, or the day would end after the reader's time, and fall short.
    let last_day = Window::default().ends(&view)?;
    let mut reader = service.read(&view).await?;
    let findings = reader.snapshot.findings(&reader.filter, &FindingFilter::default(), None, usize::MAX).await?;
    let tallies = reader.snapshot.tallies(&reader.filter).await?;
    let waste = waste::add_up(&mut reader, &service.prices, last_day, Grouping::Team).await?;
    let coverage = coverage(service, &mut reader, &view, &tallies).await?;

    let labels = ["kind", "confidence", "team", "cluster", "acknowledged", "in_storm"];
    let series = findings.iter().map(|it| {
        let [acknowledged, in_storm] = [it.acknowledged, it.parent.is_some()].map(|it| it.to_string());
        (
            [it.kind.to_string(), it.confidence.to_string(), text(&it.team), text(&it.cluster), acknowledged, in_storm],
            1.0,
        )
    });
    gauge(registry, "findings", "Open findings", labels, series);

    let zeros =
        Standing::VARIANTS.iter().map(|it| ([it.to_string(), String::new(), String::new(), String::new()], 0.0));
    let series = tallies
        .iter()
        .map(|it| ([it.standing.to_string(), text(&it.provider), text(&it.team), text(&it.cluster)], it.vms as f64));
    gauge(registry, "vms", "Alive VMs", ["standing", "provider", "team", "cluster"], zeros.chain(series));
    register_waste(registry, &waste);
    register_coverage(registry, &coverage);
    Ok(())
}

fn register_waste(registry: &mut Registry, Waste { page, currency, .. }: &Waste) {
    let seconds = page.items.iter().map(|it| ([text(&it.name)], it.vm_hours * 3600.0));
    gauge(registry, "waste_seconds", "VM-seconds spent orphaned in the last day", ["team"], seconds);
    let unpriced = page.items.iter().map(|it| ([text(&it.name)], it.unpriced_vm_hours * 3600.0));
    gauge(registry, "waste_unpriced_seconds", "The part of that which has no price", ["team"], unpriced);
    let costs = page.items.iter().filter_map(|it| Some(([text(&it.name), text(currency)], it.known_cost?)));
    gauge(registry, "waste_cost", "The cost of the part that has a price", ["team", "currency"], costs);
}

fn register_coverage(registry: &mut Registry, Coverage { sources, pollers, gaps, lag }: &Coverage) {
    let sources = || sources.iter().filter(|it| !it.retired).map(|it| ([it.scope.clone(), it.kind.clone()], it));
    let times = sources().map(|(labels, it)| (labels, it.last_read_at.millis() as f64 / 1000.0));
    gauge(registry, "source_last_read_timestamp_seconds", "When it was last read", ["scope", "kind"], times);
    let complete = sources().map(|(labels, it)| (labels, f64::from(it.completeness == Completeness::Complete)));
    gauge(registry, "source_complete", "Whether its last read was complete", ["scope", "kind"], complete);
    let turns = pollers.iter().map(|it| ([it.name.clone()], f64::from(it.problem.is_none())));
    gauge(registry, "poller_up", "Whether its last turn went well", ["poller"], turns);
    let of_kind = |kind: &GapKind| ([kind.to_string()], gaps.iter().filter(|gap| gap.kind == *kind).count() as f64);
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
            .get_or_create(&labels.into_iter().zip(values.iter().map(|it| ledger::printable(it))).collect())
            .inc_by(value);
    }
    registry.register(name, help, family);
}

fn text(value: &Option<String>) -> String {
    value.clone().unwrap_or_default()
}
