//! A drafted contract, as TOML that a person would want to edit.

mod summary;
mod title;
mod toml;

pub use summary::{Change, Summary};

use super::phrases;
use crate::{
    analysis::draft::{Draft, DraftedCase, Obstacle, Purpose},
    contract::{ATTEMPT_HEADER, Case, Message},
    rabbitmq::{Outcome, Series},
    text::printable,
    topology::Vars,
};

const PREAMBLE: &str = "\
    # A draft by `routeproof init`. It records today's behaviour as predicted, mistakes included, \
    and needs review:\n\
    # put in keys that your publishers really send, and correct whatever you did not intend.\n";

const INCOMPLETE: &str = "\
    # The topology has too many overlapping patterns to search in full, so some bindings have no \
    case.\n";

const NO_DEFINITIONS: &str = "\
    # Name the topology here, or pass --definitions to check.\n\
    # definitions = \"definitions.json\"\n";

const LOST: &str = "# REVIEW: the message is lost, and no publisher is told.\n";

const NEEDS_DELAY_PLUGIN: &str = "\
    # A live check holds this case unless the broker has the plugin for x-delayed-message.\n";

const APPENDED: &str = "\
    \n# --- Added by `routeproof init --append`: today's behaviour as predicted, for review ---\n";

/// The settings at the top of a contract. Those that are `None` or empty are left out.
pub struct Heading<'a> {
    pub definitions: Vec<String>,
    pub vhost: Option<&'a str>,
    pub series: Option<Series>,
    pub is_strict: bool,
    pub vars: Vars,
}

pub struct DraftedContract {
    pub text: String,
    /// The cases that are not commented out.
    pub active_cases: Vec<Case>,
}

pub fn contract(heading: &Heading, draft: &Draft) -> DraftedContract {
    let mut contract = DraftedContract {
        text: PREAMBLE.into(),
        active_cases: Vec::new(),
    };
    if !draft.is_complete {
        contract.text += INCOMPLETE;
    }
    contract.text += &heading.to_toml();

    let names = title::unique_titles(&draft.cases, &[]);
    let mut named: Vec<_> = draft.cases.iter().zip(names).collect();
    named.sort_by_key(|(drafted, _)| drafted.purpose);
    let mut section = None;
    for (drafted, name) in named {
        if section != Some(drafted.purpose) {
            section = Some(drafted.purpose);
            contract.text += &format!("\n# --- {} ---\n", section_title(drafted.purpose));
        }
        contract.add_case(drafted, name);
    }
    contract
}

/// The text to add to a contract that has the `existing` cases. It is empty if no case can be added.
pub fn appendix(draft: &Draft, existing: &[Case]) -> DraftedContract {
    let mut appendix = DraftedContract {
        text: String::new(),
        active_cases: Vec::new(),
    };
    let names = title::unique_titles(&draft.cases, existing);
    for (drafted, name) in draft.cases.iter().zip(names) {
        // A comment guards nothing, so every run would add it again.
        if headers_line(&drafted.case.message).is_some() {
            appendix.add_case(drafted, name);
        }
    }
    if !appendix.text.is_empty() {
        appendix.text.insert_str(0, APPENDED);
    }
    appendix
}

impl Heading<'_> {
    fn to_toml(&self) -> String {
        let mut text = String::from("\n");
        match &self.definitions[..] {
            [] => text += NO_DEFINITIONS,
            [source] => text += &format!("definitions = {}\n", toml::string(source)),
            several => {
                let sources: Vec<_> = several.iter().map(|source| toml::string(source)).collect();
                text += &format!("definitions = [{}]\n", sources.join(", "));
            }
        }
        if let Some(vhost) = self.vhost {
            text += &format!("vhost = {}\n", toml::string(vhost));
        }
        if let Some(series) = self.series {
            text += &format!("rabbitmq = \"{series}\"\n");
        }
        if self.is_strict {
            text += "strict = true\n";
        }
        if !self.vars.is_empty() {
            text += "\n[vars]\n";
        }
        for (name, value) in &self.vars {
            text += &format!("{} = {}\n", toml::key(name), toml::string(value));
        }
        text
    }
}

impl DraftedContract {
    /// A case to which the broker cannot be held is added as a comment.
    fn add_case(&mut self, drafted: &DraftedCase, name: String) {
        let case = Case {
            name,
            ..drafted.case.clone()
        };
        let headers = headers_line(&case.message);
        let table = case_table(&case, headers.as_deref().unwrap_or_default());
        self.text.push('\n');
        if let Some(obstacle) = &drafted.obstacle {
            self.add_as_comment(&table, &why_unpredictable(obstacle));
        } else if headers.is_none() {
            self.add_as_comment(&table, "a contract cannot express these headers");
        } else {
            if drafted.is_lost {
                self.text += LOST;
            }
            if drafted.needs_delay_plugin {
                self.text += NEEDS_DELAY_PLUGIN;
            }
            self.text += &table;
            self.active_cases.push(case);
        }
    }

    fn add_as_comment(&mut self, table: &str, why: &str) {
        self.text += &format!("# Unpredictable: {}\n", printable(why));
        for line in table.lines() {
            self.text += &format!("# {line}\n");
        }
    }
}

fn section_title(purpose: Purpose) -> &'static str {
    match purpose {
        Purpose::Route => "Routes",
        Purpose::NegativeControl => "Negative controls: messages that no binding should match",
        Purpose::Journey => "Dead-letter journeys",
    }
}

fn why_unpredictable(obstacle: &Obstacle) -> String {
    match obstacle {
        Obstacle::Uncertain(uncertainty) => phrases::uncertainty_with_place(uncertainty),
        Obstacle::TwoCopies { queue } => {
            format!("{queue} gets two copies, which no case can expect")
        }
    }
}

/// The line for the headers that have a value, which is empty if there are none. `None` if a
/// contract cannot express them.
fn headers_line(message: &Message) -> Option<String> {
    if message.headers.contains_key(ATTEMPT_HEADER) {
        return None;
    }
    let mut with_value = message
        .headers
        .iter()
        .filter(|(_, value)| !value.is_null())
        .peekable();
    if with_value.peek().is_none() {
        return Some(String::new());
    }
    Some(format!("headers = {}\n", toml::inline_table(with_value)?))
}

fn case_table(case: &Case, headers_line: &str) -> String {
    let message = &case.message;
    let mut text = format!(
        "[[case]]\nname = {}\nexchange = {}\nkey = {}\n{headers_line}",
        toml::string(&case.name),
        toml::string(&message.exchange),
        toml::string(&message.key)
    );
    let void_headers: Vec<_> = message
        .headers
        .iter()
        .filter(|(_, value)| value.is_null())
        .map(|(name, _)| name)
        .collect();
    if !void_headers.is_empty() {
        text += &format!("void_headers = {}\n", toml::strings(&void_headers));
    }
    if case.outcome != Outcome::Confirmed {
        text += &format!("outcome = \"{}\"\n", case.outcome.name());
    }
    let names_a_queue = !case.queues.is_empty() || !case.rules.one_of.is_empty();
    if case.outcome == Outcome::Confirmed || names_a_queue {
        text += &format!("queues = {}\n", toml::queues(&case.queues));
    }
    if !case.rules.one_of.is_empty() {
        text += &format!("one_of = {}\n", toml::queues(&case.rules.one_of));
    }
    if !case.then.is_empty() {
        text += "then = [\n";
        for step in &case.then {
            text += &format!(
                "  {{ {} = {}, queues = {}",
                step.action.name(),
                toml::queue(&step.queue),
                toml::queues(&step.queues)
            );
            if !step.rules.one_of.is_empty() {
                text += &format!(", one_of = {}", toml::queues(&step.rules.one_of));
            }
            text += " },\n";
        }
        text += "]\n";
    }
    text
}
