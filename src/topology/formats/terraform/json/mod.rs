//! Reads what Terraform writes as JSON: a plan, shown state and raw state.
//!
//! No message quotes the file, since it holds every secret in clear.

mod document;
mod marks;
mod providers;

use super::operator;
use super::{
    Moment, TerraformRemark,
    config::Mode,
    problems::Obstacle,
    provider::{Configuration, Flavour, Parts, Resource},
    value::Outcome,
};
use crate::{
    error,
    source::{self, Lines, Location},
    topology::Definitions,
};
use anyhow::Result;
use document::{
    Change, Document, Header, ResourceChange, ShownResource, StoredInstance, StoredResource, Values,
};
use providers::{Configured, StoredProvider};
use serde::Deserialize;
use serde_json::{Value as Json, value::RawValue};
use std::collections::{HashMap, HashSet};

const RAW_STATE_VERSION: u64 = 4;

pub fn read(name: &str, bytes: Vec<u8>, moment: Moment) -> Result<Vec<Definitions>> {
    let file = Location::of_file(name);
    let text = source::decode(bytes).map_err(|why| error::bad_input(format!("{file}: {why}")))?;
    if let Some(message) = operator::refusal(&text, &file) {
        return Err(error::bad_input(message));
    }
    let mut reader = Reader {
        lines: Lines::of(&text),
        file,
        text: &text,
        parts: Parts::default(),
        forks: HashSet::new(),
    };
    let document: Document = reader.parse(&text)?;
    let is_plan = document.planned_values.is_some() || document.resource_changes.is_some();
    if is_plan {
        reader.read_plan(&document, moment)?;
    } else if moment == Moment::BeforePlan {
        return Err(error::bad_input(format!(
            "{name} is Terraform state and no plan, so it has nothing to be compared with. Name \
             both sides, or pass the output of `terraform show -json PLAN`"
        )));
    } else if document.version.is_some() {
        reader.read_raw_state(&document)?;
    } else {
        for instance in reader.shown(document.values.as_ref())? {
            reader.add_shown(&instance, Configuration::NotStated, &Json::Null);
        }
    }
    let parts = reader.parts.finish(name, &[name.to_owned()]);
    parts.map_err(|problems| problems.into_error(None))
}

struct Reader<'j> {
    file: Location,
    text: &'j str,
    lines: Lines,
    parts: Parts,
    /// The unknown providers that have had their remark.
    forks: HashSet<String>,
}

/// An instance of the RabbitMQ provider, in a plan or in shown state.
struct Shown {
    header: Header,
    resource: ShownResource,
    location: Location,
}

impl Header {
    fn is_on_a_broker(&self) -> bool {
        self.type_name.starts_with("rabbitmq_")
    }

    fn mode(&self) -> Mode {
        match self.mode.as_deref() {
            None | Some("managed") => Mode::Managed,
            Some(_) => Mode::Data,
        }
    }
}

impl<'j> Reader<'j> {
    /// `part` is a slice of the file's text, so its address gives its offset.
    fn locate(&self, part: &str) -> Location {
        let offset = part.as_ptr().addr() - self.text.as_ptr().addr();
        self.file.at_line(self.lines.at(offset))
    }

    /// The library's message for a value of the wrong type would quote that value.
    fn parse<T: Deserialize<'j>>(&self, part: &'j str) -> Result<T> {
        serde_json::from_str(part).map_err(|error| {
            let line = self.locate(part).line.unwrap_or(1) + error.line().saturating_sub(1);
            let why = if error.is_data() {
                "this is not in the form of Terraform's plans and state".to_owned()
            } else {
                format!("not valid JSON: {error}")
            };
            error::bad_input(format!("{}: {why}", self.file.at_line(line)))
        })
    }

    /// `None` for a resource of another provider.
    fn header(&self, resource: &'j RawValue) -> Result<Option<Header>> {
        let header: Header = self.parse(resource.get())?;
        Ok(header.is_on_a_broker().then_some(header))
    }

    fn shown(&self, values: Option<&Values<'j>>) -> Result<Vec<Shown>> {
        let mut all = Vec::new();
        for text in values.map(Values::resources).unwrap_or_default() {
            if let Some(header) = self.header(text)? {
                let resource: ShownResource = self.parse(text.get())?;
                if resource.deposed_key.is_none() {
                    all.push(Shown {
                        header,
                        resource,
                        location: self.locate(text.get()),
                    });
                }
            }
        }
        Ok(all)
    }

    fn read_plan(&mut self, plan: &Document<'j>, moment: Moment) -> Result<()> {
        self.require_complete(plan)?;
        let configured = Configured::of(plan.configuration.as_ref());
        let prior = plan.prior_state.as_ref();
        let before = self.shown(prior.and_then(|state| state.values.as_ref()))?;
        let after = self.shown(plan.planned_values.as_ref())?;
        // Both sides of a diff have the same brokers, even where one has nothing on them.
        if !before.is_empty() || !after.is_empty() || moment == Moment::BeforePlan {
            self.parts.of(Configuration::NotStated);
            for configuration in &configured.in_use {
                self.parts.of(configuration.clone());
            }
        }
        let configuration = |instance: &Shown| {
            let stated = configured.get(&instance.resource.address);
            stated.cloned().unwrap_or(Configuration::NotStated)
        };
        if moment == Moment::BeforePlan {
            for instance in &before {
                self.add_shown(instance, configuration(instance), &Json::Null);
            }
            return Ok(());
        }
        let changes = self.changes(plan)?;
        for instance in &after {
            let change = changes.get(&instance.resource.address);
            let unknown = change.map_or(&Json::Null, |change| &change.after_unknown);
            self.add_shown(instance, configuration(instance), unknown);
        }
        let planned: HashSet<_> = after.iter().map(|shown| &shown.resource.address).collect();
        for instance in &before {
            let address = &instance.resource.address;
            // `planned_values` lacks what `-target` leaves alone, what a `removed` block leaves on
            // the broker, and the data sources that have been read.
            let stays = match changes.get(address) {
                Some(change) => change.actions == ["forget"],
                None => instance.header.mode() == Mode::Data || configured.get(address).is_some(),
            };
            if stays && !planned.contains(address) {
                self.add_shown(instance, configuration(instance), &Json::Null);
            }
        }
        Ok(())
    }

    fn require_complete(&self, plan: &Document) -> Result<()> {
        let mut deferred = plan.deferred_changes.iter().flatten();
        let why = if plan.errored == Some(true) {
            "Terraform failed while it made this plan"
        } else if deferred.any(|change| change.resource_change.is_on_a_broker()) {
            "this plan defers changes to RabbitMQ resources"
        } else if plan.planned_values.is_none() {
            "this plan has no `planned_values`"
        } else {
            return Ok(());
        };
        Err(error::bad_input(format!(
            "{}: {why}, so it may lack a part of the topology. Plan again, and pass the output of \
             `terraform show -json PLAN`",
            self.file
        )))
    }

    fn changes(&self, plan: &Document<'j>) -> Result<HashMap<String, Change>> {
        let mut changes = HashMap::new();
        for &text in plan.resource_changes.iter().flatten() {
            if text.get().contains("rabbitmq_") {
                let entry: ResourceChange = self.parse(text.get())?;
                if entry.deposed.is_none() {
                    changes.insert(entry.address, entry.change);
                }
            }
        }
        Ok(changes)
    }

    fn add_shown(&mut self, instance: &Shown, configuration: Configuration, unknown: &Json) {
        let resource = &instance.resource;
        let provider = StoredProvider {
            source: resource.provider_name.as_deref(),
            configuration,
        };
        let written = marks::marked(&resource.values, unknown, &resource.sensitive_values);
        self.add(&instance.header, &instance.location, provider, written);
    }

    fn read_raw_state(&mut self, state: &Document<'j>) -> Result<()> {
        if state.version.as_ref().and_then(Json::as_u64) != Some(RAW_STATE_VERSION) {
            return Err(error::bad_input(format!(
                "{}: routeproof reads only state of version {RAW_STATE_VERSION}. Pass the output of \
                 `terraform show -json`",
                self.file
            )));
        }
        for &text in state.resources.iter().flatten() {
            let Some(header) = self.header(text)? else {
                continue;
            };
            let resource: StoredResource = self.parse(text.get())?;
            for text in resource.instances {
                let instance: StoredInstance = self.parse(text.get())?;
                if instance.deposed.is_some() {
                    continue;
                }
                let provider = instance.provider.as_ref().or(resource.provider.as_ref());
                let provider = StoredProvider::parse(provider.map_or("", String::as_str));
                let attributes = &instance.attributes;
                let sensitive = marks::from_paths(&instance.sensitive_attributes, attributes);
                let written = marks::marked(attributes, &Json::Null, &sensitive);
                self.add(&header, &self.locate(text.get()), provider, written);
            }
        }
        Ok(())
    }

    fn add(
        &mut self,
        header: &Header,
        location: &Location,
        provider: StoredProvider,
        written: Outcome,
    ) {
        let resource = Resource {
            address: &format!("{}.{}", header.type_name, header.name),
            type_name: &header.type_name,
            mode: header.mode(),
            flavour: Flavour::of(provider.source),
            location,
        };
        if !resource.matters() {
            return;
        }
        if resource.flavour == Flavour::OtherFork
            && let Some(source) = provider.source
            && self.forks.insert(source.to_owned())
        {
            let source = source.to_owned();
            let remark = TerraformRemark::UnknownProvider { source };
            self.parts.remarks.add(location, remark);
        }
        let mut remarks = Vec::new();
        let completed = match (resource.mode, resource.schema()) {
            (Mode::Managed, Some(schema)) => written
                .and_then(|written| schema.complete(&written, resource.address, &mut remarks)),
            _ => written,
        };
        // The provider took this resource, so an argument that is new to us is one that it has.
        let new_argument = remarks.into_iter().find_map(|remark| match remark {
            TerraformRemark::UnknownArgument { argument, .. } => Some(argument),
            _ => None,
        });
        let obstacle = match (completed, new_argument) {
            (Ok(attributes), None) => {
                return self
                    .parts
                    .add(&resource, provider.configuration, &attributes);
            }
            (Ok(_), Some(argument)) => Obstacle::UnknownArgument(argument),
            (Err(stop), _) => Obstacle::Whole(stop.into_reason()),
        };
        self.parts
            .add_unread(&resource, provider.configuration, obstacle);
    }
}
