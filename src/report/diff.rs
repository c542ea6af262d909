//! What `diff` prints.

use crate::{
    analysis::diff::{Change, Comparison, Example, NEW, OLD},
    history::Located,
    rabbitmq::{Fate, Series},
    text::{count, markdown as escape, printable, some_of},
    topology::Topology,
};
use anstyle::{AnsiColor, Style};
use serde_json::{Value, json};
use std::collections::HashSet;

/// How much is shown to people. JSON has everything.
const MAX_EXAMPLES: usize = 4;
const MAX_LINES: usize = 12;

/// GitHub cuts a comment off at 65,536 characters.
const MAX_MARKDOWN_BYTES: usize = 40_000;

const OUTSIDE: [&str; 5] = [
    "CC and BCC headers",
    "per-message TTLs",
    "when a length or delivery limit is reached",
    "queue expiry and durability",
    "the key that a dead letter ends with",
];

/// One vhost, old and new.
pub struct Compared {
    pub topologies: [Topology; 2],
    pub comparison: Comparison,
}

pub struct Changes<'a> {
    pub vhosts: &'a [Compared],
    pub series: Series,
    /// The ids of the changes that have been reviewed.
    pub accepted: HashSet<&'a str>,
    /// Entries of the reviewed list that match no change.
    pub stale: Vec<&'a str>,
    /// Sentences to end with.
    pub remarks: Vec<String>,
}

impl Compared {
    pub fn vhost(&self) -> Option<&str> {
        self.topologies
            .iter()
            .rev()
            .find_map(|topology| topology.vhost.as_deref())
    }

    fn placed(&self, (side, located): &(usize, Located)) -> String {
        format!(
            "{} ({})",
            located.text,
            self.topologies[*side].place(located.line)
        )
    }

    fn located(&self, (side, Located { text, line }): &(usize, Located)) -> Value {
        let file = &self.topologies[*side].source;
        json!({"side": (["old", "new"][*side]), "text": text, "file": file, "line": (*line > 0).then_some(line)})
    }
}

impl Changes<'_> {
    /// Gravest first.
    pub fn all(&self) -> Vec<(&Compared, &Change)> {
        let each = self.vhosts.iter().flat_map(|vhost| {
            vhost
                .comparison
                .changes
                .iter()
                .map(move |change| (vhost, change))
        });
        let mut all: Vec<_> = each.collect();
        all.sort_by_cached_key(|(_, change)| {
            (
                self.is_accepted(change),
                !change.is_silent(),
                !change.is_loss(),
            )
        });
        all
    }

    pub fn is_accepted(&self, change: &Change) -> bool {
        self.accepted.contains(change.id.as_str())
    }

    pub fn is_complete(&self) -> bool {
        self.vhosts
            .iter()
            .all(|vhost| vhost.comparison.left_out.is_empty())
    }

    pub fn human(&self) -> String {
        let (mut text, dim) = (String::new(), Style::new().dimmed());
        for (vhost, change) in self.all() {
            let is_accepted = self.is_accepted(change);
            let colour = if change.is_loss() && !is_accepted {
                AnsiColor::Red
            } else {
                AnsiColor::Green
            };
            let (style, label) = (
                Style::new().bold().fg_color(Some(colour.into())),
                self.label(change).to_uppercase(),
            );
            let title = self.title(vhost, change);
            text += &format!(
                "{style}{label}{style:#}  {}   {dim}{}{dim:#}\n",
                printable(&title),
                change.id
            );
            if !is_accepted {
                text.extend(
                    causes(vhost, change)
                        .iter()
                        .map(|cause| format!("  {}\n", printable(cause))),
                );
                for example in change.examples.iter().take(MAX_EXAMPLES) {
                    let [message, before, after] =
                        cells(example).map(|cell| printable(&cell).into_owned());
                    text += &format!("  {message}\n    before  {before}\n    after   {after}\n");
                }
                text.extend(more_examples(change).map(|more| format!("  {more}\n")));
            }
            text.push('\n');
        }
        for (heading, lines) in self.sections() {
            text += &format!("{heading}:\n");
            text.extend(lines.iter().map(|line| format!("  {}\n", printable(line))));
            text.push('\n');
        }
        self.closing()
            .iter()
            .fold(text, |text, line| text + &printable(line) + "\n")
    }

    pub fn markdown(&self) -> String {
        let (closing, all) = (self.closing(), self.all());
        let mut text = format!("### Routing changes\n\n**{}**\n\n", escape(&closing[0]));
        for (position, (vhost, change)) in all.iter().enumerate() {
            if text.len() > MAX_MARKDOWN_BYTES {
                text += &format!(
                    "And {} more; `routeproof diff` lists them all.\n\n",
                    all.len() - position
                );
                break;
            }
            text += &format!(
                "#### {}: {} (`{}`)\n\n",
                self.label(change),
                escape(&self.title(vhost, change)),
                change.id
            );
            if !self.is_accepted(change) {
                text += "| Message | Before | After |\n|---|---|---|\n";
                for example in change.examples.iter().take(MAX_EXAMPLES) {
                    text += &format!(
                        "| {} |\n",
                        cells(example).map(|cell| escape(&cell)).join(" | ")
                    );
                }
                text.push('\n');
                let lines = causes(vhost, change)
                    .into_iter()
                    .chain(more_examples(change));
                text.extend(lines.map(|line| format!("- {}\n", escape(&line))));
                text.push('\n');
            }
        }
        for (heading, lines) in self.sections() {
            text += &format!("**{heading}**\n\n");
            text.extend(lines.iter().map(|line| format!("- {}\n", escape(line))));
            text.push('\n');
        }
        text + &escape(&closing[1..].join(" ")) + "\n"
    }

    /// An entry of `changes` is one example. Those of one cause share an `id`.
    pub fn json(&self) -> Value {
        let mut changes = Vec::new();
        for (vhost, change) in self.all() {
            for (position, example) in change.examples.iter().enumerate() {
                let message = &example.cases[OLD].message;
                let then = example.cases[OLD]
                    .then
                    .iter()
                    .map(|step| json!({step.action.name(): step.queue}));
                let [before, after] = [OLD, NEW].map(|side| {
                    let stays = example.fates[side] == Fate::Stayed;
                    json!({"outcome": example.cases[side].outcome, "queues": example.queues(side), "stays": stays})
                });
                let causes =
                    change
                        .causes
                        .iter()
                        .take(if position == 0 { usize::MAX } else { MAX_LINES });
                changes.push(json!({
                    "id": change.id,
                    "vhost": vhost.vhost(),
                    "message": {"exchange": message.exchange, "key": message.key, "headers": message.headers},
                    "then": then.collect::<Value>(),
                    "before": before,
                    "after": after,
                    "lost": example.only(OLD),
                    "gained": example.only(NEW),
                    "loss": example.is_loss(),
                    "silent": example.is_silent(),
                    "accepted": self.is_accepted(change),
                    "causes": causes.map(|cause| vhost.located(cause)).collect::<Value>(),
                }));
            }
        }
        changes.sort_by_key(|change| change["loss"] == false);
        let located = |list: fn(&Comparison) -> &Vec<(usize, Located)>| -> Value {
            self.vhosts
                .iter()
                .flat_map(|vhost| {
                    list(&vhost.comparison)
                        .iter()
                        .map(|note| vhost.located(note))
                })
                .collect()
        };
        json!({
            "complete": self.is_complete(),
            "changes": changes,
            "left_out": self.left_out(),
            "outside": OUTSIDE,
            "not_imported": located(|comparison| &comparison.not_imported),
            "limits": located(|comparison| &comparison.remarks),
            "stale": self.stale,
            "remarks": self.remarks,
            "rabbitmq": self.series.to_string(),
        })
    }

    /// A list for `--accept` that holds every change.
    pub fn acceptance(&self) -> String {
        let mut text = String::from(
            "# Routing changes that are intended, for `routeproof diff --accept`. Only the ids count.\n",
        );
        for (vhost, change) in self.all() {
            text += &format!(
                "\n{}  # {}: {}\n",
                change.id,
                kind(change),
                printable(&self.title(vhost, change))
            );
            text.extend(
                causes(vhost, change)
                    .iter()
                    .map(|cause| format!("#   {}\n", printable(cause))),
            );
        }
        text
    }

    fn label(&self, change: &Change) -> &'static str {
        if self.is_accepted(change) {
            "Accepted"
        } else {
            kind(change)
        }
    }

    fn title(&self, vhost: &Compared, change: &Change) -> String {
        let (lost, gained) = (&change.lost, &change.gained);
        let clause = |names: Vec<&String>, one: &str, several: &str| {
            (!names.is_empty()).then(|| {
                format!(
                    "{} {}",
                    some_of(&names),
                    if names.len() == 1 { one } else { several }
                )
            })
        };
        let clauses = [
            clause(
                lost.difference(gained).collect(),
                "loses messages",
                "lose messages",
            ),
            clause(
                lost.intersection(gained).collect(),
                "loses some messages and gains others",
                "lose some messages and gain others",
            ),
            clause(
                gained.difference(lost).collect(),
                "gains messages",
                "gain messages",
            ),
        ];
        let clauses: Vec<_> = clauses.into_iter().flatten().collect();
        let title = if clauses.is_empty() {
            "publishers get another answer".into()
        } else {
            clauses.join("; ")
        };
        match vhost.vhost().filter(|_| self.vhosts.len() > 1) {
            Some(name) => format!("{title} in vhost {name}"),
            None => title,
        }
    }

    fn left_out(&self) -> Vec<String> {
        self.vhosts
            .iter()
            .flat_map(|vhost| vhost.comparison.left_out.clone())
            .collect()
    }

    fn sections(&self) -> Vec<(&'static str, Vec<String>)> {
        let placed = |list: fn(&Comparison) -> &Vec<(usize, Located)>| {
            self.vhosts
                .iter()
                .flat_map(|vhost| {
                    list(&vhost.comparison)
                        .iter()
                        .map(|note| vhost.placed(note))
                })
                .collect()
        };
        let sections = [
            ("Left out", self.left_out()),
            (
                "Limits that change",
                placed(|comparison| &comparison.remarks),
            ),
            (
                "An import only adds. If the new file were imported over the old",
                placed(|c| &c.not_imported),
            ),
            (
                "Stale entries, which match no change",
                self.stale.iter().map(|entry| (*entry).to_owned()).collect(),
            ),
        ];
        sections
            .into_iter()
            .filter(|(_, lines)| !lines.is_empty())
            .map(|(title, lines)| (title, capped(lines)))
            .collect()
    }

    fn closing(&self) -> Vec<String> {
        let (all, series) = (self.all(), self.series);
        let number = |wanted: &dyn Fn(&Change) -> bool| {
            all.iter().filter(|(_, change)| wanted(change)).count()
        };
        let accepted = number(&|change| self.is_accepted(change));
        let accepted = if accepted == 0 {
            String::new()
        } else {
            format!(", {accepted} accepted")
        };
        let (changes, losses, silent) = (
            count(all.len(), "change"),
            number(&Change::is_loss),
            number(&Change::is_silent),
        );
        let found = format!(
            "{changes} predicted for RabbitMQ {series}: {losses} with a loss, {silent} silent{accepted}."
        );
        let verdict = match (all.is_empty(), self.is_complete()) {
            (true, true) => {
                format!(
                    "No change predicted for RabbitMQ {series}, for any key, headers, reject or expiry."
                )
            }
            (true, false) => {
                "Unknown: the comparison is incomplete, so changes may exist that were not found."
                    .into()
            }
            (false, true) => found,
            (false, false) => {
                format!("{found} The comparison is incomplete, so there may be more.")
            }
        };
        [verdict]
            .into_iter()
            .chain(self.remarks.clone())
            .chain([format!("Not compared: {}.", OUTSIDE.join("; "))])
            .collect()
    }
}

fn kind(change: &Change) -> &'static str {
    match (change.is_silent(), change.is_loss()) {
        (true, _) => "Silent loss",
        (_, true) => "Loss",
        _ => "Gain",
    }
}

fn causes(vhost: &Compared, change: &Change) -> Vec<String> {
    capped(
        change
            .causes
            .iter()
            .map(|cause| format!("{}  {}", ["old", "new"][cause.0], vhost.placed(cause)))
            .collect(),
    )
}

fn capped(mut lines: Vec<String>) -> Vec<String> {
    if lines.len() > MAX_LINES + 1 {
        let rest = lines.split_off(MAX_LINES).len();
        lines.push(format!("and {rest} more; --format json lists them all"));
    }
    lines
}

fn more_examples(change: &Change) -> Option<String> {
    let rest = change
        .examples
        .len()
        .checked_sub(MAX_EXAMPLES)
        .filter(|rest| *rest > 0)?;
    Some(format!(
        "and {}; --format json lists them all",
        count(rest, "more example")
    ))
}

/// The message with its steps, and what becomes of it before and after.
fn cells(example: &Example) -> [String; 3] {
    let case = &example.cases[OLD];
    let steps: String = case
        .then
        .iter()
        .map(|step| format!(", then {step}"))
        .collect();
    let [before, after] = [OLD, NEW].map(|side| {
        // In a long list, the queues that differ must be among those that are shown.
        let mut queues: Vec<_> = example.queues(side).iter().map(String::as_str).collect();
        let only = example.only(side);
        if some_of(&queues) != queues.join(", ") {
            queues.sort_by_key(|queue| only.binary_search(queue).is_err());
        }
        match example.fates[side] {
            Fate::Stayed => format!("stays in {}", some_of(&queues)),
            _ if case.then.is_empty() => format!(
                "{} ({})",
                some_of(&queues),
                example.cases[side].outcome.name()
            ),
            _ => some_of(&queues),
        }
    });
    let lost = example.only(OLD);
    let after = match example.is_silent() && !lost.is_empty() {
        true => format!("{after}; it silently stops reaching {}", some_of(&lost)),
        false => after,
    };
    [format!("{}{steps}", case.message), before, after]
}
