use super::{Peers, Site};
use crate::pages::causes::{one_page_cleans_up_and_acknowledges_all, ten_orphans};

#[test]
fn a_row_of_ten_opens_all_ten() {
    let Some(peers) = Peers::shared() else { return };
    let (source, ledger) = (ten_orphans(), Site::on(peers).ledger(""));
    source.text("export log.export");
    ledger.text(&format!("restore {}", source.path("log.export").display()));
    one_page_cleans_up_and_acknowledges_all(&ledger);
}
