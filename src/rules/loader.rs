//! Reads rule files, one after another.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::error::{Fault, RuleError};
use super::expand::Definitions;
use super::rule::Rule;
use super::{parse, source};
use crate::hash::HashMap;

const MAX_FILE_MIB: u64 = 8;
const MAX_RULES: usize = 100_000;

pub fn set_name(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

pub fn rule_files(path: &Path) -> Result<Vec<PathBuf>, RuleError> {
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

pub struct Loader {
    prelude: Definitions,
    pub rules: Vec<Rule>,
    /// The first rule of each name.
    names: HashMap<String, usize>,
}

impl Loader {
    /// Goes on from `rules`, whose names stay free.
    pub fn new(rules: Vec<Rule>) -> Result<Self, RuleError> {
        let mut loader = Self { prelude: Definitions::default(), rules, names: HashMap::default() };
        loader.prelude = loader.add(&"prelude".into(), "prelude", include_str!("prelude.rules"))?;
        Ok(loader)
    }

    pub fn add_file(&mut self, path: &Path) -> Result<(), RuleError> {
        let unreadable = |source| RuleError::Unreadable { path: path.to_owned(), source };
        let bytes = crate::bounded::read_file(path, MAX_FILE_MIB).map_err(unreadable)?;
        let file = path.to_string_lossy().into();
        self.add(&file, &set_name(path), &source::decode(&file, &bytes)?).map(drop)
    }

    /// Returns the definitions in force at the end of the text.
    pub fn add(&mut self, file: &Arc<str>, set: &str, text: &str) -> Result<Definitions, RuleError> {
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
