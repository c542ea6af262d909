//! Takes the `{{ … }}` actions out of definitions that Helm renders, where routing does not depend on
//! them. Every line stays where it was.

/// The sections in which an action can change where a message goes.
const ROUTING_SECTIONS: [&str; 6] = [
    "vhosts",
    "exchanges",
    "queues",
    "bindings",
    "policies",
    "parameters",
];

const ACCESS_SECTIONS: [&str; 3] = ["users", "permissions", "topic_permissions"];

/// The first words of actions that print nothing themselves.
const CONTROL_WORDS: [&str; 6] = ["if", "else", "range", "with", "end", "/*"];

/// What stands for an action. The readers of users and URIs take it for an unknown part.
const UNKNOWN: &str = "{{}}";

pub struct Masked {
    pub json: String,
    /// The line of the first action, counted from 1.
    pub first_action: Option<usize>,
    /// The line of the first action that repeats or leaves out users or permissions.
    pub first_control: Option<usize>,
}

/// The error is the line of an action that could affect routing, counted from 1.
pub fn mask(text: &str) -> Result<Masked, usize> {
    let mut scanner = Scanner {
        out: Masked {
            json: String::with_capacity(text.len()),
            first_action: None,
            first_control: None,
        },
        line: 1,
        depth: 0,
        string_start: None,
        last_string: String::new(),
        key: String::new(),
        section: String::new(),
    };
    let mut rest = text;
    while let Some((before, after)) = rest.split_once("{{")
        && let Some((action, after)) = after.split_once("}}")
    {
        scanner.scan(before);
        scanner.replace(action)?;
        rest = after;
    }
    scanner.out.json.push_str(rest);
    Ok(scanner.out)
}

struct Scanner {
    out: Masked,
    line: usize,
    depth: usize,
    /// The offset in the output of the contents of the string that is open.
    string_start: Option<usize>,
    last_string: String,
    /// The latest key at any depth.
    key: String,
    /// The top-level key whose value is being read. It is empty between members.
    section: String,
}

impl Scanner {
    fn scan(&mut self, text: &str) {
        let mut is_escaped = false;
        for character in text.chars() {
            match (self.string_start, character) {
                (_, '\n') => self.line += 1,
                (Some(start), '"') if !is_escaped => {
                    self.out.json[start..].clone_into(&mut self.last_string);
                    self.string_start = None;
                }
                (None, '"') => self.string_start = Some(self.out.json.len() + 1),
                (None, _) => self.scan_punctuation(character),
                (Some(_), _) => {}
            }
            is_escaped = character == '\\' && !is_escaped;
            self.out.json.push(character);
        }
    }

    fn scan_punctuation(&mut self, character: char) {
        match character {
            '{' | '[' => self.depth += 1,
            '}' | ']' => self.depth = self.depth.saturating_sub(1),
            ':' => self.key = std::mem::take(&mut self.last_string),
            _ => {}
        }
        match character {
            ':' if self.depth == 1 => self.section.clone_from(&self.key),
            ',' | '}' | ']' if self.depth <= 1 => self.section.clear(),
            _ => {}
        }
    }

    fn replace(&mut self, action: &str) -> Result<(), usize> {
        let is_in_string = self.string_start.is_some();
        let is_control = !is_in_string && is_control(action);
        let is_in_uri = self.section == "parameters" && self.key.ends_with("uri") && !is_control;
        let is_in_routing = self.section.is_empty() || ROUTING_SECTIONS.contains(&&*self.section);
        if is_in_routing && !is_in_uri {
            return Err(self.line);
        }
        self.out.first_action.get_or_insert(self.line);
        if is_in_string {
            self.out.json.push_str(UNKNOWN);
        } else if !is_control {
            self.out.json.push_str(&format!("\"{UNKNOWN}\""));
        } else if ACCESS_SECTIONS.contains(&&*self.section) {
            self.out.first_control.get_or_insert(self.line);
        }
        for _ in action.matches('\n') {
            self.out.json.push('\n');
            self.line += 1;
        }
        Ok(())
    }
}

fn is_control(action: &str) -> bool {
    let mut words = action.trim_start_matches('-').split_whitespace();
    words
        .next()
        .is_some_and(|first| CONTROL_WORDS.contains(&first))
        || words.next() == Some(":=")
}
