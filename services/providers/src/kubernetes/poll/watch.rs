//! Lists one kind, and then watches it. A watch that lasts to its end proves that the list is still current.

use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use formats::{Lenient, Options};
use futures::StreamExt;
use ingest::live::answer::{self, Items};
use ingest::live::{Failure, Mode, PageTokens, PollContext, Poller};
use ingest::now;
use model::{Span, Time, event};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::client::{ApiServer, ClusterSession};
use super::label;
use super::state::{WatchPosition, WatchState};
use crate::kubernetes::kinds::{listed_as, plural};
use crate::kubernetes::parse::Mirror;

const PAGE: &str = "500";
/// Load balancers drop a connection that is silent for a minute.
const LONGEST_WATCH: Duration = Duration::from_secs(30);
/// What a watch sends within this time of its start may have happened while nobody was watching.
const REPLAY: Duration = Duration::from_secs(2);
/// A process that reads a watch this long after its end was held up, and cannot tell when the rest of it happened.
const OVERDUE: Duration = Duration::from_secs(5);
const CHANGES_AT_ONCE: usize = 100;

/// Its items are parsed one at a time, since hundreds of Pods would take hundreds of megabytes.
#[derive(Deserialize)]
struct ListPage<'a> {
    kind: String,
    metadata: PageMetadata,
    /// It may be null, but must be there.
    #[serde(borrow, deserialize_with = "Option::deserialize")]
    items: Option<Items<&'a RawValue>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PageMetadata {
    resource_version: String,
    #[serde(rename = "continue")]
    next: Option<String>,
}

pub struct Watcher {
    cluster: Arc<ApiServer>,
    kind: (&'static str, &'static str),
    /// `None` until it has listed, and again after anything has gone wrong.
    watch: Option<Watch>,
}

struct Watch {
    session: ClusterSession,
    /// Up to where more parameters can follow.
    path: String,
    mirror: Mirror,
    listed_at: Time,
    /// As in [`WatchPosition`].
    version: String,
    floor: Time,
}

enum WatchEnd {
    Current,
    /// The server no longer has the changes since the version.
    Expired,
    /// It has ended too early, or was read too late, to prove anything.
    Untimely,
}

#[async_trait]
impl Poller for Watcher {
    async fn poll(&mut self, context: &mut PollContext) -> Result<(), Failure> {
        let outcome = self.list_and_watch(context).await;
        if outcome.is_err() {
            self.cluster.forget_login().await;
        }
        outcome
    }
}

impl Watcher {
    pub fn new(cluster: Arc<ApiServer>, kind: (&'static str, &'static str)) -> Self {
        Self { cluster, kind, watch: None }
    }

    fn resource(&self) -> String {
        plural(self.kind.1)
    }

    pub fn name(&self) -> String {
        listed_as(self.kind.0, self.kind.1)
    }

    async fn list_and_watch(&mut self, context: &mut PollContext) -> Result<(), Failure> {
        for _ in 0..3 {
            let is_recent = |watch: &Watch| now().since(watch.listed_at) < self.cluster.settings.relist;
            let watch = match self.watch.take().filter(is_recent) {
                None => self.list(context).await?,
                watch => watch,
            };
            let Some(mut watch) = watch.filter(|_| context.mode != Mode::Once) else { return Ok(()) };
            match watch.follow(&format!("watch {}", self.name()), context).await? {
                WatchEnd::Current => {
                    self.watch = Some(watch);
                    return Ok(());
                }
                WatchEnd::Expired => {
                    WatchState::update(&mut context.checkpoint, |checkpoint| checkpoint.position = None)
                }
                WatchEnd::Untimely => {}
            }
        }
        Err(Failure::transient("the watch keeps ending before or after its time"))
    }

    /// `None` if the cluster does not have the kind.
    async fn list(&self, context: &mut PollContext) -> Result<Option<Watch>, Failure> {
        let session = self.cluster.connect(context.timeout).await?;
        self.check_identity(&session, context).await?;
        let Some(api_version) = self.api_version(&session, context.timeout).await? else {
            context.remark = Some("the cluster does not have this kind".into());
            return Ok(None);
        };
        let root = if self.kind.0.is_empty() { "api" } else { "apis" };
        let only = if self.kind.1 == "Pod" { "fieldSelector=status.phase%3DPending,spec.nodeName%3D&" } else { "" };
        let path = format!("/{root}/{api_version}/{}?{only}", self.resource());
        let options = Options { site: self.cluster.settings.site.clone(), ..context.options() };
        let (listed_at, mut mirror) = (options.now, Mirror::new(&session.label, self.kind, options));

        let (what, mut paging) = (format!("list {}", self.name()), PageTokens::default());
        let version = loop {
            let page = path.clone() + &query(&[("limit", PAGE), ("continue", &paging.token)]);
            let page = session.get_text(&page, &what, context.timeout).await?;
            let page = page.ok_or_else(|| Failure::transient("the list had expired before its last page"))?;
            let ListPage { kind, metadata, items } = answer::fields(&page)?;
            if metadata.resource_version.is_empty() || !kind.ends_with("List") {
                return Err(Failure::permanent("the API server's answer is not a list"));
            }
            for item in items.into_iter().flat_map(|items| items.0) {
                let Value::Object(mut item) = answer::json(item.get().as_bytes())? else { continue };
                item.extend(
                    [("apiVersion", &*api_version), ("kind", self.kind.1)]
                        .map(|(key, value)| (key.into(), value.into())),
                );
                mirror.add(&item.into())?;
            }
            if !paging.advance(&metadata.next.unwrap_or_default())? {
                break metadata.resource_version;
            }
        };
        context.write(mirror.listing(listed_at, None)?).await?;
        let listed = WatchPosition { version, floor: listed_at, label: session.label.clone() };
        let resumed = WatchState::parse(&context.checkpoint).position.filter(|position| position.precedes(&listed));
        let WatchPosition { version, floor, .. } = resumed.unwrap_or(listed);
        Ok(Some(Watch { session, path, mirror, listed_at, version, floor }))
    }

    async fn check_identity(&self, session: &ClusterSession, context: &mut PollContext) -> Result<(), Failure> {
        let (identity, mut checkpoint) =
            (session.identify(context.timeout).await?, WatchState::parse(&context.checkpoint));
        label::check(
            &identity,
            &session.label,
            self.cluster.settings.identity.as_ref(),
            &checkpoint.identities,
            context,
        )
        .await?;
        checkpoint.identities.insert(session.label.clone(), identity);
        context.checkpoint = checkpoint.to_string();
        Ok(())
    }

    /// The best version of its group that has the kind.
    async fn api_version(&self, session: &ClusterSession, timeout: Duration) -> Result<Option<String>, Failure> {
        if self.kind.0.is_empty() {
            return Ok(Some("v1".into()));
        }
        let discover = async |path: &str| session.get(&format!("/apis/{path}"), "discover its APIs", timeout).await;
        for version in discover(self.kind.0).await?.unwrap_or_default().list("versions") {
            let resources = discover(version.text("groupVersion")).await?.unwrap_or_default();
            if resources.list("resources").iter().any(|resource| resource.text("name") == self.resource()) {
                return Ok(Some(version.scalar("groupVersion")));
            }
        }
        Ok(None)
    }
}

impl Watch {
    /// Watches until the next poll is due, and then says that the list is still current.
    async fn follow(&mut self, what: &str, context: &mut PollContext) -> Result<WatchEnd, Failure> {
        let end = Instant::now() + if context.mode == Mode::Trial { Duration::from_secs(1) } else { context.every };
        while let Some(left) = end.checked_duration_since(Instant::now()) {
            match self.watch_for(left.min(LONGEST_WATCH).as_secs().max(1), what, context).await? {
                WatchEnd::Current => self.floor = self.floor.max(now()),
                other => return Ok(other),
            }
        }
        context.write(self.mirror.listing(self.floor, Some(self.listed_at))?).await?;
        self.save(context);
        Ok(WatchEnd::Current)
    }

    fn save(&self, context: &mut PollContext) {
        let position =
            WatchPosition { version: self.version.clone(), floor: self.floor, label: self.session.label.clone() };
        WatchState::update(&mut context.checkpoint, |checkpoint| checkpoint.position = Some(position));
    }

    async fn watch_for(&mut self, seconds: u64, what: &str, context: &mut PollContext) -> Result<WatchEnd, Failure> {
        let (length, start, was_current) =
            (Duration::from_secs(seconds), Instant::now(), now().since(self.floor) < REPLAY);
        let seconds = seconds.to_string();
        let params = [
            ("watch", "1"),
            ("allowWatchBookmarks", "true"),
            ("resourceVersion", &self.version),
            ("timeoutSeconds", &seconds),
        ];
        let Some(lines) = self.session.lines(&(self.path.clone() + &query(&params)), what, context.timeout).await?
        else {
            return Ok(WatchEnd::Expired);
        };
        // By the wall clock, which also runs while a machine sleeps.
        let overdue_at = now() + length + OVERDUE;
        let mut chunks = pin!(lines.ready_chunks(CHANGES_AT_ONCE));
        let broken =
            |cause: &dyn ToString| Failure::transient(format!("the watch has broken off: {}", cause.to_string()));
        while let Some(lines) =
            tokio::time::timeout(length + context.timeout, chunks.next()).await.map_err(|error| broken(&error))?
        {
            if now() > overdue_at {
                break;
            }
            let (mut events, is_live) = (Vec::new(), was_current || start.elapsed() > REPLAY);
            for line in lines {
                let change = formats::parse_json(line.map_err(|error| broken(&error))?.as_bytes())
                    .map_err(|error| broken(&error))?;
                match change.text("type") {
                    "ERROR" if change.number("object.code") == Some(410) => {
                        return context.write(events).await.map(|()| WatchEnd::Expired);
                    }
                    "ERROR" => return Err(broken(&Failure::quote(change.text("object.message")))),
                    "BOOKMARK" => {}
                    kind => events.extend(self.apply(change.at("object"), kind == "DELETED", is_live)?),
                }
                self.version = change.scalar("object.metadata.resourceVersion");
            }
            context.write(events).await?;
            self.save(context);
        }
        // A server also ends a watch that has fallen behind.
        let is_timely = start.elapsed() >= length.mul_f64(0.95) && now() <= overdue_at;
        Ok(if is_timely { WatchEnd::Current } else { WatchEnd::Untimely })
    }

    fn apply(&mut self, object: &Value, is_deletion: bool, is_live: bool) -> Result<Vec<proto::Event>, Failure> {
        let until = now().max(self.floor.next());
        let made = Span::new(if is_live { until } else { self.floor.next() }, until);
        let events = self.mirror.apply(object, is_deletion, made)?;
        self.floor = events.first().map_or(self.floor, event::time);
        Ok(events)
    }
}

fn query(params: &[(&str, &str)]) -> String {
    serde_urlencoded::to_string(params).unwrap_or_default()
}
