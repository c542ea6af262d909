//! Recognises a binary delay ladder by its structure, whatever its names.
//!
//! Celery and NServiceBus write a delay in binary at the start of the routing key, one word for each
//! digit, as in `1.0.1.sales`. Each digit has a level: a topic exchange, and a queue whose TTL is what
//! the digit is worth. On a 1 the message waits in that queue, which dead-letters it to the next
//! level. On a 0 it goes there at once. After the last level comes the delivery exchange, which routes
//! by the end of the key.
//!
//! A ladder of 28 levels has 2^28 ways through it, and loses every key that is not of this form. So it
//! is checked by its structure and with a few of its own keys, and never searched.

use super::{
    BindingId, ExchangeId, ExchangeKind, Model, QueueId, Target,
    pattern::{self, Pattern, Word},
};
use std::collections::HashMap;

/// With fewer sound levels than this, a likeness to a ladder may be chance.
const MIN_SOUND_LEVELS: usize = 2;

/// A TTL is a signed number of 64 bits, so it cannot double more often.
const MAX_LEVELS: usize = 62;

pub struct Ladder {
    /// From the first digit of the key, which is the longest wait, to the last.
    pub levels: Vec<Level>,
    /// Where messages go when they have waited.
    pub delivery: ExchangeId,
    /// Empty for a healthy ladder. In the order of the levels.
    pub breaks: Vec<Break>,
}

pub struct Level {
    pub exchange: ExchangeId,
    /// `None` only in a broken ladder.
    pub queue: Option<QueueId>,
}

/// One thing that is wrong with one level.
pub struct Break {
    /// The level's exchange.
    pub exchange: ExchangeId,
    /// The exchange of the next level, or the delivery exchange.
    pub next: ExchangeId,
    pub fault: LevelFault,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum LevelFault {
    /// No queue is bound with this key, so messages that should wait here are lost.
    NoQueue { binding_key: String },
    /// The next exchange is not bound with this key, so messages that should not wait here miss it.
    NoBindingToNext { binding_key: String },
    /// The queue does not dead-letter to the next exchange.
    NoDeadLetterToNext { queue: QueueId },
    /// The queue's dead-letter key replaces the one that holds the delay and the destination.
    KeyReplaced { queue: QueueId },
    /// The queue has no TTL, or not the one that its digit is worth, which is `expected` milliseconds.
    WrongTtl { queue: QueueId, expected: i64 },
}

/// What a binding key such as `*.*.1.#` asks for.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Digit {
    /// How many words stand before it.
    position: usize,
    is_one: bool,
}

/// The two bindings of a level, as far as an exchange has them.
struct Rung {
    exchange: ExchangeId,
    on_one: Option<QueueId>,
    on_zero: Option<ExchangeId>,
}

impl Ladder {
    /// The exchange of the first level, which takes a key for any delay.
    pub fn entry(&self) -> ExchangeId {
        let first = self.levels.first();
        first.map_or(self.delivery, |level| level.exchange)
    }

    /// The exchanges of the levels, and then the delivery exchange.
    pub fn exchanges(&self) -> impl Iterator<Item = ExchangeId> {
        let of_levels = self.levels.iter().map(|level| level.exchange);
        of_levels.chain([self.delivery])
    }

    pub fn queues(&self) -> impl Iterator<Item = QueueId> {
        self.levels.iter().filter_map(|level| level.queue)
    }

    /// The routing key that takes a message to `destination` after `delay`, which is counted in TTLs
    /// of the last level. Celery and NServiceBus make that a second.
    pub fn key(&self, delay: u64, destination: &str) -> String {
        let digits: Vec<_> = self.digits(delay).collect();
        format!("{}.{destination}", digits.join("."))
    }

    /// Two delays, `1010…` and `0101…`, that between them wait at every level and pass every level.
    pub fn delays_through_every_level(&self) -> [u64; 2] {
        let longest = (1 << self.levels.len()) - 1;
        let every_other_digit = u64::MAX / 3;
        [longest & every_other_digit, longest & !every_other_digit]
    }

    /// Whether all keys of this pattern take the same way through the levels.
    pub fn takes_one_way(&self, key: &[Word]) -> bool {
        let mut digits = key.iter().take(self.levels.len());
        digits.all(|word| matches!(word, Word::Literal(_)))
    }

    /// The queues in which a message with this key waits, in order.
    pub fn queues_for(&self, key: &str) -> Vec<QueueId> {
        let levels = self.levels.iter().zip(pattern::words(key));
        let waiting = levels.filter(|(_, digit)| *digit == "1");
        waiting.filter_map(|(level, _)| level.queue).collect()
    }

    fn digits(&self, delay: u64) -> impl Iterator<Item = &'static str> {
        let places = (0..self.levels.len()).rev();
        places.map(move |place| if (delay >> place) & 1 == 1 { "1" } else { "0" })
    }
}

impl Digit {
    fn of(binding_key: &str) -> Option<Digit> {
        let rest = binding_key.trim_start_matches("*.");
        let is_one = match rest {
            "1.#" => true,
            "0.#" => false,
            _ => return None,
        };
        Some(Digit {
            position: (binding_key.len() - rest.len()) / "*.".len(),
            is_one,
        })
    }

    fn binding_key(self) -> String {
        format!("{}{}.#", "*.".repeat(self.position), u8::from(self.is_one))
    }
}

impl<'t> Model<'t> {
    /// Every delay ladder, with those in which a few levels are broken. It is worked out on each call.
    pub fn ladders(&self) -> Vec<Ladder> {
        (0..self.exchanges.len())
            .filter_map(|exchange| self.ladder_from(exchange))
            .collect()
    }

    /// The keys that take `binding` of the delivery exchange after `delay`, or without a binding all
    /// keys for that delay. The `#` of `#.sales` is there for the digits, so it stands for them alone.
    pub fn delayed_keys(
        &self,
        ladder: &Ladder,
        delay: u64,
        binding: Option<BindingId>,
    ) -> Vec<Pattern<'t>> {
        let mut key: Pattern = ladder.digits(delay).map(Word::Literal).collect();
        let wanted = binding.map_or_else(|| vec![Word::Any], |binding| self.pattern(binding));
        if let [Word::Any, destination @ ..] = &wanted[..]
            && !destination.is_empty()
        {
            key.extend(destination);
            return vec![key];
        }
        key.push(Word::Any);
        pattern::intersect(&key, &wanted, || true)
    }

    fn ladder_from(&self, entry: ExchangeId) -> Option<Ladder> {
        let mut rungs = vec![self.rung(entry, 0)?];
        let delivery = loop {
            let mut exits = self.exits(rungs.last()?);
            match exits.clone().find_map(|exit| self.rung(exit, rungs.len())) {
                Some(_) if rungs.len() == MAX_LEVELS => return None,
                Some(next) => rungs.push(next),
                None => break exits.next()?,
            }
        };
        if self.is_a_ruined_level(delivery, rungs.len()) {
            return None;
        }

        let shortest_wait = self.shortest_wait(&rungs)?;
        let mut breaks = Vec::new();
        let mut sound_levels = 0;
        for (position, rung) in rungs.iter().enumerate() {
            let next = rungs.get(position + 1);
            let next = next.map_or(delivery, |next| next.exchange);
            let wait = shortest_wait.checked_mul(1 << (rungs.len() - 1 - position))?;
            let faults = self.faults(rung, position, next, wait);
            sound_levels += usize::from(faults.is_empty());
            breaks.extend(faults.into_iter().map(|fault| Break {
                exchange: rung.exchange,
                next,
                fault,
            }));
        }
        if sound_levels < MIN_SOUND_LEVELS || sound_levels * 2 <= rungs.len() {
            return None;
        }
        let level = |rung: &Rung| Level {
            exchange: rung.exchange,
            queue: rung.on_one,
        };
        Some(Ladder {
            levels: rungs.iter().map(level).collect(),
            delivery,
            breaks,
        })
    }

    /// `None` if `exchange` has neither binding for the digit at `position`.
    fn rung(&self, exchange: ExchangeId, position: usize) -> Option<Rung> {
        let node = &self.exchanges[exchange];
        if node.kind != ExchangeKind::Topic {
            return None;
        }
        let mut rung = Rung {
            exchange,
            on_one: None,
            on_zero: None,
        };
        for &binding in &node.outgoing {
            let Some(digit) = self.digit(binding).filter(|d| d.position == position) else {
                continue;
            };
            match self.bindings[binding].to {
                Target::Queue(queue) if digit.is_one => rung.on_one = rung.on_one.or(Some(queue)),
                Target::Exchange(next) if !digit.is_one => {
                    rung.on_zero = rung.on_zero.or(Some(next));
                }
                _ => {}
            }
        }
        (rung.on_one.is_some() || rung.on_zero.is_some()).then_some(rung)
    }

    fn digit(&self, binding: BindingId) -> Option<Digit> {
        Digit::of(&self.bindings[binding].declared.routing_key)
    }

    /// Where a level sends messages on a 0, and then where it sends them on a 1.
    fn exits(&self, rung: &Rung) -> impl Iterator<Item = ExchangeId> + Clone + use<> {
        let after_waiting = rung.on_one.and_then(|queue| {
            let route = self.settings(queue).first().dead_letter?;
            self.exchange(route.exchange)
        });
        rung.on_zero.into_iter().chain(after_waiting)
    }

    /// Whether the exchange that follows the last level was meant as the level for `position`. It has
    /// bindings for some digit, or it has none while some other exchange has those for the next digit.
    fn is_a_ruined_level(&self, exchange: ExchangeId, position: usize) -> bool {
        let outgoing = &self.exchanges[exchange].outgoing;
        if outgoing.is_empty() {
            (0..self.exchanges.len()).any(|other| self.rung(other, position + 1).is_some())
        } else {
            outgoing
                .iter()
                .any(|&binding| self.digit(binding).is_some())
        }
    }

    /// The TTL of the last level that the TTLs of most levels imply, in milliseconds.
    fn shortest_wait(&self, rungs: &[Rung]) -> Option<i64> {
        let mut votes = HashMap::<i64, usize>::new();
        for (place, rung) in rungs.iter().rev().enumerate() {
            let ttl = rung
                .on_one
                .and_then(|queue| self.settings(queue).first().ttl);
            if let Some(implied) = ttl.map(|ttl| ttl >> place).filter(|&wait| wait > 0) {
                *votes.entry(implied).or_default() += 1;
            }
        }
        let winner = votes.into_iter().max_by_key(|&(wait, votes)| (votes, wait));
        winner.map(|(wait, _)| wait)
    }

    /// Where policies tie, the level must be sound whichever wins.
    fn faults(&self, rung: &Rung, position: usize, next: ExchangeId, wait: i64) -> Vec<LevelFault> {
        let binding_key = |is_one| Digit { position, is_one }.binding_key();
        let mut faults = Vec::new();
        if rung.on_zero != Some(next) {
            faults.push(LevelFault::NoBindingToNext {
                binding_key: binding_key(false),
            });
        }
        let Some(queue) = rung.on_one else {
            faults.push(LevelFault::NoQueue {
                binding_key: binding_key(true),
            });
            return faults;
        };
        let options = || self.settings(queue).options();
        let routes = || options().map(|settings| settings.dead_letter);
        let next_name = self.exchanges[next].name;
        if routes().any(|route| route.is_none_or(|route| route.exchange != next_name)) {
            faults.push(LevelFault::NoDeadLetterToNext { queue });
        }
        if routes().flatten().any(|route| route.key.is_some()) {
            faults.push(LevelFault::KeyReplaced { queue });
        }
        if options().any(|settings| settings.ttl != Some(wait)) {
            faults.push(LevelFault::WrongTtl {
                queue,
                expected: wait,
            });
        }
        faults
    }
}
