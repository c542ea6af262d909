//! The settings at the top of a drafted contract.

use super::toml;
use crate::{rabbitmq::Series, source::Location, topology::Vars};

const NO_DEFINITIONS: &str = "\
    # Name the topology here, or pass --definitions to check.\n\
    # definitions = \"definitions.json\"\n";

/// Those that are `None` or empty are left out.
pub struct Heading<'a> {
    pub definitions: Vec<String>,
    pub broker: Option<&'a str>,
    pub vhost: Option<&'a str>,
    pub series: Option<Series>,
    pub is_strict: bool,
    pub vars: Vars,
    pub hosts: Vec<HostSetting<'a>>,
    /// The recordings among `definitions` that may lack something.
    pub partial_recordings: Vec<Location>,
}

/// One entry of `[hosts]`.
pub struct HostSetting<'a> {
    pub host: &'a str,
    /// Its sources, or `self`.
    pub definitions: Vec<String>,
    pub broker: Option<&'a str>,
}

impl Heading<'_> {
    pub(super) fn to_toml(&self) -> String {
        let mut text = String::from("\n");
        if self.definitions.is_empty() {
            text += NO_DEFINITIONS;
        } else {
            text += &format!(
                "definitions = {}\n",
                toml::one_or_several(&self.definitions)
            );
        }
        if let Some(broker) = self.broker {
            text += &format!("broker = {}\n", toml::string(broker));
        }
        if let Some(vhost) = self.vhost {
            text += &format!("vhost = {}\n", toml::string(vhost));
        }
        if let Some(series) = self.series {
            text += &format!("rabbitmq = \"{series}\"\n");
        }
        if self.is_strict {
            text += "strict = true\n";
        }
        if !self.vars.is_empty() {
            text += "\n[vars]\n";
        }
        for (name, value) in &self.vars {
            text += &format!("{} = {}\n", toml::key(name), toml::string(value));
        }
        if !self.hosts.is_empty() {
            text += "\n[hosts]\n";
        }
        for host in &self.hosts {
            text += &host.to_toml();
        }
        text
    }
}

impl HostSetting<'_> {
    fn to_toml(&self) -> String {
        let host = toml::key(self.host);
        let definitions = toml::one_or_several(&self.definitions);
        match self.broker.map(toml::string) {
            Some(broker) => {
                format!("{host} = {{ definitions = {definitions}, broker = {broker} }}\n")
            }
            None => format!("{host} = {definitions}\n"),
        }
    }
}
