//! Bitwise expressions by truth table: equal tables are one value, and a table suggests short forms.

use std::sync::LazyLock;

use egg::Id;
use smallvec::SmallVec;

use super::graph::{Cause, ENode, Graph};
use crate::ir::{Int, Op, Type};

/// One bit for each assignment of six atoms.
type Table = u64;

const ATOMS: [Table; 6] = [
    0xaaaa_aaaa_aaaa_aaaa,
    0xcccc_cccc_cccc_cccc,
    0xf0f0_f0f0_f0f0_f0f0,
    0xff00_ff00_ff00_ff00,
    0xffff_0000_ffff_0000,
    0xffff_ffff_0000_0000,
];
const OPERATIONS: [Op; 3] = [Op::And, Op::Or, Op::Xor];
const MAX_DEPTH: usize = 8;
const MAX_KNOWN: usize = 32;
/// Several forms are offered, since the cheapest depends on what else is alive.
const MAX_OFFERS: usize = 6;

fn combine(op: Op, a: Table, b: Table) -> Table {
    match op {
        Op::And => a & b,
        Op::Or => a | b,
        _ => a ^ b,
    }
}

/// For each function of three atoms, the last step of a shortest formula. Atoms and constants have none.
static SHORTEST: LazyLock<[Option<(Op, u8, u8)>; 256]> = LazyLock::new(|| {
    let mut steps = [None; 256];
    let mut by_size: Vec<Vec<u8>> = vec![vec![ATOMS[0] as u8, ATOMS[1] as u8, ATOMS[2] as u8, 0, u8::MAX]];
    while by_size.iter().map(Vec::len).sum::<usize>() < 256 {
        let mut found = Vec::new();
        for (left, right) in by_size.iter().zip(by_size.iter().rev()) {
            for (&a, &b) in left.iter().flat_map(|a| right.iter().map(move |b| (a, b))) {
                for op in OPERATIONS {
                    let table = combine(op, a.into(), b.into()) as u8;
                    if steps[usize::from(table)].is_none() && !by_size[0].contains(&table) {
                        steps[usize::from(table)] = Some((op, a, b));
                        found.push(table);
                    }
                }
            }
        }
        by_size.push(found);
    }
    steps
});

struct Cone {
    ty: Type,
    atoms: SmallVec<[Id; 6]>,
    known: Vec<(Id, Table)>,
    operations: usize,
}

fn is_logic(node: &ENode) -> bool {
    node.op.is_bitwise() || (node.op == Op::Select && node.ty.is_bool())
}

/// Offers short forms of the bitwise expression at `node`.
pub fn simplify(graph: &mut Graph, class: Id, node: &ENode) {
    let has_logic = |id: &Id| graph[*id].constant.is_none() && graph.proper_nodes(*id).any(is_logic);
    if !is_logic(node) || !(node.ty.is_bool() || node.children.iter().any(has_logic)) {
        return;
    }
    for depth in [MAX_DEPTH, 2, 1] {
        let mut cone = Cone { ty: node.ty, atoms: SmallVec::new(), known: Vec::new(), operations: 0 };
        if let Some(table) = cone.node_table(graph, node, &mut vec![class], depth) {
            return cone.offer(graph, class, table);
        }
    }
}

impl Cone {
    fn known(&self, id: Id) -> Option<Table> {
        self.known.iter().find(|(known, _)| *known == id).map(|(_, table)| *table)
    }

    fn apply(node: &ENode, mut table_of: impl FnMut(Id) -> Option<Table>) -> Option<Table> {
        let (a, b) = (table_of(node.children[0])?, table_of(node.children[1])?);
        Some(if node.op == Op::Select {
            a & b | !a & table_of(node.children[2])?
        } else {
            combine(node.op, a, b)
        })
    }

    fn node_table(&mut self, graph: &Graph, node: &ENode, path: &mut Vec<Id>, depth: usize) -> Option<Table> {
        self.operations += 1;
        Self::apply(node, |child| self.class_table(graph, graph.find(child), path, depth))
    }

    fn class_table(&mut self, graph: &Graph, id: Id, path: &mut Vec<Id>, depth: usize) -> Option<Table> {
        if !graph[id].defined || graph[id].ty != self.ty {
            return None;
        }
        if let Some(table) = self.known(id).or_else(|| constant_table(graph, id)) {
            return Some(table);
        }
        let is_usable = |node: &&ENode| {
            is_logic(node) && node.children.iter().all(|&child| !path.contains(&graph.find(child)))
        };
        let expands = depth > 0 && graph[id].constant.is_none() && !graph.is_leaf(id);
        let table = match graph.proper_nodes(id).find(is_usable).filter(|_| expands) {
            Some(node) => {
                path.push(id);
                let table = self.node_table(graph, node, path, depth - 1)?;
                path.pop();
                table
            }
            None => self.negation(graph, id).or_else(|| {
                self.atoms.push(id);
                ATOMS.get(self.atoms.len() - 1).copied()
            })?,
        };
        self.known.push((id, table));
        Some(table)
    }

    /// The table of a compare or constant whose opposite already has one.
    fn negation(&self, graph: &Graph, id: Id) -> Option<Table> {
        let opposite = match &graph[id].constant {
            Some(constant) => graph
                .lookup_constant(self.ty, &constant.map(Int::not))
                .and_then(|opposite| self.known(opposite)),
            None => graph.proper_nodes(id).find_map(|node| self.known(graph.inverse_compare(node)?)),
        };
        opposite.map(|table| !table)
    }

    /// Gives a table to what else the graph computes from the atoms, and to their free negations.
    fn widen(&mut self, graph: &mut Graph) {
        for (atom, table) in self.atoms.clone().into_iter().zip(ATOMS) {
            let compare = graph.proper_nodes(atom).find(|node| matches!(node.op, Op::Icmp(_))).cloned();
            let opposite = match (graph[atom].constant.clone(), compare) {
                (Some(constant), _) => graph.constant(self.ty, constant.map(Int::not)),
                (_, Some(ENode { op: Op::Icmp(pred), children, .. })) if self.operations > 1 => {
                    graph.add(Op::Icmp(pred.inverse()), self.ty, &children)
                }
                _ => continue,
            };
            if self.known(opposite).is_none() {
                self.known.push((opposite, !table));
            }
        }
        for id in graph.classes().filter(|&id| graph[id].ty == self.ty && graph[id].constant.is_none()) {
            let table_of = |child: Id| self.known(child).or_else(|| constant_table(graph, child));
            let table = graph
                .proper_nodes(id)
                .filter(|node| is_logic(node))
                .find_map(|node| Self::apply(node, table_of));
            if let Some(table) = table.filter(|_| self.known.len() < MAX_KNOWN && self.known(id).is_none()) {
                self.known.push((id, table));
            }
        }
    }

    fn offer(mut self, graph: &mut Graph, class: Id, target: Table) {
        // Distinct atoms under one operation leave nothing to find.
        if self.operations == 1 && self.atoms.len() > 1 {
            return;
        }
        self.widen(graph);
        let ones = graph.constant(self.ty, Int::ones(self.ty.width()));
        let mut forms: Vec<Id> =
            self.known.iter().filter(|(_, table)| *table == target).map(|(id, _)| *id).collect();
        forms.extend(self.shortest(graph, target));
        if self.ty.is_bool() && self.operations > 2 {
            forms.extend((0..self.atoms.len()).filter_map(|atom| self.by_cases(graph, target, atom)));
        }
        self.known.retain(|(_, table)| ![target, 0, Table::MAX].contains(table));
        self.known.push((ones, Table::MAX));
        if !ATOMS.contains(&target) && target != 0 && target != Table::MAX && self.operations > 1 {
            self.combinations(graph, target, &mut forms);
        }
        for form in forms {
            graph.union(class, form, Cause::TruthTable);
        }
    }

    /// Forms of one operation on known values, or failing that of two.
    fn combinations(&self, graph: &mut Graph, target: Table, forms: &mut Vec<Id>) {
        let known = &self.known;
        let pairs =
            (0..known.len()).flat_map(|first| (0..first).map(move |second| (known[first], known[second])));
        let singles: Vec<(Table, Op, Id, Id)> =
            pairs.flat_map(|(a, b)| OPERATIONS.map(|op| (combine(op, a.1, b.1), op, a.0, b.0))).collect();
        for &(_, op, a, b) in singles.iter().filter(|single| single.0 == target).take(MAX_OFFERS) {
            forms.push(graph.add(op, self.ty, &[a, b]));
        }
        if self.operations < 3 {
            return;
        }
        // Values low in the cone come first: they are the likeliest to be free.
        let mut doubles = Vec::new();
        for (rank, &(outer, table)) in known.iter().enumerate() {
            for op in
                OPERATIONS.into_iter().filter(|&op| op == Op::Xor || combine(op, table, target) == target)
            {
                let fits = singles
                    .iter()
                    .enumerate()
                    .find(|(_, single)| combine(op, single.0, table) == target && single.0 != target);
                let rank = if table == Table::MAX { 0 } else { rank };
                doubles.extend(
                    fits.map(|(position, single)| (rank * rank * 3 / 2 + position, op, outer, *single)),
                );
            }
        }
        doubles.sort_by_key(|double| double.0);
        for (_, op, outer, (_, inner_op, a, b)) in doubles.into_iter().take(MAX_OFFERS) {
            let inner = graph.add(inner_op, self.ty, &[a, b]);
            forms.push(graph.add(op, self.ty, &[inner, outer]));
        }
    }

    /// A select on one atom, if each of its cases is a known value or the negation of one.
    fn by_cases(&self, graph: &mut Graph, target: Table, atom: usize) -> Option<Id> {
        let (set, clear) = (target & ATOMS[atom], target & !ATOMS[atom]);
        let cases = [set | set >> (1 << atom), clear | clear << (1 << atom)];
        let is_near = |case: Table| self.known.iter().any(|(_, table)| [case, !case].contains(table));
        if cases[0] == cases[1] || !cases.into_iter().all(is_near) {
            return None;
        }
        let [chosen, other] = cases.map(|case| {
            let known = self.known.iter().find(|(_, table)| *table == case);
            known.map(|(id, _)| *id).or_else(|| self.shortest(graph, case))
        });
        Some(graph.add(Op::Select, self.ty, &[self.atoms[atom], chosen?, other?]))
    }

    /// A shortest formula, if the table depends on three atoms at most.
    fn shortest(&self, graph: &mut Graph, target: Table) -> Option<Id> {
        let matters = |&atom: &usize| (target & ATOMS[atom]) >> (1 << atom) != target & !ATOMS[atom];
        let support: SmallVec<[usize; 6]> = (0..self.atoms.len()).filter(matters).collect();
        if support.len() > 3 {
            return None;
        }
        let row = |assignment: usize| {
            support.iter().enumerate().map(|(bit, atom)| (assignment >> bit & 1) << atom).sum::<usize>()
        };
        let table = (0..8).map(|assignment| ((target >> row(assignment) & 1) as u8) << assignment).sum();
        self.build(graph, &support, table)
    }

    fn build(&self, graph: &mut Graph, support: &[usize], table: u8) -> Option<Id> {
        if let Some((op, a, b)) = SHORTEST[usize::from(table)] {
            let operands = [self.build(graph, support, a)?, self.build(graph, support, b)?];
            return Some(graph.add(op, self.ty, &operands));
        }
        match ATOMS[..3].iter().position(|&atom| atom as u8 == table) {
            Some(position) => support.get(position).map(|&atom| self.atoms[atom]),
            None => Some(graph.constant(self.ty, Int::signed(self.ty.width(), (table as i8).into()))),
        }
    }
}

fn constant_table(graph: &Graph, id: Id) -> Option<Table> {
    graph.int(id).and_then(|int| if int.is_zero() { Some(0) } else { int.is_ones().then_some(Table::MAX) })
}
