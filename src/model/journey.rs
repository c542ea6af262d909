//! A publish, and the rejects and expiries that follow it.

use super::{
    Doubt, DoubtKind, Model,
    route::{Part, Route, note},
    settings::DeadLetter,
};
use crate::{
    history::Fate,
    plan::{Action, Case, Message, Outcome, Step},
    topology::Table,
};
use serde_json::Value;
use std::{borrow::Cow, collections::VecDeque, rc::Rc};

/// Queues that shed at once can multiply a message without end.
const MAX_LEGS: usize = 20_000;

#[derive(Clone, Debug, PartialEq)]
pub struct Prediction {
    /// Means nothing if hop 0 is unpredictable.
    pub outcome: Outcome,
    /// The publish and then each step, up to and without the first that is unpredictable.
    pub hops: Vec<PredictedHop>,
    pub unpredictable: Option<Unpredictable>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct PredictedHop {
    pub fate: Fate,
    /// The queue and routing key of each new copy, sorted.
    pub copies: Vec<(String, String)>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Unpredictable {
    pub hop: usize,
    /// Ends with the place in the definitions.
    pub reason: String,
}

/// What routing looks at in a copy of a message.
#[derive(Clone)]
pub(super) struct Letter<'a> {
    pub exchange: &'a str,
    /// The routing key, and then those of CC and BCC.
    pub keys: Vec<&'a str>,
    pub headers: Cow<'a, Table>,
    /// The queues that it has left since it was last rejected. The broker will not dead-letter it into these.
    pub barred: Vec<usize>,
    pub has_died: bool,
}

/// One pass through exchanges. A hop has several where a queue sheds what arrives.
pub(super) struct Leg<'a> {
    /// The queue that dead-lettered the message, and why.
    pub source: Option<(usize, Action)>,
    /// The leg that brought it to that queue within this hop.
    pub parent: Option<usize>,
    pub letter: Rc<Letter<'a>>,
    pub route: Route,
}

pub(super) struct Hop<'a> {
    pub fate: Fate,
    pub legs: Vec<Leg<'a>>,
    pub copies: Vec<(usize, Rc<Letter<'a>>)>,
    pub doubt: Option<Doubt>,
}

pub(super) struct Journey<'a> {
    pub outcome: Outcome,
    /// Ends early with a hop that is in doubt.
    pub hops: Vec<Hop<'a>>,
}

impl<'a> Letter<'a> {
    /// `None` if CC or BCC is malformed.
    fn published(message: &'a Message) -> Option<Letter<'a>> {
        let mut keys = vec![message.key.as_str()];
        for copies in ["CC", "BCC"].into_iter().filter_map(|name| message.headers.get(name)) {
            keys.extend(copies.as_array()?.iter().filter_map(Value::as_str));
        }
        let mut headers = Cow::Borrowed(&message.headers);
        if headers.contains_key("BCC") {
            headers.to_mut().remove("BCC");
        }
        Some(Letter { exchange: &message.exchange, keys, headers, barred: Vec::new(), has_died: false })
    }

    /// The letter as `queue`, which has this `name`, sends it on.
    pub fn dead(&self, queue: usize, name: &str, action: Action, route: DeadLetter<'a>) -> Letter<'a> {
        let mut next = Letter { exchange: route.exchange, has_died: true, ..self.clone() };
        if let Some(key) = route.key {
            next.keys = vec![key];
        }
        if action == Action::Reject {
            next.barred.clear()
        } else {
            next.barred.push(queue)
        }
        record_death(next.headers.to_mut(), !self.has_died, name, action, self.exchange);
        next
    }
}

/// Writes the headers that a `-with-x` binding can match.
pub(super) fn record_death(headers: &mut Table, is_first: bool, queue: &str, action: Action, exchange: &str) {
    for which in &["first", "last"][usize::from(!is_first)..] {
        for (field, value) in [("queue", queue), ("reason", action.reason()), ("exchange", exchange)] {
            headers.insert(format!("x-{which}-death-{field}"), value.into());
        }
    }
}

impl Hop<'_> {
    fn new(fate: Fate) -> Self {
        Hop { fate, legs: Vec::new(), copies: Vec::new(), doubt: None }
    }

    /// The doubt that holds even for a lone message.
    pub fn firm_doubt(&self) -> Option<&Doubt> {
        self.doubt.as_ref().filter(|doubt| doubt.kind != DoubtKind::Crowding)
    }

    pub fn work(&self) -> usize {
        self.legs.iter().map(|leg| 1 + leg.route.edges.len()).sum()
    }
}

impl Journey<'_> {
    pub fn firm_doubt(&self) -> Option<&Doubt> {
        self.hops.last()?.firm_doubt()
    }
}

impl PredictedHop {
    /// Sorted, with a name for each copy.
    pub fn queues(&self) -> Vec<String> {
        self.copies.iter().map(|(queue, _)| queue.clone()).collect()
    }
}

pub(super) fn steps_of(case: &Case) -> impl Iterator<Item = (Action, &str)> + Clone {
    case.then.iter().map(|step| (step.action, step.queue.as_str()))
}

impl<'t> Model<'t> {
    pub fn predict(&self, case: &Case) -> Prediction {
        let journey = self.travel(&case.message, steps_of(case), None);
        let hops: Vec<_> = journey.hops.iter().take_while(|hop| hop.doubt.is_none()).collect();
        let unpredictable = journey
            .hops
            .get(hops.len())
            .and_then(|hop| hop.doubt.as_ref())
            .map(|doubt| Unpredictable { hop: hops.len(), reason: self.placed(doubt) });
        Prediction {
            outcome: journey.outcome,
            hops: hops.into_iter().map(|hop| self.summary(hop)).collect(),
            unpredictable,
        }
    }

    pub(super) fn placed(&self, doubt: &Doubt) -> String {
        match doubt.line {
            0 => doubt.reason.clone(),
            line => format!("{} ({})", doubt.reason, self.topology.place(line)),
        }
    }

    pub(super) fn summary(&self, hop: &Hop) -> PredictedHop {
        let copy = |(queue, letter): &(usize, Rc<Letter>)| (self.queues[*queue].name.into(), letter.keys[0].into());
        let mut copies: Vec<_> = hop.copies.iter().map(copy).collect();
        copies.sort();
        PredictedHop { fate: hop.fate, copies }
    }

    /// A nameless case that expects what `journey` found. Steps that it did not get to expect no queue.
    pub(super) fn case(&self, message: &Message, steps: &[(Action, &str)], journey: &Journey) -> Case {
        let queues = |hop: usize| journey.hops.get(hop).map(|hop| self.summary(hop).queues()).unwrap_or_default();
        let step = |(index, &(action, queue)): (usize, &(Action, &str))| Step::new(action, queue, queues(index + 1));
        let then = steps.iter().enumerate().map(step).collect();
        Case { queues: queues(0), then, ..Case::built_in("", message.clone(), journey.outcome, &[]) }
    }

    /// Where a queue holds several copies, a step takes the one that arrived first.
    pub(super) fn travel<'a, 's>(
        &self,
        message: &'a Message,
        steps: impl IntoIterator<Item = (Action, &'s str)>,
        without: Option<Part>,
    ) -> Journey<'a>
    where
        't: 'a,
    {
        let mut hop = Hop::new(Fate::Moved);
        let outcome = match Letter::published(message).filter(|_| self.entrance(&message.exchange).is_some()) {
            None => Outcome::ChannelError,
            Some(letter) => {
                hop = self.deliver(None, letter, without);
                let reached = hop.legs.first().map_or(&[][..], |leg| &leg.route.queues);
                match reached.iter().any(|&queue| self.welcome(queue).is_ok_and(|welcome| welcome.nacks)) {
                    true => Outcome::Nacked,
                    false if reached.is_empty() && message.mandatory => Outcome::Returned,
                    false => Outcome::Confirmed,
                }
            }
        };
        let mut journey = Journey { outcome, hops: vec![hop] };
        let mut held = Vec::new();
        for (action, name) in steps {
            let Some(last) = journey.hops.last().filter(|hop| hop.firm_doubt().is_none()) else { break };
            held.extend(last.copies.iter().cloned());
            let queue = self.queue(name);
            let Some(position) = held.iter().position(|(holder, _)| Some(*holder) == queue) else {
                journey.hops.push(Hop::new(Fate::NoCopy));
                continue;
            };
            let hop = self.depart(held[position].0, &held[position].1, action, without);
            if hop.fate == Fate::Moved {
                held.remove(position);
            }
            journey.hops.push(hop);
        }
        journey
    }

    pub(super) fn depart<'a>(&self, queue: usize, letter: &Letter<'a>, action: Action, without: Option<Part>) -> Hop<'a>
    where
        't: 'a,
    {
        match self.departure(queue, action) {
            Err(doubt) => Hop { doubt: Some(doubt), ..Hop::new(Fate::Unclear) },
            Ok(None) => Hop::new(Fate::Stayed),
            Ok(Some(Some(route))) if without != Some(Part::DeadLetter(queue)) => {
                self.deliver(Some((queue, action)), letter.dead(queue, self.queues[queue].name, action, route), without)
            }
            Ok(Some(_)) => Hop::new(Fate::Moved),
        }
    }

    fn deliver<'a>(&self, source: Option<(usize, Action)>, letter: Letter<'a>, without: Option<Part>) -> Hop<'a>
    where
        't: 'a,
    {
        let mut hop = Hop::new(Fate::Moved);
        let mut pending = VecDeque::from([(source, None, letter)]);
        while let Some((source, parent, letter)) = pending.pop_front() {
            if hop.legs.len() + pending.len() > MAX_LEGS || hop.copies.len() > MAX_LEGS + self.queues.len() {
                let reason = "queues with a limit of zero pass the message on too many times to follow".into();
                note(&mut hop.doubt, Doubt { kind: DoubtKind::Ignorance, reason, line: 0 });
                break;
            }
            let letter = Rc::new(letter);
            let start = self.exchange(letter.exchange);
            let route =
                start.map(|start| self.route(start, &letter.keys, &letter.headers, without)).unwrap_or_default();
            let mut doubts: Vec<_> = route.doubt.iter().cloned().collect();
            for &queue in route.queues.iter().filter(|queue| !letter.barred.contains(queue)) {
                let name = self.queues[queue].name;
                let Ok(welcome) = self.welcome(queue).map_err(|doubt| doubts.push(doubt)) else { continue };
                if welcome.overshoots {
                    let reason =
                        format!("the quorum queue {name} takes a few messages past its limit of 0, then nacks");
                    doubts.push(Doubt { kind: DoubtKind::Crowding, reason, line: self.queues[queue].declared.line });
                }
                match welcome.sheds {
                    Some((action, Some(next))) if without != Some(Part::DeadLetter(queue)) => {
                        let letter = letter.dead(queue, name, action, next);
                        pending.push_back((Some((queue, action)), Some(hop.legs.len()), letter));
                    }
                    _ if welcome.keeps() => hop.copies.push((queue, letter.clone())),
                    _ => {}
                }
            }
            doubts.into_iter().for_each(|doubt| note(&mut hop.doubt, doubt));
            hop.legs.push(Leg { source, parent, letter, route });
        }
        hop
    }
}
