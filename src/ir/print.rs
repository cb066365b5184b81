//! Functions as text in LLVM's style, for people to read. LLVM itself prints modules.

use std::fmt;

use super::{BlockId, Flags, Function, Op, Type, ValueId};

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

    /// As LLVM reads it, unless it is opaque or a GEP of several steps.
    pub fn instruction_text(&self, id: ValueId) -> String {
        let (value, op, ty) = (&self[id], self[id].op, self[id].ty);
        let typed = |&each: &ValueId| format!("{} {}", self[each].ty, self.operand_text(each));
        let list = |operands: &[ValueId]| operands.iter().map(typed).collect::<Vec<_>>().join(", ");
        let block = value.block().map(|block| &self[block]);
        let label = |edge: usize| {
            block
                .and_then(|block| block.successors.get(edge))
                .map(|to| format!("label %b{}", to.0))
                .unwrap_or_default()
        };
        let flags: String = value.flags.names().flat_map(|name| [" ", name]).collect();
        let text = match (op, value.operands()) {
            (Op::Icmp(_), [a, b]) => format!("icmp{flags} {op} {}, {}", typed(a), self.operand_text(*b)),
            (_, [a, b]) if op <= Op::Xor => format!("{op}{flags} {}, {}", typed(a), self.operand_text(*b)),
            (_, [a]) if op.is_cast() || op == Op::BitCast => format!("{op}{flags} {} to {ty}", typed(a)),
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
                    "phi {ty} {}",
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
            (Op::Return, []) => "ret void".to_owned(),
            (Op::Abs | Op::Ctlz | Op::Cttz, [a]) => {
                format!("call {ty} @llvm.{op}({}, i1 {})", typed(a), value.flags.contains(Flags::EDGE_POISON))
            }
            (Op::Select | Op::Gep, operands) => format!("{op}{flags} {}", list(operands)),
            (_, operands) if op.is_lanewise() || matches!(op, Op::WithOverflow(_) | Op::Assume) => {
                format!("call {ty} @llvm.{op}({})", list(operands))
            }
            (_, operands) => format!("{op}{flags} {}", list(operands)).trim_end().to_owned(),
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
