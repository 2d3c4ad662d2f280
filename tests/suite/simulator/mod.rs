//! A seeded fleet, written in its sources' real formats and imported as it happens.
//!
//! The simulator plans each VM's and each claim's life, so it knows the truth, and it uses none of the ledger's rules.
//! `SEEDS=100..200` chooses the seeds.

mod faults;
mod feeds;
mod fleet;
mod harm;
mod judge;
mod life;
mod listings;
mod lookalikes;
mod reads;
mod records;
mod resources;
mod score;
mod stories;

use std::ops::Range;
use std::path::Path;
use std::sync::Mutex;

use fastrand::Rng;

use crate::harness::{Embedded, Json, block_on};
use feeds::{Clock, Conditions, Delivery};
use fleet::MINUTE;
use judge::Judge;
use score::Score;

/// Each seed plays one of these.
const WORLDS: [World; 6] = [
    World { has_faults: false, has_lookalikes: false, has_namesakes: false, conditions: Conditions::Good },
    World { has_faults: true, has_lookalikes: true, has_namesakes: true, conditions: Conditions::Good },
    World { has_faults: false, has_lookalikes: true, has_namesakes: true, conditions: Conditions::Bad },
    World { has_faults: true, has_lookalikes: true, has_namesakes: true, conditions: Conditions::Bad },
    World { has_faults: true, has_lookalikes: true, has_namesakes: false, conditions: Conditions::Good },
    World { has_faults: true, has_lookalikes: true, has_namesakes: false, conditions: Conditions::Bad },
];

#[derive(Clone, Copy, Debug)]
struct World {
    has_faults: bool,
    has_lookalikes: bool,
    /// With them come moves and copies.
    has_namesakes: bool,
    conditions: Conditions,
}

impl World {
    /// Nothing is wrong or looks it, and every read is complete and timely.
    fn is_calm(self) -> bool {
        !self.has_faults && !self.has_lookalikes && !self.has_namesakes && self.conditions == Conditions::Good
    }
}

/// A twin is given the same files, and must have the same findings and balance after each.
pub async fn play(seed: u64, twin: Option<&Embedded>) -> Score {
    // Successive seeds differ in both, and every stack has met every world after six rounds.
    let (round, stack) = (seed as usize / stories::STACKS.len(), seed as usize % stories::STACKS.len());
    let (mut rng, world) = (Rng::with_seed(seed), WORLDS[(round + stack) % WORLDS.len()]);
    let fleet = stories::plan(&mut rng, world, stack);
    let ledger = Embedded::new().await;
    let (mut judge, mut last_plan) = (Judge::new(&fleet, world), (0, String::new()));
    for delivery in feeds::deliveries(&mut rng, &fleet, world.conditions) {
        let counts = deliver(&ledger, &delivery).await;
        let leaks = ledger.get("/v1/leaks?limit=1000").await;
        judge.see(&delivery, &leaks);
        if let Some(twin) = twin {
            assert_eq!(deliver(twin, &delivery).await, counts, "seed {seed}");
            let its = twin.get("/v1/leaks?limit=1000").await;
            assert_eq!((&its["items"], &its["balance"]), (&leaks["items"], &leaks["balance"]), "seed {seed}");
        }

        // A plan that names its findings withholds the least. It is made when they change, and every few minutes.
        let confirmed = leaks.items().iter().filter(|it| it["confidence"] == "confirmed" && it["parent"].is_null());
        let named: String = confirmed.map(|finding| format!("&finding={}", finding["id"].text())).collect();
        if !named.is_empty() && (named != last_plan.1 || delivery.arrives_at > last_plan.0 + 5 * MINUTE) {
            // No clock is further ahead.
            let at = Clock::TRUE.shows(delivery.arrives_at + feeds::DRIFT);
            judge.see_plan(&ledger.get(&format!("/v1/plan?limit=1000&at={at}{named}")).await);
            last_plan = (delivery.arrives_at, named);
        }
    }
    if let Some(folder) = std::env::var_os("KEEP_LEDGER") {
        ledger.copy_to(&Path::new(&folder).join(seed.to_string())).await;
    }
    judge.score(seed)
}

/// Returns how many events were new, and how many were not.
async fn deliver(ledger: &Embedded, delivery: &Delivery) -> (Option<u64>, Option<u64>) {
    let Some(content) = &delivery.content else {
        ledger.post(&format!("/v1/retire?{}", delivery.query)).await;
        return (None, None);
    };
    let report = ledger.import(content.as_str(), &delivery.query).await;
    assert!(report.errors.is_empty() || delivery.is_damaged, "{}: {report:?}", delivery.query);
    (report.events, report.duplicates)
}

fn seeds() -> Range<u64> {
    let chosen = std::env::var("SEEDS").unwrap_or_else(|_| "0..57".into());
    let (from, to) = chosen.split_once("..").expect("SEEDS is a range, such as 0..1000");
    from.parse().unwrap()..to.parse().unwrap()
}

#[test]
fn no_false_leak_is_confirmed_no_command_harms_and_every_fault_is_found_and_closes() {
    let (seeds, total) = (Mutex::new(seeds()), Mutex::new(Score::default()));
    let next = || seeds.lock().unwrap().next();
    std::thread::scope(|threads| {
        for _ in 0..=std::thread::available_parallelism().unwrap().get() {
            threads.spawn(|| {
                while let Some(seed) = next() {
                    let score = block_on(play(seed, None));
                    total.lock().unwrap().add(score);
                }
            });
        }
    });
    let total = total.into_inner().unwrap();
    println!("{total}");
    assert!(total.failures.is_empty(), "{}", total.failures.join("\n"));
    assert!(10 * total.confirmed_orphans >= 9 * total.orphans, "too few orphans are confirmed");
}
