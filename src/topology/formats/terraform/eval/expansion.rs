//! Expands `count` and `for_each`, and makes the instances of called modules.

use super::{
    ChildKey, Evaluator, Instance,
    instance::{Aspect, Caller, Scope},
};
use crate::topology::formats::terraform::{
    config::{Declared, Source},
    limits::{Limit, MAX_INSTANCES, MAX_MODULE_DEPTH},
    paths,
    syntax::Body,
    value::{Cause, Entries, Mistake, Number, Outcome, SequenceKind, Stop, Text, Value},
};
use std::{cell::RefCell, rc::Rc};

/// One instance of a resource or of a call.
#[derive(Clone)]
pub struct Repetition {
    /// What tells it from the others.
    key: Text,
    /// `each` or `count`, or else empty.
    pub(super) name: &'static str,
    pub(super) value: Value,
}

impl Repetition {
    fn single() -> Repetition {
        Repetition {
            key: "".into(),
            name: "",
            value: Value::NULL,
        }
    }

    fn counted(index: usize) -> Outcome<Repetition> {
        Ok(Repetition {
            key: index.to_string().into(),
            name: "count",
            value: Value::object(Entries::from([("index".into(), Value::count(index))]))?,
        })
    }

    fn keyed(key: &Text, value: &Value) -> Outcome<Repetition> {
        Ok(Repetition {
            key: key.clone(),
            name: "each",
            value: key_and_value(Value::Text(key.clone()), value.clone())?,
        })
    }
}

/// What `each` is, and the iterator of a `dynamic` block.
pub(super) fn key_and_value(key: Value, value: Value) -> Outcome {
    Value::object(Entries::from([
        ("key".into(), key),
        ("value".into(), value),
    ]))
}

impl<'a> Evaluator<'a> {
    /// A number for `count`, a map for `for_each`, and else whether the one instance is enabled.
    fn expansion(&self, instance: &Rc<Instance<'a>>, position: usize) -> Value {
        self.once(instance, position, Aspect::Expansion, |declaration| {
            self.spend(1)?;
            let expansion = self.meta_argument(&declaration.body, &Scope::of(instance))?;
            let count = match &expansion {
                Value::Mapping(mapping) => mapping.entries.len(),
                Value::Number(_) => expansion.to_count()?,
                _ => 1,
            };
            let total = self.instances.get().saturating_add(count);
            self.instances.set(total);
            if total > MAX_INSTANCES {
                return Err(Limit::Instances.into());
            }
            Ok(expansion)
        })
    }

    fn meta_argument(&self, body: &Body, scope: &Scope<'_, 'a>) -> Outcome {
        if let Some(count) = body.attribute("count") {
            let count = self.evaluate(count, scope)?.unmarked().to_whole()?;
            return Ok(Value::Number(Number::whole(count)));
        }
        if let Some(for_each) = body.attribute("for_each") {
            return as_map(self.evaluate(for_each, scope)?);
        }
        let lifecycle = body.block("lifecycle");
        match lifecycle.and_then(|block| block.body.attribute("enabled")) {
            Some(enabled) => Ok(Value::Bool(self.evaluate(enabled, scope)?.to_bool()?)),
            None => Ok(Value::Bool(true)),
        }
    }

    pub fn repetitions(
        &self,
        instance: &Rc<Instance<'a>>,
        position: usize,
    ) -> Outcome<Vec<Repetition>> {
        match self.expansion(instance, position).known()? {
            Value::Bool(true) => Ok(vec![Repetition::single()]),
            Value::Bool(false) => Ok(Vec::new()),
            Value::Mapping(mapping) => {
                let entries = mapping.entries.iter();
                entries
                    .map(|(key, value)| Repetition::keyed(key, value))
                    .collect()
            }
            count => (0..count.to_count()?).map(Repetition::counted).collect(),
        }
    }

    /// The instance that `key` names, or the only one. `None` if the declaration has another form.
    pub(super) fn repetition_at(
        &self,
        instance: &Rc<Instance<'a>>,
        position: usize,
        key: Option<&Value>,
    ) -> Outcome<Option<Repetition>> {
        let expansion = self.expansion(instance, position);
        Ok(Some(match (expansion.known()?, key) {
            (Value::Bool(true), None) => Repetition::single(),
            (Value::Mapping(mapping), Some(key)) => {
                let key = key.to_text()?;
                Repetition::keyed(&key, mapping.entries.get(&key).ok_or(Mistake::NoElement)?)?
            }
            (Value::Number(_), Some(key)) if key.to_count()? < expansion.to_count()? => {
                Repetition::counted(key.to_count()?)?
            }
            _ => return Ok(None),
        }))
    }

    /// Puts one value for each instance into the form in which a reference sees them.
    pub(super) fn gather(
        &self,
        instance: &Rc<Instance<'a>>,
        position: usize,
        mut values: Vec<Value>,
    ) -> Outcome {
        match self.expansion(instance, position).known()? {
            Value::Bool(_) => Ok(values.pop().unwrap_or(Value::NULL)),
            Value::Mapping(mapping) => {
                Value::object(mapping.entries.keys().cloned().zip(values).collect())
            }
            _ => Value::tuple(values),
        }
    }

    /// The modules that the declaration at `call` makes.
    pub fn children(
        &self,
        parent: &Rc<Instance<'a>>,
        call: usize,
    ) -> Outcome<Vec<Rc<Instance<'a>>>> {
        let repetitions = self.repetitions(parent, call)?.into_iter();
        repetitions
            .map(|repetition| self.child(parent, call, repetition))
            .collect()
    }

    pub(super) fn child(
        &self,
        parent: &Rc<Instance<'a>>,
        call: usize,
        repetition: Repetition,
    ) -> Outcome<Rc<Instance<'a>>> {
        let key = ChildKey {
            parent: parent.number,
            call,
            repetition: repetition.key.clone(),
        };
        let mut children = self.children.borrow_mut();
        if let Some(known) = children.get(&key) {
            return Ok(known.clone());
        }
        let declaration = parent.declaration(call);
        let Declared::Call(Source::Local(path)) = &declaration.what else {
            return Err(Cause::RemoteModule(declaration.address.clone()).into());
        };
        let Some(module_id) = self.library.callee(parent.module_id, call) else {
            return Err(Cause::MissingModule(declaration.address.clone()).into());
        };
        if parent.depth == MAX_MODULE_DEPTH {
            return Err(Limit::ModuleDepth.into());
        }
        let module = self.library.module(module_id);
        self.spend(module.declarations.len())?;
        let from = if path.starts_with('/') {
            ""
        } else {
            &parent.path
        };
        let child = Rc::new(Instance {
            number: children.len() + 1,
            module_id,
            module,
            path: paths::clean(&format!("{from}/{path}")),
            depth: parent.depth + 1,
            caller: Some(Caller {
                instance: parent.clone(),
                call: declaration,
                repetition,
            }),
            values: RefCell::default(),
            invariants: RefCell::default(),
        });
        children.insert(key, child.clone());
        Ok(child)
    }
}

/// `for_each` takes a map, or a set of strings, of which each is its own key.
fn as_map(collection: Value) -> Outcome {
    match &collection {
        Value::Mapping(_) => Ok(collection),
        Value::Sequence(set) if set.kind == SequenceKind::Set => {
            let mut entries = Entries::new();
            for item in &set.items {
                let Value::Text(key) = item else {
                    return Err(Stop::invalid("a set for `for_each` must have only strings"));
                };
                entries.insert(key.clone(), item.clone());
            }
            Value::map(entries)
        }
        _ => Err(collection.is_not("a map or a set")),
    }
}
