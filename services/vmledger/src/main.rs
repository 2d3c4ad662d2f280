//! The `vmledger` command: arguments, configuration and wiring.

mod backup;
mod certificate;
mod cli;
mod client;
mod commands;
mod config;
mod connections;
mod demo;
mod doctor;
mod flags;
mod help;
mod import;
mod output;
mod scan;
mod serve;

use std::io::ErrorKind;
use std::process::ExitCode;
use std::time::Duration;

use clap::Parser;

/// An import makes many small allocations, and this is quicker at those than the system's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// A login's plugin that hangs must not keep the process from ending.
const TO_WIND_DOWN: Duration = Duration::from_secs(5);

fn main() -> ExitCode {
    let outcome = tokio::runtime::Runtime::new().map_err(anyhow::Error::from).and_then(|runtime| {
        let outcome = runtime.block_on(commands::run(cli::Cli::parse()));
        runtime.shutdown_timeout(TO_WIND_DOWN);
        outcome
    });
    match outcome {
        Ok(status) => ExitCode::from(status as u8),
        // Whoever reads the output, such as `head`, has had enough.
        Err(error)
            if error.downcast_ref::<std::io::Error>().is_some_and(|cause| cause.kind() == ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            output::tell(&format!("error: {error:#}"));
            ExitCode::from(commands::ExitStatus::Failed as u8)
        }
    }
}
