use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::error::Error;

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Paging {
    /// The most items on a page, up to 1000. Without it: 100, or all of a diff, a replay or the waste.
    #[param(minimum = 1)]
    pub limit: Option<u32>,
    /// The `next` of the page before.
    pub cursor: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Page<T> {
    pub items: Vec<T>,
    /// Pass it back as `cursor`. Null on the last page.
    pub next: Option<String>,
    /// How many events of the log the answer does not reflect yet.
    pub lag: u64,
}

impl Paging {
    pub const LARGEST: u32 = 1000;

    pub(crate) fn limit(&self) -> usize {
        self.limit.unwrap_or(100).clamp(1, Self::LARGEST) as usize
    }

    /// The key of the last item of the page before.
    pub(crate) fn after<K: DeserializeOwned>(&self) -> Result<Option<K>, Error> {
        let decode = |cursor: &String| serde_json::from_slice(&URL_SAFE_NO_PAD.decode(cursor).ok()?).ok();
        let invalid = || Error::invalid("`cursor` must be the `next` of an earlier answer from this route");
        self.cursor.as_ref().map(|cursor| decode(cursor).ok_or_else(invalid)).transpose()
    }

    /// Cuts an answer that is worked out whole. Asking again would cost as much, so it is cut only to a given `limit`.
    pub fn slice<T>(&self, items: Vec<T>, lag: u64) -> Result<Page<T>, Error> {
        let start: usize = self.after()?.unwrap_or(0);
        let limit = if self.limit.is_some() { self.limit() } else { usize::MAX };
        let next = start.checked_add(limit).filter(|&end| end < items.len()).map(|end| cursor(&end));
        Ok(Page { items: items.into_iter().skip(start).take(limit).collect(), next, lag })
    }

    /// The page of these items, in the order of their keys.
    pub(crate) fn sorted<T, K>(&self, mut items: Vec<T>, lag: u64, key: impl Fn(&T) -> K) -> Result<Page<T>, Error>
    where
        K: Ord + Serialize + DeserializeOwned,
    {
        self.keep_first(&mut items, &key)?;
        Ok(self.page(items, lag, key))
    }

    /// Drops those that cannot be on the page, or be the first after it.
    pub(crate) fn keep_first<T, K: Ord + DeserializeOwned>(
        &self,
        items: &mut Vec<T>,
        key: impl Fn(&T) -> K,
    ) -> Result<(), Error> {
        if let Some(after) = self.after::<K>()? {
            items.retain(|item| key(item) > after);
        }
        items.sort_by_cached_key(key);
        items.truncate(self.limit() + 1);
        Ok(())
    }

    /// Cuts to one page. There is a next one if there were more items.
    pub(crate) fn page<T, K: Serialize>(&self, mut items: Vec<T>, lag: u64, key: impl Fn(&T) -> K) -> Page<T> {
        let has_more = items.len() > self.limit();
        items.truncate(self.limit());
        let next = items.last().filter(|_| has_more).map(|last| cursor(&key(last)));
        Page { items, next, lag }
    }
}

pub(crate) fn cursor(key: &impl Serialize) -> String {
    URL_SAFE_NO_PAD.encode(serde_json::to_vec(key).unwrap_or_default())
}
