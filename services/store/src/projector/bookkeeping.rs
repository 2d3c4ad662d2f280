//! Files the events that tell of the ledger's own work. Whatever their order, the tables end the same.

use std::collections::BTreeMap;

use model::{Subject, Time, event};
use prost::Message;
use proto::{Change, Event, Polled, Refused, SignedOut, notice};

use crate::Result;
use crate::database::Transaction;
use crate::sql::{Cell, Sql};
use crate::tables::retractions::batch_key;

const LATER_POLL: &str = " ON CONFLICT (poller) DO UPDATE
    SET at = excluded.at, problem = excluded.problem, checkpoint = excluded.checkpoint
    WHERE (excluded.at, excluded.problem, excluded.checkpoint) > (pollers.at, pollers.problem, pollers.checkpoint)";

const EARLIER_REFUSAL: &str = " ON CONFLICT (id, at, is_refused) DO UPDATE
    SET recorded_at = excluded.recorded_at, source = excluded.source, delivery = excluded.delivery, cause = excluded.cause
    WHERE (excluded.recorded_at, excluded.source, excluded.delivery, excluded.cause)
        < (refusals.recorded_at, refusals.source, refusals.delivery, refusals.cause)";

const EARLIER_RETRACTION: &str = " ON CONFLICT (batch) DO UPDATE
    SET retracted_at = excluded.retracted_at WHERE excluded.retracted_at < retractions.retracted_at";

const SETTLED_NOTICE: &str = " ON CONFLICT (destination, cause, queued_at) DO UPDATE
    SET is_closing = excluded.is_closing, is_settled = excluded.is_settled, notice = excluded.notice
    WHERE (excluded.is_closing, excluded.is_settled, excluded.notice) > (notices.is_closing, notices.is_settled, notices.notice)";

/// No statement may change one row twice, so each map has one entry for each row.
#[derive(Default)]
pub struct Bookkeeping {
    /// By poller, the time, problem and checkpoint of its last poll.
    last_polls: BTreeMap<String, (Time, String, String)>,
    polls: Vec<[Cell; 4]>,
    /// In the order of their columns.
    refusals: BTreeMap<(String, Time, bool), (Time, [String; 3])>,
    sign_outs: Vec<[Cell; 1]>,
    retractions: BTreeMap<String, Time>,
    /// Whether each is a closing, whether it is settled, and its message.
    notices: BTreeMap<NoticeKey, (bool, bool, Vec<u8>)>,
}

/// Its destination, its cause, and when it was queued.
type NoticeKey = (String, String, Time);

impl Bookkeeping {
    pub fn add(&mut self, event: Event) {
        let (at, recorded_at) = (event::time(&event), event.recorded_at.map_or(Time::MIN, Time::from));
        match (event.change, Subject::parse(&event.subject)) {
            (Some(Change::Polled(Polled { problem, checkpoint })), Some(Subject::Poller(poller))) => {
                self.polls.push([poller.as_str().into(), recorded_at.into(), at.into(), problem.as_str().into()]);
                keep(&mut self.last_polls, poller, (at, problem, checkpoint), Ord::max);
            }
            (Some(Change::Refused(Refused { id, delivery, cause })), Some(Subject::Poller(source))) => {
                keep(
                    &mut self.refusals,
                    (id, at, !cause.is_empty()),
                    (recorded_at, [source, delivery, cause]),
                    Ord::min,
                );
            }
            (Some(Change::SignedOut(SignedOut { session })), _) => self.sign_outs.push([session.into()]),
            (Some(Change::Notice(notice)), _) => {
                let row = (notice.kind() == notice::Kind::Closed, notice.settled, notice.encode_to_vec());
                let key = (notice.destination, notice.cause, notice.queued_at.map_or(at, Time::from));
                keep(&mut self.notices, key, row, Ord::max);
            }
            _ => {}
        }
    }

    pub fn add_retraction(&mut self, batch: String, recorded_at: Time) {
        keep(&mut self.retractions, batch, recorded_at, Ord::min);
    }

    pub async fn write(self, transaction: &Transaction) -> Result<()> {
        let pollers = self
            .last_polls
            .into_iter()
            .map(|(poller, (at, problem, checkpoint))| [poller.into(), at.into(), problem.into(), checkpoint.into()]);
        Sql::insert("pollers", pollers.collect()).text(LATER_POLL).run(transaction).await?;
        Sql::insert("polls", self.polls).text(" ON CONFLICT DO NOTHING").run(transaction).await?;

        let refusals =
            self.refusals.into_iter().map(|((id, at, is_refused), (recorded_at, [source, delivery, cause]))| {
                [
                    id.into(),
                    at.into(),
                    is_refused.into(),
                    recorded_at.into(),
                    source.into(),
                    delivery.into(),
                    cause.into(),
                ]
            });
        Sql::insert("refusals", refusals.collect()).text(EARLIER_REFUSAL).run(transaction).await?;
        Sql::insert("sign_outs", self.sign_outs).text(" ON CONFLICT DO NOTHING").run(transaction).await?;

        let notices =
            self.notices.into_iter().map(|((destination, cause, queued_at), (is_closing, is_settled, notice))| {
                [
                    destination.into(),
                    cause.into(),
                    queued_at.into(),
                    is_closing.into(),
                    is_settled.into(),
                    notice.into(),
                ]
            });
        Sql::insert("notices", notices.collect()).text(SETTLED_NOTICE).run(transaction).await?;

        let retractions =
            self.retractions.into_iter().map(|(batch, at)| [batch_key(&batch).into(), batch.into(), at.into()]);
        Sql::insert("retractions", retractions.collect()).text(EARLIER_RETRACTION).run(transaction).await
    }
}

fn keep<K: Ord, V>(kept: &mut BTreeMap<K, V>, key: K, value: V, choose: fn(V, V) -> V) {
    let chosen = kept.remove(&key).into_iter().fold(value, choose);
    kept.insert(key, chosen);
}
