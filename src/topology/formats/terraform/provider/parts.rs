//! Gathers what resources declare into one part for each provider configuration.

use super::{
    Flavour, Schema,
    fields::{Fields, Read},
    links, objects,
    schema::Kind,
};
use crate::{
    rabbitmq::names::{self, DEFAULT_VHOST},
    source::Location,
    topology::{
        Definitions, Exchange,
        formats::terraform::{
            config::Mode,
            problems::{Obstacle, Problems},
            remark::Remarks,
            value::Value,
        },
    },
};
use std::collections::BTreeMap;

/// Which `provider` block a resource uses.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Configuration {
    /// The source does not say, as shown state never does.
    NotStated,
    Default,
    Alias(String),
}

/// A resource or a data source, in whatever form it was written.
pub struct Resource<'r> {
    /// Without its modules and its key, as in `rabbitmq_queue.orders`.
    pub address: &'r str,
    pub type_name: &'r str,
    pub mode: Mode,
    pub flavour: Flavour,
    pub location: &'r Location,
}

#[derive(Default)]
pub struct Parts {
    by_configuration: BTreeMap<Configuration, Definitions>,
    pub remarks: Remarks,
    pub problems: Problems,
}

impl Resource<'_> {
    /// Whether anything that routeproof reads comes of it. Some forks have resources for limits.
    pub fn matters(&self) -> bool {
        match self.mode {
            Mode::Managed => !self.type_name.contains("limit"),
            Mode::Data => self.type_name.starts_with("rabbitmq_exchange"),
        }
    }

    pub fn schema(&self) -> Option<Schema> {
        Schema::of(self.type_name, self.flavour)
    }
}

impl Parts {
    /// The part for `configuration`, which is added if it is new.
    pub fn of(&mut self, configuration: Configuration) -> &mut Definitions {
        self.by_configuration.entry(configuration).or_default()
    }

    /// Adds one instance. The schema of a managed resource has been applied to its `attributes`.
    pub fn add(&mut self, resource: &Resource, configuration: Configuration, attributes: &Value) {
        let fields = Fields(attributes.clone());
        let part = self
            .by_configuration
            .entry(configuration.clone())
            .or_default();
        let added = match (resource.mode, resource.schema()) {
            (Mode::Data, _) => add_exchange_that_exists(part, resource, &fields),
            (Mode::Managed, Some(schema)) => {
                add_managed(part, schema.kind, resource, &fields, &mut self.remarks)
            }
            (Mode::Managed, None) => Err(Obstacle::UnknownType),
        };
        if let Err(obstacle) = added {
            self.add_unread(resource, configuration, obstacle);
        }
    }

    /// Notes a resource that cannot be read. That is an error unless it only hides who may do what,
    /// or that an exchange exists.
    pub fn add_unread(
        &mut self,
        resource: &Resource,
        configuration: Configuration,
        obstacle: Obstacle,
    ) {
        let kind = resource.schema().map(|schema| schema.kind);
        if resource.mode == Mode::Data {
            return;
        }
        if !kind.is_some_and(Kind::is_access) || obstacle.is_past_a_limit() {
            return self
                .problems
                .add(resource.location, resource.address, obstacle);
        }
        let users = &mut self.of(configuration).users;
        users.have_permissions |= kind == Some(Kind::Permissions);
        if users.unread.last() != Some(resource.location) {
            users.unread.push(resource.location.clone());
        }
    }

    /// `source` is the name to show, and `files` those that were read.
    pub fn finish(self, source: &str, files: &[String]) -> Result<Vec<Definitions>, Problems> {
        if !self.problems.is_empty() {
            return Err(self.problems);
        }
        let mut configurations = self.by_configuration.keys();
        let has_alias = configurations.any(|known| matches!(known, Configuration::Alias(_)));
        let mut parts = Vec::new();
        for (configuration, mut part) in self.by_configuration {
            part.broker = match configuration {
                Configuration::Alias(alias) => Some(format!("rabbitmq.{alias}")),
                Configuration::Default if has_alias => Some("rabbitmq".to_owned()),
                Configuration::Default | Configuration::NotStated => None,
            };
            part.source = source.to_owned();
            part.files = files.to_vec();
            for topology in &mut part.vhosts {
                topology.source = source.to_owned();
            }
            parts.push(part);
        }
        if !self.remarks.all.is_empty() {
            parts.push(Definitions {
                remarks: self.remarks.all,
                ..Definitions::default()
            });
        }
        Ok(parts)
    }
}

fn vhost(fields: &Fields) -> Read<String> {
    let name = fields.text_if_set("vhost")?;
    Ok(name.unwrap_or_else(|| DEFAULT_VHOST.to_owned()))
}

fn add_exchange_that_exists(
    part: &mut Definitions,
    resource: &Resource,
    fields: &Fields,
) -> Read<()> {
    let exchange = Exchange::declared_elsewhere(fields.text("name")?, resource.location.clone());
    let topology = part.vhost_mut(&vhost(fields)?);
    if !names::is_reserved(&exchange.name) {
        topology.exchanges.push(exchange);
    }
    Ok(())
}

fn add_managed(
    part: &mut Definitions,
    kind: Kind,
    resource: &Resource,
    fields: &Fields,
    remarks: &mut Remarks,
) -> Read<()> {
    match kind {
        Kind::Vhost => return add_vhost(part, resource, fields),
        Kind::User => {
            part.users.listed.push(objects::user(resource, fields)?);
            return Ok(());
        }
        Kind::Permissions => part.users.have_permissions = true,
        _ => {}
    }
    let topology = part.vhost_mut(&vhost(fields)?);
    match kind {
        Kind::Exchange => topology
            .exchanges
            .push(objects::exchange(resource, fields)?),
        Kind::TypedExchange(_) => topology
            .exchanges
            .push(objects::typed_exchange(resource, fields)?),
        Kind::Queue => topology
            .queues
            .push(objects::queue(resource, fields, remarks)?),
        Kind::Binding => topology
            .bindings
            .push(objects::binding(resource, fields, remarks)?),
        Kind::Policy => topology.policies.push(objects::policy(resource, fields)?),
        Kind::OperatorPolicy => topology
            .operator_policies
            .push(objects::policy(resource, fields)?),
        Kind::Permissions => topology
            .permissions
            .push(objects::permission(resource, fields)?),
        Kind::TopicPermissions => {
            let permissions = objects::topic_permissions(resource, fields)?;
            topology.topic_permissions.extend(permissions);
        }
        Kind::Shovel => topology.add_link(links::shovel(resource, fields)?),
        Kind::Upstream => topology.add_link(links::upstream(resource, fields)?),
        Kind::Vhost | Kind::User => {}
    }
    Ok(())
}

fn add_vhost(part: &mut Definitions, resource: &Resource, fields: &Fields) -> Read<()> {
    let queue_type = fields.text_if_set("default_queue_type")?;
    let topology = part.vhost_mut(&fields.text("name")?);
    topology.declared_at = Some(resource.location.clone());
    topology.default_queue_type = queue_type.filter(|name| name != "undefined");
    Ok(())
}
