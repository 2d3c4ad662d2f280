//! A VM's history, by its provider's word alone.

use std::collections::BTreeSet;
use std::time::Duration;

use proto::{Change, Event, Place};

use super::presence::{End, Presence, Sight};
use crate::listing::VMS;
use crate::timeline::Timeline;
use crate::view::State;
use crate::vocabulary::{Description, Origin, Tags, Vocabulary};
use crate::{Inquiry, Known, Span, Subject, Time, event};

/// Sources that tell of one launch or one end disagree on its time by less than this.
const SAME_MOMENT: Duration = Duration::from_mins(1);

pub struct Vm<'w> {
    pub id: Subject,
    /// Its launch, else the first that was heard of it.
    pub born: Time,
    pub launched_at: Option<Time>,
    pub launch: Option<&'w Event>,
    pub place: Place,
    pub history: Timeline<Snapshot<'w>>,
    pub end: Option<End>,
    pub presence: Presence<'w>,
}

/// The VM at one time. An empty text is unknown.
#[derive(Clone, Default)]
pub struct Snapshot<'w> {
    pub state: State,
    pub tags: Tags<'w>,
    pub addresses: &'w [String],
    pub instance_type: &'w str,
    pub key_name: &'w str,
    pub origin: Origin,
    /// When it last came back from being stopped or in reserve.
    pub restarted_at: Option<Time>,
    name: &'w str,
    system_uuid: &'w str,
    lifecycle: &'w str,
}

impl<'w> Vm<'w> {
    /// A VM that no provider has shown has no history, but claims can still point at it.
    ///
    /// `other_sign` gives the last time that anything but the provider showed it alive.
    pub fn load(inquiry: &Inquiry<'w>, id: &Subject, other_sign: impl Fn() -> Known<Option<Time>>) -> Known<Self> {
        let presence = Presence::new(inquiry.dossier(id)?);
        let mut moments = presence.moments(inquiry)?;
        moments.retain(|(_, event)| !matches!(event.change, Some(Change::Tainted(_) | Change::Untainted(_))));

        let launches = || moments.iter().filter(|(_, event)| matches!(event.change, Some(Change::Allocated(_))));
        // A service that acts for someone logs the launch too, but says less about who wanted it.
        let launch = launches().map(|&(_, event)| event).min_by_key(|event| match &event.actor {
            Some(actor) => usize::from(!actor.invoked_by.is_empty()),
            None => 2,
        });
        let recorded = moments.iter().filter_map(|(_, event)| event::vm_record(event)?.launched_at).map(Time::from);
        let launched_at = launches().map(|&(at, _)| at).chain(recorded).min();
        let born = launched_at.into_iter().chain(moments.first().map(|&(at, _)| at)).min().unwrap_or(Time::NEVER);

        let place = place(&moments);
        let history = history(inquiry.vocabulary, id, launch, born, &moments);
        let mut vm = Self { id: id.clone(), born, launched_at, launch, place, history, end: None, presence };
        vm.end = match vm.stated_end(inquiry, &moments)? {
            None if vm.is_shown() => vm.missed(inquiry, born, other_sign)?,
            stated => stated,
        };
        Ok(vm)
    }

    pub fn missed(&self, inquiry: &Inquiry, born: Time, sign: impl Fn() -> Known<Option<Time>>) -> Known<Option<End>> {
        let scope = (inquiry.vocabulary.scope)(&self.id, &self.place);
        self.presence.missed(inquiry, VMS, scope.as_deref(), born, sign)
    }

    fn stated_end(&self, inquiry: &Inquiry, moments: &[(Time, &Event)]) -> Known<Option<End>> {
        let has_ended = |event: &Event| stated_state(event).is_some_and(|state| !state.is_alive());
        let Some(evidence) = self.presence.first_seen(inquiry, Span::ALWAYS, has_ended)? else { return Ok(None) };

        let endings = || moments.iter().filter(|(_, event)| has_ended(event));
        let recorded = endings().filter_map(|(_, event)| event::vm_record(event)?.ended_at).map(Time::from);
        let at = recorded.filter(|&at| at >= self.born).fold(evidence.at, Time::min);
        let by = endings().take_while(|(time, _)| *time <= at + SAME_MOMENT).find_map(|(_, it)| event::principal(it));
        Ok(Some(End { at, last_sign: at, evidence, stated: true, by: by.map(String::from) }))
    }

    pub fn is_shown(&self) -> bool {
        self.born < Time::NEVER
    }

    pub fn alive(&self) -> Span {
        Span::new(self.born, self.end.as_ref().map_or(Time::NEVER, |end| end.at))
    }

    pub fn at(&self, time: Time) -> &Snapshot<'w> {
        self.history.at(time)
    }

    pub fn state_at(&self, time: Time) -> State {
        match (self.at(time).state, &self.end) {
            (state, Some(end)) if end.at <= time && state.is_alive() => State::Terminated,
            (state, _) if self.alive().contains(time) && !state.is_alive() => State::Unknown,
            (state, _) => state,
        }
    }

    pub fn launched_by(&self) -> Option<&'w str> {
        self.launch.and_then(event::principal)
    }

    /// The first time within the span that the provider showed it alive.
    pub fn seen_alive(&self, inquiry: &Inquiry, span: Span) -> Known<Option<Sight>> {
        self.presence.first_seen(inquiry, span, shows_alive)
    }

    /// The first time within the span that the provider showed it terminating.
    pub fn seen_terminating(&self, inquiry: &Inquiry, span: Span) -> Known<Option<Sight>> {
        let is_read = |event: &Event| !matches!(event.change, Some(Change::Terminated(_)));
        self.presence.first_seen(inquiry, span, |it| is_read(it) && stated_state(it) == Some(State::Terminating))
    }

    /// When a VM that was terminating was gone.
    pub fn gone_at(&self, inquiry: &Inquiry) -> Known<Time> {
        let stated = self.history.steps().find(|(_, snapshot)| snapshot.state == State::Terminated).map(|(at, _)| at);
        let missed = self.missed(inquiry, self.born, || Ok(None))?.map(|end| end.at);
        Ok(stated.into_iter().chain(missed).min().unwrap_or(Time::NEVER))
    }

    /// Every name and address that it ever had.
    pub fn aliases(&self) -> BTreeSet<&str> {
        self.history.steps().flat_map(|(_, snapshot)| snapshot.aliases()).collect()
    }

    /// Its id and name, for a sentence.
    pub fn label(&self, at: Time) -> String {
        self.at(at).name().map_or_else(|| self.id.to_string(), |name| format!("{} ({name})", self.id))
    }
}

impl<'w> Snapshot<'w> {
    pub fn name(&self) -> Option<&str> {
        Some(self.name).filter(|name| !name.is_empty()).or(self.origin.name.as_deref())
    }

    pub fn aliases(&self) -> impl Iterator<Item = &str> {
        let addresses = self.addresses.iter().map(String::as_str);
        addresses.chain(self.name()).chain([self.system_uuid]).filter(|alias| !alias.is_empty())
    }

    pub fn is_idle(&self) -> bool {
        self.state == State::Stopped || self.origin.in_reserve
    }

    fn apply(&mut self, event: &'w Event, is_reserved: fn(&str) -> bool) {
        let pairs = |tags: &'w std::collections::BTreeMap<String, String>| {
            tags.iter().map(|(key, value)| (key.as_str(), value.as_str()))
        };
        match (&event.change, event::vm_record(event)) {
            (Some(Change::Allocated(_)), Some(record)) => {
                self.take_details(record);
                self.tags.extend(pairs(&record.tags));
                // A retried call answers again, and must not turn back the state.
                if self.state == State::Unknown {
                    self.state = stated_state(event).unwrap_or(State::Provisioning);
                }
                return;
            }
            (_, Some(record)) => {
                self.take_details(record);
                // A provider forgets an ended VM's tags before it forgets the VM.
                if !record.tags.is_empty() || State::from(record.state()).is_alive() {
                    self.tags = pairs(&record.tags).collect();
                }
            }
            (Some(Change::Tagged(tagged)), _) => {
                self.tags.retain(|key, _| !tagged.whole || is_reserved(key));
                self.tags.extend(pairs(&tagged.tags));
            }
            (Some(Change::Untagged(untagged)), _) => self.tags.retain(|key, value| {
                let named =
                    |tag: &proto::untagged::Tag| tag.key == *key && tag.value.as_ref().is_none_or(|it| it == value);
                !(untagged.tags.iter().any(named) || (untagged.all && !is_reserved(key)))
            }),
            (Some(Change::StateChanged(change)), _) if !change.lifecycle.is_empty() => {
                self.lifecycle = &change.lifecycle
            }
            _ => {}
        }
        match stated_state(event) {
            Some(state) if self.state.is_alive() || state == State::Terminated => self.state = state,
            _ => {}
        }
    }

    fn take_details(&mut self, record: &'w proto::Vm) {
        for (field, value) in [
            (&mut self.name, &record.name),
            (&mut self.instance_type, &record.instance_type),
            (&mut self.key_name, &record.key_name),
            (&mut self.system_uuid, &record.system_uuid),
        ] {
            if !value.is_empty() {
                *field = value;
            }
        }
        if !record.addresses.is_empty() {
            self.addresses = &record.addresses;
        }
    }
}

fn history<'w>(
    vocabulary: &Vocabulary,
    vm: &Subject,
    launch: Option<&'w Event>,
    born: Time,
    moments: &[(Time, &'w Event)],
) -> Timeline<Snapshot<'w>> {
    let launcher = launch.and_then(|launch| launch.actor.as_ref());
    let mut now = Snapshot::default();
    let mut steps = Vec::with_capacity(moments.len());
    for &(at, event) in moments {
        let was_idle = now.is_idle();
        now.apply(event, vocabulary.is_reserved_tag);
        now.origin = (vocabulary.origin)(&Description { vm, tags: &now.tags, lifecycle: now.lifecycle, launcher });

        let recorded = event::vm_record(event).and_then(|record| record.started_at).map(Time::from);
        let observed = (was_idle && !now.is_idle()).then_some(at);
        now.restarted_at = now.restarted_at.max(recorded.filter(|&it| it > born + SAME_MOMENT).or(observed));
        steps.push((at, now.clone()));
    }
    Timeline::from_steps(steps).unwrap_or_else(|| Timeline::new(Time::NEVER, now))
}

fn place(moments: &[(Time, &Event)]) -> Place {
    let first = |field: fn(&Place) -> &String| {
        let mut values = moments.iter().filter_map(|(_, event)| event.place.as_ref()).map(field);
        values.find(|value| !value.is_empty()).cloned().unwrap_or_default()
    };
    Place { account: first(|it| &it.account), region: first(|it| &it.region), network: first(|it| &it.network) }
}

fn stated_state(event: &Event) -> Option<State> {
    let state = match event.change.as_ref()? {
        Change::Terminated(end) if end.in_progress => State::Terminating,
        Change::Terminated(_) => State::Terminated,
        Change::StateChanged(change) => change.state().into(),
        _ => event::vm_record(event)?.state().into(),
    };
    (state != State::Unknown).then_some(state)
}

fn shows_alive(event: &Event) -> bool {
    match event.change {
        Some(Change::Sighted(_)) => stated_state(event).is_none_or(State::is_alive),
        Some(Change::StateChanged(_)) => stated_state(event).is_some_and(State::is_alive),
        _ => false,
    }
}
