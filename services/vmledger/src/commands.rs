//! What each command calls, and prints.

use std::time::Duration;

use app::{
    Acknowledged, Diff, EventPage, Forgotten, GapKind, Leaks, Location, NotifyTest, Page, Plan, Rebuilt, Replay,
    RetirementReceipt, Retraction, Shown, Sources, Verified, Waste, When, Window,
};
use axum::http::Method;
use clap::CommandFactory;
use clap::error::ErrorKind;
use explain::{ClaimView, Finding, ResourceView, VmView};
use rustix::process::geteuid;
use store::Duty;
use text::count;

use crate::cli::{CheckFlags, Cli, Command, NotifyCommand};
use crate::client::{Call, Client};
use crate::config::Config;
use crate::flags::{TargetFlags, ViewFlags};
use crate::output::{self, Printer};
use crate::scan::{self, Scan};
use crate::{backup, demo, doctor, help, import, serve};

const FOLLOW_EVERY: Duration = Duration::from_secs(1);

#[derive(Clone, Copy)]
pub enum ExitStatus {
    Done = 0,
    Failed = 1,
    Leaks = 3,
    Blind = 4,
}

impl ExitStatus {
    fn failed_if(has_failed: bool) -> Self {
        if has_failed { Self::Failed } else { Self::Done }
    }
}

pub async fn run(Cli { command, global }: Cli) -> anyhow::Result<ExitStatus> {
    if global.server.as_ref().is_some_and(|url| !url.is_empty())
        && matches!(
            command,
            Command::Demo { .. }
                | Command::Scan { .. }
                | Command::Doctor { .. }
                | Command::Serve { .. }
                | Command::Sql { .. }
                | Command::Export { .. }
                | Command::Restore { .. }
        )
    {
        Cli::command()
            .error(
                ErrorKind::ArgumentConflict,
                "`demo`, `scan`, `doctor`, `serve`, `sql`, `export` and `restore` run here, so they take no --server",
            )
            .exit();
    }
    let config = match command {
        Command::Completions { shell } => return output::write(help::completions(shell)).map(|()| ExitStatus::Done),
        Command::Man { folder } => return help::write_man_pages(&folder).map(|()| ExitStatus::Done),
        _ => Config::load(global)?,
    };
    let status = run_configured(command, &config).await;
    if let Ok(Location::Embedded(folder)) = config.location()
        && geteuid().is_root()
        && folder.is_dir()
        && let Err(error) = store::give_files_to_folder_owner(&folder)
    {
        output::tell(&format!("warning: some files in {} are left as root's: {error}", folder.display()));
    }
    status
}

async fn run_configured(command: Command, config: &Config) -> anyhow::Result<ExitStatus> {
    match command {
        Command::Export { file, salvage } => backup::export(config, &file, salvage).await?,
        Command::Demo { no_serve, original_dates, listen } => {
            demo::run(config, (!no_serve).then_some(&listen), original_dates).await?
        }
        Command::Doctor { permissions: Some(of), .. } => {
            output::write(providers::policy(&of, &config.settings.sources).unwrap_or_default())?
        }
        Command::Doctor { permissions: None, choice } => {
            let diagnosis = doctor::run(config, &choice).await;
            Printer::new(config.output, When::now().0).print(&diagnosis)?;
            return Ok(ExitStatus::failed_if(!diagnosis.ok));
        }
        Command::Serve { listen, tls, role } => serve::run(config, &listen, &tls, &role).await?,
        command => {
            let client = Client::connect(config, duty(&command)).await?;
            let status = on_ledger(command, &client, config).await;
            client.close().await;
            return status;
        }
    }
    Ok(ExitStatus::Done)
}

fn duty(command: &Command) -> Duty {
    match command {
        Command::Import(import) if import.params.dry_run => Duty::Query,
        Command::Import(_) | Command::Scan { .. } | Command::Restore { .. } => Duty::Import,
        Command::Rebuild => Duty::Rebuild,
        _ => Duty::Query,
    }
}

async fn on_ledger(command: Command, client: &Client, config: &Config) -> anyhow::Result<ExitStatus> {
    let printer = |view: &ViewFlags| Printer::new(config.output, view.now());
    let out = Printer::new(config.output, When::now().0);
    match command {
        Command::Import(arguments) => {
            let report = import::run(client, arguments).await?;
            out.print(&report)?;
            return Ok(ExitStatus::failed_if(!report.errors.is_empty()));
        }
        Command::Leaks { check, params, refinement, view } => {
            let mut leaks = client.leaks(Call::get(&["leaks"]).with(&params)?.with(&refinement)?.with(&view)?).await?;
            if let Some(sort) = refinement.sort {
                leaks.page.items.sort_by_cached_key(|finding| sort.of_finding(finding));
            }
            return judge(&leaks, &check, &Printer { is_sorted: refinement.sort.is_some(), ..printer(&view) });
        }
        Command::Scan { take_messages, history, choice, check } => {
            let (service, scan) =
                (client.service()?, Scan { takes_messages: take_messages, history, is_quiet: check.quiet });
            let has_failed = scan.run(&scan::sources(config, &choice)?, &service.destination()).await?;
            let unsent = service.notify_once().await?;
            unsent.iter().for_each(|problem| output::tell(&format!("error: {problem}")));
            let status = judge(
                &client.leaks(Call::get(&["leaks"])).await?,
                &check,
                &Printer::new(config.output, When::now().0),
            )?;
            return Ok(if check.is_asked { status } else { ExitStatus::failed_if(has_failed || !unsent.is_empty()) });
        }
        Command::Vms { params, refinement, view } => {
            let call = Call::get(&["vms"]).with(&params)?.with(&refinement)?.with(&view)?;
            let mut vms = client.all::<Page<VmView>, _>(call, |page| page).await?;
            if let Some(sort) = refinement.sort {
                vms.items.sort_by_cached_key(|vm| sort.of(vm));
            }
            printer(&view).print(&vms)?;
            explain_if_short(client, &vms).await?;
        }
        Command::Resources { params, refinement, view } => {
            let call = Call::get(&["resources"]).with(&params)?.with(&refinement)?.with(&view)?;
            let mut resources = client.all::<Page<ResourceView>, _>(call, |page| page).await?;
            if let Some(sort) = refinement.sort {
                resources.items.sort_by_cached_key(|resource| sort.of(resource));
            }
            printer(&view).print(&resources)?;
            explain_if_short(client, &resources).await?;
        }
        Command::Claims(view) => {
            let claims = client.all::<Page<ClaimView>, _>(Call::get(&["claims"]).with(&view)?, |page| page).await?;
            printer(&view).print(&claims)?;
            explain_if_short(client, &claims).await?;
        }
        Command::Show { thing, view } => {
            let shown: Shown = client.call(Call::get(&["vms", &thing]).with(&view)?).await?;
            printer(&view).print(&shown)?;
            tell_of_lag(shown.lag);
        }
        Command::Sources(view) => {
            printer(&view).print(&client.call::<Sources>(Call::get(&["sources"]).with(&view)?).await?)?
        }
        Command::Events { follow: false, params, view } => {
            let events = client
                .all::<EventPage, _>(Call::get(&["events"]).with(&params)?.with(&view)?, |answer| &mut answer.page)
                .await?;
            out.print(&events.page)?;
            explain_if_short(client, &events.page).await?;
        }
        Command::Events { follow: true, params, view } => {
            follow(client, Call::get(&["events"]).with(&params)?.with(&view)?, &out).await?
        }
        Command::Diff { from, to, view } => {
            let window = Window { from: Some(from), to: Some(to) };
            let diff: Diff = client.call(Call::get(&["diff"]).with(&window)?.with(&view)?).await?;
            out.print(&diff)?;
            explain_if_short(client, &diff.page).await?;
        }
        Command::Replay { window, report, view } => {
            let replay: Replay = client.call(Call::get(&["replay"]).with(&window)?.with(&view)?).await?;
            report.map_or_else(|| out.print(&replay), |file| output::write_report(&replay, &file))?;
            tell_of_lag(replay.page.lag);
        }
        Command::Waste { window, params, view } => {
            let waste: Waste = client.call(Call::get(&["waste"]).with(&window)?.with(&params)?.with(&view)?).await?;
            out.print(&waste)?;
            tell_of_lag(waste.page.lag);
        }
        Command::Ack { target, params, signature } => {
            acknowledge(client, &target, |call| call.by(Method::PUT).with(&params)?.with(&signature), &out).await?
        }
        Command::Unack { target, signature } => {
            acknowledge(client, &target, |call| call.by(Method::DELETE).with(&signature), &out).await?
        }
        Command::Plan { findings, params, view } => {
            let findings: Vec<_> = findings.iter().map(|id| ("finding", id)).collect();
            let plan: Plan = client.call(Call::get(&["plan"]).with(&findings)?.with(&params)?.with(&view)?).await?;
            out.print(&plan)?;
            tell_of_lag(plan.lag);
        }
        Command::Retract(params) => {
            out.print(&client.call::<Retraction>(Call::post("retract").with(&params)?).await?)?
        }
        Command::Retire(params) => {
            out.print(&client.call::<RetirementReceipt>(Call::post("retire").with(&params)?).await?)?
        }
        Command::Forget(params) => out.print(&client.call::<Forgotten>(Call::post("forget").with(&params)?).await?)?,
        Command::Notify(NotifyCommand::Test) => {
            let test: NotifyTest = client.call(Call::get(&["notify", "test"]).by(Method::POST)).await?;
            out.print(&test)?;
            return Ok(ExitStatus::failed_if(!test.ok));
        }
        Command::Restore { file, merge } => out.print(&backup::restore(client.service()?, &file, merge).await?)?,
        Command::Sql { query } => {
            let store = &client.service()?.store;
            out.print_answer(&store.answer(&query).await?)?;
            tell_of_lag(store.snapshot().await?.lag().await?.events);
        }
        Command::Rebuild => out.print(&client.call::<Rebuilt>(Call::post("rebuild")).await?)?,
        Command::Verify => {
            let verified: Verified = client.call(Call::post("verify")).await?;
            out.print(&verified)?;
            return Ok(ExitStatus::failed_if(!verified.ok));
        }
        Command::Demo { .. }
        | Command::Doctor { .. }
        | Command::Serve { .. }
        | Command::Export { .. }
        | Command::Completions { .. }
        | Command::Man { .. } => {
            unreachable!("they open a ledger of their own, or none")
        }
    }
    Ok(ExitStatus::Done)
}

/// One finding has a route of its own, which answers with that finding.
async fn acknowledge(
    client: &Client,
    target: &TargetFlags,
    finish: impl Fn(Call) -> anyhow::Result<Call>,
    out: &Printer,
) -> anyhow::Result<()> {
    let is_a_finding =
        |word: &&str| word.strip_prefix("f-").is_some_and(|rest| rest.bytes().all(|byte| byte.is_ascii_hexdigit()));
    match target.target.as_deref().filter(is_a_finding) {
        Some(id) => out.print(&client.call::<Finding>(finish(Call::get(&["leaks", id, "ack"]))?).await?),
        None => out.print(&client.call::<Acknowledged>(finish(Call::get(&["ack"]).with(target)?)?).await?),
    }
}

fn judge(leaks: &Leaks, check: &CheckFlags, printer: &Printer) -> anyhow::Result<ExitStatus> {
    let has_leaks = leaks.page.items.iter().any(Finding::needs_attention);
    let trouble = has_leaks.then_some(ExitStatus::Leaks).or(leaks.coverage.is_blind().then_some(ExitStatus::Blind));
    if trouble.is_some() || !check.quiet {
        printer.print(leaks)?;
    }
    Ok(trouble.filter(|_| check.is_asked).unwrap_or(ExitStatus::Done))
}

fn tell_of_lag(events: u64) {
    if events > 0 {
        output::tell(&format!("This does not reflect the latest {} of the log.", count(events as usize, "event")));
    }
}

/// Says why a list may be shorter than expected.
async fn explain_if_short<T>(client: &Client, page: &Page<T>) -> anyhow::Result<()> {
    tell_of_lag(page.lag);
    if page.items.is_empty() && page.lag == 0 {
        let sources: Sources = client.call(Call::get(&["sources"])).await?;
        let is_empty = sources.gaps.iter().any(|gap| gap.kind == GapKind::Empty);
        output::tell_lines(if is_empty { output::EMPTY_LEDGER } else { "Nothing matches." });
    }
    Ok(())
}

async fn follow(client: &Client, call: Call, out: &Printer) -> anyhow::Result<()> {
    let mut cursor = None;
    loop {
        let EventPage { page, resume } = client.call(call.page(cursor.clone())?).await?;
        out.print_more(&page, cursor.replace(resume).is_none())?;
        if page.next.is_none() {
            tokio::time::sleep(FOLLOW_EVERY).await;
        }
    }
}
