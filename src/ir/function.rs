//! A function as values in blocks.

mod attributes;
mod changes;
mod notes;

use std::ops::Index;
use std::sync::Arc;

use smallvec::SmallVec;

pub use self::attributes::{Attributes, Pointee, Role};
pub use self::changes::{Change, EdgeEdit};
pub use self::notes::{Location, Notes, Profile};
use super::{Constant, Flags, Int, Layout, Op, Scalar, Type};
use crate::hash::{HashMap, HashSet};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub struct ValueId(pub u32);

/// Block 0 is the entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct BlockId(pub u32);

impl ValueId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl BlockId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

pub type Operands = SmallVec<[ValueId; 4]>;

#[derive(Clone, Debug)]
pub struct Value {
    pub op: Op,
    pub ty: Type,
    pub flags: Flags,
    pub attributes: Attributes,
    operands: Operands,
    constant: Option<Constant>,
    block: Option<BlockId>,
    previous: Option<ValueId>,
    next: Option<ValueId>,
    /// Increases along a block, with gaps.
    order: u64,
    use_count: u32,
    /// Users and operand positions. Dropping a use leaves its entry, so that it takes constant time, and
    /// `Function::users` skips the stale.
    users: SmallVec<[(ValueId, u32); 2]>,
    notes: Notes,
}

impl Value {
    pub fn operands(&self) -> &[ValueId] {
        &self.operands
    }

    /// The operands for which poison or undef is undefined behaviour. Annotations on a pure
    /// instruction may be dropped later, so only side effects count.
    pub fn required_operands(&self) -> impl Iterator<Item = ValueId> {
        let required = if self.op.is_pure() { 0 } else { self.attributes.noundef_operands };
        let operands = self.operands.iter().zip(0..u32::BITS - required.leading_zeros());
        operands.filter(move |(_, position)| required >> position & 1 == 1).map(|(&operand, _)| operand)
    }

    pub fn constant(&self) -> Option<&Constant> {
        self.constant.as_ref()
    }

    /// The integer of a scalar or splat constant.
    pub fn as_int(&self) -> Option<&Int> {
        self.constant.as_ref()?.as_int()
    }

    /// `None` for arguments, constants, symbols and erased instructions.
    pub fn block(&self) -> Option<BlockId> {
        self.block
    }

    pub fn previous(&self) -> Option<ValueId> {
        self.previous
    }

    pub fn next(&self) -> Option<ValueId> {
        self.next
    }

    /// Increases along a block.
    pub fn order(&self) -> u64 {
        self.order
    }

    /// Not counted for constants.
    pub fn use_count(&self) -> u32 {
        self.use_count
    }

    pub fn notes(&self) -> &Notes {
        &self.notes
    }

    pub fn is_instruction(&self) -> bool {
        self.op.is_instruction()
    }

    /// Whether two runs on the same operands could give different bits.
    pub fn has_latitude(&self) -> bool {
        self.op.chooses_nan() || self.flags.contains(Flags::NSZ)
    }

    pub fn is_erased(&self) -> bool {
        self.is_instruction() && self.block.is_none()
    }
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    /// One entry for each edge, so a block can appear twice.
    pub successors: SmallVec<[BlockId; 2]>,
    pub predecessors: SmallVec<[BlockId; 2]>,
    first: Option<ValueId>,
    last_phi: Option<ValueId>,
    last: Option<ValueId>,
}

const ORDER_GAP: u64 = 1 << 32;

#[derive(Clone, Debug, Default)]
pub struct Function {
    pub name: String,
    pub layout: Arc<Layout>,
    pub arguments: Vec<ValueId>,
    /// `null_pointer_is_valid`. In address spaces but the first, it always is.
    pub may_access_null: bool,
    /// Other functions may then name a block by its position, so none is removed.
    pub has_block_addresses: bool,
    /// Names for people to read. Empty unless the reader was asked for them.
    pub value_names: HashMap<ValueId, String>,
    /// Pairs of memory accesses of one block that may change places, the lower id first.
    pub commuting_accesses: Arc<HashSet<[ValueId; 2]>>,
    /// Pairs of an instruction and a later access, whose bytes LLVM knows that it does not write.
    pub harmless_writers: Arc<HashSet<[ValueId; 2]>>,
    values: Vec<Value>,
    blocks: Vec<Block>,
    /// Empty while the blocks stand in the order of their ids.
    block_order: Vec<BlockId>,
    edge_edits: Vec<EdgeEdit>,
    constants: HashMap<(Type, Constant), ValueId>,
    merged_locations: Vec<[Location; 2]>,
    /// Kept during an edit.
    journal: Option<Vec<Change>>,
}

impl Index<ValueId> for Function {
    type Output = Value;

    fn index(&self, id: ValueId) -> &Value {
        &self.values[id.index()]
    }
}

impl Index<BlockId> for Function {
    type Output = Block;

    fn index(&self, id: BlockId) -> &Block {
        &self.blocks[id.index()]
    }
}

/// Building.
impl Function {
    pub fn new(name: String, layout: Arc<Layout>) -> Self {
        Self { name, layout, ..Self::default() }
    }

    /// Makes the bytes of constant globals unknown.
    pub fn forget_contents(&mut self) {
        for pointee in self.values.iter_mut().filter_map(|value| value.attributes.pointee.as_deref_mut()) {
            if let Pointee::Global { contents, .. } = pointee {
                *contents = None;
            }
        }
    }

    pub fn add_block(&mut self) -> BlockId {
        self.blocks.push(Block::default());
        BlockId(self.blocks.len() as u32 - 1)
    }

    pub fn add_edge(&mut self, from: BlockId, to: BlockId) {
        self.blocks[from.index()].successors.push(to);
        self.blocks[to.index()].predecessors.push(from);
    }

    /// A value in no block, without operands: a symbol, or the start of anything else.
    pub fn add_value(&mut self, op: Op, ty: Type) -> ValueId {
        self.values.push(Value {
            op,
            ty,
            flags: Flags::empty(),
            attributes: Attributes::default(),
            operands: Operands::new(),
            constant: None,
            block: None,
            previous: None,
            next: None,
            order: 0,
            use_count: 0,
            users: SmallVec::new(),
            notes: Notes::default(),
        });
        ValueId(self.values.len() as u32 - 1)
    }

    pub fn add_argument(&mut self, ty: Type) -> ValueId {
        let id = self.add_value(Op::Argument, ty);
        self.arguments.push(id);
        id
    }

    /// The one value of this type and content.
    pub fn constant(&mut self, ty: Type, constant: impl Into<Constant>) -> ValueId {
        let key = (ty, constant.into());
        if let Some(&id) = self.constants.get(&key) {
            return id;
        }
        let id = self.add_value(Op::Constant, ty);
        self.values[id.index()].constant = Some(key.1.clone());
        self.constants.insert(key, id);
        id
    }

    /// An instruction at the end of `block`. Operands that come later can wait for `set_operands`.
    pub fn append(
        &mut self,
        block: BlockId,
        op: Op,
        ty: Type,
        flags: Flags,
        operands: &[ValueId],
    ) -> ValueId {
        let id = self.add_instruction(block, None, op, ty, flags);
        self.values[id.index()].notes.location = Location::Of(id);
        self.set_operands(id, operands);
        id
    }

    pub fn insert_before(
        &mut self,
        before: ValueId,
        op: Op,
        ty: Type,
        flags: Flags,
        operands: &[ValueId],
    ) -> ValueId {
        let id = self.add_instruction(self.block_of(before), Some(before), op, ty, flags);
        self.set_operands(id, operands);
        id
    }

    fn add_instruction(
        &mut self,
        block: BlockId,
        next: Option<ValueId>,
        op: Op,
        ty: Type,
        flags: Flags,
    ) -> ValueId {
        let id = self.add_value(op, ty);
        self.values[id.index()].flags = flags;
        self.change(Change::Link(id, block, next));
        id
    }

    pub fn attributes_mut(&mut self, id: ValueId) -> &mut Attributes {
        &mut self.values[id.index()].attributes
    }

    fn link(&mut self, id: ValueId, block: BlockId, next: Option<ValueId>) {
        let previous = next.map_or(self[block].last, |next| self[next].previous);
        let low = previous.map_or(0, |previous| self[previous].order);
        let gap = next.map_or(ORDER_GAP, |next| (self[next].order - low) / 2);
        let value = &mut self.values[id.index()];
        (value.block, value.previous, value.next, value.order) = (Some(block), previous, next, low + gap);
        self.connect(block, previous, Some(id));
        self.connect(block, Some(id), next);
        if self[id].op == Op::Phi && self[block].last_phi == previous {
            self.blocks[block.index()].last_phi = Some(id);
        }
        if gap == 0 {
            for (position, each) in self.instructions(block).collect::<Vec<_>>().into_iter().enumerate() {
                self.values[each.index()].order = (position as u64 + 1) * ORDER_GAP;
            }
        }
    }

    fn connect(&mut self, block: BlockId, previous: Option<ValueId>, next: Option<ValueId>) {
        match previous {
            Some(previous) => self.values[previous.index()].next = next,
            None => self.blocks[block.index()].first = next,
        }
        match next {
            Some(next) => self.values[next.index()].previous = previous,
            None => self.blocks[block.index()].last = previous,
        }
    }

    fn unlink(&mut self, id: ValueId) {
        let block = self.block_of(id);
        if self[block].last_phi == Some(id) {
            self.blocks[block.index()].last_phi = self[id].previous;
        }
        self.connect(block, self[id].previous, self[id].next);
        self.values[id.index()].block = None;
    }
}

/// Reading.
impl Function {
    /// Ids run from zero to this, erased instructions included.
    pub fn value_count(&self) -> usize {
        self.values.len()
    }

    pub fn blocks(&self) -> impl DoubleEndedIterator<Item = BlockId> + ExactSizeIterator + use<> {
        (0..self.blocks.len() as u32).map(BlockId)
    }

    /// The order in which the blocks are written, if an edit has changed it.
    pub fn block_order(&self) -> Option<&[BlockId]> {
        Some(&self.block_order[..]).filter(|order| !order.is_empty())
    }

    pub fn edge_edits(&self) -> &[EdgeEdit] {
        &self.edge_edits
    }

    pub fn instructions(&self, block: BlockId) -> impl Iterator<Item = ValueId> {
        std::iter::successors(self[block].first, |&id| self[id].next)
    }

    pub fn all_instructions(&self) -> impl Iterator<Item = ValueId> {
        self.blocks().flat_map(|block| self.instructions(block))
    }

    pub fn phis(&self, block: BlockId) -> impl Iterator<Item = ValueId> {
        self.instructions(block).take_while(|&id| self[id].op == Op::Phi)
    }

    /// The block of an instruction that is not erased.
    pub fn block_of(&self, instruction: ValueId) -> BlockId {
        self[instruction].block.expect("the instruction is in a block")
    }

    pub fn first(&self, block: BlockId) -> ValueId {
        self[block].first.expect("every block has a terminator")
    }

    pub fn terminator(&self, block: BlockId) -> ValueId {
        self[block].last.expect("every block has a terminator")
    }

    /// The first instruction that ordinary instructions may precede. A `catchswitch` block has none.
    pub fn insertion_point(&self, block: BlockId) -> Option<ValueId> {
        let start = self[block].last_phi.or(self[block].first);
        let mut rest = std::iter::successors(start, |&id| self[id].next);
        rest.find(|&id| self[id].op != Op::Phi && !self[id].attributes.is_pad)
    }

    /// The two parts of each `Location::Merged`, which come before it.
    pub fn merged_locations(&self) -> &[[Location; 2]] {
        &self.merged_locations
    }

    /// Whether an access to null through a pointer of this type is undefined behaviour.
    pub fn forbids_null(&self, pointer: Type) -> bool {
        !self.may_access_null && matches!(pointer.scalar, Scalar::Ptr { space: 0, .. })
    }

    /// For two instructions of one block.
    pub fn comes_before(&self, first: ValueId, second: ValueId) -> bool {
        self[first].order < self[second].order
    }

    /// The instructions that use `id`. One may appear more than once.
    pub fn users(&self, id: ValueId) -> impl DoubleEndedIterator<Item = ValueId> {
        let by_user = self[id].users.chunk_by(|a, b| a.0 == b.0);
        by_user.filter(move |uses| uses.iter().any(|&each| self.is_use(each, id))).map(|uses| uses[0].0)
    }

    fn is_use(&self, (user, position): (ValueId, u32), of: ValueId) -> bool {
        self[user].block.is_some() && self[user].operands.get(position as usize) == Some(&of)
    }

    /// Instructions that are not terminators, plus switch cases, once the edge edits are made.
    pub fn size(&self) -> usize {
        let of_block = |block: BlockId| {
            let last = &self[self.terminator(block)];
            let cases = if last.op == Op::Switch { last.operands.len() - 1 } else { 0 };
            self.instructions(block).count() - 1 + cases
        };
        let saved =
            |edit: &EdgeEdit| if let EdgeEdit::MergeTail { copy, .. } = *edit { of_block(copy) } else { 1 };
        self.blocks().map(of_block).sum::<usize>() - self.edge_edits.iter().map(saved).sum::<usize>()
    }
}
