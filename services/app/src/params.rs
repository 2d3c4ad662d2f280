//! What all queries take.

use std::str::FromStr;
use std::time::Duration;

use model::Time;
use serde::{Deserialize, Serialize};
use utoipa::IntoParams;

use crate::error::Error;

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct View {
    /// What was true at this time: RFC 3339, a date, `now`, or an age such as 90m
    #[param(value_type = Option<String>)]
    pub at: Option<When>,
    /// Only what the ledger had learned by this time
    #[param(value_type = Option<String>)]
    pub known_at: Option<When>,
    /// Only this provider's, such as aws
    pub provider: Option<String>,
    /// Only this account's
    pub account: Option<String>,
    /// Only this cluster's, by its tag or by the name given at import
    pub cluster: Option<String>,
    /// Only this team's
    pub team: Option<String>,
}

impl View {
    /// What ages are counted from.
    pub fn now(&self) -> Time {
        self.at.or(self.known_at).unwrap_or_else(When::now).0
    }

    /// About the same time, and narrowed to nothing.
    pub fn widened(&self) -> Self {
        Self { at: self.at, known_at: self.known_at, ..Self::default() }
    }

    pub(crate) fn filters(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let all = [
            ("provider", &self.provider),
            ("account", &self.account),
            ("cluster", &self.cluster),
            ("team", &self.team),
        ];
        all.into_iter().filter_map(|(name, value)| Some((name, value.as_deref()?)))
    }

    pub fn is_of_the_past(&self) -> bool {
        self.at.or(self.known_at).is_some()
    }

    pub fn is_narrowed(&self) -> bool {
        self.filters().next().is_some()
    }
}

/// The span of time that a query is about, with both of its ends.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Window {
    /// Its start [default: a day before its end]
    #[param(value_type = Option<String>)]
    pub from: Option<When>,
    /// Its end [default: now]
    #[param(value_type = Option<String>)]
    pub to: Option<When>,
}

impl Window {
    pub(crate) const USUAL: Duration = Duration::from_hours(24);

    /// Its first and last moments. It never reaches past what the view looks at.
    pub(crate) fn ends(&self, view: &View) -> Result<(Time, Time), Error> {
        let to = self.to.map_or(view.now(), |to| to.0).min(view.at.map_or(Time::LATEST, |at| at.0)).min(Time::LATEST);
        match self.from.map_or(to - Self::USUAL, |from| from.0) {
            from if from <= to => Ok((from, to)),
            from => Err(Error::invalid(format!("the window would end at {to}, before it starts at {from}"))),
        }
    }
}

/// A time as a person gives it. An age is resolved once, so every page of an answer is about the same time.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct When(pub Time);

impl When {
    pub fn now() -> Self {
        Self(ingest::now())
    }
}

impl FromStr for When {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let age = || if text == "now" { Some(Default::default()) } else { humantime::parse_duration(text).ok() };
        typed_time(text).or_else(|| Some(Self::now().0 - age()?)).map(Self).ok_or_else(|| {
            format!("{text:?} is not a time such as 2026-02-10T08:00:00Z, 2026-02-10 08:00, 2026-02-10, now or 90m")
        })
    }
}

/// Also as the pages print it: in UTC, and perhaps without its seconds.
pub(crate) fn typed_time(text: &str) -> Option<Time> {
    let zoneless = text.trim().trim_end_matches("UTC").trim_end_matches('Z').trim_end();
    Time::parse(text).or_else(|| Time::parse(zoneless)).or_else(|| Time::parse(&format!("{zoneless}:00")))
}

impl TryFrom<String> for When {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_is_taken_as_it_is_printed() {
        for text in ["2021-11-22 10:20", " 2021-11-22 10:20:00 ", "2021-11-22 10:20 UTC", "2021-11-22T10:20Z"] {
            assert_eq!(text.parse::<When>().unwrap().0.to_string(), "2021-11-22T10:20:00Z", "{text}");
        }
        assert!("2021-11-22 10".parse::<When>().is_err());
    }
}
