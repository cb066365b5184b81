//! What the `rules` commands share.

use std::io::{self, Write};
use std::sync::Arc;

use serde_json::json;

use crate::api::arguments::RuleChoice;
use crate::egraph::RuleIndex;
use crate::rules::{RuleError, RuleSet, Selection};

const JSON_VERSION: u32 = 1;

#[derive(clap::Args)]
pub struct RuleArgs {
    #[command(flatten)]
    choice: RuleChoice,
    /// Print one JSON object
    #[arg(long)]
    pub json: bool,
}

impl RuleArgs {
    pub fn selection(&self) -> Selection {
        self.choice.options().selection()
    }

    pub fn index(&self) -> Result<RuleIndex, RuleError> {
        Ok(RuleIndex::new(Arc::new(RuleSet::load(&self.selection())?)))
    }
}

pub fn print_json(key: &str, value: impl serde::Serialize) -> io::Result<()> {
    writeln!(io::stdout(), "{:#}", json!({ "version": JSON_VERSION, key: value }))
}
