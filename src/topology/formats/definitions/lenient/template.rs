//! Passes over the expressions and directives of a Terraform template, where the topology does not
//! depend on them. A `${NAME}` is no such thing: `--var` fills it.

use super::{Scanner, SyntaxErrorCause};
use crate::topology::formats::{definitions::vhosts::Section, terraform};
use std::ops::Range;

/// The readers of users and of URIs take text with this in it for unknown.
const UNKNOWN: &str = "${...}";

/// A name may hold `${` by chance, and the search for its end must not take long.
const MAX_BYTES_IN_A_STRING: usize = 1000;

/// The sections that say nothing about where a message goes.
const PASSABLE_SECTIONS: [&str; 4] = [
    "users",
    "permissions",
    "topic_permissions",
    "global_parameters",
];

const DIRECTIVES: [&str; 5] = ["if", "else", "endif", "for", "endfor"];

/// `${…}` or `%{…}`
pub struct Tag {
    length: usize,
    is_directive: bool,
}

impl Scanner<'_> {
    /// The tag that the rest starts with. In a string, what is not valid in a template is plain text.
    pub(super) fn template_tag(&self) -> Result<Option<Tag>, SyntaxErrorCause> {
        let is_directive = self.rest.starts_with("%{");
        if !is_directive && !self.rest.starts_with("${") {
            return Ok(None);
        }
        if !self.is_in_string {
            let length =
                tag_length(self.rest.as_bytes()).ok_or(SyntaxErrorCause::NeedsRendering)?;
            return Ok(Some(Tag {
                length,
                is_directive,
            }));
        }
        let searched = &self.rest.as_bytes()[..self.rest.len().min(MAX_BYTES_IN_A_STRING)];
        let Some(length) = tag_length(searched) else {
            return Ok(None);
        };
        let inside = self.rest[2..length - 1].trim_matches('~').trim();
        let is_valid = if is_directive {
            let keyword = inside.split(|c: char| !c.is_alphabetic()).next();
            keyword.is_some_and(|keyword| DIRECTIVES.contains(&keyword))
        } else {
            terraform::is_expression(&format!("({inside})"))
        };
        Ok(is_valid.then_some(Tag {
            length,
            is_directive,
        }))
    }

    pub(super) fn pass_template_tag(&mut self, tag: &Tag) -> Result<(), SyntaxErrorCause> {
        let section = self.word_at(&self.section.key);
        // `before` ends in the colon of a member, or in the string that the tag is a part of.
        let before = self.out.json.trim_end();
        let is_a_value = !tag.is_directive && !self.is_in_string && before.ends_with(':');
        let is_in_a_uri =
            self.is_in_string && before[self.last_string.start..].starts_with("\"amqp");
        let key = self.key_of_value();
        let is_a_uri = is_in_a_uri || ((is_a_value || self.is_in_string) && key.ends_with("uri"));
        let is_passable = PASSABLE_SECTIONS.contains(&section)
            || (section == "parameters" && is_a_uri)
            || (self.depth == 1 && !Section::is_named(section));
        // Between the members of the top level, a tag could add or remove any section.
        if !is_passable || (self.depth <= 1 && !is_a_value && !self.is_in_string) {
            return Err(SyntaxErrorCause::NeedsRendering);
        }
        let hides_an_entry = matches!(key, "vhost" | "tags") || !(is_a_value || self.is_in_string);
        self.section.is_unrendered |= self.depth > 1 && hides_an_entry;

        let (passed, rest) = self.rest.split_at(tag.length);
        self.rest = rest;
        self.last_comma = None;
        let line_breaks = passed.matches('\n').count();
        self.line += line_breaks;
        if self.is_in_string && line_breaks > 0 {
            return Err(SyntaxErrorCause::NeedsRendering);
        } else if self.is_in_string {
            self.out.json.push_str(UNKNOWN);
        } else {
            self.push_unknown_value(line_breaks);
        }
        Ok(())
    }

    /// Puts a string in place of the section's list, which its reader then takes for unread.
    pub(super) fn hide_section(&mut self) {
        self.section.is_unrendered = false;
        let hidden = self.out.json.split_off(self.section.start);
        self.last_string = 0..0;
        self.push_unknown_value(hidden.matches('\n').count());
    }

    fn push_unknown_value(&mut self, line_breaks: usize) {
        self.out.json.extend(["\"", UNKNOWN, "\""]);
        self.out.json.extend(std::iter::repeat_n('\n', line_breaks));
    }

    /// The key of the member whose value is being read, or else nothing.
    fn key_of_value(&self) -> &str {
        let json = self.out.json.as_str();
        let end = if self.is_in_string {
            self.last_string.start
        } else {
            json.len()
        };
        let key = json[..end].trim_end().strip_suffix(':').map(str::trim_end);
        let key = key.and_then(|key| key.strip_suffix('"')?.rsplit('"').next());
        key.unwrap_or_default()
    }

    fn word_at(&self, place: &Range<usize>) -> &str {
        let string = self.out.json.get(place.clone()).unwrap_or_default();
        string.trim_matches('"')
    }
}

/// The length up to the brace that closes the tag. Braces in its strings do not count, unless they
/// belong to a further tag.
fn tag_length(text: &[u8]) -> Option<usize> {
    let mut open = vec![b'{'];
    let mut position = "${".len();
    while let Some(&innermost) = open.last() {
        match (innermost, text.get(position..)?) {
            (_, []) | (b'"', [b'\n', ..]) => return None,
            (b'"', [b'\\', ..]) => position += 1,
            (b'"', [b'$' | b'%', b'{', ..]) => {
                open.push(b'{');
                position += 1;
            }
            (b'"', [b'"', ..]) | (b'{', [b'}', ..]) => drop(open.pop()),
            (b'{', [opening @ (b'{' | b'"'), ..]) => open.push(*opening),
            _ => {}
        }
        position += 1;
    }
    Some(position)
}
