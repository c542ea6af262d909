//! The reports of a run: with hostile names, in CI, in a browser, and with many cases.

use crate::support::*;
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

/// A name with characters that HTML, XML, Markdown and terminals would obey.
const HOSTILE: &str = "<script>alert(1)</script>]]>|\u{1b}[31m日本語";
/// The same name as reports show it, with the control character spelled out.
const SPELLED_OUT: &str = "<script>alert(1)</script>]]>|\\u{1b}[31m日本語";

/// A page that loads REPORT at a desktop's and at a phone's width, and writes what it finds in
/// each frame into its own `pre` element.
const MEASURING_PAGE: &str = r#"
<iframe width="1200" src="REPORT"></iframe>
<iframe width="360" src="REPORT"></iframe>
<pre></pre>
<script>
  const measure = ({ contentDocument: page }) => {
    const all = selector => [...page.querySelectorAll(selector)];
    return {
      headings: all("h1, h2").map(heading => heading.innerText),
      scrolls_sideways: page.documentElement.scrollWidth > page.documentElement.clientWidth,
      active_elements: all("script, link, img, iframe, [src], [href]:not([href^='#'])").length,
      missing_queues_drawn:
        all("svg .missing").filter(mark => mark.getBoundingClientRect().width > 50).length,
      causes_drawn: all(".neighbourhood svg").filter(svg => svg.checkVisibility()).length,
      height: page.documentElement.scrollHeight,
      text: page.body.innerText,
    };
  };
  onload = () => {
    const frames = [...document.querySelectorAll("iframe")].map(measure);
    document.querySelector("pre").textContent = encodeURIComponent(JSON.stringify(frames));
  };
</script>
"#;

/// Loads `measure.html` in a browser that resolves no host name, and prints the resulting page.
const RUN_BROWSER: &str = r#"
browser=$(command -v chromium chromium-browser google-chrome | head -n 1)
[ "$(id -u)" != 0 ] || as_root=--no-sandbox
"${browser:?no Chromium on PATH; scripts/test installs it}" $as_root \
  --headless --disable-gpu --disable-quic --no-first-run \
  --disable-background-networking --disable-component-update --disable-sync \
  --host-resolver-rules='MAP * ~NOTFOUND' \
  --allow-file-access-from-files --user-data-dir="$PWD/profile" \
  --dump-dom "file://$PWD/measure.html"
"#;

/// A contract with one case that passes, and one that fails and is full of the hostile name.
fn hostile_workspace() -> Workspace {
    let definitions = direct_topology(&[(HOSTILE, json!({})), ("q", json!({}))]);
    let mut failing = case(HOSTILE, "q", &[HOSTILE]);
    failing["headers"] = json!({HOSTILE: "w".repeat(300)});
    Workspace::with_contract(&definitions, &[failing, case_reaching("q")])
}

#[test]
fn hostile_names_stay_text_in_every_format() {
    let workspace = hostile_workspace();
    workspace
        .run("check --junit out/junit.xml")
        .exits(26)
        .prints(SPELLED_OUT)
        .never_prints("\u{1b}");

    let xml = workspace.read("out/junit.xml");
    assert_eq!(xml, workspace.run_file("junit.xml"));
    let document = roxmltree::Document::parse(&xml).unwrap();
    let failed_names: Vec<_> = document
        .descendants()
        .filter(|node| node.has_tag_name("failure"))
        .map(|failure| failure.parent().unwrap().attribute("name"))
        .collect();
    assert_eq!(failed_names, [Some(SPELLED_OUT)]);

    let report = workspace
        .run("check --format json")
        .exits(26)
        .never_prints("\u{1b}")
        .json();
    assert_eq!(report["cases"][0]["name"], HOSTILE);

    workspace
        .run("check --format markdown")
        .exits(26)
        .never_prints("<script>")
        .never_prints("\u{1b}")
        .prints("## routeproof check: FAIL")
        .prints(r"&lt;script&gt;alert(1)&lt;/script&gt;\]\]&gt;\|");
}

#[test]
fn under_github_actions_a_failure_annotates_its_line() {
    let check = "check --definitions retry-key.json";
    let annotation = "::error file=routes.toml,line=35,title=failed billing is retried\
        ::orders <- order.us.created";
    Workspace::shop()
        .with_env("GITHUB_ACTIONS", "true")
        .run(check)
        .exits(26)
        .prints(annotation);
    Workspace::shop()
        .run(&format!("{check} --offline"))
        .exits(26)
        .never_prints("::error");
}

/// What the measuring page finds in the run's report, at each width.
fn measure_in_browser(workspace: &Workspace) -> Vec<Value> {
    let report = format!("{}/report.html", workspace.run_folder());
    workspace.write("measure.html", MEASURING_PAGE.replace("REPORT", &report));
    let page = workspace.shell(RUN_BROWSER).exits(0).stdout;
    let (_, from_result) = page.split_once("<pre>").unwrap();
    let (encoded, _) = from_result.split_once("</pre>").unwrap();
    serde_json::from_str(&percent_decode_str(encoded).decode_utf8().unwrap()).unwrap()
}

#[test]
fn the_report_reads_in_a_browser_at_desktop_and_phone_width() {
    let workspace = hostile_workspace();
    workspace.run("check").exits(26);
    let headings = json!([
        "FAIL exit 26",
        "Predicted causes",
        "Failed",
        "Passed",
        "For the producer's owner",
        "For the topology's owner",
        "What this run does not prove",
    ]);
    let frames = measure_in_browser(&workspace);
    assert_eq!(frames.len(), 2);
    for frame in frames {
        assert_eq!(frame["headings"], headings);
        assert_eq!(frame["scrolls_sideways"], false);
        assert_eq!(frame["active_elements"], 0);
        assert_eq!(frame["missing_queues_drawn"], 1);
        // The case has two causes, and the picture of the second is folded.
        assert_eq!(frame["causes_drawn"], 1);
        let text = frame["text"].as_str().unwrap();
        assert!(text.contains(&format!("{SPELLED_OUT} is missing")));
    }
}

#[test]
fn the_report_of_many_failures_opens_with_their_one_cause() {
    let cases: Vec<_> = (0..64).map(|number| case(number, "q", &[])).collect();
    let workspace = Workspace::with_contract(&one_queue_topology(), &cases);
    workspace.run("check").exits(26);

    for frame in measure_in_browser(&workspace) {
        assert_eq!(frame["causes_drawn"], 1);
        assert_eq!(frame["scrolls_sideways"], false);
        assert!(frame["height"].as_u64().unwrap() < 3000);
        let text = frame["text"].as_str().unwrap();
        assert!(text.contains("64 cases also reach q"), "{text}");
        assert!(text.contains("broken binding"), "{text}");
    }
    let records = workspace.run_records("snapshots.jsonl");
    let explanation = of_kind(&records, "explanation").next().unwrap();
    assert_eq!(explanation["causes"][0]["unexpected"], json!(["q"]));
}

#[test]
fn the_report_shows_what_a_case_allows_and_that_the_file_would_not_import() {
    let mut definitions = direct_topology(&[("q", json!({})), ("other", json!({}))]);
    // An import refuses this, and the clone gets a default in its place.
    definitions["queues"][1]["durable"] = Value::Null;
    let mut loose = case("loose", "q", &[]);
    loose.as_object_mut().unwrap().remove("queues");
    loose["never"] = json!(["other"]);
    let workspace = Workspace::with_contract(&definitions, &[loose]);
    workspace
        .run("check")
        .exits(0)
        .prints("; the file would not import");

    let html = workspace.run_file("report.html");
    let (header, cases) = html.split_once("</header>").unwrap();
    assert!(header.contains("The file would not import"));
    assert!(cases.contains("never other; others may get it"));
    assert!(cases.contains("<g class=\"allowed\">") && !cases.contains("<g class=\"extra\">"));
}

#[test]
fn a_large_report_has_every_case_and_folds_most() {
    // Every second case fails.
    let mut cases = Vec::new();
    for number in 0..1000 {
        let queues: &[&str] = if number % 2 == 0 { &["q"] } else { &[] };
        cases.push(case(format!("<{number}>"), "q", queues));
    }
    let workspace = Workspace::with_contract(&one_queue_topology(), &cases);
    workspace
        .run("check")
        .exits(26)
        .prints("and 497 more cases");

    let html = workspace.run_file("report.html");
    for number in 0..1000 {
        assert!(html.contains(&format!("&#60;{number}&#62;")), "{number}");
    }
    assert_eq!(html.matches("<article").count(), 400);
}
