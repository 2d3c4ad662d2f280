//! The `vmledger` command: arguments, configuration and wiring.

mod backup;
mod cli;
mod client;
mod commands;
mod config;
mod demo;
mod import;
mod output;
mod secret;
mod serve;

use std::io::ErrorKind;
use std::process::ExitCode;

use clap::Parser;

/// The system's allocator takes a third of an import's time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[tokio::main]
async fn main() -> ExitCode {
    match commands::run(cli::Cli::parse()).await {
        Ok(status) => ExitCode::from(status as u8),
        // Whoever reads the output, such as `head`, has had enough.
        Err(error) if error.downcast_ref::<std::io::Error>().is_some_and(|it| it.kind() == ErrorKind::BrokenPipe) => {
            ExitCode::SUCCESS
        }
        Err(error) => {
            output::tell(&format!("error: {error:#}"));
            ExitCode::from(commands::Status::Failed as u8)
        }
    }
}
