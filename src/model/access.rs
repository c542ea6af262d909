//! What a user may do in one vhost.

use super::{ExchangeKind, Model};
use crate::{
    rabbitmq::{
        Behaviour, PolicyPattern,
        names::DEFAULT_VHOST,
        permissions::{self, CLIENT_ID, IMPERSONATOR, Right},
    },
    source::Location,
    topology::{Destination, ObjectKey, Permission, TopicPermission},
};

/// The answer to whether a user may do something.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Access {
    Allowed,
    Denied(Denial),
    Unknown(UnknownAccess),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Denial {
    pub user: String,
    pub cause: DenialCause,
    /// Of the permission, or of the user if there is none.
    pub location: Option<Location>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum DenialCause {
    /// The user has no permission in this vhost, and so cannot connect to it.
    Vhost(String),
    /// `pattern` does not match the name of the exchange or queue.
    Resource {
        right: Right,
        kind: Destination,
        name: String,
        pattern: String,
    },
    /// `pattern`, which has its variables filled in, does not match the key.
    Topic {
        right: Right,
        exchange: String,
        key: String,
        pattern: String,
    },
    /// The message has this `user_id`, which is not the user's name.
    UserId(String),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct UnknownAccess {
    pub user: String,
    pub cause: UnknownAccessCause,
    pub location: Option<Location>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum UnknownAccessCause {
    /// No source lists any permission, so they are kept elsewhere.
    NoPermissionsListed,
    UserNotListed,
    /// A user or a permission could not be read, and may be this one.
    Unread,
    UnreadablePattern(String),
    /// This topic permission depends on the id of the MQTT client.
    ClientId(String),
}

/// The permissions of one user in the vhost of a model.
pub struct Rights<'m, 't> {
    model: &'m Model<'t>,
    user: &'m str,
    pub permission: Option<&'t Permission>,
    patterns: Option<Patterns<'t>>,
    topic_permissions: Vec<&'t TopicPermission>,
}

struct Patterns<'t> {
    configure: PolicyPattern<'t>,
    write: PolicyPattern<'t>,
    read: PolicyPattern<'t>,
}

impl Access {
    pub fn is_allowed(&self) -> bool {
        *self == Access::Allowed
    }

    pub fn is_denied(&self) -> bool {
        matches!(self, Access::Denied(_))
    }

    /// The answer where both are needed. A denial settles it, even if the other is unknown.
    pub fn and(self, other: Access) -> Access {
        match (self, other) {
            (Access::Allowed, other) | (Access::Unknown(_), other @ Access::Denied(_)) => other,
            (first, _) => first,
        }
    }
}

impl Denial {
    /// What a person would edit to lift it.
    pub fn object(&self) -> ObjectKey {
        let user = self.user.clone();
        match &self.cause {
            DenialCause::Vhost(_) | DenialCause::Resource { .. } => ObjectKey::Permission { user },
            DenialCause::Topic { exchange, .. } => ObjectKey::TopicPermission {
                user,
                exchange: exchange.clone(),
            },
            DenialCause::UserId(_) => ObjectKey::User(user),
        }
    }
}

impl<'t> Model<'t> {
    /// Of several permissions for one thing the last holds, as in an import.
    pub fn rights<'m>(&'m self, user: &'m str) -> Rights<'m, 't> {
        let topology = self.topology;
        let permission = topology.permissions.iter().rfind(|own| own.user == user);
        let compiled = |text: &'t str| PolicyPattern::new(permissions::effective_pattern(text));
        let topic_permissions = topology.topic_permissions.iter();
        Rights {
            model: self,
            user,
            permission,
            patterns: permission.map(|permission| Patterns {
                configure: compiled(&permission.configure),
                write: compiled(&permission.write),
                read: compiled(&permission.read),
            }),
            topic_permissions: topic_permissions.filter(|own| own.user == user).collect(),
        }
    }

    /// A source that names no vhost is taken to describe `/`.
    pub fn vhost_name(&self) -> &'t str {
        self.topology.vhost.as_deref().unwrap_or(DEFAULT_VHOST)
    }
}

impl<'t> Rights<'_, 't> {
    /// Why the sources do not say all there is to say about this user, if that is so.
    pub fn why_incomplete(&self) -> Option<UnknownAccess> {
        let users = &self.model.topology.users;
        if let Some(place) = users.unread.first() {
            Some(self.unknown(UnknownAccessCause::Unread, Some(place)))
        } else if !users.have_permissions {
            Some(self.unknown(UnknownAccessCause::NoPermissionsListed, None))
        } else if users.named(self.user).is_none() {
            Some(self.unknown(UnknownAccessCause::UserNotListed, None))
        } else {
            None
        }
    }

    pub fn may_connect(&self) -> Access {
        if self.permission.is_some() {
            return Access::Allowed;
        }
        self.denied_to_the_user(DenialCause::Vhost(self.model.vhost_name().to_owned()))
    }

    pub fn may_read(&self, queue: &str) -> Access {
        self.may(Right::Read, Destination::Queue, queue)
    }

    pub fn may(&self, right: Right, kind: Destination, name: &str) -> Access {
        let (Some(permission), Some(patterns)) = (self.permission, &self.patterns) else {
            return self.may_connect();
        };
        let name = match kind {
            Destination::Exchange => permissions::exchange_name(name),
            Destination::Queue => name,
        };
        let (pattern, written) = match right {
            Right::Configure => (&patterns.configure, &permission.configure),
            Right::Write => (&patterns.write, &permission.write),
            Right::Read => (&patterns.read, &permission.read),
        };
        match pattern.matches(name) {
            Some(true) => Access::Allowed,
            Some(false) => {
                let cause = DenialCause::Resource {
                    right,
                    kind,
                    name: name.to_owned(),
                    pattern: written.clone(),
                };
                self.denied(cause, &permission.location)
            }
            None => self.unreadable(written, &permission.location),
        }
    }

    /// `keys` are the routing key, and then those of CC and BCC. Only the first exchange is checked.
    pub fn may_publish(&self, exchange: &str, keys: &[&str]) -> Access {
        let checks_extra_keys = self.model.series.has(Behaviour::ExtraKeysNeedPermission);
        let checked = if checks_extra_keys { keys.len() } else { 1 };
        let mut access = self.may(Right::Write, Destination::Exchange, exchange);
        for key in keys.iter().take(checked) {
            access = access.and(self.may_use_key(Right::Write, exchange, key));
        }
        access
    }

    /// As [`Rights::may_publish`], for an MQTT client whose id is not known.
    pub fn may_publish_by_mqtt(&self, exchange: &str, key: &str) -> Access {
        match self.topic_permission(exchange) {
            Some(permission) if permission.write.contains(CLIENT_ID) => {
                let cause = UnknownAccessCause::ClientId(permission.write.clone());
                let unknown = self.unknown(cause, Some(&permission.location));
                self.may(Right::Write, Destination::Exchange, exchange)
                    .and(Access::Unknown(unknown))
            }
            _ => self.may_publish(exchange, &[key]),
        }
    }

    pub fn may_set_user_id(&self, user_id: &str) -> Access {
        let user = self.model.topology.users.named(self.user);
        if user_id == self.user || user.is_some_and(|user| user.has_tag(IMPERSONATOR)) {
            return Access::Allowed;
        }
        self.denied_to_the_user(DenialCause::UserId(user_id.to_owned()))
    }

    /// Whether the topic permission lets the user publish with `key`, or bind with it to read.
    pub fn may_use_key(&self, right: Right, exchange: &str, key: &str) -> Access {
        if !self.is_topic_exchange(exchange) {
            return Access::Allowed;
        }
        let Some(permission) = self.topic_permission(exchange) else {
            return self.unless_unread(Access::Allowed);
        };
        let written = match right {
            Right::Read => &permission.read,
            Right::Write | Right::Configure => &permission.write,
        };
        let vhost = self.model.vhost_name();
        let pattern =
            permissions::expanded_topic_pattern(written, self.user, vhost, self.model.series);
        let found = PolicyPattern::new(&pattern).matches(key);
        match found {
            Some(true) => Access::Allowed,
            Some(false) => {
                let cause = DenialCause::Topic {
                    right,
                    exchange: exchange.to_owned(),
                    key: key.to_owned(),
                    pattern,
                };
                self.denied(cause, &permission.location)
            }
            None => self.unreadable(written, &permission.location),
        }
    }

    /// It has an effect only on an exchange of the type `topic`.
    pub fn topic_permission(&self, exchange: &str) -> Option<&'t TopicPermission> {
        let mut permissions = self.topic_permissions.iter().copied();
        permissions.rfind(|permission| permission.exchange == exchange)
    }

    fn is_topic_exchange(&self, name: &str) -> bool {
        self.model.exchange(name).is_some_and(|exchange| {
            let node = &self.model.exchanges[exchange];
            node.kind == ExchangeKind::Topic && !node.is_delayed
        })
    }

    /// A denial that rests on what the user lacks, which only complete sources can show.
    fn denied_to_the_user(&self, cause: DenialCause) -> Access {
        if let Some(unknown) = self.why_incomplete() {
            return Access::Unknown(unknown);
        }
        let user = self.model.topology.users.named(self.user);
        Access::Denied(Denial {
            user: self.user.to_owned(),
            cause,
            location: user.map(|user| user.location.clone()),
        })
    }

    fn denied(&self, cause: DenialCause, location: &Location) -> Access {
        self.unless_unread(Access::Denied(Denial {
            user: self.user.to_owned(),
            cause,
            location: Some(location.clone()),
        }))
    }

    /// For an answer that a further permission could change.
    fn unless_unread(&self, access: Access) -> Access {
        match self.model.topology.users.unread.first() {
            Some(place) => Access::Unknown(self.unknown(UnknownAccessCause::Unread, Some(place))),
            None => access,
        }
    }

    fn unreadable(&self, pattern: &str, location: &Location) -> Access {
        let cause = UnknownAccessCause::UnreadablePattern(pattern.to_owned());
        Access::Unknown(self.unknown(cause, Some(location)))
    }

    fn unknown(&self, cause: UnknownAccessCause, location: Option<&Location>) -> UnknownAccess {
        UnknownAccess {
            user: self.user.to_owned(),
            cause,
            location: location.cloned(),
        }
    }
}
