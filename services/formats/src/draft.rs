//! What a file, or a bundle of files, lists. Its time and its completeness are known only at its end.

use std::collections::BTreeMap;

use ledger::listing::Members;
use ledger::{Subject, Time};

use crate::memory::Share;
use crate::{File, kubernetes};

pub struct Draft {
    pub(crate) name: String,
    pub(crate) modified: Time,
    /// The capture time that it carries, and where it does.
    pub(crate) captured: Option<(Time, &'static str)>,
    /// What `modified` rests on.
    pub(crate) guessed_by: &'static str,
    /// Why what it lacks means nothing.
    pub(crate) flaw: Option<&'static str>,
    /// Some records were passed over by their bytes alone, so any listing in it may have had more members.
    pub(crate) has_unparsed_records: bool,
    /// Its records came in a list, so one record alone is still a listing.
    pub(crate) is_enveloped: bool,
    /// Its last document had the field that comes after its records, so all of those are there.
    pub(crate) is_sealed: bool,
    pub(crate) records: u64,
    /// By scope and kind.
    pub(crate) listed: BTreeMap<(String, String), Members>,
    /// Kubernetes objects wait here, because none of them says which cluster it is from.
    pub(crate) dump: kubernetes::Dump,
    /// By a VM's id, what its Auto Scaling group has said of it earlier in the file.
    pub(crate) lifecycles: BTreeMap<String, String>,
    /// What an empty listing needs from the user.
    pub(crate) needs: Option<&'static str>,
    pub(crate) share: Share,
    /// The type of the last page, if it promised another.
    unfinished: Option<String>,
}

impl Draft {
    pub fn new(file: &File) -> Self {
        Self {
            name: file.name.clone(),
            modified: file.modified,
            captured: None,
            guessed_by: "the file's modification time",
            is_sealed: false,
            flaw: None,
            has_unparsed_records: false,
            is_enveloped: false,
            records: 0,
            listed: BTreeMap::new(),
            dump: kubernetes::Dump::default(),
            lifecycles: BTreeMap::new(),
            needs: None,
            share: Share::default(),
            unfinished: None,
        }
    }

    /// Stands for a file that could not be opened, and that may have been a part of a listing.
    pub fn unreadable(file: &File) -> Self {
        Self { flaw: Some("a part of it could not be read"), ..Self::new(file) }
    }

    pub fn cut_short_if_within(&mut self, archive: &str) {
        if self.name.starts_with(archive) {
            self.cut_short("its archive is damaged");
        }
    }

    pub(crate) fn members(&mut self, scope: &str, kind: &str) -> &mut Members {
        self.listed.entry((scope.into(), kind.into())).or_default()
    }

    /// Moves members to a narrower scope, once their envelope has shown that it covers no more.
    pub(crate) fn narrow(&mut self, wide: &str, narrow: &str, kind: &str, is_within: impl Fn(&Subject) -> bool) {
        let key = (wide.into(), kind.into());
        let (within, others): (Members, Members) =
            self.listed.remove(&key).into_iter().flatten().partition(|(it, _)| is_within(it));
        self.members(narrow, kind).extend(within);
        self.listed.extend((!others.is_empty()).then_some((key, others)));
    }

    pub fn cut_short(&mut self, why: &'static str) {
        self.flaw.get_or_insert(why);
    }

    /// Ends a page of a list. One that promises another must be followed by a page of its own type.
    pub(crate) fn end_page(&mut self, list_type: &str, has_more: bool) {
        if self.unfinished.as_ref().is_some_and(|unfinished| unfinished != list_type) {
            self.end_file();
        }
        self.is_enveloped = true;
        self.unfinished = has_more.then(|| list_type.into());
    }

    pub(crate) fn end_file(&mut self) {
        if self.unfinished.take().is_some() {
            self.cut_short("it has a token for another page");
        }
    }

    /// Whether it is just `[]`.
    pub(crate) fn is_empty_list(&self) -> bool {
        self.is_enveloped && self.records == 0 && self.needs.is_some()
    }

    /// Whether it adds anything to a listing.
    pub fn is_something(&self) -> bool {
        self.records > 0
            || !self.listed.is_empty()
            || self.needs.is_some()
            || self.captured.is_some()
            || self.dump.is_something()
    }

    /// Whether it could be the part of a listing that is missing.
    pub fn is_flawed(&self) -> bool {
        self.flaw.is_some() || self.unfinished.is_some()
    }

    /// Takes in another file of the same listing.
    pub(crate) fn absorb(&mut self, other: Self) {
        self.modified = self.modified.min(other.modified);
        self.captured = self.captured.into_iter().chain(other.captured).min();
        self.flaw = self.flaw.or(other.flaw);
        self.has_unparsed_records |= other.has_unparsed_records;
        self.is_enveloped |= other.is_enveloped;
        self.records += other.records;
        self.needs = self.needs.or(other.needs);
        self.dump.absorb(other.dump);
        self.share.absorb(other.share);
        for (key, members) in other.listed {
            self.listed.entry(key).or_default().extend(members);
        }
    }
}
