//! A model's status, and a controller's list of models.

mod migration;
mod models;
mod status;
mod time;

use formats::{Format, Formats, Screen};

pub const FORMAT: Format = Format {
    read: |record, context| status::read(record, context).or_else(|| models::read(record, context)),
    screens: &[
        Screen { words: &["Model", "Controller", "Cloud/Region"], command: "juju status --format json" },
        Screen { words: &["Machine", "State", "Inst", "id"], command: "juju status --format json" },
        Screen { words: &["Model", "Cloud/Region", "Status"], command: "juju models --all --format json" },
    ],
    ..Format::NONE
};

pub const MODELS: Formats = Formats(&[Format { read: models::read, ..FORMAT }]);
pub const STATUS: Formats = Formats(&[Format { read: status::read, ..FORMAT }]);
