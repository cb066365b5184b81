//! Loads the built-in rules and users' files into one set.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::error::{Fault, RuleError};
use super::expand::Definitions;
use super::rule::Rule;
use super::{lint, parse, source};
use crate::hash::HashMap;

const MAX_FILE_BYTES: u64 = 8 << 20;
const MAX_RULES: usize = 100_000;

macro_rules! builtin {
    ($($set:literal),*) => { [$(($set, include_str!(concat!("../../rules/", $set, ".rules")))),*] };
}

const BUILTIN: &[(&str, &str)] = &builtin![
    "arithmetic",
    "bitwise",
    "shifts",
    "division",
    "casts",
    "compares",
    "ranges",
    "implications",
    "selects",
    "phis",
    "pointers",
    "extremes",
    "counts",
    "overflow",
    "mined"
];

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
    rules: Vec<Rule>,
    disabled_steps: Vec<String>,
}

impl RuleSet {
    /// The engine steps that can be turned off like a rule set.
    pub const STEPS: [&str; 11] = [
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
        "uses",
    ];

    pub fn load(selection: &Selection) -> Result<Self, RuleError> {
        let mut loader = Loader::new()?;
        for (set, text) in BUILTIN.iter().filter(|_| selection.builtin) {
            loader.add(&format!("rules/{set}.rules").into(), set, text)?;
        }
        for path in &selection.paths {
            for file in rule_files(path)? {
                loader.add_file(&file)?;
            }
        }
        let mut set = Self { rules: loader.rules, disabled_steps: Vec::new() };
        for name in &selection.disabled {
            if Self::STEPS.contains(&name.as_str()) {
                set.disabled_steps.push(name.clone());
            } else if !set.rules.iter().any(|rule| rule.name == *name || rule.set == *name) {
                return Err(RuleError::UnknownName(name.clone()));
            }
        }
        set.rules
            .retain(|rule| !selection.disabled.iter().any(|name| rule.name == *name || rule.set == *name));
        // The built-in rules are linted by a test, which spares every run the time.
        if !selection.paths.is_empty() {
            lint::check_shadowing(&set.rules)?;
        }
        Ok(set)
    }

    /// The rules of one text, whose errors name `file`.
    pub fn parse(file: &str, text: &str) -> Result<Self, RuleError> {
        let mut loader = Loader::new()?;
        loader.add(&file.into(), &set_name(Path::new(file)), text)?;
        lint::check_shadowing(&loader.rules)?;
        Ok(Self { rules: loader.rules, disabled_steps: Vec::new() })
    }

    /// These rules and then `more`.
    pub fn extended(&self, more: Self) -> Result<Self, RuleError> {
        let mut all = self.clone();
        all.rules.extend(more.rules);
        lint::check_shadowing(&all.rules)?;
        Ok(all)
    }

    /// Every member of every family, in the order written.
    pub fn rules(&self) -> &[Rule] {
        &self.rules
    }

    pub fn allows_step(&self, name: &str) -> bool {
        !self.disabled_steps.iter().any(|step| step == name)
    }
}

fn set_name(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

fn rule_files(path: &Path) -> Result<Vec<PathBuf>, RuleError> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let unreadable = |source| RuleError::Unreadable { path: path.to_owned(), source };
    let entries = path.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut files: Vec<PathBuf> = entries.map_err(unreadable)?;
    files.retain(|file| file.extension().is_some_and(|extension| extension == "rules"));
    files.sort();
    if files.is_empty() {
        return Err(unreadable(std::io::Error::other("the folder holds no .rules file")));
    }
    Ok(files)
}

struct Loader {
    prelude: Definitions,
    rules: Vec<Rule>,
    /// The first rule of each name.
    names: HashMap<String, usize>,
}

impl Loader {
    fn new() -> Result<Self, RuleError> {
        let mut loader =
            Self { prelude: Definitions::default(), rules: Vec::new(), names: HashMap::default() };
        loader.prelude = loader.add(&"prelude".into(), "prelude", include_str!("prelude.rules"))?;
        Ok(loader)
    }

    fn add_file(&mut self, path: &Path) -> Result<(), RuleError> {
        let unreadable = |source| RuleError::Unreadable { path: path.to_owned(), source };
        let mut bytes = Vec::new();
        std::fs::File::open(path)
            .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
            .map_err(unreadable)?;
        if bytes.len() as u64 > MAX_FILE_BYTES {
            return Err(unreadable(std::io::Error::other(format!(
                "larger than the limit of {MAX_FILE_BYTES} bytes"
            ))));
        }
        let file = path.to_string_lossy().into();
        self.add(&file, &set_name(path), &source::decode(&file, &bytes)?).map(drop)
    }

    /// Returns the definitions in force at the end of the text.
    fn add(&mut self, file: &Arc<str>, set: &str, text: &str) -> Result<Definitions, RuleError> {
        let mut definitions = self.prelude.clone();
        for form in source::forms(file, text)? {
            self.add_form(&form, &mut definitions, set).map_err(|fault| form.locate(fault))?;
        }
        Ok(definitions)
    }

    fn add_form(
        &mut self,
        form: &source::Form,
        definitions: &mut Definitions,
        set: &str,
    ) -> Result<(), Fault> {
        let mut written: HashMap<String, Vec<usize>> = HashMap::default();
        for (place, sexp) in definitions.expand_form(&form.sexp)? {
            let rule = parse::rule(&sexp, definitions, set, &form.location)?;
            if let Some(&first) = self.names.get(&rule.name)
                && written.get(&rule.name) != Some(&place)
            {
                let message =
                    format!("a rule named `{}` is already at {}", rule.name, self.rules[first].location);
                return Err(Fault::at(&rule.name, message));
            }
            if self.rules.len() == MAX_RULES {
                return Err(Fault::new(format!("more than the limit of {MAX_RULES} rules")));
            }
            written.insert(rule.name.clone(), place);
            self.names.entry(rule.name.clone()).or_insert(self.rules.len());
            self.rules.push(rule);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn error(text: &str) -> String {
        RuleSet::parse("my.rules", text).expect_err(text).to_string()
    }

    #[test]
    fn builtin_rules_load_and_none_is_shadowed() {
        let set = RuleSet::load(&Selection::default()).unwrap();
        lint::check_shadowing(set.rules()).unwrap();
        let files = rule_files(&Path::new(env!("CARGO_MANIFEST_DIR")).join("rules")).unwrap();
        assert_eq!(files.len(), BUILTIN.len(), "every file in rules/ is built in");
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
        let big: Vec<u8> = text.encode_utf16().flat_map(u16::to_be_bytes).collect();
        for bytes in [windows.as_bytes(), &little, &big] {
            assert_eq!(source::decode(&"my.rules".into(), bytes).unwrap(), text);
        }
    }
}
