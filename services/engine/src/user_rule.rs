//! The user's own rules, and the fields that their expressions can read.

use std::collections::BTreeMap;
use std::time::Duration;

use expression::{Expression, Variable};
use model::{At, Cursor, Segments, Span, Standing, known, segments, values_at};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Value, json};

use crate::link::{LinkedResource, LinkedVm};

/// Those of a VM's JSON that a fold can know. Prices apply later, when a query is answered.
pub const VM: Variable = Variable {
    name: "vm",
    fields: &[
        "id",
        "life",
        "provider",
        "name",
        "state",
        "alive",
        "standing",
        "account",
        "region",
        "cluster",
        "team",
        "instance_type",
        "key_name",
        "image",
        "host",
        "addresses",
        "tags",
        "roles",
        "launched_at",
        "launched_by",
        "ended_at",
        "ended_by",
        "aliases",
    ],
};

pub const RESOURCE: Variable = Variable {
    name: "resource",
    fields: &[
        "id",
        "kind",
        "provider",
        "provider_id",
        "name",
        "account",
        "region",
        "cluster",
        "team",
        "in_use",
        "vms",
        "standing",
        "resource_type",
        "size_gib",
        "addresses",
        "tags",
        "created_at",
        "created_by",
    ],
};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct UserRule {
    pub name: String,
    #[serde(serialize_with = "write_expression", deserialize_with = "read_expression")]
    pub when: Expression,
    /// How long it must have been true.
    #[serde(rename = "for", default, with = "humantime_serde")]
    pub period: Duration,
    pub message: Option<String>,
}

impl UserRule {
    /// Whether it is true of a VM, for as long as that is alive. Nothing, if it is about resources.
    pub(crate) fn of_vm(&self, vm: &LinkedVm, standings: &Segments<Standing>) -> Segments<Result<bool, String>> {
        // Its first state stands for the time since its launch too, but nobody saw that.
        let known = vm.life.alive().starting(vm.life.versions.start());
        self.evaluate(VM, known, |now| vm_fields(vm, values_at(standings, now).pop().copied(), now))
    }

    pub(crate) fn of_resource(
        &self,
        resource: &LinkedResource,
        standings: &Segments<Standing>,
    ) -> Segments<Result<bool, String>> {
        let known = resource.life.span().starting(resource.life.versions.start());
        self.evaluate(RESOURCE, known, |now| resource_fields(resource, values_at(standings, now).pop().copied(), now))
    }

    fn evaluate(
        &self,
        variable: Variable,
        span: Span,
        fields: impl Fn(&Cursor) -> Value,
    ) -> Segments<Result<bool, String>> {
        if self.when.is_about(variable) {
            segments(span, |now| Some(self.when.holds(&fields(now))))
        } else {
            Vec::new()
        }
    }
}

fn vm_fields(vm: &LinkedVm, standing: Option<Standing>, at: impl At) -> Value {
    let (life, version) = (&vm.life, vm.life.at(at));
    json!({
        "id": life.id,
        "life": life.number + 1,
        "provider": life.id.provider(),
        "name": version.name(),
        "state": life.state_at(at),
        "alive": true,
        "standing": standing,
        "account": life.place.account,
        "region": life.place.region,
        "cluster": vm.cluster_name(at),
        "team": vm.team(at),
        "instance_type": version.instance_type.as_deref(),
        "key_name": version.key_name.as_deref(),
        "image": version.image.as_deref(),
        "host": version.host.as_deref(),
        "addresses": *version.addresses,
        "tags": BTreeMap::from_iter(version.tags.iter()),
        "roles": vm.roles(at),
        "launched_at": life.launched_at,
        "launched_by": life.launched_by(),
        "aliases": life.aliases(),
    })
}

fn resource_fields(resource: &LinkedResource, standing: Option<Standing>, at: impl At) -> Value {
    let (life, version) = (&resource.life, resource.life.at(at));
    json!({
        "id": life.id,
        "kind": life.kind(),
        "provider": life.id.provider(),
        "provider_id": life.id.provider_id(),
        "name": version.name(),
        "account": life.place.account,
        "region": life.place.region,
        "cluster": resource.cluster_name(at),
        "team": resource.team(at),
        "in_use": resource.is_in_use(at),
        "vms": Vec::from_iter(version.vms()),
        "standing": standing,
        "resource_type": known(&version.record.resource_type),
        "size_gib": version.size_gib(),
        "addresses": version.record.addresses,
        "tags": BTreeMap::from_iter(version.tags.iter()),
        "created_at": life.created_at,
        "created_by": life.created_by(),
    })
}

fn write_expression<S: Serializer>(expression: &Expression, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(expression.text())
}

fn read_expression<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Expression, D::Error> {
    Expression::compile(&String::deserialize(deserializer)?, &[VM, RESOURCE]).map_err(serde::de::Error::custom)
}
