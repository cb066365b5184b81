//! Functions as text in LLVM's style, for people to read. LLVM itself prints modules.

use std::fmt;

use super::{BlockId, Flags, FloatOp, Format, Function, Op, Role, Slot, Spelling, Type, ValueId, outcome};

/// As in the name of an intrinsic.
pub fn mangled(ty: Type) -> String {
    let lane = match ty.format() {
        Some(Format::BFloat) => "bf16".to_owned(),
        Some(format) => format!("f{}", format.width()),
        None => ty.element().to_string(),
    };
    let scale = if ty.is_scalable() { "nx" } else { "" };
    if ty.is_vector() { format!("{scale}v{}{lane}", ty.lane_count()) } else { lane }
}

/// An instruction that needs no more than its operands, each given as a type and a text.
pub fn spell(op: Op, flags: Flags, ty: Type, operands: &[(Type, String)]) -> String {
    let words: String = (flags - Flags::EDGE_POISON).names().flat_map(|name| [" ", name]).collect();
    let list = operands.iter().map(|(ty, text)| format!("{ty} {text}")).collect::<Vec<_>>().join(", ");
    let (op, name) = (op.as_instruction(), op.as_instruction().llvm_name().unwrap_or(op.to_string()));
    match (op, op.row().spelling, operands) {
        (Op::Icmp(_), _, [(ty, a), (_, b)]) => format!("icmp{words} {op} {ty} {a}, {b}"),
        (Op::Float(FloatOp::Compare(outcomes), _), _, [(ty, a), (_, b)]) => {
            format!("fcmp{words} {} {ty} {a}, {b}", outcome::NAMES[usize::from(outcomes)])
        }
        (_, Spelling::Binary, [(ty, a), (_, b)]) => format!("{op}{words} {ty} {a}, {b}"),
        (_, Spelling::Cast, _) => format!("{op}{words} {list} to {ty}"),
        (_, Spelling::Intrinsic | Spelling::NamedIntrinsic(_), _) => {
            let mut overloads = Vec::new();
            overloads.extend(op.typing().filter(|typing| typing.result.is_some()).map(|_| ty));
            let slots = op.typing().map_or(&[Slot::Other][..], |typing| typing.operands);
            let other = slots.iter().position(|&slot| slot == Slot::Other).filter(|_| op != Op::Assume);
            overloads.extend(other.map(|position| operands[position].0));
            let suffix: String = overloads.into_iter().map(|ty| format!(".{}", mangled(ty))).collect();
            let immediate = match op {
                Op::Float(FloatOp::IsClass(classes), _) => format!(", i32 {classes}"),
                _ if op.allowed_flags() == Flags::EDGE_POISON => {
                    format!(", i1 {}", flags.contains(Flags::EDGE_POISON))
                }
                _ => String::new(),
            };
            format!("call{words} {ty} @{name}{suffix}({list}{immediate})")
        }
        _ => format!("{op}{words} {list}").trim_end().to_owned(),
    }
}

impl Function {
    /// A value as an operand: its name or number, or the constant.
    pub fn operand_text(&self, id: ValueId) -> String {
        match (self[id].constant(), self.value_names.get(&id)) {
            (Some(constant), _) => constant.display(self[id].ty).to_string(),
            (None, Some(name)) => format!("%{name}"),
            (None, None) => format!("%v{}", id.0),
        }
    }

    /// An instruction in full, and any other value as an operand.
    pub fn value_text(&self, id: ValueId) -> String {
        if self[id].is_instruction() { self.instruction_text(id) } else { self.operand_text(id) }
    }

    /// As LLVM reads it, unless it is a GEP of several steps, or opaque and no plain load or store.
    pub fn instruction_text(&self, id: ValueId) -> String {
        let (value, op, ty) = (&self[id], self[id].op, self[id].ty);
        let typed = |&each: &ValueId| format!("{} {}", self[each].ty, self.operand_text(each));
        let block = value.block().map(|block| &self[block]);
        let label = |edge: usize| {
            block
                .and_then(|block| block.successors.get(edge))
                .map(|to| format!("label %b{}", to.0))
                .unwrap_or_default()
        };
        let flags: String = value.flags.names().flat_map(|name| [" ", name]).collect();
        let text = match (op, value.operands()) {
            (Op::ExtractValue(field), [whole]) => format!("{op} {}, {field}", typed(whole)),
            (Op::Gep, [base, index, scale]) => {
                let flags = if value.flags.contains(Flags::INBOUNDS) {
                    flags.replace(" nsw", "")
                } else {
                    flags.replace("nsw", "nusw")
                };
                format!(
                    "getelementptr{flags} [{} x i8], {}, {}",
                    self.operand_text(*scale),
                    typed(base),
                    typed(index)
                )
            }
            (Op::Phi, arms) if let Some(block) = block => {
                let arm = |(&arm, from): (&ValueId, &BlockId)| {
                    format!("[ {}, %b{} ]", self.operand_text(arm), from.0)
                };
                format!(
                    "phi{flags} {ty} {}",
                    arms.iter().zip(&block.predecessors).map(arm).collect::<Vec<_>>().join(", ")
                )
            }
            (Op::Branch, []) => format!("br {}", label(0)),
            (Op::Branch, [test]) => format!("br {}, {}, {}", typed(test), label(0), label(1)),
            (Op::Switch, [tested, cases @ ..]) => {
                let cases: String = (1..)
                    .zip(cases)
                    .map(|(edge, case)| format!(" {}, {}", typed(case), label(edge)))
                    .collect();
                format!("switch {}, {} [{cases} ]", typed(tested), label(0))
            }
            (_, [address]) if value.attributes.role == Role::Load => format!("load {ty}, {}", typed(address)),
            (_, [stored, address]) if value.attributes.role == Role::Store => {
                format!("store {}, {}", typed(stored), typed(address))
            }
            (Op::Return, []) => "ret void".to_owned(),
            (_, operands) => {
                let operands: Vec<_> =
                    operands.iter().map(|&each| (self[each].ty, self.operand_text(each))).collect();
                spell(op, value.flags, ty, &operands)
            }
        };
        if ty == Type::VOID { text } else { format!("{} = {text}", self.operand_text(id)) }
    }
}

impl fmt::Display for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let arguments = self.arguments.iter().map(|&id| format!("{} {}", self[id].ty, self.operand_text(id)));
        let exit = self.all_instructions().find(|&id| self[id].op == Op::Return);
        let result =
            exit.and_then(|exit| self[exit].operands().first()).map_or(Type::VOID, |&id| self[id].ty);
        writeln!(f, "define {result} @{}({}) {{", self.name, arguments.collect::<Vec<_>>().join(", "))?;
        for block in self.blocks() {
            writeln!(f, "b{}:", block.0)?;
            for id in self.instructions(block) {
                writeln!(f, "  {}", self.instruction_text(id))?;
            }
        }
        writeln!(f, "}}")
    }
}
