//! Google Cloud: each project's instances, and Pub/Sub's push of its audit log.

mod instances;
mod pubsub;

use super::{in_home, variable};
use crate::live::{Provider, SourceType};

const PERMISSION: &str = "compute.instances.list";

pub(super) const PROVIDER: Provider = Provider {
    types: &[
        SourceType::polled::<instances::Settings>("gcp"),
        SourceType::webhook::<pubsub::Settings>("pubsub", pubsub::SENDER),
    ],
    has_login: || {
        let has_file = ["application_default_credentials.json", "credentials.db"]
            .iter()
            .any(|it| in_home(".config/gcloud").join(it).exists());
        has_file || variable("GOOGLE_APPLICATION_CREDENTIALS").is_some()
    },
    policy: Some(|_| format!("title: vmledger\nstage: GA\nincludedPermissions:\n  - {PERMISSION}\n")),
};
