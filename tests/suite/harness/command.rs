//! The real binary, on a ledger in a folder of its own.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use model::ResourceKind;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Json, at, block_on, brief};
use crate::sources::aws::{self, Instance};
use crate::sources::kubernetes;
use crate::sources::resources::{Resource, Site};

/// No login may ask a cloud's metadata address, so the two that cannot be switched off are led to a closed port.
const NO_METADATA_SERVICE: [(&str, &str); 5] = [
    ("AWS_EC2_METADATA_DISABLED", "true"),
    ("CLOUDSDK_CORE_CHECK_GCE_METADATA", "false"),
    ("GCE_METADATA_HOST", "127.0.0.1:1"),
    ("IDENTITY_ENDPOINT", "http://127.0.0.1:1"),
    ("IDENTITY_HEADER", "none"),
];

pub struct Ledger {
    folder: TempDir,
    env: Vec<(String, String)>,
}

#[derive(Debug)]
pub struct Run {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ledger {
    pub fn new() -> Self {
        Self::configured("")
    }

    pub fn configured(toml: &str) -> Self {
        Self::within(tempfile::tempdir().unwrap(), toml)
    }

    /// The temporary folder may be a RAM disk, where a write never waits.
    pub fn on_disk() -> Self {
        Self::within(tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap(), "")
    }

    fn within(folder: TempDir, toml: &str) -> Self {
        let env = [("VMLEDGER_DATA_DIR", "data"), ("VMLEDGER_CONFIG", "vmledger.toml")];
        let ledger = Self { folder, env: Vec::new() }.and_env(env);
        ledger.write("vmledger.toml", toml);
        ledger
    }

    /// Its commands are no longer told where its configuration is.
    pub fn without_config(mut self) -> Self {
        self.env.retain(|(name, _)| name != "VMLEDGER_CONFIG");
        self
    }

    /// Its commands get these variables, and no longer the one that names its data folder.
    pub fn with_env(mut self, variables: impl IntoIterator<Item = (impl ToString, impl ToString)>) -> Self {
        self.env.retain(|(name, _)| name != "VMLEDGER_DATA_DIR");
        self.and_env(variables)
    }

    pub fn and_env(mut self, variables: impl IntoIterator<Item = (impl ToString, impl ToString)>) -> Self {
        self.env.extend(variables.into_iter().map(|(name, value)| (name.to_string(), value.to_string())));
        self
    }

    /// Commands run in the folder that this is in.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn write_program(&self, name: &str, script: &str) {
        self.write(name, format!("#!/bin/sh\n{script}"));
        fs::set_permissions(self.path(name), fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// Writes `certificate`, which is good for loopback, and its `key`.
    pub fn certify(&self) {
        let request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -keyout key -out certificate \
            -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE";
        assert_eq!(
            Run::of(Command::new("openssl").args(request.split_whitespace()).current_dir(self.path(""))).status,
            0
        );
    }

    /// Takes the arguments as a shell would.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_vmledger"));
        command.args(shlex::split(arguments).unwrap()).current_dir(self.folder.path()).stdin(Stdio::null());
        command.env_clear().env("HOME", self.folder.path()).envs(NO_METADATA_SERVICE).envs(self.env.clone());
        command
    }

    /// The command, started by a shell script in which `"$@"` stands for it.
    pub fn in_shell(&self, script: &str, arguments: &str) -> Command {
        let (command, mut shell) = (self.command(arguments), Command::new("/bin/sh"));
        shell.args(["-c", script, "sh"]).arg(command.get_program()).args(command.get_args());
        shell.env_clear().envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
        shell.current_dir(self.folder.path()).stdin(Stdio::null());
        shell
    }

    pub fn run(&self, arguments: &str) -> Run {
        Run::of(&mut self.command(arguments))
    }

    /// What a command that succeeds prints.
    #[track_caller]
    pub fn text(&self, arguments: &str) -> String {
        let run = self.run(arguments);
        assert_eq!(run.status, 0, "vmledger {arguments}: {}", run.stderr);
        run.stdout
    }

    #[track_caller]
    pub fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.text(&format!("{arguments} -o json"))).unwrap()
    }

    /// What a command that fails says.
    #[track_caller]
    pub fn refusal(&self, arguments: &str) -> String {
        let run = self.run(arguments);
        assert_eq!(run.status, 1, "vmledger {arguments}: {run:?}");
        run.stderr
    }

    /// Writes straight to the log, as an earlier release or another producer might have.
    pub fn plant(&self, events: Vec<proto::Event>) {
        block_on(async {
            let log = log::Log::embedded(&self.path("data")).await.unwrap();
            log.append(events.into_iter().collect()).await.unwrap();
            log.close().await;
        });
    }

    pub fn store_files(&self) -> Vec<PathBuf> {
        let paths = fs::read_dir(self.path("data")).unwrap().map(|entry| entry.unwrap().path());
        paths
            .filter(|path| path.extension().is_some_and(|it| it == "sqlite") && !path.ends_with("log.sqlite"))
            .collect()
    }

    /// Returns the import's report.
    #[track_caller]
    pub fn import(&self, content: impl ToString, flags: &str) -> Value {
        self.write("input", content.to_string());
        self.json(&format!("import input {flags}"))
    }

    #[track_caller]
    pub fn trail(&self, records: &[Value]) -> Value {
        self.import(json!({ "Records": records }), "")
    }

    /// Imports a listing that says its own scope, as complete.
    #[track_caller]
    pub fn list(&self, clock: &str, listing: impl ToString) -> Value {
        self.import(listing, &format!("--complete --observed-at {}", at(clock)))
    }

    /// Imports a complete listing of the usual account and region.
    #[track_caller]
    pub fn list_vms(&self, clock: &str, instances: &[&Instance]) -> Value {
        self.import(aws::describe(instances), &format!("--complete --scope {} --observed-at {}", aws::SCOPE, at(clock)))
    }

    /// Imports a complete listing of the cluster `prod`.
    #[track_caller]
    pub fn list_cluster(&self, clock: &str, objects: &[&Value]) -> Value {
        let flags = format!("--complete --cluster prod --kinds {}", kubernetes::KINDS);
        self.import(kubernetes::list(objects), &format!("{flags} --observed-at {}", at(clock)))
    }

    /// Imports a complete listing of one kind of resource.
    #[track_caller]
    pub fn list_resources(&self, clock: &str, site: Site, kind: ResourceKind, resources: &[&Resource]) -> Value {
        let flags = format!("--complete --scope {} --kinds {}", site.scope(), kind.listed_as());
        self.import(site.listing(kind, resources), &format!("{flags} --observed-at {}", at(clock)))
    }

    /// The open findings, each in brief.
    #[track_caller]
    pub fn findings(&self) -> Vec<String> {
        self.findings_with("")
    }

    #[track_caller]
    pub fn findings_with(&self, flags: &str) -> Vec<String> {
        let mut findings: Vec<String> = self.json(&format!("leaks {flags}")).items().iter().map(brief).collect();
        findings.sort();
        findings
    }

    /// The names of the checks that the open findings of a kind fail.
    #[track_caller]
    pub fn failed_checks(&self, kind: &str) -> Vec<String> {
        let leaks = self.json(&format!("leaks --kind {kind}"));
        let checks = leaks.items().iter().flat_map(|finding| finding["checks"].items());
        checks.filter(|check| check["passed"] == false).map(|check| check["name"].text().into()).collect()
    }

    #[track_caller]
    pub fn gaps(&self, kind: &str) -> Vec<Value> {
        self.json("sources")["gaps"].items().iter().filter(|gap| gap["kind"] == kind).cloned().collect()
    }

    /// The messages of the gaps that failed pollers leave, joined.
    #[track_caller]
    pub fn failures(&self) -> String {
        json!(self.gaps("failed")).column("message").join("\n")
    }

    #[track_caller]
    pub fn alive(&self) -> Vec<String> {
        self.json("vms --alive").column("id").into_iter().map(String::from).collect()
    }

    #[track_caller]
    pub fn vm(&self, id: &str) -> Value {
        self.json(&format!("show {id}"))["vm"].take()
    }

    /// All that the ledger concludes, without what depends on how or when it learned it.
    #[track_caller]
    pub fn conclusions(&self) -> Value {
        let mut leaks = self.json("leaks --all");
        json!([leaks["items"].take(), leaks["balance"].take(), self.json("vms"), self.json("claims")])
    }
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert!(!stderr.contains("panicked"), "{stderr}");
        Self { status: output.status.code().unwrap_or_else(|| panic!("{}: {stderr}", output.status)), stdout, stderr }
    }
}
