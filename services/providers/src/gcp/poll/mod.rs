//! Each project's instances, and Pub/Sub's push of its audit log.

mod instances;
mod login;
mod projects;
mod pubsub;

use ingest::live::SourceType;

use crate::environment::{in_home, variable};

pub const TYPES: &[SourceType] = &[
    SourceType::polled::<projects::GcpSettings>("gcp"),
    SourceType::webhook::<pubsub::PubSubSettings>("pubsub", pubsub::SENDER),
];

pub fn has_login() -> bool {
    let has_file = ["application_default_credentials.json", "credentials.db"]
        .iter()
        .any(|file| in_home(".config/gcloud").join(file).exists());
    has_file || variable("GOOGLE_APPLICATION_CREDENTIALS").is_some()
}

pub fn role() -> String {
    let permissions =
        [instances::PERMISSION, projects::TO_LIST_PROJECTS].into_iter().chain(instances::RESOURCE_PERMISSIONS);
    permissions.fold("title: vmledger\nstage: GA\nincludedPermissions:\n".to_owned(), |role, permission| {
        role + "  - " + permission + "\n"
    })
}
