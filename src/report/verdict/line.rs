//! A line of a report, with the place in a file that it is about.

use crate::{history::Located, judge::Verdict, source::Location, text::printable};
use std::fmt;

pub struct Line {
    /// Not escaped: each view does that in its own way.
    pub text: String,
    pub location: Option<Location>,
}

impl Line {
    /// A line that is about no place.
    pub fn plain(text: String) -> Line {
        Line {
            text,
            location: None,
        }
    }

    /// A stored text about the definitions file of the run.
    pub fn about_definitions(verdict: &Verdict, stored: &Located) -> Line {
        Line {
            text: stored.text.clone(),
            location: location(
                stored
                    .file
                    .as_deref()
                    .or(verdict.run.definitions.as_deref()),
                stored.line,
            ),
        }
    }
}

/// The line as a terminal or a log can show it.
impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&printable(&self.text))?;
        if let Some(location) = &self.location {
            write!(f, "   {}", printable(&location.to_string()))?;
        }
        Ok(())
    }
}

/// Joins a file that the run names with a line that a record stores, where 0 stands for none.
pub fn location(file: Option<&str>, stored_line: usize) -> Option<Location> {
    if stored_line == 0 {
        return None;
    }
    Some(Location {
        file: file?.into(),
        line: Some(stored_line),
    })
}

/// The first `most` of `lines`, and a line that counts the rest.
pub fn at_most(most: usize, mut lines: Vec<Line>) -> Vec<Line> {
    if lines.len() > most {
        let rest = lines.len() - most;
        lines.truncate(most);
        lines.push(Line::plain(format!("and {rest} more")));
    }
    lines
}
