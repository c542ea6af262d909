//! Where a shovel or a federation upstream connects. A password is dropped as the URI is read.

use crate::topology::suggests_secret;
use percent_encoding::percent_decode_str;
use serde::Serialize;
use serde_json::Value;

/// One URI of a link. Nothing can connect to it: it is never given back as a URI with a login, and
/// a clone's links are built from vhosts alone.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub enum LinkAddress {
    Known(Uri),
    /// It is in a Secret that cannot be read, has a placeholder for its host or vhost, or is no URI.
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Uri {
    /// In lower case. `None` for the broker on which the link is declared.
    pub host: Option<String>,
    pub port: Option<u16>,
    /// `None` if the URI has no path. A shovel then takes `/`, and an upstream its own vhost.
    pub vhost: Option<String>,
    /// `None` also if the name is a placeholder; `has_login` is then still true.
    pub user: Option<String>,
    pub has_login: bool,
    /// The URI as it was written, if it has no login and no parameter that may be a secret.
    #[serde(skip)]
    pub harmless_text: Option<String>,
}

impl LinkAddress {
    /// The addresses in a setting that is one URI or a list of them.
    pub fn all_in(setting: &Value) -> Vec<LinkAddress> {
        let of_value = |value: &Value| value.as_str().map_or(Self::Unknown, Self::parse);
        match setting {
            Value::Array(items) if !items.is_empty() => items.iter().map(of_value).collect(),
            other => vec![of_value(other)],
        }
    }

    /// `${…}` or `{{…}}` may stand for a part of the login.
    pub fn parse(text: &str) -> LinkAddress {
        Uri::parse(text.trim()).map_or(LinkAddress::Unknown, LinkAddress::Known)
    }

    pub fn uri(&self) -> Option<&Uri> {
        match self {
            LinkAddress::Known(uri) => Some(uri),
            LinkAddress::Unknown => None,
        }
    }
}

impl Uri {
    fn parse(text: &str) -> Option<Uri> {
        let (scheme, rest) = text.split_once("://")?;
        if !matches!(scheme.to_lowercase().as_str(), "amqp" | "amqps") {
            return None;
        }
        let (login, rest) = match rest.rsplit_once('@') {
            // The broker would end the host at such a sign, and a password may then be anywhere.
            Some((login, _)) if login.contains(['/', '?', '#']) => return None,
            Some((login, rest)) => (Some(login), rest),
            None => (None, rest),
        };
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        if has_placeholder(rest) {
            return None;
        }
        let (authority, vhost) = match rest.split_once('/') {
            Some((authority, vhost)) => (authority, Some(decoded(vhost)?)),
            None => (rest, None),
        };
        let (host, port) = match authority.rsplit_once(':') {
            Some((host, port)) if !authority.ends_with(']') => (host, Some(port.parse().ok()?)),
            _ => (authority, None),
        };
        let user = login.and_then(|login| login.split(':').next());
        let is_harmless = login.is_none() && !suggests_secret(query) && !has_placeholder(query);
        Some(Uri {
            host: (!host.is_empty()).then(|| host.to_lowercase()),
            port,
            vhost,
            user: user.filter(|user| !has_placeholder(user)).and_then(decoded),
            has_login: login.is_some(),
            harmless_text: is_harmless.then(|| text.to_owned()),
        })
    }
}

fn has_placeholder(text: &str) -> bool {
    text.contains("${") || text.contains("$(") || text.contains("{{")
}

fn decoded(text: &str) -> Option<String> {
    Some(percent_decode_str(text).decode_utf8().ok()?.into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_uri_keeps_its_host_vhost_and_user_and_never_its_password() {
        let address = LinkAddress::parse("amqps://app:hunter2@DR.example:5671/eu%2F1?verify=peer");
        let uri = address.uri().unwrap();
        assert_eq!(uri.host.as_deref(), Some("dr.example"));
        assert_eq!(uri.port, Some(5671));
        assert_eq!(uri.vhost.as_deref(), Some("eu/1"));
        assert_eq!(uri.user.as_deref(), Some("app"));
        for text in [
            "amqp://app:hunter2@h",
            "amqp://app:hun/ter2@h",
            "amqp://app:hunter2",
            "amqp://app:a@hunter2@h/v",
            "amqps://h/v?password=hunter2",
        ] {
            let kept = format!("{:?}", LinkAddress::parse(text));
            assert!(!kept.contains("ter2"), "{kept}");
        }
    }

    #[test]
    fn a_placeholder_hides_the_address_unless_it_is_in_the_login() {
        assert!(LinkAddress::parse("amqp://${U}:${P}@h/v").uri().is_some());
        assert_eq!(LinkAddress::parse("amqp://${HOST}/v"), LinkAddress::Unknown);
        assert_eq!(LinkAddress::parse("amqp://").uri().unwrap().host, None);
    }
}
