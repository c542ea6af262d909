//! No text makes the reader panic or hang. `ROUTEPROOF_TEST_FUZZ_ROUNDS` runs more than CI does.

use super::{module, queue};
use crate::support::{BINARY, Folder, copy_folder, project_path};
use fastrand::Rng;
use std::{
    fmt::Write,
    fs,
    process::{Command, Stdio},
    time::{Duration, Instant},
};

/// Far more than any input needs, even on a busy machine.
const TIME_OF_A_HANG: Duration = Duration::from_secs(120);

const FUNCTIONS: &str = "abs alltrue base64decode basename can ceil chomp chunklist coalesce \
    coalescelist compact concat contains csvdecode dirname distinct element fileexists flatten floor \
    format formatlist indent index join jsondecode jsonencode keys length lookup matchkeys max merge \
    nonsensitive one parseint pow range regex regexall replace reverse sensitive setintersection \
    setproduct setsubtract setunion signum slice sort split strrev substr sum title tobool tolist \
    tomap tonumber toset tostring transpose trim try urlencode values yamldecode zipmap";

const SIMPLE_VALUES: &str = r#"0 1 -1 3 0.5 9223372036854775807 -9223372036854775808 1e30 true false
    null "" "a" "é日" "5" "/(a*)/" "%s" "%9.3[1]d" "%" "a,b\n1,2" "$1" [] {} ["a","b"] [1,2] [[],[1]]
    {a=1} {a=["b"]} var.none var.secret local.cycle"#;

const OPERATORS: [&str; 10] = ["+", "-", "*", "/", "%", "==", "<", "&&", "||", "!="];

const SPLINTERS: [&str; 22] = [
    "{",
    "}",
    "[",
    "]",
    "(",
    ")",
    "\"",
    "${",
    "%{",
    "%{ if true }",
    "~}",
    "<<-EOT\n",
    "\nEOT\n",
    "/*",
    "\\",
    "\n",
    "é",
    "...",
    "=>",
    " for ",
    "[*]",
    "1+1+",
];

fn rounds() -> u64 {
    std::env::var("ROUTEPROOF_TEST_FUZZ_ROUNDS").map_or(40, |rounds| rounds.parse().unwrap())
}

fn word(words: &'static str, rng: &mut Rng) -> &'static str {
    rng.choice(Vec::from_iter(words.split_whitespace()))
        .unwrap()
}

fn expression(depth: usize, rng: &mut Rng) -> String {
    if depth == 0 {
        return word(SIMPLE_VALUES, rng).to_owned();
    }
    let parts = [(); 3].map(|()| expression(rng.usize(..depth), rng));
    let [a, b, c] = &parts;
    match rng.u8(..16) {
        0 => format!("({a} {} {b})", OPERATORS[rng.usize(..OPERATORS.len())]),
        1 => format!("({a} ? {b} : {c})"),
        2 => format!("[{a}, {b}]"),
        3 => format!("{{ ({a}) = {b} }}"),
        4 => format!("({a})[{b}]"),
        5 => format!("({a})[*].a"),
        6 => format!("{{ for k, v in {a} : k => [v, {b}]... if {c} }}"),
        7 => format!("\"x${{{a}}}%{{ for v in {b} ~}} ${{v}}%{{ endfor }}\""),
        _ => format!(
            "{}({})",
            word(FUNCTIONS, rng),
            parts[..rng.usize(1..=3)].join(", ")
        ),
    }
}

/// Gives the exit code, which is that of a result or of a refusal.
fn survives(folder: &Folder, path: &str, seed: u64) -> i32 {
    let mut child = Command::new(BINARY)
        .args(["export", path])
        .current_dir(folder.path(""))
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let start = Instant::now();
    while child.try_wait().unwrap().is_none() && start.elapsed() < TIME_OF_A_HANG {
        std::thread::sleep(Duration::from_millis(2));
    }
    let _ = child.kill();
    let code = child.wait().unwrap().code();
    assert!(matches!(code, Some(0 | 2)), "seed {seed}: exit {code:?}");
    code.unwrap()
}

fn damaged(text: &str, rng: &mut Rng) -> String {
    let mut text = text.to_owned();
    for _ in 0..rng.usize(1..4) {
        let start = text.floor_char_boundary(rng.usize(..=text.len()));
        let end = text.floor_char_boundary(start + rng.usize(..4));
        text.replace_range(start..end, SPLINTERS[rng.usize(..SPLINTERS.len())]);
    }
    text
}

#[test]
fn random_expressions_are_evaluated() {
    for seed in 0..rounds() {
        let mut rng = Rng::with_seed(seed);
        let mut text = queue("q", "length(local.all)");
        text +=
            "variable \"none\" {}\nvariable \"secret\" {\n default = \"s\"\n sensitive = true\n}\n";
        text += "locals {\n cycle = local.cycle\n all = [\n";
        for _ in 0..100 {
            writeln!(text, "can({}),", expression(rng.usize(1..4), &mut rng)).unwrap();
        }
        text += "]\n}\n";
        assert_eq!(survives(&module(&text), ".", seed), 0, "seed {seed}");
    }
}

#[test]
fn damaged_files_are_read_or_refused() {
    let folder = Folder::empty();
    copy_folder(&project_path("tests/data/terraform"), &folder.path(""));
    let everything = queue(
        "q",
        "length([local.heredocs, local.repeated, module.service])",
    );
    folder.write("language/queue.tf", everything);
    for (file, path) in [("language/main.tf", "language"), ("plan.json", "plan.json")] {
        assert_eq!(survives(&folder, path, 0), 0);
        let sound = fs::read_to_string(folder.path(file)).unwrap();
        for seed in 0..rounds() {
            folder.write(file, damaged(&sound, &mut Rng::with_seed(seed)));
            survives(&folder, path, seed);
        }
    }
}
