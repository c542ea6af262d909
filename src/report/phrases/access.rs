//! Parts of sentences about permissions, and about publishes that the broker refuses.

use crate::{
    model::{
        access::{Denial, DenialCause, UnknownAccess, UnknownAccessCause},
        refusal::PublishRefusal,
    },
    rabbitmq::{MAX_EXPIRATION_MS, names::is_server_named},
    text::shown,
    topology::Destination,
};

/// `user app has no write access to exchange orders: its permission is ^jobs$`
pub fn denial(denial: &Denial) -> String {
    let user = shown(&denial.user);
    match &denial.cause {
        DenialCause::Vhost(vhost) => {
            format!("user {user} has no permission in vhost {vhost}, and cannot connect to it")
        }
        DenialCause::Resource {
            right,
            kind,
            name,
            pattern,
        } => {
            let object = match kind {
                Destination::Exchange => format!("exchange {name}"),
                Destination::Queue if is_server_named(name) => "a queue named amq.gen-…".into(),
                Destination::Queue => format!("queue {}", shown(name)),
            };
            format!(
                "user {user} has no {} access to {object}: its permission is {}",
                right.name(),
                shown(pattern)
            )
        }
        DenialCause::Topic {
            right,
            exchange,
            key,
            pattern,
        } => format!(
            "user {user} has no {} access to the key {} on exchange {exchange}: its topic \
             permission is {pattern}",
            right.name(),
            shown(key)
        ),
        DenialCause::UserId(user_id) => format!(
            "user {user} may not publish with the user_id {}, as it lacks the tag impersonator",
            shown(user_id)
        ),
    }
}

/// `no source lists user app, so its permissions are not known`
pub fn unknown_access(unknown: &UnknownAccess) -> String {
    let user = shown(&unknown.user);
    match &unknown.cause {
        UnknownAccessCause::NoPermissionsListed => {
            format!("the sources list no permissions, so those of user {user} are not known")
        }
        UnknownAccessCause::UserNotListed => {
            format!("no source lists user {user}, so its permissions are not known")
        }
        UnknownAccessCause::Unread => format!(
            "a user or a permission could not be read, so the permissions of user {user} are not known"
        ),
        UnknownAccessCause::UnreadablePattern(pattern) => {
            format!("routeproof cannot evaluate the permission {pattern} of user {user}")
        }
        UnknownAccessCause::ClientId(pattern) => format!(
            "the topic permission {pattern} of user {user} depends on the id of the MQTT client"
        ),
    }
}

/// `there is no exchange orders`
pub fn publish_refusal(refusal: &PublishRefusal) -> String {
    match refusal {
        PublishRefusal::NoSuchExchange(exchange) => format!("there is no exchange {exchange}"),
        PublishRefusal::InternalExchange(exchange) => {
            format!("the exchange {exchange} is internal, so nobody may publish to it")
        }
        PublishRefusal::HeaderIsNotAnArray(header) => {
            format!("the header {header} must be an array")
        }
        PublishRefusal::TooLarge { size, limit } => {
            format!(
                "a message of {size} bytes is above the default max_message_size of {limit} bytes"
            )
        }
        PublishRefusal::ExpirationTooLong(expiration) => {
            format!("an expiration of {expiration} ms is above the limit of {MAX_EXPIRATION_MS} ms")
        }
        PublishRefusal::Denied(cause) => denial(cause),
    }
}
