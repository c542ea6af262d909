//! Where a called module comes from, and whether one that cannot be read may declare a topology.
//!
//! The address of a remote module can hold a token, so no message shows it.

use crate::topology::formats::terraform::syntax::Body;

/// The providers that the registry's `NAMESPACE/NAME/PROVIDER`, or a repository's
/// `terraform-PROVIDER-NAME`, can show a module to be for.
const PLATFORMS: &str = "alicloud aws azure azuread azurerm cloudflare datadog digitalocean \
     external gcp github gitlab google hcloud helm kubernetes null oci openstack template vault \
     vsphere";

/// Publishers of public modules for a platform. Some set up a broker, and none its topology.
const PUBLISHERS: &str = "aws-ia azure cloudposse googlecloudplatform hashicorp \
     oracle-terraform-modules terraform-aws-modules terraform-google-modules";

/// In the name of an argument, these suggest that the module declares a topology.
const TOPOLOGY_WORDS: [&str; 5] = ["rabbit", "amqp", "vhost", "exchange", "routing_key"];

pub enum Source {
    /// A path from the calling module's folder.
    Local(String),
    /// In lower case. It is empty if an expression gives it.
    Remote(String),
}

/// Whether a module that cannot be read declares anything on a broker.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Risk {
    None,
    /// Its address says that it is for another provider, and nothing says otherwise.
    Unlikely,
    /// It gets the RabbitMQ provider, if the root module uses one.
    IfProviderIsUsed,
    Likely,
}

impl Source {
    pub fn of(address: &str) -> Source {
        let path = address.replace('\\', "/");
        let first = path.split('/').next();
        if matches!(first, Some("." | "..")) || path.starts_with('/') {
            Source::Local(path)
        } else {
            Source::Remote(address.to_lowercase())
        }
    }

    /// `call` is the body of the `module` block.
    pub fn risk(&self, call: &Body) -> Risk {
        let (Source::Local(address) | Source::Remote(address)) = self;
        if let Some(providers) = call.attribute("providers") {
            let mut names = providers.items().iter().map(|item| item.value.root_name());
            return if names.any(|name| name.is_none_or(|name| names_rabbitmq(name))) {
                Risk::Likely
            } else {
                Risk::None
            };
        }
        let is_for_a_platform = matches!(self, Source::Remote(_)) && is_for_a_platform(address);
        let mut arguments = call.attributes.iter().map(|argument| &argument.name);
        let suggests_topology = names_rabbitmq(address)
            || arguments.any(|name| TOPOLOGY_WORDS.iter().any(|word| name.contains(word)));
        if is_for_a_platform && segments(address).any(|name| is_among(PUBLISHERS, name)) {
            Risk::None
        } else if is_for_a_platform && !suggests_topology {
            Risk::Unlikely
        } else if !is_for_a_platform && names_rabbitmq(address) {
            Risk::Likely
        } else {
            Risk::IfProviderIsUsed
        }
    }
}

fn is_among(words: &str, word: &str) -> bool {
    words.split(' ').any(|known| known == word)
}

fn names_rabbitmq(name: &str) -> bool {
    name.contains("rabbit") || name.contains("rmq")
}

fn segments(address: &str) -> impl Iterator<Item = &str> {
    address.split(['/', ':', '?'])
}

fn is_for_a_platform(address: &str) -> bool {
    let package = address.split("//").next().unwrap_or_default();
    let names: Vec<&str> = package.split('/').collect();
    if let [_, _, provider] | [_, _, _, provider] = names[..]
        && !package.contains(':')
        && is_among(PLATFORMS, provider)
    {
        return true;
    }
    let mut repositories = segments(address).filter_map(|name| name.strip_prefix("terraform-"));
    repositories.any(|name| {
        name.split_once('-')
            .is_some_and(|(provider, _)| is_among(PLATFORMS, provider))
    })
}
