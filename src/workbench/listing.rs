//! Writes instructions as LLVM text, each once.

use std::collections::BTreeSet;

use crate::ir::{Constant, Flags, Int, Op, Scalar, Type, spell};

const LAYOUT: &str = "target datalayout = \"e-n8:16:32:64\"";
/// A GEP with a larger scale is written with a multiplication.
pub const MAX_SCALE: u32 = 1 << 20;

pub fn module([source, target]: [String; 2], declarations: BTreeSet<String>) -> String {
    let gap = if declarations.is_empty() { "" } else { "\n" };
    format!("{LAYOUT}\n\n{source}\n{target}{gap}{}", String::from_iter(declarations))
}

pub fn function(name: &str, parameters: &[String], body: &str, result: &Value) -> String {
    let (ty, returned) = match result.ty {
        Type::MEMORY => ("void".to_owned(), "void".to_owned()),
        ty => (ty.to_string(), result.typed()),
    };
    format!("define {ty} @{name}({}) {{\n{body}  ret {returned}\n}}\n", parameters.join(", "))
}

#[derive(Clone)]
pub struct Value {
    pub ty: Type,
    pub name: String,
    pub constant: Option<Constant>,
}

impl Value {
    pub fn named(ty: Type, name: String) -> Self {
        Self { ty, name, constant: None }
    }

    pub fn constant(ty: Type, constant: impl Into<Constant>) -> Self {
        let constant = constant.into();
        let name = constant.display(ty).to_string();
        Self { ty, name, constant: Some(constant) }
    }

    fn typed(&self) -> String {
        format!("{} {}", self.ty, self.name)
    }
}

pub struct Listing<'l> {
    declarations: &'l mut BTreeSet<String>,
    /// Each instruction's block, its name if it has one, and its text.
    lines: Vec<(usize, Option<String>, String)>,
    /// Where new instructions go.
    pub block: usize,
}

impl<'l> Listing<'l> {
    pub fn new(declarations: &'l mut BTreeSet<String>) -> Self {
        Self { declarations, lines: Vec::new(), block: 0 }
    }

    pub fn len(&self) -> usize {
        self.lines.len()
    }

    /// `None` for an argument or a constant.
    pub fn position(&self, value: &Value) -> Option<usize> {
        self.lines.iter().position(|line| line.1.as_ref() == Some(&value.name))
    }

    pub fn block_text(&self, block: usize) -> String {
        let mut lines: Vec<_> = self.lines.iter().filter(|line| line.0 == block).collect();
        lines.sort_by_key(|line| !line.2.starts_with("phi "));
        let line = |(_, name, text): &(usize, Option<String>, String)| match name {
            Some(name) => format!("  {name} = {text}\n"),
            None => format!("  {text}\n"),
        };
        lines.into_iter().map(line).collect()
    }

    /// Each set of attributes is empty or starts with a space.
    pub fn call_void(&mut self, callee: &str, on_operand: &str, operand: &Value, on_callee: &str) {
        let Value { ty, name, .. } = operand;
        self.declarations.insert(format!("declare void @{callee}({ty}{on_operand}){on_callee}\n"));
        self.lines.push((self.block, None, format!("call void @{callee}({ty}{on_operand} {name})")));
    }

    pub fn assume(&mut self, test: &Value) {
        self.call_void("llvm.assume", "", test, "");
    }

    pub fn instruction(&mut self, ty: Type, text: String) -> Value {
        let known = self.lines.iter().find(|line| line.0 == self.block && line.2 == text);
        let name = known.and_then(|line| line.1.clone()).unwrap_or_else(|| {
            let name = format!("%t_{}", self.lines.len());
            self.lines.push((self.block, Some(name.clone()), text));
            name
        });
        Value::named(ty, name)
    }

    fn gep(&mut self, flags: Flags, operands: &[Value]) -> Value {
        let scale = operands[2].constant.as_ref().and_then(Constant::as_int);
        let (element, index) = match scale.map(Int::saturating_u32) {
            Some(1) => ("i8".to_owned(), operands[1].clone()),
            Some(scale @ ..=MAX_SCALE) => (format!("[{scale} x i8]"), operands[1].clone()),
            _ => ("i8".to_owned(), self.plain(Op::Mul, operands[1].clone(), operands[2].clone())),
        };
        let flags = if flags.contains(Flags::INBOUNDS) { flags - Flags::NSW } else { flags };
        let (flags, base) = (flag_words(flags).replace("nsw", "nusw"), operands[0].typed());
        self.instruction(operands[0].ty, format!("getelementptr{flags} {element}, {base}, {}", index.typed()))
    }

    pub fn plain(&mut self, op: Op, left: Value, right: Value) -> Value {
        let ty = if matches!(op, Op::Icmp(_)) { Type::BOOL.with_lanes(left.ty.lanes) } else { left.ty };
        self.apply(op, Flags::empty(), ty, &[left, right])
    }

    /// A load, or a store, which is its own state of memory.
    fn access(&mut self, ty: Type, [base, offset]: [&Value; 2], stored: Option<&Value>) -> Value {
        let address = match offset.constant.as_ref().and_then(Constant::as_int) {
            Some(bytes) if bytes.is_zero() => base.clone(),
            _ => self.gep(
                Flags::empty(),
                &[base.clone(), offset.clone(), Value::constant(offset.ty, Int::new(offset.ty.width(), 1))],
            ),
        };
        let Some(stored) = stored else {
            return self.instruction(ty, format!("load {ty}, {}, align 1", address.typed()));
        };
        let line = (self.block, None, format!("store {}, {}, align 1", stored.typed(), address.typed()));
        if !self.lines.contains(&line) {
            self.lines.push(line);
        }
        Value { ty, ..address }
    }

    pub fn apply(&mut self, op: Op, flags: Flags, ty: Type, operands: &[Value]) -> Value {
        let typed: Vec<_> = operands.iter().map(|operand| (operand.ty, operand.name.clone())).collect();
        let text = match op {
            Op::Gep => return self.gep(flags, operands),
            Op::Load | Op::Store => return self.access(ty, [&operands[1], &operands[2]], operands.get(3)),
            Op::Overflows(_) => {
                let pair = Type { scalar: Scalar::Checked(typed[0].0.width()), ..ty };
                format!(
                    "extractvalue {pair} {}, 1",
                    self.instruction(pair, spell(op, flags, pair, &typed)).name
                )
            }
            _ => spell(op, flags, ty, &typed),
        };
        self.instruction(ty, text)
    }
}

fn flag_words(flags: Flags) -> String {
    flags.names().flat_map(|name| [" ", name]).collect()
}
