//! What all queries take. Each parameter is declared once, as a flag and as a part of the query string.

use std::collections::HashMap;
use std::str::FromStr;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use axum::extract::{MatchedPath, Request, State};
use axum::middleware::Next;
use axum::response::Response;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use ledger::Time;
use serde::{Deserialize, Serialize};
use utoipa::IntoParams;
use utoipa::openapi::{OpenApi, RefOr};

use crate::Problem;

#[derive(Clone, Debug, Default, clap::Args, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[command(next_help_heading = "Time and scope")]
pub struct View {
    /// What was true at this time: RFC 3339, a date, `now`, or an age such as 90m
    #[arg(long, value_name = "TIME")]
    #[param(value_type = Option<String>)]
    pub at: Option<When>,
    /// Only what the ledger had learned by this time
    #[arg(long, value_name = "TIME")]
    #[param(value_type = Option<String>)]
    pub known_at: Option<When>,
    /// Only this provider's, such as aws
    #[arg(long)]
    pub provider: Option<String>,
    /// Only this account's
    #[arg(long)]
    pub account: Option<String>,
    /// Only this cluster's, by its tag or by the name given at import
    #[arg(long)]
    pub cluster: Option<String>,
    /// Only this team's
    #[arg(long)]
    pub team: Option<String>,
}

impl View {
    /// What ages are counted from.
    pub fn now(&self) -> Time {
        self.at.or(self.known_at).unwrap_or_else(When::now).0
    }

    /// About the same time, and narrowed to nothing.
    pub(crate) fn widened(&self) -> Self {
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

    pub(crate) fn is_narrowed(&self) -> bool {
        self.filters().next().is_some()
    }
}

/// The stretch of time that a query is about, with both of its ends.
#[derive(Clone, Debug, Default, clap::Args, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Window {
    /// Its start [default: a day before its end]
    #[arg(long, value_name = "TIME")]
    #[param(value_type = Option<String>)]
    pub from: Option<When>,
    /// Its end [default: now]
    #[arg(long, value_name = "TIME")]
    #[param(value_type = Option<String>)]
    pub to: Option<When>,
}

impl Window {
    pub(crate) const USUAL: Duration = Duration::from_hours(24);

    /// Its first and last moments. It never reaches past what the view looks at.
    pub(crate) fn ends(&self, view: &View) -> Result<(Time, Time), Problem> {
        let to = self.to.map_or(view.now(), |to| to.0).min(view.at.map_or(Time::LATEST, |at| at.0)).min(Time::LATEST);
        match self.from.map_or(to - Self::USUAL, |from| from.0) {
            from if from <= to => Ok((from, to)),
            from => Err(Problem::bad_request(format!("the window would end at {to}, before it starts at {from}"))),
        }
    }
}

/// A time as a person gives it. An age is resolved once, so every page of an answer is about the same time.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct When(pub Time);

impl When {
    pub fn now() -> Self {
        Self(SystemTime::now().into())
    }
}

impl FromStr for When {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let age = || if text == "now" { Some(Default::default()) } else { humantime::parse_duration(text).ok() };
        Time::parse(text)
            .or_else(|| Some(Self::now().0 - age()?))
            .map(Self)
            .ok_or_else(|| format!("{text:?} is not a time such as 2026-02-10T08:00:00Z, 2026-02-10, now or 90m"))
    }
}

impl TryFrom<String> for When {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

/// The values of a parameter that may be given several times.
pub(crate) fn all_named(query: Option<&str>, name: &str) -> Vec<String> {
    let pairs: Vec<(String, String)> = serde_urlencoded::from_str(query.unwrap_or_default()).unwrap_or_default();
    pairs.into_iter().filter(|(key, _)| key == name).map(|(_, value)| value).collect()
}

/// Lets `--help` list an enumeration's values.
pub(crate) fn one_of<T>() -> impl TypedValueParser<Value = T>
where
    T: strum::VariantArray + Copy + Into<&'static str> + FromStr<Err = strum::ParseError> + Send + Sync,
{
    PossibleValuesParser::new(T::VARIANTS.iter().map(|&value| value.into())).try_map(|name| name.parse())
}

/// The parameters of each method and route.
pub struct Known(HashMap<(&'static str, String), Vec<String>>);

impl From<&OpenApi> for Known {
    fn from(description: &OpenApi) -> Self {
        let mut known = HashMap::new();
        for (route, item) in &description.paths.paths {
            for (method, operation) in
                [("GET", &item.get), ("POST", &item.post), ("PUT", &item.put), ("DELETE", &item.delete)]
            {
                let parameters = operation.iter().flat_map(|operation| operation.parameters.iter().flatten());
                let names = parameters
                    .filter_map(|parameter| if let RefOr::T(it) = parameter { Some(it.name.clone()) } else { None });
                known.extend(operation.as_ref().map(|_| ((method, route.clone()), names.collect())));
            }
        }
        Self(known)
    }
}

/// A mistyped filter would otherwise answer about more than was asked for.
pub async fn refuse_unknown(
    State(known): State<Arc<Known>>,
    route: MatchedPath,
    request: Request,
    next: Next,
) -> Result<Response, Problem> {
    let given: Vec<(String, String)> =
        serde_urlencoded::from_str(request.uri().query().unwrap_or_default()).map_err(Problem::bad_request)?;
    if let Some(names) = known.0.get(&(request.method().as_str(), route.as_str().to_owned()))
        && let Some((unknown, _)) = given.iter().find(|(name, _)| !names.contains(name))
    {
        return Err(Problem::bad_request(format!(
            "unknown parameter {unknown:?}; this route takes: {}",
            names.join(", ")
        )));
    }
    Ok(next.run(request).await)
}
