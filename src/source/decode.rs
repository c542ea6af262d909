//! Turns a file's bytes into text, however an editor saved it.

pub(super) const BYTE_ORDER_MARK: char = '\u{feff}';

#[derive(Clone, Copy)]
pub enum Encoding {
    Utf8,
    Utf16LittleEndian,
    Utf16BigEndian,
    Utf32,
}

impl Encoding {
    /// Without a byte order mark, UTF-16 shows by the zero byte beside its first ASCII character.
    pub fn of(bytes: &[u8]) -> Encoding {
        match bytes {
            [0xFF, 0xFE, 0, 0, ..] | [0, 0, 0xFE, 0xFF, ..] => Encoding::Utf32,
            [0xFF, 0xFE, ..] | [1..=0x7F, 0, ..] => Encoding::Utf16LittleEndian,
            [0xFE, 0xFF, ..] | [0, 1..=0x7F, ..] => Encoding::Utf16BigEndian,
            _ => Encoding::Utf8,
        }
    }
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    #[error("the file is UTF-32; save it as UTF-8")]
    Utf32,
    #[error("the file is damaged UTF-16; save it as UTF-8")]
    DamagedUtf16,
    #[error("line {line} is neither UTF-8 nor UTF-16; save the file as UTF-8")]
    OtherEncoding { line: usize },
}

/// Decodes UTF-8 or UTF-16, with or without a byte order mark, and turns every line ending into
/// `\n`.
pub fn decode(bytes: Vec<u8>) -> Result<String, DecodeError> {
    let mut text = match Encoding::of(&bytes) {
        Encoding::Utf8 => utf8(bytes)?,
        Encoding::Utf16LittleEndian => utf16(&bytes, u16::from_le_bytes)?,
        Encoding::Utf16BigEndian => utf16(&bytes, u16::from_be_bytes)?,
        Encoding::Utf32 => return Err(DecodeError::Utf32),
    };
    if text.contains('\r') {
        text = text.replace("\r\n", "\n").replace('\r', "\n");
    }
    let marks = text.len() - text.trim_start_matches(BYTE_ORDER_MARK).len();
    text.drain(..marks);
    Ok(text)
}

fn utf8(bytes: Vec<u8>) -> Result<String, DecodeError> {
    String::from_utf8(bytes).map_err(|error| {
        let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        let line = 1 + valid.iter().filter(|&&byte| byte == b'\n').count();
        DecodeError::OtherEncoding { line }
    })
}

fn utf16(bytes: &[u8], code_unit: fn([u8; 2]) -> u16) -> Result<String, DecodeError> {
    let (pairs, odd_byte) = bytes.as_chunks::<2>();
    if !odd_byte.is_empty() {
        return Err(DecodeError::DamagedUtf16);
    }
    char::decode_utf16(pairs.iter().copied().map(code_unit))
        .collect::<Result<_, _>>()
        .map_err(|_| DecodeError::DamagedUtf16)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_usual_encoding_gives_the_same_text() {
        let saved = "{\r\n\"é日本\"}";
        for text in [saved.to_owned(), format!("\u{feff}{saved}")] {
            let little = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
            let big = text.encode_utf16().flat_map(u16::to_be_bytes).collect();
            for bytes in [little, big, text.into_bytes()] {
                assert_eq!(decode(bytes).unwrap(), "{\n\"é日本\"}");
            }
        }
    }

    #[test]
    fn latin_1_is_refused_with_its_line() {
        assert_eq!(
            decode(b"a\ncaf\xe9".to_vec()),
            Err(DecodeError::OtherEncoding { line: 2 })
        );
    }
}
