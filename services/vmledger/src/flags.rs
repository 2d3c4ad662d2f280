//! The flags that are sent to a route as its parameters, under the same names.

use std::str::FromStr;
use std::time::Duration;

use app::{Action, Expiry, Grouping, ImportParams, PlanParams, Sort, When};
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use engine::rules::Kind;
use formats::{DateOrder, UtcOffset};
use model::{ResourceKind, Selector, Standing, State, Time};
use serde::Serialize;

#[derive(Args, Serialize)]
#[command(next_help_heading = "Time and scope")]
pub struct ViewFlags {
    /// What was true at this time: RFC 3339, a date, `now`, or an age such as 90m
    #[arg(long, value_name = "TIME")]
    pub at: Option<When>,
    /// Only what the ledger had learned by this time
    #[arg(long, value_name = "TIME")]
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

#[derive(Args, Serialize)]
pub struct WindowFlags {
    /// Its start [default: a day before its end]
    #[arg(long, value_name = "TIME")]
    pub from: Option<When>,
    /// Its end [default: now]
    #[arg(long, value_name = "TIME")]
    pub to: Option<When>,
}

#[derive(Args, Serialize)]
pub struct ImportFlags {
    /// When the listings were taken. Without it: a capture time that they carry, else the file's modification time, which confirms nothing
    #[arg(long, value_name = "TIME")]
    pub observed_at: Option<When>,
    /// Declare that the listings hold everything of their kinds in their scope, so that what they lack has ended
    #[arg(long)]
    pub complete: bool,
    /// The kinds that were listed, even if there are none of one, such as nodes,nodeclaims.karpenter.sh
    #[arg(long)]
    pub kinds: Option<String>,
    /// Where the listing is from, if it does not say, such as aws:011122223333/us-west-2
    #[arg(long)]
    pub scope: Option<String>,
    /// Your name for the cluster that the Kubernetes objects are from. Give each cluster its own
    #[arg(long, value_name = "NAME")]
    pub cluster: Option<String>,
    /// Your name for the MAAS, Proxmox cluster or vCenter that the input is of, if you have more than one
    #[arg(long, value_name = "NAME")]
    pub site: Option<String>,
    /// Whether a spreadsheet has put the day or the month first in its dates
    #[arg(long, value_name = "ORDER", value_parser = one_of::<DateOrder>())]
    pub date_order: Option<DateOrder>,
    /// The zone of the times that name none, in CSV and in MAAS's events [default: +00:00]
    #[arg(long, value_name = "OFFSET", allow_hyphen_values = true)]
    pub utc_offset: Option<UtcOffset>,
    /// Leave out a trail's records before this time
    #[arg(long, value_name = "TIME")]
    pub from: Option<When>,
    /// Leave out a trail's records after this time
    #[arg(long, value_name = "TIME")]
    pub to: Option<When>,
    /// Say what would be read, and record nothing
    #[arg(long)]
    pub dry_run: bool,
}

#[derive(Args, Serialize)]
pub struct LeakFlags {
    /// Only findings of this kind
    #[arg(long, value_parser = PossibleValuesParser::new(Kind::names()).try_map(|name| name.parse::<Kind>()))]
    pub kind: Option<Kind>,
    /// Closed and acknowledged findings too
    #[arg(long)]
    pub all: bool,
    /// Only findings that have opened since this time
    #[arg(long, value_name = "TIME")]
    pub since: Option<When>,
}

#[derive(Args, Serialize)]
pub struct RefinementFlags {
    /// The dearest first, the oldest first, or by name
    // The route would sort anew for each page.
    #[arg(long, value_name = "ORDER", value_parser = one_of::<Sort>())]
    #[serde(skip)]
    pub sort: Option<Sort>,
    /// Only those in this region
    #[arg(long)]
    pub region: Option<String>,
    /// Only those of this type
    #[arg(long = "type", value_name = "TYPE")]
    #[serde(rename = "type")]
    pub instance_type: Option<String>,
    /// Only those whose launcher has this text in its name
    #[arg(long, value_name = "TEXT")]
    pub launched_by: Option<String>,
    /// Only those that were made, or findings that began, longer ago than this
    #[arg(long, value_name = "AGE", value_parser = humantime::parse_duration)]
    #[serde(with = "humantime_serde")]
    pub older_than: Option<Duration>,
}

#[derive(Args, Serialize)]
pub struct VmFlags {
    /// Only those that are alive
    #[arg(long)]
    pub alive: bool,
    /// Only those in this state
    #[arg(long, value_parser = one_of::<State>())]
    pub state: Option<State>,
    /// Only those of this standing
    #[arg(long, value_parser = one_of::<Standing>())]
    pub standing: Option<Standing>,
    /// Only those whose tags fit, such as 'team=web,env in (dev,qa)'
    #[arg(short = 'l', long)]
    pub selector: Option<Selector>,
    /// Only those with this text in an id, name or address that they ever had
    #[arg(long, value_name = "TEXT")]
    pub search: Option<String>,
    /// Only those of which this is true, in CEL as in a [[rule]], such as 'vm.state == "stopped"'
    #[arg(long = "where", value_name = "EXPRESSION")]
    #[serde(rename = "where")]
    pub expression: Option<String>,
}

#[derive(Args, Serialize)]
pub struct ResourceFlags {
    /// Only those of this kind
    #[arg(long, value_parser = one_of::<ResourceKind>())]
    pub kind: Option<ResourceKind>,
    /// Only those that nothing is attached to, and leftovers
    #[arg(long)]
    pub unused: bool,
    /// Only those of this standing
    #[arg(long, value_parser = one_of::<Standing>())]
    pub standing: Option<Standing>,
    /// Only those whose tags fit, such as 'team=web,env in (dev,qa)'
    #[arg(short = 'l', long)]
    pub selector: Option<Selector>,
    /// Only those of which this is true, in CEL as in a [[rule]], such as 'resource.resource_type == "gp2"'
    #[arg(long = "where", value_name = "EXPRESSION")]
    #[serde(rename = "where")]
    pub expression: Option<String>,
}

#[derive(Args, Serialize)]
pub struct EventFlags {
    /// Only the events of this VM, resource or claim, named as for `show`; or of a subject such as scope:kubernetes:prod
    #[arg(long)]
    pub subject: Option<String>,
    /// Only this event, as a finding's evidence names it
    #[arg(long)]
    pub id: Option<String>,
    /// Only what happened from this time on
    #[arg(long, value_name = "TIME")]
    pub from: Option<When>,
    /// Only what happened up to this time
    #[arg(long, value_name = "TIME")]
    pub to: Option<When>,
}

#[derive(Args, Serialize)]
pub struct WasteFlags {
    /// What to add it up by: team, cluster, account, type, launcher, vm or tag:KEY
    #[arg(long, default_value_t)]
    pub by: Grouping,
}

#[derive(Args, Serialize)]
pub struct PlanFlags {
    /// What to do to an orphan. Stopping keeps its disks, and can be undone
    #[arg(long, default_value = "terminate", value_parser = one_of::<Action>())]
    pub action: Action,
    /// Only the findings of VMs and resources whose tags fit, such as 'team=web,env in (dev,qa)'
    #[arg(short = 'l', long)]
    pub selector: Option<Selector>,
    /// Withhold what was last seen longer ago than this
    #[arg(long, value_name = "DURATION", default_value = "10m", value_parser = humantime::parse_duration)]
    #[serde(with = "humantime_serde")]
    pub max_age: Duration,
    /// Withhold the commands of any findings beyond this many
    #[arg(long, value_name = "N", default_value_t = PlanParams::default().limit)]
    pub limit: u32,
}

#[derive(Args, Serialize)]
#[group(required = true, multiple = false)]
pub struct TargetFlags {
    /// A finding, a cause or a blind spot by its id, or a VM or a resource as `show` takes it
    pub target: Option<String>,
    /// The findings of the VMs and resources whose tags fit, such as 'team=web,env in (dev,qa)'
    #[arg(short = 'l', long)]
    pub selector: Option<Selector>,
}

#[derive(Args, Serialize)]
pub struct ForgetFlags {
    /// A scope, a cluster or a poller, as `sources` names it; or the region or label in the names of several
    pub source: String,
}

#[derive(Args, Serialize)]
pub struct AckFlags {
    /// Why it may stay, for whoever looks next
    #[arg(long, value_name = "TEXT")]
    pub reason: String,
    /// When it shows again: RFC 3339, a date, or a length of time such as 4h [default: once it closes and opens anew; for a blind spot, 30d]
    #[arg(long, value_name = "TIME")]
    pub until: Option<Expiry>,
    /// Take the place of the acknowledgement that it has
    #[arg(long)]
    pub replace: bool,
}

#[derive(Args, Serialize)]
pub struct SignatureFlags {
    /// Who says so. A token's name takes its place
    #[arg(long, env = "USER", hide_env_values = true, value_name = "NAME")]
    pub by: Option<String>,
}

#[derive(Args, Serialize)]
pub struct RetractFlags {
    /// As `import` printed it; `sources` lists the latest. Or a refusal's id, or refused:SOURCE for all of one source's
    pub batch: String,
}

#[derive(Args, Serialize)]
pub struct RetireFlags {
    /// The cluster or model, by its name or id, or by the name given at import
    pub cluster: String,
    /// When it ended; else now
    #[arg(long, value_name = "TIME")]
    pub at: Option<When>,
    /// Its account, if several clusters have the name
    #[arg(long)]
    pub account: Option<String>,
    /// Its region, if several clusters have the name
    #[arg(long)]
    pub region: Option<String>,
    /// Retire it even though it was lately read with live claims
    #[arg(long)]
    pub force: bool,
}

impl ViewFlags {
    /// What ages are counted from.
    pub fn now(&self) -> Time {
        self.at.or(self.known_at).unwrap_or_else(When::now).0
    }
}

/// An import that runs in this process calls no route.
impl From<ImportFlags> for ImportParams {
    fn from(flags: ImportFlags) -> Self {
        let ImportFlags {
            observed_at,
            complete,
            kinds,
            scope,
            cluster,
            site,
            date_order,
            utc_offset,
            from,
            to,
            dry_run,
        } = flags;
        Self { observed_at, complete, kinds, scope, cluster, site, date_order, utc_offset, from, to, dry_run }
    }
}

/// Lets `--help` list an enumeration's values.
pub fn one_of<T>() -> impl TypedValueParser<Value = T>
where
    T: strum::VariantArray + Copy + Into<&'static str> + FromStr<Err = strum::ParseError> + Send + Sync,
{
    PossibleValuesParser::new(T::VARIANTS.iter().map(|&value| value.into())).try_map(|name| name.parse())
}
