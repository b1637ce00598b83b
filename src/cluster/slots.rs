//! How many requests may be in flight. Each request that the server throttles lowers the limit by one for the rest of
//! the run.

use parking_lot::Mutex;
use tokio::sync::{Semaphore, SemaphorePermit};

/// As many as kube-apiserver allows on one HTTP/2 connection.
pub(super) const WIDTH: usize = 100;
const LEAST: usize = 2;

pub(super) struct Slots {
    free: Semaphore,
    total: Mutex<usize>,
}

pub(super) struct Slot<'a> {
    slots: &'a Slots,
    /// `None` only for a semaphore that is closed, which this one never is.
    permit: Option<SemaphorePermit<'a>>,
}

impl Slots {
    pub(super) fn new() -> Self {
        Self {
            free: Semaphore::new(WIDTH),
            total: Mutex::new(WIDTH),
        }
    }

    pub(super) async fn take(&self) -> Slot<'_> {
        Slot {
            slots: self,
            permit: self.free.acquire().await.ok(),
        }
    }
}

impl Slot<'_> {
    pub(super) fn give_up(self) {
        let mut total = self.slots.total.lock();
        if let Some(permit) = self.permit
            && *total > LEAST
        {
            *total -= 1;
            permit.forget();
        }
    }
}

#[cfg(test)]
mod tests {
    use futures::executor::block_on;

    use super::*;

    #[test]
    fn each_throttled_request_narrows_the_way_and_never_closes_it() {
        let slots = Slots::new();
        drop(block_on(slots.take()));
        block_on(slots.take()).give_up();
        assert_eq!(slots.free.available_permits(), WIDTH - 1);
        for _ in 0..2 * WIDTH {
            block_on(slots.take()).give_up();
        }
        assert_eq!(slots.free.available_permits(), LEAST);
    }
}
