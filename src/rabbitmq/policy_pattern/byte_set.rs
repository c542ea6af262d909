//! Sets of bytes, and the named sets of Erlang's PCRE.
//!
//! Erlang takes each byte for a Latin-1 character. The first byte of `é` in UTF-8 is therefore a
//! letter, and its second byte is punctuation.

use std::ops::RangeInclusive;

#[derive(Clone, Copy, Default)]
pub struct ByteSet {
    /// One bit for each byte.
    bits: [u64; 4],
}

impl ByteSet {
    pub fn of(byte: u8) -> ByteSet {
        ByteSet::range(byte..=byte)
    }

    pub fn range(bytes: RangeInclusive<u8>) -> ByteSet {
        let mut set = ByteSet::default();
        for byte in bytes {
            set.insert(byte);
        }
        set
    }

    /// The set of an escape such as `\d`, by its letter.
    pub fn of_escape(letter: u8) -> Option<ByteSet> {
        let set = match letter.to_ascii_lowercase() {
            b'd' => ByteSet::named(b"digit")?,
            b's' => ByteSet::named(b"space")?,
            b'w' => ByteSet::named(b"word")?,
            _ => return None,
        };
        if letter.is_ascii_uppercase() {
            Some(set.complement())
        } else {
            Some(set)
        }
    }

    /// The set of a POSIX class such as `[:digit:]`, by its name.
    pub fn named(name: &[u8]) -> Option<ByteSet> {
        let is_member: fn(u8) -> bool = match name {
            b"alnum" => |byte| is_letter(byte) || byte.is_ascii_digit(),
            b"alpha" => is_letter,
            // PCRE takes this for the printable and the control characters, which is all of Latin-1.
            b"ascii" => |_| true,
            b"blank" => |byte| matches!(byte, b' ' | b'\t'),
            b"cntrl" => |byte| char::from(byte).is_control(),
            b"digit" => |byte| byte.is_ascii_digit(),
            b"graph" => is_graphic,
            b"lower" => |byte| is_letter(byte) && !is_upper_case(byte),
            b"print" => |byte| is_graphic(byte) || byte == b' ',
            b"punct" => |byte| is_graphic(byte) && !is_letter(byte) && !byte.is_ascii_digit(),
            b"space" => |byte| matches!(byte, b' ' | b'\t'..=b'\r'),
            b"upper" => is_upper_case,
            b"word" => is_word,
            b"xdigit" => |byte| byte.is_ascii_hexdigit(),
            _ => return None,
        };
        let mut set = ByteSet::default();
        for byte in (0..=u8::MAX).filter(|&byte| is_member(byte)) {
            set.insert(byte);
        }
        Some(set)
    }

    pub fn contains(&self, byte: u8) -> bool {
        self.bits[usize::from(byte / 64)] & (1 << (byte % 64)) != 0
    }

    pub fn add(&mut self, other: ByteSet) {
        for (bits, more) in self.bits.iter_mut().zip(other.bits) {
            *bits |= more;
        }
    }

    pub fn complement(self) -> ByteSet {
        ByteSet {
            bits: self.bits.map(|bits| !bits),
        }
    }

    /// The set with each of its letters in upper and in lower case.
    pub fn in_both_cases(mut self) -> ByteSet {
        for upper in (0..=u8::MAX).filter(|&byte| is_upper_case(byte)) {
            let lower = upper + (b'a' - b'A');
            if self.contains(upper) || self.contains(lower) {
                self.insert(upper);
                self.insert(lower);
            }
        }
        self
    }

    fn insert(&mut self, byte: u8) {
        self.bits[usize::from(byte / 64)] |= 1 << (byte % 64);
    }
}

/// Whether `\w` matches the byte.
pub fn is_word(byte: u8) -> bool {
    is_letter(byte) || byte.is_ascii_digit() || byte == b'_'
}

fn is_letter(byte: u8) -> bool {
    char::from(byte).is_alphabetic()
}

fn is_upper_case(byte: u8) -> bool {
    char::from(byte).is_uppercase()
}

fn is_graphic(byte: u8) -> bool {
    byte != b' ' && !char::from(byte).is_control()
}
