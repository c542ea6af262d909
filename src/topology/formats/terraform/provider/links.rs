//! Makes shovels and federation upstreams of resources.

use super::{
    Resource,
    fields::{Fields, Read},
    schema::is_blank,
};
use crate::topology::{
    DeclaredBy, LinkAddress, Table,
    formats::terraform::value::{Value, json},
    links::{Parameter, SHOVEL, UPSTREAM},
};
use serde_json::Value as Json;

/// They have no say in where a message goes, so they may be unknown.
const TUNING: [&str; 3] = ["prefetch_count", "source_prefetch_count", "reconnect_delay"];

pub fn shovel(resource: &Resource, fields: &Fields) -> Read<Parameter<'static>> {
    parameter(SHOVEL, resource, fields, &fields.block("info")?)
}

pub fn upstream(resource: &Resource, fields: &Fields) -> Read<Parameter<'static>> {
    parameter(UPSTREAM, resource, fields, &fields.block("definition")?)
}

/// The provider leaves out each setting that is empty, zero or false.
fn parameter(
    component: &'static str,
    resource: &Resource,
    fields: &Fields,
    settings: &Fields,
) -> Read<Parameter<'static>> {
    let mut table = Table::new();
    for (name, value) in settings.0.entries().into_iter().flatten() {
        if is_blank(value) || (TUNING.contains(&&**name) && !value.is_wholly_known()) {
            continue;
        }
        let mut sent = if name.ends_with("uri") {
            uri(value)
        } else {
            settings.with(name, json::from_value)?
        };
        if name.ends_with("delete_after")
            && let Some(count) = sent.as_str().and_then(|text| text.parse::<u64>().ok())
        {
            sent = count.into();
        }
        table.insert(rabbitmq_key(name), sent);
    }
    Ok(Parameter {
        component,
        name: fields.text("name")?,
        value: Json::Object(table),
        location: resource.location.clone(),
        declared_by: DeclaredBy::Terraform,
    })
}

fn rabbitmq_key(name: &str) -> String {
    let key = name.replace('_', "-").replace("-arguments", "-args");
    key.replace("source-", "src-")
        .replace("destination-", "dest-")
}

/// Null if the host or the vhost is not known. Of a secret URI only those and the user are kept.
fn uri(value: &Value) -> Json {
    let Value::Unknown(unknown) = value else {
        return json::from_value(value).unwrap_or_default();
    };
    if let Some(outline) = &unknown.outline
        && LinkAddress::parse(outline).uri().is_some()
    {
        return Json::from(&**outline);
    }
    match &unknown.secret {
        // With a placeholder in its query, the text of the URI is not kept.
        Some(Value::Text(text)) if text.contains('?') => format!("{text}&${{...}}").into(),
        Some(Value::Text(text)) => Json::from(&**text),
        _ => Json::Null,
    }
}
