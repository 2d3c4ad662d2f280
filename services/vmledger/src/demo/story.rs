//! One of the demo's incidents, moved to the last weeks.

use std::io::Cursor;
use std::time::Duration;

use anyhow::{Context, ensure};
use app::{ImportParams, Service, When};
use chrono::{NaiveDate, NaiveTime};
use clap::Parser;
use formats::File;
use include_dir::{Dir, include_dir};
use ingest::Input;
use model::Time;
use regex_lite::{Captures, Regex};
use serde::Deserialize;
use serde_json::Value;

use crate::cli::Import;

static INCIDENTS: Dir = include_dir!("$CARGO_MANIFEST_DIR/../../tests/incidents");

/// The account in which every incident is told.
const ACCOUNT: &str = "011122223333";
const JUJU_DATE: &str = "%d %b %Y";
const DAY: Duration = Duration::from_hours(24);

/// An entry of `demo.json`.
#[derive(Deserialize)]
pub struct Story {
    incident: String,
    /// Its own account or MAAS site, so that its complete listings end nothing of another story's.
    account: Option<String>,
    site: Option<String>,
    /// A time at which its finding is open.
    until: When,
    /// How long ago that is made to be.
    days_ago: u32,
    /// The listings that its sources would still give today.
    still_true: Vec<String>,
    /// An instance that those listings have, and that has ended since.
    except: Option<String>,
    /// Whole days, so that each event keeps its time of day.
    #[serde(skip)]
    moved_by: Duration,
}

#[derive(Deserialize)]
struct Incident {
    imports: Vec<IncidentImport>,
}

#[derive(Deserialize)]
struct IncidentImport {
    file: String,
    args: Vec<String>,
}

impl Story {
    pub fn all(original_dates: bool) -> anyhow::Result<Vec<Self>> {
        let mut stories: Vec<Self> = serde_json::from_str(text("demo.json")?)?;
        for story in stories.iter_mut().filter(|_| !original_dates) {
            let days = When::now().0.since(story.until.0).as_secs() / DAY.as_secs();
            story.moved_by = DAY * u32::try_from(days)?.saturating_sub(story.days_ago);
        }
        Ok(stories)
    }

    pub async fn tell(&self, service: &Service) -> anyhow::Result<()> {
        let until = When(self.until.0 + self.moved_by);
        for (file, params) in self.imports()? {
            if params.observed_at.is_none_or(|at| at.0 <= until.0) {
                self.import(service, &file, self.content(&file)?, ImportParams { to: Some(until), ..params }).await?;
            }
        }
        Ok(())
    }

    /// As a poller would, if nothing had changed. So the Nodes' heartbeats are as old as they were.
    pub async fn read_again(&self, service: &Service) -> anyhow::Result<()> {
        let heartbeat = Regex::new(r#"("lastHeartbeatTime": *")([^"]+)"#)?;
        for (file, params) in self.imports()?.into_iter().filter(|(file, _)| self.still_true.contains(file)) {
            let now = When::now();
            let later_by = now.0.since(params.observed_at.unwrap_or(now).0);
            let content = replace_times(&self.content(&file)?, &heartbeat, |time| (time + later_by).to_string());
            let content =
                self.except.as_deref().map_or(Ok(content.clone()), |ended| without_instance(&content, ended))?;
            self.import(service, &file, content, ImportParams { observed_at: Some(now), ..params }).await?;
        }
        Ok(())
    }

    fn imports(&self) -> anyhow::Result<Vec<(String, ImportParams)>> {
        let incident: Incident = serde_json::from_str(&self.content("incident.json")?)?;
        let parse = |IncidentImport { file, args }| {
            let params = Import::try_parse_from(["import".into(), file.clone()].into_iter().chain(args))?.params;
            Ok((file, ImportParams { site: self.site.clone(), ..params.into() }))
        };
        incident.imports.into_iter().map(parse).collect()
    }

    fn content(&self, file: &str) -> anyhow::Result<String> {
        let content =
            text(&format!("{}/{file}", self.incident))?.replace(ACCOUNT, self.account.as_deref().unwrap_or(ACCOUNT));
        let date = Regex::new(r"(\b)(\d{4}-\d\d-\d\d)")?;
        let content = replace_times(&content, &date, |day| (day + self.moved_by).format("%F"));
        let of_juju = |found: &Captures| match NaiveDate::parse_from_str(&found[0], JUJU_DATE) {
            Ok(day) => (Time::from(day.and_time(NaiveTime::MIN).and_utc()) + self.moved_by).format(JUJU_DATE),
            Err(_) => found[0].into(),
        };
        let content = Regex::new(r"\d\d [A-Z][a-z]{2} \d{4}")?.replace_all(&content, of_juju);
        // CloudTrail gives some times in milliseconds since 1970, and a taint gives one in seconds.
        let moved = |found: &Captures| {
            let seconds = found[1].parse::<u64>().unwrap_or_default() + self.moved_by.as_secs();
            format!("{seconds}{}", &found[2])
        };
        Ok(Regex::new(r"\b(1[5-7]\d{8})(\d{3}|)\b")?.replace_all(&content, moved).into_owned())
    }

    async fn import(&self, service: &Service, file: &str, content: String, params: ImportParams) -> anyhow::Result<()> {
        let name = format!("{}/{file}", self.incident);
        let file = File { name: name.clone(), modified: self.until.0 + self.moved_by };
        let input = Input::Stream { file, content: Box::new(Cursor::new(content)) };
        let report = service.import(vec![input], &params, true, Default::default()).await?;
        ensure!(report.errors.is_empty(), "the built-in {name} was refused");
        Ok(())
    }
}

fn without_instance(listing: &str, id: &str) -> anyhow::Result<String> {
    let mut listing: Value = serde_json::from_str(listing)?;
    if let Some(Value::Array(reservations)) = listing.get_mut("Reservations") {
        reservations.retain(|reservation| reservation["Instances"][0]["InstanceId"] != id);
    }
    Ok(listing.to_string())
}

/// The pattern's first group stays, and its second is a time.
fn replace_times(content: &str, pattern: &Regex, replacement: impl Fn(Time) -> String) -> String {
    let replace =
        |found: &Captures| format!("{}{}", &found[1], Time::parse(&found[2]).map_or(found[2].into(), &replacement));
    pattern.replace_all(content, replace).into_owned()
}

pub fn text(path: &str) -> anyhow::Result<&'static str> {
    INCIDENTS.get_file(path).and_then(|file| file.contents_utf8()).with_context(|| format!("{path} is not built in"))
}
