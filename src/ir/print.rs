//! Functions as text in LLVM's style, for people to read. LLVM itself prints modules.

use std::fmt;

use super::{Function, Op, ValueId};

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

    pub fn instruction_text(&self, id: ValueId) -> String {
        let value = &self[id];
        let mut text = if value.ty == super::Type::VOID {
            String::new()
        } else {
            format!("{} = ", self.operand_text(id))
        };
        text += if matches!(value.op, Op::Icmp(_)) { "icmp " } else { "" };
        text += &value.op.to_string();
        for name in value.flags.names() {
            text += &format!(" {name}");
        }
        let operands =
            value.operands().iter().map(|&each| format!(" {} {}", self[each].ty, self.operand_text(each)));
        text += &operands.collect::<Vec<_>>().join(",");
        match value.op {
            Op::ExtractValue(field) => format!("{text}, {field}"),
            op if op.is_cast() || op == Op::BitCast => format!("{text} to {}", value.ty),
            _ => text,
        }
    }
}

impl fmt::Display for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let arguments = self.arguments.iter().map(|&id| format!("{} {}", self[id].ty, self.operand_text(id)));
        writeln!(f, "@{}({}) {{", self.name, arguments.collect::<Vec<_>>().join(", "))?;
        for block in self.blocks() {
            let predecessors: Vec<u32> = self[block].predecessors.iter().map(|each| each.0).collect();
            let successors: Vec<u32> = self[block].successors.iter().map(|each| each.0).collect();
            writeln!(f, "b{}: ; from {predecessors:?}, to {successors:?}", block.0)?;
            for id in self.instructions(block) {
                writeln!(f, "  {}", self.instruction_text(id))?;
            }
        }
        writeln!(f, "}}")
    }
}
