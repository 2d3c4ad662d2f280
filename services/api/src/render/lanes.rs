//! A VM's states, claims, taints and findings, side by side over time.

use std::time::Duration;

use askama::Template;
use explain::{Bar, Finding, LaneKind};
use model::{Span, Time};

use super::axis::Axis;

/// A moment's state must still be seen, in per cent.
const NARROWEST: f64 = 0.6;

#[derive(Template)]
#[template(path = "lanes.html")]
pub struct Lanes {
    axis: Axis,
    lanes: Vec<(String, Vec<Drawn>)>,
}

struct Drawn {
    class: String,
    label: String,
    span: Span,
    left: f64,
    width: f64,
}

impl Lanes {
    /// It ends soon after the last change, since a long calm would squeeze all that happened into a corner.
    pub fn new(bars: Vec<Bar>, findings: &[Finding], at: Time) -> Option<Self> {
        let of_vm = bars.into_iter().map(|Bar { kind, lane, label, span }| {
            (lane, if kind == LaneKind::State { label.clone() } else { kind.to_string() }, label, span)
        });
        let of_findings = findings.iter().map(|finding| {
            let span = Span::new(finding.opened_at, finding.closed_at.unwrap_or(Time::MAX));
            (format!("Finding {}", finding.id), "finding".into(), finding.kind.to_string(), span)
        });
        let bars: Vec<_> = of_vm.chain(of_findings).filter(|(.., span)| span.from <= at).collect();

        let times = || bars.iter().flat_map(|(.., span)| [span.from, span.until]).filter(|&time| time <= at);
        let (from, last) = times().min().zip(times().max())?;
        let axis = Axis { from, to: last + (last.since(from) / 4).max(Duration::from_mins(1)) };
        let mut lanes: Vec<(String, Vec<Drawn>)> = Vec::new();
        for (lane, class, label, span) in bars {
            let span = if span.until <= at { span } else { Span::onward(span.from) };
            let left = axis.place(span.from);
            let drawn = Drawn { class, label, span, left, width: (axis.place(span.until) - left).max(NARROWEST) };
            match lanes.iter_mut().find(|(name, _)| *name == lane) {
                Some((_, bars)) => bars.push(drawn),
                None => lanes.push((lane, vec![drawn])),
            }
        }
        Some(Self { axis, lanes })
    }
}
