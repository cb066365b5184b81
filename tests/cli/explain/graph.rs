use super::{OWN_RULES, list, text, with_functions};
use crate::support::Scratch;

/// Names with the special characters of HTML and DOT.
const ODD_NAMES: &str = r#"define i8 @"</script><b>f"(i1 %"<i>\22p\5C", i1 %"&lt;q") {
  %either = or i1 %"<i>\22p\5C", %"&lt;q"
  %wide = zext i1 %either to i8
  ret i8 %wide
}"#;

/// The page's elements once Chromium has run it, and then `script`.
fn rendered(scratch: &Scratch, graph: &str, script: &str) -> String {
    let page = scratch.streams(&format!("eqopt graph {graph} {OWN_RULES} --format html")).0;
    assert!(!page.contains("://"), "the page must need no network");
    let remove_scripts = "document.querySelectorAll('script, style').forEach(each => each.remove())";
    scratch.write("page.html", format!("{page}<script>{script};{remove_scripts}</script>"));
    let chromium = r#"chromium --headless --disable-gpu --disable-quic --no-first-run --disable-sync \
        --disable-background-networking --disable-component-update --user-data-dir="$(mktemp -dp .)" \
        $([ "$(id -u)" != 0 ] || echo --no-sandbox) --dump-dom "file://$PWD/page.html""#;
    scratch.streams(chromium).0
}

#[test]
fn the_page_steps_to_the_chosen_form() {
    let (scratch, graph) = (with_functions(), "in.ll --function signs");
    let all = scratch.json(0, &format!("eqopt graph {graph} {OWN_RULES}"));
    let script = "const seen = [];
        for (let left = 9; left--; byId('next').click()) seen.push(byId('merges').textContent);
        document.title = seen.join('|')";
    let page = rendered(&scratch, graph, script);
    assert!(page.contains("<title>Nothing was merged.|Merged by unfold|Merged by sign ×2|"), "{page}");
    assert_eq!(page.matches("class=\"node").count(), all["nodes"].as_object().unwrap().len());
    assert_eq!(page.matches("class=\"node chosen").count(), list(&all["chosen"]).len());
    let mut chosen =
        Vec::from_iter(list(&all["chosen"]).iter().map(|id| text(&all["nodes"][text(id)]["op"])));
    chosen.sort_unstable();
    assert_eq!(chosen, ["%x", "%y", "31", "lshr", "lshr", "or"]);
}

#[test]
fn names_stay_text() {
    let scratch = with_functions();
    scratch.write("odd.ll", ODD_NAMES);
    let page = rendered(&scratch, "odd.ll", "");
    for escaped in ["@&lt;/script&gt;&lt;b&gt;f", r#">%&lt;i&gt;"p\<"#, ">%&amp;lt;q<"] {
        assert!(page.contains(escaped), "{escaped} is not in {page}");
    }
    assert!(!page.contains("<b>") && !page.contains("<i>"));
    let dot = scratch.streams(&format!("eqopt graph odd.ll {OWN_RULES} -o odd.dot; cat odd.dot")).0;
    assert!(dot.contains(r#"label="%<i>\"p\\""#) && dot.contains(r#"label="%&amp;lt;q""#), "{dot}");
}

#[test]
fn a_cut_graph_says_so_and_stays_whole() {
    let (scratch, command) = (with_functions(), format!("eqopt graph in.ll --function signs {OWN_RULES}"));
    let full = scratch.json(0, &command)["nodes"].as_object().unwrap().len();
    let cut = scratch.json(0, &format!("{command} --max-nodes 3"));
    let nodes = cut["nodes"].as_object().unwrap();
    assert_eq!(nodes.values().filter(|node| node["op"] != "…").count(), 3);
    assert_eq!((&cut["nodes_left_out"], list(&cut["chosen"]).len()), (&(full - 3).into(), 3));
    assert!(
        nodes.values().flat_map(|node| list(&node["children"])).all(|child| nodes.contains_key(text(child)))
    );
    assert!(nodes.values().any(|node| node["eclass"] == cut["root_eclasses"][0]));
    let (dot, warning) = scratch.streams(&format!("{command} --max-nodes 3"));
    assert!(dot.contains("cut to 3 nodes") && warning.contains("cut to 3 nodes"));
}
