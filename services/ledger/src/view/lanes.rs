//! A VM's history as bars over time.

use std::collections::BTreeSet;

use serde::Serialize;

use super::State;
use crate::fold::{Case, Hold};
use crate::spans::{spans_where, stretches};
use crate::{Inquiry, Known, Span, Subject};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Bar {
    pub kind: LaneKind,
    /// What its lane is called.
    pub lane: String,
    pub label: String,
    #[serde(flatten)]
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum LaneKind {
    State,
    Claim,
    Taint,
}

/// Its states, each claim's hold on it, and each taint of its Nodes; over all its lives.
pub fn bars(inquiry: &Inquiry, vm: &Subject) -> Known<Vec<Bar>> {
    let lives = Case::lives(inquiry, vm)?;
    let holds = || lives.iter().flat_map(|case| &case.holds);
    let states = lives.iter().flat_map(states).map(|(span, state)| Bar {
        kind: LaneKind::State,
        lane: "State".into(),
        label: state.to_string(),
        span,
    });
    Ok(states.chain(holds().flat_map(phases)).chain(holds().flat_map(taints)).collect())
}

pub(super) fn states(case: &Case) -> Vec<(Span, State)> {
    stretches(case.vm.window.starting(case.vm.born), case.changes(), |at| Some(case.vm.state_at(at)))
}

fn phases(Hold { claim, span, .. }: &Hold) -> Vec<Bar> {
    let phase = |at| Some(claim.at(at).record.phase.as_str()).filter(|phase| !phase.is_empty()).or(Some("holds it"));
    let bar =
        |(span, phase): (Span, &str)| Bar { kind: LaneKind::Claim, lane: claim.label(), label: phase.into(), span };
    stretches(*span, claim.history.changes(), phase).into_iter().map(bar).collect()
}

fn taints(Hold { claim, span, .. }: &Hold) -> Vec<Bar> {
    let stains = || claim.history.steps().flat_map(|(_, version)| &version.taints);
    let taints: BTreeSet<_> = stains().map(|stain| (&stain.taint.key, &stain.taint.effect)).collect();
    let mut bars = Vec::new();
    for (key, effect) in taints {
        let stain = |at| claim.at(at).taints.iter().find(|it| (&it.taint.key, &it.taint.effect) == (key, effect));
        for seen in spans_where(*span, claim.history.changes(), |at| stain(at).is_some()) {
            let span = Span::new(stain(seen.from).map_or(seen.from, |stain| stain.since), seen.until);
            bars.push(Bar { kind: LaneKind::Taint, lane: format!("Taint {key}"), label: effect.clone(), span });
        }
    }
    bars
}
