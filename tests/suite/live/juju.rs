//! The `juju` command, against a script that prints what it would.

use serde_json::json;

use crate::harness::{Json, Ledger, NOTHING, at};
use crate::sources::aws::Instance;
use crate::sources::juju::{Model, machine, models};

const JUJU: &str = r#"
case "$*" in
  "show-user --format=json") file=user ;;
  "models --all --format=json") file=models ;;
  "status --model=main:"*" --format=json") file=${2#--model=main:} ;;
esac
[ ! -f "$file.err" ] || cat "$file.err" >&2
[ ! -f "$file.hangs" ] || exec sleep 100
cat "$file" || { echo '{}'; exit 1; }
"#;

const SHOP: Model = Model::new("shop", 1);
const OTHER_SHOP: Model = Model::new("shop", 2);

#[test]
fn each_model_is_read_and_only_a_whole_answer_ends_anything() {
    let ledger = Ledger::new();
    let path = format!("{}:/bin:/usr/bin", ledger.path("bin").display());
    let ledger = ledger.and_env([("PATH", path)]);
    ledger.write_program("bin/juju", JUJU);
    ledger.write(".local/share/juju/accounts.yaml", "");
    ledger.write("user", json!({"user-name": "admin", "access": "superuser"}).to_string());
    ledger.write("models", models(&[SHOP, OTHER_SHOP]).to_string());
    ledger.write("user1/shop", SHOP.status(&[(0, machine("i-1", at("08:00")))]).to_string());
    ledger.write("user2/shop", OTHER_SHOP.status(&[(0, machine("i-2", at("08:00")))]).to_string());
    let vm = |id, model: Model| {
        let tags = model.tags(0).as_object().unwrap().clone();
        tags.iter().fold(Instance::new(id, at("08:00")), |vm, (key, value)| vm.tag(key, value.text()))
    };
    let vms = crate::sources::aws::describe(&[&vm("i-1", SHOP), &vm("i-2", OTHER_SHOP)]);
    ledger.import(vms, "--complete --observed-at now");
    assert_eq!(ledger.text("scan --check --quiet"), "");
    assert_eq!(ledger.json("leaks")["balance"]["claimed"], 2);

    // One model's trouble does not keep the next from being read.
    ledger.write("user1/shop", SHOP.status(&[]).to_string());
    ledger.write("user1/shop.err", "cannot get machines: connection is shut down\n");
    ledger.write(
        "user2/shop",
        OTHER_SHOP.status(&[(0, machine("i-2", at("08:00"))), (1, machine("i-3", at("08:00")))]).to_string(),
    );
    ledger.refusal("scan");
    assert_eq!(
        ledger.failures(),
        "juju/models failed: model user1/shop: `juju status`: cannot get machines: connection is shut down"
    );
    assert_eq!(ledger.json("claims").items().len(), 3);

    ledger.write("user", json!({"user-name": "bob", "access": "login"}).to_string());
    ledger.write("models", models(&[OTHER_SHOP]).to_string());
    ledger.write("user2/shop", OTHER_SHOP.status(&[(0, machine("i-2", at("08:00")))]).to_string());
    ledger.text("scan");
    assert!(ledger.json("claims").column("vm").contains(&"aws:i-1"));
    assert_eq!(ledger.findings_with("--kind orphan"), NOTHING);

    ledger.write("vmledger.toml", "[[source]]\ntype = 'juju'\ntimeout = '1s'");
    ledger.write("user.hangs", "");
    assert_eq!(ledger.ailments(), ["juju/models: `juju show-user`: no answer within 1 s"]);
}
