//! A picture as DOT, as egraph-serialize JSON and as a page.

use serde_json::{Map, Value, json};

use super::{Class, Frame, Picture};

const JSON_VERSION: u32 = 1;
const PAGE: &str = include_str!("page.html");

/// A DOT string, in which no character of the text means anything.
fn quoted(text: &str) -> String {
    let escaped = text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;");
    format!("\"{}\"", escaped.replace(char::is_control, " "))
}

fn caption(class: &Class) -> String {
    let words = class.names.iter().chain([&class.ty]).chain(&class.facts);
    words.map(String::as_str).collect::<Vec<_>>().join(" ")
}

impl Picture {
    fn last(&self) -> &Frame {
        &self.frames[self.frames.len() - 1]
    }

    /// What the final graph lacks, if it was cut.
    pub fn cut_note(&self) -> Option<String> {
        let left_out = self.last().nodes_left_out;
        (left_out > 0).then(|| format!("cut to {} nodes; {left_out} more are left out", self.max_nodes))
    }

    pub fn to_dot(&self) -> String {
        let note = self.cut_note().map(|note| format!(" ({note})")).unwrap_or_default();
        let title = quoted(&format!("@{}: {}{note}", self.function, self.instruction));
        let mut lines = vec![format!("digraph egraph {{\n  compound=true; label={title}; node [shape=box];")];
        let mut edges = Vec::new();
        for (id, class) in &self.last().classes {
            lines.push(format!(
                "  subgraph cluster_{id} {{\n    style=dashed; label={};",
                quoted(&caption(class))
            ));
            for (position, vertex) in class.nodes.iter().enumerate() {
                let fill = if vertex.chosen { ", style=filled, fillcolor=gold" } else { "" };
                lines.push(format!("    n{id}_{position} [label={}{fill}];", quoted(&vertex.label)));
                edges.extend(vertex.children.iter().enumerate().map(|(operand, child)| {
                    let head = if child == id { String::new() } else { format!(", lhead=cluster_{child}") };
                    format!("  n{id}_{position} -> n{child}_0 [taillabel={operand}{head}];")
                }));
            }
            lines.push("  }".to_owned());
        }
        format!("{}\n}}\n", [lines, edges].concat().join("\n"))
    }

    pub fn to_json(&self) -> String {
        let (frame, mut nodes, mut classes, mut chosen) = (self.last(), Map::new(), Map::new(), Vec::new());
        for (id, class) in &frame.classes {
            classes.insert(id.to_string(), json!({ "type": class.ty }));
            for (position, vertex) in class.nodes.iter().enumerate() {
                let name = format!("{id}.{position}");
                let children: Vec<String> =
                    vertex.children.iter().map(|child| format!("{child}.0")).collect();
                let cost = f64::from(vertex.cost);
                chosen.extend(vertex.chosen.then(|| name.clone()));
                nodes.insert(name, json!({ "op": vertex.label, "children": children, "eclass": id.to_string(), "cost": cost }));
            }
        }
        let graph = json!({
            "version": JSON_VERSION,
            "nodes": nodes,
            "root_eclasses": [frame.root.to_string()],
            "class_data": classes,
            "chosen": chosen,
            "nodes_left_out": frame.nodes_left_out,
        });
        format!("{graph:#}\n")
    }

    pub fn to_html(&self) -> String {
        // Without a `<`, no name can end the script element that holds the data.
        let data: Value = json!(self);
        PAGE.replace("PICTURE_DATA", &data.to_string().replace('<', "\\u003c"))
    }
}
