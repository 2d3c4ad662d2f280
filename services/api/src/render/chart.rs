//! The balance over time, stacked, with the number of VMs that were wanted.

use app::Headcount;
use askama::Template;
use model::{Standing, Time};
use strum::VariantArray;

use super::axis::Axis;

#[derive(Template)]
#[template(path = "chart.html")]
pub struct Chart {
    axis: Axis,
    /// Each line's place from the top, in per cent, and its count.
    grid: [(u8, u64); 3],
    /// The outline of each standing that any VM had, stacked on those before it; the tallest first.
    areas: Vec<(Standing, String)>,
    alive: String,
    wanted: String,
    most_alive: u64,
    cursor: Option<f64>,
}

impl Chart {
    pub fn new(census: &[Headcount], from: Time, to: Time, cursor: Option<Time>) -> Self {
        let axis = Axis { from, to };
        let top = round_up(census.iter().map(|headcount| headcount.alive.max(headcount.wanted)).max().unwrap_or(0));
        let line = |count: &dyn Fn(&Headcount) -> u64| {
            let height = |headcount| 100.0 - 100.0 * count(headcount) as f64 / top as f64;
            let steps = census
                .iter()
                .skip(1)
                .map(|headcount| format!("H{}V{:.2}", axis.place(headcount.at), height(headcount)));
            format!("M0 {:.2}{}H100", census.first().map_or(100.0, height), String::from_iter(steps))
        };
        let area = |(index, &standing): (usize, &Standing)| {
            let stacked =
                |headcount: &Headcount| headcount.balance.by_standing()[..=index].iter().map(|(_, vms)| vms).sum();
            census
                .iter()
                .any(|headcount| headcount.balance.by_standing()[index].1 > 0)
                .then(|| (standing, line(&stacked) + "V100H0Z"))
        };
        Self {
            axis,
            grid: [(0, top), (50, top / 2), (100, 0)],
            areas: Standing::VARIANTS.iter().enumerate().rev().filter_map(area).collect(),
            alive: line(&|headcount| headcount.alive),
            wanted: line(&|headcount| headcount.wanted),
            most_alive: census.iter().map(|headcount| headcount.alive).max().unwrap_or(0),
            cursor: cursor.map(|at| axis.place(at)),
        }
    }
}

/// A round number above this one, whose half is whole.
fn round_up(number: u64) -> u64 {
    (number + 1)
        .next_multiple_of(2 * 10_u64.pow(number.max(1).ilog10().saturating_sub(1)).max(if number > 10 { 5 } else { 1 }))
}
