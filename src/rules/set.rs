//! The built-in rules and users' files as one set.

use std::num::NonZeroUsize;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::error::RuleError;
use super::lint;
use super::loader::{Loader, rule_files, set_name};
use super::outline::Outline;
use super::packed::{Packed, unpack};
use super::rule::Rule;

const BUILTIN: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/rules.packed"));

/// Which rules to use.
#[derive(Clone, Debug)]
pub struct Selection {
    pub builtin: bool,
    /// Rule files, or folders of `.rules` files. A file's stem names its set.
    pub paths: Vec<PathBuf>,
    /// Names of rules, sets or engine steps.
    pub disabled: Vec<String>,
}

impl Default for Selection {
    fn default() -> Self {
        Self { builtin: true, paths: Vec::new(), disabled: Vec::new() }
    }
}

#[derive(Clone, Debug, Default)]
pub struct RuleSet {
    outlines: Vec<Outline>,
    /// A set of the built-in rules alone unpacks each when it is first needed.
    packed: Vec<(&'static [u8], OnceLock<Box<Rule>>)>,
    rules: OnceLock<Vec<Rule>>,
    /// The built-in rules come first.
    builtin_count: usize,
    disabled_steps: Vec<String>,
}

/// For each rule, whether it has one of the names or is in a set of that name. A name of the user's hides the
/// built-in one, so that a new built-in rule changes the meaning of no command.
fn named(rules: &[Rule], builtin_count: usize, names: &[String]) -> Result<Vec<bool>, RuleError> {
    let mut is_named = vec![false; rules.len()];
    for name in names {
        let found: Vec<usize> =
            (0..rules.len()).filter(|&at| rules[at].name == *name || rules[at].set == *name).collect();
        let is_users = *found.last().ok_or_else(|| RuleError::UnknownName(name.clone()))? >= builtin_count;
        found.into_iter().filter(|&at| (at >= builtin_count) == is_users).for_each(|at| is_named[at] = true);
    }
    Ok(is_named)
}

impl RuleSet {
    /// The engine steps that can be turned off like a rule set.
    pub const STEPS: [&str; 32] = [
        "dead-code",
        "regions",
        "numbering",
        "truth-tables",
        "reassociation",
        "flags",
        "demand",
        "vectors",
        "freeze",
        "phi-values",
        "twins",
        "branches",
        "memory",
        "control-flow",
        "invariants",
        "uses",
        "forms",
        "operand-order",
        "strictness",
        "branch-sense",
        "dropped-flags",
        "sinking",
        "hoisting",
        "recomputing",
        "rebasing",
        "barriers",
        "shared-constants",
        "known-values",
        "phi-widths",
        "phi-order",
        "block-order",
        "llvm-passes",
    ];

    fn of_rules(rules: Vec<Rule>) -> Self {
        Self { outlines: rules.iter().map(Outline::new).collect(), rules: rules.into(), ..Self::default() }
    }

    fn builtin() -> Self {
        let Packed { outlines, rules } = postcard::from_bytes(BUILTIN).expect("build.rs packed the rules");
        let packed = rules.into_iter().map(|bytes| (bytes, OnceLock::new())).collect();
        Self { builtin_count: outlines.len(), outlines, packed, ..Self::default() }
    }

    pub fn load(selection: &Selection) -> Result<Self, RuleError> {
        let (disabled_steps, disabled): (Vec<String>, Vec<String>) =
            selection.disabled.iter().cloned().partition(|name| Self::STEPS.contains(&name.as_str()));
        let start = if selection.builtin { Self::builtin() } else { Self::default() };
        if selection.paths.is_empty() && selection.disabled.is_empty() {
            return Ok(start);
        }
        let mut loader = Loader::new(start.unpack_all())?;
        for path in &selection.paths {
            for file in rule_files(path)? {
                loader.add_file(&file)?;
            }
        }
        let mut rules = loader.rules;
        // A rule or a set of rules may have the name of a step.
        let is_rule = |name: &&String| rules.iter().any(|rule| rule.name == **name || rule.set == **name);
        let disabled: Vec<String> =
            disabled.iter().chain(disabled_steps.iter().filter(is_rule)).cloned().collect();
        let mut is_disabled = named(&rules, start.builtin_count, &disabled)?.into_iter();
        let builtin_count =
            is_disabled.clone().take(start.builtin_count).filter(|&is_disabled| !is_disabled).count();
        rules.retain(|_| is_disabled.next() == Some(false));
        // A user's rule may repeat a built-in one, which may be newer than it. A test lints the built-in rules.
        lint::check_shadowing(&rules[builtin_count..])?;
        Ok(Self { builtin_count, disabled_steps, ..Self::of_rules(rules) })
    }

    /// The rules of one text, whose errors name `file`.
    pub fn parse(file: &str, text: &str) -> Result<Self, RuleError> {
        let mut loader = Loader::new(Vec::new())?;
        loader.add(&file.into(), &set_name(Path::new(file)), text)?;
        lint::check_shadowing(&loader.rules)?;
        Ok(Self::of_rules(loader.rules))
    }

    /// These rules and then `more`.
    pub fn extended(&self, more: &Self) -> Result<Self, RuleError> {
        let rules = [self.rules(), more.rules()].concat();
        lint::check_shadowing(&rules)?;
        Ok(Self {
            builtin_count: self.builtin_count,
            disabled_steps: self.disabled_steps.clone(),
            ..Self::of_rules(rules)
        })
    }

    fn unpack_all(&self) -> Vec<Rule> {
        self.packed.iter().map(|(bytes, _)| unpack(bytes)).collect()
    }

    /// Every member of every family, in the order written.
    pub fn rules(&self) -> &[Rule] {
        self.rules.get_or_init(|| self.unpack_all())
    }

    /// One of `rules`, without unpacking the others.
    pub fn rule(&self, number: usize) -> &Rule {
        match self.packed.get(number) {
            Some((bytes, rule)) => rule.get_or_init(|| Box::new(unpack(bytes))),
            None => &self.rules()[number],
        }
    }

    /// The numbers of the rules with these names or in these sets, or of all if there are no names.
    pub fn positions(&self, names: &[String]) -> Result<Vec<usize>, RuleError> {
        let rules = self.rules();
        let is_named = named(rules, self.builtin_count, names)?;
        Ok((0..rules.len()).filter(|&at| names.is_empty() || is_named[at]).collect())
    }

    /// The number of one member of a rule's family.
    pub fn member(&self, name: &str, member: NonZeroUsize) -> Result<usize, String> {
        let members = self.positions(&[name.to_owned()]).map_err(|error| error.to_string())?;
        let found = members.get(member.get() - 1).copied();
        found.ok_or_else(|| format!("`{name}` has no member {member}; its last is {}", members.len()))
    }

    /// One for each of `rules`.
    pub fn outlines(&self) -> &[Outline] {
        &self.outlines
    }

    /// The numbers of the rules that are not built in.
    pub fn users_rules(&self) -> Range<usize> {
        self.builtin_count..self.outlines.len()
    }

    /// Equal for two sets of one build of eqopt only if they hold the same rules and steps.
    pub fn identity(&self) -> Vec<u8> {
        // The built-in rules stay packed unless the user has changed the set.
        let changed: &[Rule] = if self.packed.is_empty() { self.rules() } else { &[] };
        let users: Vec<&Rule> = self.users_rules().map(|number| self.rule(number)).collect();
        postcard::to_allocvec(&(self.outlines.len(), changed, users, &self.disabled_steps))
            .expect("rules can be packed")
    }

    pub fn allows_step(&self, name: &str) -> bool {
        !self.disabled_steps.iter().any(|step| step == name)
    }
}

#[cfg(test)]
mod tests {
    use super::super::source;
    use super::*;

    fn error(text: &str) -> String {
        RuleSet::parse("my.rules", text).expect_err(text).to_string()
    }

    #[test]
    fn builtin_rules_load_and_none_is_shadowed() {
        let set = RuleSet::load(&Selection::default()).unwrap();
        lint::check_shadowing(set.rules()).unwrap();
        let files = rule_files(&Path::new(env!("CARGO_MANIFEST_DIR")).join("rules")).unwrap();
        let mut built_in: Vec<String> =
            set.rules().iter().map(|rule| format!("{} {:?}", rule.text, rule.result)).collect();
        let from_files =
            RuleSet::load(&Selection { builtin: false, paths: files, ..Selection::default() }).unwrap();
        let mut parsed: Vec<String> =
            from_files.rules().iter().map(|rule| format!("{} {:?}", rule.text, rule.result)).collect();
        built_in.sort();
        parsed.sort();
        assert!(built_in == parsed, "every rule in rules/ is built in, as it parses");
    }

    #[test]
    fn errors_name_the_cause_and_the_place() {
        for (text, expected) in [
            ("; note\n(rule a (add x 0)\n\t(frob x))", "my.rules:3:3: unknown operation `frob`"),
            ("(rule a (add x 0) y)", "my.rules:1:19: `y` is not a variable"),
            ("(rule a (add x 0) x", "my.rules:1:1: this `(` is never closed"),
            ("(rule a (add x 0) x))", "my.rules:1:21: this `)` closes nothing"),
            ("(rule a (and nsw x 0) x)", "my.rules:1:14: `and` cannot be `nsw`"),
            ("(rule a (add x null) x)", "my.rules:1:16: `null` has the wrong type"),
            ("(rule a (add x 0) (trunc (zext x)))", "leaves a type open"),
            (
                "(rule a (add x 0) x)\n(rule a (sub x 0) x)",
                "my.rules:2:7: a rule named `a` is already at my.rules:1:1",
            ),
            ("(rule a (add x 0) x)\n(rule b (add 0 y) y)", "rule `b` repeats `a`"),
            ("(rule a (add x 0) x)\n(rule b (add x 0) x (if (ne x 1)))", "rule `b` is shadowed by `a`"),
            ("(rule a (zext (phi x*)) (zext x*))", "belongs inside a phi"),
            ("(define (f x) (f x))\n(rule a (f x) x)", "expands past"),
            ("(version 2)", "version 1 only"),
            (&"(".repeat(100_000), "deeper than the limit"),
        ] {
            assert!(error(text).contains(expected), "{}", error(text));
        }
    }

    #[test]
    fn families_share_a_name() {
        let set =
            RuleSet::parse("my.rules", "(for op (add sub) (for f (nuw nsw) (rule a (op f x 0) x)))").unwrap();
        let texts: Vec<&str> = set.rules().iter().map(|rule| rule.text.as_str()).collect();
        assert_eq!((texts.len(), texts[3]), (4, "(rule a (sub nsw x 0) x)"));
    }

    #[test]
    fn saved_forms_of_a_file_give_the_same_text() {
        let text = "; é\n(rule a (add x 0) x)\n";
        let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let little: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let big: Vec<u8> = windows.encode_utf16().flat_map(u16::to_be_bytes).collect();
        for bytes in [windows.as_bytes(), &little, &big] {
            assert_eq!(source::decode(&"my.rules".into(), bytes).unwrap(), text);
        }
    }
}
