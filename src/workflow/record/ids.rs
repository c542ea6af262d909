//! Finds the ids in a name or a key, and puts a fixed example in their place.

use uuid::Uuid;

const UUID_BYTES: usize = 36;
const EXAMPLE_UUID: &str = "00000000-0000-0000-0000-000000000000";
pub const EXAMPLE_ID: &str = "0";

/// From this length on, hex is an id even if it has only letters or only digits.
const MIN_LONG_ID: usize = 8;
/// From this length on, hex that has a digit is an id. Shorter ones are words such as `b2b`.
const MIN_HEX_ID: usize = 6;
/// From this length on, digits that follow letters are an id. Fewer are part of a word, as in `v2`
/// or `iso8601`.
const MIN_TRAILING_DIGITS: usize = 5;

/// Which ids are replaced. Each kind includes those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ids {
    Uuids,
    /// Digits or hex so long that a program is likely to have made them up.
    Long,
    /// Also those that a person may have chosen, such as the number of a shard.
    All,
}

impl Ids {
    /// `None` if `text` has no such id.
    pub fn replace_in(self, text: &str) -> Option<String> {
        let mut example = String::new();
        let mut has_id = false;
        let mut rest = text;
        while let Some(start) = find_uuid(rest) {
            self.replace_runs(&rest[..start], &mut example);
            example.push_str(EXAMPLE_UUID);
            rest = &rest[start + UUID_BYTES..];
            has_id = true;
        }
        has_id |= self.replace_runs(rest, &mut example);
        has_id.then_some(example)
    }

    pub fn example_of(self, text: &str) -> String {
        self.replace_in(text).unwrap_or_else(|| text.to_owned())
    }

    /// Appends `text` to `example`, and says whether a run of digits or hex was replaced.
    fn replace_runs(self, text: &str, example: &mut String) -> bool {
        if self == Ids::Uuids {
            example.push_str(text);
            return false;
        }
        let is_separator = |c: char| !c.is_alphanumeric();
        let mut has_id = false;
        for piece in text.split_inclusive(is_separator) {
            let run = piece.trim_end_matches(is_separator);
            match self.start_of_id(run) {
                Some(start) => {
                    example.extend([&run[..start], EXAMPLE_ID, &piece[run.len()..]]);
                    has_id = true;
                }
                None => example.push_str(piece),
            }
        }
        has_id
    }

    /// Where the id starts with which a run of letters and digits ends.
    fn start_of_id(self, run: &str) -> Option<usize> {
        let is_hex = run.bytes().all(|byte| byte.is_ascii_hexdigit());
        let trailing_digits = run.bytes().rev().take_while(u8::is_ascii_digit).count();
        let is_number = trailing_digits > 0 && trailing_digits == run.len();
        let is_short_hex =
            is_hex && run.len() >= MIN_HEX_ID && run.bytes().any(|byte| byte.is_ascii_digit());
        let min_trailing_digits = if self == Ids::All {
            MIN_TRAILING_DIGITS
        } else {
            MIN_LONG_ID
        };
        if (is_hex && run.len() >= MIN_LONG_ID) || (self == Ids::All && (is_number || is_short_hex))
        {
            Some(0)
        } else if trailing_digits >= min_trailing_digits {
            Some(run.len() - trailing_digits)
        } else {
            None
        }
    }
}

fn find_uuid(text: &str) -> Option<usize> {
    const FIRST_HYPHEN: usize = 8;
    let mut windows = text.as_bytes().windows(UUID_BYTES);
    windows.position(|window| window[FIRST_HYPHEN] == b'-' && Uuid::try_parse_ascii(window).is_ok())
}
