//! A generated function as LLVM text, in pieces that shrinking can remove or replace.

use std::collections::BTreeMap;
use std::fmt;

use crate::ir::Type;

#[derive(Clone, PartialEq)]
pub struct Value {
    pub ty: Type,
    /// A name or a constant.
    pub text: String,
}

#[derive(Clone)]
pub enum Token {
    Word(String),
    /// A flag or attribute.
    Optional(String),
    /// Printed after its type.
    Typed(Value),
    Bare(Value),
    Label(usize),
    /// A phi's operand, and the block that it comes from.
    Incoming(Value, usize),
}

impl Token {
    pub fn value_mut(&mut self) -> Option<&mut Value> {
        match self {
            Self::Typed(value) | Self::Bare(value) | Self::Incoming(value, _) => Some(value),
            Self::Word(_) | Self::Optional(_) | Self::Label(_) => None,
        }
    }
}

pub fn word(text: impl fmt::Display) -> Token {
    Token::Word(text.to_string())
}

/// An instruction or a parameter.
#[derive(Clone)]
pub struct Line {
    pub result: Option<Value>,
    pub tokens: Vec<Token>,
}

#[derive(Clone)]
pub struct Program {
    pub layout: String,
    /// Each external function's declaration, by its name.
    pub declarations: BTreeMap<String, String>,
    /// Likewise each global variable.
    pub globals: BTreeMap<String, String>,
    pub return_attributes: Vec<Token>,
    pub return_type: Type,
    pub parameters: Vec<Line>,
    /// A block that shrinking has removed is empty.
    pub blocks: Vec<Vec<Line>>,
}

impl Program {
    pub fn add_parameter(&mut self, ty: Type, attributes: Vec<Token>) -> Value {
        let is_taken = |name: &String| {
            self.parameters.iter().flat_map(|line| &line.result).any(|value| value.text == *name)
        };
        let text = (0..).map(|number| format!("%a{number}")).find(|name| !is_taken(name)).unwrap_or_default();
        let value = Value { ty, text };
        self.parameters.push(Line { result: Some(value.clone()), tokens: attributes });
        value
    }
}

fn join(tokens: &[Token]) -> String {
    let pieces = tokens.iter().map(|token| match token {
        Token::Word(text) | Token::Optional(text) => text.clone(),
        Token::Typed(value) => format!("{} {}", value.ty, value.text),
        Token::Bare(value) => value.text.clone(),
        Token::Label(block) => format!("label %b{block}"),
        Token::Incoming(value, block) => format!("[ {}, %b{block} ]", value.text),
    });
    let text = pieces.collect::<Vec<_>>().join(" ");
    text.replace(" ,", ",").replace("( ", "(").replace(" )", ")").replace("] [", "], [")
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut body = String::new();
        for (number, block) in self.blocks.iter().enumerate().filter(|(_, block)| !block.is_empty()) {
            body += &format!("b{number}:\n");
            for line in block {
                let result = line.result.as_ref().map_or(String::new(), |value| format!("{} = ", value.text));
                body += &format!("  {result}{}\n", join(&line.tokens));
            }
        }
        writeln!(f, "target datalayout = \"{}\"", self.layout)?;
        for (_, global) in self.globals.iter().filter(|(name, _)| body.contains(*name)) {
            writeln!(f, "{global}")?;
        }
        for (_, declaration) in
            self.declarations.iter().filter(|(name, _)| body.contains(&format!("{name}(")))
        {
            writeln!(f, "{declaration}")?;
        }
        let parameters = self.parameters.iter().filter_map(|Line { result, tokens }| {
            let value = result.as_ref()?;
            Some(join(&[&[word(value.ty)], &tokens[..], &[word(&value.text)]].concat()))
        });
        let returns = join(&[&self.return_attributes[..], &[word(self.return_type)]].concat());
        writeln!(f, "define {returns} @f({}) {{\n{body}}}", parameters.collect::<Vec<_>>().join(", "))
    }
}
