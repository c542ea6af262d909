//! Reads the entries of `users`, `permissions` and `topic_permissions`.
//!
//! A fault in one of these never keeps the rest of the file from being read. It gives `None`.

use super::entry::Entry;
use crate::topology::{DeclaredBy, Definitions, Permission, TopicPermission, User};
use serde_json::Value;

pub fn user(entry: &mut Entry) -> Option<User> {
    // Older exports write the tags as one string.
    let tags = match entry.take("tags") {
        Some(Value::String(tags)) => tags.split(',').map(|tag| tag.trim().to_owned()).collect(),
        Some(tags) => serde_json::from_value(tags).ok()?,
        None => Vec::new(),
    };
    Some(User {
        name: known_text(entry, "name")?,
        tags: tags
            .into_iter()
            .filter(|tag: &String| !tag.is_empty())
            .collect(),
        location: entry.location().clone(),
    })
}

/// Adds an entry of `permissions` or `topic_permissions` to its vhost.
pub fn add_permission(
    definitions: &mut Definitions,
    section: &str,
    entry: &mut Entry,
) -> Option<()> {
    let vhost = entry.required("vhost").ok()?;
    // The objects of a file that names no vhost may be meant for any.
    let topology = match definitions
        .vhosts
        .iter()
        .position(|topology| topology.vhost.is_none())
    {
        Some(unnamed) => &mut definitions.vhosts[unnamed],
        None => definitions.vhost_mut(&vhost),
    };
    if section == "permissions" {
        topology.permissions.push(permission(entry)?);
    } else {
        topology.topic_permissions.push(topic_permission(entry)?);
    }
    Some(())
}

fn permission(entry: &mut Entry) -> Option<Permission> {
    Some(Permission {
        user: known_text(entry, "user")?,
        configure: known_text(entry, "configure")?,
        write: known_text(entry, "write")?,
        read: known_text(entry, "read")?,
        location: entry.location().clone(),
        declared_by: DeclaredBy::Import,
    })
}

fn topic_permission(entry: &mut Entry) -> Option<TopicPermission> {
    Some(TopicPermission {
        user: known_text(entry, "user")?,
        exchange: known_text(entry, "exchange")?,
        write: known_text(entry, "write")?,
        read: known_text(entry, "read")?,
        location: entry.location().clone(),
        declared_by: DeclaredBy::Import,
    })
}

/// `None` also for text that still has a placeholder.
fn known_text(entry: &mut Entry, field: &'static str) -> Option<String> {
    let text = entry.required(field).ok()?;
    (!text.contains("${") && !text.contains("{{")).then_some(text)
}
