//! The rows that queries read, as cells.

use std::collections::BTreeMap;

use engine::index::Key;
use engine::pipeline::{
    ClaimRow, Facets, FindingRow, ResourceRow, Rows, RuleFailureRow, StormMemberRow, TaintRow, VmRow,
};
use indexmap::IndexSet;
use model::{ClaimId, Span, Time, VmId};

use super::entities::EntityId;
use super::facets::{FacetsId, FacetsIds, FacetsRow};
use crate::database::{Row, Transaction};
use crate::sql::{Cell, Sql};
use crate::{Result, encoding};

/// The tables of VMs, claims, resources, rules' failures, findings and storms' members.
pub type SpanTables = [&'static str; 6];

pub const STORED: SpanTables =
    ["vm_spans", "claim_spans", "resource_spans", "rule_failures", "finding_spans", "storm_members"];

/// What `claim_spans` has no columns for: its namespace, roles, taints and phase, and its beginning and end.
type ClaimDetails = (Option<String>, Vec<String>, Vec<TaintRow>, Option<String>, Time, Option<Time>);

/// All but the last have their facets in this column.
const FACETS_COLUMN: usize = 3;

/// Until they are written, rows have the position of their facets in `facets`.
#[derive(Default)]
pub struct SpanRows {
    facets: IndexSet<FacetsRow, foldhash::fast::RandomState>,
    vms: Vec<(usize, [Cell; 6])>,
    claims: Vec<(usize, [Cell; 8])>,
    resources: Vec<(usize, [Cell; 14])>,
    rule_failures: Vec<(usize, [Cell; 6])>,
    findings: Vec<(usize, [Cell; 10])>,
    storm_members: Vec<[Cell; 8]>,
    groups: BTreeMap<Key, String>,
    /// When each VM was alive, and each claim there.
    counted: Vec<(usize, Span)>,
}

pub fn group_key(group: &str) -> Key {
    Key::of_bytes(group.as_bytes())
}

impl SpanRows {
    pub fn add(&mut self, id: EntityId, rows: Rows) -> Result<()> {
        rows.vms.into_iter().for_each(|(span, vm)| self.add_vm(id, span, vm));
        rows.claims.into_iter().try_for_each(|(span, claim, facets)| self.add_claim(id, span, claim, facets))?;
        rows.findings.into_iter().try_for_each(|(span, finding)| self.add_finding(id, span, finding))?;
        rows.resources.into_iter().for_each(|(span, resource)| self.add_resource(id, span, resource));
        for (span, RuleFailureRow { facets, rule, problem }) in rows.rule_failures {
            let (facets, _) = self.facets.insert_full(FacetsRow { facets, ..FacetsRow::default() });
            self.rule_failures.push((facets, row(id, span, [rule.into(), problem.into()])));
        }
        for (span, StormMemberRow { storm, episode, vm, launched_at }) in rows.storm_members {
            let [storm, vm] = [String::from(storm), vm.into()].map(Cell::from);
            let [since, until, opened_at, closed_at, launched_at] =
                [span.from, span.until, episode.from, episode.until, launched_at].map(Cell::from);
            self.storm_members.push([id.into(), since, until, storm, opened_at, closed_at, vm, launched_at]);
        }
        Ok(())
    }

    fn add_vm(&mut self, id: EntityId, span: Span, vm: VmRow) {
        let VmRow { facets, ended_at, scope, standing, group, unread, cluster_id, running_as, is_wanted } = vm;
        let (facets, _) =
            self.facets.insert_full(FacetsRow { facets, standing, scope, unread, cluster_id, running_as, is_wanted });
        let group = group.map(|name| {
            let key = group_key(&name);
            self.groups.insert(key, name);
            key
        });
        let ended_at = ended_at.unwrap_or(Time::MAX);
        self.vms.push((facets, row(id, span, [ended_at.into(), group.into()])));
        self.counted.push((facets, span.before(ended_at)));
    }

    fn add_claim(&mut self, id: EntityId, span: Span, claim: ClaimRow, facets: Facets) -> Result<()> {
        let ClaimRow { kind, name, namespace, vm, roles, taints, phase, since, ended_at, is_owner, .. } = claim;
        let (facets, _) = self.facets.insert_full(FacetsRow { facets, is_wanted: is_owner, ..FacetsRow::default() });
        let details: ClaimDetails = (namespace, roles, taints, phase, since, ended_at);
        let own = [kind.into(), name.into(), vm.map(String::from).into(), encoding::encode(&details)?.into()];
        self.claims.push((facets, row(id, span, own)));
        self.counted.push((facets, span));
        Ok(())
    }

    fn add_resource(&mut self, id: EntityId, span: Span, resource: ResourceRow) {
        let (facets, _) = self.facets.insert_full(FacetsRow { facets: resource.facets, ..FacetsRow::default() });
        let own = [
            <&str>::from(resource.kind).into(),
            resource.provider_id.into(),
            resource.name.into(),
            resource.region.into(),
            resource.resource_type.into(),
            Cell::Integer(resource.size_gib.map(i64::from)),
            Cell::Integer(resource.in_use.map(i64::from)),
            <&str>::from(resource.standing).into(),
            resource.created_at.unwrap_or(Time::MAX).into(),
            resource.kept_until.unwrap_or(Time::MIN).into(),
        ];
        self.resources.push((facets, row(id, span, own)));
    }

    fn add_finding(&mut self, id: EntityId, span: Span, finding: FindingRow) -> Result<()> {
        let FindingRow { id: finding, episode, facets, condition } = finding;
        let (facets, _) = self.facets.insert_full(FacetsRow { facets, ..FacetsRow::default() });
        let own = [
            String::from(finding).into(),
            condition.cause.kind().name().into(),
            condition.since.into(),
            episode.from.into(),
            episode.until.into(),
            encoding::encode(&condition)?.into(),
        ];
        self.findings.push((facets, row(id, span, own)));
        Ok(())
    }

    /// Returns the spans that the balance counts.
    pub async fn write(
        self,
        transaction: &Transaction,
        tables: SpanTables,
        ids: &mut FacetsIds,
    ) -> Result<Vec<(FacetsId, Span)>> {
        let ids = ids.of(transaction, self.facets.into_iter()).await?;
        let [vms, claims, resources, rule_failures, findings, storm_members] = tables;
        Sql::insert(vms, with_facets(self.vms, &ids)).run(transaction).await?;
        Sql::insert(claims, with_facets(self.claims, &ids)).run(transaction).await?;
        Sql::insert(resources, with_facets(self.resources, &ids)).run(transaction).await?;
        Sql::insert(rule_failures, with_facets(self.rule_failures, &ids)).run(transaction).await?;
        Sql::insert(findings, with_facets(self.findings, &ids)).run(transaction).await?;
        Sql::insert(storm_members, self.storm_members).run(transaction).await?;
        if tables == STORED {
            let groups = self.groups.into_iter().map(|(key, name)| [key.into(), name.into()]).collect();
            Sql::insert("launch_groups", groups).text(" ON CONFLICT DO NOTHING").run(transaction).await?;
        }
        Ok(self.counted.into_iter().map(|(facets, span)| (ids[facets], span)).collect())
    }
}

pub struct Deleted {
    /// The spans that the balance had counted.
    pub counted: Vec<(FacetsId, Span)>,
    pub with_findings: Vec<EntityId>,
}

/// Deletes the entities' rows.
pub async fn delete(transaction: &Transaction, entities: &[EntityId]) -> Result<Deleted> {
    let delete = |table| Sql::new("DELETE FROM ").text(table).text(" WHERE entity").with_keys(entities.iter().copied());
    let [vms, claims, resources, rule_failures, findings, storm_members] = STORED.map(delete);
    let alive = |row: &Row| Ok((FacetsId::of(row)?, row.span()?.before(row.time("ended_at")?)));
    let mut counted = vms.text(" RETURNING facets, since, until, ended_at").map(transaction, alive).await?;
    counted.extend(claims.text(" RETURNING facets, since, until, until AS ended_at").map(transaction, alive).await?);
    resources.run(transaction).await?;
    rule_failures.run(transaction).await?;
    let with_findings = findings.text(" RETURNING entity").map(transaction, EntityId::of).await?;
    storm_members.run(transaction).await.map(|()| Deleted { counted, with_findings })
}

/// Of a row of `claim_spans`, with its entity's `name` and its facets.
pub fn claim(row: &Row) -> Result<ClaimRow> {
    let (namespace, roles, taints, phase, since, ended_at): ClaimDetails = encoding::decode(row.bytes("details")?)?;
    Ok(ClaimRow {
        id: row.parsed("name", ClaimId::parse)?,
        kind: row.text("kind")?,
        name: row.text("claim_name")?,
        namespace,
        cluster: row.nullable_text("cluster")?,
        vm: row.nullable_text("vm")?.as_deref().and_then(VmId::parse),
        roles,
        taints,
        phase,
        since,
        ended_at,
        is_owner: row.flag("is_wanted")?,
    })
}

fn row<const WIDTH: usize>(id: EntityId, span: Span, own: impl IntoIterator<Item = Cell>) -> [Cell; WIDTH] {
    let mut cells = [id.into(), span.from.into(), span.until.into(), Cell::Integer(None)].into_iter().chain(own);
    std::array::from_fn(|_| cells.next().unwrap_or(Cell::Integer(None)))
}

fn with_facets<const WIDTH: usize>(rows: Vec<(usize, [Cell; WIDTH])>, ids: &[FacetsId]) -> Vec<[Cell; WIDTH]> {
    let filled = |(facets, mut cells): (usize, [Cell; WIDTH])| {
        cells[FACETS_COLUMN] = ids[facets].into();
        cells
    };
    rows.into_iter().map(filled).collect()
}
