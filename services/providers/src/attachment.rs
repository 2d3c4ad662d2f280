//! A VM's disks, interfaces and public addresses, which every provider's records have in some form.

use formats::Lenient;
use proto::Attachment;
use proto::attachment::Kind;

/// `None` without an id. XML has the flag as text.
pub fn attachment(kind: Kind, id: &str, device: String, delete_on_termination: &impl Lenient) -> Option<Attachment> {
    let delete_on_termination = delete_on_termination.scalar("").parse().ok();
    (!id.is_empty()).then(|| Attachment { kind: kind.into(), id: id.into(), device, delete_on_termination })
}

/// Providers list them in any order, and a sighting that differs is stored again.
pub fn in_order(attachments: impl IntoIterator<Item = Option<Attachment>>) -> Vec<Attachment> {
    let mut all: Vec<Attachment> = attachments.into_iter().flatten().collect();
    all.sort_by(|one, other| (one.kind, &one.id).cmp(&(other.kind, &other.id)));
    all.dedup_by(|one, other| (one.kind, &one.id) == (other.kind, &other.id));
    all
}
