use std::collections::{BTreeSet, HashMap};

use engine::rules::Kind;
use explain::{Finding, StoredFinding, acknowledgements};
use model::{FindingId, Span, Subject, Time, VmId};

use super::filter::Filter;
use super::snapshot::Snapshot;
use crate::database::Row;
use crate::sql::Sql;
use crate::tables::entities;
use crate::{Result, encoding};

pub(super) const SELECT_FINDINGS: &str =
    "SELECT finding, since, until, opened_at, closed_at, provider, account, cluster, team, condition
    FROM finding_spans JOIN facets USING (facets)";

#[derive(Default)]
pub struct FindingFilter {
    /// Episodes that have closed, too.
    pub closed: bool,
    pub kind: Option<Kind>,
    pub id_prefix: Option<String>,
    pub parent: Option<FindingId>,
    /// Any of these. With `None`, any at all.
    pub ids: Option<Vec<String>>,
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
            id: row.parsed("finding", FindingId::parse)?,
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
        if !only.subjects.is_empty() {
            let ids = entities::ids(&self.transaction, only.subjects.iter().map(Subject::to_string).collect()).await?;
            if ids.is_empty() {
                return Ok(Vec::new());
            }
            sql = sql.with_list(" AND entity IN ", ids.into_values());
        }
        if let Some((opened_at, id)) = after {
            sql = sql.with(" AND (opened_at, finding) > (", opened_at).with(", ", id).text(")");
        }
        let sql = sql.with(" ORDER BY opened_at, finding LIMIT ", limit);
        let read = |row: &Row| FindingAt::of(row, filter.at.min(row.time("until")?.previous()), filter.at);
        let rows = sql.map(&self.transaction, read).await?;
        let mut findings = self.worded(filter, rows).await?;
        findings.retain(|finding| only.parent.is_none() || finding.parent == only.parent);
        Ok(findings)
    }

    /// Those that are open now. Unlike [`Self::findings`], this loads nothing.
    pub async fn open_finding_ids(&mut self) -> Result<BTreeSet<String>> {
        let select = Sql::new("SELECT finding FROM finding_spans")
            .with(" WHERE closed_at = ", Time::MAX)
            .text(" AND until = closed_at");
        Ok(select.map(&self.transaction, |row| row.text("finding")).await?.into_iter().collect())
    }

    /// Gives each its parent, its sentences, and the acknowledgement that it has at the filter's time.
    pub(super) async fn worded(&mut self, filter: &Filter, mut rows: Vec<FindingAt>) -> Result<Vec<Finding>> {
        self.list_members(&mut rows).await?;
        let storms = self.storms_of(rows.iter().filter_map(FindingAt::wasted_vm).collect()).await?;
        let with_parent = |row: FindingAt| {
            let mut own = row.wasted_vm().and_then(|vm| storms.get(vm)).into_iter().flatten();
            let parent = own.find(|(_, episode)| episode.contains(row.at)).cloned();
            (StoredFinding { parent: parent.as_ref().map(|(storm, _)| storm.clone()), ..row.stored }, parent)
        };
        let (providers, at, now) = (self.providers(), filter.at, filter.now);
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

    /// Gives each storm the VMs that it lists at its time, in order of launch.
    async fn list_members(&mut self, rows: &mut [FindingAt]) -> Result<()> {
        let storms = rows.iter().enumerate().filter(|(_, row)| row.stored.condition.cause.kind() == Kind::LaunchStorm);
        let storms =
            storms.map(|(number, row)| [number.into(), row.stored.id.as_str().into(), row.at.into()]).collect();
        let select = Sql::new("SELECT column1 AS number, vm, launched_at FROM ").with_table(storms);
        let select = select.text(" CROSS JOIN storm_members WHERE storm = column2 AND since <= column3 AND until > column3 ORDER BY launched_at, vm");
        select
            .for_each(&self.transaction, |member| {
                rows[member.count("number")? as usize].stored.condition.vms.push(member.parsed("vm", VmId::parse)?);
                Ok(())
            })
            .await
    }

    /// The storms that each VM has been a member of, with their episodes.
    async fn storms_of(&mut self, vms: Vec<&VmId>) -> Result<HashMap<VmId, Vec<(FindingId, Span)>>> {
        let select =
            Sql::new("SELECT DISTINCT vm, storm, opened_at AS since, closed_at AS until FROM storm_members WHERE vm");
        let select = select.with_keys(BTreeSet::from_iter(vms.into_iter().map(VmId::as_str)));
        let mut storms: HashMap<VmId, Vec<(FindingId, Span)>> = HashMap::new();
        select
            .for_each(&self.transaction, |row| {
                storms
                    .entry(row.parsed("vm", VmId::parse)?)
                    .or_default()
                    .push((row.parsed("storm", FindingId::parse)?, row.span()?));
                Ok(())
            })
            .await?;
        storms.values_mut().for_each(|own| own.sort());
        Ok(storms)
    }
}

fn narrowed(filter: &Filter, only: &FindingFilter) -> Sql {
    let mut sql = match only.closed {
        true => {
            filter.begun(Sql::new(SELECT_FINDINGS)).with(" AND (until > ", filter.at).text(" OR until = closed_at)")
        }
        false => filter.current(Sql::new(SELECT_FINDINGS)).with(" AND closed_at > ", filter.at),
    };
    sql = sql.with_some(" AND kind = ", only.kind.map(Kind::name));
    if let Some(storm) = &only.parent {
        let kinds = Kind::ALL.iter().filter(|kind| kind.rule().waste.is_some()).map(|kind| kind.name());
        sql = sql.with_list(" AND kind IN ", kinds);
        let members = " AND entity IN (SELECT entities.entity FROM storm_members CROSS JOIN entities WHERE is_vm = 1 AND name = vm AND storm = ";
        sql = sql.with(members, storm.as_str()).text(")");
    }
    if let Some(ids) = &only.ids {
        sql = sql.text(" AND finding").with_keys(ids.iter().map(String::as_str));
    }
    if let Some(prefix) = &only.id_prefix {
        sql = sql.with(" AND finding >= ", prefix.as_str()).with(" AND finding < ", format!("{prefix}z"));
    }
    sql
}
