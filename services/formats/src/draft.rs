//! What a file, or a bundle of files, lists. Its time and its completeness are known only at its end.

use std::any::Any;
use std::collections::{BTreeMap, BTreeSet};

use model::listing::Members;
use model::{Subject, Time};

use crate::bill::BillFile;
use crate::memory::Share;

/// Why a file whose syntax has no end of its own proves no absence.
pub(crate) const UNFINISHED_LINE: &str = "it ends in the middle of a line";

pub struct File {
    pub name: String,
    pub modified: Time,
}

/// Objects that do not say which cluster they are from, or when. They wait in a draft until its end has settled that.
pub trait Unplaced: Any + Send {
    /// Whether they add anything to a listing.
    fn is_something(&self) -> bool;

    /// The kinds that were listed.
    fn kinds(&self) -> &BTreeSet<String>;

    /// The capture time that they show, and what shows it.
    fn captured(&self) -> Option<(Time, &'static str)>;

    /// Takes in those of another file, unless they are of another type. Then it hands them back.
    fn absorb(&mut self, other: Box<dyn Unplaced>) -> Option<Box<dyn Unplaced>>;
}

pub struct Draft {
    pub(crate) name: String,
    pub modified: Time,
    /// The capture time that it carries, and where it does.
    pub captured: Option<(Time, &'static str)>,
    /// What `modified` rests on.
    pub guessed_by: &'static str,
    /// Why what it lacks means nothing.
    pub(crate) cut_short_because: Option<&'static str>,
    /// Some records were passed over by their bytes alone, so any listing in it may have had more members.
    pub(crate) has_unparsed_records: bool,
    /// Its records came in a list, so one record alone is still a listing.
    pub is_enveloped: bool,
    /// Its last document had the field that comes after its records, so all of those are there.
    pub is_sealed: bool,
    pub records: u64,
    /// By scope and kind.
    pub(crate) listed: BTreeMap<(String, String), Members>,
    pub(crate) unplaced: Vec<Box<dyn Unplaced>>,
    /// By a VM's id, what its scaling group has said of it earlier in the file.
    pub lifecycles: BTreeMap<String, String>,
    /// What an empty listing needs from the user.
    pub needs: Option<&'static str>,
    pub(crate) bill: BillFile,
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
            cut_short_because: None,
            has_unparsed_records: false,
            is_enveloped: false,
            records: 0,
            listed: BTreeMap::new(),
            unplaced: Vec::new(),
            lifecycles: BTreeMap::new(),
            needs: None,
            bill: BillFile::default(),
            share: Share::default(),
            unfinished: None,
        }
    }

    /// Stands for a file that could not be opened, and that may have been a part of a listing.
    pub fn unreadable(file: &File) -> Self {
        let mut draft = Self::new(file);
        draft.damage("a part of it could not be read");
        draft
    }

    pub fn cut_short_if_within(&mut self, archive: &str) {
        if self.name.starts_with(archive) {
            self.damage("its archive is damaged");
        }
    }

    /// Its objects of one format that wait for their scope.
    pub fn unplaced<T: Unplaced + Default>(&mut self) -> &mut T {
        if !self.unplaced.iter().any(|objects| (&**objects as &dyn Any).is::<T>()) {
            self.unplaced.push(Box::<T>::default());
        }
        let mut all = self.unplaced.iter_mut();
        all.find_map(|objects| (&mut **objects as &mut dyn Any).downcast_mut()).expect("it was just added")
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn has_listing(&self) -> bool {
        !self.listed.is_empty()
    }

    pub fn has_claims(&self) -> bool {
        self.listed.values().flat_map(Members::keys).any(|member| matches!(member, Subject::Claim(_)))
    }

    pub fn members(&mut self, scope: &str, kind: &str) -> &mut Members {
        self.listed.entry((scope.into(), kind.into())).or_default()
    }

    /// Moves members to a narrower scope, once their envelope has shown that it covers no more.
    pub fn narrow(&mut self, wide: &str, narrow: &str, kind: &str, is_within: impl Fn(&Subject) -> bool) {
        let key = (wide.into(), kind.into());
        let (within, others): (Members, Members) =
            self.listed.remove(&key).into_iter().flatten().partition(|(member, _)| is_within(member));
        self.members(narrow, kind).extend(within);
        if !others.is_empty() {
            self.listed.insert(key, others);
        }
    }

    pub fn cut_short(&mut self, why: &'static str) {
        self.cut_short_because.get_or_insert(why);
    }

    pub(crate) fn damage(&mut self, why: &'static str) {
        self.cut_short(why);
        self.bill.is_damaged = true;
    }

    /// Ends a page of a list. One that promises another must be followed by a page of its own type.
    pub fn end_page(&mut self, list_type: &str, has_more: bool) {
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
    pub fn is_empty_list(&self) -> bool {
        self.is_enveloped && self.records == 0 && self.needs.is_some()
    }

    /// Whether it adds anything to a listing.
    pub fn is_something(&self) -> bool {
        self.records > 0
            || !self.listed.is_empty()
            || self.needs.is_some()
            || self.captured.is_some()
            || self.bill.is_something()
            || self.unplaced.iter().any(|objects| objects.is_something())
    }

    /// Whether it could be the part of a listing that is missing.
    pub fn is_cut_short(&self) -> bool {
        self.cut_short_because.is_some() || self.unfinished.is_some()
    }

    /// Takes in another file of the same listing.
    pub(crate) fn absorb(&mut self, other: Self) {
        self.modified = self.modified.min(other.modified);
        self.captured = self.captured.into_iter().chain(other.captured).min();
        self.cut_short_because = self.cut_short_because.or(other.cut_short_because);
        self.has_unparsed_records |= other.has_unparsed_records;
        self.is_enveloped |= other.is_enveloped;
        self.records += other.records;
        self.needs = self.needs.or(other.needs);
        for objects in other.unplaced {
            let unabsorbed = self.unplaced.iter_mut().try_fold(objects, |objects, own| own.absorb(objects));
            self.unplaced.extend(unabsorbed);
        }
        self.share.absorb(other.share);
        for (key, members) in other.listed {
            self.listed.entry(key).or_default().extend(members);
        }
    }
}
