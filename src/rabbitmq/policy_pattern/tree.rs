//! A parsed pattern, and what can be told from it without a name.

use super::byte_set::ByteSet;

pub enum Node {
    /// One byte as it is written. `accepted` also has its other case where case is ignored.
    Literal {
        byte: u8,
        accepted: ByteSet,
    },
    /// One byte of a class, of an escape such as `\d`, or of `.`.
    Class(ByteSet),
    Anchor(Anchor),
    Sequence(Vec<Node>),
    /// The branches of a group, or of the whole pattern.
    Alternatives(Vec<Node>),
    /// A group with its number.
    Capture(usize, Box<Node>),
    /// The text that the group with this number has matched.
    Backreference(usize),
    Repeat(Repeat, Box<Node>),
    /// Once the body has matched, no other way of matching it is tried.
    Atomic(Box<Node>),
    /// A lookahead. A lookbehind is one whose branches each start with a [`Node::StepBack`].
    Look(Expect, Box<Node>),
    StepBack(usize),
}

#[derive(Clone, Copy)]
pub enum Anchor {
    Start,
    LineStart,
    End,
    EndOrFinalNewline,
    LineEnd,
    WordBoundary,
    NoWordBoundary,
}

#[derive(Clone, Copy)]
pub struct Repeat {
    pub min: usize,
    pub max: Option<usize>,
    pub is_lazy: bool,
}

/// What a lookahead or a lookbehind asks of its body.
#[derive(Clone, Copy)]
pub enum Expect {
    Match,
    NoMatch,
}

/// A name meets this if it holds one of the texts, apart from the case of ASCII letters.
pub struct RequiredText {
    /// In lower case, and none is empty.
    pub any_of: Vec<Vec<u8>>,
}

impl RequiredText {
    /// `None` for the empty text, which every name holds.
    pub fn of(text: &[u8]) -> Option<RequiredText> {
        if text.is_empty() {
            return None;
        }
        let any_of = vec![text.to_ascii_lowercase()];
        Some(RequiredText { any_of })
    }

    /// The length of the shortest text. The longer it is, the fewer names hold it.
    pub fn shortest(&self) -> usize {
        self.any_of.iter().map(Vec::len).min().unwrap_or(0)
    }
}

impl Node {
    /// How many bytes every match has, if PCRE takes that to be fixed, as a lookbehind needs.
    pub fn fixed_length(&self) -> Option<usize> {
        match self {
            Node::Literal { .. } | Node::Class(_) => Some(1),
            Node::Anchor(_) | Node::Look(..) | Node::StepBack(_) => Some(0),
            Node::Backreference(_) => None,
            Node::Capture(_, body) | Node::Atomic(body) => body.fixed_length(),
            Node::Sequence(items) => items.iter().try_fold(0_usize, |sum, item| {
                Some(sum.saturating_add(item.fixed_length()?))
            }),
            Node::Alternatives(branches) => {
                let mut lengths = branches.iter().map(Node::fixed_length);
                let first = lengths.next()??;
                lengths.all(|length| length == Some(first)).then_some(first)
            }
            Node::Repeat(repeat, body) if repeat.max == Some(repeat.min) => {
                Some(body.fixed_length()?.saturating_mul(repeat.min))
            }
            Node::Repeat(..) => None,
        }
    }

    pub fn may_be_empty(&self) -> bool {
        match self {
            Node::Literal { .. } | Node::Class(_) => false,
            Node::Anchor(_) | Node::Look(..) | Node::StepBack(_) | Node::Backreference(_) => true,
            Node::Capture(_, body) | Node::Atomic(body) => body.may_be_empty(),
            Node::Sequence(items) => items.iter().all(Node::may_be_empty),
            Node::Alternatives(branches) => branches.iter().any(Node::may_be_empty),
            Node::Repeat(repeat, body) => repeat.min == 0 || body.may_be_empty(),
        }
    }

    /// Conditions that every matching name meets. There may be none.
    pub fn required_texts(&self) -> Vec<RequiredText> {
        match self {
            Node::Literal { .. } => required_by_sequence(std::slice::from_ref(self)),
            Node::Sequence(items) => required_by_sequence(items),
            Node::Alternatives(branches) => required_by_alternatives(branches),
            Node::Capture(_, body) | Node::Atomic(body) | Node::Look(Expect::Match, body) => {
                body.required_texts()
            }
            Node::Repeat(repeat, body) if repeat.min > 0 => body.required_texts(),
            _ => Vec::new(),
        }
    }
}

/// Each run of literal bytes, and whatever the other items require.
fn required_by_sequence(items: &[Node]) -> Vec<RequiredText> {
    let mut required = Vec::new();
    let mut run = Vec::new();
    for item in items {
        if let Node::Literal { byte, accepted } = item {
            let has_latin_1_twin = !byte.is_ascii() && accepted.contains(byte ^ (b'a' - b'A'));
            if !has_latin_1_twin {
                run.push(*byte);
                continue;
            }
        } else {
            required.extend(item.required_texts());
        }
        required.extend(RequiredText::of(&run));
        run.clear();
    }
    required.extend(RequiredText::of(&run));
    required
}

/// One condition, made of the longest text of each branch.
fn required_by_alternatives(branches: &[Node]) -> Vec<RequiredText> {
    if let [only] = branches {
        return only.required_texts();
    }
    let mut any_of = Vec::new();
    for branch in branches {
        let required = branch.required_texts();
        match required.into_iter().max_by_key(RequiredText::shortest) {
            Some(longest) => any_of.extend(longest.any_of),
            None => return Vec::new(),
        }
    }
    vec![RequiredText { any_of }]
}
