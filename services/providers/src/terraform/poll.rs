//! The states in a folder, or under a prefix in S3. All of a source's are one listing, so a VM can move between them.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use async_trait::async_trait;
use formats::Options;
use ingest::live::{Connector, Failure, Pages, PollContext, Poller, PollerSpec, Side, SourceType};
use model::{RequiredHolder, Scope, Selector, Time};
use serde::Deserialize;
use serde_json::Value;
use walkdir::WalkDir;

use super::{ids, parse};
use crate::aws::{AwsLogin, Bucket, S3Location};

pub const TYPES: &[SourceType] = &[SourceType::polled::<TerraformSettings>("terraform")];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TerraformSettings {
    url: String,
    owns: Option<Selector>,
    profile: Option<String>,
    role_arn: Option<String>,
    region: Option<String>,
    /// That of the MAAS or the Proxmox VE that its VMs are on.
    site: Option<String>,
}

struct States {
    scope: String,
    site: Option<String>,
    location: Location,
}

enum Location {
    Local(PathBuf),
    S3(Box<Bucket>, String),
}

impl TerraformSettings {
    fn scope(&self) -> String {
        ids::scope(&self.url)
    }

    fn in_s3(&self) -> Option<S3Location> {
        self.url.clone().try_into().ok()
    }
}

impl Connector for TerraformSettings {
    fn pollers(&self, folder: &Path) -> Vec<PollerSpec> {
        let login =
            AwsLogin { profile: self.profile.clone(), role_arn: self.role_arn.clone(), region: self.region.clone() };
        let location = match self.in_s3() {
            Some(url) => Location::S3(Bucket::new(url.clone(), login).into(), url.prefix),
            None => Location::Local(folder.join(self.url.trim_start_matches("file://"))),
        };
        vec![PollerSpec::new("states", Side::Claims, States { scope: self.scope(), site: self.site.clone(), location })]
    }

    fn exclusive_scope(&self) -> Option<(String, &'static str)> {
        Some((self.scope(), "url"))
    }

    fn required_holder(&self) -> Option<RequiredHolder> {
        Some(RequiredHolder { scope: Scope::new(self.scope()), selector: self.owns.clone()? })
    }

    fn permissions(&self) -> Vec<Value> {
        self.in_s3().map(|url| url.permissions(&self.role_arn)).unwrap_or_default()
    }
}

#[async_trait]
impl Poller for States {
    async fn poll(&mut self, context: &mut PollContext) -> Result<(), Failure> {
        let mut listing = context.listing(
            "states",
            parse::STATES,
            Options { scope: Some(self.scope.clone()), site: self.site.clone(), ..context.options() },
        );
        let names = match &self.location {
            Location::Local(root) => read_folder(root, &mut listing, context).await?,
            Location::S3(bucket, prefix) => read_bucket(bucket, prefix, &mut listing, context).await?,
        };
        // A wrong path must not look like states that hold nothing.
        if !names.iter().any(|name| !is_lock(name)) {
            return Err(Failure::permanent("its `url` has no state"));
        }
        // A run may have made VMs that its state does not have yet.
        if names.iter().any(|name| is_lock(name)) {
            listing.cut_short();
        }
        context.finish(listing).await
    }
}

/// Returns the names of the states and of their locks.
async fn read_folder(root: &Path, listing: &mut Pages, context: &mut PollContext) -> Result<Vec<String>, Failure> {
    let unreadable =
        |cause: &dyn std::error::Error| Failure::permanent(format!("cannot read {}: {cause}", root.display()));
    let mut names = Vec::new();
    for entry in WalkDir::new(root)
        .follow_links(true)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(|entry| entry.file_name() != ".terraform")
    {
        let entry = entry.map_err(|cause| unreadable(&cause))?;
        let within = entry.path().strip_prefix(root).ok().filter(|_| entry.depth() > 0);
        let name = within.map_or(entry.file_name(), Path::as_os_str).to_string_lossy().into_owned();
        if entry.file_type().is_file() && (entry.depth() == 0 || name.ends_with(".tfstate")) {
            let file = File::open(entry.path()).map_err(|cause| unreadable(&cause))?;
            // `terraform init` and a move to another backend can each leave an empty file.
            if file.metadata().map_err(|cause| unreadable(&cause))?.len() > 0 || entry.depth() == 0 {
                read_state(&name, file, listing, context).await?;
                names.push(name);
            }
        } else if is_lock(&name) {
            names.push(name);
        }
    }
    Ok(names)
}

/// The same. A state's key need not have an extension.
async fn read_bucket(
    bucket: &Bucket,
    prefix: &str,
    listing: &mut Pages,
    context: &mut PollContext,
) -> Result<Vec<String>, Failure> {
    let mut names = Vec::new();
    for key in bucket.objects(Time::MIN, context.timeout).await?.into_iter().map(|object| object.key) {
        if key == prefix || Path::new(&key).extension().is_none_or(|extension| extension == "tfstate") {
            read_state(&bucket.url(&key), bucket.fetch(&key, context.timeout).await?, listing, context).await?;
            names.push(key);
        } else if is_lock(&key) {
            names.push(key);
        }
    }
    Ok(names)
}

async fn read_state(
    name: &str,
    content: impl Read + Send + 'static,
    listing: &mut Pages,
    context: &mut PollContext,
) -> Result<(), Failure> {
    listing.turn_to(name);
    context.add_stream(listing, content).await
}

fn is_lock(name: &str) -> bool {
    name.ends_with(".tflock") || name.ends_with(".tfstate.lock.info")
}
