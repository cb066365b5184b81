//! Splits a rule file into forms. `symbolic_expressions` knows no comments, positions or depth
//! limit, so it sees only one clean form at a time.

use std::sync::Arc;

use symbolic_expressions::Sexp;

use super::error::{Fault, Location, RuleError};

pub const MAX_DEPTH: usize = 64;

/// A top-level form, and where each of its words stands.
pub struct Form {
    pub sexp: Sexp,
    pub location: Location,
    words: Vec<(String, Location)>,
}

impl Form {
    pub fn locate(&self, fault: Fault) -> RuleError {
        let blamed = self.words.iter().find(|(word, _)| Some(word) == fault.word.as_ref());
        let location = blamed.map_or(&self.location, |(_, location)| location).clone();
        RuleError::Invalid { location, message: fault.message }
    }
}

/// UTF-8, or UTF-16 with the byte order mark that Windows editors give it.
pub fn decode(file: &Arc<str>, bytes: &[u8]) -> Result<String, RuleError> {
    // A stray byte in a comment is harmless, and anywhere else `forms` points at it.
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    if text.contains('\0') {
        let location = Location { file: file.clone(), line: 1, column: 1 };
        return Err(RuleError::Invalid {
            location,
            message: "this is a binary file, or UTF-16 without a byte order mark; save rules as UTF-8".into(),
        });
    }
    Ok(text.replace('\u{feff}', "").replace("\r\n", "\n").replace('\r', "\n"))
}

pub fn forms(file: &Arc<str>, text: &str) -> Result<Vec<Form>, RuleError> {
    let invalid =
        |location: &Location, message: String| RuleError::Invalid { location: location.clone(), message };
    let mut forms = Vec::new();
    let (mut clean, mut words, mut open) =
        (String::new(), Vec::<(String, Location)>::new(), Vec::<Location>::new());
    for (row, line) in text.lines().enumerate() {
        let mut in_word = false;
        for (column, character) in line.chars().take_while(|&character| character != ';').enumerate() {
            let here = || Location { file: file.clone(), line: row + 1, column: column + 1 };
            let continues_word = std::mem::take(&mut in_word);
            match character {
                '(' if open.len() == MAX_DEPTH => {
                    return Err(invalid(&here(), format!("forms nest deeper than the limit of {MAX_DEPTH}")));
                }
                '(' => {
                    open.push(here());
                    clean += if clean.is_empty() { "(" } else { " (" };
                }
                ')' => {
                    let location =
                        open.pop().ok_or_else(|| invalid(&here(), "this `)` closes nothing".into()))?;
                    clean.push(')');
                    if open.is_empty() {
                        let parsed = symbolic_expressions::parser::parse_str(&std::mem::take(&mut clean));
                        let sexp = parsed.map_err(|error| invalid(&location, error.to_string()))?;
                        forms.push(Form { sexp, location, words: std::mem::take(&mut words) });
                    }
                }
                _ if character.is_whitespace() => {}
                _ if character.is_control() || matches!(character, '"' | char::REPLACEMENT_CHARACTER) => {
                    return Err(invalid(&here(), format!("unexpected character {character:?}")));
                }
                _ if open.is_empty() => return Err(invalid(&here(), "expected `(` to start a rule".into())),
                _ => {
                    match words.last_mut() {
                        Some((word, _)) if continues_word => word.push(character),
                        _ => {
                            words.push((character.into(), here()));
                            clean += if clean.ends_with('(') { "" } else { " " };
                        }
                    }
                    clean.push(character);
                    in_word = true;
                }
            }
        }
    }
    match open.first() {
        Some(location) => Err(invalid(location, "this `(` is never closed".into())),
        None => Ok(forms),
    }
}

pub fn atom(sexp: &Sexp) -> Option<&str> {
    match sexp {
        Sexp::String(text) => Some(text),
        Sexp::List(_) | Sexp::Empty => None,
    }
}

/// The first word and the rest of a list.
pub fn call(sexp: &Sexp) -> Option<(&str, &[Sexp])> {
    let Sexp::List(items) = sexp else { return None };
    Some((atom(items.first()?)?, &items[1..]))
}

pub fn show(sexp: &Sexp) -> String {
    fn write(sexp: &Sexp, text: &mut String) {
        match sexp {
            Sexp::String(word) => text.push_str(word),
            Sexp::Empty => text.push_str("()"),
            Sexp::List(items) => {
                for (position, item) in items.iter().enumerate() {
                    text.push(if position == 0 { '(' } else { ' ' });
                    write(item, text);
                }
                text.push_str(if items.is_empty() { "()" } else { ")" });
            }
        }
    }
    let mut text = String::new();
    write(sexp, &mut text);
    text
}
