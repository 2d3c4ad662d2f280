//! Any file is read or refused, and nothing panics.

#![no_main]

use formats::{File, Limits, Options};
use model::Time;

libfuzzer_sys::fuzz_target!(|content: &[u8]| {
    let options = Options { is_saved_file: true, complete: true, ..Options::new(|| Time::LATEST, Limits::default()) };
    let file = File { name: "input".into(), modified: Time::from_millis(0) };
    let (_, draft) = formats::read(&file, content, providers::formats(), &options, &mut drop);
    formats::finish(vec![draft], providers::formats(), &options);
});
