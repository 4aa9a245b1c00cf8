//! Waits for a condition, so that no test has to sleep for a fixed time.

use std::time::{Duration, Instant};

/// Polls `condition` until it is true. Fails the test after one minute.
#[track_caller]
pub fn wait_until(description: &str, mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(60), "gave up waiting until {description}");
        std::thread::sleep(Duration::from_millis(10));
    }
}
