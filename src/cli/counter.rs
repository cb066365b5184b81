//! Shows on the standard error how much of a long job is done.

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

const QUIET_TIME: Duration = Duration::from_secs(1);

pub struct Counter {
    done: AtomicUsize,
    total: usize,
    /// `None` if each item gets a line, which goes to a file too.
    bar: Option<ProgressBar>,
}

fn bar(total: u64, template: &str) -> ProgressBar {
    ProgressBar::new(total).with_style(ProgressStyle::with_template(template).expect("a valid template"))
}

impl Counter {
    pub fn new(total: usize, unit: &'static str, names_each: bool) -> Self {
        let bar = (!names_each).then(|| bar(total as u64, "{pos}/{len} {msg}").with_message(unit));
        Self { done: AtomicUsize::new(0), total, bar }
    }

    pub fn finished(&self, name: impl Display) {
        let done = self.done.fetch_add(1, Ordering::Relaxed) + 1;
        match &self.bar {
            Some(bar) if done == self.total => bar.finish_and_clear(),
            Some(bar) => bar.inc(1),
            None => _ = writeln!(io::stderr(), "{done}/{} {name}", self.total),
        }
    }
}

/// Shows on a terminal how far the back end's search has come, once it has taken a while.
pub fn search_progress() -> impl Fn(u64, u64) + Sync {
    let bar = bar(100, "searching: {pos}%");
    move |done, total| {
        if done < total && bar.elapsed() > QUIET_TIME {
            bar.set_position(100 * done / total);
        }
    }
}
