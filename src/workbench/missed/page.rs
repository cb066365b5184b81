//! A report as a page, as Markdown for an issue, and as files of pairs.

use super::Place;
use super::groups::{Group, Pair, Report};
use crate::workbench::html::escape;

/// Marks the files that a later run may replace or remove.
pub const PAIR_HEADING: &str = "; Written by `eqopt missed`.";

fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

fn place_text(Place { file, line, function, .. }: &Place) -> String {
    let line = line.map(|line| format!(":{line}")).unwrap_or_default();
    format!("{file}{line} in {function}").replace(char::is_control, "\u{fffd}")
}

fn facts(group: &Group) -> String {
    let sizes: Vec<String> = group
        .bytes
        .iter()
        .map(|size| format!("{} to {} on {}", size.before, size.after, size.target))
        .collect();
    format!(
        "{}, {}. Bytes from llc: {}.",
        count(group.sites, "site"),
        count(group.pairs.len() as u64, "pair"),
        sizes.join(", ")
    )
}

fn warning(group: &Group) -> Option<String> {
    let targets = group.grows_on();
    (!targets.is_empty()).then(|| format!("Warning: the code grows on {}.", targets.join(" and ")))
}

impl Report {
    pub fn summary(&self) -> String {
        let sites = self.groups.iter().map(|group| group.sites).sum();
        let fixed = if self.fixed.is_empty() {
            String::new()
        } else {
            format!(" It has fixed {}.", count(self.fixed.len() as u64, "fold"))
        };
        format!(
            "LLVM misses {} at {}.{fixed} It folds the pairs of {} when they stand alone, and {} gave no proved pair.",
            count(self.groups.len() as u64, "fold"),
            count(sites, "site"),
            count(self.folded_sites, "more site"),
            count(self.unpaired_sites, "site"),
        )
    }

    fn sections(&self) -> impl Iterator<Item = (&'static str, &[Group])> {
        [("Missed", &self.groups[..]), ("Fixed", &self.fixed[..])]
            .into_iter()
            .filter(|(_, groups)| !groups.is_empty())
    }
}

pub fn pair_file(group: &Group, pair: &Pair) -> String {
    format!("{PAIR_HEADING}\n; {}, at {}.\n{}", group.fold, count(pair.sites, "site"), pair.module)
}

pub fn markdown(report: &Report) -> String {
    let mut text = format!("# Missed optimizations\n\n{}\n", report.summary());
    for (title, groups) in report.sections() {
        text += &format!("\n## {title}\n");
        for (number, group) in (1..).zip(groups) {
            let warning = warning(group).map(|warning| format!(" **{warning}**")).unwrap_or_default();
            // Names go in an indented block, where nothing is markup.
            let places: String =
                group.places.iter().map(|place| format!("    {}\n", place_text(place))).collect();
            let Pair { name, module, .. } = &group.pairs[0];
            text += &format!(
                "\n### {number}. `{}`\n\n{}{warning}\n\n```llvm\n; pairs/{name}.ll\n{module}```\n\nSeen at:\n\n{places}",
                group.fold,
                facts(group)
            );
        }
    }
    text
}

pub fn html(report: &Report) -> String {
    let mut body = format!("<p>{}</p>\n", escape(&report.summary()));
    for (title, groups) in report.sections() {
        body += &format!("<h2>{title}</h2>\n<div class=groups>\n");
        for (number, group) in (1..).zip(groups) {
            let (sites, bytes, fold) = (group.sites, group.bytes_saved(), escape(&group.fold));
            let (mark, warning) = warning(group)
                .map(|warning| (" <b>grows</b>", format!(" <b>{warning}</b>")))
                .unwrap_or_default();
            let places: String =
                group.places.iter().map(|place| format!("<li>{}</li>", escape(&place_text(place)))).collect();
            let link =
                |Pair { name, sites, .. }: &Pair| format!("<a href=\"pairs/{name}.ll\">{name}</a> ({sites})");
            let links: Vec<String> = group.pairs.iter().map(link).collect();
            body += &format!(
                "<details data-sites={sites} data-bytes={bytes}><summary><span>{number}.</span><span>{}</span><span>{bytes} bytes</span>\
                 <code>{fold}{mark}</code></summary><p>{}{warning}</p><pre>{}</pre><ul>{places}</ul><p>{}</p></details>\n",
                count(sites, "site"),
                facts(group),
                escape(&group.pairs[0].module),
                links.join(", "),
            );
        }
        body += "</div>\n";
    }
    include_str!("page.html").replacen("<!-- body -->", &body, 1)
}
