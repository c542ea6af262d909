//! `init --append`.

use super::*;

const HEADING: &str = "# Ours.\ndefinitions = \"definitions.json\"\n";

/// It has the name that `init` gives to the case for `b`.
const CASE_FOR_A: &str = "\
    [[case]]\nname = \"b on x reaches b\"\nexchange = \"x\"\nkey = \"a\"\nreaches = [ 'a' ] # why";

/// The direct exchange `x`, to which the queues `a` and `b` are bound by their names.
fn two_queues() -> Folder {
    let folder = Folder::empty();
    let definitions = json!({
        "exchanges": [exchange("x", "direct")],
        "queues": [queue("a"), queue("b")],
        "bindings": [binding("x", "a", "a"), binding("x", "b", "b")],
    });
    folder.write("definitions.json", definitions);
    folder
}

#[test]
fn only_the_missing_case_is_added_under_a_new_name_and_only_once() {
    let folder = two_queues();
    let before = format!("{HEADING}{CASE_FOR_A}");
    folder.write("routes.toml", &before);
    folder.run("check --offline --min-coverage 100").exits(26);

    folder.run("init --append").exits(0).prints("Added 1 case");
    let after = folder.read("routes.toml");
    assert!(after.starts_with(&before), "{after}");
    assert!(after.contains("name = \"b on x reaches b (2)\""), "{after}");
    folder.run("check --offline --min-coverage 100").exits(0);

    folder.run("init --append").exits(0).prints("Added no case");
    assert_eq!(folder.read("routes.toml"), after);
}

#[test]
fn the_encoding_and_the_line_endings_stay() {
    let folder = two_queues();
    let text = format!("\u{feff}{HEADING}{CASE_FOR_A}\n").replace('\n', "\r\n");
    let before: Vec<_> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    fs::write(folder.path("routes.toml"), &before).unwrap();

    folder.run("init --append").exits(0);
    let after = fs::read(folder.path("routes.toml")).unwrap();
    assert!(after.starts_with(&before) && after.len() > before.len());
    assert!(after.ends_with(b"]\0\r\0\n\0"));
    assert_eq!(unnoticed(&folder).len(), 0);
}

#[test]
fn included_cases_count_and_a_teams_file_can_get_the_new_ones() {
    let folder = two_queues();
    let root = format!("{HEADING}include = [\"teams/*.toml\"]\n");
    folder.write("routes.toml", &root);
    folder.write("teams/a.toml", CASE_FOR_A);
    folder.write("teams/b.toml", "owner = \"b\"\n");

    let append = "init routes.toml --append --output teams/b.toml";
    folder.run(append).exits(0).prints("Added 1 case");
    assert_eq!(draft_in(&folder, "teams/b.toml")["case"][0]["key"], "b");
    folder.run("init --append").exits(0).prints("Added no case");
    assert_eq!(folder.read("routes.toml"), root);
}

#[test]
fn a_fresh_draft_lacks_nothing_although_some_routes_cannot_be_guarded() {
    let definitions = fs::read_to_string(project_path("tests/data/faulty/routing.json")).unwrap();
    let folder = Folder::empty();
    folder.write("definitions.json", definitions);
    folder.run("init definitions.json").exits(0);
    let before = folder.read("routes.toml");
    folder.run("init definitions.json --append").exits(0);
    assert_eq!(folder.read("routes.toml"), before);
}

#[test]
fn a_contract_that_cannot_take_cases_is_left_as_it_is() {
    let folder = two_queues();
    folder.run("init --append").exits(2).prints("no contract");

    let inline = "case = [{ name = 'a', exchange = 'x', key = 'a', queues = ['a'] }]\n";
    for cases in ["[[case]]\nname = 1\n", inline] {
        let text = format!("{HEADING}{cases}");
        folder.write("routes.toml", &text);
        folder.run("init --append").exits(2);
        assert_eq!(folder.read("routes.toml"), text);
    }
    let printed = folder.run("init --append --output -").exits(0);
    printed.prints("key = \"b\"").never_prints("key = \"a\"");
}
