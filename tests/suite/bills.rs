//! Bills price VMs, count once however often they are delivered, and show where nothing is read.

use std::process::Command;
use std::time::Duration;

use serde_json::{Value, json};

use crate::forensics::with_these;
use crate::harness::{Json, Ledger, NOTHING, Run, at, installed};
use crate::live::moto::Moto;
use crate::sources::aws::{ACCOUNT, Instance};
use crate::sources::bills::{Row, cur, focus};
use crate::sources::named::{self, Cloud, Vm};

const ORPHAN: &str = "i-0123456789abcdef0";

/// Its orphan is launched at 08:00.
fn ledger() -> Ledger {
    with_these("", &[Instance::of_karpenter(ORPHAN, at("08:00"))])
}

/// The orphan costs 0.25 for each of so many hours.
fn so_far(hours: u64) -> Vec<Row> {
    Row::new(ORPHAN, at("08:00"), 0.25).hourly(hours)
}

/// What the orphan has cost in its first ten hours, and by what.
fn wasted(ledger: &Ledger) -> Value {
    let total = ledger.json(&format!("waste --from {} --to {}", at("08:00"), at("18:00")))["total"].take();
    json!([total["cost"], total["basis"]])
}

fn billed(ledger: &Ledger) -> f64 {
    ledger.json("sources")["bills"].items().iter().map(|bill| bill["amount"].as_f64().unwrap()).sum()
}

#[test]
fn a_bill_that_is_delivered_three_times_gives_its_total_once() {
    let ledger = ledger();
    assert_eq!(wasted(&ledger), json!([0.96, "estimated"]));
    for hours in [4, 10, 10] {
        ledger.import(focus(&so_far(hours)), "");
        assert_eq!((billed(&ledger), wasted(&ledger)), (hours as f64 / 4.0, json!([2.5, "billed"])));
    }
    ledger.import(focus(&so_far(4)), "");
    assert_eq!(billed(&ledger), 2.5, "an old delivery that comes late replaces nothing");
    let cost = ledger.json(&format!("show {ORPHAN} --at {}", at("20:00")))["vm"]["cost"].take();
    assert_eq!(json!([cost["per_month"], cost["basis"]]), json!([182.5, "billed"]));

    let before = crate::harness::now();
    let restated = ledger.import(focus(&Row::new(ORPHAN, at("08:00"), 0.125).hourly(10)), "");
    assert_eq!(wasted(&ledger), json!([1.25, "billed"]));
    assert_eq!(ledger.json(&format!("sources --known-at {before}"))["bills"][0]["amount"], 2.5);
    ledger.text(&format!("retract {}", restated["batch"].text()));
    ledger.text("rebuild");
    ledger.text("verify");
    assert_eq!(wasted(&ledger), json!([2.5, "billed"]));

    ledger.write("vmledger.toml", "[prices]\naws = 1");
    assert_eq!(wasted(&ledger), json!([10.0, "configured"]));
}

#[test]
fn of_the_files_in_one_import_parts_add_up_and_repeats_do_not() {
    let (all, earlier) = (so_far(10), so_far(6));
    for files in [
        vec![("a-1.csv", &all[..3]), ("a-2.csv", &all[3..])],
        vec![("a-1.csv", &earlier[..2]), ("a-2.csv", &earlier[..]), ("a-3.csv", &all[..]), ("copy.csv", &all[..])],
        vec![
            ("new/a-1.csv", &all[..7]),
            ("new/a-2.csv", &all[7..]),
            ("old/a-1.csv", &earlier[..1]),
            ("old/a-2.csv", &earlier[1..]),
        ],
    ] {
        let ledger = ledger();
        files.iter().for_each(|(name, rows)| ledger.write(&format!("bills/{name}"), cur(rows)));
        ledger.text("import bills");
        assert_eq!((billed(&ledger), wasted(&ledger)), (2.5, json!([2.5, "billed"])), "{}", files.len());
        assert_eq!(ledger.json("import bills")["events"], 0);
    }
}

#[test]
fn a_delivery_that_is_not_whole_replaces_nothing() {
    let ledger = ledger();
    ledger.import(cur(&so_far(4)), "");
    let manifest = json!({"assemblyId": "new", "reportKeys": ["cur/20260201-20260301/new/a-1.csv.gz", "cur/20260201-20260301/new/a-2.csv.gz"]});
    ledger.write("new/a-Manifest.json", manifest.to_string());
    ledger.write("new/a-1.csv", cur(&so_far(10)[..8]));
    assert!(ledger.refusal("import new").contains("a-2.csv.gz, which was not imported with it"));

    for (damage, words) in [(",USD,0.25,", ",USD,lots,"), ("T18:00:00Z", "T18")] {
        ledger.write("new/a-2.csv", cur(&so_far(10)[8..]).replacen(damage, words, 1));
        let said = ledger.refusal("import new");
        assert!(said.contains("new/a-2.csv: record") && said.contains("no bill in its folder counts"), "{said}");
    }
    assert_eq!(billed(&ledger), 1.0);
    ledger.write("new/a-2.csv", cur(&so_far(10)[8..]));
    ledger.text("import new");
    assert_eq!(billed(&ledger), 2.5);

    ledger.write("bare.csv", cur(&so_far(1)).replace("lineItem/ResourceId", "other"));
    assert!(ledger.refusal("import bare.csv").contains("Include resource IDs"));
}

#[test]
fn each_kind_of_row_counts_for_what_it_really_costs() {
    let row = |kind, cost| Row { kind, hours: 10, ..Row::new(ORPHAN, at("08:00"), cost) };
    let by_arn = Row { resource: format!("arn:aws:ec2:us-west-2:{ACCOUNT}:instance/{ORPHAN}"), ..row("Usage", 0.5) };
    let disk = Row { resource: "vol-0123456789abcdef0".into(), ..row("Usage", 100.0) };
    let bucket = Row { resource: "i-am-a-bucket".into(), ..row("Usage", 1000.0) };
    let common = [row("Usage", 1.0), row("Usage", 1.0), row("Usage", -0.25), by_arn, disk, bucket, row("Tax", 7.0)];
    let discounts =
        [row("DiscountedUsage", 2.0), row("SavingsPlanCoveredUsage", 3.0), row("SavingsPlanNegation", -9.0)];
    for (bill, cost) in [(focus(&common), 2.25), (cur(&[&common[..], &discounts].concat()), 7.25)] {
        let ledger = ledger();
        ledger.import(bill, "");
        assert_eq!((billed(&ledger), wasted(&ledger)), (100.0 + cost, json!([cost, "billed"])));
    }

    let ledger = ledger();
    ledger.import(focus(&[Row { unit: "GB", ..row("Usage", 0.0001) }]), "");
    assert_eq!(wasted(&ledger), json!([0.96, "estimated"]), "its traffic alone is not its price");
}

#[test]
fn a_bill_that_a_spreadsheet_has_saved_reads_alike() {
    let german = |bill: String| {
        bill.replace(',', ";")
            .replace("0.25", "0,25")
            .replace("2026-02-10T", "10.02.2026 ")
            .replace(":00Z", "")
            .replace("2026-02-01T00:00", "01.02.2026")
    };
    let ledger = ledger();
    ledger.import(
        format!("\u{feff}{}", german(cur(&so_far(10))).replace(ACCOUNT, &ACCOUNT[1..]).replace('\n', "\r\n"))
            .trim_end(),
        "",
    );
    assert_eq!(ledger.json("sources")["bills"].column("account"), [format!("aws:{ACCOUNT}")]);
    assert_eq!(wasted(&ledger), json!([2.5, "billed"]));
    ledger.write("rounded.csv", cur(&so_far(10)).replace(ACCOUNT, "1.11222E+10"));
    assert!(ledger.refusal("import rounded.csv").contains("a spreadsheet took it for a number"));
    ledger.write("nameless.csv", focus(&so_far(10)).replace(",AWS,", ",,"));
    assert!(ledger.refusal("import nameless.csv").contains("expected a provider"));
}

#[test]
fn gcp_and_azure_name_their_vms_in_their_own_ways() {
    let (gce, azure) = (Vm::new(Cloud::Gcp, "web", at("08:00")), Vm::new(Cloud::Azure, "web", at("08:00")));
    let ledger = Ledger::new();
    ledger.list("08:30", crate::sources::gcp::aggregated(named::ACCOUNT, &[&gce]));
    ledger.list("08:30", json!([crate::sources::azure::machine(&azure)]));
    let number = crate::sources::gcp::instance(&gce)["id"].take();
    let row = |provider, resource: &str, cost| Row {
        provider,
        account: named::ACCOUNT.into(),
        hours: 24,
        ..Row::new(resource, at("00:00"), cost)
    };
    let rows = [
        row(
            "Google Cloud",
            &format!("//compute.googleapis.com/projects/4711/zones/z/instances/{}", number.text()),
            16.0,
        ),
        row("Microsoft", &azure.id()["azure:".len()..].to_uppercase(), 32.0),
    ];
    ledger.import(focus(&rows), "");
    let vms = ledger.json(&format!("vms --at {}", at("20:00")));
    assert_eq!(Vec::from_iter(vms.items().iter().map(|vm| vm["cost"]["per_hour"].as_f64())), [Some(2.0), Some(1.0)]);
    assert!(ledger.gaps("never-read").iter().all(|gap| gap["cost"].is_null()));
}

#[test]
fn a_place_that_bills_for_vms_and_that_nothing_reads_is_a_blind_spot() {
    let ledger = Ledger::configured("stale_after = '100y'");
    ledger.list_vms("08:30", &[]);
    let elsewhere = |resource, region| Row {
        region,
        hours: 24,
        ..Row::new(resource, at("00:00") - Duration::from_hours(24), 48.0)
    };
    ledger.import(
        focus(&[
            elsewhere(ORPHAN, "eu-west-1"),
            elsewhere("vol-0123456789abcdef0", "eu-west-2"),
            elsewhere(ORPHAN, "us-west-2"),
        ]),
        "",
    );
    let (gaps, scope) = (ledger.gaps("never-read"), format!("aws:{ACCOUNT}/eu-west-1"));
    assert_eq!(
        json!(gaps).column("message"),
        [format!("{scope} has never been listed, and the bill of 2026-02 has VMs there for 1,460.00 USD a month")]
    );
    assert_eq!((ledger.run("leaks --check").status, ledger.alive()), (4, Vec::new()));
    assert_eq!(ledger.findings(), NOTHING);

    ledger.import(crate::sources::aws::describe(&[]), &format!("--complete --scope {scope} --observed-at now"));
    assert_eq!(ledger.run("leaks --check").status, 0);
}

/// Writes the report's second version, in each way in which times and amounts are stored.
const TO_PARQUET: &str = r#"
import re, pyarrow as pa, pyarrow.csv as csv, pyarrow.parquet as parquet
table = csv.read_csv("bill.csv", convert_options=csv.ConvertOptions(column_types={"lineItem/UsageAccountId": pa.string()}))
table = table.rename_columns([re.sub("(?<=[a-z])(?=[A-Z])|/", "_", name).lower() for name in table.column_names])
table = table.append_column("resource_tags", pa.array([[("a", "b")]] * len(table), pa.map_(pa.string(), pa.string())))
def cast(time, amount):
    retype = lambda field: time if pa.types.is_timestamp(field.type) else amount if pa.types.is_floating(field.type) else field.type
    return table.cast(pa.schema([field.with_type(retype(field)) for field in table.schema]))
parquet.write_table(cast(pa.timestamp("ms"), pa.float64()), "snappy.parquet", row_group_size=3)
parquet.write_table(cast(pa.timestamp("ns"), pa.decimal128(38, 18)), "zstd.parquet", compression="zstd")
parquet.write_table(cast(pa.timestamp("us"), pa.decimal128(12, 6)), "gzip.parquet", compression="gzip", use_deprecated_int96_timestamps=True)
"#;

#[test]
fn parquet_is_read_from_a_file_or_from_s3_and_damage_is_an_error() {
    let (Some(python), Some(moto), files) = (installed("python"), Moto::start(), Ledger::new()) else { return };
    files.write("bill.csv", cur(&so_far(10)));
    let written = Run::of(Command::new(python.join("python")).args(["-c", TO_PARQUET]).current_dir(files.path("")));
    assert_eq!(written.status, 0, "{}", written.stderr);
    let content = |name: &str| std::fs::read(files.path(&format!("{name}.parquet"))).unwrap();
    moto.make_bucket("bills");
    moto.put("/bills/cur/data/BILLING_PERIOD=2026-02/cur-00001.snappy.parquet", content("snappy"));

    for source in ["s3://bills/cur/".into(), files.path("zstd.parquet"), files.path("gzip.parquet")] {
        let ledger = ledger().and_env(moto.variables());
        ledger.text(&format!("import {}", source.display()));
        assert_eq!(wasted(&ledger), json!([2.5, "billed"]), "{source:?}");
    }
    let (whole, mut random) = (content("snappy"), fastrand::Rng::with_seed(1));
    files.write("cut.parquet", &whole[..whole.len() / 2]);
    assert!(files.refusal("import cut.parquet").contains("cut.parquet: it is cut off"));
    for number in 0..300 {
        let mut damaged = whole.clone();
        damaged[random.usize(4..whole.len())] = random.u8(..);
        files.write(&format!("damaged/{number}/a.parquet"), damaged);
    }
    assert!(files.refusal("import damaged --dry-run").contains("a.parquet"));
}
