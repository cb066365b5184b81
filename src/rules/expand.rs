//! Families and macros, expanded on s-expressions before any typing.

use std::sync::Arc;

use symbolic_expressions::Sexp;

use super::error::Fault;
use super::source::{MAX_DEPTH, atom, call, show};
use crate::hash::HashMap;

/// Words and lists that one top-level form may expand to.
const MAX_EXPANSION: usize = 500_000;
const FORMAT_VERSION: u32 = 1;

type Substitution<'a> = [(&'a str, &'a Sexp)];

/// The families and macros defined so far.
#[derive(Clone, Default)]
pub struct Definitions {
    families: HashMap<String, Vec<Sexp>>,
    macros: HashMap<String, Arc<(Vec<String>, Sexp)>>,
    spent: usize,
}

impl Definitions {
    /// The `rule` forms that a top-level form stands for, each with its place among the rules written in it.
    pub fn expand_form(&mut self, form: &Sexp) -> Result<Vec<(Vec<usize>, Sexp)>, Fault> {
        self.spent = 0;
        let mut rules = Vec::new();
        match call(form) {
            Some(("version", [number])) if show(number) == FORMAT_VERSION.to_string() => {}
            Some(("version", _)) => {
                return Err(Fault::new(format!(
                    "this eqopt reads rule files of version {FORMAT_VERSION} only"
                )));
            }
            Some(("family", [Sexp::String(name), Sexp::List(members)])) => {
                self.families.insert(name.clone(), members.clone());
            }
            Some(("family", _)) => return Err(Fault::new("expected (family NAME (MEMBER...))")),
            Some(("define", [head, body])) if call(head).is_some() => {
                let mut names = words(head)?.into_iter().map(str::to_owned);
                self.macros
                    .insert(names.next().unwrap_or_default(), Arc::new((names.collect(), body.clone())));
            }
            Some(("define", _)) => return Err(Fault::new("expected (define (NAME PARAMETER...) BODY)")),
            _ => self.collect_rules(form, &mut Vec::new(), &mut rules)?,
        }
        Ok(rules)
    }

    fn collect_rules(
        &mut self,
        form: &Sexp,
        path: &mut Vec<usize>,
        rules: &mut Vec<(Vec<usize>, Sexp)>,
    ) -> Result<(), Fault> {
        match call(form) {
            Some(("rule", _)) => rules.push((path.clone(), form.clone())),
            Some(("for", [variables, members, body @ ..])) if !body.is_empty() => {
                let names = words(variables)?;
                for member in &self.members(members)? {
                    let values = match (variables, member) {
                        (Sexp::String(_), _) => std::slice::from_ref(member),
                        (_, Sexp::List(values)) if values.len() == names.len() => values,
                        _ => {
                            return Err(Fault::new(format!(
                                "`{}` does not fit `{}`",
                                show(member),
                                show(variables)
                            )));
                        }
                    };
                    let substitution: Vec<_> = names.iter().copied().zip(values).collect();
                    for (position, inner) in body.iter().enumerate() {
                        let inner = self.substitute(inner, &substitution, 0)?;
                        path.push(position);
                        self.collect_rules(&inner, path, rules)?;
                        path.pop();
                    }
                }
            }
            Some(("for", _)) => return Err(Fault::at("for", "expected (for VARIABLES MEMBERS RULE...)")),
            Some((word, _)) => {
                return Err(Fault::at(
                    word,
                    format!("expected `rule`, `for`, `family` or `define`, not `{word}`"),
                ));
            }
            None => return Err(Fault::new(format!("expected a rule, not `{}`", show(form)))),
        }
        Ok(())
    }

    fn members(&self, members: &Sexp) -> Result<Vec<Sexp>, Fault> {
        match members {
            Sexp::String(name) => self
                .families
                .get(name)
                .cloned()
                .ok_or_else(|| Fault::at(name, format!("unknown family `{name}`"))),
            Sexp::List(members) if !members.is_empty() => Ok(members.clone()),
            _ => Err(Fault::new("a family needs a member")),
        }
    }

    fn spend(&mut self, depth: usize) -> Result<(), Fault> {
        self.spent += 1;
        if self.spent > MAX_EXPANSION || depth > MAX_DEPTH {
            return Err(Fault::new(format!("this expands past {MAX_EXPANSION} words or {MAX_DEPTH} levels")));
        }
        Ok(())
    }

    fn substitute(&mut self, sexp: &Sexp, substitution: &Substitution, depth: usize) -> Result<Sexp, Fault> {
        self.spend(depth)?;
        match (sexp, substitution.iter().find(|(name, _)| atom(sexp) == Some(name))) {
            (_, Some((_, value))) => self.substitute(value, &[], depth),
            (Sexp::List(items), _) => {
                let items = items.iter().map(|item| self.substitute(item, substitution, depth + 1));
                items.collect::<Result<_, _>>().map(Sexp::List)
            }
            _ => Ok(sexp.clone()),
        }
    }

    pub fn expand_macros(&mut self, sexp: &Sexp, depth: usize) -> Result<Sexp, Fault> {
        self.spend(depth)?;
        let Sexp::List(items) = sexp else { return Ok(sexp.clone()) };
        if let Some((name, arguments)) = call(sexp)
            && let Some(definition) = self.macros.get(name).cloned()
        {
            let (parameters, body) = &*definition;
            if parameters.len() != arguments.len() {
                return Err(Fault::at(name, format!("`{name}` takes {} operands", parameters.len())));
            }
            let substitution: Vec<_> = parameters.iter().map(String::as_str).zip(arguments).collect();
            let body = self.substitute(body, &substitution, depth)?;
            return self.expand_macros(&body, depth + 1);
        }
        items.iter().map(|item| self.expand_macros(item, depth + 1)).collect::<Result<_, _>>().map(Sexp::List)
    }
}

/// One word, or a list of words.
fn words(sexp: &Sexp) -> Result<Vec<&str>, Fault> {
    let words = match sexp {
        Sexp::List(items) => items.iter().map(atom).collect(),
        _ => atom(sexp).map(|word| vec![word]),
    };
    words.ok_or_else(|| Fault::new(format!("expected names, not `{}`", show(sexp))))
}
