//! Places in the files that a person would edit.

use std::{fmt, sync::Arc};

/// A line of a file, or a source as a whole.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Location {
    /// A path, `<stdin>` or the address of a management API, as it is shown to people.
    pub file: Arc<str>,
    /// Counted from 1. `None` for the whole source, and for a source that has no lines.
    pub line: Option<usize>,
}

impl Location {
    /// The source as a whole.
    pub fn of_file(file: &str) -> Location {
        Location {
            file: file.into(),
            line: None,
        }
    }

    /// A line of the same file.
    pub fn at_line(&self, line: usize) -> Location {
        Location {
            file: self.file.clone(),
            line: Some(line),
        }
    }

    /// Whether the source is a file, and not stdin or a management API.
    pub fn is_in_a_file(&self) -> bool {
        *self.file != *super::STDIN_NAME && !self.file.contains("://")
    }

    /// This location, if it names a line. Output leaves out a place that has none.
    pub fn with_line(&self) -> Option<&Location> {
        self.line.map(|_| self)
    }
}

/// `definitions.json:12`, or the source alone.
impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}:{line}", self.file),
            None => f.write_str(&self.file),
        }
    }
}

/// Finds the line of a byte offset in one text.
pub struct Lines {
    newline_offsets: Vec<usize>,
}

impl Lines {
    pub fn of(text: &str) -> Lines {
        Lines {
            newline_offsets: text.match_indices('\n').map(|(offset, _)| offset).collect(),
        }
    }

    /// Counts from 1.
    pub fn at(&self, offset: usize) -> usize {
        1 + self
            .newline_offsets
            .partition_point(|&newline| newline < offset)
    }
}
