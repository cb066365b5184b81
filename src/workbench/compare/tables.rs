//! A comparison as tables, and those as terminal text and CSV.

use std::cmp::Reverse;

use csv::{QuoteStyle, Terminator, WriterBuilder};

use super::{Change, Comparison, Run, Size};

/// Of each table on a terminal but the first.
const MAX_TERMINAL_ROWS: usize = 10;

pub enum Cell {
    Text(String),
    Number(i128),
}

impl Cell {
    pub fn text(&self) -> String {
        match self {
            Self::Text(text) => text.replace(char::is_control, "\u{fffd}"),
            Self::Number(number) => number.to_string(),
        }
    }
}

pub struct Table {
    pub title: &'static str,
    pub columns: Vec<&'static str>,
    pub rows: Vec<Vec<Cell>>,
}

fn text(text: &str) -> Cell {
    Cell::Text(text.into())
}

fn number(number: u64) -> Cell {
    Cell::Number(number.into())
}

fn difference(new: u64, old: u64) -> Cell {
    Cell::Number(i128::from(new) - i128::from(old))
}

impl Comparison {
    fn run_columns(&self) -> Vec<&'static str> {
        let all = [
            "configuration",
            "cost",
            "change",
            "instructions",
            "wins",
            "regressions",
            "ms",
            "e-nodes",
            "limits hit",
        ];
        all.into_iter().chain(self.job.code_size.then_some("code bytes")).collect()
    }

    fn run_cells<'c>(
        &self,
        runs: &[Run],
        which: usize,
        changes: impl Iterator<Item = &'c Change>,
    ) -> Vec<Cell> {
        let (lost, won): (Vec<&Change>, Vec<&Change>) =
            changes.filter(|change| change.configuration == which).partition(|change| change.is_regression());
        let run = &runs[which];
        let limits = run.limits_hit.values().fold(0, |sum: u64, &hits| sum.saturating_add(hits));
        let counts = [
            run.size.instructions,
            won.len() as u64,
            lost.len() as u64,
            run.microseconds / 1000,
            run.nodes,
            limits,
        ];
        let first =
            [text(self.name(which)), number(run.size.cost), difference(run.size.cost, runs[0].size.cost)];
        let code = self.job.code_size.then_some(run.code_bytes.unwrap_or(0));
        first.into_iter().chain(counts.into_iter().chain(code).map(number)).collect()
    }

    pub(super) fn headline(&self) -> String {
        let mut input = Size::default();
        self.files.iter().for_each(|file| input += file.input);
        let (files, (shard, shards)) = (self.files.len(), self.shard);
        let shard = if shards > 1 { format!("Shard {shard}/{shards}. ") } else { String::new() };
        format!(
            "{shard}Input: {files} files, {} instructions, cost {}. The baseline is {}.",
            input.instructions,
            input.cost,
            text(self.name(0)).text()
        )
    }

    pub(super) fn totals_table(&self) -> Table {
        let row =
            |which| self.run_cells(&self.totals, which, self.files.iter().flat_map(|file| &file.changes));
        Table {
            title: "Totals",
            columns: self.run_columns(),
            rows: (0..self.totals.len()).map(row).collect(),
        }
    }

    pub(super) fn files_table(&self) -> Table {
        let mut rows = Vec::new();
        for file in &self.files {
            for which in 0..file.runs.len() {
                let cells = self.run_cells(&file.runs, which, file.changes.iter());
                rows.push([text(&file.file)].into_iter().chain(cells).collect());
            }
        }
        Table { title: "Files", columns: [vec!["file"], self.run_columns()].concat(), rows }
    }

    /// Those that have rows.
    pub(super) fn detail_tables(&self) -> Vec<Table> {
        let failures = self.failures.iter().map(|failure| vec![text(&failure.file), text(&failure.error)]);
        let changes = self.changes().into_iter().map(|(file, change)| {
            let names = [self.name(change.configuration), file, &change.function].map(text);
            names
                .into_iter()
                .chain([number(change.cost), difference(change.cost, change.baseline_cost)])
                .collect()
        });
        let named = || self.totals.iter().enumerate().map(|(which, run)| (self.name(which), run));
        let limits = named().flat_map(|(name, run)| {
            run.limits_hit.iter().map(move |(limit, &hits)| vec![text(name), text(limit), number(hits)])
        });
        let mut rules: Vec<_> =
            named().flat_map(|(name, run)| run.rules.iter().map(move |rule| (name, rule))).collect();
        rules.sort_by_key(|(_, (_, counts))| Reverse((counts.uses, counts.matches)));
        let rules = rules.into_iter().map(|(name, (rule, counts))| {
            let counts = [counts.matches, counts.applied, counts.uses, counts.nanoseconds / 1000];
            [text(name), text(rule)].into_iter().chain(counts.map(number)).collect()
        });
        let mut savings: Vec<_> =
            named().flat_map(|(name, run)| run.bytes_saved.iter().map(move |each| (name, each))).collect();
        savings.sort_by_key(|(_, (_, bytes))| Reverse(**bytes));
        let savings = savings
            .into_iter()
            .map(|(name, (source, &bytes))| vec![text(name), text(source), Cell::Number(bytes.into())]);
        let tables: [(_, &[_], Vec<_>); 5] = [
            ("Files that failed", &["file", "error"], failures.collect()),
            (
                "Regressions and wins",
                &["configuration", "file", "function", "cost", "change"],
                changes.collect(),
            ),
            ("Bytes saved", &["configuration", "source", "bytes"], savings.collect()),
            ("Limits", &["configuration", "limit", "hits"], limits.collect()),
            (
                "Rules",
                &["configuration", "rule", "matches", "applied", "uses", "microseconds"],
                rules.collect(),
            ),
        ];
        let tables = tables.into_iter().filter(|(_, _, rows)| !rows.is_empty());
        tables.map(|(title, columns, rows)| Table { title, columns: columns.to_vec(), rows }).collect()
    }
}

impl Table {
    /// Keeps the first rows, and returns a title that says so.
    pub fn cut(&mut self, limit: usize) -> String {
        let all = self.rows.len();
        self.rows.truncate(limit);
        if all > limit {
            format!("{}, cut to the first {limit} of {all}", self.title)
        } else {
            self.title.into()
        }
    }

    pub fn is_numeric(&self, column: usize) -> bool {
        self.rows.first().is_some_and(|row| matches!(row[column], Cell::Number(_)))
    }

    fn aligned(&self) -> String {
        let mut lines: Vec<Vec<String>> = vec![self.columns.iter().map(|&name| name.into()).collect()];
        lines.extend(self.rows.iter().map(|row| row.iter().map(Cell::text).collect()));
        let width = |column: usize| lines.iter().map(|line| line[column].chars().count()).max().unwrap_or(0);
        let padded = |(column, cell): (usize, &String)| {
            let gap = " ".repeat(width(column) - cell.chars().count());
            if self.is_numeric(column) { format!("{gap}{cell}  ") } else { format!("{cell}{gap}  ") }
        };
        let line = |cells: &Vec<String>| cells.iter().enumerate().map(padded).collect::<String>();
        lines.iter().map(|cells| line(cells).trim_end().to_owned() + "\n").collect()
    }
}

pub fn summary(comparison: &Comparison, with_diffs: bool) -> String {
    let mut summary = format!("{}\n\n{}", comparison.headline(), comparison.totals_table().aligned());
    for mut table in comparison.detail_tables() {
        let title = table.cut(MAX_TERMINAL_ROWS);
        summary += &format!("\n{title}\n{}", table.aligned());
    }
    for (file, change) in comparison.changes().into_iter().filter(|_| with_diffs) {
        let title = format!("{}: {file} @{}", comparison.name(change.configuration), change.function);
        summary += &format!("\n{}\n{}\n", text(&title).text(), change.diff);
    }
    summary
}

/// A row for each file and configuration.
pub fn csv(comparison: &Comparison) -> Vec<u8> {
    let field = |cell: &Cell| {
        let text = cell.text();
        // A spreadsheet would take these for the start of a formula, even in quotes.
        let is_formula = matches!(cell, Cell::Text(_)) && text.trim_start().starts_with(['=', '+', '-', '@']);
        if is_formula { format!("'{text}") } else { text }
    };
    let table = comparison.files_table();
    let mut writer = WriterBuilder::new()
        .quote_style(QuoteStyle::NonNumeric)
        .terminator(Terminator::CRLF)
        .from_writer(format!("{}\r\n", table.columns.join(",")).into_bytes());
    for row in &table.rows {
        writer.write_record(row.iter().map(field)).expect("rows of one length");
    }
    writer.into_inner().expect("a write to memory")
}
