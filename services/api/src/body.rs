//! How long a request's body may take to come, and how large it may be.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use axum::body::{Body, HttpBody};
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use futures::{StreamExt, stream};
use ingest::Reservation;

use crate::problem::Problem;

/// Each byte that comes buys its sender this much more time, so the slowest body that is taken has 1 KB a second.
const TIME_PER_BYTE: Duration = Duration::from_millis(1);

/// Ends a request whose body stalls, or only trickles. The time that the service takes over it does not count.
pub async fn keep_pace(State(patience): State<Duration>, request: Request, next: Next) -> Response {
    if request.body().is_end_stream() {
        return next.run(request).await;
    }
    let has_stalled = Arc::new(AtomicBool::new(false));
    let response = next.run(request.map(|body| paced(body, patience, has_stalled.clone()))).await;
    match has_stalled.load(Ordering::Relaxed) {
        true => Problem::new(StatusCode::REQUEST_TIMEOUT, "the body came too slowly; send it again").into_response(),
        false => response,
    }
}

fn paced(body: Body, patience: Duration, has_stalled: Arc<AtomicBool>) -> Body {
    let next = move |(mut chunks, left): (axum::body::BodyDataStream, Duration)| {
        let has_stalled = has_stalled.clone();
        async move {
            let start = Instant::now();
            let Ok(chunk) = tokio::time::timeout(left, chunks.next()).await else {
                has_stalled.store(true, Ordering::Relaxed);
                return Some((Err(io::Error::from(io::ErrorKind::TimedOut)), (chunks, Duration::ZERO)));
            };
            let chunk = chunk?.map_err(io::Error::other);
            let earned = TIME_PER_BYTE * chunk.as_ref().map_or(0, |bytes| bytes.len() as u32);
            Some((chunk, (chunks, (left.saturating_sub(start.elapsed()) + earned).min(patience))))
        }
    };
    Body::from_stream(stream::unfold((body.into_data_stream(), patience), next).fuse())
}

pub enum Unread {
    TooLarge,
    /// Other requests have all the memory that there is for them.
    NoRoom,
    BrokenOff,
}

impl Unread {
    pub fn problem(&self, largest: usize, is_signing_sender: bool) -> Problem {
        match self {
            Self::TooLarge => {
                Problem::new(StatusCode::PAYLOAD_TOO_LARGE, format!("send at most {} MiB at once", largest >> 20))
            }
            Self::NoRoom => Problem::busy(is_signing_sender, ingest::Error::Busy),
            Self::BrokenOff => Problem::bad_request("the body broke off"),
        }
    }
}

/// All of a body, and the memory for it.
pub async fn whole(body: Body, largest: usize) -> Result<(Vec<u8>, Reservation), Unread> {
    let (mut chunks, mut bytes, mut memory) = (body.into_data_stream(), Vec::new(), Reservation::default());
    while let Some(chunk) = chunks.next().await {
        let chunk = chunk.map_err(|_| Unread::BrokenOff)?;
        let length = bytes.len() + chunk.len();
        if length > largest {
            return Err(Unread::TooLarge);
        }
        if length > bytes.capacity() {
            let room = (2 * bytes.capacity()).clamp(length, largest);
            memory.grow(room - bytes.capacity()).map_err(|_| Unread::NoRoom)?;
            bytes.reserve_exact(room - bytes.len());
        }
        bytes.extend_from_slice(&chunk);
    }
    Ok((bytes, memory))
}
