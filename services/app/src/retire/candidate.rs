//! Which cluster a name means. Retiring the wrong one would make orphans of healthy VMs.

use std::collections::BTreeSet;

use model::{ClusterId, Place, Subject};

use crate::error::Error;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Candidate {
    /// A tagged cluster, or a scope that has not turned out to be one.
    pub subject: Subject,
    /// Its account and its region.
    pub place: Place,
}

impl Candidate {
    pub fn new(subject: Subject, place: &Place) -> Self {
        Self { subject, place: Place { network: None, ..place.clone() } }
    }

    /// Whether it is the other, with more of its place known.
    fn tells_more_than(&self, other: &Self) -> bool {
        let agrees = |known: &Option<String>, vaguer: &Option<String>| vaguer.is_none() || vaguer == known;
        self != other
            && self.subject == other.subject
            && agrees(&self.place.account, &other.place.account)
            && agrees(&self.place.region, &other.place.region)
    }

    /// What `retire` takes to choose it.
    fn arguments(&self) -> String {
        let subject = self.subject.to_string();
        let name = subject.split_once(':').map_or(&*subject, |(_, name)| name);
        let flag =
            |flag, value: &Option<String>| value.as_ref().map(|value| format!(" --{flag} {value}")).unwrap_or_default();
        format!("{name}{}{}", flag("account", &self.place.account), flag("region", &self.place.region))
    }
}

/// The only one that can be in the place that the user named.
pub fn choose(mut all: BTreeSet<Candidate>, name: &str, named: &Place) -> Result<Candidate, Error> {
    // A label that says nothing of its cluster is also the name under which that cluster's VMs are shown.
    if all.iter().any(|candidate| matches!(candidate.subject, Subject::Scope(_))) {
        all.retain(|candidate| candidate.subject != Subject::Cluster(ClusterId::new(name)));
    }
    let distinct = all.iter().filter(|candidate| !all.iter().any(|other| other.tells_more_than(candidate)));
    let fitting: Vec<&Candidate> = distinct.filter(|candidate| candidate.place.may_share_network_with(named)).collect();
    match fitting[..] {
        [only] => Ok(only.clone()),
        [] => Err(Error::not_found(format!(
            "no cluster called {name:?} is known there; `vmledger sources` and `vmledger vms` name them"
        ))),
        _ => {
            let choices: Vec<String> = fitting.into_iter().map(Candidate::arguments).collect();
            Err(Error::conflict(format!("{name:?} fits several clusters; choose one: {}", choices.join("; "))))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn in_account(account: Option<&str>) -> Place {
        Place { account: account.map(String::from), ..Place::default() }
    }

    #[test]
    fn a_name_must_fit_one_cluster() {
        let (one, other, unplaced) = (("cluster:prod", Some("1")), ("cluster:prod", Some("2")), ("cluster:prod", None));
        for (known, account, outcome) in [
            (vec![one, unplaced], None, "prod --account 1"),
            (vec![one, other], Some("2"), "prod --account 2"),
            (vec![unplaced], Some("3"), "prod"),
            (vec![one, ("scope:kubernetes:prod", None)], None, "kubernetes:prod"),
            (vec![one, other], None, r#""prod" fits several clusters; choose one: prod --account 1; prod --account 2"#),
            (
                vec![one, unplaced],
                Some("3"),
                r#"no cluster called "prod" is known there; `vmledger sources` and `vmledger vms` name them"#,
            ),
        ] {
            let candidate = |&(subject, account): &(&str, _)| {
                Candidate::new(Subject::parse(subject).unwrap(), &in_account(account))
            };
            let chosen = choose(known.iter().map(candidate).collect(), "prod", &in_account(account));
            assert_eq!(chosen.map_or_else(|error| error.to_string(), |chosen| chosen.arguments()), outcome);
        }
    }
}
