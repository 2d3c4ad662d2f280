//! The OpenAPI document, the protobuf messages, and the migrations that a PostgreSQL database has had.

use std::fs;

use prost::Message;
use protox::prost_reflect::{DescriptorPool, FieldDescriptor, Kind};
use serde_json::{Value, json};

use super::{Release, losses};
use crate::harness::{Json, Ledger, NOTHING, Server, repository};

pub fn keep(release: &Release, ledger: &Ledger) {
    release.write("openapi.json", format!("{:#}\n", openapi(ledger)));
    release.write("events.binpb", descriptor());
    release.write("postgres.sql", postgres_migrations());
}

fn openapi(ledger: &Ledger) -> Value {
    Server::start(ledger, "serve").ask("/openapi.json").ok()
}

fn descriptor() -> Vec<u8> {
    protox::compile(["vmledger/v1/events.proto"], [repository().join("proto")]).unwrap().encode_to_vec()
}

fn postgres_migrations() -> Vec<u8> {
    let mut paths =
        Vec::from_iter(fs::read_dir(repository().join("migrations/postgres")).unwrap().map(|it| it.unwrap().path()));
    paths.sort();
    paths.iter().flat_map(|path| fs::read(path).unwrap()).collect()
}

/// A field that is itself called `summary` holds an object, and so stays.
fn without_prose(value: &Value) -> Value {
    let is_prose =
        |key: &str, value: &Value| key == "info" || (["description", "summary"].contains(&key) && value.is_string());
    match value {
        Value::Object(fields) => {
            fields.iter().filter(|(key, it)| !is_prose(key, it)).map(|(key, it)| (key, without_prose(it))).collect()
        }
        Value::Array(items) => items.iter().map(without_prose).collect(),
        value => value.clone(),
    }
}

fn breaks(old: &Value, new: &Value) -> Vec<String> {
    let mut breaks = losses(&without_prose(old), new, "");
    // A string that may be anything still takes each of its old values.
    breaks.retain(|loss| !loss.ends_with("/enum is gone"));
    for (path, methods) in old["paths"].as_object().unwrap() {
        for (method, before) in methods.as_object().unwrap() {
            let required = |operation: &Value| {
                let parameters = operation["parameters"].as_array().into_iter().flatten();
                parameters.filter(|it| it["required"] == true).count()
            };
            let asks_more = required(&new["paths"][path][method]) > required(before);
            breaks.extend(asks_more.then(|| format!("{method} {path} requires a new parameter")));
        }
    }
    breaks
}

#[test]
fn every_route_parameter_and_field_is_still_there() {
    let current = openapi(&Ledger::new());
    for release in Release::all() {
        assert_eq!(breaks(&release.json("openapi.json"), &current), NOTHING);
    }
    let mut changed =
        current.clone().with(json!({"components": {"schemas": {"Finding": {"properties": {"summary": null}}}}}));
    changed["paths"]["/v1/vms"]["get"]["parameters"].as_array_mut().unwrap().push(json!({"required": true}));
    assert_eq!(breaks(&current, &changed).len(), 2);
}

/// Both encodings: the binary one goes by numbers, and JSON by names.
fn outline(descriptor: &[u8]) -> Value {
    let pool = DescriptorPool::decode(descriptor).unwrap();
    let field = |field: FieldDescriptor| {
        let kind = match field.kind() {
            Kind::Message(message) => message.full_name().into(),
            Kind::Enum(values) => values.full_name().into(),
            scalar => format!("{scalar:?}"),
        };
        let oneof = field.containing_oneof().map(|oneof| oneof.name().to_owned());
        (
            field.full_name().to_owned(),
            json!({"number": field.number(), "kind": kind, "is_list": field.is_list(), "oneof": oneof}),
        )
    };
    let fields = pool.all_messages().flat_map(|message| Vec::from_iter(message.fields().map(field)));
    let values = pool
        .all_enums()
        .flat_map(|all| Vec::from_iter(all.values().map(|it| (it.full_name().to_owned(), json!(it.number())))));
    fields.chain(values).collect()
}

#[test]
fn every_protobuf_field_and_value_keeps_its_name_number_and_type() {
    let current = outline(&descriptor());
    assert_eq!(
        current["vmledger.v1.Vm.incarnation"],
        json!({"number": 15, "kind": "string", "is_list": false, "oneof": null})
    );
    for release in Release::all() {
        assert_eq!(losses(&outline(&release.read("events.binpb")), &current, ""), NOTHING);
    }
}

#[test]
fn a_migration_that_postgresql_may_have_run_is_never_edited() {
    for release in Release::all() {
        assert!(postgres_migrations().starts_with(&release.read("postgres.sql")), "add a new migration instead");
    }
}
