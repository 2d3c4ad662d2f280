//! Acknowledges all the findings of a VM, of a cause or of a selector; or a blind spot.

use std::collections::HashSet;
use std::time::Duration;

use engine::rules::Kind;
use explain::Finding;
use model::{FindingId, Selector, Span, Time};
use serde::{Deserialize, Serialize};
use store::FindingFilter;
use utoipa::{IntoParams, ToSchema};

use super::{AckParams, own_acknowledgement, taken};
use crate::coverage::Gap;
use crate::error::Error;
use crate::lookup;
use crate::params::View;
use crate::service::{QueryContext, Service};

/// A blind spot has no close that would end its acknowledgement.
const BLIND_SPOT_SILENCED_FOR: Duration = Duration::from_hours(30 * 24);

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct AckTarget {
    /// A finding, a cause or a blind spot by its id, or a VM or a resource as `show` takes it
    pub target: Option<String>,
    /// The findings of the VMs and resources whose tags fit, such as 'team=web,env in (dev,qa)'
    #[param(value_type = Option<String>)]
    pub selector: Option<Selector>,
}

/// What was meant, as it is now.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Acknowledged {
    pub items: Vec<Finding>,
    pub gaps: Vec<Gap>,
}

impl Service {
    /// It silences what is open now, and nothing that opens later. An acknowledgement that is there stays, unless replaced.
    pub async fn ack_all(
        &self,
        target: &AckTarget,
        params: AckParams,
        by: Option<String>,
    ) -> Result<Acknowledged, Error> {
        let until = params.checked_until()?;
        let _acknowledging = self.acknowledging.lock().await;
        let Acknowledged { items, gaps } = self.targets(target).await?;
        let word = |until: Option<Time>| proto::Acknowledged {
            reason: params.reason.clone(),
            until: until.map(Into::into),
            withdrawn: false,
        };

        let ids: HashSet<&FindingId> = items.iter().map(|finding| &finding.id).collect();
        let goes_with_its_storm = |finding: &Finding| finding.parent.as_ref().is_some_and(|storm| ids.contains(storm));
        let findings = items.iter().filter(|finding| {
            !goes_with_its_storm(finding) && (params.replace || own_acknowledgement(finding).is_none())
        });
        let mut words: Vec<_> = findings.map(|finding| (finding.id.clone(), finding.episode(), word(until))).collect();
        for gap in &gaps {
            if let Some(first) = gap.acknowledgement.as_ref().filter(|_| !params.replace) {
                return Err(taken(first, "give --replace to put yours in its place"));
            }
            words.extend(
                FindingId::parse(&gap.id)
                    .map(|id| (id, Span::ALWAYS, word(until.or(Some(ingest::now() + BLIND_SPOT_SILENCED_FOR))))),
            );
        }
        self.append_to_all(words, by).await?;
        self.targets(target).await
    }

    pub async fn unack_all(&self, target: &AckTarget, by: Option<String>) -> Result<Acknowledged, Error> {
        let Acknowledged { items, gaps } = self.targets(target).await?;
        let findings = items
            .iter()
            .filter(|finding| own_acknowledgement(finding).is_some())
            .map(|finding| (finding.id.clone(), finding.episode()));
        let gaps = gaps.into_iter().filter_map(|gap| Some((gap.acknowledgement?.finding, Span::ALWAYS)));
        let withdrawal = |(id, episode)| (id, episode, proto::Acknowledged { withdrawn: true, ..Default::default() });
        self.append_to_all(findings.chain(gaps).map(withdrawal).collect(), by).await?;
        self.targets(target).await
    }

    async fn targets(&self, target: &AckTarget) -> Result<Acknowledged, Error> {
        self.store.catch_up().await?;
        let (mut items, what) = match (&target.target, &target.selector) {
            (Some(word), None) => match self.blind_spot(word).await? {
                Some(gap) => return Ok(Acknowledged { gaps: vec![gap], ..Acknowledged::default() }),
                None => (named(&mut self.read(&View::default()).await?, word).await?, format!("{word:?}")),
            },
            (None, Some(selector)) => {
                (selected(&mut self.read(&View::default()).await?, selector).await?, format!("the selector {selector}"))
            }
            _ => return Err(Error::invalid("give either a `target` or a `selector`")),
        };
        items.retain(|finding| finding.closed_at.is_none());
        if items.is_empty() {
            return Err(Error::not_found(format!(
                "{what} has no open finding. To keep a VM or a resource whatever is found, give it the tag {}",
                model::KEEP_TAG
            )));
        }
        Ok(Acknowledged { items, ..Acknowledged::default() })
    }

    async fn blind_spot(&self, id: &str) -> Result<Option<Gap>, Error> {
        if !id.starts_with(Gap::PREFIX) {
            return Ok(None);
        }
        match self.sources(&View::default()).await?.gaps.into_iter().find(|gap| gap.id == id) {
            Some(gap) if !gap.can_be_acknowledged() => {
                Err(Error::conflict(format!("no answer can be trusted while {}", gap.message)))
            }
            gap => Ok(gap),
        }
    }
}

/// A VM's storm is left alone, since that has other VMs too.
async fn named(reader: &mut QueryContext, word: &str) -> Result<Vec<Finding>, Error> {
    let by_id = [Vec::from_iter(lookup::finding(reader, word).await?), lookup::cause(reader, word).await?].concat();
    if !by_id.is_empty() {
        return Ok(by_id);
    }
    let vms = lookup::find(reader, word).await?.vms;
    let resources = lookup::resources(reader, word).await?;
    let (mut findings, _) = reader.findings(&FindingFilter::default()).await?;
    let several = |first: &str, second: &str| {
        Error::conflict(format!("several are called {word:?}, such as {first} and {second}; give an id"))
    };
    match (&vms[..], &resources[..]) {
        ([], []) => {
            return Err(Error::not_found(format!("no finding, cause, blind spot, VM or resource is called {word:?}")));
        }
        ([first, second, ..], _) if second.alive && first.id.local() != word && *first.id != *word => {
            return Err(several(&first.id, &second.id));
        }
        ([vm, ..], _) => findings.retain(|finding| finding.kind != Kind::LaunchStorm && finding.vms.contains(&vm.id)),
        ([], [first, second, ..]) if second.ended_at.is_none() && first.provider_id != word => {
            return Err(several(&first.id, &second.id));
        }
        ([], [resource, ..]) => findings.retain(|finding| finding.resources.iter().any(|own| own.id == resource.id)),
    }
    Ok(findings)
}

/// Those of which the resource, or every VM, fits.
async fn selected(reader: &mut QueryContext, selector: &Selector) -> Result<Vec<Finding>, Error> {
    let (mut findings, flagged) = reader.findings(&FindingFilter::default()).await?;
    findings
        .retain(|finding| flagged.attributes(finding).map(|item| item.is_selected_by(selector)).min() == Some(true));
    Ok(findings)
}
