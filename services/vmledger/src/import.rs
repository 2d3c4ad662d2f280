//! Hands the user's paths to the ledger, and shows the progress.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, UNIX_EPOCH};

use anyhow::Context;
use api::Upload;
use app::{ImportParams, When};
use formats::File;
use indicatif::{ProgressBar, ProgressStyle};
use ingest::{ImportProgress, Input, OpenFile, Report};
use model::Time;
use tokio_util::io::{InspectWriter, ReaderStream, SyncIoBridge};

use crate::cli::Import;
use crate::client::{self, Call, Client};

const STANDARD_INPUT: &str = "standard input";

pub async fn run(client: &Client, Import { paths, params }: Import) -> anyhow::Result<Report> {
    let params = ImportParams::from(params);
    let (mut inputs, progress) = (Vec::new(), Arc::new(ImportProgress::default()));
    for path in paths {
        inputs.push(input(path, params.from).await?);
    }
    let importing = async {
        match client {
            Client::Local { service, .. } => Ok(service.import(inputs, &params, true, progress.clone()).await?),
            Client::Remote { base, http } => {
                // The service would not wait for a command that is slow to fill its pipe.
                let inputs =
                    tokio::task::spawn_blocking(|| inputs.into_iter().map(spooled).collect::<anyhow::Result<_>>());
                let inputs = inputs.await??;
                let upload = Upload { name: Some(String::new()), modified_at: None };
                let call = Call::post("import").with(&params)?.with(&upload)?.with(&[("wait", true)])?;
                let (sending, receiving) = tokio::io::duplex(64 * 1024);
                let sent = progress.clone();
                let count = move |bytes: &[u8]| _ = sent.done.fetch_add(bytes.len() as u64, Ordering::Relaxed);
                let sending = SyncIoBridge::new(InspectWriter::new(sending, count));
                let packing = tokio::task::spawn_blocking(move || pack(inputs, sending));
                let report =
                    client::send(base, http, call, reqwest::Body::wrap_stream(ReaderStream::new(receiving))).await?;
                packing.await??;
                Ok(report)
            }
        }
    };

    // The bar draws nothing unless standard error is a terminal.
    let bar = ProgressBar::no_length().with_style(ProgressStyle::with_template("{spinner} {binary_bytes} read")?);
    let with_total = ProgressStyle::with_template("{bar:30} {binary_bytes} of {binary_total_bytes}, {eta} left")?;
    let showing = async {
        loop {
            tokio::time::sleep(Duration::from_millis(100)).await;
            if let (total @ 1.., None) = (progress.total.load(Ordering::Relaxed), bar.length()) {
                bar.set_length(total);
                bar.set_style(with_total.clone());
            }
            bar.set_position(progress.done.load(Ordering::Relaxed));
            bar.tick();
        }
    };
    let report = tokio::select! { report = importing => report, never = showing => never };
    bar.finish_and_clear();
    report
}

async fn input(path: PathBuf, from: Option<When>) -> anyhow::Result<Input> {
    Ok(match path.to_str() {
        Some(url) if url.starts_with("s3://") => {
            providers::download(url, from.map(|when| when.0)).await.with_context(|| format!("{url}: cannot be read"))?
        }
        Some("-") => Input::Stream {
            file: File { name: STANDARD_INPUT.into(), modified: When::now().0 },
            content: Box::new(io::stdin()),
        },
        _ => Input::Path(path),
    })
}

/// The same input, which does not depend on another process.
fn spooled(input: Input) -> anyhow::Result<Input> {
    let (file, content) = match input {
        Input::Stream { file, content } => (file, spool(content)),
        Input::Path(path) if path.exists() && !path.is_dir() && !path.is_file() => {
            let name = path.file_name().unwrap_or_default().to_string_lossy().into();
            (File { name, modified: When::now().0 }, std::fs::File::open(&path).and_then(spool))
        }
        other => return Ok(other),
    };
    Ok(Input::Stream { content: Box::new(content.with_context(|| format!("{}: cannot be read", file.name))?), file })
}

/// A tar file keeps folders and modification times, so the server reads them as this process would, and as one batch.
fn pack(inputs: Vec<Input>, sink: impl Write) -> anyhow::Result<()> {
    let mut archive = tar::Builder::new(sink);
    if let Err(error) = inputs.into_iter().try_for_each(|input| add(input, &mut archive)) {
        // An archive that ends well would let the server take a part of a listing for the whole.
        drop(archive.get_mut().write_all(&[b'!'; 1024]));
        return Err(error);
    }
    Ok(archive.finish()?)
}

fn add(input: Input, archive: &mut tar::Builder<impl Write>) -> anyhow::Result<()> {
    let Input::Path(path) = input else {
        return input.open().try_for_each(|OpenFile { file, content, .. }| {
            let name = file.name.trim_start_matches("s3://");
            let added = content.and_then(spool).and_then(|mut content| {
                content.set_modified(UNIX_EPOCH + file.modified.since(Time::from_millis(0)))?;
                archive.append_file(name, &mut content)
            });
            added.with_context(|| format!("{}: cannot be read", file.name))
        });
    };
    let name = path.file_name().map_or(Path::new("folder"), Path::new);
    let added =
        if path.is_dir() { archive.append_dir_all(name, &path) } else { archive.append_path_with_name(&path, name) };
    added.with_context(|| format!("{}: cannot be read", path.display()))
}

/// A copy that has a size, and can be read twice.
pub fn spool(mut stream: impl io::Read) -> io::Result<std::fs::File> {
    let mut file = tempfile::tempfile()?;
    io::copy(&mut stream, &mut file)?;
    io::Seek::rewind(&mut file).map(|()| file)
}
