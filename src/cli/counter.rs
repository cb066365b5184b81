//! Shows on the standard error how much of a long job is done.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicUsize, Ordering};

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
