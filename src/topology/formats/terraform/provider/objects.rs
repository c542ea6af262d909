//! Makes exchanges, queues, bindings, policies, users and permissions of resources.

use super::{
    Resource,
    fields::{Fields, Read},
};
use crate::topology::{
    Binding, DeclaredBy, Destination, Exchange, Permission, Policy, Priority, Queue, Table,
    TopicPermission, User,
    formats::terraform::{
        TerraformRemark,
        remark::Remarks,
        value::{Stop, Value, json},
    },
};
use serde_json::Value as Json;

pub fn exchange(resource: &Resource, fields: &Fields) -> Read<Exchange> {
    let settings = fields.block("settings")?;
    exchange_of(resource, fields.text("name")?, &settings)
}

/// One of rfd59's resources that have the type in their name, and no `settings` block.
pub fn typed_exchange(resource: &Resource, fields: &Fields) -> Read<Exchange> {
    let mut exchange = exchange_of(resource, fields.text("name")?, fields)?;
    let arguments = &mut exchange.arguments;
    for argument in fields.blocks("argument")? {
        arguments.insert(argument.text("key")?, typed_argument(&argument)?);
    }
    if exchange.kind == "x-delayed-message" {
        arguments.insert("x-delayed-type".into(), fields.text("delayed_type")?.into());
    }
    Ok(exchange)
}

fn exchange_of(resource: &Resource, name: String, settings: &Fields) -> Read<Exchange> {
    let mut arguments = settings.table("arguments")?;
    if let Some(alternate) = settings.text_if_set("alternate_exchange")? {
        arguments.insert("alternate-exchange".into(), alternate.into());
    }
    Ok(Exchange {
        name,
        kind: settings.text("type")?,
        durable: settings.flag("durable")?,
        auto_delete: settings.flag("auto_delete")?,
        internal: settings.flag("internal")?,
        arguments,
        location: resource.location.clone(),
        declared_by: DeclaredBy::Terraform,
    })
}

/// The provider sends the type `list` as a string too.
fn typed_argument(argument: &Fields) -> Read<Json> {
    let type_name = argument.text("type")?;
    argument.with("value", |value| match type_name.as_str() {
        "numeric" => json::from_value(&Value::Number(value.to_number()?)),
        "boolean" => match &*value.to_text()? {
            "1" | "t" | "T" | "true" | "True" | "TRUE" => Ok(true.into()),
            "0" | "f" | "F" | "false" | "False" | "FALSE" => Ok(false.into()),
            _ => Err(value.is_not("true or false")),
        },
        _ => Ok(Json::from(&*value.to_text()?)),
    })
}

pub fn queue(resource: &Resource, fields: &Fields, remarks: &mut Remarks) -> Read<Queue> {
    let settings = fields.block("settings")?;
    Ok(Queue {
        name: fields.text("name")?,
        durable: settings.flag("durable")?,
        auto_delete: settings.flag("auto_delete")?,
        arguments: arguments(resource, &settings, remarks)?,
        location: resource.location.clone(),
        declared_by: DeclaredBy::Terraform,
    })
}

pub fn binding(resource: &Resource, fields: &Fields, remarks: &mut Remarks) -> Read<Binding> {
    let destination_type = match fields.text("destination_type")?.as_str() {
        "queue" => Destination::Queue,
        "exchange" => Destination::Exchange,
        _ => {
            let remark = TerraformRemark::OddDestinationType {
                resource: resource.address.to_owned(),
            };
            remarks.add(resource.location, remark);
            Destination::Exchange
        }
    };
    Ok(Binding {
        source: fields.text("source")?,
        destination: fields.text("destination")?,
        destination_type,
        routing_key: fields.optional_text("routing_key")?.unwrap_or_default(),
        arguments: arguments(resource, fields, remarks)?,
        location: resource.location.clone(),
        declared_by: DeclaredBy::Terraform,
    })
}

/// `arguments` has only strings, and `arguments_json` keeps its types.
fn arguments(resource: &Resource, fields: &Fields, remarks: &mut Remarks) -> Read<Table> {
    let strings = fields.table("arguments")?;
    let Some(text) = fields.text_if_set("arguments_json")? else {
        return Ok(strings);
    };
    let typed = fields.with("arguments_json", |_| match json::parse(&text)? {
        Value::Null(_) => Ok(Table::new()),
        Value::Mapping(object) => json::table(&object.entries),
        _ => Err(Stop::invalid("the JSON is not an object")),
    })?;
    if !strings.is_empty() && strings != typed {
        let remark = TerraformRemark::BothArguments {
            resource: resource.address.to_owned(),
        };
        remarks.add(resource.location, remark);
    }
    Ok(typed)
}

pub fn policy(resource: &Resource, fields: &Fields) -> Read<Policy> {
    let settings = fields.block("policy")?;
    let priority = settings.with("priority", |value| match value {
        Value::Null(_) => Ok(0),
        _ => value.to_whole(),
    })?;
    let apply_to = settings.text_if_set("apply_to")?;
    Ok(Policy {
        name: fields.text("name")?,
        pattern: settings.text("pattern")?,
        apply_to: apply_to.unwrap_or_else(|| "all".to_owned()),
        priority: Priority(priority.into()),
        definition: as_sent(settings.table("definition")?),
        location: resource.location.clone(),
        declared_by: DeclaredBy::Terraform,
    })
}

/// The provider sends each string that is a whole number as a number, whatever its key.
fn as_sent(mut definition: Table) -> Table {
    if definition
        .get("ha-mode")
        .is_some_and(|mode| mode == "nodes")
    {
        let nodes = definition.get("ha-params").and_then(Json::as_str);
        let nodes = nodes.map_or(Json::Null, |nodes| nodes.split(',').collect());
        definition.insert("ha-params".into(), nodes);
    }
    for value in definition.values_mut() {
        if let Some(whole) = value.as_str().and_then(|text| text.parse::<i64>().ok()) {
            *value = whole.into();
        }
    }
    definition
}

pub fn user(resource: &Resource, fields: &Fields) -> Read<User> {
    let mut tags = fields.with("tags", |value| match value {
        Value::Null(_) => Ok(Vec::new()),
        _ => value.texts(),
    })?;
    tags.retain(|tag| !tag.is_empty());
    Ok(User {
        name: fields.text("name")?,
        tags: tags.iter().map(|tag| tag.to_string()).collect(),
        location: resource.location.clone(),
    })
}

pub fn permission(resource: &Resource, fields: &Fields) -> Read<Permission> {
    let rights = fields.block("permissions")?;
    Ok(Permission {
        user: fields.text("user")?,
        configure: rights.text("configure")?,
        write: rights.text("write")?,
        read: rights.text("read")?,
        location: resource.location.clone(),
        declared_by: DeclaredBy::Terraform,
    })
}

pub fn topic_permissions(resource: &Resource, fields: &Fields) -> Read<Vec<TopicPermission>> {
    let mut permissions = Vec::new();
    for rights in fields.blocks("permissions")? {
        permissions.push(TopicPermission {
            user: fields.text("user")?,
            exchange: rights.text("exchange")?,
            write: rights.text("write")?,
            read: rights.text("read")?,
            location: resource.location.clone(),
            declared_by: DeclaredBy::Terraform,
        });
    }
    Ok(permissions)
}
