//! What `explain` prints. The modules below also word what the model adds to a run of `check`.

pub mod caveat;
pub mod coverage;
pub mod links;
mod near_miss;
pub mod reason;
pub mod route;
#[cfg(test)]
mod tests;

use super::phrases;
use crate::{
    analysis::explain::{Entry, ExplainedPublish, LinkMet},
    contract::Message,
    history::StoredMessage,
    model::links::CrossingResult,
    rabbitmq::{Outcome, Series},
    source::Location,
    text::{markdown, printable, queue_list},
};
use anstyle::Style;
use serde_json::{Value, json};

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();

/// The predicted route of one message.
pub struct RouteView {
    pub series: Series,
    pub message: Message,
    pub explained: ExplainedPublish,
}

impl RouteView {
    pub fn human(&self) -> String {
        let mut text = format!("{BOLD}{}{BOLD:#}\n", printable(&self.message.to_string()));
        for header in self.headers() {
            text += &format!("  {}\n", printable(&header));
        }
        text.push('\n');
        let entries = &self.explained.route;
        for (branch, entry) in branches(entries).iter().zip(entries) {
            text += branch;
            text += &printable(&route::entry(&entry.kind));
            if let Some(place) = place(entry) {
                text += &format!("   {DIM}{}{DIM:#}", printable(&place.to_string()));
            }
            text.push('\n');
        }
        text + &format!("\n{BOLD}{}{BOLD:#}\n", printable(&self.conclusion()))
    }

    pub fn markdown(&self) -> String {
        let mut text = format!("**{}**", markdown(&self.message.to_string()));
        for header in self.headers() {
            text += &format!("; {}", markdown(&header));
        }
        text += "\n\n";
        for entry in &self.explained.route {
            let mut item = route::entry(&entry.kind);
            if let Some(place) = place(entry) {
                item += &format!(" ({place})");
            }
            text += &format!("{}- {}\n", "  ".repeat(entry.depth), markdown(&item));
        }
        text + &format!("\n{}\n", markdown(&self.conclusion()))
    }

    pub fn json(&self) -> Value {
        let entry = |entry: &Entry| {
            json!({
                "depth": entry.depth,
                "text": route::entry(&entry.kind),
                "line": place(entry).and_then(|place| place.line),
            })
        };
        let crossing = |(link, result): &(LinkMet, CrossingResult)| {
            json!({
                "name": link.name.name,
                "vhost": link.name.vhost,
                "result": links::result_name(result),
                "text": format!("{} {}", phrases::link(&link.name), links::result(link, result)),
                "file": &*link.location.file,
                "line": link.location.line,
            })
        };
        let beyond = &self.explained.beyond;
        json!({
            "outcome": self.explained.outcome.map_or("unpredictable", Outcome::name),
            "queues": self.explained.queues,
            "beyond": beyond.queues,
            "at_rest": beyond.uncertainty.is_none().then_some(&beyond.at_rest),
            "links": beyond.crossings.iter().map(crossing).collect::<Value>(),
            "predicted": true,
            "reason": self.uncertainty(),
            "rabbitmq": self.series.to_string(),
            "message": StoredMessage::from(&self.message),
            "route": self.explained.route.iter().map(entry).collect::<Value>(),
        })
    }

    /// Says which type each header has, since `1` does not match `"1"`.
    fn headers(&self) -> impl Iterator<Item = String> {
        self.message
            .headers
            .iter()
            .map(|(name, value)| format!("header {name} = {value} is {}", type_of(value)))
    }

    fn uncertainty(&self) -> Option<String> {
        let uncertainty = self.explained.uncertainty.as_ref();
        uncertainty.map(phrases::uncertainty_with_place)
    }

    fn conclusion(&self) -> String {
        let series = self.series;
        let Some(outcome) = self.explained.outcome else {
            let why = self.uncertainty().unwrap_or_default();
            return format!("This is unpredictable on RabbitMQ {series}: {why}.");
        };
        let mut text = format!(
            "On RabbitMQ {series} this is predicted to be {} and to reach {}.",
            outcome.name(),
            self.queues_reached()
        );
        if self.message.mqtt.is_some() {
            text += mqtt_answer(outcome);
        }
        if self.explained.is_returned_for_delay {
            text += " The return is no loss: a delayed message reaches its queues later.";
        }
        if let Some(uncertainty) = self.uncertainty() {
            text += &format!(" But {uncertainty}.");
        }
        text + &self.beyond_links()
    }

    fn queues_reached(&self) -> String {
        let explained = &self.explained;
        if explained.queues.is_empty() && !explained.beyond.crossings.is_empty() {
            return "only a link".into();
        }
        queue_list(&explained.queues)
    }

    /// Nothing if the message meets no link.
    fn beyond_links(&self) -> String {
        let beyond = &self.explained.beyond;
        if let Some(uncertainty) = &beyond.uncertainty {
            let why = phrases::uncertainty_with_place(uncertainty);
            return format!(" Where it comes to rest is unpredictable: {why}.");
        }
        if beyond.crossings.is_empty() {
            return String::new();
        }
        let mut text = format!(
            " While the links run, it comes to rest in {}.",
            queue_list(&beyond.at_rest)
        );
        for (link, result) in &beyond.crossings {
            if matches!(result, CrossingResult::Lost(_)) {
                text += &format!(" A copy is lost by {}.", links::placed(link));
            }
        }
        text
    }
}

/// What a client of MQTT 5 sees of an outcome, at QoS 1.
fn mqtt_answer(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::Returned => {
            " An MQTT 5 client gets the reason code 0x10, no matching subscribers."
        }
        Outcome::Nacked => " An MQTT 5 client gets the reason code 0x83.",
        Outcome::ChannelError => " An MQTT client is disconnected.",
        Outcome::Confirmed | Outcome::Unknown => "",
    }
}

fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "void",
        Value::Bool(_) => "a boolean",
        Value::Number(number) if number.is_f64() => "a float",
        Value::Number(_) => "an integer",
        Value::String(_) => "a string",
        Value::Array(_) => "an array",
        Value::Object(_) => "a table",
    }
}

fn place(entry: &Entry) -> Option<&Location> {
    entry.location.as_ref().and_then(Location::with_line)
}

/// The tree's lines that stand before each entry, such as `│  └─ `.
fn branches(entries: &[Entry]) -> Vec<String> {
    // A line goes on downwards if a sibling is still to come, so this works from the last entry up.
    let mut has_later_sibling_at_depth = Vec::new();
    let mut branches = Vec::with_capacity(entries.len());
    for &Entry { depth, .. } in entries.iter().rev() {
        has_later_sibling_at_depth.resize(depth + 1, false);
        let mut branch = String::new();
        if let [_root, ancestors @ .., own] = &has_later_sibling_at_depth[..] {
            for &goes_on in ancestors {
                branch += if goes_on { "│  " } else { "   " };
            }
            branch += if *own { "├─ " } else { "└─ " };
        }
        has_later_sibling_at_depth[depth] = true;
        branches.push(branch);
    }
    branches.reverse();
    branches
}
