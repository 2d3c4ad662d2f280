//! A store or a log that is damaged, and a folder that cannot be written.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::{FileExt, MetadataExt, PermissionsExt, chown};
use std::path::{Path, PathBuf};

use serde_json::json;
use sqlx::{AssertSqlSafe, Connection, SqliteConnection};

use crate::forensics::with_orphans;
use crate::harness::{Json, Ledger, Run, Server, at, block_on, eventually};
use crate::sources::aws::Instance;

const PAGE: u64 = 8192;

type Damage<'a> = &'a dyn Fn(&Ledger);

fn execute(database: &Path, statement: &str) {
    block_on(async {
        let mut connection = SqliteConnection::connect(database.to_str().unwrap()).await.unwrap();
        sqlx::query(AssertSqlSafe(statement)).execute(&mut connection).await.unwrap();
        connection.close().await.unwrap();
    });
}

fn open(path: &Path) -> fs::File {
    fs::File::options().write(true).open(path).unwrap()
}

fn scribble(path: &Path, page: u64) {
    open(path).write_all_at(&[0xa5; PAGE as usize], page * PAGE).unwrap();
}

fn files(ledger: &Ledger) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = fs::read_dir(ledger.path("data")).unwrap().map(|entry| entry.unwrap().path());
    paths.map(|path| (path.clone(), fs::read(path).unwrap())).collect()
}

/// Each launch is a block of its own, which fills some pages.
fn with_blocks(blocks: usize) -> Ledger {
    let (ledger, mut rng) = (Ledger::new(), fastrand::Rng::with_seed(0));
    for number in 0..blocks {
        let noise: String = std::iter::repeat_with(|| rng.alphanumeric()).take(30_000).collect();
        ledger.trail(&[Instance::new(&format!("i-{number}"), at("08:00")).tag("noise", &noise).launch()]);
    }
    ledger
}

#[test]
fn a_store_that_is_damaged_anywhere_is_folded_anew() {
    let ledger = with_orphans("", 2);
    let (expected, sound) = (ledger.conclusions(), files(&ledger));
    let store = ledger.store_files().remove(0);
    let pages = sound[&store].len() as u64 / PAGE;

    let mut damages: Vec<Box<dyn Fn()>> = vec![
        Box::new(|| open(&store).set_len(pages * PAGE / 2).unwrap()),
        Box::new(|| execute(&store, "UPDATE entities SET events = x'00000001ff'")),
        Box::new(|| execute(&store, "UPDATE progress SET checkpoint = '{'")),
    ];
    let store = &store;
    damages.extend((0..pages).step_by(3).map(|page| Box::new(move || scribble(store, page)) as _));
    for damage in damages {
        fs::remove_dir_all(ledger.path("data")).unwrap();
        sound.iter().for_each(|(path, content)| ledger.write(path.to_str().unwrap(), content));
        damage();
        ledger.text("export backup");
        assert_eq!(ledger.conclusions(), expected);
        assert_eq!(ledger.trail(&[Instance::new("i-new", at("09:00")).launch()])["events"], 1);
    }
}

#[test]
fn a_service_moves_on_to_the_new_store_and_keeps_the_old_one_aside() {
    let ledger = with_orphans("", 1);
    let (server, damaged) = (Server::start(&ledger, "serve"), ledger.store_files().remove(0));
    execute(&damaged, "UPDATE finding_spans SET condition = x'ff'");
    assert!(ledger.run("leaks").stderr.contains("The store was damaged"));
    assert!(damaged.with_extension("set-aside").exists());
    assert_eq!(server.ask("/v1/leaks").ok().column("kind"), ["orphan"]);

    let new = ledger.store_files().into_iter().find(|path| *path != damaged).unwrap();
    execute(&new, "UPDATE finding_spans SET condition = x'ff'");
    assert_eq!(server.ask("/v1/leaks").ok().column("kind"), ["orphan"]);
}

#[test]
fn salvage_saves_all_but_the_damaged_block_and_says_what_was_lost() {
    let log = |ledger: &Ledger| ledger.path("data/log.sqlite");
    let last_page = |ledger: &Ledger| fs::metadata(log(ledger)).unwrap().len() / PAGE - 1;
    let cases: [(Damage, _, _); 4] = [
        (
            &|it| execute(&log(it), "UPDATE blocks SET body = x'00' WHERE position = 2"),
            "Lost: block 2, with 1 event, recorded between",
            4,
        ),
        (
            &|it| execute(&log(it), "DELETE FROM blocks WHERE position IN (0, 1)"),
            "Lost: blocks 0 to 1, recorded before",
            3,
        ),
        (
            &|it| execute(&log(it), "UPDATE blocks SET evidence = x'00' WHERE position = 4"),
            "Lost: the evidence of block 4",
            5,
        ),
        (&|it| open(&log(it)).set_len((last_page(it) - 6) * PAGE).unwrap(), "Lost: any blocks from 3 on", 3),
    ];
    for (damage, loss, saved) in cases {
        let (ledger, copy) = (with_blocks(5), Ledger::new());
        damage(&ledger);
        assert!(
            ledger.refusal("export backup").contains("vmledger export --salvage") && !ledger.path("backup").exists()
        );

        let salvage = ledger.run(&format!("export --salvage {}", copy.path("backup").display()));
        assert!(salvage.status == 0 && salvage.stderr.contains(loss), "{salvage:?}");
        copy.text("restore backup");
        assert_eq!(copy.alive().len(), saved, "{salvage:?}");
    }
}

#[test]
fn a_log_that_has_lost_events_is_an_error_and_nothing_is_deleted() {
    let cases: [(fn(&Path), _); 3] = [
        (|log| open(log).set_len(0).unwrap(), "it is empty"),
        (|log| fs::remove_file(log).unwrap(), "log.sqlite"),
        (|log| execute(log, "DELETE FROM blocks WHERE position = 1"), "has been cut short or replaced"),
    ];
    for (damage, words) in cases {
        let ledger = with_blocks(2);
        damage(&ledger.path("data/log.sqlite"));
        let before = files(&ledger);
        ledger.write("other.toml", "[grace]\norphan = '1h'");
        for command in
            ["leaks", "leaks --config other.toml", "import input", "export backup", "serve --listen 127.0.0.1:0"]
        {
            let refusal = ledger.refusal(command);
            assert!(refusal.contains(words) && files(&ledger) == before, "{command}: {refusal}");
        }
    }
}

#[test]
fn rebuild_accepts_a_log_that_was_put_back_from_a_copy() {
    let ledger = with_blocks(1);
    let copy = fs::read(ledger.path("data/log.sqlite")).unwrap();
    ledger.trail(&[Instance::new("i-later", at("09:00")).launch()]);
    ledger.write("data/log.sqlite", copy);
    assert!(ledger.refusal("vms").contains("`vmledger rebuild` accepts it"));
    ledger.text("rebuild");
    assert_eq!(ledger.alive(), ["aws:i-0"]);
}

#[test]
fn what_root_adds_to_a_services_ledger_becomes_the_services() {
    const SERVICE: u32 = 10_001;
    let ledger = with_orphans("[[team]]\nname = 'web'\nselector = '!x'", 1);
    ledger.write("data/notes", "");
    ledger.write("outside", "");
    fs::hard_link(ledger.path("outside"), ledger.path("data/store-link")).unwrap();
    if chown(ledger.path("data"), Some(SERVICE), Some(SERVICE)).is_err() {
        return eprintln!("skipped, since it needs root");
    }
    ledger.text("rebuild");
    let of_root =
        Vec::from_iter(files(&ledger).into_keys().filter(|file| fs::metadata(file).unwrap().uid() != SERVICE));
    assert_eq!(of_root, ["data/notes", "data/store-link"].map(|name| ledger.path(name)));
}

#[test]
fn a_read_only_folder_can_be_queried_and_exported() {
    // Root may write anything, unless it gives that up.
    const AS_ANY_USER: &str =
        r#"[ "$(id -u)" != 0 ] || set -- /usr/bin/setpriv --bounding-set=-dac_override "$@"; exec "$@""#;
    let ledger = with_orphans("[[team]]\nname = 'web'\nselector = '!x'", 1).without_config();
    let (expected, before) = (ledger.text("vms"), files(&ledger));
    let set_mode = |path: &Path, mode| fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
    before.keys().for_each(|path| set_mode(path, 0o444));
    set_mode(&ledger.path("data"), 0o555);

    let run = |command| Run::of(&mut ledger.in_shell(AS_ANY_USER, command));
    let runs = ["vms", "vms --team web", "export backup", "import input"].map(run);
    set_mode(&ledger.path("data"), 0o755);
    assert_eq!([&runs[0].stdout, &runs[1].stdout], [&expected; 2], "{runs:?}");
    assert!(runs[2].stderr.starts_with("Exported") && runs[3].stderr.contains("its folder is read-only"), "{runs:?}");
    assert!(files(&ledger) == before);
}

#[test]
fn while_the_log_cannot_be_written_the_service_is_not_ready_and_senders_are_told_to_come_back() {
    let ledger = Ledger::new();
    let server = Server::of(&ledger, &mut ledger.in_shell(r#"trap '' XFSZ; exec "$@""#, "serve --listen 127.0.0.1:0"));
    let launch = Instance::new("i-1", at("08:00")).launch();
    let event = json!({"subject": "aws:i-2", "occurred_at": at("08:00"), "allocated": {}});
    let send = || {
        [
            server.post("/v1/import", &launch),
            server.post("/v1/webhooks/eventbridge", &launch),
            server.post("/v1/events", &event),
        ]
    };
    server.ask("/readyz").ok();

    // It is as if the disk were full.
    server.process.limit_file_size(Some(1));
    assert!(send().iter().all(|answer| answer.is(503, "the log cannot be written")));
    assert!(server.ask("/readyz").is(503, "the log cannot be written"));

    server.process.limit_file_size(None);
    eventually("it is ready", || (server.ask("/readyz").status == 200).then_some(()));
    assert!(send().iter().all(|answer| answer.status == 200));

    fs::remove_file(ledger.path("data/log.sqlite")).unwrap();
    assert!(send()[2].is(503, "has been removed") && server.ask("/readyz").is(503, "has been removed"));
}
