use std::collections::HashMap;

use engine::rules::Kind;
use explain::{Finding, StoredFinding, acknowledgements};
use model::{FindingId, Span, Subject, Time, VmId};

use super::filter::Filter;
use super::snapshot::Snapshot;
use crate::database::Row;
use crate::sql::Sql;
use crate::{Result, encoding};

pub(super) const SELECT_FINDINGS: &str =
    "SELECT id, since, until, opened_at, closed_at, provider, account, cluster, team, condition FROM finding_spans";

#[derive(Default)]
pub struct FindingFilter {
    /// Episodes that have closed, too.
    pub closed: bool,
    pub kind: Option<Kind>,
    pub id_prefix: Option<String>,
    pub parent: Option<FindingId>,
    /// Any of these, unless there are none.
    pub subjects: Vec<Subject>,
}

/// A row of `finding_spans`, and the moment of it that a query is about.
pub(super) struct FindingAt {
    pub stored: StoredFinding,
    pub at: Time,
}

impl FindingAt {
    /// It counts as closed if that was by `seen_until`.
    pub fn of(row: &Row, at: Time, seen_until: Time) -> Result<Self> {
        let stored = StoredFinding {
            id: row.parsed("id", FindingId::parse)?,
            opened_at: row.time("opened_at")?,
            closed_at: Some(row.time("closed_at")?).filter(|&closed_at| closed_at <= seen_until),
            parent: None,
            facets: row.facets()?,
            condition: encoding::decode(row.bytes("condition")?)?,
        };
        Ok(Self { stored, at })
    }

    /// The VM whose storm would be its parent.
    fn wasted_vm(&self) -> Option<&VmId> {
        self.stored.condition.cause.kind().rule().waste.and(self.stored.condition.vms.first())
    }
}

impl Snapshot {
    /// Each episode as it stood at the time, or at its close; in order of opening, and then of id.
    pub async fn findings(
        &mut self,
        filter: &Filter,
        only: &FindingFilter,
        after: Option<(Time, String)>,
        limit: usize,
    ) -> Result<Vec<Finding>> {
        let mut sql = narrowed(filter, only);
        if let Some((opened_at, id)) = after {
            sql = sql.with(" AND (opened_at, id) > (", opened_at).with(", ", id).text(")");
        }
        let sql = sql.with(" ORDER BY opened_at, id LIMIT ", limit.try_into().unwrap_or(i64::MAX));
        let read = |row: &Row| FindingAt::of(row, filter.at.min(row.time("until")?.previous()), filter.at);
        let rows = sql.map(&mut self.transaction, read).await?;
        let mut findings = self.worded(filter, rows).await?;
        findings.retain(|finding| only.parent.is_none() || finding.parent == only.parent);
        Ok(findings)
    }

    /// Gives each its parent, its sentences, and the acknowledgement that it has at the filter's time.
    pub(super) async fn worded(&mut self, filter: &Filter, rows: Vec<FindingAt>) -> Result<Vec<Finding>> {
        let storms = self.storms_of(rows.iter().filter_map(FindingAt::wasted_vm).collect()).await?;
        let with_parent = |row: FindingAt| {
            let mut own = row.wasted_vm().and_then(|vm| storms.get(vm)).into_iter().flatten();
            let parent = own.find(|(_, episode)| episode.contains(row.at)).cloned();
            (StoredFinding { parent: parent.as_ref().map(|(storm, _)| storm.clone()), ..row.stored }, parent)
        };
        let (providers, at, now) = (self.config.providers, filter.at, filter.now);
        let items = rows.into_iter().map(with_parent).collect();
        self.load_each(items, |loader, (stored, parent): (StoredFinding, Option<(FindingId, Span)>)| async move {
            let mut finding = Finding::of(&loader, providers, &stored).await;
            let open_parent = parent.filter(|(_, episode)| episode.contains(at));
            for (id, episode) in [Some((finding.id.clone(), finding.episode())), open_parent].into_iter().flatten() {
                let last_word = acknowledgements(&loader, &id, episode.before(at.next())).await.pop();
                finding.acknowledgement = finding.acknowledgement.or(last_word.filter(|word| word.silences(now)));
            }
            finding.acknowledged = finding.acknowledgement.is_some();
            finding
        })
        .await
    }

    /// The storms that each VM has been a member of, with their episodes.
    async fn storms_of(&mut self, vms: Vec<&VmId>) -> Result<HashMap<VmId, Vec<(FindingId, Span)>>> {
        let vms = vms.into_iter().map(|vm| vm.to_string().into()).collect();
        let mut storms: HashMap<VmId, Vec<(FindingId, Span)>> = HashMap::new();
        for row in self.transaction.for_keys("SELECT vm, storm, since, until FROM storm_members WHERE vm", vms).await? {
            storms
                .entry(row.parsed("vm", VmId::parse)?)
                .or_default()
                .push((row.parsed("storm", FindingId::parse)?, row.span()?));
        }
        storms.values_mut().for_each(|own| own.sort());
        Ok(storms)
    }
}

fn narrowed(filter: &Filter, only: &FindingFilter) -> Sql {
    let mut sql = match only.closed {
        true => {
            filter.begun(Sql::new(SELECT_FINDINGS)).with(" AND (until > ", filter.at).text(" OR until = closed_at)")
        }
        false => filter.current(Sql::new(SELECT_FINDINGS)),
    };
    sql = sql.with_some(" AND kind = ", only.kind.map(Kind::name));
    if let Some(storm) = &only.parent {
        let kinds = Kind::ALL.iter().filter(|kind| kind.rule().waste.is_some()).map(|kind| kind.name());
        sql = sql.with_list(" AND kind IN ", kinds);
        sql = sql.with(" AND subject IN (SELECT vm FROM storm_members WHERE storm = ", storm.to_string()).text(")");
    }
    if let Some(prefix) = &only.id_prefix {
        sql = sql.with(" AND id >= ", prefix.as_str()).with(" AND id < ", format!("{prefix}z"));
    }
    if !only.subjects.is_empty() {
        sql = sql.with_list(" AND subject IN ", only.subjects.iter().map(Subject::to_string));
    }
    sql
}
