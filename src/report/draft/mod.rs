//! A drafted contract, as TOML that a person would want to edit.

mod heading;
pub mod notes;
mod summary;
mod title;
mod toml;

pub use heading::{Heading, HostSetting};
pub use summary::{Change, Summary};

use crate::{
    analysis::draft::{Draft, DraftedCase, Purpose},
    contract::{ATTEMPT_HEADER, Case, Message, QueueRules},
    rabbitmq::Outcome,
    text::printable,
    topology::QueueName,
};

const PREAMBLE: &str = "\
    # A draft by `routeproof init`. It records today's behaviour as predicted, mistakes included, \
    and needs review:\n\
    # put in keys that your publishers really send, and correct whatever you did not intend.\n";

const INCOMPLETE: &str = "\
    # The topology has too many overlapping patterns to search in full, so some bindings have no \
    case.\n";

const APPENDED: &str = "\
    \n# --- Added by `routeproof init --append`: today's behaviour as predicted, for review ---\n";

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
    for partial in &heading.partial_recordings {
        contract.add_comment(&format!("REVIEW: {}", notes::partial_recording(partial)));
    }
    for gap in &draft.gaps {
        contract.add_comment(&format!("REVIEW: {}", notes::gap(gap)));
    }
    contract.text += &heading.to_toml();

    let names = title::unique_titles(&draft.cases, &[]);
    let mut named: Vec<_> = draft.cases.iter().zip(names).collect();
    named.sort_by_key(|(drafted, _)| (&drafted.case.vhost, drafted.purpose));
    let mut section = String::new();
    for (drafted, name) in named {
        let title = section_title(drafted);
        if section != title {
            contract.text.push('\n');
            contract.add_comment(&format!("--- {title} ---"));
            section = title;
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
        if drafted.obstacle.is_none() && headers_line(&drafted.case.message).is_some() {
            appendix.add_case(drafted, name);
        }
    }
    if !appendix.text.is_empty() {
        appendix.text.insert_str(0, APPENDED);
    }
    appendix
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
        if let Some(origin) = &drafted.origin {
            self.add_comment(&notes::origin(origin));
        }
        if let Some(obstacle) = &drafted.obstacle {
            self.add_as_comment(&table, &notes::obstacle(obstacle));
        } else if headers.is_none() {
            self.add_as_comment(&table, "a contract cannot express these headers");
        } else {
            for note in notes::of_case(drafted) {
                self.add_comment(&note);
            }
            self.text += &table;
            self.active_cases.push(case);
        }
    }

    fn add_comment(&mut self, comment: &str) {
        self.text += &format!("# {}\n", printable(comment));
    }

    fn add_as_comment(&mut self, table: &str, why: &str) {
        self.add_comment(&format!("Unpredictable: {why}"));
        for line in table.lines() {
            self.text += &format!("# {line}\n");
        }
    }
}

fn section_title(drafted: &DraftedCase) -> String {
    let title = match drafted.purpose {
        Purpose::Known => "Messages that are recorded or documented",
        Purpose::Route => "Routes",
        Purpose::NegativeControl => "Negative controls: messages that no binding should match",
        Purpose::Journey => "Dead-letter journeys",
        Purpose::Link => "Further ways over shovels and federation",
    };
    match &drafted.case.vhost {
        Some(vhost) => format!("Vhost {vhost}: {title}"),
        None => title.to_owned(),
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
    let mut text = format!("[[case]]\nname = {}\n", toml::string(&case.name));
    if let Some(vhost) = &case.vhost {
        text += &format!("vhost = {}\n", toml::string(vhost));
    }
    if case.links {
        text += "links = true\n";
    }
    text += &format!(
        "exchange = {}\nkey = {}\n{headers_line}",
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
        text += &format!("{}\n", queues_pair(&case.queues, &case.rules));
    }
    if !case.rules.one_of.is_empty() {
        text += &format!("one_of = {}\n", toml::queues(&case.rules.one_of));
    }
    if !case.then.is_empty() {
        text += "then = [\n";
        for step in &case.then {
            text += &format!(
                "  {{ {} = {}, {}",
                step.action.name(),
                toml::queue(&step.queue),
                queues_pair(&step.queues, &step.rules)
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

/// `queues = ["billing"]`, or `reaches` where other queues may get a copy too.
fn queues_pair(queues: &[QueueName], rules: &QueueRules) -> String {
    let key = if rules.allows_others {
        "reaches"
    } else {
        "queues"
    };
    format!("{key} = {}", toml::queues(queues))
}
