//! The part of the parser that reads classes such as `[a-z\d]`, and escaped bytes.

use super::{
    byte_set::ByteSet,
    parse::{Parsed, Parser, Unreadable},
};

/// One member of a class. Only a byte can be an end of a range.
enum Member {
    Byte(u8),
    Set(ByteSet),
}

impl Parser<'_> {
    /// Reads what follows a `[`.
    pub fn class(&mut self) -> Parsed<ByteSet> {
        // These two are word boundaries.
        if self.skip("[:<:]]") || self.skip("[:>:]]") {
            return Err(Unreadable::NotCovered);
        }
        // `[:digit:]` must stand inside a class.
        if posix_name(self.rest).is_some() {
            return Err(Unreadable::Refused);
        }
        let is_negated = self.skip("^");
        // As the first member, `]` does not close the class.
        let mut set = self.member_or_range()?;
        while !self.skip("]") {
            set.add(self.member_or_range()?);
        }
        Ok(if is_negated { set.complement() } else { set })
    }

    /// The byte for which a backslash and `first` stand.
    pub fn escaped_byte(&mut self, first: u8) -> Parsed<u8> {
        match first {
            b'a' => Ok(0x07),
            b'e' => Ok(0x1b),
            b'f' => Ok(0x0c),
            b'n' => Ok(b'\n'),
            b'r' => Ok(b'\r'),
            b't' => Ok(b'\t'),
            b'x' if self.skip("{") => self.hexadecimal_in_braces(),
            b'x' => Ok(self.two_digits(16)),
            b'0' => Ok(self.two_digits(8)),
            b'l' | b'L' | b'u' | b'U' => Err(Unreadable::Refused),
            // These letters have no meaning, and PCRE 8 takes each for itself.
            b'i' | b'j' | b'm' | b'q' | b'y' | b'F' | b'I' | b'J' | b'M' | b'O' | b'T' | b'Y' => {
                Ok(first)
            }
            _ if first.is_ascii_alphanumeric() => Err(Unreadable::NotCovered),
            _ => Ok(first),
        }
    }

    /// Reads at most two digits. With none, the number is 0.
    fn two_digits(&mut self, radix: u8) -> u8 {
        let mut number = 0;
        for _ in 0..2 {
            if let Some((&next, rest)) = self.rest.split_first()
                && let Some(digit) = char::from(next).to_digit(radix.into())
            {
                number = number * radix + digit as u8;
                self.rest = rest;
            }
        }
        number
    }

    fn hexadecimal_in_braces(&mut self) -> Parsed<u8> {
        let digits = String::from_utf8_lossy(self.take_while(u8::is_ascii_hexdigit));
        if digits.is_empty() || !self.skip("}") {
            return Err(Unreadable::NotCovered);
        }
        u8::from_str_radix(&digits, 16).map_err(|_| Unreadable::Refused)
    }

    fn member_or_range(&mut self) -> Parsed<ByteSet> {
        let first = match self.member()? {
            Member::Set(set) => return Ok(set),
            Member::Byte(byte) => byte,
        };
        if self.rest.starts_with(b"-]") || !self.skip("-") {
            return Ok(self.cased(ByteSet::of(first)));
        }
        match self.member()? {
            Member::Byte(last) if first <= last => Ok(self.cased(ByteSet::range(first..=last))),
            _ => Err(Unreadable::Refused),
        }
    }

    fn member(&mut self) -> Parsed<Member> {
        match self.take()? {
            b'[' => self.posix_class_or_bracket(),
            b'\\' if self.skip("b") => Ok(Member::Byte(0x08)),
            b'\\' => {
                let letter = self.take()?;
                match ByteSet::of_escape(letter) {
                    Some(set) => Ok(Member::Set(set)),
                    None => self.escaped_byte(letter).map(Member::Byte),
                }
            }
            byte => Ok(Member::Byte(byte)),
        }
    }

    /// Reads what follows a `[` inside a class.
    fn posix_class_or_bracket(&mut self) -> Parsed<Member> {
        let Some(written) = posix_name(self.rest) else {
            return Ok(Member::Byte(b'['));
        };
        // PCRE knows the forms `[.a.]` and `[=a=]` only to refuse them.
        if !self.skip(":") {
            return Err(Unreadable::Refused);
        }
        self.rest = &self.rest[written.len() + ":]".len()..];
        let negated = written.strip_prefix(b"^");
        let set = match negated.unwrap_or(written) {
            b"lower" | b"upper" if self.flags.ignores_case => ByteSet::named(b"alpha"),
            name => ByteSet::named(name),
        };
        let set = set.ok_or(Unreadable::Refused)?;
        match negated {
            Some(_) => Ok(Member::Set(set.complement())),
            None => Ok(Member::Set(set)),
        }
    }
}

/// The name, if the text after a `[` has the form `:name:]`, `.name.]` or `=name=]`.
fn posix_name(after_bracket: &[u8]) -> Option<&[u8]> {
    let [delimiter @ (b':' | b'.' | b'='), text @ ..] = after_bracket else {
        return None;
    };
    let mut length = 0;
    loop {
        match &text[length..] {
            [b'\\', b']' | b'\\', ..] => length += 2,
            [] | [b']', ..] => return None,
            [b'[', next, ..] if next == delimiter => return None,
            [last, b']', ..] if last == delimiter => return Some(&text[..length]),
            _ => length += 1,
        }
    }
}
