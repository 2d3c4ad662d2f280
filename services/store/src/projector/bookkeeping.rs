//! Files the events that tell of the ledger's own work. Whatever their order, the latest word counts.

use model::{Subject, event};
use proto::{Change, Event, Polled, Refused, SignedOut};

use crate::Result;
use crate::database::Transaction;
use crate::sql::Cell;

const LATER_POLL: &str = " ON CONFLICT (poller) DO UPDATE
    SET at = excluded.at, problem = excluded.problem, checkpoint = excluded.checkpoint
    WHERE (excluded.at, excluded.problem, excluded.checkpoint) > (pollers.at, pollers.problem, pollers.checkpoint)";

const LATER_REFUSAL: &str = " ON CONFLICT (id) DO UPDATE
    SET at = excluded.at, source = excluded.source, delivery = excluded.delivery, cause = excluded.cause
    WHERE (excluded.at, excluded.source, excluded.delivery, excluded.cause)
        > (refusals.at, refusals.source, refusals.delivery, refusals.cause)";

pub async fn file(transaction: &mut Transaction, event: Event) -> Result<()> {
    let at = event::time(&event).into();
    let source = match Subject::parse(&event.subject) {
        Some(Subject::Poller(name)) => name.into(),
        _ => Cell::Text(None),
    };
    match event.change {
        Some(Change::Polled(Polled { problem, checkpoint })) => {
            let row = [source, at, problem.into(), checkpoint.into()];
            transaction.for_rows("INSERT INTO pollers", vec![row], LATER_POLL).await?;
        }
        Some(Change::Refused(Refused { id, delivery, cause })) => {
            let row = [id.into(), at, source, delivery.into(), cause.into()];
            transaction.for_rows("INSERT INTO refusals", vec![row], LATER_REFUSAL).await?;
        }
        Some(Change::SignedOut(SignedOut { session })) => {
            transaction.for_rows("INSERT INTO sign_outs", vec![[session.into()]], " ON CONFLICT DO NOTHING").await?;
        }
        _ => {}
    }
    Ok(())
}
