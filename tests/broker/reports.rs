//! The views of a verdict.

use crate::support::*;
use serde_json::{Value, json};

const HOSTILE: &str = "<script>alert(1)</script>]]>|\u{1b}[31m日本語";
const SPELLED_OUT: &str = "<script>alert(1)</script>]]>|\\u{1b}[31m日本語";

/// Measures the report in frames of a desktop's and a phone's width, and writes what it finds into the page.
const MEASURE: &str = r#"<iframe width="1200" src="REPORT"></iframe><iframe width="360" src="REPORT"></iframe><pre></pre>
<script>onload = () => document.querySelector("pre").textContent = encodeURIComponent(JSON.stringify(
  [...document.querySelectorAll("iframe")].map(({ contentDocument: page }) => ({
    headings: [...page.querySelectorAll("h1, h2")].map(heading => heading.innerText),
    overflows: page.documentElement.scrollWidth > page.documentElement.clientWidth,
    active: page.querySelectorAll("script, link, img, iframe, [src], [href]:not([href^='#'])").length,
    missing: [...page.querySelectorAll("svg .missing")].filter(mark => mark.getBoundingClientRect().width > 50).length,
    text: page.body.innerText,
  }))))</script>"#;

fn hostile_run() -> Dir {
    let dir = Dir::on(&SHARED.server);
    let failing = json!({"name": HOSTILE, "exchange": "x", "key": "q", "queues": [HOSTILE], "headers": {HOSTILE: "w".repeat(300)}});
    dir.contract(
        &direct(&[(HOSTILE, json!({})), ("q", json!({}))]),
        &[failing, reaches("q")],
    );
    dir
}

#[test]
fn hostile_names_stay_text_in_every_format() {
    let dir = hostile_run();
    dir.run("check --junit out/junit.xml")
        .exits(26)
        .says(SPELLED_OUT)
        .hides("\u{1b}");
    let xml = dir.read("out/junit.xml");
    assert_eq!(xml, dir.read(&format!("{}/junit.xml", dir.run_folder())));
    let document = roxmltree::Document::parse(&xml).unwrap();
    let failures: Vec<_> = document
        .descendants()
        .filter(|node| node.has_tag_name("failure"))
        .collect();
    assert_eq!(
        failures
            .iter()
            .map(|failure| failure.parent().unwrap().attribute("name"))
            .collect::<Vec<_>>(),
        [Some(SPELLED_OUT)]
    );
    assert_eq!(
        dir.run("check --format json")
            .exits(26)
            .hides("\u{1b}")
            .json()["cases"][0]["name"],
        HOSTILE
    );
    let markdown = dir
        .run("check --format markdown")
        .exits(26)
        .hides("<script>")
        .hides("\u{1b}");
    markdown
        .says("## routeproof check: FAIL")
        .says(r"&lt;script&gt;alert(1)&lt;/script&gt;\]\]&gt;\|");
}

#[test]
fn under_github_actions_a_failure_annotates_its_line() {
    let check = "check --definitions retry-key.json";
    let annotation = "::error file=routes.toml,line=35,title=failed billing is retried::orders <- order.us.created";
    Dir::shop()
        .with("GITHUB_ACTIONS", "true")
        .run(check)
        .exits(26)
        .says(annotation);
    Dir::shop()
        .run(&format!("{check} --offline"))
        .exits(26)
        .hides("::error");
}

#[test]
fn the_report_reads_in_a_browser_at_desktop_and_phone_width() {
    let dir = hostile_run();
    dir.run("check").exits(26);
    dir.write(
        "measure.html",
        MEASURE.replace("REPORT", &format!("{}/report.html", dir.run_folder())),
    );
    let browse = r#"browser=$(command -v chromium chromium-browser google-chrome | head -n 1)
        [ "$(id -u)" != 0 ] || as_root=--no-sandbox
        "${browser:?no Chromium on PATH; scripts/test installs it}" $as_root --headless --disable-gpu --disable-quic --no-first-run \
          --disable-background-networking --disable-component-update --disable-sync --host-resolver-rules='MAP * ~NOTFOUND' \
          --allow-file-access-from-files --user-data-dir="$PWD/profile" --dump-dom "file://$PWD/measure.html""#;
    let page = dir.shell(browse).exits(0).stdout;
    let measured = page
        .split_once("<pre>")
        .unwrap()
        .1
        .split_once("</pre>")
        .unwrap()
        .0;
    let measured: Vec<Value> = serde_json::from_str(
        &percent_encoding::percent_decode_str(measured)
            .decode_utf8()
            .unwrap(),
    )
    .unwrap();
    assert_eq!(measured.len(), 2);
    for frame in measured {
        let sections = [
            "FAIL exit 26",
            "Failed",
            "Passed",
            "For the producer's owner",
            "For the topology's owner",
            "What this run does not prove",
        ];
        assert_eq!(
            json!([
                frame["headings"],
                frame["overflows"],
                frame["active"],
                frame["missing"]
            ]),
            json!([sections, false, 0, 1])
        );
        assert!(
            frame["text"]
                .as_str()
                .unwrap()
                .contains(&format!("{SPELLED_OUT} is missing"))
        );
    }
}

#[test]
fn a_large_report_has_every_case_and_folds_most() {
    let dir = Dir::on(&SHARED.server);
    let case = |n: usize| json!({"name": format!("<{n}>"), "exchange": "x", "key": "q", "queues": if n.is_multiple_of(2) { json!(["q"]) } else { json!([]) }});
    dir.contract(
        &direct(&[("q", json!({}))]),
        &(0..1000).map(case).collect::<Vec<_>>(),
    );
    dir.run("check").exits(26).says("and 450 more");
    let report = dir.read(&format!("{}/report.html", dir.run_folder()));
    assert!((0..1000).all(|n| report.contains(&format!("&#60;{n}&#62;"))));
    assert_eq!(report.matches("<article").count(), 400);
}
