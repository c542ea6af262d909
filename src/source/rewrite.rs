//! Replaces the text of a user's file, and keeps the way in which it was saved.

use super::decode::{BYTE_ORDER_MARK, Encoding};
use anyhow::{Context, Result};
use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
};
use tempfile::NamedTempFile;

/// A file's new contents, on disk beside it. The file itself is untouched until [`Rewrite::commit`].
pub struct Rewrite {
    path: PathBuf,
    new: NamedTempFile,
}

impl Rewrite {
    /// Writes `text` with the encoding, byte order mark and line endings of `old`, the bytes that the
    /// file at `path` has now.
    pub fn prepare(path: &Path, old: &[u8], text: &str) -> Result<Rewrite> {
        let prepare = || -> Result<Rewrite> {
            // A link stays a link: the file that it leads to is the one that is replaced.
            let path = path.canonicalize()?;
            let permissions = fs::metadata(&path)?.permissions();
            anyhow::ensure!(!permissions.readonly(), "it is read-only");
            let mut new = NamedTempFile::new_in(path.parent().context("it has no folder")?)?;
            new.write_all(&encode_like(old, text))?;
            new.as_file().set_permissions(permissions)?;
            new.as_file().sync_all()?;
            Ok(Rewrite { path, new })
        };
        prepare().with_context(|| format!("cannot write {}", path.display()))
    }

    /// Puts the new contents in place by a rename, so that the file is whole at every moment.
    pub fn commit(self) -> Result<()> {
        let Rewrite { path, new } = self;
        new.persist(&path)
            .map_err(|failure| failure.error)
            .with_context(|| format!("cannot write {}", path.display()))?;
        Ok(())
    }
}

fn encode_like(old: &[u8], text: &str) -> Vec<u8> {
    let encoding = Encoding::of(old);
    let encode = |text: &str| match encoding {
        Encoding::Utf16LittleEndian => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        Encoding::Utf16BigEndian => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        Encoding::Utf8 | Encoding::Utf32 => text.as_bytes().to_vec(),
    };
    let mark = encode(&BYTE_ORDER_MARK.to_string());
    let crlf = encode("\r\n");
    let mut bytes = if old.starts_with(&mark) {
        mark
    } else {
        Vec::new()
    };
    if old.windows(crlf.len()).any(|window| window == crlf) {
        bytes.extend(encode(&text.replace('\n', "\r\n")));
    } else {
        bytes.extend(encode(text));
    }
    bytes
}
