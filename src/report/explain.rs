//! What `explain` prints.

use crate::{
    analysis::explain::Explained,
    contract::Message,
    history::Located,
    rabbitmq::Series,
    text::{markdown as escape, printable, queue_list},
    topology::Topology,
};
use anstyle::Style;
use serde_json::{Value, json};

pub struct RouteView<'a> {
    pub topology: &'a Topology,
    pub series: Series,
    pub message: &'a Message,
    pub explained: &'a Explained,
}

impl RouteView<'_> {
    pub fn human(&self) -> String {
        let (bold, dim) = (Style::new().bold(), Style::new().dimmed());
        let mut text = format!("{bold}{}{bold:#}\n", printable(&self.message.to_string()));
        for header in self.headers() {
            text += &format!("  {}\n", printable(&header));
        }
        text.push('\n');
        let route = &self.explained.route;
        for (branch, (_, step)) in branches(route).iter().zip(route) {
            let place = self
                .place(step)
                .map(|place| format!("   {dim}{}{dim:#}", printable(&place)));
            text += &format!(
                "{branch}{}{}\n",
                printable(&step.text),
                place.unwrap_or_default()
            );
        }
        format!("{text}\n{bold}{}{bold:#}\n", printable(&self.conclusion()))
    }

    pub fn markdown(&self) -> String {
        let headers: String = self
            .headers()
            .map(|header| format!("; {}", escape(&header)))
            .collect();
        let mut text = format!("**{}**{headers}\n\n", escape(&self.message.to_string()));
        for (depth, step) in &self.explained.route {
            let place = self
                .place(step)
                .map(|place| format!(" ({place})"))
                .unwrap_or_default();
            text += &format!(
                "{}- {}\n",
                "  ".repeat(*depth),
                escape(&format!("{}{place}", step.text))
            );
        }
        format!("{text}\n{}\n", escape(&self.conclusion()))
    }

    pub fn json(&self) -> Value {
        let Explained {
            outcome,
            queues,
            caveat,
            route,
        } = self.explained;
        let step = |(depth, step): &(usize, Located)| json!({"depth": depth, "text": step.text, "line": (step.line > 0).then_some(step.line)});
        json!({
            "outcome": outcome.map_or("unpredictable", |outcome| outcome.name()),
            "queues": queues,
            "predicted": true,
            "reason": caveat,
            "rabbitmq": self.series.to_string(),
            "message": crate::history::StoredMessage::from(self.message),
            "route": route.iter().map(step).collect::<Value>(),
        })
    }

    fn headers(&self) -> impl Iterator<Item = String> {
        self.message.headers.iter().map(|(name, value)| {
            let kind = match value {
                Value::Null => "void",
                Value::Bool(_) => "a boolean",
                Value::Number(number) if number.is_f64() => "a float",
                Value::Number(_) => "an integer",
                Value::String(_) => "a string",
                Value::Array(_) => "an array",
                Value::Object(_) => "a table",
            };
            format!("header {name} = {value} is {kind}")
        })
    }

    fn place(&self, step: &Located) -> Option<String> {
        (step.line > 0).then(|| self.topology.place(step.line))
    }

    fn conclusion(&self) -> String {
        let (
            series,
            Explained {
                outcome,
                queues,
                caveat,
                ..
            },
        ) = (self.series, self.explained);
        let Some(outcome) = outcome else {
            return format!(
                "This is unpredictable on RabbitMQ {series}: {}.",
                caveat.as_deref().unwrap_or_default()
            );
        };
        let caveat = caveat
            .as_ref()
            .map(|caveat| format!(" But {caveat}."))
            .unwrap_or_default();
        format!(
            "On RabbitMQ {series} this is predicted to be {} and to reach {}.{caveat}",
            outcome.name(),
            queue_list(queues)
        )
    }
}

/// The lines that stand before each entry of a flattened tree.
fn branches(route: &[(usize, Located)]) -> Vec<String> {
    // Going backwards: for each depth, whether a later sibling is still to come.
    let mut continues = Vec::new();
    let branch = |&(depth, _): &(usize, Located)| {
        continues.resize(depth + 1, false);
        let piece = |level: usize| match (level == depth, continues[level]) {
            (true, true) => "├─ ",
            (true, false) => "└─ ",
            (false, true) => "│  ",
            (false, false) => "   ",
        };
        let text: String = (1..=depth).map(piece).collect();
        continues[depth] = true;
        text
    };
    let mut all: Vec<_> = route.iter().rev().map(branch).collect();
    all.reverse();
    all
}
