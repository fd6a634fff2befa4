//! The one loop behind every call: requests, the timer and the drain in; responses out.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

use bytes::{Buf, Bytes};
use futures::future::BoxFuture;
use futures::stream::BoxStream;
use futures::{FutureExt, Stream, StreamExt};
use tonic::{Code, Status};

use super::admission::{self, Ticket};
use super::alarms::{DrainAlarm, Timer};
use super::call::{Call, Worker};
use super::shared::Shared;
use super::stall::Responses;
use super::turn::Turn;
use crate::table::prefetch_whole;

/// gRPC output leaves in pieces of this size, so that what a client has not read stays here, where
/// it is accounted for.
const PIECE_BYTES: usize = 16 << 10;

/// Runs a call. Each item of `requests` is one encoded message.
///
/// The work happens as the result is polled, so a client that stops reading stops being read. An
/// error is the last item, after everything that was due.
pub fn drive(
    ticket: Ticket,
    call: Call,
    requests: impl Stream<Item = Result<Bytes, Status>> + Send + 'static,
) -> Responses {
    let shared = ticket.shared.clone();
    let driver = Driver {
        call,
        requests: requests.boxed(),
        phase: Phase::Reading(Box::new(Worker::new(ticket, call))),
        output: Vec::new(),
        unsent: Bytes::new(),
        bulk_request: Bytes::new(),
        timer: Timer::default(),
        draining: shared.drain.alarm(),
        turn: Turn::default(),
        shared: shared.clone(),
    };
    Responses::new(driver, shared)
}

pub struct Driver {
    call: Call,
    requests: BoxStream<'static, Result<Bytes, Status>>,
    phase: Phase,
    /// Encoded responses.
    output: Vec<u8>,
    /// The rest of a large `output`.
    unsent: Bytes,
    /// Holds a large request's share of the buffer budget until its response has left.
    bulk_request: Bytes,
    timer: Timer,
    draining: DrainAlarm,
    turn: Turn,
    shared: Arc<Shared>,
}

/// The worker, its output, the outcome, and how long that took.
type Handled = (Box<Worker>, Vec<u8>, Result<(), Status>, Duration);

enum Phase {
    Reading(Box<Worker>),
    Bulk(BoxFuture<'static, Result<Handled, Status>>),
    /// The worker keeps the call's slot until the output has left.
    Ending {
        _worker: Option<Box<Worker>>,
        outcome: Result<(), Status>,
    },
    Ended,
}

impl Driver {
    /// Does one piece of work.
    fn poll_step(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        match &mut self.phase {
            Phase::Bulk(job) => match ready!(job.poll_unpin(cx)) {
                Ok((worker, output, outcome, work)) => {
                    self.turn.count_bulk(work, self.bulk_request.len());
                    (self.phase, self.output) = (Phase::Reading(worker), output);
                    self.after_request(outcome);
                    self.end_if_draining();
                }
                Err(status) => self.end(Err(status)),
            },
            Phase::Reading(worker) => match self.requests.poll_next_unpin(cx) {
                Poll::Ready(Some(Ok(message))) => self.handle(message),
                Poll::Ready(Some(Err(status))) => self.end(Err(status)),
                Poll::Ready(None) => {
                    let outcome = worker.finish(&mut self.output);
                    self.end(outcome);
                }
                Poll::Pending => return self.poll_idle(cx),
            },
            Phase::Ending { .. } | Phase::Ended => {}
        }
        Poll::Ready(())
    }

    /// The drain and the timer, which only count while no request is waiting.
    fn poll_idle(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        if self.draining.poll_unpin(cx).is_ready() {
            self.end(Err(admission::draining()));
            return Poll::Ready(());
        }
        let Phase::Reading(worker) = &mut self.phase else {
            return Poll::Ready(());
        };
        let now = ready!(self.timer.poll(worker.poll_timeout(), cx));
        worker.handle_timeout(now, &mut self.output);
        Poll::Ready(())
    }

    fn handle(&mut self, message: Bytes) {
        let now = Instant::now();
        self.turn.count_request(now);
        let Phase::Reading(mut worker) = std::mem::replace(&mut self.phase, Phase::Ended) else {
            return;
        };
        let handled = worker.try_handle(&message, now, &mut self.output);
        if !matches!(handled, Ok(false)) {
            self.phase = Phase::Reading(worker);
            return self.after_request(handled.map(drop));
        }
        self.bulk_request = message.clone();
        let mut output = std::mem::take(&mut self.output);
        let delay = self.turn.bulk_delay(message.len());
        let job = self
            .shared
            .bulk
            .clone()
            .run(message.len(), !delay.is_zero(), move || {
                let began = Instant::now();
                let outcome = worker.handle(&message, began, &mut output);
                (worker, output, outcome, began.elapsed())
            });
        self.phase = Phase::Bulk(Box::pin(async move {
            if !delay.is_zero() {
                tokio::time::sleep(delay).await;
            }
            job.await
        }));
    }

    fn after_request(&mut self, outcome: Result<(), Status>) {
        if outcome.is_err() || self.call == Call::GrpcTag {
            self.end(outcome);
        }
    }

    /// For a client whose backlog may never run dry.
    fn end_if_draining(&mut self) {
        if self.shared.drain.has_begun() && matches!(self.phase, Phase::Reading(_)) {
            self.end(Err(admission::draining()));
        }
    }

    fn end(&mut self, outcome: Result<(), Status>) {
        let mut worker = match std::mem::replace(&mut self.phase, Phase::Ended) {
            Phase::Reading(worker) => Some(worker),
            _ => None,
        };
        if let Err(status) = &outcome {
            if status.code() != Code::Cancelled {
                // The message may quote the client's text, so only the code is kept.
                self.shared.metrics.count_error(status.code());
                tracing::debug!(code = ?status.code(), "call failed");
            }
            if let Some(worker) = &mut worker {
                worker.handle_timeout(Instant::now(), &mut self.output);
            }
        }
        self.phase = Phase::Ending {
            _worker: worker,
            outcome,
        };
    }

    /// Answers a backlog in one piece: a frame for each response would cost more than the work.
    fn join_backlog(&mut self, cx: &mut Context<'_>) {
        while matches!(self.phase, Phase::Reading(_))
            && self.output.len() < PIECE_BYTES
            && !self.turn.is_over()
            && self.poll_step(cx).is_ready()
        {}
    }

    fn take_output(&mut self) -> Option<Bytes> {
        if self.unsent.is_empty() {
            if self.output.is_empty() {
                return None;
            }
            let output = Bytes::from(std::mem::take(&mut self.output));
            if output.len() <= PIECE_BYTES || self.call == Call::JsonStream {
                return Some(output);
            }
            self.unsent = output;
        }
        // A copy, since a slice would keep the whole buffer alive in a stalled connection.
        let piece = Bytes::copy_from_slice(&self.unsent[..self.unsent.len().min(PIECE_BYTES)]);
        self.unsent.advance(piece.len());
        if self.unsent.is_empty() {
            self.unsent = Bytes::new();
        }
        Some(piece)
    }
}

impl Stream for Driver {
    type Item = Result<Bytes, Status>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let this = &mut *self;
        if let Phase::Reading(worker) = &this.phase
            && this.turn.is_idle()
        {
            // It has gone cold since the last message, and arrives while the next is read.
            prefetch_whole(&**worker);
        }
        loop {
            if let Some(output) = this.take_output() {
                return Poll::Ready(Some(Ok(output)));
            }
            match &mut this.phase {
                Phase::Ended => return Poll::Ready(None),
                Phase::Ending { outcome, .. } => {
                    let error = std::mem::replace(outcome, Ok(())).err();
                    this.phase = Phase::Ended;
                    return Poll::Ready(error.map(Err));
                }
                Phase::Reading(_) => this.bulk_request = Bytes::new(),
                Phase::Bulk(_) => {}
            }
            if this.turn.is_over() {
                this.end_if_draining();
            }
            ready!(this.turn.poll_ready(cx));
            if this.poll_step(cx).is_pending() {
                this.turn.end();
                return Poll::Pending;
            }
            if this.turn.has_backlog() && this.call == Call::GrpcStream {
                this.join_backlog(cx);
            }
        }
    }
}
