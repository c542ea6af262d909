//! Works out which shovels can take the messages of a stage, and which of those can run.

use super::{
    Position,
    ends::Ends,
    link::{Course, Intake, Link, LinkPlan},
    scope::{Edge, Scope, WrittenEnd},
};
use crate::{
    broker::links::{KnownSettings, LinkId, LinkParameter},
    rabbitmq::{
        QueueType,
        names::{self, DEFAULT_VHOST},
    },
    text::shown,
    topology::{DeclaredBy, LinkAddress, Network, Queue, Topology, VhostId, links::Shovel},
};
use serde_json::Value;

/// How the AMQP 1.0 address of a queue can start. One without any `/` is a queue's name too.
const QUEUE_ADDRESSES: [&str; 3] = ["/queues/", "/amq/queue/", "/queue/"];

/// A shovel with the vhost that declares it, which need not be at either of its ends.
#[derive(Clone, Copy)]
struct Declared<'a> {
    vhost: VhostId,
    shovel: &'a Shovel,
}

/// A later shovel replaces an earlier one of the same name, as it does in an import.
fn all<'a>(network: &'a Network<'a>) -> Vec<Declared<'a>> {
    let mut all = Vec::new();
    for (vhost, declaring) in network.vhosts.iter().enumerate() {
        let shovels = &declaring.topology.links.shovels;
        for (position, shovel) in shovels.iter().enumerate() {
            let later = &shovels[position + 1..];
            if !later.iter().any(|other| other.name == shovel.name) {
                all.push(Declared { vhost, shovel });
            }
        }
    }
    all
}

pub fn edges(network: &Network) -> Vec<Edge> {
    let mut edges = Vec::new();
    for declared in all(network) {
        if let Ok(from) = declared.source().resolve(network)
            && let Ok(to) = declared.destination().resolve(network)
        {
            edges.push(Edge { from, to });
        }
    }
    edges
}

pub fn ends<'a>(network: &'a Network<'a>) -> impl Iterator<Item = WrittenEnd<'a>> {
    let shovels = all(network).into_iter();
    shovels.flat_map(|declared| [declared.source(), declared.destination()])
}

/// Whether a queue may get arguments from the shovel that declares it.
pub fn any_declares_arguments(network: &Network) -> bool {
    all(network).iter().any(|declared| {
        let settings = &declared.shovel.settings;
        settings.contains_key("src-queue-args") || settings.contains_key("dest-queue-args")
    })
}

/// A shovel from a vhost that no message can reach is not run. These are the queues that such
/// shovels would have declared in the vhost at `position`.
pub fn queues_declared_from_outside(scope: &Scope, position: Position) -> Vec<Queue> {
    let mut queues: Vec<Queue> = Vec::new();
    for declared in all(scope.network) {
        let source = declared.source().resolve(scope.network);
        let is_from_outside = !source.is_ok_and(|vhost| scope.vhosts.contains(&vhost));
        let settings = &declared.shovel.settings;
        let mut existing = scope.topology(position).queues.iter().chain(&queues);
        if is_from_outside
            && declared.destination().resolve(scope.network) == Ok(scope.vhosts[position])
            && settings.get("dest-predeclared") != Some(&Value::Bool(true))
            && let Some(name) = declared.text("dest-queue")
            && can_be_declared(name)
            && !existing.any(|queue| queue.name == name)
        {
            let arguments = settings.get("dest-queue-args").and_then(Value::as_object);
            queues.push(Queue {
                name: name.to_owned(),
                durable: true,
                auto_delete: false,
                arguments: arguments.cloned().unwrap_or_default(),
                location: declared.shovel.location.clone(),
                declared_by: DeclaredBy::Import,
            });
        }
    }
    queues
}

pub fn add_to(plan: &mut LinkPlan, ends: &Ends) {
    let scope = ends.scope;
    let mut planned: Vec<Declared> = Vec::new();
    for declared in all(scope.network) {
        if planned
            .iter()
            .any(|earlier| declared.doubles(earlier, scope.network))
        {
            continue;
        }
        planned.push(declared);
        let destination = declared.destination().resolve(scope.network);
        let is_source_known = declared.source().resolve(scope.network).is_ok();
        for source in declared
            .source()
            .possible_sources(scope.network, &destination)
        {
            let Some(source) = scope.position(source) else {
                continue;
            };
            let topology = ends.vhosts[source].topology;
            let intake = declared.intake(topology);
            // A shovel declares its source queue, but only in the vhost that it really means.
            if let Intake::Queue(name) = &intake
                && !is_source_known
                && !topology.queues.iter().any(|queue| queue.name == *name)
            {
                continue;
            }
            let title = format!(
                "shovel {} of {} ({})",
                shown(&declared.shovel.name),
                scope.title(declared.vhost),
                declared.shovel.location
            );
            let course = declared.course(&intake, plan, ends);
            plan.links.push(Link::new(title, source, intake, course));
        }
    }
}

impl<'a> Declared<'a> {
    fn source(&self) -> WrittenEnd<'a> {
        self.end(&self.shovel.source)
    }

    fn destination(&self) -> WrittenEnd<'a> {
        self.end(&self.shovel.destination)
    }

    fn end(&self, addresses: &'a [LinkAddress]) -> WrittenEnd<'a> {
        WrittenEnd {
            declared_in: self.vhost,
            addresses,
            default_vhost: DEFAULT_VHOST,
        }
    }

    fn text(&self, key: &str) -> Option<&'a str> {
        self.shovel.settings.get(key)?.as_str()
    }

    /// Whether both move messages from one queue in the same way, so that one stands for both.
    fn doubles(&self, other: &Declared, network: &Network) -> bool {
        let is_alike = self.vhost == other.vhost
            && self.shovel.source == other.shovel.source
            && self.shovel.destination == other.shovel.destination
            && self.shovel.settings == other.shovel.settings;
        is_alike
            && self.source().resolve(network).is_ok_and(|source| {
                let intake = self.intake(network.vhosts[source].topology);
                matches!(intake, Intake::Queue(_))
            })
    }

    fn intake(&self, source: &Topology) -> Intake {
        let addressed = self.text("src-address").and_then(queue_at);
        if let Some(name) = self.text("src-queue").or(addressed) {
            let queue = source.queues.iter().find(|queue| queue.name == name);
            let queue_type = queue.and_then(|queue| source.known_queue_type(queue));
            return match queue_type {
                Some(QueueType::Stream) => Intake::Stream(name.to_owned()),
                _ if can_be_declared(name) => Intake::Queue(name.to_owned()),
                _ => Intake::Unknown,
            };
        }
        match self.text("src-exchange") {
            Some(name) => Intake::Exchange {
                name: name.to_owned(),
                key: self.text("src-exchange-key").unwrap_or_default().to_owned(),
            },
            None => Intake::Unknown,
        }
    }

    /// Adds the shovel's parameter to `plan`, or says why the shovel must not run.
    fn course(&self, intake: &Intake, plan: &mut LinkPlan, ends: &Ends) -> Result<Course, String> {
        let source = ends.rewrite(self.source())?;
        let destination = ends.rewrite(self.destination())?;
        self.require_lasting_and_traceable()?;
        let settings = KnownSettings::of_shovel(&self.shovel.settings)
            .map_err(|key| format!("its setting {} is not known", shown(&key)))?;
        let queue = match intake {
            Intake::Queue(name) | Intake::Stream(name) => Some(name.clone()),
            Intake::Unknown => return Err("it names no source that a shovel can read".into()),
            _ => None,
        };
        // Shovels of several vhosts can have one source, so their own names may not be unique there.
        let name = format!("shovel-{}", plan.links.len());
        let parameter = LinkParameter::shovel(&name, &source.uri, &destination.uri, settings);
        Ok(Course {
            id: LinkId::Shovel { name },
            parameter: plan.add_parameter(source.vhost, parameter),
            destination: destination.vhost,
            queue,
            connection: None,
            uris: vec![source.evidence, destination.evidence],
        })
    }

    fn require_lasting_and_traceable(&self) -> Result<(), String> {
        for key in ["src-protocol", "dest-protocol"] {
            if let Some(protocol) = self.text(key)
                && protocol != "amqp091"
            {
                let protocol = shown(protocol);
                return Err(format!("its {key} is {protocol}, and only amqp091 is run"));
            }
        }
        for key in ["src-delete-after", "delete-after"] {
            let after = self.shovel.settings.get(key);
            if after.is_some_and(|after| after != "never") {
                return Err(format!("it deletes itself, because of {key}"));
            }
        }
        Ok(())
    }
}

/// The queue that an AMQP 1.0 address names. An encoded name is not read.
fn queue_at(address: &str) -> Option<&str> {
    let mut prefixes = QUEUE_ADDRESSES.iter();
    let name = prefixes.find_map(|prefix| address.strip_prefix(prefix));
    Some(name.unwrap_or(address)).filter(|name| !name.contains(['/', '%']))
}

fn can_be_declared(queue: &str) -> bool {
    names::is_usable_queue_name(queue)
        && !names::is_reserved(queue)
        && queue.len() <= names::MAX_NAME
}
