//! The commands and their flags. Those that a route takes too are in [`crate::flags`].

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use api::ProcessRole;
use app::When;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand};

use crate::flags::{
    AckFlags, EventFlags, ForgetFlags, ImportFlags, LeakFlags, PlanFlags, RefinementFlags, ResourceFlags, RetireFlags,
    RetractFlags, SignatureFlags, TargetFlags, ViewFlags, VmFlags, WasteFlags, WindowFlags,
};
use crate::output::OutputFormat;

/// Finds leaked VMs, by balancing what providers say exists against what orchestrators say they hold.
#[derive(Parser)]
#[command(
    version,
    after_help = "\
Examples:
  vmledger demo                                 See it work, on built-in incidents
  vmledger scan                                 Find leaks, with the logins that this machine has
  vmledger import ./cloudtrail                  Learn who launched what
  vmledger leaks                                List the open findings
  vmledger show i-0abc123                       Tell where a VM came from
  vmledger plan                                 Print the commands that would clean up
  vmledger replay --from 6h --report story.html Write a post-mortem

Exit status: 0 done; 1 failed, or some input was refused; 2 wrong usage."
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub global: Global,
}

#[derive(Args)]
#[command(next_help_heading = "Global options")]
pub struct Global {
    /// The ledger's folder [default: vmledger, in your data folder]
    #[arg(long, global = true, env = "VMLEDGER_DATA_DIR", value_name = "DIR")]
    pub data_dir: Option<PathBuf>,
    /// Cluster mode: the Kafka brokers that hold the log
    #[arg(long, global = true, env = "VMLEDGER_KAFKA", value_name = "BROKERS")]
    pub kafka: Option<String>,
    /// Cluster mode: the PostgreSQL database that holds the store
    #[arg(long, global = true, env = "VMLEDGER_DATABASE_URL", hide_env_values = true, value_name = "URL")]
    pub database_url: Option<String>,
    /// Cluster mode: the log's topic [default: vmledger.events]
    #[arg(long, global = true, env = "VMLEDGER_TOPIC", value_name = "NAME")]
    pub topic: Option<String>,
    /// Send the command to a running service, with the token in VMLEDGER_TOKEN
    #[arg(long, global = true, env = "VMLEDGER_SERVER", value_name = "URL")]
    pub server: Option<String>,
    /// A TOML file of settings, sources, grace periods, teams, prices, rules and notifications [default: vmledger/vmledger.toml, in your configuration folder]
    #[arg(long, global = true, env = "VMLEDGER_CONFIG", value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// How to print results [default: table]
    #[arg(short, long, global = true, env = "VMLEDGER_OUTPUT", value_name = "FORMAT")]
    pub output: Option<OutputFormat>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Load the built-in incidents into a throw-away ledger, print the leaks, and serve them
    Demo {
        /// Stop after printing
        #[arg(long)]
        no_serve: bool,
        /// Date the incidents as the manual's examples do, and not within the last weeks
        #[arg(long)]
        original_dates: bool,
        #[command(flatten)]
        listen: Listen,
    },
    /// Poll each source once, and print the leaks
    #[command(after_help = "\
The sources are those of the configuration; else the current logins to AWS, GCP, Azure, Kubernetes, Juju and
OpenStack. The flags name others in their place.

Examples:
  vmledger scan
  vmledger scan --profile prod --region us-east-1 --region eu-west-1 --context prod
  vmledger scan --organization-role vmledger    Every account of the organisation
  vmledger scan --check --quiet                 For cron")]
    Scan {
        /// Also take the messages of queues, which no other ledger will then get
        #[arg(long)]
        take_messages: bool,
        /// Read this much of CloudTrail, such as 30d, whatever has been read before
        #[arg(long, value_name = "AGE", value_parser = humantime::parse_duration)]
        history: Option<Duration>,
        #[command(flatten)]
        choice: Choice,
        #[command(flatten)]
        check: CheckFlags,
    },
    /// Try the ledger and each source, and name the missing permission or login
    #[command(after_help = "Examples:\n  vmledger doctor\n  vmledger doctor --permissions kubernetes > role.yaml")]
    Doctor {
        /// Print the least policy that the sources need, and try nothing
        #[arg(long, value_name = "OF", value_parser = PossibleValuesParser::new(providers::with_policies()))]
        permissions: Option<String>,
        #[command(flatten)]
        choice: Choice,
    },
    /// Read files, folders and archives, recognising each by its content
    #[command(after_help = "\
Reads:
  AWS         CloudTrail (trail files, lookup-events, bare records, the console's and Athena's CSV),
              EventBridge events, SNS, SQS and CloudWatch Logs envelopes, describe-instances
  GCP         Cloud Audit Logs (gcloud logging read, sinks, Pub/Sub), instance lists
  Azure       the Activity Log (az, REST, exports), Event Grid events, lists of VMs and of scale sets' members
  Kubernetes  Nodes, Pods, Machines, MachineSets, MachinePools, NodeClaims and NodePools, as JSON or YAML:
              lists, single objects, watch events, audit logs, must-gather folders
  Juju        status, machines and models, as JSON or YAML
  MAAS        machines, VM hosts and events
  OpenStack   Nova's servers, notifications and instance actions, Magnum's clusters, Heat's resources
  Proxmox     /cluster/resources and tasks
  vSphere     govc vm.info -json, and the REST API's description of a VM
  Terraform   state files and show -json, also OpenTofu's
  Resources   the lists of disks, addresses, interfaces and load balancers of AWS, GCP, Azure and OpenStack, and
              Kubernetes' PersistentVolumes, Services and Ingresses
  Bills       FOCUS, and AWS's Cost and Usage Report, as CSV or Parquet. Import a delivery's files together

Any of them may be in gzip, zstd, zip or tar.

Examples:
  vmledger import ./AWSLogs
  vmledger import s3://trail-bucket/AWSLogs/ --from 30d
  aws ec2 describe-instances --include-managed-resources --output json | vmledger import - --observed-at now --complete
  kubectl get nodes,nodeclaims.karpenter.sh -o json | vmledger import - --observed-at now --complete --cluster prod
  maas admin machines read | vmledger import - --observed-at now --complete
  juju status --format json | vmledger import - --observed-at now --complete

Declare --complete only of a listing that no filter, selector or permission has narrowed.")]
    Import(Import),
    /// Void a mistaken import, or dismiss something that a source has refused
    #[command(
        after_help = "Example:\n  vmledger retract b-4f1c09e2a7d3b865\n\nImporting the files again brings their events back."
    )]
    Retract(RetractFlags),
    /// Record that a cluster or model is gone for good, so that what it left alive becomes orphans
    #[command(
        after_help = "Examples:\n  vmledger retire trial\n  vmledger retire main --account 011122223333 --at 2026-03-12T17:00:00Z"
    )]
    Retire(RetireFlags),
    /// Stop missing a scope, a cluster or a poller, until it is read again
    #[command(
        after_help = "Examples:\n  vmledger forget aws:011122223333/eu-west-3\n  vmledger forget kubernetes:trial"
    )]
    Forget(ForgetFlags),
    /// List the open findings by their cost, the balance, and what the ledger could not see
    #[command(after_help = "\
Examples:
  vmledger leaks --cluster prod
  vmledger leaks --since 7d --team web          What is new this week
  vmledger leaks --at 2026-02-10T08:00:00Z      What was true then
  vmledger leaks --known-at 2h                  What the ledger knew two hours ago")]
    Leaks {
        #[command(flatten)]
        check: CheckFlags,
        #[command(flatten)]
        params: LeakFlags,
        #[command(flatten)]
        refinement: RefinementFlags,
        #[command(flatten)]
        view: ViewFlags,
    },
    /// List every VM that a provider has shown
    #[command(
        after_help = "Examples:\n  vmledger vms --standing unowned --older-than 30d --sort cost\n  vmledger vms --alive -l 'team=web,env!=prod' -o csv\n  vmledger vms --alive --where '!has(vm.tags.team)'"
    )]
    Vms {
        #[command(flatten)]
        params: VmFlags,
        #[command(flatten)]
        refinement: RefinementFlags,
        #[command(flatten)]
        view: ViewFlags,
    },
    /// List the disks, addresses, interfaces and load balancers that exist
    #[command(
        after_help = "Examples:\n  vmledger resources --unused --sort cost\n  vmledger resources --kind disk -l team=web -o csv"
    )]
    Resources {
        #[command(flatten)]
        params: ResourceFlags,
        #[command(flatten)]
        refinement: RefinementFlags,
        #[command(flatten)]
        view: ViewFlags,
    },
    /// List the orchestrators' machines and Nodes that have not ended, with their taints
    #[command(after_help = "Example:\n  vmledger claims --cluster prod --at 90m")]
    Claims(ViewFlags),
    /// Tell the lineage, claims, findings and timeline of a VM; or of a resource, a finding, a cause, a claim or a group
    #[command(
        after_help = "Examples:\n  vmledger show i-0abc123\n  vmledger show 10.6.13.66 --at 2025-09-09\n  vmledger show f-7c2a91"
    )]
    Show {
        /// An id, a name, a Node's name or an address
        thing: String,
        #[command(flatten)]
        view: ViewFlags,
    },
    /// List what has been read and how lately, what nothing covers, and the latest imports
    Sources(ViewFlags),
    /// Print the log, with its evidence
    #[command(
        after_help = "Examples:\n  vmledger events --subject i-0abc123 -o json\n  vmledger events --from 1h --follow"
    )]
    Events {
        /// Go on printing events as they arrive; as JSON, one to a line
        #[arg(long)]
        follow: bool,
        #[command(flatten)]
        params: EventFlags,
        #[command(flatten)]
        view: ViewFlags,
    },
    /// List what was launched, ended, retagged, tainted, opened and closed between two times
    #[command(after_help = "Example:\n  vmledger diff 24h now --cluster prod")]
    Diff {
        /// What happened after this time
        from: When,
        /// And up to this one
        to: When,
        #[command(flatten)]
        view: ViewFlags,
    },
    /// Tell the story of a window, or write its post-mortem
    #[command(after_help = "\
Examples:
  vmledger replay --from 2026-02-10T08:00:00Z --to 2026-02-10T12:00:00Z --cluster prod
  vmledger replay --from 6h --known-at 2h       As the ledger knew it two hours ago
  vmledger replay --from 6h --report story.html")]
    Replay {
        #[command(flatten)]
        window: WindowFlags,
        /// Write a post-mortem: as HTML if the name ends in .html, else as Markdown; - for standard output
        #[arg(long, value_name = "FILE")]
        report: Option<PathBuf>,
        #[command(flatten)]
        view: ViewFlags,
    },
    /// Add up the VM-hours spent orphaned, and their cost
    #[command(after_help = "Example:\n  vmledger waste --from 30d --by tag:project")]
    Waste {
        #[command(flatten)]
        window: WindowFlags,
        #[command(flatten)]
        params: WasteFlags,
        #[command(flatten)]
        view: ViewFlags,
    },
    /// Silence an open finding, all those of a VM, a cause or a selector, or a blind spot
    #[command(mut_arg("reason", |reason| reason.required(true)))]
    #[command(after_help = "\
Examples:
  vmledger ack f-7c2a91 --reason 'kept for the vendor to look at' --until 7d
  vmledger ack -l team=data --reason 'they clean up on Friday' --until 3d

It silences only what is open now. To keep a VM for good, give it the tag vmledger-keep.")]
    Ack {
        #[command(flatten)]
        target: TargetFlags,
        #[command(flatten)]
        params: AckFlags,
        #[command(flatten)]
        signature: SignatureFlags,
    },
    /// Let what is acknowledged show again
    Unack {
        #[command(flatten)]
        target: TargetFlags,
        #[command(flatten)]
        signature: SignatureFlags,
    },
    /// Print the commands that would clean up, and run none of them
    #[command(after_help = "\
It withholds, saying why, whatever is suspected, acknowledged, stale, beyond the limit, or held by another claim.
It acts on a [[rule]]'s findings only if they or the rule are named.

Examples:
  vmledger scan && vmledger plan > clean-up.sh
  vmledger plan --action stop -l team=web
  vmledger plan f-7c2a91")]
    Plan {
        /// Only these findings, causes or rules; else all that are open
        #[arg(value_name = "FINDING")]
        findings: Vec<String>,
        #[command(flatten)]
        params: PlanFlags,
        #[command(flatten)]
        view: ViewFlags,
    },
    /// Work with the destinations of notifications
    #[command(subcommand)]
    Notify(NotifyCommand),
    /// Run one read-only SQL query on the public views
    #[command(after_help = "\
The views are vms, resources, tags, lives, standings, claims, findings, lineage, lanes and events. The SQL is SQLite's, or in cluster
mode PostgreSQL's.

Examples:
  vmledger sql 'SELECT launched_by, count(*) FROM vms WHERE ended_at IS NULL GROUP BY 1 ORDER BY 2 DESC'
  vmledger sql \"SELECT * FROM findings WHERE kind = 'orphan'\" -o csv")]
    Sql {
        /// One SELECT
        #[arg(allow_hyphen_values = true)]
        query: String,
    },
    /// Write the whole log to a file, as a backup or to move it. For a table, give any list `-o csv`
    #[command(after_help = "Example:\n  vmledger export ledger.export")]
    Export {
        /// The file to write; - for standard output
        file: PathBuf,
        /// Leave out the parts of the log that are damaged, and say what they were
        #[arg(long)]
        salvage: bool,
    },
    /// Read an export into an empty ledger, with both clocks kept
    #[command(after_help = "\
Examples:
  vmledger restore ledger.export --data-dir ./copy
  vmledger restore ledger.export --kafka kafka:9092 --database-url postgres://vmledger@db/vmledger")]
    Restore {
        /// The file to read; - for standard input
        file: PathBuf,
        /// Add its events to a ledger that is not empty. An event that is there already counts once
        #[arg(long)]
        merge: bool,
    },
    /// Fold the store anew from the log, while queries go on
    Rebuild,
    /// Check that the store equals a fresh fold of the log
    Verify,
    /// Poll the configured sources, and serve the pages, the webhooks and the HTTP API, which /openapi.json describes
    #[command(after_help = "Example:\n  vmledger serve &\n  curl http://127.0.0.1:8470/v1/leaks")]
    Serve {
        #[command(flatten)]
        listen: Listen,
        #[command(flatten)]
        tls: Tls,
        /// What this process does [default: all three]
        #[arg(long, env = "VMLEDGER_ROLE", value_delimiter = ',', value_name = "ROLES", value_parser = roles())]
        role: Vec<ProcessRole>,
    },
    /// Print the script that completes these commands in a shell
    #[command(after_help = "Example:\n  source <(vmledger completions bash)")]
    Completions { shell: clap_complete::Shell },
    /// Write a man page for each command
    #[command(after_help = "Example:\n  vmledger man ~/.local/share/man/man1")]
    Man { folder: PathBuf },
}

#[derive(Subcommand)]
pub enum NotifyCommand {
    /// Send a sample to each [[notify]] of the configuration, and say what each answered
    Test,
}

fn roles() -> impl TypedValueParser<Value = ProcessRole> {
    let roles = [
        PossibleValue::new("ingest").help("Takes events, and appends them to the log"),
        PossibleValue::new("project").help("Folds the log into the store, or stands by to"),
        PossibleValue::new("api").help("Answers queries and commands"),
    ];
    PossibleValuesParser::new(roles).try_map(|name| name.parse())
}

#[derive(Parser)]
pub struct Import {
    /// Files, folders, archives or s3:// prefixes; - for standard input
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    #[command(flatten)]
    pub params: ImportFlags,
}

#[derive(Args)]
pub struct Choice {
    /// An AWS profile to read (repeatable)
    #[arg(long, value_name = "NAME")]
    pub profile: Vec<String>,
    /// An AWS region to read (repeatable) [default: every one that is enabled]
    #[arg(long, value_name = "NAME")]
    pub region: Vec<String>,
    /// Read every account of the AWS organisation, through the role of this name in each
    #[arg(long, value_name = "NAME")]
    pub organization_role: Option<String>,
    /// Read every GCP project that the login can see
    #[arg(long)]
    pub all_projects: bool,
    /// Read every Azure subscription that the login can see
    #[arg(long)]
    pub all_subscriptions: bool,
    /// A kube context to read (repeatable)
    #[arg(long, value_name = "NAME")]
    pub context: Vec<String>,
}

#[derive(Args)]
pub struct CheckFlags {
    /// Exit with 3 if there are leaks, else with 4 if a source has failed, is stale or was never read
    #[arg(id = "check", long)]
    pub is_asked: bool,
    /// Print nothing unless there is a leak or a blind spot
    #[arg(short, long)]
    pub quiet: bool,
}

#[derive(Args)]
pub struct Tls {
    /// Serve HTTPS with this PEM certificate chain, which is read again every minute
    #[arg(long, env = "VMLEDGER_TLS_CERT", value_name = "FILE")]
    pub tls_cert: Option<PathBuf>,
    /// Its private key
    #[arg(long, env = "VMLEDGER_TLS_KEY", value_name = "FILE")]
    pub tls_key: Option<PathBuf>,
}

#[derive(Args)]
pub struct Listen {
    /// An address and port; loopback unless there are tokens [default: 127.0.0.1:8470]
    #[arg(long, env = "VMLEDGER_LISTEN", value_name = "ADDR")]
    pub listen: Option<SocketAddr>,
}
