//! What all of a server's connections have in common.

use std::sync::Arc;

use arc_swap::{ArcSwap, ArcSwapOption};
use tokio::sync::Semaphore;

use tokio_util::task::TaskTracker;

use super::alarms::Drain;
use super::bulk::Bulk;
use super::metrics::Metrics;
use super::stall::StallWatch;
use super::threads::Threads;
use super::{Catalog, Config, Tls, Tokens};

pub struct Shared {
    /// As at start; `tls` and `tokens` below follow reloads.
    pub config: Config,
    pub catalog: ArcSwap<Catalog>,
    pub tls: ArcSwapOption<Tls>,
    pub tokens: ArcSwapOption<Tokens>,
    pub metrics: Metrics,
    pub stream_slots: Arc<Semaphore>,
    /// One permit a byte of large requests.
    pub buffer_budget: Arc<Semaphore>,
    /// One permit a name or alias in a stream's own list.
    pub spelling_budget: Arc<Semaphore>,
    pub threads: Threads,
    pub bulk: Bulk,
    pub stalls: StallWatch,
    pub drain: Drain,
    /// Connections and calls that a drain waits for.
    pub unfinished: TaskTracker,
}

impl Shared {
    pub fn new(catalog: Catalog, config: Config, threads: Threads) -> Self {
        let limits = config.limits;
        let budget = limits.max_buffered_bytes.max(limits.max_message_bytes);
        Self {
            catalog: ArcSwap::from_pointee(catalog),
            tls: ArcSwapOption::from_pointee(config.tls.clone()),
            tokens: ArcSwapOption::from_pointee(config.tokens.clone()),
            metrics: Metrics::new(),
            stream_slots: Arc::new(Semaphore::new(limits.max_streams as usize)),
            buffer_budget: Arc::new(Semaphore::new(budget.min(Semaphore::MAX_PERMITS))),
            spelling_budget: Arc::new(Semaphore::new(limits.max_spellings as usize)),
            bulk: Bulk::new(config.threads.get(), threads.spare.clone()),
            threads,
            stalls: StallWatch::default(),
            drain: Drain::default(),
            unfinished: TaskTracker::new(),
            config,
        }
    }
}
