//! Properties, over random histories. They need not make sense: the ledger must agree with itself on any set of events.

use std::collections::HashMap;
use std::time::Duration;

use model::Time;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proto::Event;
use serde_json::{Value, json};

use crate::harness::{Embedded, Json, at, block_on, seeded};
use crate::sources::aws::{self, Instance};
use crate::sources::juju::{self, Model};
use crate::sources::kubernetes::{self, audit, deleting, machine, machine_set, node, not_ready, tainted};
use crate::sources::maas;

const VMS: usize = 8;
const HOURS_OF_RECORDING: usize = 8;

/// One import, and whether it is then retracted.
#[derive(Clone, Debug)]
struct Import {
    content: Value,
    query: String,
    is_mistake: bool,
}

/// Few distinct times, so that ties are common.
fn time() -> impl Strategy<Value = Time> {
    (0..30_u64).prop_map(|step| at("08:00") + Duration::from_mins(5 * step))
}

fn name(number: usize) -> String {
    format!("prod-worker-x7k2{}", b"bcdfghj"[number % 7] as char)
}

fn instance(number: usize) -> Instance {
    let launched_at = at("08:00") + Duration::from_mins(number as u64);
    Instance {
        address: format!("10.0.0.{}", number % 5),
        ..Instance::of_machine(&format!("i-{number}"), launched_at, &name(number))
    }
}

fn call() -> impl Strategy<Value = Value> {
    (0..VMS, time(), 0..12).prop_map(|(number, at, sort)| match (sort, instance(number)) {
        (0 | 1, vm) => vm.termination(at),
        (2, vm) => vm.state_change("StopInstances", at, "stopping"),
        (3, vm) => vm.state_change("StartInstances", at, "pending"),
        (4, vm) => vm.tagging("CreateTags", at, json!([{"key": "Name", "value": name(number + 1)}])),
        (5, vm) => vm.tagging("DeleteTags", at, json!([{"key": "Name"}])),
        (6, _) if number == 0 => aws::cluster_deletion("prod", at),
        (_, vm) => vm.launch(),
    })
}

fn object() -> impl Strategy<Value = Value> {
    (0..VMS, 0..11).prop_map(|(number, sort)| {
        let Instance { launched_at, address, .. } = instance(number);
        let machine = |provider_id: &str| machine(&name(number), launched_at, provider_id);
        let node = |provider_id: &str| node(&format!("node-{number}"), launched_at, provider_id);
        let own = instance(number).provider_id();
        match sort {
            0 => machine(""),
            1 => machine(&instance((number + 1) % VMS).provider_id()),
            2 => deleting(&machine(&own), launched_at),
            3 => node("").with(json!({"status": {"addresses": [{"address": address}]}})),
            4 => tainted(&not_ready(&node(&own)), "node.kubernetes.io/unreachable"),
            5 => machine_set("prod-worker", at("07:00"), number % 3),
            6..9 => machine(&own),
            _ => node(&own),
        }
    })
}

/// Two models of one name and one of another, which share three slots.
fn on_maas() -> impl Strategy<Value = Value> {
    const MODELS: [Model; 3] = [Model::new("core", 1), Model::new("core", 2), Model::new("edge", 3)];
    let slot = |number: usize| format!("slot{number}x");
    let machines = prop::collection::btree_map(0..3_usize, (0..4_usize, 0..3_usize), 1..=3);
    let statuses = select(vec!["Allocated", "Deployed", "Releasing", "Ready"]);
    prop_oneof![
        machines.clone().prop_map(move |slots| {
            let machine = |(number, (model, machine)): (usize, (usize, usize))| match MODELS.get(model) {
                Some(model) => maas::deployed(&slot(number), &model.tags(machine)),
                None => maas::ready(&slot(number)),
            };
            slots.into_iter().map(machine).collect()
        }),
        (select(&MODELS[..]), machines, time()).prop_map(move |(model, machines, since)| {
            let id = |held: usize| if held == 3 { "pending".into() } else { slot(held) };
            model.status(
                &machines
                    .into_iter()
                    .map(|(number, (held, _))| (number, juju::machine(&id(held), since)))
                    .collect::<Vec<_>>(),
            )
        }),
        prop::sample::subsequence(&MODELS[..], 1..=3).prop_map(|models| juju::models(&models)),
        (0..3_usize, 0..9_u64, time(), statuses).prop_map(move |(number, id, at, status)| maas::status_change(
            id,
            &slot(number),
            at,
            status
        )),
    ]
}

fn import() -> impl Strategy<Value = Import> {
    let state = select(vec!["running", "running", "running", "running", "stopped", "shutting-down", "terminated"]);
    let described = prop::collection::btree_map(0..VMS, state, 4..=VMS).prop_map(|states| {
        let instances: Vec<_> = states.into_iter().map(|(number, state)| instance(number).now(state)).collect();
        aws::describe(&instances.iter().collect::<Vec<_>>())
    });
    let verb = select(vec!["create", "update", "delete"]);
    let content = prop_oneof![
        prop::collection::vec(call(), 1..6).prop_map(Value::from),
        described,
        prop::collection::vec(object(), 1..8).prop_map(|objects| kubernetes::list(&objects.iter().collect::<Vec<_>>())),
        (verb, time(), object()).prop_map(|(verb, at, object)| audit(verb, at, &object)),
        on_maas(),
        on_maas(),
    ];
    (content, time(), prop::bool::weighted(0.8), prop::bool::weighted(0.1)).prop_map(
        |(content, at, complete, is_mistake)| Import {
            content,
            query: format!("cluster=prod&observed_at={at}&complete={complete}"),
            is_mistake,
        },
    )
}

async fn play(imports: impl Iterator<Item = &Import>) -> Embedded {
    let ledger = Embedded::new().await;
    let mut mistakes = Vec::new();
    for import in imports {
        let report = ledger.import(import.content.to_string(), &import.query).await;
        assert_eq!(report.errors, []);
        mistakes.extend(report.batch.filter(|_| import.is_mistake));
    }
    for batch in mistakes {
        ledger.post(&format!("/v1/retract?batch={batch}")).await;
    }
    ledger
}

async fn answers(ledger: &Embedded, times: &[Time]) -> Vec<Value> {
    answers_with(ledger, times, "").await
}

async fn answers_with(ledger: &Embedded, times: &[Time], parameters: &str) -> Vec<Value> {
    let mut answers = Vec::new();
    for at in times.iter().chain([&at("23:00")]) {
        let mut leaks = ledger.get(&format!("/v1/leaks?all=true&at={at}{parameters}")).await;
        let vms = ledger.get(&format!("/v1/vms?at={at}{parameters}")).await;
        for id in vms.column("id") {
            answers.push(ledger.get(&format!("/v1/vms/{id}?at={at}{parameters}")).await);
        }
        for (standing, count) in leaks["balance"].as_object().unwrap() {
            assert_eq!(
                *count,
                vms.column("standing").iter().filter(|&it| it == standing).count(),
                "{standing} at {at}"
            );
        }
        let claims = ledger.get(&format!("/v1/claims?at={at}{parameters}")).await;
        answers.extend([leaks["items"].take(), leaks["balance"].take(), vms, claims]);
    }
    answers
}

/// Has each batch recorded at some time of the day after, whatever the order in which they came.
fn rerecord(events: &mut [Event], dice: &[Index]) {
    let (mut dice, mut times) = (dice.iter().cycle(), HashMap::new());
    for event in events {
        let key = if event.batch.is_empty() { event.subject.clone() } else { event.batch.clone() };
        let hours = *times.entry(key).or_insert_with(|| dice.next().unwrap().index(HOURS_OF_RECORDING));
        event.recorded_at = Some(recording_time(if model::event::is_shared(event) { 0 } else { hours }).into());
    }
}

fn recording_time(hours: usize) -> Time {
    at("00:00") + Duration::from_hours(24 + hours as u64)
}

/// The events with some repeated, in another order, and cut into blocks.
fn scramble(events: &[Event], dice: &[Index]) -> Vec<Vec<Event>> {
    let mut dice = dice.iter().cycle();
    let mut roll = |sides| dice.next().unwrap().index(sides);
    let mut scrambled = Vec::new();
    for event in events {
        for _ in 0..=usize::from(roll(4) == 0) {
            scrambled.insert(roll(scrambled.len() + 1), event.clone());
        }
    }
    let mut blocks = Vec::new();
    while !scrambled.is_empty() {
        blocks.push(scrambled.split_off(scrambled.len().saturating_sub(1 + roll(12))));
    }
    blocks
}

proptest! {
    #![proptest_config(seeded(20))]

    #[test]
    fn any_order_duplication_and_batching_of_events_gives_the_same_answers(
        imports in prop::collection::vec(import(), 6..24),
        dice in prop::collection::vec(any::<Index>(), 101),
        times in prop::array::uniform2(time()),
    ) {
        block_on(async {
            let original = play(imports.iter()).await;
            let scrambled = Embedded::new().await;
            for block in scramble(&original.events().await, &dice) {
                scrambled.append(block).await;
                // A query folds what has arrived.
                scrambled.get("/v1/claims").await;
            }
            assert_eq!(answers(&scrambled, &times).await, answers(&original, &times).await);
            assert_eq!(scrambled.post("/v1/verify").await["differences"], json!([]));
        });
    }

    #[test]
    fn the_incremental_store_equals_a_fresh_fold_at_any_time(
        imports in prop::collection::vec(import(), 6..36),
        times in prop::array::uniform3(time()),
    ) {
        block_on(async {
            let incremental = play(imports.iter()).await;
            let fresh = Embedded::new().await;
            fresh.append(incremental.events().await).await;
            assert_eq!(answers(&incremental, &times).await, answers(&fresh, &times).await);
            assert_eq!(incremental.post("/v1/verify").await["differences"], json!([]));
        });
    }

    #[test]
    fn what_was_known_at_a_time_is_what_the_events_recorded_by_then_give(
        imports in prop::collection::vec(import(), 6..36),
        dice in prop::collection::vec(any::<Index>(), 101),
        hours in prop::array::uniform2(0..HOURS_OF_RECORDING),
        time in time(),
    ) {
        block_on(async {
            let mut events = play(imports.iter()).await.events().await;
            rerecord(&mut events, &dice);
            let whole = Embedded::new().await;
            for block in events.chunks(40) {
                whole.append(block.to_vec()).await;
                whole.get("/v1/claims").await;
            }
            for known_at in hours.map(recording_time) {
                let (then, parameter) = (Embedded::new().await, format!("&known_at={known_at}"));
                then.append(events.iter().filter(|event| event.recorded_at.map(Time::from) <= Some(known_at)).cloned().collect()).await;
                assert_eq!(answers_with(&whole, &[time], &parameter).await, answers(&then, &[time]).await);
                let replay = format!("/v1/replay?from={}&to={}{parameter}", at("07:00"), at("12:00"));
                assert_eq!(whole.get(&replay).await, then.get(&replay).await);
            }
        });
    }

    #[test]
    fn a_retracted_import_leaves_no_trace(imports in prop::collection::vec(import(), 6..36), time in time()) {
        block_on(async {
            let corrected = play(imports.iter()).await;
            let faultless = play(imports.iter().filter(|import| !import.is_mistake).rev()).await;
            assert_eq!(answers(&corrected, &[time]).await, answers(&faultless, &[time]).await);
        });
    }
}
