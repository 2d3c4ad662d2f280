//! Truncated and mutated input, to every parser.

use std::time::Duration;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::Value;

use crate::files::{FLAGS, Sample, listings, logs};
use crate::harness::{Embedded, at, block_on, seeded};
use crate::sources::packing::{gzip, tar, yaml, zip, zstd};

const XML: &str = "<DescribeInstancesResponse><reservationSet><item><ownerId>011122223333</ownerId><instancesSet>
    <item><instanceId>i-1</instanceId><placement><availabilityZone>us-west-2a</availabilityZone></placement></item>
    <item><instanceId>i-2</instanceId><placement><availabilityZone>us-west-2a</availabilityZone></placement></item>
    </instancesSet></item></reservationSet></DescribeInstancesResponse>";

const CSV: &str = "Event time,Event source,Event name,Error code,Recipient Account Id,Resources
2026-02-10T08:00:00Z,ec2.amazonaws.com,RunInstances,,011122223333,\"[{\"\"resourceName\"\":\"\"i-1\"\"}]\"
13/02/2026 08:00,ec2.amazonaws.com,TerminateInstances,,011122223333,i-1
";

fn forms(sample: &Sample) -> Vec<Vec<u8>> {
    let text = sample.pretty().into_bytes();
    let members = [("a.json", text.as_slice())];
    vec![
        sample.document.to_string().into(),
        yaml(&sample.document).into(),
        gzip(&text),
        zstd(&text),
        tar(&members),
        zip(&members),
        text,
    ]
}

fn any_file() -> impl Strategy<Value = Vec<u8>> {
    select(
        listings().iter().chain(&logs()).flat_map(forms).chain([XML, CSV, XML, CSV].map(Vec::from)).collect::<Vec<_>>(),
    )
}

/// A hang fails the test, and so does a panic, which the import reports as its own failure.
async fn import(ledger: &Embedded, content: &[u8], clock: &str) {
    let query = format!("{FLAGS}&observed_at={}", at(clock));
    tokio::time::timeout(Duration::from_mins(2), ledger.import(content, &query)).await.expect("it hangs");
}

/// Replaces one value, however deep.
fn replace(value: &mut Value, path: &[Index], with: &Value) {
    let mut children: Vec<&mut Value> = match value {
        Value::Array(items) if !path.is_empty() && !items.is_empty() => items.iter_mut().collect(),
        Value::Object(fields) if !path.is_empty() && !fields.is_empty() => fields.values_mut().collect(),
        _ => return *value = with.clone(),
    };
    replace(children.swap_remove(path[0].index(children.len())), &path[1..], with);
}

fn oddity() -> impl Strategy<Value = Value> {
    let texts = r#"[null, true, -1, 1e308, 18446744073709551615, "", "é/:-'{", "9999-12-31T23:59:59Z", "0000-01-01", [], [[]], {}, {"items": 1}]"#;
    select(serde_json::from_str::<Vec<Value>>(texts).unwrap())
}

#[tokio::test]
async fn a_listing_that_is_cut_off_anywhere_ends_nothing() {
    for whole in listings().iter().flat_map(forms).chain([XML.into()]) {
        let ledger = Embedded::new().await;
        import(&ledger, &whole, "08:00").await;
        let is_yaml = !whole.starts_with(b"{") && !whole.starts_with(b"[") && whole.is_ascii() && !whole.contains(&0);
        let has_closing_field =
            [b"apiVersion".as_slice(), b"applications", b"<"].iter().any(|key| whole.starts_with(key));
        // Nothing shows that other YAML is cut at the end of a line.
        let is_evident = |cut: &&[u8]| !is_yaml || has_closing_field || !cut.ends_with(b"\n");
        let step = (whole.len() / 23).max(1);
        let line_ends = (1..whole.len()).filter(|&length| is_yaml && whole[length - 1] == b'\n');
        for cut in (1..whole.len()).step_by(step).chain(line_ends).map(|length| &whole[..length]).filter(is_evident) {
            import(&ledger, cut, "09:00").await;
        }

        let listings = ledger.events().await.into_iter().filter_map(|event| match event.change {
            Some(proto::Change::Listing(listing)) if listing.completeness() == proto::Completeness::Complete => {
                Some(listing)
            }
            _ => None,
        });
        let listings: Vec<_> = listings.collect();
        assert!(listings.iter().all(|it| it.members == 2), "{listings:#?} of {}", String::from_utf8_lossy(&whole));
        assert!(!listings.is_empty());
    }
}

proptest! {
    #![proptest_config(seeded(20))]

    #[test]
    fn a_cut_off_listing_ends_no_vm_and_no_claim(
        whole in select(listings().iter().map(|sample| sample.pretty().into_bytes()).collect::<Vec<_>>()),
        pack in select(vec![Vec::from as fn(Vec<u8>) -> Vec<u8>, gzip, zstd]),
        cuts in prop::collection::vec(any::<Index>(), 8),
    ) {
        block_on(async {
            let (ledger, whole) = (Embedded::new().await, pack(whole));
            import(&ledger, &whole, "08:00").await;
            let living = async || [ledger.get("/v1/vms?alive=true").await, ledger.get("/v1/claims").await];
            let before = living().await;
            for cut in cuts {
                import(&ledger, &whole[..cut.index(whole.len())], "09:00").await;
            }
            assert_eq!(living().await, before);
        });
    }

    #[test]
    fn damaged_bytes_never_panic_or_hang(
        damages in prop::collection::vec((any_file(), prop::collection::vec(any::<(Index, Index, u8)>(), 1..4)), 25),
    ) {
        block_on(async {
            let ledger = Embedded::new().await;
            for (mut file, edits) in damages {
                for (one, other, byte) in edits {
                    let (one, other) = (one.index(file.len()), other.index(file.len()));
                    match byte % 4 {
                        0 => file.truncate(one + 1),
                        1 => file.swap(one, other),
                        2 => drop(file.drain(one.min(other)..one.max(other))),
                        _ => file[one] = byte,
                    }
                }
                import(&ledger, &file, "08:00").await;
            }
            assert_eq!(ledger.post("/v1/verify").await["ok"], true);
        });
    }

    #[test]
    fn odd_values_never_panic(
        damages in prop::collection::vec(
            (select(listings().into_iter().chain(logs()).map(|it| it.document).collect::<Vec<_>>()), prop::collection::vec(any::<Index>(), 2..8), oddity()),
            25,
        ),
    ) {
        block_on(async {
            let ledger = Embedded::new().await;
            for (mut document, path, oddity) in damages {
                replace(&mut document, &path, &oddity);
                import(&ledger, document.to_string().as_bytes(), "08:00").await;
            }
            for route in ["leaks", "vms", "claims", "events"] {
                assert!(ledger.get(&format!("/v1/{route}")).await["items"].is_array());
            }
        });
    }
}
