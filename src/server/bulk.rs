//! Runs work that is too long for a connection's thread.

use std::sync::Arc;

use tokio::runtime::Handle;
use tokio::sync::Semaphore;
use tonic::Status;

/// Up to this size a job takes a few milliseconds at most, and must not queue behind whole transcripts.
const MEDIUM_BYTES: usize = 64 << 10;

/// First-come queues in front of the blocking pools, which bound the threads and memory in use.
#[derive(Clone)]
pub struct Bulk {
    threads: usize,
    medium: Arc<Semaphore>,
    large: Arc<Semaphore>,
    /// Apart, since on a busy machine these jobs may wait long for a core.
    flood: Arc<Semaphore>,
    spare: Handle,
}

impl Bulk {
    pub fn new(threads: usize, spare: Handle) -> Self {
        Self {
            threads,
            medium: Arc::new(Semaphore::new(threads)),
            large: Arc::new(Semaphore::new(threads)),
            flood: Arc::new(Semaphore::new(threads)),
            spare,
        }
    }

    pub fn running(&self) -> usize {
        let queues = [&self.medium, &self.large, &self.flood];
        queues
            .iter()
            .map(|queue| self.threads - queue.available_permits())
            .sum()
    }

    /// Runs `job`, whose input has `bytes`, when its turn comes. That of a stream that `floods` a
    /// thread with live speech on it gets only spare time.
    pub async fn run<T: Send + 'static>(
        self,
        bytes: usize,
        floods: bool,
        job: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Status> {
        let (queue, pool) = match bytes {
            _ if floods => (self.flood, self.spare),
            ..=MEDIUM_BYTES => (self.medium, Handle::current()),
            _ => (self.large, Handle::current()),
        };
        let turn = queue.acquire_owned().await;
        let outcome = pool.spawn_blocking(move || {
            // Held by the job, so that cancelling a call cannot start another beside it.
            let _turn = turn;
            job()
        });
        outcome
            .await
            .map_err(|_| Status::internal("the request could not be processed"))
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::num::NonZeroUsize;

    use thread_priority::{
        NormalThreadSchedulePolicy, ThreadSchedulePolicy, thread_schedule_policy,
    };

    use super::Bulk;
    use crate::server::threads::Threads;

    #[tokio::test]
    async fn only_a_flood_waits_for_an_idle_core() {
        let (threads, _guard) = Threads::start(NonZeroUsize::MIN).unwrap();
        let bulk = Bulk::new(1, threads.spare);
        let idle = ThreadSchedulePolicy::Normal(NormalThreadSchedulePolicy::Idle);
        for floods in [true, false] {
            let policy = bulk.clone().run(5000, floods, thread_schedule_policy).await;
            assert_eq!(policy.unwrap() == Ok(idle), floods);
        }
    }
}
