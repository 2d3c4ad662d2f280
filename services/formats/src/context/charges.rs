//! What a bill's parser does with its rows.

use model::bill::part_key;

use super::Context;
use crate::bill::Charge;

/// What a statement, or one more scope in it, takes until the import ends.
const STATEMENT: usize = 1024;

impl Context<'_> {
    pub fn add_charge(&mut self, charge: Charge) {
        let (statement, has_grown) = self.draft.bill.add(&charge);
        if has_grown {
            self.make_room(STATEMENT);
        }
        self.sums.add(statement, charge);
        if self.sums.is_full() {
            self.emit_charges();
        }
    }

    /// Records that the file is a bill's, though none of its rows may be about VMs.
    pub fn recognise_bill(&mut self) {
        self.draft.bill.is_bill = true;
    }

    /// Records that the file is the manifest of a delivery that has these files.
    pub fn promise_files(&mut self, paths: Vec<String>) {
        self.draft.bill.promised = paths;
    }

    pub(super) fn emit_charges(&mut self) {
        self.sums.drain(|statement, part| {
            self.draft.bill.add_part(statement, part_key(&part.id));
            (self.sink)(proto::Event { source: "bill".into(), ..part });
        });
    }
}
