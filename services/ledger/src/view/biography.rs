//! A subject's whole history as one value, for readers that cannot fold events themselves.

use serde::Serialize;

use super::finding::acknowledgements;
use super::lineage::ancestors;
use super::{Acknowledgement, Ancestor, Bar, Moment, Vm, bars, timeline};
use crate::fold::Case;
use crate::{Inquiry, Known, Span, Subject, SubjectKind, Time};

#[derive(Serialize)]
#[serde(untagged)]
pub enum Biography {
    Vm { vm: Box<Vm>, lineage: Vec<Ancestor>, bars: Vec<Bar>, timeline: Vec<Moment> },
    Finding { acknowledgements: Vec<Acknowledgement> },
}

/// It consults nothing that the subject's assessment does not, so it is current whenever that is.
pub fn biography(inquiry: &Inquiry, subject: &Subject) -> Known<Option<Biography>> {
    Ok(match subject.kind() {
        _ if inquiry.dossier(subject)?.is_empty() => None,
        SubjectKind::Finding => {
            Some(Biography::Finding { acknowledgements: acknowledgements(inquiry, subject, Span::ALWAYS)? })
        }
        SubjectKind::Vm => {
            let case = Case::at(inquiry, subject, Time::LATEST)?;
            Some(Biography::Vm {
                vm: Vm::at(inquiry, subject, Time::LATEST, None)?.into(),
                lineage: ancestors(inquiry, &case, Time::LATEST, None, None),
                bars: bars(inquiry, subject)?,
                timeline: timeline(inquiry, subject, Time::LATEST)?,
            })
        }
        _ => None,
    })
}
