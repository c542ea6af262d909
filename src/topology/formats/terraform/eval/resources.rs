//! Evaluates the bodies of resources, and finds the provider configuration that one uses.

use super::{
    Evaluator, Instance, Repetition,
    expansion::key_and_value,
    instance::{Aspect, Scope},
};
use crate::topology::formats::terraform::{
    config::{Declaration, Declared, Mode},
    provider::{Flavour, Schema},
    syntax::{Block, Body, Expr, ExprKind, Step},
    value::{Cause, Entries, Outcome, Reason, Stop, Text, Unknown, Value},
};
use std::{collections::BTreeMap, rc::Rc};

/// What Terraform itself takes from the body of any resource.
const META_ARGUMENTS: [&str; 4] = ["count", "for_each", "provider", "depends_on"];
const META_BLOCKS: [&str; 4] = ["lifecycle", "provisioner", "connection", "timeouts"];

/// What a block that `dynamic` makes counts for. Each takes about as much memory as this many values.
const STEPS_PER_BLOCK: usize = 40;

impl<'a> Evaluator<'a> {
    /// A tuple of objects, in the order of [`Evaluator::repetitions`].
    pub fn resource_instances(&self, instance: &Rc<Instance<'a>>, position: usize) -> Value {
        self.once(instance, position, Aspect::Instances, |declaration| {
            let Declared::Resource { mode, type_name } = &declaration.what else {
                return Ok(Value::NULL);
            };
            let source = instance.provider_source();
            let flavour = Flavour::of(source.map(|source| &*source.address));
            let schema = match mode {
                Mode::Managed => Schema::of(type_name, flavour),
                Mode::Data => None,
            };
            let mut instances = Vec::new();
            for repetition in self.repetitions(instance, position)? {
                self.spend(1)?;
                let scope = Scope::of_repetition(instance, &repetition);
                instances.push(match &schema {
                    Some(schema) => self.on_a_broker(declaration, schema, &scope)?,
                    None => self.foreign(declaration, type_name, &scope)?,
                });
            }
            Value::tuple(instances)
        })
    }

    fn on_a_broker(
        &self,
        declaration: &Declaration,
        schema: &Schema,
        scope: &Scope<'_, 'a>,
    ) -> Outcome {
        let mut remarks = Vec::new();
        let written = self.body(&declaration.body, scope)?;
        self.spend_on(&written)?;
        let completed = schema.complete(&written, &declaration.address, &mut remarks)?;
        for remark in remarks {
            self.remark(&declaration.location, remark);
        }
        Ok(completed)
    }

    /// Without its schema, only the strings that a block sets are known of a resource.
    fn foreign(
        &self,
        declaration: &Declaration,
        type_name: &str,
        scope: &Scope<'_, 'a>,
    ) -> Outcome {
        let mut known = self.attributes(&declaration.body, scope);
        if type_name == "terraform_data" {
            let input = known.get("input").cloned().unwrap_or(Value::NULL);
            known.insert("output".into(), input);
        } else {
            known.retain(|_, value| matches!(value, Value::Text(_) | Value::Unknown(_)));
        }
        if declaration.is_on_a_broker() {
            Schema::complete_data_source(type_name, &mut known);
        }
        let cause = Cause::Computed(declaration.address.clone());
        Ok(Value::from(Unknown {
            attributes: Some(Value::object(known)?),
            ..Unknown::because(Reason::at(cause, &declaration.location))
        }))
    }

    fn attributes(&self, body: &Body, scope: &Scope<'_, 'a>) -> Entries {
        let mut entries = Entries::new();
        for attribute in &body.attributes {
            if !META_ARGUMENTS.contains(&&*attribute.name) {
                let outcome = self.evaluate(&attribute.value, scope);
                let value = Value::settled(outcome, &attribute.value.location);
                entries.insert(attribute.name.clone(), value);
            }
        }
        entries
    }

    /// The blocks of one kind become a tuple of objects.
    fn body(&self, body: &Body, scope: &Scope<'_, 'a>) -> Outcome {
        let mut entries = self.attributes(body, scope);
        let mut blocks: BTreeMap<&Text, Vec<&Block>> = BTreeMap::new();
        for block in &body.blocks {
            match (&*block.kind, &block.labels[..]) {
                ("dynamic", [kind]) => blocks.entry(kind).or_default().push(block),
                (kind, _) if META_BLOCKS.contains(&kind) => {}
                _ => blocks.entry(&block.kind).or_default().push(block),
            }
        }
        for (kind, blocks) in blocks {
            let outcome = self.nested(|| self.blocks(kind, &blocks, scope));
            entries.insert(kind.clone(), Value::settled(outcome, &blocks[0].location));
        }
        Value::object(entries)
    }

    fn blocks(&self, kind: &str, blocks: &[&Block], scope: &Scope<'_, 'a>) -> Outcome {
        let mut objects = Vec::new();
        for block in blocks {
            self.spend(1)?;
            if &*block.kind != "dynamic" {
                objects.push(self.body(&block.body, scope)?);
                continue;
            }
            let invalid = || Stop::invalid("a `dynamic` block needs `for_each` and `content`");
            let for_each = block.body.attribute("for_each").ok_or_else(invalid)?;
            let content = block.body.block("content").ok_or_else(invalid)?;
            let iterator = block.body.attribute("iterator").and_then(Expr::as_word);
            let iterator = iterator.map_or(kind, |name| &**name);
            let collection = self.evaluate(for_each, scope)?;
            for element in collection.unmarked().elements()? {
                let value = key_and_value(element.key, element.value)?.marked_like([&collection]);
                self.spend(STEPS_PER_BLOCK)?;
                objects.push(self.body(&content.body, &scope.with(iterator, value))?);
            }
        }
        Value::tuple(objects)
    }

    /// The alias that the root module has for the provider of a resource. `None` for the default.
    pub fn provider_alias(
        &self,
        instance: &Rc<Instance<'a>>,
        resource: &Declaration,
        repetition: &Repetition,
    ) -> Outcome<Option<String>> {
        let mut name = match resource.body.attribute("provider") {
            Some(given) => {
                self.provider_name(given, &Scope::of_repetition(instance, repetition))?
            }
            None => "rabbitmq".to_owned(),
        };
        let mut current = instance;
        while let Some(caller) = &current.caller {
            let scope = Scope::of_repetition(&caller.instance, &caller.repetition);
            let providers = caller.call.body.attribute("providers");
            for passed in providers.into_iter().flat_map(Expr::items) {
                if self.provider_name(&passed.key, &scope)? == name {
                    name = self.provider_name(&passed.value, &scope)?;
                    break;
                }
            }
            current = &caller.instance;
        }
        Ok(name.split_once('.').map(|(_, alias)| alias.to_owned()))
    }

    /// `rabbitmq`, `rabbitmq.alias`, or `rabbitmq.alias.key` for a provider with `for_each`.
    fn provider_name(&self, reference: &Expr, scope: &Scope<'_, 'a>) -> Outcome<String> {
        let invalid = || Stop::invalid("this is no reference to a provider");
        let mut name = reference.root_name().ok_or_else(invalid)?.to_string();
        if let ExprKind::Traversal(_, steps) = &reference.kind {
            for step in steps {
                let part = match step {
                    Step::Attribute(alias) => alias.clone(),
                    Step::Index(key) => self.evaluate(key, scope)?.to_text()?,
                    _ => return Err(invalid()),
                };
                name = format!("{name}.{part}");
            }
        }
        Ok(name)
    }
}
