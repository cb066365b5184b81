//! A comparison as one page that needs no network.

use super::tables::{Cell, Table};
use super::{Comparison, Run};
use crate::workbench::html::escape;

const MAX_ROWS: usize = 2000;
const MAX_DIFFS: usize = 200;

fn table(mut table: Table) -> String {
    let mut html = format!("<h2>{}</h2>\n<div class=scroll><table><thead><tr>", table.cut(MAX_ROWS));
    let class = |column: usize| if table.is_numeric(column) { " class=number" } else { "" };
    for (column, name) in table.columns.iter().enumerate() {
        html += &format!("<th{}><button>{name}</button></th>", class(column));
    }
    html += "</tr></thead><tbody>\n";
    for row in &table.rows {
        let cell =
            |(column, cell): (usize, &Cell)| format!("<td{}>{}</td>", class(column), escape(&cell.text()));
        html += &format!("<tr>{}</tr>\n", row.iter().enumerate().map(cell).collect::<String>());
    }
    html + "</tbody></table></div>\n"
}

/// One bar for each configuration, from zero. A negative value has a colour of its own. Percentages are of `whole`,
/// or else of the baseline's value.
fn plot(comparison: &Comparison, title: &str, whole: Option<i128>, measure: impl Fn(&Run) -> i128) -> String {
    let values: Vec<i128> = comparison.totals.iter().map(measure).collect();
    let (low, high) = values.iter().fold((0, 0), |(low, high), &value| (value.min(low), value.max(high)));
    let percent = |length: i128| 100.0 * length as f64 / (high - low).max(1) as f64;
    let bar = |(which, &value): (usize, &i128)| {
        let (start, length) = (percent(value.min(0) - low), percent(value.abs()));
        let whole = whole.unwrap_or(values[0]);
        let share = if whole == 0 {
            String::new()
        } else {
            format!(" ({:.2}%)", 100.0 * value as f64 / whole as f64)
        };
        let (name, class) = (escape(comparison.name(which)), if value < 0 { "bar loss" } else { "bar" });
        format!(
            "<span>{name}</span><div><div class=\"{class}\" style=\"margin-left:{start:.1}%;width:{length:.1}%\">\
             </div></div><span class=number>{value}{share}</span>\n"
        )
    };
    let bars: String = values.iter().enumerate().map(bar).collect();
    format!("<figure><figcaption>{title}</figcaption><div class=plot>\n{bars}</div></figure>\n")
}

fn diffs(comparison: &Comparison) -> String {
    let changes = comparison.changes();
    let mut html = match changes.len() {
        0 => return String::new(),
        1..=MAX_DIFFS => "<h2>Diffs</h2>\n".to_owned(),
        all => format!("<h2>Diffs, cut to the first {MAX_DIFFS} of {all}</h2>\n"),
    };
    for (position, (file, change)) in changes.into_iter().take(MAX_DIFFS).enumerate() {
        let (name, function) = (comparison.name(change.configuration), &change.function);
        let title =
            escape(&format!("{name}: {file} @{function}, cost {} to {}", change.baseline_cost, change.cost));
        let line = |line: &str| match line.chars().next() {
            Some('-') => format!("<del>{}</del>\n", escape(line)),
            Some('+') => format!("<ins>{}</ins>\n", escape(line)),
            _ => escape(line) + "\n",
        };
        let (open, lines) = (if position == 0 { " open" } else { "" }, change.diff.lines().map(line));
        html += &format!(
            "<details{open}><summary>{title}</summary><pre>{}</pre></details>\n",
            String::from_iter(lines)
        );
    }
    html
}

pub fn html(comparison: &Comparison) -> String {
    let input: i128 = comparison.files.iter().map(|file| i128::from(file.input.cost)).sum();
    let plots = [
        plot(comparison, "Cost removed from the input", Some(input), |run| input - i128::from(run.size.cost)),
        plot(comparison, "Time in milliseconds", None, |run| (run.microseconds / 1000).into()),
        plot(comparison, "E-nodes", None, |run| run.nodes.into()),
    ];
    let code = comparison
        .job
        .code_size
        .then(|| plot(comparison, "Code bytes", None, |run| run.code_bytes.unwrap_or(0).into()));
    let option =
        |(name, options): &(String, String)| vec![Cell::Text(name.clone()), Cell::Text(options.clone())];
    let rows = comparison.job.configurations.iter().map(option).collect();
    let last =
        [comparison.files_table(), Table { title: "Configurations", columns: vec!["name", "options"], rows }];
    let body = format!(
        "<p>{}</p>\n<div class=plots>{}</div>\n{}{}{}{}",
        escape(&comparison.headline()),
        plots.concat() + &code.unwrap_or_default(),
        table(comparison.totals_table()),
        comparison.detail_tables().into_iter().map(table).collect::<String>(),
        diffs(comparison),
        last.map(table).concat(),
    );
    include_str!("report.html").replacen("<!-- body -->", &body, 1)
}
