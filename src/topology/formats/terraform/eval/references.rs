//! Follows references, such as `var.x`, `module.a.b` and `rabbitmq_queue.q[*].name`.

use super::{
    Evaluator, Instance,
    instance::{Aspect, Scope},
};
use crate::topology::formats::terraform::{
    config::Declared,
    syntax::{Expr, ExprKind, Step},
    value::{Cause, Entries, Mistake, Outcome, SequenceKind, Value},
};
use std::rc::Rc;

/// The value that the start of a reference has, and the steps that lead on from it.
struct Start<'e> {
    value: Value,
    rest: &'e [Step],
}

impl<'a> Evaluator<'a> {
    pub(super) fn traverse(&self, root: &Expr, steps: &[Step], scope: &Scope<'_, 'a>) -> Outcome {
        let ExprKind::Name(name) = &root.kind else {
            return self.follow(self.evaluate(root, scope)?, steps, scope);
        };
        if let Some(value) = self.bound(name, scope) {
            return self.follow(value, steps, scope);
        }
        let start = self.start(name, steps, scope)?;
        self.follow(start.value, start.rest, scope)
    }

    /// Terraform refuses an undeclared name before it evaluates anything, so `try` is no help.
    fn start<'e>(
        &self,
        root: &str,
        steps: &'e [Step],
        scope: &Scope<'_, 'a>,
    ) -> Outcome<Start<'e>> {
        let undeclared = || Err(Cause::Undeclared(root.to_owned()).into());
        let (address, rest) = match (root, steps) {
            _ if scope.template_variables.is_some() => return undeclared(),
            ("data" | "ephemeral", [Step::Attribute(of), Step::Attribute(name), rest @ ..]) => {
                (format!("{root}.{of}.{name}"), rest)
            }
            ("resource", [Step::Attribute(of), Step::Attribute(name), rest @ ..]) => {
                (format!("{of}.{name}"), rest)
            }
            (_, [Step::Attribute(name), rest @ ..]) => ([root, &**name].join("."), rest),
            (_, [Step::Index(key), rest @ ..]) => match &key.kind {
                ExprKind::Literal(Value::Text(name)) => (format!("{root}.{name}"), rest),
                _ => return undeclared(),
            },
            _ => return undeclared(),
        };
        let instance = scope.instance;
        let value = match (address.as_str(), instance.module.position(&address)) {
            ("path.module", _) => Value::text(&instance.path),
            ("path.root", _) => Value::text("."),
            ("path.cwd", _) => Value::text(&self.absolute(".")?),
            ("terraform.workspace" | "tofu.workspace", _) => {
                Value::text(&self.inputs.workspace().ok_or(Cause::Workspace)?)
            }
            (_, Some(position)) if root == "module" => return self.output(position, rest, scope),
            (_, Some(position)) => self.value_of(instance, position),
            (_, None) => {
                let cause = match instance.module.unreadable_files.first() {
                    Some(file) => Cause::Unreadable(file.message.clone()),
                    None => Cause::Undeclared(address),
                };
                return Err(cause.into());
            }
        };
        Ok(Start { value, rest })
    }

    /// What a reference to the declaration at `position` gives.
    fn value_of(&self, instance: &Rc<Instance<'a>>, position: usize) -> Value {
        self.once(instance, position, Aspect::Value, |declaration| {
            let scope = Scope::of(instance);
            let body = &declaration.body;
            match &declaration.what {
                Declared::Variable => self.variable(instance, declaration),
                Declared::Local(None) => Ok(Value::NULL),
                Declared::Local(Some(value)) => self.evaluate(value, &scope),
                Declared::Output => {
                    let missing = || Mistake::NoAttribute("value".to_owned());
                    let value = body.attribute("value").ok_or_else(missing)?;
                    self.marked_as_declared(body, &scope, || self.evaluate(value, &scope))
                }
                Declared::Resource { .. } => {
                    let instances = self.resource_instances(instance, position);
                    self.gather(instance, position, instances.items()?.to_vec())
                }
                Declared::Call(_) => {
                    let mut all = Vec::new();
                    for child in self.children(instance, position)? {
                        all.push(self.all_outputs(&child)?);
                    }
                    self.gather(instance, position, all)
                }
            }
        })
    }

    /// Evaluates only the output that is named, if one is. Two modules may feed each other.
    fn output<'e>(
        &self,
        call: usize,
        steps: &'e [Step],
        scope: &Scope<'_, 'a>,
    ) -> Outcome<Start<'e>> {
        let instance = scope.instance;
        let whole = || {
            let value = self.value_of(instance, call);
            Ok(Start { value, rest: steps })
        };
        let (key, name, rest) = match steps {
            [Step::Attribute(name), rest @ ..] => (None, name, rest),
            [Step::Index(key), Step::Attribute(name), rest @ ..] => {
                (Some(self.evaluate(key, scope)?), name, rest)
            }
            _ => return whole(),
        };
        let Some(repetition) = self.repetition_at(instance, call, key.as_ref())? else {
            return whole();
        };
        let child = self.child(instance, call, repetition)?;
        let value = match child.module.position(&format!("output.{name}")) {
            Some(position) => self.value_of(&child, position),
            None => self.all_outputs(&child)?.attribute(name)?,
        };
        Ok(Start { value, rest })
    }

    fn all_outputs(&self, instance: &Rc<Instance<'a>>) -> Outcome {
        if let Some(file) = instance.module.unreadable_files.first() {
            return Err(Cause::Unreadable(file.message.clone()).into());
        }
        let mut outputs = Entries::new();
        for (position, declaration) in instance.module.declarations.iter().enumerate() {
            if matches!(declaration.what, Declared::Output) {
                outputs.insert(declaration.name().into(), self.value_of(instance, position));
            }
        }
        Value::object(outputs)
    }

    fn follow(&self, mut value: Value, mut steps: &[Step], scope: &Scope<'_, 'a>) -> Outcome {
        while let [step, rest @ ..] = steps {
            self.spend(1)?;
            steps = rest;
            value = match step {
                Step::Attribute(name) => value.attribute(name)?,
                Step::Index(key) => value.index(&self.evaluate(key, scope)?)?,
                Step::Position(position) => value.index(position)?,
                Step::Splat => return self.nested(|| self.splat(&value, rest, scope)),
                Step::AttributeSplat => {
                    let is_attribute =
                        |step: &&Step| matches!(step, Step::Attribute(_) | Step::Position(_));
                    let (applied, after) =
                        rest.split_at(rest.iter().take_while(is_attribute).count());
                    steps = after;
                    self.splat(&value, applied, scope)?
                }
            };
        }
        Ok(value)
    }

    /// What is no list counts as a list of itself, and null as an empty one.
    fn splat(&self, value: &Value, steps: &[Step], scope: &Scope<'_, 'a>) -> Outcome {
        let unmarked = value.unmarked();
        let items: &[Value] = match unmarked {
            Value::Null(_) => &[],
            Value::Sequence(sequence) => &sequence.items,
            Value::Unknown(unknown) if unknown.attributes.is_none() => {
                return Err(unmarked.is_not("a list"));
            }
            _ => std::slice::from_ref(unmarked),
        };
        self.spend(items.len())?;
        let mut results = Vec::with_capacity(items.len());
        for item in items {
            results.push(self.follow(item.clone(), steps, scope)?);
        }
        let result = match unmarked {
            Value::Sequence(sequence) if sequence.kind != SequenceKind::Tuple => {
                Value::list(results)?
            }
            _ => Value::tuple(results)?,
        };
        Ok(result.marked_like([value]))
    }
}
