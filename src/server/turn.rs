//! How streams share a thread.
//!
//! A live stream has one request at a time and never waits here. A stream with a backlog, such as a
//! replay, works in short turns, and rests between them while there is live speech on its thread.

use std::cell::Cell;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

use tokio::time::Sleep;

const TURN: Duration = Duration::from_micros(50);
/// Tokio's shortest sleep, which lasts until its next millisecond tick.
const REST: Duration = Duration::from_micros(1);
/// A request after this much quiet on its stream is live speech, and its thread counts as carrying
/// live speech for as long again.
const LIVE: Duration = Duration::from_millis(10);

/// How many times longer than it worked a stream rests between large requests. A low priority is
/// not enough: a thread that is always busy makes others wait for a core now and then.
const BULK_REST: f64 = 19.;

thread_local! {
    static LAST_LIVE_REQUEST: Cell<Option<Instant>> = const { Cell::new(None) };
}

fn carries_live_speech() -> bool {
    LAST_LIVE_REQUEST
        .get()
        .is_some_and(|last| last.elapsed() <= LIVE)
}

/// One stream's use of its thread.
#[derive(Default)]
pub struct Turn {
    /// When the first request since the last wait was taken up.
    began: Option<Instant>,
    /// Whether more than one request has come without a wait between.
    has_backlog: bool,
    last_request: Option<Instant>,
    rest: Option<Pin<Box<Sleep>>>,
    /// When the last large request was done, how long it took, and its size.
    last_bulk: Option<(Instant, Duration, usize)>,
}

impl Turn {
    pub fn count_request(&mut self, now: Instant) {
        self.has_backlog |= self.began.is_some();
        self.began.get_or_insert(now);
        if self
            .last_request
            .replace(now)
            .is_some_and(|last| now - last > LIVE)
            && !self.has_backlog
        {
            LAST_LIVE_REQUEST.set(Some(now));
        }
    }

    pub fn count_bulk(&mut self, work: Duration, bytes: usize) {
        self.last_bulk = Some((Instant::now(), work, bytes));
    }

    /// How long a large request must wait. One that is smaller than the last waits for less.
    pub fn bulk_delay(&self, bytes: usize) -> Duration {
        let Some((done, work, last_bytes)) = self.last_bulk.filter(|_| carries_live_speech())
        else {
            return Duration::ZERO;
        };
        let share = bytes.min(last_bytes) as f64 / last_bytes.max(1) as f64;
        work.mul_f64(BULK_REST * share)
            .saturating_sub(done.elapsed())
    }

    /// The stream has nothing to do.
    pub fn end(&mut self) {
        (self.began, self.has_backlog) = (None, false);
    }

    pub fn is_idle(&self) -> bool {
        self.began.is_none() && !self.has_backlog
    }

    pub fn has_backlog(&self) -> bool {
        self.has_backlog
    }

    pub fn is_over(&self) -> bool {
        self.has_backlog && self.began.is_some_and(|began| began.elapsed() > TURN)
    }

    /// Ready when the stream may take up more work.
    pub fn poll_ready(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        if self.is_over() {
            self.began = None;
            if !carries_live_speech() {
                // Unlike waking the task at once, this lets the runtime look for I/O first.
                let _ = pin!(tokio::task::yield_now()).poll(cx);
                return Poll::Pending;
            }
            self.rest = Some(Box::pin(tokio::time::sleep(REST)));
        }
        if let Some(rest) = &mut self.rest {
            ready!(rest.as_mut().poll(cx));
            self.rest = None;
        }
        Poll::Ready(())
    }
}
