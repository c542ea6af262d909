//! Parses a pattern by the rules of PCRE 8. Classes and escaped bytes are in `class.rs`.

use super::{
    byte_set::ByteSet,
    tree::{Anchor, Expect, Node, Repeat},
};
use std::collections::HashSet;

/// PCRE refuses a larger number in `{}`.
const MAX_REPEAT: usize = 65_535;

const MAX_GROUP_NAME: usize = 32;

/// This bounds the recursion of all code that walks a pattern.
const MAX_NESTING: usize = 40;

/// From `\8` on, PCRE reads some numbers as characters.
pub const MAX_BACKREFERENCE: usize = 7;

/// Why a pattern cannot be run.
#[derive(Clone, Copy)]
pub enum Unreadable {
    /// The broker refuses it.
    Refused,
    /// It has syntax that is not covered here. The broker may take it or refuse it.
    NotCovered,
}

pub type Parsed<T> = Result<T, Unreadable>;

/// What `(?i)`, `(?m)` and `(?s)` switch on, up to the end of the group that they stand in.
#[derive(Clone, Copy, Default)]
pub struct Flags {
    pub ignores_case: bool,
    is_multiline: bool,
    dot_takes_newline: bool,
}

/// What a quantifier would apply to at this point of a sequence.
#[derive(Clone, Copy)]
enum Repeatable {
    LastItem,
    Nothing,
    /// PCRE has special rules here, as after a lookahead.
    NotCovered,
}

#[derive(Default)]
pub struct Parser<'p> {
    /// The part of the pattern that has not been read.
    pub rest: &'p [u8],
    pub flags: Flags,
    nesting: usize,
    lookbehind_nesting: usize,
    groups_opened: usize,
    closed_groups: HashSet<usize>,
    group_names: HashSet<&'p [u8]>,
    /// The highest number in a backreference that stands before the end of its group.
    early_reference: Option<usize>,
}

pub fn parse(pattern: &str) -> Parsed<Node> {
    // PCRE reads a pattern only up to a zero byte.
    if pattern.contains('\0') {
        return Err(Unreadable::NotCovered);
    }
    let mut parser = Parser {
        rest: pattern.as_bytes(),
        ..Parser::default()
    };
    let branches = parser.branches()?;
    let has_stray_parenthesis = !parser.rest.is_empty();
    match parser.early_reference {
        _ if has_stray_parenthesis => Err(Unreadable::Refused),
        Some(number) if number > parser.groups_opened => Err(Unreadable::Refused),
        Some(_) => Err(Unreadable::NotCovered),
        None => Ok(Node::Alternatives(branches)),
    }
}

/// PCRE 8 can wrongly stop backtracking into a repeat that stands before an atomic group which may
/// be empty, so that `a*(b)?+a` does not match `aa`. It makes no group of `b*+`.
fn atomic(body: Node) -> Parsed<Node> {
    let repeats_one_byte = matches!(
        &body,
        Node::Repeat(_, item) if matches!(**item, Node::Literal { .. } | Node::Class(_))
    );
    if body.may_be_empty() && !repeats_one_byte {
        return Err(Unreadable::NotCovered);
    }
    Ok(Node::Atomic(Box::new(body)))
}

impl<'p> Parser<'p> {
    /// The next byte, where the pattern must not end.
    pub fn take(&mut self) -> Parsed<u8> {
        let (&byte, rest) = self.rest.split_first().ok_or(Unreadable::Refused)?;
        self.rest = rest;
        Ok(byte)
    }

    /// Passes over `text` if it comes next.
    pub fn skip(&mut self, text: &str) -> bool {
        let rest = self.rest.strip_prefix(text.as_bytes());
        self.rest = rest.unwrap_or(self.rest);
        rest.is_some()
    }

    pub fn take_while(&mut self, is_wanted: impl Fn(&u8) -> bool) -> &'p [u8] {
        let length = self.rest.iter().take_while(|byte| is_wanted(byte)).count();
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest;
        taken
    }

    /// `set`, with the other case of its letters if case is ignored here.
    pub fn cased(&self, set: ByteSet) -> ByteSet {
        if self.flags.ignores_case {
            set.in_both_cases()
        } else {
            set
        }
    }

    /// Reads up to a `)` or the end of the pattern.
    fn branches(&mut self) -> Parsed<Vec<Node>> {
        let mut branches = vec![self.sequence()?];
        while self.skip("|") {
            branches.push(self.sequence()?);
        }
        Ok(branches)
    }

    fn sequence(&mut self) -> Parsed<Node> {
        let mut items = Vec::new();
        let mut repeatable = Repeatable::Nothing;
        while !matches!(self.rest, [] | [b'|' | b')', ..]) {
            if let Some(repeat) = self.quantifier()? {
                let body = match repeatable {
                    Repeatable::LastItem => items.pop().ok_or(Unreadable::Refused)?,
                    Repeatable::Nothing => return Err(Unreadable::Refused),
                    Repeatable::NotCovered => return Err(Unreadable::NotCovered),
                };
                items.push(self.repeated(body, repeat)?);
                repeatable = Repeatable::Nothing;
            } else {
                repeatable = self.add_items(&mut items)?;
            }
        }
        Ok(Node::Sequence(items))
    }

    /// Reads one piece of syntax. Most give one item, but a quotation gives many and a comment none.
    fn add_items(&mut self, items: &mut Vec<Node>) -> Parsed<Repeatable> {
        if self.skip("(?#") {
            self.take_while(|&byte| byte != b')');
            self.take()?;
            return Ok(Repeatable::NotCovered);
        }
        if self.skip(r"\E") {
            return Ok(Repeatable::NotCovered);
        }
        if self.skip(r"\Q") {
            let mut repeatable = Repeatable::NotCovered;
            while !self.rest.is_empty() && !self.skip(r"\E") {
                let byte = self.take()?;
                items.push(self.literal(byte));
                repeatable = Repeatable::LastItem;
            }
            return Ok(repeatable);
        }
        let Some(item) = self.item()? else {
            return Ok(Repeatable::Nothing);
        };
        let repeatable = match item {
            Node::Anchor(_) => Repeatable::Nothing,
            Node::Look(..) => Repeatable::NotCovered,
            _ => Repeatable::LastItem,
        };
        items.push(item);
        Ok(repeatable)
    }

    /// `None` for a setting of flags, such as `(?i)`.
    fn item(&mut self) -> Parsed<Option<Node>> {
        Ok(Some(match self.take()? {
            b'(' => return self.group(),
            b'[' => Node::Class(self.class()?),
            b'\\' => self.escape()?,
            b'.' if self.flags.dot_takes_newline => Node::Class(ByteSet::default().complement()),
            b'.' => Node::Class(ByteSet::of(b'\n').complement()),
            b'^' if self.flags.is_multiline => Node::Anchor(Anchor::LineStart),
            b'^' => Node::Anchor(Anchor::Start),
            b'$' if self.flags.is_multiline => Node::Anchor(Anchor::LineEnd),
            b'$' => Node::Anchor(Anchor::EndOrFinalNewline),
            byte => self.literal(byte),
        }))
    }

    fn literal(&self, byte: u8) -> Node {
        let accepted = self.cased(ByteSet::of(byte));
        Node::Literal { byte, accepted }
    }

    /// Reads what follows a backslash outside a class.
    fn escape(&mut self) -> Parsed<Node> {
        Ok(match self.take()? {
            b'A' => Node::Anchor(Anchor::Start),
            b'z' => Node::Anchor(Anchor::End),
            b'Z' => Node::Anchor(Anchor::EndOrFinalNewline),
            b'b' => Node::Anchor(Anchor::WordBoundary),
            b'B' => Node::Anchor(Anchor::NoWordBoundary),
            digit @ b'1'..=b'9' => self.backreference(usize::from(digit - b'0'))?,
            letter => match ByteSet::of_escape(letter) {
                Some(set) => Node::Class(set),
                None => {
                    let byte = self.escaped_byte(letter)?;
                    self.literal(byte)
                }
            },
        })
    }

    fn backreference(&mut self, number: usize) -> Parsed<Node> {
        let has_more_digits = self.rest.first().is_some_and(u8::is_ascii_digit);
        if number > MAX_BACKREFERENCE || has_more_digits || self.flags.ignores_case {
            return Err(Unreadable::NotCovered);
        }
        if !self.closed_groups.contains(&number) {
            self.early_reference = self.early_reference.max(Some(number));
        }
        Ok(Node::Backreference(number))
    }

    /// Reads `*`, `+`, `?` or `{2,5}`, if one comes next.
    fn quantifier(&mut self) -> Parsed<Option<Repeat>> {
        let between = |min, max| Repeat {
            min,
            max,
            is_lazy: false,
        };
        if self.skip("*") {
            return Ok(Some(between(0, None)));
        } else if self.skip("+") {
            return Ok(Some(between(1, None)));
        } else if self.skip("?") {
            return Ok(Some(between(0, Some(1))));
        }
        let start = self.rest;
        if !self.skip("{") {
            return Ok(None);
        }
        let min = self.number();
        let max = if self.skip(",") { self.number() } else { min };
        match (min, self.skip("}")) {
            (Some(min), true) if (min..=MAX_REPEAT).contains(&max.unwrap_or(min)) => {
                Ok(Some(between(min, max)))
            }
            (Some(_), true) => Err(Unreadable::Refused),
            // Whether `{,3}` is a quantifier depends on the version of Erlang.
            (None, true) if max.is_some() => Err(Unreadable::NotCovered),
            // Any other brace is an ordinary character.
            _ => {
                self.rest = start;
                Ok(None)
            }
        }
    }

    fn number(&mut self) -> Option<usize> {
        self.take_while(u8::is_ascii_digit)
            .iter()
            .map(|digit| usize::from(digit - b'0'))
            .reduce(|number, digit| number.saturating_mul(10).saturating_add(digit))
    }

    /// Reads the `?` that makes a quantifier lazy, or the `+` that makes it possessive.
    fn repeated(&mut self, body: Node, mut repeat: Repeat) -> Parsed<Node> {
        let is_possessive = self.skip("+");
        repeat.is_lazy = !is_possessive && self.skip("?");
        // In a lookbehind, whether PCRE finds these to have a fixed length depends on the body.
        if self.lookbehind_nesting > 0 && (is_possessive || repeat.max == Some(0)) {
            return Err(Unreadable::NotCovered);
        }
        let node = Node::Repeat(repeat, Box::new(body));
        if is_possessive {
            atomic(node)
        } else {
            Ok(node)
        }
    }

    /// Reads what follows a `(`. `None` for a setting of flags.
    fn group(&mut self) -> Parsed<Option<Node>> {
        let is_verb =
            matches!(self.rest, [b'*', next, ..] if next.is_ascii_alphabetic() || *next == b':');
        if is_verb {
            return Err(Unreadable::NotCovered);
        }
        let node = if !self.skip("?") {
            self.capture()?
        } else if self.skip("=") {
            Node::Look(Expect::Match, self.body()?)
        } else if self.skip("!") {
            Node::Look(Expect::NoMatch, self.body()?)
        } else if self.skip("<=") {
            self.lookbehind(Expect::Match)?
        } else if self.skip("<!") {
            self.lookbehind(Expect::NoMatch)?
        } else if self.skip(">") {
            atomic(*self.body()?)?
        } else if self.skip("<") || self.skip("P<") {
            self.named_capture(">")?
        } else if self.skip("'") {
            self.named_capture("'")?
        } else {
            return self.group_with_flags();
        };
        Ok(Some(node))
    }

    /// Reads the rest of `(?i)`, `(?i:...)` or `(?:...)`.
    fn group_with_flags(&mut self) -> Parsed<Option<Node>> {
        let outer = self.flags;
        let mut is_on = true;
        loop {
            match self.take()? {
                b'i' => self.flags.ignores_case = is_on,
                b'm' => self.flags.is_multiline = is_on,
                b's' => self.flags.dot_takes_newline = is_on,
                b'-' if is_on => is_on = false,
                b')' => return Ok(None),
                b':' => break,
                b'*' | b'.' | b'?' | b'[' | b'\\' => return Err(Unreadable::Refused),
                _ => return Err(Unreadable::NotCovered),
            }
        }
        let body = self.body()?;
        self.flags = outer;
        Ok(Some(*body))
    }

    fn named_capture(&mut self, terminator: &str) -> Parsed<Node> {
        let name = self.take_while(|&byte| byte.is_ascii_alphanumeric() || byte == b'_');
        if name.is_empty() || self.rest.first().is_some_and(|byte| !byte.is_ascii()) {
            return Err(Unreadable::NotCovered);
        }
        let is_valid = !name[0].is_ascii_digit() && name.len() <= MAX_GROUP_NAME;
        if !is_valid || !self.skip(terminator) || !self.group_names.insert(name) {
            return Err(Unreadable::Refused);
        }
        self.capture()
    }

    fn capture(&mut self) -> Parsed<Node> {
        self.groups_opened += 1;
        let number = self.groups_opened;
        let body = self.body()?;
        self.closed_groups.insert(number);
        Ok(Node::Capture(number, body))
    }

    /// The branches of a lookbehind may differ in length, but each must have a fixed one.
    fn lookbehind(&mut self, expect: Expect) -> Parsed<Node> {
        self.lookbehind_nesting += 1;
        let mut branches = Vec::new();
        for branch in self.branches_of_group()? {
            let length = branch.fixed_length().ok_or(Unreadable::Refused)?;
            branches.push(Node::Sequence(vec![Node::StepBack(length), branch]));
        }
        self.lookbehind_nesting -= 1;
        Ok(Node::Look(expect, Box::new(Node::Alternatives(branches))))
    }

    fn body(&mut self) -> Parsed<Box<Node>> {
        Ok(Box::new(Node::Alternatives(self.branches_of_group()?)))
    }

    /// Reads up to and including the `)` of a group.
    fn branches_of_group(&mut self) -> Parsed<Vec<Node>> {
        if self.nesting == MAX_NESTING {
            return Err(Unreadable::NotCovered);
        }
        let outer = self.flags;
        self.nesting += 1;
        let branches = self.branches()?;
        self.take()?;
        self.nesting -= 1;
        self.flags = outer;
        Ok(branches)
    }
}
