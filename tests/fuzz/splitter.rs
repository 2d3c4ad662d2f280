//! The project's own splitter of JSON agrees with a real parser, and the filter in front of it leaves JSON alone.

#![no_main]

use formats::{Cause, File, Limits, Options};
use model::Time;
use serde_json::Value;

/// How many records there are, and why any was refused.
fn read(content: &[u8], is_saved_file: bool) -> (u64, Vec<Cause>) {
    let options = Options { is_saved_file, ..Options::new(|| Time::LATEST, Limits::default()) };
    let file = File { name: "input".into(), modified: Time::from_millis(0) };
    let (outcome, _) = formats::read(&file, content, providers::formats(), &options, &mut drop);
    (outcome.records, outcome.refusals.into_iter().map(|refusal| refusal.cause).collect())
}

libfuzzer_sys::fuzz_target!(|content: &[u8]| {
    let (records, causes) = read(content, false);
    let Ok(record @ Value::Object(_)) = serde_json::from_slice(content) else { return };

    // JSON within a string may be broken, and a record that begins a line is taken for the next document.
    let has_nested = record.to_string().contains(r#""{"#);
    let begins_a_line = content.trim_ascii_start().windows(2).any(|pair| pair == b"\n{");
    let is_misread = |cause: &Cause| matches!(cause, Cause::CutOff | Cause::Malformed { syntax: "JSON", .. });
    let is_list = record.get("apiVersion").is_some() || record.get("items").is_some();
    assert!(has_nested || begins_a_line || is_list || !causes.iter().any(is_misread), "{causes:?}");

    let (of_file, causes_in_file) = read(content, true);
    assert_eq!((records, format!("{causes:?}")), (of_file, format!("{causes_in_file:?}")));
});
