//! Makes a failing program small. An edit that breaks the IR is simply one that no longer fails.

use super::program::{Line, Program, Token, Value, word};

pub fn shrink(mut program: Program, mut still_fails: impl FnMut(&Program) -> bool) -> Program {
    let mut resume = 0;
    loop {
        let candidates = smaller(&program);
        // The edits before `resume` have just failed, so they are tried last.
        let mut order = (resume..candidates.len()).chain(0..resume.min(candidates.len()));
        match order.find(|&index| still_fails(&candidates[index])) {
            Some(index) => (program, resume) = (candidates[index].clone(), index),
            None => return program,
        }
    }
}

/// Each has fewer edges, instructions or flags, or the same and fewer parameters.
fn smaller(program: &Program) -> Vec<Program> {
    let mut candidates = Vec::new();
    let mut edit = |change: &dyn Fn(&mut Program)| {
        let mut candidate = program.clone();
        change(&mut candidate);
        candidates.push(candidate);
    };
    for (block, lines) in program.blocks.iter().enumerate() {
        let targets = successors(lines);
        for &target in targets.iter().filter(|_| targets.len() > 1) {
            edit(&|program| jump(program, block, target));
        }
        let is_only_edge = |target| {
            program.blocks.iter().flat_map(|lines| successors(lines)).filter(|&each| each == target).count()
                == 1
        };
        if let [target] = targets[..]
            && target != block
            && is_only_edge(target)
        {
            edit(&|program| absorb(program, block, target));
        }
        for (index, line) in lines.iter().enumerate().rev().skip(1) {
            let Some(result) = &line.result else {
                edit(&|program| drop(program.blocks[block].remove(index)));
                continue;
            };
            let mut operands: Vec<Value> =
                line.tokens.clone().iter_mut().filter_map(|token| token.value_mut().cloned()).collect();
            operands.retain(|operand| operand.ty == result.ty && operand != result);
            let zero = Value { ty: result.ty, text: "zeroinitializer".to_owned() };
            for replacement in operands.into_iter().map(Some).chain([None, Some(zero)]) {
                edit(&|program| {
                    program.blocks[block].remove(index);
                    let new = replacement.clone();
                    let new = new.unwrap_or_else(|| {
                        program.add_parameter(result.ty, vec![Token::Optional("noundef".to_owned())])
                    });
                    replace(program, result, &new);
                });
            }
        }
        for (index, line) in lines.iter().enumerate() {
            for position in optional(&line.tokens) {
                edit(&|program| drop(program.blocks[block][index].tokens.remove(position)));
            }
        }
    }
    for (index, parameter) in program.parameters.iter().enumerate() {
        edit(&|program| drop(program.parameters.remove(index)));
        for position in optional(&parameter.tokens) {
            edit(&|program| drop(program.parameters[index].tokens.remove(position)));
        }
    }
    for position in optional(&program.return_attributes) {
        edit(&|program| drop(program.return_attributes.remove(position)));
    }
    candidates
}

/// `noundef` stays, since a failure that needs no undef is the easier one to read.
fn optional(tokens: &[Token]) -> impl Iterator<Item = usize> {
    (0..tokens.len())
        .filter(|&position| matches!(&tokens[position], Token::Optional(text) if text != "noundef"))
}

fn successors(block: &[Line]) -> Vec<usize> {
    let tokens = block.last().into_iter().flat_map(|line| &line.tokens);
    tokens.filter_map(|token| if let Token::Label(target) = token { Some(*target) } else { None }).collect()
}

fn tokens(program: &mut Program) -> impl Iterator<Item = &mut Token> {
    program.blocks.iter_mut().flatten().flat_map(|line| &mut line.tokens)
}

fn replace(program: &mut Program, old: &Value, new: &Value) {
    for value in tokens(program).filter_map(Token::value_mut).filter(|value| **value == *old) {
        *value = new.clone();
    }
}

/// Ends `block` with a plain branch, and removes what can no longer run.
fn jump(program: &mut Program, block: usize, target: usize) {
    program.blocks[block].pop();
    program.blocks[block].push(Line { result: None, tokens: vec![word("br"), Token::Label(target)] });
    let (mut edges, mut pending) = (vec![None; program.blocks.len()], vec![0]);
    while let Some(block) = pending.pop() {
        if edges[block].is_none() {
            pending.extend(edges[block].insert(successors(&program.blocks[block])).iter());
        }
    }
    for (block, lines) in program.blocks.iter_mut().enumerate() {
        lines.retain(|_| edges[block].is_some());
        let leads_here = |from: usize| edges[from].as_ref().is_some_and(|targets| targets.contains(&block));
        for line in lines {
            line.tokens.retain(|token| !matches!(*token, Token::Incoming(_, from) if !leads_here(from)));
        }
    }
}

/// Appends a block to its only predecessor.
fn absorb(program: &mut Program, block: usize, target: usize) {
    let lines = std::mem::take(&mut program.blocks[target]);
    program.blocks[block].pop();
    program.blocks[block].extend(lines);
    for token in tokens(program) {
        if let Token::Incoming(_, from) = token
            && *from == target
        {
            *from = block;
        }
    }
}
