//! The lists of VMs, resources and claims.

mod resources;
mod vms;

use explain::ClaimView;
use expression::{Expression, Variable};
use serde::Serialize;
use serde_json::json;

use crate::error::Error;
use crate::paging::{Page, Paging};
use crate::params::View;
use crate::refinement::{Item, Refinement};
use crate::service::{QueryContext, Service};
pub use resources::ResourceParams;
pub use vms::{VmParams, VmTotal};

/// The filters of one list.
trait Inventory: Sync {
    type Item: Item + Serialize + Send;

    /// What an expression calls an item.
    const VARIABLE: Variable;

    fn expression(&self) -> Option<&str>;

    /// In order of id, by the filters that the store has a column for.
    fn load(
        &self,
        reader: &mut QueryContext,
        after: Option<&str>,
        limit: usize,
    ) -> impl Future<Output = Result<Vec<Self::Item>, Error>> + Send;

    /// By the other filters.
    fn admits(&self, item: &Self::Item) -> bool;
}

impl Service {
    /// The claims that have not ended, with their taints, in order of name.
    pub async fn claims(&self, view: &View, paging: &Paging) -> Result<Page<ClaimView>, Error> {
        let mut reader = self.read(view).await?;
        let items = reader.snapshot.claims(&reader.filter, paging.after()?, paging.limit() + 1).await?;
        Ok(paging.page(items, reader.lag.events, |claim| (claim.name.clone(), claim.id.clone())))
    }

    async fn list<I: Inventory>(
        &self,
        inventory: &I,
        refinement: &Refinement,
        view: &View,
        paging: &Paging,
    ) -> Result<Page<I::Item>, Error> {
        let expression = inventory.expression().map(|text| Expression::compile(text, &[I::VARIABLE])).transpose();
        let expression = expression.map_err(|problem| Error::invalid(format!("`where`: {problem}")))?;
        let mut reader = self.read(view).await?;
        let (mut after, mut wanted) = match refinement.sort {
            Some(_) => (None, Paging::LARGEST as usize),
            None => (paging.after::<String>()?, paging.limit() + 1),
        };
        let mut items = Vec::new();
        // A sort must see them all.
        while refinement.sort.is_some() || items.len() <= paging.limit() {
            let found = inventory.load(&mut reader, after.as_deref(), wanted).await?;
            let is_last = found.len() < wanted;
            after = found.last().map(|item| item.attributes().id.into());
            for item in found {
                let is_admitted = inventory.admits(&item) && refinement.admits(&item.attributes(), reader.filter.now);
                if is_admitted && expression.as_ref().map_or(Ok(true), |expression| is_true(expression, &item))? {
                    items.push(item);
                }
            }
            if let Some(sort) = refinement.sort {
                paging.keep_first(&mut items, |item| sort.of(item))?;
            }
            if is_last {
                break;
            }
            wanted = Paging::LARGEST as usize;
        }
        Ok(match refinement.sort {
            Some(sort) => paging.page(items, reader.lag.events, |item| sort.of(item)),
            None => paging.page(items, reader.lag.events, |item| item.attributes().id.to_owned()),
        })
    }
}

/// A rule with this expression would have a blind spot wherever this fails.
fn is_true(expression: &Expression, item: &(impl Item + Serialize)) -> Result<bool, Error> {
    let outcome = expression.holds(&json!(item));
    outcome.map_err(|problem| Error::invalid(format!("`where` fails on {}: {problem}", item.attributes().id)))
}
