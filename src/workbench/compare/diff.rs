//! The difference between two versions of a function.

use similar::{Algorithm, DiffTag};

const MAX_FUNCTION_LINES: usize = 20_000;
const MAX_DIFF_LINES: usize = 60;
const MAX_LINE_CHARS: usize = 200;
const CONTEXT_LINES: usize = 2;

/// The definitions in a module that LLVM printed, in order.
pub fn function_texts(module: &str) -> Vec<&str> {
    let body = |(start, _): (usize, &str)| {
        let rest = &module[start + 1..];
        &rest[..rest.find("\n}").map_or(rest.len(), |end| end + 2)]
    };
    module.match_indices("\ndefine ").map(body).collect()
}

/// LLVM numbers unnamed values in order, so one deleted line would change all that follow.
fn without_numbers(line: &str) -> String {
    let mut previous = '%';
    let is_kept = |&character: &char| {
        let is_number = character.is_ascii_digit() && matches!(previous, '%' | '!' | '#');
        previous = if is_number { previous } else { character };
        !is_number && character != ' '
    };
    line.chars().filter(is_kept).collect()
}

fn without_debug_information(function: &str) -> Vec<&str> {
    let lines = function.lines().filter(|line| !line.trim_start().starts_with("#dbg_"));
    // LLVM prints `!dbg` before other attachments, which say little in a diff either.
    lines.map(|line| line.split_once(", !dbg !").map_or(line, |(instruction, _)| instruction)).collect()
}

pub fn diff(old: &str, new: &str) -> String {
    let [old, new] = [old, new].map(without_debug_information);
    if old.len().max(new.len()) > MAX_FUNCTION_LINES {
        return format!("(no diff for a function of over {MAX_FUNCTION_LINES} lines)");
    }
    let keys = |lines: &[&str]| lines.iter().map(|line| without_numbers(line)).collect::<Vec<_>>();
    let edits = similar::capture_diff_slices(Algorithm::Myers, &keys(&old), &keys(&new));
    let marked =
        |mark: char, line: &str| std::iter::once(mark).chain(line.chars().take(MAX_LINE_CHARS)).collect();
    let mut lines: Vec<String> = Vec::new();
    for group in similar::group_diff_ops(edits, CONTEXT_LINES) {
        lines.extend((!lines.is_empty()).then(|| "...".into()));
        for (tag, from, to) in group.iter().map(|edit| edit.as_tag_tuple()) {
            let is_equal = tag == DiffTag::Equal;
            lines.extend(old[from].iter().filter(|_| !is_equal).map(|line| marked('-', line)));
            lines.extend(new[to].iter().map(|line| marked(if is_equal { ' ' } else { '+' }, line)));
        }
    }
    if lines.len() > MAX_DIFF_LINES {
        let note = format!("(cut to {MAX_DIFF_LINES} of {} lines)", lines.len());
        lines.splice(MAX_DIFF_LINES.., [note]);
    }
    lines.join("\n")
}
