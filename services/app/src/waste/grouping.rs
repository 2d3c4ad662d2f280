use std::fmt;
use std::str::FromStr;

use explain::{Finding, VmView};
use serde::{Deserialize, Serialize};
use utoipa::openapi::{ObjectBuilder, RefOr, Schema, Type};
use utoipa::{PartialSchema, ToSchema};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Grouping {
    #[default]
    Team,
    Cluster,
    Account,
    Type,
    Launcher,
    Vm,
    Tag(String),
}

impl Grouping {
    const PLAIN: [Self; 6] = [Self::Team, Self::Cluster, Self::Account, Self::Type, Self::Launcher, Self::Vm];

    pub(super) fn name_of(&self, finding: &Finding, vm: &VmView) -> Option<String> {
        match self {
            Self::Team => finding.team.clone(),
            Self::Cluster => finding.cluster.clone(),
            Self::Account => finding.account.clone(),
            Self::Type => vm.instance_type.clone(),
            Self::Launcher => vm.launched_by.clone(),
            Self::Vm => Some(vm.id.to_string()),
            Self::Tag(key) => vm.tags.get(key).cloned(),
        }
    }
}

impl PartialSchema for Grouping {
    fn schema() -> RefOr<Schema> {
        let description = "One of team, cluster, account, type, launcher, vm and tag:KEY";
        ObjectBuilder::new().schema_type(Type::String).description(Some(description)).into()
    }
}

impl ToSchema for Grouping {}

impl fmt::Display for Grouping {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Team => "team",
            Self::Cluster => "cluster",
            Self::Account => "account",
            Self::Type => "type",
            Self::Launcher => "launcher",
            Self::Vm => "vm",
            Self::Tag(key) => return write!(f, "tag:{key}"),
        })
    }
}

impl FromStr for Grouping {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let tag = text.strip_prefix("tag:").filter(|key| !key.is_empty()).map(|key| Self::Tag(key.into()));
        let grouping = tag.or_else(|| Self::PLAIN.into_iter().find(|grouping| grouping.to_string() == text));
        grouping.ok_or_else(|| format!("{text:?} is not one of team, cluster, account, type, launcher, vm and tag:KEY"))
    }
}

impl TryFrom<String> for Grouping {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Grouping> for String {
    fn from(grouping: Grouping) -> Self {
        grouping.to_string()
    }
}
