//! Finding out what there is to read, against moto: regions, an organisation's accounts, and EKS's clusters.

use serde_json::json;

use super::api_server::ApiServer;
use super::moto::{ACCOUNT, Moto};
use crate::harness::{Json, Ledger, NOTHING};

#[test]
fn one_scan_with_no_source_shows_every_region_and_the_orphans_by_their_cost() {
    let (Some(moto), Some(cluster)) = (Moto::start(), ApiServer::start(None)) else { return };
    // moto dates each launch now.
    let ledger = Ledger::configured("[grace]\norphan = '0s'").and_env(moto.variables());
    cluster.log_in(&ledger);
    let worker = |name, instance_type| {
        moto.launch_in(
            "us-west-2",
            instance_type,
            &[("Name", name), ("kubernetes.io/cluster/prod", "owned"), ("team", "web")],
        )
    };
    let (healthy, cheap, dear) = (
        worker("prod-worker-bbbbb", "m5.large"),
        worker("prod-worker-ccccc", "m5.large"),
        worker("prod-worker-ddddd", "m5.4xlarge"),
    );
    let gpu = moto.launch_in("eu-west-1", "p3.2xlarge", &[("Name", "notebook")]);
    moto.launch_in("ap-south-1", "t3.micro", &[("Name", "jump")]);
    cluster.add_machine("prod-worker-bbbbb", &healthy);
    cluster.add_node("node-1", &healthy);

    let scan = ledger.run("scan");
    assert_eq!(ledger.alive().len(), 5, "{scan:?}");
    let positions =
        [&dear, &cheap, "Wasted: 632.32 USD a month (estimated)", &gpu].map(|words| scan.stdout.find(words));
    assert!(positions[0].is_some() && positions.is_sorted(), "{scan:?}");
    assert!(
        scan.stderr
            .contains(&format!("aws: logged in as arn:aws:sts::{ACCOUNT}:user/moto; reading account {ACCOUNT} in ")),
        "{scan:?}"
    );
    assert!(
        scan.stderr.contains("aws/eu-west-1/instances: 1 record") && !scan.stderr.contains("eu-west-2"),
        "{scan:?}"
    );
    assert!(scan.stderr.contains("kubernetes: logged in as"), "{scan:?}");
}

#[test]
fn an_organisations_accounts_are_read_through_one_role_name() {
    let Some(moto) = Moto::start() else { return };
    let source =
        "[[source]]\ntype = 'aws'\nregions = ['us-west-2']\nlookup_events = false\norganization_role = 'vmledger'\n";
    let ledger = Ledger::configured(source).and_env(moto.variables());
    let call = |action, body| {
        moto.post("organizations us-east-1", ("/", &format!("AWSOrganizationsV20161128.{action}")), body)
    };
    call("CreateOrganization", json!({"FeatureSet": "ALL"}));
    let [read, left] = ["shop", "sandbox"].map(|name| {
        call("CreateAccount", json!({"AccountName": name, "Email": format!("{name}@example.com")}))["CreateAccountStatus"]["AccountId"].text().to_owned()
    });
    ledger.write("vmledger.toml", format!("{source}except_accounts = ['{left}']"));
    let scan = ledger.run("scan --check");
    assert!(
        scan.status == 0
            && scan.stderr.contains("reading 2 accounts in us-west-2")
            && scan.stderr.contains(&format!("skipped {left}")),
        "{scan:?}"
    );
    let mut scopes = [ACCOUNT, &read].map(|account| format!("aws:{account}/us-west-2"));
    scopes.sort();
    assert_eq!(ledger.scopes(), scopes);
    assert!(ledger.text("doctor --permissions aws").contains("arn:*:iam::*:role/vmledger"));
}

#[test]
fn a_cluster_that_eks_no_longer_has_is_found_by_itself() {
    let Some(moto) = Moto::start() else { return };
    let ledger = Ledger::configured(
        "[[source]]\ntype = 'aws'\nregions = ['us-west-2']\nlookup_events = false\n[grace]\norphan = '0s'",
    )
    .and_env(moto.variables());
    let node = |cluster: &str, tag| {
        moto.launch_in(
            "us-west-2",
            "m5.large",
            &[
                (tag, cluster),
                (&format!("kubernetes.io/cluster/{cluster}"), "owned"),
                ("karpenter.sh/nodepool", "default"),
            ],
        )
    };
    let left_behind = node("gone", "aws:eks:cluster-name");
    node("alive", "aws:eks:cluster-name");
    // Karpenter gives this tag to the nodes of a cluster that kOps has made, too.
    node("never-on-eks", "eks:eks-cluster-name");
    moto.post(
        "eks",
        ("/clusters", ""),
        json!({"name": "alive", "roleArn": "arn:aws:iam::123456789012:role/eks", "resourcesVpcConfig": {}}),
    );

    assert!(ledger.run("scan").stderr.contains("EKS no longer has gone."));
    assert_eq!(ledger.findings(), NOTHING);
    ledger.text("scan");
    assert_eq!(ledger.findings(), [format!("confirmed orphan (owner-gone): {left_behind}")]);
    assert_eq!(ledger.json("events --subject cluster:gone").items().len(), 1);
    assert!(ledger.text("leaks").contains("If the cluster is gone for good: vmledger retire never-on-eks"));
}
