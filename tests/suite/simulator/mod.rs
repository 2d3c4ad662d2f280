//! A seeded fleet, written in its sources' real formats and imported as it happens.
//!
//! The simulator plans each VM's and each claim's life, so it knows the truth, and it uses none of the ledger's rules.
//! `SEEDS=100..200` chooses the seeds.

mod feeds;
mod fleet;
mod judge;
mod listings;
mod records;
mod stories;

use std::ops::Range;
use std::sync::Mutex;

use fastrand::Rng;

use crate::harness::{Embedded, block_on};
use feeds::Conditions;
use judge::{Judge, Score};

/// Each seed plays one of these, in turn.
const WORLDS: [World; 4] = [
    World { has_faults: false, has_namesakes: false, conditions: Conditions::Good },
    World { has_faults: true, has_namesakes: true, conditions: Conditions::Good },
    World { has_faults: false, has_namesakes: true, conditions: Conditions::Bad },
    World { has_faults: true, has_namesakes: true, conditions: Conditions::Bad },
];

#[derive(Clone, Copy, Debug)]
struct World {
    has_faults: bool,
    has_namesakes: bool,
    conditions: Conditions,
}

/// A twin is given the same files, and must have the same findings and balance after each.
pub async fn play(seed: u64, twin: Option<&Embedded>) -> Score {
    let (mut rng, world) = (Rng::with_seed(seed), WORLDS[seed as usize % WORLDS.len()]);
    let fleet = stories::plan(&mut rng, world, seed as usize / WORLDS.len());
    let ledger = Embedded::new().await;
    let mut judge = Judge::new(&fleet, !world.has_faults && !world.has_namesakes);
    for delivery in feeds::deliveries(&mut rng, &fleet, world.conditions) {
        let report = ledger.import(delivery.content.clone(), &delivery.query).await;
        assert!(report.errors.is_empty() || delivery.is_damaged, "seed {seed}: {report:?}");
        let leaks = ledger.get("/v1/leaks?limit=1000").await;
        judge.see(&delivery, &leaks);
        if let Some(twin) = twin {
            let its_report = twin.import(delivery.content, &delivery.query).await;
            let its = twin.get("/v1/leaks?limit=1000").await;
            assert_eq!((its_report.events, its_report.duplicates), (report.events, report.duplicates), "seed {seed}");
            assert_eq!((&its["items"], &its["balance"]), (&leaks["items"], &leaks["balance"]), "seed {seed}");
        }
    }
    if let Some(folder) = std::env::var_os("KEEP_LEDGER") {
        ledger.copy_to(folder.as_ref()).await;
    }
    judge.score(seed)
}

fn seeds() -> Range<u64> {
    let chosen = std::env::var("SEEDS").unwrap_or_else(|_| "0..60".into());
    let (from, to) = chosen.split_once("..").expect("SEEDS is a range, such as 0..1000");
    from.parse().unwrap()..to.parse().unwrap()
}

#[test]
fn no_false_leak_is_confirmed_and_every_fault_is_found() {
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
}
