//! The wording of what is particular to a comparison across series.

use super::outline::Section;
use crate::{
    analysis::{
        diff::{
            Change, Diff, Sides,
            upgrade::{Met, Origin, Remedy, SeriesChange, Subject, Treatment},
        },
        lint::{About, Finding},
    },
    rabbitmq::{
        Behaviour, Series,
        upgrade::{Applies, Basis, Row},
    },
    report::lint,
    text::{count, shown, some_of},
    topology::ObjectKey,
};

/// `3.13 (3.13.7)`
fn with_version(series: Series) -> String {
    match series.version() {
        Some(version) => format!("{series} ({version})"),
        None => series.to_string(),
    }
}

/// `4.1`, or `3.13 (3.13.7) to 4.2 (4.2.5)`.
pub fn series(diff: &Diff) -> String {
    let Sides { old, new } = diff.series;
    if diff.is_across_series() {
        format!("{} to {}", with_version(old), with_version(new))
    } else {
        new.to_string()
    }
}

pub fn sentence(change: &SeriesChange) -> String {
    match &change.subject {
        Subject::Refused(objects) => {
            let names: Vec<_> = objects
                .iter()
                .map(|object| about(&object.finding.about))
                .collect();
            let verb = if objects.iter().all(|object| object.is_skipped) {
                "skips"
            } else {
                "refuses"
            };
            format!("the new series {verb} {}", some_of(&names))
        }
        Subject::Queues { names, treatments } => {
            let names = some_of(&Vec::from_iter(names));
            format!("in {names}, {}", what_queues_do(treatments))
        }
        Subject::HashOrder(exchange) => {
            format!("exchange {} gives keys to other queues", shown(exchange))
        }
    }
}

fn what_queues_do(treatments: &Sides<Treatment>) -> String {
    const GIVEN_BACK: &str = "a message that keeps being given back";
    match &treatments.new {
        Treatment::Redelivers => format!("{GIVEN_BACK} stays for ever"),
        Treatment::GivesUp {
            deliveries,
            exchange,
        } => {
            let fate = if exchange.is_some() {
                "dead-lettered"
            } else {
                "lost"
            };
            format!("{GIVEN_BACK} is {fate} after {}", times(*deliveries))
        }
        Treatment::Policy(Some(policy)) => format!("policy {} starts to apply", shown(policy)),
        Treatment::Policy(None) => "a policy stops applying".into(),
        Treatment::Expires(_) => {
            "messages are deleted with their unused queue at another time".into()
        }
        Treatment::DropsHead(true) => "the oldest message leaves when the queue is full".into(),
        Treatment::DropsHead(false) => "the oldest message stays when the queue is full".into(),
        Treatment::RefusesWhenFull(true) => "a publish is nacked when the queue is full".into(),
        Treatment::RefusesWhenFull(false) => "the length limit is gone".into(),
    }
}

fn times(deliveries: i64) -> String {
    match deliveries {
        1 => "1 delivery".into(),
        _ => format!("{deliveries} deliveries"),
    }
}

/// Finishes the sentence "queue billing ...".
pub fn treatment(treatment: &Treatment) -> String {
    match treatment {
        Treatment::Redelivers => "has no delivery limit".into(),
        Treatment::GivesUp {
            deliveries,
            exchange,
        } => {
            let after = times(*deliveries);
            match exchange.as_deref() {
                None => format!("loses a message after {after}"),
                Some("") => format!("dead-letters to the default exchange after {after}"),
                Some(exchange) => format!("dead-letters to {exchange} after {after}"),
            }
        }
        Treatment::Policy(Some(policy)) => format!("is under policy {}", shown(policy)),
        Treatment::Policy(None) => "is under no policy".into(),
        Treatment::Expires(Some(time)) => format!("is deleted when it is unused for {time} ms"),
        Treatment::Expires(None) => "is not deleted when it is unused".into(),
        Treatment::DropsHead(true) => "drops its oldest message when it is full".into(),
        Treatment::DropsHead(false) => "drops no message for its length".into(),
        Treatment::RefusesWhenFull(true) => "refuses a publish when it is full".into(),
        Treatment::RefusesWhenFull(false) => "has no length limit".into(),
    }
}

pub fn about(about: &About) -> String {
    match about {
        About::Object(object) => object.to_string(),
        _ => "the file".into(),
    }
}

/// The lines that close a finding: its rule, where it applies, and the edit.
pub fn notes(diff: &Diff, change: &Change) -> Vec<String> {
    if !diff.is_across_series() {
        return Vec::new();
    }
    let Some(change) = change.of_series() else {
        return vec![format!("Applies {}.", applies(diff, Applies::Both))];
    };
    let why = match change.origin {
        Origin::Row(row) => format!(
            "Rule {}: {} ({}).",
            row.number(),
            row.what(diff.series.old, diff.series.new),
            basis(diff, row)
        ),
        Origin::OtherSetting => {
            "The series differ in this setting (read from source, never run).".into()
        }
        Origin::Edit => "The definitions cause this, and not the series.".into(),
    };
    vec![
        why,
        format!("Applies {}.", applies(diff, change.applies)),
        format!("Edit: {}.", edit(diff, change)),
    ]
}

/// RabbitMQ cannot be downgraded in place.
pub fn possible_moves(diff: &Diff, applies: Applies) -> Applies {
    if diff.series.new < diff.series.old {
        Applies::Import
    } else {
        applies
    }
}

fn applies(diff: &Diff, applies: Applies) -> &'static str {
    match possible_moves(diff, applies) {
        Applies::InPlace => "to an upgrade in place",
        Applies::Import => "to an import into a new cluster",
        Applies::Both => "both to an upgrade in place and to an import into a new cluster",
    }
}

/// The compared series on which nothing was ever run.
pub fn unmeasured(diff: &Diff) -> Vec<String> {
    let all = diff.series.iter().filter(|series| !series.was_measured());
    let mut names: Vec<_> = all.map(Series::to_string).collect();
    names.dedup();
    names
}

fn basis(diff: &Diff, row: Row) -> String {
    let unmeasured = unmeasured(diff);
    match row.basis() {
        Basis::Read => "read from source, never run".into(),
        Basis::Measured if unmeasured.is_empty() => "measured".into(),
        Basis::Measured => format!(
            "for {} read from source, never run",
            unmeasured.join(" and ")
        ),
    }
}

/// The remedies as one sentence, with each edit once for all the objects that need it.
pub fn edit(diff: &Diff, change: &SeriesChange) -> String {
    if change.remedies.is_empty() {
        return match change.origin {
            Origin::Edit => "undo the edit of the definitions, or correct it".into(),
            _ => "none keeps today's behaviour exactly, so the object has to be redesigned".into(),
        };
    }
    let mut edits: Vec<(String, Vec<String>)> = Vec::new();
    for remedy in &change.remedies {
        let action = action(remedy);
        let object = remedy
            .object()
            .map_or("the file".into(), ObjectKey::to_string);
        match edits.iter_mut().find(|(known, _)| *known == action) {
            Some((_, objects)) => objects.push(object),
            None => edits.push((action, vec![object])),
        }
    }
    let clauses = edits
        .iter()
        .map(|(action, objects)| format!("{action} {}", some_of(objects)));
    Vec::from_iter(clauses).join("; ") + &caution(diff, change)
}

/// Starts a clause that the objects finish.
fn action(remedy: &Remedy) -> String {
    match remedy {
        Remedy::Set(_, key, value) | Remedy::SetField(_, key, value) => {
            format!("set {key} to {value} in")
        }
        Remedy::Unset(_, key) => format!("remove {key} from"),
        Remedy::Remove(_) => "remove".into(),
        Remedy::CopyPolicy(_, apply_to) => format!("add a copy with apply-to \"{apply_to}\" of"),
        Remedy::OwnPolicy(_, key, value) => {
            format!("copy the present policy, with a higher priority and {key} {value}, for")
        }
        Remedy::SortBindings(_) => "list in name order the bindings of".into(),
        Remedy::DropByteOrderMark => "save without a byte order mark".into(),
    }
}

/// What to know before the edit is deployed.
fn caution(diff: &Diff, change: &SeriesChange) -> String {
    if change.origin == Origin::Row(Row::MirroringKeys) {
        return ". That keeps what becomes of messages, but not the mirrors: only a quorum queue or \
                a stream is replicated on the new series"
            .into();
    }
    if change.origin == Origin::Row(Row::NegativeLimit) && diff.series.old < diff.series.new {
        return ". A message then leaves at its first requeue, as it does on the old series. If the \
                negative limit is itself an edit for the new series, keep it, and compare with \
                what runs today: routeproof diff OLD NEW"
            .into();
    }
    let lifts_limit = |remedy: &Remedy| matches!(remedy, Remedy::Set(_, _, value) if *value == -1);
    if !change.remedies.iter().any(lifts_limit) {
        return String::new();
    }
    let mut text = String::from(
        ". A queue that exists cannot change its arguments, so in place add delivery-limit -1 to \
         its policy. Only one policy applies to a queue, so give it a new one only if it has none",
    );
    let old = diff.series.old;
    if !old.has(Behaviour::NegativeDeliveryLimitIsUnlimited) {
        text += &format!(
            ". Deploy neither to {old}, where the argument acts as 0 and the policy is refused; \
             a very high limit serves on both, and is then a finding to accept"
        );
    }
    text
}

pub fn refused_by_both(diff: &Diff) -> Vec<String> {
    let findings = diff
        .advice
        .iter()
        .flat_map(|advice| &advice.refused_by_both);
    let line = |finding: &Finding| format!("{} ({})", lint::message(finding), finding.location);
    findings.map(line).collect()
}

/// Every line is shown, since there is at most one for each row.
pub fn advice_section(diff: &Diff) -> Section {
    let mut lines = Vec::new();
    for (row, met) in diff.advice.iter().flat_map(|advice| &advice.rows) {
        lines.push(format!(
            "Rule {}: {} ({}). Applies {}. See {}",
            row.number(),
            row.what(diff.series.old, diff.series.new),
            basis(diff, *row),
            applies(diff, row.applies()),
            some_of(&objects(diff, met))
        ));
    }
    Section {
        heading: "Advice, which fails nothing: whether it matters depends on clients and on the cluster",
        lines,
    }
}

pub fn objects(diff: &Diff, met: &[Met]) -> Vec<String> {
    let name = |met: &Met| match &met.vhost {
        Some(vhost) if diff.vhosts.len() > 1 => format!("{} in vhost {vhost}", about(&met.about)),
        _ => about(&met.about),
    };
    met.iter().map(name).collect()
}

/// Says which series were never run.
pub fn remark(diff: &Diff) -> Option<String> {
    let unmeasured = unmeasured(diff);
    (diff.is_across_series() && !unmeasured.is_empty()).then(|| {
        format!(
            "The rules for RabbitMQ {} were read from source, and never run.",
            unmeasured.join(" and ")
        )
    })
}

/// What a proof across series does and does not show.
pub fn proof_remark(versions: &[&str]) -> String {
    format!(
        "The proof used {} ({}). It shows an import into a new cluster, and no upgrade in place. \
         Refused objects were imported one by one, and the examples ran with their edits made.",
        count(versions.len(), "throwaway node"),
        versions.join(" and ")
    )
}
