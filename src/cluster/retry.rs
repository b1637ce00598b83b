//! How often anything is tried again. Every loop that repeats a request draws on a [`RetryBudget`].

use std::time::Duration;

use super::failure::Failure;

/// An operator that writes all the time can outdate a resourceVersion several times running.
const CONFLICTS: u32 = 11;
const FAILED_READS: u32 = 3;
/// Giving up on a write may leave a repair half done, so it is worth a longer wait.
const FAILED_WRITES: u32 = 5;
/// The number of tries after an answer that says when to come back. It is the same as in client-go.
const THROTTLES: u32 = 10;
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

/// How many more tries are left, after each kind of failure.
pub(crate) struct RetryBudget {
    conflicts: u32,
    failures: u32,
    throttles: u32,
    /// The tries left after a timeout. Each timeout costs the whole `--request-timeout`.
    timeouts: u32,
    pause: Duration,
}

impl RetryBudget {
    /// The budget for a request that changes nothing, which includes a dry run.
    pub(crate) fn for_reads() -> Self {
        Self {
            conflicts: CONFLICTS,
            failures: FAILED_READS,
            throttles: THROTTLES,
            timeouts: 1,
            pause: Duration::from_millis(100),
        }
    }

    pub(crate) fn for_writes() -> Self {
        Self {
            failures: FAILED_WRITES,
            ..Self::for_reads()
        }
    }

    /// Whether to read the object again and have another try. This waits first, if that may help.
    pub(crate) async fn allows_retry(&mut self, failure: &Failure) -> bool {
        if failure.is_stale() {
            self.allows_conflict()
        } else {
            failure.is_transient() && self.wait_after(failure).await
        }
    }

    pub(crate) fn allows_conflict(&mut self) -> bool {
        spend(&mut self.conflicts)
    }

    /// For a failure that the caller expects to pass. Returns false, without waiting, if no try is left.
    pub(crate) async fn wait_after(&mut self, failure: &Failure) -> bool {
        let Some(pause) = self.next_pause(failure) else {
            return false;
        };
        tokio::time::sleep(pause).await;
        true
    }

    fn next_pause(&mut self, failure: &Failure) -> Option<Duration> {
        if let (Some(429), Some(pause)) = (failure.code(), failure.retry_after) {
            return spend(&mut self.throttles).then_some(pause.min(LONGEST_PAUSE));
        }
        if !spend(&mut self.failures) || (failure.has_timed_out() && !spend(&mut self.timeouts)) {
            return None;
        }
        let pause = failure.retry_after.unwrap_or(self.pause).min(LONGEST_PAUSE);
        self.pause *= 2;
        Some(pause)
    }
}

fn spend(left: &mut u32) -> bool {
    let was_left = *left > 0;
    *left = left.saturating_sub(1);
    was_left
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pauses(mut budget: RetryBudget, failure: &Failure) -> Vec<u128> {
        std::iter::from_fn(|| budget.next_pause(failure))
            .map(|pause| pause.as_millis())
            .collect()
    }

    #[test]
    fn pauses_double_until_the_budget_is_spent() {
        let failure = Failure::answered(503, b"");
        assert_eq!(pauses(RetryBudget::for_reads(), &failure), [100, 200, 400]);
        assert_eq!(pauses(RetryBudget::for_writes(), &failure), [100, 200, 400, 800, 1600]);
    }

    #[test]
    fn a_request_that_hangs_is_repeated_once() {
        assert_eq!(
            pauses(RetryBudget::for_writes(), &Failure::timeout(Duration::from_secs(30))),
            [100]
        );
    }

    #[test]
    fn the_servers_own_pause_is_kept_within_a_limit() {
        let mut failure = Failure::answered(429, b"");
        failure.retry_after = Some(Duration::from_secs(600));
        assert_eq!(pauses(RetryBudget::for_reads(), &failure), [5000; 10]);
    }
}
