//! Schemathesis makes up requests from `/openapi.json`, and holds the answers against it.

use std::process::Command;

use crate::harness::{Ledger, Run, Server, installed};
use crate::incidents::Incident;

#[test]
fn no_request_gets_a_server_error_or_an_answer_outside_the_schema() {
    let Some(programs) = installed("python") else { return };
    let (ledger, incident) = (Ledger::new(), Incident::named("juju-stuck-then-double-claim"));
    incident.import(&ledger, incident.imports.iter());
    let server = Server::start(&ledger, "serve");
    let checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance";
    let mut command = Command::new(programs.join("schemathesis"));
    command.args([
        "run",
        &format!("{}/openapi.json", server.url),
        "--checks",
        checks,
        "--seed",
        "1",
        "--max-examples",
        "20",
    ]);
    let run = Run::of(command.args(["--phases", "coverage,fuzzing"]).env_clear().current_dir(ledger.path("")));
    assert_eq!(run.status, 0, "{}{}", run.stdout, run.stderr);
}
