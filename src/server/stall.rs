//! Ends calls whose client has stopped reading.
//!
//! The transport stops polling such a call, so no timer inside it would fire. Meanwhile its unread
//! request frames count against a budget that the whole connection shares.

use std::collections::HashMap;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll};

use bytes::Bytes;
use futures::{Stream, StreamExt};
use tokio_util::task::task_tracker::TaskTrackerToken;
use tonic::Status;

use super::admission::Refusal;
use super::driver::Driver;
use super::shared::Shared;
use crate::table::prefetch_whole;

/// Sweeps in one stall timeout. A call is ended at most one sweep late.
const SWEEPS: u32 = 4;

/// Every open call, by the address of its slot.
#[derive(Default)]
pub struct StallWatch(Mutex<HashMap<usize, Arc<Mutex<Slot>>>>);

struct Slot {
    /// After eviction, the status that the client will get if it reads again.
    driver: Result<Driver, Option<Status>>,
    /// How many sweeps ago the transport took a response, if it has not come back for more.
    unread_sweeps: Option<u32>,
}

/// A call's encoded responses.
pub struct Responses {
    slot: Arc<Mutex<Slot>>,
    shared: Arc<Shared>,
    _unfinished: TaskTrackerToken,
}

impl Responses {
    pub fn new(driver: Driver, shared: Arc<Shared>) -> Self {
        let slot = Arc::new(Mutex::new(Slot {
            driver: Ok(driver),
            unread_sweeps: None,
        }));
        lock(&shared.stalls.0).insert(Arc::as_ptr(&slot).addr(), slot.clone());
        Self {
            slot,
            _unfinished: shared.unfinished.token(),
            shared,
        }
    }
}

impl Stream for Responses {
    type Item = Result<Bytes, Status>;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        prefetch_whole(&*self.slot);
        let mut slot = lock(&self.slot);
        let next = match &mut slot.driver {
            Ok(driver) => driver.poll_next_unpin(cx),
            Err(status) => Poll::Ready(status.take().map(Err)),
        };
        slot.unread_sweeps = next.is_ready().then_some(0);
        next
    }
}

impl Drop for Responses {
    fn drop(&mut self) {
        lock(&self.shared.stalls.0).remove(&Arc::as_ptr(&self.slot).addr());
    }
}

/// Sweeps for ever.
pub async fn watch(shared: Arc<Shared>) {
    loop {
        tokio::time::sleep(shared.config.limits.stall_timeout / SWEEPS).await;
        let slots: Vec<_> = lock(&shared.stalls.0).values().cloned().collect();
        for slot in slots {
            // A slot that is locked is being polled.
            let Ok(mut slot) = slot.try_lock() else {
                continue;
            };
            slot.unread_sweeps = slot.unread_sweeps.map(|sweeps| sweeps.saturating_add(1));
            if slot.unread_sweeps > Some(SWEEPS) && slot.driver.is_ok() {
                slot.driver = Err(Some(shared.refuse(Refusal::StalledReader)));
            }
        }
    }
}

/// A panic ends the one call that it happens in.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
