use explain::ResourceView;
use expression::Variable;
use model::{ResourceKind, Selector, Standing};
use serde::{Deserialize, Serialize};
use store::ResourceFilter;
use utoipa::IntoParams;

use super::Inventory;
use crate::error::Error;
use crate::paging::{Page, Paging};
use crate::params::View;
use crate::refinement::{Item, Refinement};
use crate::service::{QueryContext, Service};

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default)]
pub struct ResourceParams {
    /// Only those of this kind
    pub kind: Option<ResourceKind>,
    /// Only those that nothing is attached to, and leftovers
    pub unused: bool,
    /// Only those of this standing
    pub standing: Option<Standing>,
    /// Only those whose tags fit, such as 'team=web,env in (dev,qa)'
    #[param(value_type = Option<String>)]
    pub selector: Option<Selector>,
    /// Only those of which this is true, in CEL as in a [[rule]], such as 'resource.resource_type == "gp2"'
    #[serde(rename = "where")]
    pub expression: Option<String>,
}

impl Inventory for ResourceParams {
    type Item = ResourceView;

    const VARIABLE: Variable = engine::RESOURCE;

    fn expression(&self) -> Option<&str> {
        self.expression.as_deref()
    }

    async fn load(
        &self,
        reader: &mut QueryContext,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Vec<ResourceView>, Error> {
        let Self { kind, unused, standing, .. } = *self;
        reader.resources(&ResourceFilter { kind, standing, unused, ids: None }, after, limit).await
    }

    fn admits(&self, resource: &ResourceView) -> bool {
        self.selector.as_ref().is_none_or(|selector| resource.attributes().is_selected_by(selector))
    }
}

impl Service {
    /// The disks, addresses, interfaces and load balancers that exist, in order of id unless a sort says otherwise.
    pub async fn resources(
        &self,
        params: &ResourceParams,
        refinement: &Refinement,
        view: &View,
        paging: &Paging,
    ) -> Result<Page<ResourceView>, Error> {
        self.list(params, refinement, view, paging).await
    }
}
