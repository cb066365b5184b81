//! The options as flags, which several commands and the plugin share.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use super::{CostKind, Effort, Options, Strategy};

#[derive(Clone, Debug, clap::Args)]
pub struct RuleChoice {
    /// Also use the rules in this file or folder; may be repeated
    #[arg(long, value_name = "PATH")]
    rules: Vec<PathBuf>,
    /// Leave out the built-in rules
    #[arg(long)]
    no_builtin_rules: bool,
    /// Leave out a rule, a rule set or an engine step; may be repeated
    #[arg(long, value_name = "RULE_OR_SET")]
    disable: Vec<String>,
}

impl RuleChoice {
    pub fn options(&self) -> Options {
        let Self { rules, no_builtin_rules, disable } = self.clone();
        Options { rules, no_builtin_rules, disabled: disable, cache: cache_folder(), ..Options::default() }
    }
}

#[derive(Clone, Debug, clap::Args)]
pub struct EngineArgs {
    #[command(flatten)]
    choice: RuleChoice,
    /// Skip the quick check that refuses a wrong rule in the files of --rules
    #[arg(long)]
    trust_rules: bool,
    /// How hard to search [default: default]
    #[arg(long, value_enum)]
    effort: Option<Effort>,
    /// How to apply the rules
    #[arg(long, value_enum, default_value_t)]
    strategy: Strategy,
    /// What to make smaller [default: instructions]
    #[arg(long, value_enum)]
    pub cost: Option<CostKind>,
    /// Make the sum of the weights in this file smaller, in place of --cost
    #[arg(long, value_name = "FILE")]
    weights: Option<PathBuf>,
    /// For size or latency: have the back end compile up to N forms of each function [default: by --effort]
    #[arg(long, value_name = "N")]
    tries: Option<u32>,
    /// For testing: take the choices of the back end's search at random, in place of optimizing
    #[arg(long, value_name = "SEED")]
    random_choices: Option<u64>,
    /// Optimize only this function; may be repeated
    #[arg(long, value_name = "NAME")]
    function: Vec<String>,
    /// Use this many threads; the output is the same for any [default: one for each core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Stop after this many rewrites, to bisect a bad build
    #[arg(long, value_name = "N")]
    rewrite_limit: Option<u64>,
    /// Check each changed function with z3, and keep the original of any that is not proved
    #[arg(long)]
    verify: bool,
    /// Also search for cheaper forms that no rule knows, and keep those that z3 proves
    #[arg(long)]
    synthesize: bool,
    /// Keep the results of synthesis in this folder [default: eqopt in the user's cache folder]
    #[arg(long, value_name = "FOLDER")]
    synthesis_cache: Option<PathBuf>,
}

impl EngineArgs {
    /// Whether the user has asked for a search that takes time, or for rules of their own.
    pub fn chooses_search(&self) -> bool {
        self.effort > Some(Effort::Fast)
            || self.tries > Some(0)
            || self.synthesize
            || !self.choice.rules.is_empty()
    }

    /// Whether the user has said how much the back end may compile.
    pub fn sets_budget(&self) -> bool {
        self.effort.is_some() || self.tries.is_some()
    }

    pub fn options(&self) -> Options {
        let args = self.clone();
        Options {
            trust_rules: args.trust_rules,
            verify: args.verify,
            synthesize: args.synthesize,
            synthesis_cache: args.synthesis_cache.or_else(cache_folder),
            effort: args.effort.unwrap_or_default(),
            strategy: args.strategy,
            cost: args.cost.unwrap_or_default(),
            weights: args.weights,
            tries: args.tries,
            random_choices: args.random_choices,
            functions: args
                .function
                .iter()
                .map(|name| name.strip_prefix('@').unwrap_or(name).to_owned())
                .collect(),
            jobs: args.jobs,
            rewrite_limit: args.rewrite_limit,
            ..self.choice.options()
        }
    }
}

/// eqopt's own folder in the user's cache. It may not exist yet.
pub fn cache_folder() -> Option<PathBuf> {
    let folder = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    Some(folder.or_else(|| Some(std::env::home_dir()?.join(".cache")))?.join("eqopt"))
}

/// Sends the decisions that `EQOPT_LOG` asks for to the standard error.
pub fn start_logging() {
    let filter = env_logger::Env::new().filter_or("EQOPT_LOG", "off");
    // It fails only if a logger is set already.
    env_logger::Builder::new().filter_module("egg", log::LevelFilter::Off).parse_env(filter).try_init().ok();
}
