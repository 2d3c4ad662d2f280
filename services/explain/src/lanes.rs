//! A VM's history as bars over time.

use std::collections::BTreeSet;

use engine::fold::Life;
use engine::link::{Binding, LinkedVm};
use model::{Intervals, Segments, Span, State, segments};

use crate::wording::claim_label;

#[derive(Clone, Debug, PartialEq)]
pub struct Bar {
    pub kind: LaneKind,
    /// What its lane is called.
    pub lane: String,
    pub label: String,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum LaneKind {
    State,
    Claim,
    Taint,
}

/// Its states, each claim that held it, and each taint of its Nodes; over all its lives.
pub fn bars(lives: &[LinkedVm]) -> Vec<Bar> {
    let bindings = || lives.iter().flat_map(|vm| &vm.bindings);
    let state_bar = |(span, state): (Span, State)| Bar {
        kind: LaneKind::State,
        lane: "State".into(),
        label: state.to_string(),
        span,
    };
    let states = lives.iter().flat_map(|vm| states(&vm.life)).map(state_bar);
    states.chain(bindings().flat_map(phases)).chain(bindings().flat_map(taints)).collect()
}

pub fn states(life: &Life) -> Segments<State> {
    segments(life.window.starting(life.born), |now| Some(life.state_at(now)))
}

fn phases(Binding { claim, span, .. }: &Binding) -> Vec<Bar> {
    let phases = segments(*span, |now| Some(claim.at(now).phase().unwrap_or("holds it")));
    let lane = claim_label(&claim.summary());
    phases
        .into_iter()
        .map(|(span, phase)| Bar { kind: LaneKind::Claim, lane: lane.clone(), label: phase.into(), span })
        .collect()
}

fn taints(Binding { claim, span, .. }: &Binding) -> Vec<Bar> {
    let taints: BTreeSet<(&str, &str)> = claim.all_taints().map(|taint| (&*taint.key, &*taint.effect)).collect();
    let mut bars = Vec::new();
    for (key, effect) in taints {
        for seen in Intervals::when(*span, |now| claim.at(now).taint(key, effect).is_some()).spans() {
            let since = claim.at(seen.from).taint(key, effect).map_or(seen.from, |taint| taint.since);
            bars.push(Bar {
                kind: LaneKind::Taint,
                lane: format!("Taint {key}"),
                label: effect.into(),
                span: Span::new(since, seen.until),
            });
        }
    }
    bars
}
