//! Random policy patterns and names, from the syntax that people use and the mistakes they make.

use fastrand::Rng;

const WORDS: &[&str] = &[
    "a", "b", "ab", "A", "q", "dlq", "retry", "DLQ", "1", "42", ".", ".", "-", "_", " ", "é", "É",
    "ê", "ß", "ü", "µ", "×", "日", "😀", "<", ">", "]", "{", ":", "\t",
];

#[rustfmt::skip]
const ATOMS: &[&str] = &[
    ".", ".", ".", r"\.", r"\.", r"\w", r"\w", r"\W", r"\d", r"\D", r"\s", r"\S", r"\-", r"\_", r"\<",
    r"\>", r"\x61", r"\xc3", r"\xe3", r"\x{41}", r"\056", r"\t", r"\q", r"\é", r"\Qa.\E", r"\1",
];

const ANCHORS: &[&str] = &["^", "$", r"\b", r"\B", r"\A", r"\z", r"\Z"];

#[rustfmt::skip]
const CLASS_MEMBERS: &[&str] = &[
    "a-z", "a-z", "A-Z", "0-9", "a", "q", ".", "-", "_", "^", "[", "]", ":", "&&", "é", "à-ÿ", r"\w",
    r"\W", r"\d", r"\s", r"\.", r"\-", r"\]", r"\b", r"\x80-\xbf", r"\xe0-\xef", "[:alpha:]",
    "[:alnum:]", "[:digit:]", "[:upper:]", "[:lower:]", "[:^lower:]", "[:punct:]", "[:print:]",
    "[:graph:]", "[:cntrl:]", "[:space:]", "[:blank:]", "[:ascii:]", "[:word:]", "[:xdigit:]",
];

const QUANTIFIERS: &[&str] = &[
    "*", "*", "+", "+", "?", "?", "{2}", "{0}", "{1,3}", "{2,}", "*?", "+?", "??", "*+", "++", "?+",
];

const GROUP_OPENINGS: &[&str] = &[
    "(", "(", "(", "(?:", "(?:", "(?=", "(?!", "(?!", "(?<=", "(?<!", "(?>", "(?i:", "(?-i:",
    "(?<n>", "(?P<m>",
];

/// Mistakes, and syntax that is rare.
#[rustfmt::skip]
const ODDITIES: &[&str] = &[
    "*", "+", "?", "(", ")", "[", "\\", "{1}", "{3,2}", "{,2}", "{a}", "{70000}", "[z-a]", "[:digit:]",
    "[[:foo:]]", "[[.a.]]", r"\u00e9", r"\h", r"\p{L}", r"\2", r"\E", "(?i)", "(?-i)", "(?s)", "(?m)",
    "(?x)", "(?#c)", "(?", "(?<1>a)", "(*", "#", "|", r"\x{100}",
];

pub fn name(random: &mut Rng) -> String {
    (0..random.usize(1..=4))
        .map(|_| pick(random, WORDS))
        .collect()
}

pub fn pattern(random: &mut Rng) -> String {
    let flags = pick(random, &["", "", "", "", "(?i)"]);
    let start = pick(random, &["", "^", "^.*"]);
    let body = branches(random, 2);
    let end = pick(random, &["", "", "$", ".*$"]);
    format!("{flags}{start}{body}{end}")
}

fn pick(random: &mut Rng, choices: &[&'static str]) -> &'static str {
    choices[random.usize(..choices.len())]
}

/// `depth` is how many groups may still be nested.
fn branches(random: &mut Rng, depth: usize) -> String {
    let mut text = sequence(random, depth);
    while random.usize(..4) == 0 {
        text += "|";
        text += &sequence(random, depth);
    }
    text
}

fn sequence(random: &mut Rng, depth: usize) -> String {
    (0..random.usize(1..=2))
        .map(|_| item(random, depth))
        .collect()
}

fn item(random: &mut Rng, depth: usize) -> String {
    let atom = match random.usize(..25) {
        0 => return pick(random, ODDITIES).to_owned(),
        1..=2 => return pick(random, ANCHORS).to_owned(),
        3..=7 if depth > 0 => {
            let opening = pick(random, GROUP_OPENINGS);
            format!("{opening}{})", branches(random, depth - 1))
        }
        8..=11 => class(random),
        12..=17 => pick(random, ATOMS).to_owned(),
        _ => pick(random, WORDS).to_owned(),
    };
    match random.usize(..3) {
        0 => atom + pick(random, QUANTIFIERS),
        _ => atom,
    }
}

fn class(random: &mut Rng) -> String {
    let negation = pick(random, &["", "", "^"]);
    let members: String = (0..random.usize(1..=3))
        .map(|_| pick(random, CLASS_MEMBERS))
        .collect();
    format!("[{negation}{members}]")
}
