//! What the name of a queue says about its purpose.
//!
//! Some mistakes have the same shape as a sound design: two dead-letter queues behind one key may be
//! a mix-up, or a queue and its audit copy. Only the names tell them apart. A name never decides an
//! error.

/// Words that mark a queue in which failed messages come to rest.
const FAILURE_WORDS: &[&str] = &[
    "dead",
    "deadletter",
    "deadletters",
    "dl",
    "dlq",
    "dlx",
    "error",
    "errors",
    "failed",
    "failures",
    "parked",
    "parking",
    "parkinglot",
    "poison",
    "rejected",
    "unroutable",
    "unrouted",
];

/// Words that mark a queue in which failed messages wait for another try.
const RETRY_WORDS: &[&str] = &["backoff", "redelivery", "requeue", "retries", "retry"];

/// Words that mark a queue in which messages wait, for whatever reason.
const DELAY_WORDS: &[&str] = &["delay", "delayed", "wait", "waiting"];

/// Words that say nothing about whose queue it is.
const FILLER_WORDS: &[&str] = &["letter", "letters", "lot", "q", "queue"];

pub fn suggests_failures(name: &str) -> bool {
    has_one_of(name, FAILURE_WORDS)
}

pub fn suggests_audit(name: &str) -> bool {
    has_one_of(name, &["audit"])
}

pub fn suggests_retries(name: &str) -> bool {
    has_one_of(name, RETRY_WORDS)
}

pub fn suggests_waiting(name: &str) -> bool {
    has_one_of(name, DELAY_WORDS) || suggests_retries(name)
}

/// What is left of a name without the words for its purpose. `orders.queue`, `orders.retry` and
/// `dlq-orders` all have the stem `orders`.
pub fn stem(name: &str) -> Vec<String> {
    let lists = [FAILURE_WORDS, RETRY_WORDS, DELAY_WORDS, FILLER_WORDS];
    let mut words = words(name);
    words.retain(|word| !lists.iter().any(|list| list.contains(&word.as_str())));
    words
}

fn has_one_of(name: &str, list: &[&str]) -> bool {
    words(name).iter().any(|word| list.contains(&word.as_str()))
}

/// The words of a name in lower case. Punctuation ends a word, and so does a capital in `camelCase`.
fn words(name: &str) -> Vec<String> {
    let mut spaced = String::with_capacity(name.len());
    let mut follows_lower_case = false;
    for character in name.chars() {
        if follows_lower_case && character.is_uppercase() {
            spaced.push(' ');
        }
        spaced.extend(character.to_lowercase());
        follows_lower_case = character.is_lowercase();
    }
    spaced
        .split(|character: char| !character.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_owned)
        .collect()
}
