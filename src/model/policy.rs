//! Which policy applies to an exchange or a queue.

use super::{Doubt, DoubtKind};
use crate::{
    series::Series,
    topology::{Policy, QueueType},
};
use fancy_regex::{BytesMode, Regex, RegexBuilder};
use std::{
    cmp::Reverse,
    collections::{HashMap, HashSet},
    sync::{
        OnceLock,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

const BACKTRACK_LIMIT: usize = 100_000;

/// A pattern that has hit the backtracking limit on this many names is not tried on more.
const MAX_RUNAWAYS: usize = 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Object {
    Exchange,
    Queue(Option<QueueType>),
}

pub struct Policies<'t> {
    /// Highest priority first.
    all: Vec<Compiled<'t>>,
    /// By the text that a name must start with, so that a policy for each queue does not cost queues times policies.
    by_prefix: HashMap<String, Vec<usize>>,
}

struct Compiled<'t> {
    policy: &'t Policy,
    regex: OnceLock<Result<Regex, fancy_regex::Error>>,
    runaways: AtomicUsize,
}

/// What became of the policies whose pattern and `apply-to` fit an object.
#[derive(Default)]
pub struct Selection<'t> {
    /// More than one is a tie.
    pub winners: Vec<&'t Policy>,
    pub shadowed: Vec<&'t Policy>,
    /// Would have won or tied, but for this key.
    pub disqualified: Vec<(&'t Policy, &'t str)>,
    /// Would win or tie if its pattern, which the model cannot evaluate, matches.
    pub unreadable: Vec<&'t Policy>,
}

/// A setting under each policy that might win.
pub struct Resolved<'t, T> {
    pub selection: Selection<'t>,
    pub operator: Selection<'t>,
    /// Never empty. Each with whether it rests on an unreadable pattern; those that do not come first.
    options: Vec<(T, bool)>,
}

impl<'t> Policies<'t> {
    /// A later policy replaces an earlier one of the same name.
    pub fn new(policies: &'t [Policy]) -> Policies<'t> {
        let mut names = HashSet::new();
        let mut kept: Vec<_> = policies.iter().rev().filter(|policy| names.insert(&policy.name)).collect();
        kept.sort_by_key(|policy| (Reverse(policy.priority), &policy.name));
        let mut by_prefix = HashMap::<_, Vec<_>>::new();
        for (position, policy) in kept.iter().enumerate() {
            by_prefix.entry(prefix(&policy.pattern)).or_default().push(position);
        }
        let compiled = |policy| Compiled { policy, regex: OnceLock::new(), runaways: AtomicUsize::new(0) };
        Policies { all: kept.into_iter().map(compiled).collect(), by_prefix }
    }

    pub fn select(&self, name: &str, object: Object, series: Series) -> Selection<'t> {
        let mut selection = Selection::default();
        if self.all.is_empty() {
            return selection;
        }
        let prefixes = (0..=name.len().min(255)).filter_map(|length| self.by_prefix.get(name.get(..length)?));
        let mut candidates: Vec<_> = prefixes.flatten().collect();
        candidates.sort_unstable();
        for compiled in candidates.into_iter().map(|&position| &self.all[position]) {
            let policy = compiled.policy;
            if !applies_to(policy, object) {
                continue;
            }
            let beaten = selection.winners.first().is_some_and(|winner| winner.priority > policy.priority);
            let unsupported = policy.definition.keys().find(|key| disqualifies(key, object, series));
            match (compiled.matches(name), unsupported, beaten) {
                (Some(true), None, false) => selection.winners.push(policy),
                (Some(true), None, true) => selection.shadowed.push(policy),
                (Some(true), Some(key), false) => selection.disqualified.push((policy, key)),
                (None, None, false) => selection.unreadable.push(policy),
                _ => {}
            }
        }
        selection
    }
}

impl Compiled<'_> {
    fn matches(&self, name: &str) -> Option<bool> {
        let regex = self.regex.get_or_init(|| compile(&self.policy.pattern)).as_ref().ok()?;
        if self.runaways.load(Relaxed) >= MAX_RUNAWAYS || is_dialect(&self.policy.pattern) {
            return None;
        }
        let matched = regex.is_match(name.as_bytes()).ok();
        self.runaways.fetch_add(usize::from(matched.is_none()), Relaxed);
        matched
    }
}

impl<'t, T> Resolved<'t, T> {
    pub fn new(
        selection: Selection<'t>,
        operator: Selection<'t>,
        under: impl Fn(Option<&'t Policy>, Option<&'t Policy>) -> T,
    ) -> Resolved<'t, T> {
        let mut options = Vec::new();
        for (policy, guessed) in selection.possible() {
            options.extend(operator.possible().map(|(operator, too)| (under(policy, operator), guessed || too)));
        }
        options.sort_by_key(|(_, guessed)| *guessed);
        Resolved { selection, operator, options }
    }

    /// The options that do not rest on an unreadable pattern. More than one is a tie.
    pub fn options(&self) -> impl Iterator<Item = &T> {
        self.options.iter().filter(|(_, guessed)| !guessed).map(|(option, _)| option)
    }

    pub fn first(&self) -> &T {
        &self.options[0].0
    }

    /// The `aspect`, if it is the same whichever policy wins.
    pub fn agreed<A: PartialEq>(&self, subject: &str, aspect: impl Fn(&T) -> A) -> Result<A, Doubt> {
        let first = aspect(self.first());
        let Some((_, guessed)) = self.options[1..].iter().find(|(option, _)| aspect(option) != first) else {
            return Ok(first);
        };
        let both = [&self.selection, &self.operator].into_iter();
        let (kind, policies): (_, Vec<_>) = match guessed {
            true if both.clone().any(Selection::may_tie) => {
                (DoubtKind::Chance, both.flat_map(|s| &s.unreadable).take(1).collect())
            }
            true => (DoubtKind::Ignorance, both.flat_map(|selection| &selection.unreadable).take(1).collect()),
            false => (DoubtKind::Chance, both.filter(|s| s.winners.len() > 1).flat_map(|s| &s.winners).collect()),
        };
        let names = super::some_of(&policies.iter().map(|policy| &policy.name).collect::<Vec<_>>());
        let reason = match guessed {
            true => format!("routeproof cannot evaluate the pattern of policy {names}, which may apply to {subject}"),
            false => format!("policies {names} tie on {subject}, and RabbitMQ picks one of them arbitrarily"),
        };
        Err(Doubt { kind, reason, line: policies.first().map_or(0, |policy| policy.line) })
    }
}

impl<'t> Selection<'t> {
    /// Whether a policy with an unreadable pattern has the priority of another that may win.
    fn may_tie(&self) -> bool {
        let rivals = || self.winners.iter().chain(&self.unreadable);
        self.unreadable.iter().any(|policy| rivals().filter(|rival| rival.priority == policy.priority).count() > 1)
    }

    fn possible(&self) -> impl Iterator<Item = (Option<&'t Policy>, bool)> {
        let none = self.winners.is_empty().then_some((None, false));
        let winners = self.winners.iter().map(|policy| (Some(*policy), false));
        none.into_iter().chain(winners).chain(self.unreadable.iter().map(|policy| (Some(*policy), true)))
    }
}

fn applies_to(policy: &Policy, object: Object) -> bool {
    match policy.apply_to.as_str() {
        "all" => true,
        "exchanges" => object == Object::Exchange,
        "queues" => object != Object::Exchange,
        "classic_queues" => object == Object::Queue(Some(QueueType::Classic)),
        "quorum_queues" => object == Object::Queue(Some(QueueType::Quorum)),
        "streams" => object == Object::Queue(Some(QueueType::Stream)),
        _ => false,
    }
}

/// Whether a policy that has this key is passed over, whole, for such an object.
pub fn disqualifies(key: &str, object: Object, series: Series) -> bool {
    let Object::Queue(Some(kind)) = object else { return false };
    let classic_only = key.starts_with("ha-") || matches!(key, "queue-mode" | "queue-master-locator");
    let quorum_only = key.starts_with("max-in-memory-")
        || matches!(key, "delivery-limit" | "dead-letter-strategy" | "target-group-size");
    let stream_only = matches!(key, "max-age" | "initial-cluster-size" | "stream-max-segment-size-bytes");
    match kind {
        QueueType::Classic => quorum_only || stream_only || key == "queue-leader-locator" && series < Series(4, 0),
        QueueType::Quorum => classic_only || stream_only,
        QueueType::Stream => {
            let sheds = matches!(key, "max-length" | "message-ttl" | "expires" | "overflow");
            classic_only || quorum_only || sheds || key.starts_with("dead-letter-")
        }
    }
}

/// Text that every name which `pattern` matches must start with.
fn prefix(pattern: &str) -> String {
    let mut text = String::new();
    let mut rest = pattern.strip_prefix('^').filter(|_| !pattern.contains('|')).unwrap_or_default().chars();
    while let Some(c) = rest.next().filter(|_| text.len() < 255) {
        match (c, rest.clone().next()) {
            ('\\', Some('.' | '-')) => text.extend(rest.next()),
            _ if c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | ':' | '/') => text.push(c),
            ('$' | '.' | '[', _) => break,
            // Whatever this is, it may make the last character optional.
            _ => {
                text.pop();
                break;
            }
        }
    }
    text
}

/// Whether `pattern` has syntax that PCRE and this regex engine both accept, and read differently.
fn is_dialect(pattern: &str) -> bool {
    ["\\h", "\\H", "\\v", "\\u", "\\U", "\\p", "\\P", "{,", "\\b{"].iter().any(|syntax| pattern.contains(syntax))
}

/// Compiles a PCRE pattern to match bytes, as the broker does.
pub fn compile(pattern: &str) -> Result<Regex, fancy_regex::Error> {
    let mut text = String::new();
    let mut bytes = pattern.bytes().peekable();
    let (mut quoted, mut class_from) = (false, None);
    let escaped = |byte: u8| format!("\\x{byte:02x}");
    while let Some(byte) = bytes.next() {
        match (byte, bytes.peek().copied()) {
            (b'\\', Some(b'E')) => quoted = bytes.next().is_none(),
            _ if quoted || !byte.is_ascii() => text.push_str(&escaped(byte)),
            (b'\\', Some(b'Q')) => quoted = bytes.next().is_some(),
            (b'\\', Some(next)) if next.is_ascii_alphanumeric() => text.push('\\'),
            (b'\\', Some(_)) => text.extend(bytes.next().map(escaped)),
            (b'[', Some(b':')) if class_from.is_some() => {
                text.push('[');
                text.extend(bytes.by_ref().take_while(|byte| *byte != b']').map(char::from).chain([']']));
            }
            // Inside a class PCRE has no nesting and no set operations.
            (b'[' | b'&' | b'~', _) | (b'-', Some(b'-')) if class_from.is_some() => text.push_str(&escaped(byte)),
            (b'[', _) => {
                text.push('[');
                text.extend(bytes.next_if_eq(&b'^').map(char::from));
                class_from = Some(text.len());
            }
            (b']', _) if class_from == Some(text.len()) => text.push_str(&escaped(byte)),
            _ => {
                class_from = class_from.filter(|_| byte != b']');
                text.push(char::from(byte));
            }
        }
    }
    RegexBuilder::new(&text).bytes_mode(BytesMode::Ascii).backtrack_limit(BACKTRACK_LIMIT).build()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_are_read_as_pcre_over_bytes() {
        for (pattern, name, expected) in [
            (r"^\Qa.b\E$", "a.b", true),
            (r"^\Qa.b\E$", "a-b", false),
            (r"^[é]$", "é", false),
            (r"^[é]{2}$", "é", true),
            (r"^\w+$", "é", false),
            (r"^[[a]+$", "[a", true),
            (r"^[a&&b]$", "&", true),
            (r"^[]a]$", "]", true),
            (r"^[[:digit:]x]+$", "1x", true),
            (r"^\<a\>$", "<a>", true),
            (r"(?i)^ORDERS\.", "orders.eu", true),
            (r"^a\\d$", r"a\d", true),
        ] {
            assert_eq!(compile(pattern).unwrap().is_match(name.as_bytes()).unwrap(), expected, "{pattern} on {name}");
        }
    }

    #[test]
    fn a_prefix_holds_only_what_every_match_starts_with() {
        for (pattern, expected) in
            [(r"^a\.b$", "a.b"), ("^ab?", "a"), ("^ab{0}", "a"), ("^a|b", ""), ("ab", ""), ("^a.*", "a")]
        {
            assert_eq!(prefix(pattern), expected, "{pattern}");
        }
    }
}
