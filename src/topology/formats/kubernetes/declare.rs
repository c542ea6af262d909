//! Turns the resources of one cluster into what the Operator declares on its broker.

use super::{
    kinds::Kind,
    placeholders,
    remark::Point,
    resource::Resource,
    secrets::{Secrets, may_be_equal},
    signs,
};
use crate::topology::{
    Binding, Conflict, Declaration, DeclaredBy, Definitions, Destination, Difference, Exchange,
    LinkAddress, ObjectKey, Permission, Policy, Priority, Queue, Table, TopicPermission, Topology,
    User, Vars, links,
};
use serde_json::{Value, json};
use std::collections::{HashMap, HashSet};

const QUEUE_TYPE: &str = "x-queue-type";

pub fn declare(
    broker: Option<String>,
    mut resources: Vec<Resource>,
    secrets: &Secrets,
    vars: &Vars,
) -> Definitions {
    let mut seen = HashSet::new();
    let files = resources.iter().map(|resource| &resource.location.file);
    let files: Vec<String> = files
        .filter(|file| seen.insert(*file))
        .map(|file| file.to_string())
        .collect();
    note_omitted_destination_types(&mut resources);
    let mut operator = Operator {
        part: Definitions {
            source: files.first().cloned().unwrap_or_default(),
            files,
            broker,
            ..Definitions::default()
        },
        secrets,
        vars,
        users: HashMap::new(),
    };
    // A permission may come before the user that it refers to.
    resources.sort_by_key(|resource| resource.kind != Kind::User);
    for mut resource in resources {
        if !resource.is_refused() {
            operator.declare(&mut resource);
        }
        operator.part.users.have_permissions |= resource.kind == Kind::Permission;
        operator.part.remarks.extend(resource.remarks());
    }
    operator.part
}

struct Operator<'a> {
    part: Definitions,
    secrets: &'a Secrets,
    vars: &'a Vars,
    /// By `metadata.name`.
    users: HashMap<String, Vec<UserResource>>,
}

struct UserResource {
    namespace: Option<String>,
    name_on_broker: String,
}

impl Operator<'_> {
    fn declare(&mut self, resource: &mut Resource) {
        match resource.kind {
            Kind::Exchange => self.vhost_of(resource).exchanges.push(exchange(resource)),
            Kind::Queue => self.vhost_of(resource).queues.push(queue(resource)),
            Kind::Binding => self.vhost_of(resource).bindings.push(binding(resource)),
            Kind::Policy => {
                let policies = &mut self.vhost_of(resource).policies;
                policies.push(policy(resource, "all"));
            }
            Kind::OperatorPolicy => {
                let policies = &mut self.vhost_of(resource).operator_policies;
                policies.push(policy(resource, "queues"));
            }
            Kind::Vhost => add_vhost(self.vhost_of(resource), resource),
            Kind::SuperStream => add_super_stream(self.vhost_of(resource), resource),
            Kind::User => self.add_user(resource),
            Kind::Permission | Kind::TopicPermission => self.add_permission(resource),
            Kind::Shovel => {
                let uris = [("srcUri", "src-uri"), ("destUri", "dest-uri")];
                self.add_link(resource, links::SHOVEL, &uris);
            }
            Kind::Federation => self.add_link(resource, links::UPSTREAM, &[("uri", "uri")]),
        }
    }

    fn vhost_of(&mut self, resource: &Resource) -> &mut Topology {
        self.part.vhost_mut(resource.vhost())
    }

    fn add_user(&mut self, resource: &mut Resource) {
        let secret = resource.inner_text("importCredentialsSecret", "name");
        let secret = secret.map(str::to_owned);
        let imported = secret
            .as_ref()
            .and_then(|secret| self.secrets.value(resource, secret, "username", self.vars))
            .filter(|name| !signs::has_template(name) && placeholders::first_name(name).is_none());
        let name = imported.unwrap_or_else(|| {
            // A name that the Operator makes up is that of no other user. One in a Secret may be.
            if secret.is_some() {
                self.part.users.unread.push(resource.location.clone());
            }
            let called = name_after_resource(&resource.name);
            resource.note(Point::UserNameUnknown {
                secret,
                called: called.clone(),
            });
            called
        });
        let same_name = self.users.entry(resource.name.clone()).or_default();
        same_name.push(UserResource {
            namespace: resource.namespace.clone(),
            name_on_broker: name.clone(),
        });
        self.part.users.listed.push(User {
            name,
            tags: resource.texts("tags"),
            location: resource.location.clone(),
        });
    }

    fn add_permission(&mut self, resource: &mut Resource) {
        let user = self.user_of(resource);
        let field = |name| {
            resource
                .inner_text("permissions", name)
                .unwrap_or("")
                .to_owned()
        };
        let location = resource.location.clone();
        let topology = self.vhost_of(resource);
        if resource.kind == Kind::Permission {
            topology.permissions.push(Permission {
                user,
                configure: field("configure"),
                write: field("write"),
                read: field("read"),
                location,
                declared_by: DeclaredBy::Operator,
            });
        } else {
            topology.topic_permissions.push(TopicPermission {
                user,
                exchange: field("exchange"),
                write: field("write"),
                read: field("read"),
                location,
                declared_by: DeclaredBy::Operator,
            });
        }
    }

    fn user_of(&mut self, permission: &mut Resource) -> String {
        let Some(reference) = permission.inner_text("userReference", "name") else {
            return permission.text("user").to_owned();
        };
        let mut same_name = self.users.get(reference).into_iter().flatten();
        match same_name.find(|user| may_be_equal(&user.namespace, &permission.namespace)) {
            Some(user) => user.name_on_broker.clone(),
            None => {
                let user = reference.to_owned();
                let called = name_after_resource(&user);
                self.part.users.unread.push(permission.location.clone());
                permission.note(Point::UserNotFound { user });
                called
            }
        }
    }

    /// `uris` pairs each key of the Secret with the setting that it fills.
    fn add_link(&mut self, resource: &mut Resource, component: &str, uris: &[(&str, &str)]) {
        let secret = resource
            .inner_text("uriSecret", "name")
            .unwrap_or("")
            .to_owned();
        let mut settings = resource.kind.link_settings(&resource.spec);
        let mut is_known = true;
        for (key, setting) in uris {
            let value = match self.secrets.value(resource, &secret, key, self.vars) {
                Some(list) => list.split(',').collect(),
                None => Value::Null,
            };
            is_known &= !LinkAddress::all_in(&value).contains(&LinkAddress::Unknown);
            settings.insert((*setting).to_owned(), value);
        }
        if !is_known {
            resource.note(Point::AddressUnknown { secret });
        }
        self.vhost_of(resource).add_link(links::Parameter {
            component,
            name: resource.text("name").to_owned(),
            value: Value::Object(settings),
            location: resource.location.clone(),
            declared_by: DeclaredBy::Operator,
        });
    }
}

/// What a user is called whose name on the broker is not known.
fn name_after_resource(resource_name: &str) -> String {
    format!("User/{resource_name}")
}

fn exchange(resource: &Resource) -> Exchange {
    Exchange {
        name: resource.text("name").to_owned(),
        kind: resource.text_or("type", "direct").to_owned(),
        durable: resource.flag("durable").unwrap_or(false),
        auto_delete: resource.flag("autoDelete").unwrap_or(false),
        internal: false,
        arguments: resource.table("arguments"),
        location: resource.location.clone(),
        declared_by: DeclaredBy::Operator,
    }
}

fn queue(resource: &mut Resource) -> Queue {
    let mut arguments = resource.table("arguments");
    if !resource.text("type").is_empty() {
        let stated = Value::from(resource.text("type"));
        let overwritten = arguments.insert(QUEUE_TYPE.to_owned(), stated.clone());
        if overwritten.is_some_and(|argument| argument != stated) {
            resource.note(Point::QueueTypeOverwritten);
        }
    }
    if resource.flag("durable").is_none() {
        resource.note(Point::DurableAssumed);
    }
    Queue {
        name: resource.text("name").to_owned(),
        durable: resource.flag("durable").unwrap_or(true),
        auto_delete: resource.flag("autoDelete").unwrap_or(false),
        arguments,
        location: resource.location.clone(),
        declared_by: DeclaredBy::Operator,
    }
}

fn binding(resource: &Resource) -> Binding {
    let key = resource.binding_key();
    Binding {
        source: key.source,
        destination: key.destination,
        destination_type: key.destination_type,
        routing_key: key.routing_key,
        arguments: key.arguments,
        location: resource.location.clone(),
        declared_by: DeclaredBy::Operator,
    }
}

fn policy(resource: &Resource, default_target: &str) -> Policy {
    let priority = resource.spec.get("priority").and_then(Value::as_number);
    Policy {
        name: resource.text("name").to_owned(),
        pattern: resource.text("pattern").to_owned(),
        apply_to: resource.text_or("applyTo", default_target).to_owned(),
        priority: priority.cloned().map(Priority).unwrap_or_default(),
        definition: resource.table("definition"),
        location: resource.location.clone(),
        declared_by: DeclaredBy::Operator,
    }
}

fn add_vhost(topology: &mut Topology, resource: &Resource) {
    let declared_at = topology
        .declared_at
        .get_or_insert(resource.location.clone());
    let stated = resource.text("defaultQueueType");
    if stated.is_empty() {
        return;
    }
    let earlier = topology.default_queue_type.get_or_insert(stated.to_owned());
    if earlier != stated {
        let by = DeclaredBy::Operator;
        topology.conflicts.push(Conflict {
            object: ObjectKey::Vhost(resource.vhost().to_owned()),
            first: Declaration {
                location: declared_at.clone(),
                by,
            },
            second: Declaration {
                location: resource.location.clone(),
                by,
            },
            differences: vec![Difference {
                field: "default_queue_type".to_owned(),
                first: Some(json!(earlier)),
                second: Some(json!(stated)),
            }],
        });
    }
}

/// A super stream is a direct exchange, with a stream for each routing key.
fn add_super_stream(topology: &mut Topology, resource: &mut Resource) {
    if resource.text("name") != resource.name {
        resource.note(Point::SuperStreamNameIgnored);
    }
    let mut keys = resource.texts("routingKeys");
    if keys.is_empty() {
        keys.extend((0..resource.partitions()).map(|index| index.to_string()));
    }
    topology.exchanges.push(Exchange {
        name: resource.name.clone(),
        durable: true,
        ..exchange(resource)
    });
    for (index, key) in keys.into_iter().enumerate() {
        let stream = format!("{}-{key}", resource.name);
        topology.queues.push(Queue {
            name: stream.clone(),
            durable: true,
            auto_delete: false,
            arguments: Table::from_iter([(QUEUE_TYPE.to_owned(), json!("stream"))]),
            location: resource.location.clone(),
            declared_by: DeclaredBy::Operator,
        });
        topology.bindings.push(Binding {
            source: resource.name.clone(),
            destination: stream,
            destination_type: Destination::Queue,
            routing_key: key,
            arguments: Table::from_iter([("x-stream-partition-order".to_owned(), json!(index))]),
            location: resource.location.clone(),
            declared_by: DeclaredBy::Operator,
        });
    }
}

/// Notes each binding without `destinationType` whose destination has the name of a queue.
fn note_omitted_destination_types(resources: &mut [Resource]) {
    let lacks_type = |resource: &Resource| {
        resource.kind == Kind::Binding && resource.text("destinationType").is_empty()
    };
    if !resources.iter().any(lacks_type) {
        return;
    }
    let name_in =
        |resource: &Resource, field| [resource.vhost(), resource.text(field)].map(str::to_owned);
    let queues = resources
        .iter()
        .filter(|resource| resource.kind == Kind::Queue);
    let queues: HashSet<_> = queues.map(|queue| name_in(queue, "name")).collect();
    for resource in resources {
        if lacks_type(resource)
            && !resource.is_refused()
            && queues.contains(&name_in(resource, "destination"))
        {
            resource.note(Point::DestinationTypeOmitted);
        }
    }
}
