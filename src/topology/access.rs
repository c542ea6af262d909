//! Who may do what: users and their permissions. A user's password is never read.

use super::DeclaredBy;
use crate::source::Location;
use serde::Serialize;

/// The users of one broker.
#[derive(Clone, Debug, Default)]
pub struct Users {
    pub listed: Vec<User>,
    /// Whether any source lists a permission, in any vhost. If none does, permissions are kept
    /// elsewhere, and their absence says nothing.
    pub have_permissions: bool,
    /// Whether a definitions file has the key `permissions`, be its list empty or not.
    pub has_permission_list: bool,
    /// The places of users and permissions that could not be read, such as a user whose name is
    /// in an encrypted Secret. They may grant any right to anybody.
    pub unread: Vec<Location>,
}

#[derive(Clone, Debug, Serialize)]
pub struct User {
    pub name: String,
    pub tags: Vec<String>,
    #[serde(skip)]
    pub location: Location,
}

/// A user's rights in one vhost. Each is a regular expression over names.
#[derive(Clone, Debug, Serialize)]
pub struct Permission {
    pub user: String,
    pub configure: String,
    pub write: String,
    pub read: String,
    #[serde(skip)]
    pub location: Location,
    #[serde(skip)]
    pub declared_by: DeclaredBy,
}

/// A user's rights on one topic exchange. Each is a regular expression over routing keys.
#[derive(Clone, Debug, Serialize)]
pub struct TopicPermission {
    pub user: String,
    pub exchange: String,
    pub write: String,
    pub read: String,
    #[serde(skip)]
    pub location: Location,
    #[serde(skip)]
    pub declared_by: DeclaredBy,
}

impl Users {
    /// Of several declarations the last holds, as in an import.
    pub fn named(&self, name: &str) -> Option<&User> {
        self.listed.iter().rfind(|user| user.name == name)
    }
}

impl User {
    pub fn has_tag(&self, tag: &str) -> bool {
        self.tags.iter().any(|own| own == tag)
    }
}
