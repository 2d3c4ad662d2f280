//! Finds VMs by any part of an id, a name, an address, a role, a cluster or a launcher.
//!
//! No index of substrings is cheap to write. But a page of plain text, with a line for each entity, is quick to go through, and
//! its [filter](search_filter) tells whether it is worth it.

use std::collections::{BTreeMap, HashSet};

use memchr::{memchr_iter, memmem};

use super::entities::EntityId;
use super::search_filter;
use crate::database::{Row, Transaction};
use crate::sql::Sql;
use crate::{Result, encoding};

const LINES_IN_A_PAGE: i64 = 256;

/// A text as lines have it.
pub fn normalised(text: &str) -> String {
    let lower = text.to_lowercase();
    if lower.contains(char::is_control) { lower.replace(char::is_control, " ") } else { lower }
}

pub fn line(vm: &str, words: &str) -> String {
    normalised(&[vm, words].join(" "))
}

/// The column `lines`.
pub fn page(row: &Row) -> Result<Vec<u8>> {
    encoding::decompress(row.bytes("lines")?)
}

pub async fn write(transaction: &Transaction, lines: Vec<(EntityId, String)>) -> Result<()> {
    let mut changes: BTreeMap<i64, Vec<(usize, String)>> = BTreeMap::new();
    for (EntityId(id), line) in lines {
        changes.entry(id / LINES_IN_A_PAGE).or_default().push(((id % LINES_IN_A_PAGE) as usize, line));
    }
    let select = Sql::new("SELECT page, lines FROM search_pages WHERE page").with_keys(changes.keys().copied());
    let mut stored = BTreeMap::from_iter(select.map(transaction, |row| Ok((row.integer("page")?, page(row)?))).await?);

    let mut rows = Vec::new();
    for (number, changes) in changes {
        let old = stored.remove(&number).unwrap_or_default();
        let mut lines: Vec<&[u8]> = old.split(|&byte| byte == b'\n').collect();
        lines.resize(LINES_IN_A_PAGE as usize, &[]);
        changes.iter().for_each(|(position, line)| lines[*position] = line.as_bytes());
        let new = lines.join(&b'\n');
        if new != old {
            rows.push([number.into(), search_filter::of(&new).into(), encoding::compress(&new).into()]);
        }
    }
    Sql::insert("search_pages", rows)
        .text(" ON CONFLICT (page) DO UPDATE SET ngrams = excluded.ngrams, lines = excluded.lines")
        .run(transaction)
        .await
}

/// The text must be [`normalised`].
pub async fn find(transaction: &Transaction, text: &str) -> Result<HashSet<EntityId>> {
    let (finder, mut found) = (memmem::Finder::new(text), HashSet::new());
    Sql::new("SELECT page, lines FROM search_pages WHERE page")
        .with_keys(pages_that_may_contain(transaction, text).await?)
        .for_each(transaction, |row| {
            let (page, mut id, mut counted_to) = (page(row)?, row.integer("page")? * LINES_IN_A_PAGE, 0);
            for start in finder.find_iter(&page) {
                id += memchr_iter(b'\n', &page[counted_to..start]).count() as i64;
                counted_to = start;
                found.insert(EntityId(id));
            }
            Ok(())
        })
        .await?;
    Ok(found)
}

async fn pages_that_may_contain(transaction: &Transaction, text: &str) -> Result<Vec<i64>> {
    let mut pages = Vec::new();
    Sql::new("SELECT page, ngrams FROM search_pages")
        .for_each(transaction, |row| {
            if search_filter::may_contain(row.bytes("ngrams")?, text.as_bytes()) {
                pages.push(row.integer("page")?);
            }
            Ok(())
        })
        .await?;
    Ok(pages)
}
