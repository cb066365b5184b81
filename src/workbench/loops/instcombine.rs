//! Asks a real InstCombine which form of a loop it picks.

use std::io::{self, Read, Seek, Write};
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{fmt, thread};

use serde::Serialize;

use super::{Loop, Reader};
use crate::workbench::explain::terms::Terms;

const PASSES: &str = "-passes=instcombine<max-iterations=32;verify-fixpoint>";
const TIME_LIMIT: Duration = Duration::from_secs(10);
const POLL_INTERVAL: Duration = Duration::from_millis(2);

#[derive(Serialize)]
#[serde(tag = "outcome", rename_all = "kebab-case")]
pub enum Choice {
    /// `position` is that among the loop's forms, from zero, if it is one of them.
    Picks {
        form: String,
        position: Option<usize>,
    },
    DoesNotSettle,
    Fails {
        message: String,
    },
}

impl Choice {
    pub fn ask(opt: &Path, reader: &Reader, found: &Loop) -> io::Result<Self> {
        let (mut input, mut output, mut errors) =
            (tempfile::tempfile()?, tempfile::tempfile()?, tempfile::tempfile()?);
        input.write_all(found.witness.as_bytes())?;
        input.rewind()?;
        let mut command = Command::new(opt);
        command.args([PASSES, "-S"]).stdin(input).stdout(output.try_clone()?).stderr(errors.try_clone()?);
        let (mut child, started) = (command.spawn()?, Instant::now());
        let status = loop {
            if let Some(status) = child.try_wait()? {
                break status;
            }
            if started.elapsed() > TIME_LIMIT {
                child.kill()?;
                return child.wait().map(|_| Self::DoesNotSettle);
            }
            thread::sleep(POLL_INTERVAL);
        };
        let (file, mut bytes) = (if status.success() { &mut output } else { &mut errors }, Vec::new());
        file.rewind()?;
        file.read_to_end(&mut bytes)?;
        let text = String::from_utf8_lossy(&bytes);
        Ok(match status.success() {
            true if text.contains("@src(") => {
                let form = reader.result(&text).map_or_else(
                    |plain| plain,
                    |visit| {
                        let terms = Terms::new(&visit);
                        terms.text(terms.root())
                    },
                );
                Self::Picks { position: found.forms.iter().position(|known| *known == form), form }
            }
            true => Self::Fails { message: "it printed no function named `src`".to_owned() },
            false if text.contains("reach a fixpoint") => Self::DoesNotSettle,
            false => Self::Fails { message: text.lines().next().map_or(status.to_string(), str::to_owned) },
        })
    }
}

impl fmt::Display for Choice {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Picks { form, position: Some(_) } => write!(f, "InstCombine picks {form}"),
            Self::Picks { form, position: None } => write!(f, "InstCombine picks another form, {form}"),
            Self::DoesNotSettle => f.write_str("InstCombine does not settle"),
            Self::Fails { message } => write!(f, "opt failed: {message}"),
        }
    }
}
