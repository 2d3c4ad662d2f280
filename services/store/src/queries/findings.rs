use std::collections::{BTreeSet, HashMap};

use ledger::view::{Finding, Kind};
use ledger::{Subject, Time};

use super::{Filter, Snapshot};
use crate::Result;
use crate::encoding::from_json;
use crate::sql::Sql;

#[derive(Default)]
pub struct FindingFilter {
    /// Episodes that have closed, too.
    pub closed: bool,
    pub kind: Option<Kind>,
    pub id_prefix: Option<String>,
    pub parent: Option<String>,
    /// Any of these, unless there are none.
    pub subjects: Vec<Subject>,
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
        let findings = self.episodes(filter, only, after, limit).await?;
        self.with_acknowledgements(filter, findings).await
    }

    pub(super) async fn with_acknowledgements(
        &mut self,
        filter: &Filter,
        mut findings: Vec<Finding>,
    ) -> Result<Vec<Finding>> {
        let mut parents = HashMap::new();
        for id in findings.iter().filter_map(|finding| finding.parent.clone()).collect::<BTreeSet<_>>() {
            let parent = FindingFilter { id_prefix: Some(id.clone()), ..FindingFilter::default() };
            parents.extend(self.episodes(&filter.widened(), &parent, None, 1).await?.pop().map(|parent| (id, parent)));
        }
        let parent = |finding: &Finding| parents.get(finding.parent.as_ref()?);
        let words = self.ask_each(&findings, |inquiry, finding| {
            let word_on = |it: &Finding| it.silenced_by(inquiry, filter.at, filter.now);
            Ok(word_on(finding)?.or(parent(finding).map_or(Ok(None), word_on)?))
        });
        for (word, finding) in words.await?.into_iter().zip(&mut findings) {
            (finding.acknowledged, finding.acknowledgement) = (word.is_some(), word);
        }
        Ok(findings)
    }

    async fn episodes(
        &mut self,
        filter: &Filter,
        only: &FindingFilter,
        after: Option<(Time, String)>,
        limit: usize,
    ) -> Result<Vec<Finding>> {
        let select = Sql::new("SELECT finding, closed_at FROM finding_spans");
        let mut sql = match only.closed {
            true => filter.begun(select).with(" AND (until > ", filter.at).text(" OR until = closed_at)"),
            false => filter.current(select),
        };
        sql =
            sql.with_some(" AND kind = ", only.kind.map(<&str>::from)).with_some(" AND parent = ", only.parent.clone());
        if let Some(prefix) = &only.id_prefix {
            sql = sql.with(" AND id >= ", prefix.as_str()).with(" AND id < ", format!("{prefix}z"));
        }
        if !only.subjects.is_empty() {
            sql = sql.with_list(" AND subject IN ", only.subjects.iter().map(Subject::as_str));
        }
        if let Some((opened_at, id)) = after {
            sql = sql.with(" AND (opened_at, id) > (", opened_at).with(", ", id).text(")");
        }
        let sql = sql.with(" ORDER BY opened_at, id LIMIT ", limit.try_into().unwrap_or(i64::MAX));
        let closed = |at| Some(at).filter(|&closed_at| closed_at <= filter.at);
        sql.map(&mut self.transaction, |row| {
            Ok(Finding { closed_at: closed(row.time(1)?), ..from_json(&row.text(0)?)? })
        })
        .await
    }
}
