//! Folds a VM's events into its lives.

use std::sync::Arc;
use std::time::Duration;

use model::classify::{Classifier, IdReuse, Origin};
use model::validity::LARGEST_OFFSET;
use model::{Place, Span, Time, VmId, event, known};
use proto::Event;

use super::end::End;
use super::life::{Life, Revival};
use super::presence::{Presence, Statement};
use super::split::split;
use super::vm_event::{is_soft_deletion, shows_alive, shows_ended};
use super::vm_version::{SAME_MOMENT, versions};

/// How long a provider may go on listing a VM as alive once it has ended.
pub(super) const LISTING_LAG: Duration = Duration::from_mins(5);

/// There is always one: a VM that no provider has shown has no history, but claims can still point at it.
///
/// They have only the ends that were stated. Give each its `listings`, and then call [`infer_ends`].
pub fn lives(classifier: &dyn Classifier, id: &VmId, whole: Presence) -> Vec<Life> {
    let statements = whole.statements();
    let id_reuse = classifier.vm_traits(id).id_reuse;
    if id_reuse == IdReuse::Never {
        return vec![life(classifier, id, Span::ALWAYS, statements, whole)];
    }

    let mut per_life = split(&statements, lease_tags(id_reuse)).into_iter().peekable();
    let mut lives: Vec<Life> = Vec::new();
    while let Some(statements) = per_life.next() {
        let next_start = per_life.peek().and_then(|next| next.first());
        let from = lives.last().map_or(Time::MIN, |last| last.window.until);
        let window = Span::new(from, next_start.map_or(Time::MAX, |start| start.at));
        let successor =
            next_start.and_then(|start| whole.first_seen(Span::instant(start.at), |event| event.id == start.event.id));
        let presence = whole.of_life(&statements, window);
        let life = life(classifier, id, window, statements, presence);
        lives.push(Life { number: lives.len(), successor, has_unknown_zone: has_unknown_zone(&whole, window), ..life });
    }
    lives
}

/// Ends the lives that a complete listing lacks, and those whose id has been handed out again.
///
/// `other_sign` gives the last time that anything but the provider showed a life alive.
pub fn infer_ends(lives: &mut [Life], other_sign: impl Fn(&Life) -> Option<Time>) {
    for number in 0..lives.len() {
        let (earlier, later) = lives.split_at_mut(number);
        let life = &mut later[0];
        if life.end.is_none() && life.is_shown() {
            life.end = life.missed(life.born, || other_sign(life));
        }
        life.has_inherited_tags = earlier.last().is_some_and(|before| has_lease_tags_of(life, before));
        if let (None, Some(successor)) = (&life.end, &life.successor) {
            let last_sign = life.presence.last_seen(Time::MAX, |_| true).unwrap_or(life.born);
            life.end = Some(End::inferred(successor.clone(), last_sign));
        }
    }
}

fn life(classifier: &dyn Classifier, id: &VmId, window: Span, statements: Vec<Statement>, presence: Presence) -> Life {
    let launch = launch(&statements);
    let actor = launch.as_ref().and_then(|launch| launch.actor.as_ref());
    let launched_at = launched_at(&statements);
    let first_heard = statements.iter().find(|statement| !event::is_taint(&statement.event)).map(|first| first.at);
    let born = launched_at.into_iter().chain(first_heard).min().unwrap_or(Time::MAX).max(window.from);

    let revival = revival(&statements, &presence);
    let is_withdrawn = |statement: &Statement| {
        revival.as_ref().is_some_and(|revival| statement.at <= revival.last_end) && shows_ended(&statement.event)
    };
    let versions = versions(classifier, id, actor, born, statements.iter().filter(|said| !is_withdrawn(said)));
    let first_origin = |fits: fn(&Origin) -> bool| {
        versions.values().map(|version| &version.origin).find(|origin| fits(origin)).cloned()
    };
    let place = place(&statements);
    let mut life = Life {
        id: id.clone(),
        traits: classifier.vm_traits(id),
        number: 0,
        window,
        born,
        launched_at,
        launcher: actor.map(|actor| classifier.launcher(actor)),
        launch,
        scope: classifier.scope(id, &place),
        place,
        statements,
        first_with_cluster: first_origin(|origin| origin.cluster.is_some()),
        first_with_group: first_origin(|origin| origin.group.is_some()),
        versions,
        end: None,
        revival,
        has_inherited_tags: false,
        has_unknown_zone: has_unknown_zone(&presence, window),
        listings: Vec::new(),
        presence,
        successor: None,
    };
    life.end = stated_end(&life);
    life
}

fn has_unknown_zone(presence: &Presence, window: Span) -> bool {
    let nearby = Span::new(window.from - LARGEST_OFFSET, window.until + LARGEST_OFFSET);
    presence.events.iter().any(|event| event.zone_unknown && nearby.contains(event::time(event)))
}

/// A service that acts for someone logs the launch too, but says less about who wanted it.
fn launch(statements: &[Statement]) -> Option<Arc<Event>> {
    let launches = statements.iter().map(|statement| &statement.event).filter(|event| event::is_launch(event));
    let vagueness = |event: &&Arc<Event>| match &event.actor {
        Some(actor) if actor.invoked_by.is_empty() => 0,
        Some(_) => 1,
        None => 2,
    };
    launches.min_by_key(vagueness).cloned()
}

fn launched_at(statements: &[Statement]) -> Option<Time> {
    let launches = statements.iter().filter(|statement| event::is_launch(&statement.event)).map(|launch| launch.at);
    let recorded = statements.iter().filter_map(|statement| event::vm_record(&statement.event)?.launched_at);
    launches.chain(recorded.map(Time::from)).min()
}

pub(super) fn place(statements: &[Statement]) -> Place {
    let first = |field: fn(&proto::Place) -> &str| {
        statements.iter().find_map(|statement| known(field(statement.event.place.as_ref()?))).map(String::from)
    };
    Place {
        account: first(|place| &place.account),
        region: first(|place| &place.region),
        network: first(|place| &place.network),
    }
}

/// The earliest statement gives its time, and who ended it.
fn stated_end(life: &Life) -> Option<End> {
    let span = life.since_revival();
    let evidence = life.presence.first_seen(span, shows_ended)?;
    let endings = || life.statements.iter().filter(|said| span.contains(said.at) && shows_ended(&said.event));
    let recorded = endings().filter_map(|ending| event::vm_record(&ending.event)?.ended_at).map(Time::from);
    let at = recorded.filter(|&at| at >= life.born.max(span.from)).fold(evidence.at, Time::min);
    let mut first_endings = endings().take_while(|ending| ending.at <= at + SAME_MOMENT);
    let by = first_endings.find_map(|ending| event::principal(&ending.event)).map(String::from);
    Some(End { at, last_sign: at, evidence, is_stated: true, by })
}

/// The provider's later word wins: a listing well after an end, or the restoring of a soft-deleted VM.
fn revival(statements: &[Statement], presence: &Presence) -> Option<Revival> {
    let is_listed_alive = |event: &Event| event::is_shared(event) && shows_alive(event);
    for Statement { at, event: ending } in statements.iter().rev().filter(|said| shows_ended(&said.event)) {
        let mut evidence = presence.first_dated(Span::onward((*at + LISTING_LAG).next()), is_listed_alive);
        if is_soft_deletion(ending) {
            // A listing may lag behind a notification, but not behind an earlier listing.
            let is_restored =
                |event: &Event| shows_alive(event) && (!event::is_shared(event) || event::is_shared(ending));
            evidence = presence.first_dated(Span::onward(at.next()), is_restored).or(evidence);
        }
        if let Some(evidence) = evidence {
            // Several listings in a row may have shown that end.
            let last_shown = presence.last_seen(evidence.at, |event| event.id == ending.id);
            return Some(Revival { last_end: last_shown.into_iter().fold(*at, Time::max), evidence });
        }
    }
    None
}

fn lease_tags(id_reuse: IdReuse) -> &'static [&'static str] {
    if let IdReuse::Slot(tags) = id_reuse { tags } else { &[] }
}

fn has_lease_tags_of(life: &Life, before: &Life) -> bool {
    let keys = lease_tags(life.traits.id_reuse);
    let (old, new) = (&before.versions.last().tags, &life.last_alive_version().tags);
    keys.iter().any(|key| old.get(key).is_some()) && keys.iter().all(|key| old.get(key) == new.get(key))
}

#[cfg(test)]
mod tests {
    use crate::link::stated_lives;
    use crate::testing::{History, vm_id};

    /// Such as `08:00-09:00, 10:00-`.
    fn lives_of(vm: &str, history: History) -> String {
        let id = vm_id(vm);
        let lives = history.fold().load(|loader| async move { stated_lives(&loader, &id).await });
        let clock = |time: model::Time| time.finite().map(|time| time.format("%H:%M")).unwrap_or_default();
        let spans = lives.iter().map(|life| format!("{}-{}", clock(life.born), clock(life.alive().until)));
        Vec::from_iter(spans).join(", ")
    }

    #[test]
    fn a_vm_ends_by_its_providers_last_word() {
        let (launched, ended) = (|| History::of("a"), || History::of("a").terminate("09:00", "a"));
        for (why, history, lives) in [
            ("silence ends nothing", launched(), "08:00-"),
            ("a stated end", ended(), "08:00-09:00"),
            ("the earliest statement gives the time", ended().terminate("09:01", "a"), "08:00-09:00"),
            ("a listing may lack what has just been made", launched().list_vms("08:04", &[]), "08:00-"),
            ("a later one that lacks it ends it", launched().list_vms("08:05", &[]), "08:00-08:05"),
            ("unless it is seen again", launched().list_vms("08:30", &[]).list_vms("09:00", &["a"]), "08:00-"),
            ("a listing may lag behind an end", ended().list_vms("09:04", &["a"]), "08:00-09:00"),
            ("a later one withdraws the end", ended().list_vms("09:06", &["a"]), "08:00-"),
        ] {
            assert_eq!(lives_of("a", history), lives, "{why}");
        }
    }

    #[test]
    fn an_id_that_is_handed_out_again_has_several_lives() {
        let launched = || History::of("slot");
        for (why, history, lives) in [
            ("a repeated launch", launched().launch("08:01", "slot"), "08:00-"),
            (
                "a launch after its end",
                launched().terminate("09:00", "slot").launch("10:00", "slot"),
                "08:00-09:00, 10:00-",
            ),
            (
                "another holder",
                launched().launch_as("10:00", "slot", "controller", &[("cluster", "test")]),
                "08:00-10:00, 10:00-",
            ),
        ] {
            assert_eq!(lives_of("slot", history), lives, "{why}");
        }
    }
}
