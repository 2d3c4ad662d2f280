//! Hands each record to the format that knows it.

use serde_json::Value;

use super::{Context, Glance, MOST_REFUSALS, Verdict};
use crate::limits::Limit;
use crate::refusal::Cause;
use crate::tree::Tree;

impl Context<'_> {
    pub(crate) fn is_list_key(&self, key: &[u8]) -> bool {
        self.list_keys.iter().any(|list| list.as_bytes() == key)
    }

    /// Reads a whole document: the records in its lists, then what is left.
    pub fn document(&mut self, mut document: Value) {
        if let Value::Array(items) = document {
            self.draft.is_enveloped = true;
            return items.into_iter().for_each(|item| self.document(item));
        }
        for key in &self.list_keys.clone() {
            if let Some(Value::Array(items)) = document.get_mut(key) {
                std::mem::take(items).iter().for_each(|item| self.record(item));
            }
        }
        self.record(&document);
    }

    /// Reads one record of JSON, unless it is plainly unrelated.
    pub fn json(&mut self, bytes: &[u8], read: fn(&mut Self, Value)) {
        let budget = self.budget;
        let glance = self.reader.glance(bytes);
        self.draft.has_unparsed_records |= matches!(glance, Some(Glance::Unrelated));
        let parsed = budget.lend(|| match glance {
            Some(Glance::Unrelated) => Ok(Some(Ok(Verdict::Unrelated))),
            Some(Glance::Known { is_unread, read }) => {
                let mut arena = self.arena.take().unwrap_or_default();
                let verdict =
                    Tree::borrowed(budget, &arena, is_unread).of_json(bytes).map(|record| read(&record, self));
                arena.reset();
                self.arena = Some(arena);
                verdict.map(Some)
            }
            None => Tree::whole(budget).of_json(bytes).map(|value| read(self, value)).map(|()| None),
        });
        match parsed {
            Ok(verdict) => verdict.into_iter().for_each(|verdict| self.count(verdict)),
            Err(cause) => self.refuse(cause),
        }
        if self.depth == 0 {
            budget.next_record();
        }
    }

    /// Parses JSON that a record holds as text.
    pub fn parse(&self, json: &str) -> Result<Value, Cause> {
        Tree::whole(self.budget).of_json(json.as_bytes())
    }

    pub fn record(&mut self, record: &Value) {
        let verdict = match record {
            Value::String(text) if text.starts_with('{') => Some(self.nested(text.as_bytes())),
            Value::Object(_) => self.reader.read(record, self),
            _ => None,
        };
        match verdict {
            Some(verdict) => self.count(verdict),
            // An envelope may carry anything.
            None if self.depth > 0 => self.count(Ok(Verdict::Unrelated)),
            None => {
                self.report.records += 1;
                if self.unknown_records.len() < MOST_REFUSALS {
                    self.unknown_records.push(self.report.records);
                }
            }
        }
    }

    /// Reads the text that an envelope holds.
    pub fn nested(&mut self, text: &[u8]) -> Result<Verdict, Cause> {
        if !text.trim_ascii_start().starts_with(b"{") {
            return Ok(Verdict::Unrelated);
        }
        if self.depth >= self.options.limits.archive_depth {
            return Err(Limit::ArchiveDepth(self.depth).into());
        }
        self.depth += 1;
        self.json(text, Self::document);
        self.depth -= 1;
        Ok(Verdict::Envelope)
    }
}
