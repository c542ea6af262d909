//! Finds, for each exchange, a message that a user can no longer publish to it.

use super::UserRights;
use crate::{
    analysis::{
        diff::{
            change::{Change, ChangeKind, Effect, Example},
            left_out::PermissionGap,
            sides::{Side, Sides},
        },
        recorded,
    },
    contract::{Case, Message},
    model::{
        DEFAULT_EXCHANGE, ExchangeId, ExchangeKind,
        pattern::Word,
        search::{Search, Shape, Start},
    },
    rabbitmq::{
        Fate, MAX_NAME, Outcome,
        permissions::{Right, expanded_topic_pattern},
        policy_pattern::{PolicyPattern, Sought, find_name},
    },
    source::Location,
    topology::Destination,
};
use std::collections::{BTreeSet, HashSet};

/// How many of the plainest messages of one route are tried, before its keys are searched.
const MAX_PLAIN_EXAMPLES: usize = 4;

impl<'t> UserRights<'_, 't> {
    pub(super) fn lost_publishes(&self) -> Option<Change> {
        let mut examples = Vec::new();
        for (id, exchange) in self.models.old.exchanges.iter().enumerate() {
            let mut models = self.models.iter();
            if models.all(|model| model.publishable_exchange(exchange.name).is_some()) {
                examples.extend(self.lost_publish(id));
            }
        }
        if examples.is_empty() {
            return None;
        }
        // The default exchange makes the least natural example.
        examples.sort_by_key(|example| {
            (
                example.recorded_at.is_none(),
                example.message().exchange.is_empty(),
            )
        });
        let exchanges: HashSet<_> = (examples.iter())
            .map(|example| example.message().exchange.as_str())
            .collect();
        let kind = ChangeKind::CannotPublish {
            user: self.user.to_owned(),
            exchanges: exchanges.iter().map(|name| (*name).to_owned()).collect(),
        };
        Some(Change {
            causes: self.causes(&exchanges),
            examples,
            ..Change::new(kind, Effect::Loss)
        })
    }

    fn lost_publish(&self, exchange: ExchangeId) -> Option<Example> {
        let name = self.models.old.exchanges[exchange].name;
        if !self.may_have_lost_keys(name) {
            return None;
        }
        let is_lost = |key: &str| self.is_lost(|rights| rights.may_publish(name, &[key]));
        let recorded = self
            .models
            .iter()
            .flat_map(|model| &model.topology.recorded.publishes);
        for publish in recorded.filter(|publish| publish.exchange == name) {
            if is_lost(&publish.key) {
                return Some(self.example(recorded::message(publish), Some(&publish.location)));
            }
        }

        let models = [self.models.old, self.models.new];
        let search = self
            .unspent_search
            .get_or_init(|| Search::new(&models))
            .clone();
        let shapes = self.routed_shapes(&search, exchange);
        let plain = shapes
            .iter()
            .flat_map(|shape| search.examples(name, shape).take(MAX_PLAIN_EXAMPLES));
        let sought = shapes
            .iter()
            .filter_map(|shape| self.message_by_patterns(name, shape));
        let found = (plain.chain(sought))
            .find(|message| message.key.len() <= MAX_NAME && is_lost(&message.key));
        if found.is_none() && !search.is_complete() {
            self.note_keys_not_compared(name);
        }
        found.map(|message| self.example(message, None))
    }

    /// Whether the right to write has gone, or holds for other keys.
    fn may_have_lost_keys(&self, exchange: &str) -> bool {
        let may_write = (self.rights.as_ref())
            .map(|rights| rights.may(Right::Write, Destination::Exchange, exchange));
        let keys = Sides::from_fn(|side| self.key_pattern(side, exchange));
        !may_write.old.is_denied()
            && (self.is_removed
                || !may_write.new.is_allowed()
                || (keys.new.is_some() && keys.differ()))
    }

    /// The kinds of message that `exchange` brings to some queue. An exchange that is declared and
    /// has no route gets its bindings from clients, so any message counts there.
    fn routed_shapes(&self, search: &Search, exchange: ExchangeId) -> Vec<Shape<'t>> {
        let model = self.models.old;
        let everything = Shape::everything();
        let paths = model.paths(search, Start::publish(exchange), &everything, |_| true);
        let mut seen = HashSet::new();
        let mut shapes: Vec<_> = (paths.into_iter())
            .filter(|path| path.end.queue().is_some() && seen.insert(path.shape.clone()))
            .map(|path| path.shape)
            .collect();
        if shapes.is_empty()
            && exchange != DEFAULT_EXCHANGE
            && model.exchanges[exchange].is_in_use()
        {
            shapes.push(everything);
        }
        shapes
    }

    /// A message of `shape` whose key the old topic permission allows, and the new side does not.
    fn message_by_patterns(&self, exchange: &str, shape: &Shape) -> Option<Message> {
        const ANY_KEY: &str = "^";
        const NO_KEY: &str = "$a";
        let keys = Sides::from_fn(|side| self.key_pattern(side, exchange));
        if keys.iter().all(Option::is_none) {
            return None;
        }
        let may_write = self
            .rights
            .new
            .may(Right::Write, Destination::Exchange, exchange);
        let still_allowed = if may_write.is_allowed() && !self.is_removed {
            keys.new.as_deref().unwrap_or(ANY_KEY)
        } else {
            NO_KEY
        };
        let of_shape = regular_expression(&shape.key);
        let allowed = keys.old.as_deref().unwrap_or(ANY_KEY);
        let wanted = [&PolicyPattern::new(&of_shape), &PolicyPattern::new(allowed)];
        match find_name(&wanted, &PolicyPattern::new(still_allowed)) {
            Sought::Found(key) => Some(Message {
                headers: shape.table(),
                ..Message::new(exchange, &key)
            }),
            Sought::NoSuchName => None,
            // The plainest message of a shape without wildcards is its only one, and has been tried.
            Sought::Unknown
                if shape
                    .key
                    .iter()
                    .all(|word| matches!(word, Word::Literal(_))) =>
            {
                None
            }
            Sought::Unknown => {
                self.note_keys_not_compared(exchange);
                None
            }
        }
    }

    /// The expression that a key must match on `side`. `None` if every key may be written.
    fn key_pattern(&self, side: Side, exchange: &str) -> Option<String> {
        let model = self.models[side];
        let permission = self.rights[side].topic_permission(exchange)?;
        let node = &model.exchanges[model.exchange(exchange)?];
        (node.kind == ExchangeKind::Topic && !node.is_delayed).then(|| {
            expanded_topic_pattern(
                &permission.write,
                self.user,
                model.vhost_name(),
                model.series,
            )
        })
    }

    fn note_keys_not_compared(&self, exchange: &str) {
        self.note_gap(PermissionGap::Keys {
            user: self.user.to_owned(),
            exchange: exchange.to_owned(),
        });
    }

    fn example(&self, message: Message, recorded_at: Option<&Location>) -> Example {
        let model = self.models.old;
        let as_user = Message {
            user: Some(self.user.to_owned()),
            ..message.clone()
        };
        let journey = model.travel(&message, [], None);
        let mut old = model.case_for(&as_user, &[], &journey);
        let mut not_followed_through = BTreeSet::new();
        if journey.uncertainty_when_alone().is_some() {
            not_followed_through.insert(message.exchange.clone());
            old.outcome = Outcome::Confirmed;
        }
        let new = Case::built_in("", as_user, Outcome::ChannelError, &[]);
        Example {
            cases: Sides { old, new },
            fates: Sides::from_fn(|_| Fate::Moved),
            not_followed_through,
            recorded_at: recorded_at.cloned(),
        }
    }
}

/// Matches the keys that `pattern` does, apart from those in which a wildcard meets an empty word.
fn regular_expression(pattern: &[Word]) -> String {
    const WORD: &str = "[^.]+";
    let mut text = String::from("^");
    let mut separator = "";
    for (position, word) in pattern.iter().enumerate() {
        match word {
            Word::Any if pattern.len() == 1 => text += &format!(r"({WORD}(\.{WORD})*)?"),
            Word::Any if position == 0 => {
                text += &format!(r"({WORD}\.)*");
                continue;
            }
            Word::Any => text += &format!(r"(\.{WORD})*"),
            Word::One => text += &format!("{separator}{WORD}"),
            Word::Literal(literal) => {
                text += separator;
                for byte in literal.bytes() {
                    text += &format!(r"\x{byte:02x}");
                }
            }
        }
        separator = r"\.";
    }
    text + "$"
}
