//! What people have said of blind spots: that a source is no longer read, or that a blind spot is known.

use engine::load::Loader;
use explain::acknowledgements;
use model::{FindingId, Scope, Span, Subject, Time, event};
use proto::Change;

use super::report::{Gap, GapKind, SourceCoverage};
use crate::error::Error;
use crate::service::QueryContext;

pub async fn is_forgotten(loader: &Loader, subject: Subject, within: Span) -> bool {
    let events = loader.events(subject).await.events();
    events.iter().any(|event| matches!(event.change, Some(Change::Forgotten(_))) && within.contains(event::time(event)))
}

/// Drops those of what was never read and has been forgotten, and gives the others their acknowledgements.
pub async fn apply(reader: &mut QueryContext, gaps: Vec<Gap>, sources: &[SourceCoverage]) -> Result<Vec<Gap>, Error> {
    let (until, now) = (reader.filter.at.next(), reader.filter.now);
    // A source that was read after its acknowledgement, and has gone stale again, is news.
    let began = |gap: &Gap| {
        let own =
            sources.iter().filter(|source| gap.kind == GapKind::Stale && gap.subject.as_ref() == Some(&source.scope));
        own.map(|source| source.last_read_at).min().unwrap_or(Time::MIN)
    };
    let items = gaps.into_iter().map(|gap| (Span::new(began(&gap), until), gap)).collect();
    let silenced = |loader: Loader, (span, gap): (Span, Gap)| async move {
        let Some((subject, id)) = gap.subject.as_ref().zip(FindingId::parse(&gap.id)) else { return Some(gap) };
        if gap.kind == GapKind::NeverRead && is_forgotten(&loader, Subject::Scope(Scope::new(subject)), span).await {
            return None;
        }
        let acknowledgement = acknowledgements(&loader, &id, span).await.pop().filter(|word| word.silences(now));
        Some(Gap { acknowledgement, ..gap })
    };
    Ok(reader.snapshot.load_each(items, silenced).await?.into_iter().flatten().collect())
}
