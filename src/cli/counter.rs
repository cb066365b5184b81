//! Shows on the standard error how much of a long job is done.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

const QUIET_TIME: Duration = Duration::from_secs(1);

pub struct Counter {
    done: AtomicUsize,
    total: usize,
    unit: &'static str,
    names_each: bool,
}

impl Counter {
    pub fn new(total: usize, unit: &'static str, names_each: bool) -> Self {
        Self { done: AtomicUsize::new(0), total, unit, names_each }
    }

    pub fn finished(&self, name: impl Display) {
        let (done, Self { total, unit, .. }) = (self.done.fetch_add(1, Ordering::Relaxed) + 1, self);
        if self.names_each {
            writeln!(io::stderr(), "{done}/{total} {name}").ok();
        } else if io::stderr().is_terminal() {
            write!(io::stderr(), "{done}/{total} {unit}\r{}", if done == *total { "\x1b[K" } else { "" })
                .ok();
        }
    }
}

/// Shows on a terminal how far the back end's search has come, once it has taken a while.
pub fn search_progress() -> impl Fn(u64, u64) + Sync {
    let (started, is_terminal) = (Instant::now(), io::stderr().is_terminal());
    move |done, total| {
        if is_terminal && started.elapsed() > QUIET_TIME {
            let line =
                if done < total { format!("searching: {}%", 100 * done / total) } else { String::new() };
            write!(io::stderr(), "{line}\x1b[K\r").ok();
        }
    }
}
