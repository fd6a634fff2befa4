//! The threads that serve connections.
//!
//! A connection and all of its streams stay on one thread. A message passes between tasks twice,
//! and waking another thread for that would cost more than tagging it.

use std::io;
use std::num::NonZeroUsize;
use std::sync::Arc;

use tokio::runtime::{Builder, Handle};
use tokio_util::sync::{CancellationToken, DropGuard};

/// Single-threaded runtimes.
pub struct Threads {
    /// Each connection holds a clone, so the strong count is the thread's load.
    runtimes: Vec<Arc<Handle>>,
    /// Its blocking pool runs only on cores that nothing else wants.
    pub spare: Handle,
}

impl Threads {
    /// Dropping the guard stops the threads, and with them every connection.
    pub fn start(count: NonZeroUsize) -> io::Result<(Self, DropGuard)> {
        let stop = CancellationToken::new();
        let guard = stop.clone().drop_guard();
        let start = |name: &str, set_priority: fn()| {
            // This name and the hook apply to the blocking pool, which runs the large messages.
            let runtime = Builder::new_current_thread()
                .enable_all()
                .thread_name("livener-bulk")
                .on_thread_start(set_priority)
                .build()?;
            let (handle, stop) = (runtime.handle().clone(), stop.clone());
            std::thread::Builder::new()
                .name(name.into())
                .spawn(move || {
                    runtime.block_on(stop.cancelled());
                    runtime.shutdown_background();
                })?;
            io::Result::Ok(handle)
        };
        let runtimes = (0..count.get()).map(|_| start("livener-io", lower_priority).map(Arc::new));
        let threads = Self {
            runtimes: runtimes.collect::<io::Result<_>>()?,
            spare: start("livener-spare", idle_priority)?,
        };
        Ok((threads, guard))
    }

    pub fn tasks(&self) -> usize {
        let runtimes = self.runtimes.iter();
        runtimes
            .map(|runtime| runtime.metrics().num_alive_tasks())
            .sum()
    }

    /// Runs a connection on the thread that has the fewest.
    pub fn spawn(&self, connection: impl Future<Output = ()> + Send + 'static) {
        let idlest = self
            .runtimes
            .iter()
            .min_by_key(|runtime| Arc::strong_count(runtime));
        let runtime = idlest.expect("there is at least one thread");
        let load = runtime.clone();
        runtime.spawn(async move {
            connection.await;
            drop(load);
        });
    }
}

/// Lets live streams take the core from a long transcript.
fn lower_priority() {
    // About nice 10. Where this is not allowed, the threads merely share the cores evenly.
    if let Ok(value) = 23_u8.try_into() {
        let priority = thread_priority::ThreadPriority::Crossplatform(value);
        let _ = thread_priority::set_current_thread_priority(priority);
    }
}

/// Linux makes a waking thread wait behind one that is merely nice, but counts the core of an idle
/// one as free.
fn idle_priority() {
    lower_priority();
    #[cfg(target_os = "linux")]
    {
        use thread_priority::*;
        let idle = ThreadSchedulePolicy::Normal(NormalThreadSchedulePolicy::Idle);
        let _ = set_thread_priority_and_policy(thread_native_id(), ThreadPriority::Min, idle);
    }
}
