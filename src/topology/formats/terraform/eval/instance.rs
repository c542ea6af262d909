//! One use of a module, with the values that have been worked out in it, and the scopes inside it.

use super::{Evaluator, Repetition};
use crate::topology::formats::terraform::{
    config::{Declaration, Module, ModuleId, ProviderSource},
    syntax::Expr,
    value::{Cause, Entries, Outcome, Reason, Value},
};
use std::{cell::RefCell, collections::HashMap, rc::Rc};

pub struct Instance<'a> {
    pub(super) number: usize,
    pub module_id: ModuleId,
    pub module: &'a Module,
    /// `path.module`
    pub(super) path: String,
    /// The number of calls between the root module and this one.
    pub(super) depth: usize,
    pub(super) caller: Option<Caller<'a>>,
    /// `None` while the value is being worked out.
    pub(super) values: RefCell<HashMap<(usize, Aspect), Option<Value>>>,
    /// The results of expressions in a loop that do not depend on it, by their addresses.
    pub(super) invariants: RefCell<HashMap<*const Expr, Value>>,
}

pub struct Caller<'a> {
    pub instance: Rc<Instance<'a>>,
    pub call: &'a Declaration,
    pub repetition: Repetition,
}

/// Which value of a declaration.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Aspect {
    /// What a reference to it gives.
    Value,
    /// Its `count` or `for_each`.
    Expansion,
    /// A tuple of the instances of a resource.
    Instances,
}

impl<'a> Instance<'a> {
    pub(super) fn root(module_id: ModuleId, module: &'a Module) -> Instance<'a> {
        Instance {
            number: 0,
            module_id,
            module,
            path: ".".to_owned(),
            depth: 0,
            caller: None,
            values: RefCell::default(),
            invariants: RefCell::default(),
        }
    }

    pub fn declaration(&self, position: usize) -> &'a Declaration {
        &self.module.declarations[position]
    }

    /// What this module requires for `rabbitmq`, or else the nearest of its callers.
    pub fn provider_source(&self) -> Option<&'a ProviderSource> {
        let own = self.module.provider_source.as_ref();
        own.or_else(|| self.caller.as_ref()?.instance.provider_source())
    }
}

/// The names that an expression sees: one of its own, and those of the scopes around it.
pub struct Scope<'s, 'a> {
    pub instance: &'s Rc<Instance<'a>>,
    /// In a `templatefile` these are all that there is.
    pub template_variables: Option<&'s Entries>,
    outer: Option<&'s Scope<'s, 'a>>,
    name: &'s str,
    value: Value,
    /// The number of scopes around it.
    depth: usize,
}

impl<'s, 'a> Scope<'s, 'a> {
    pub fn of(instance: &'s Rc<Instance<'a>>) -> Scope<'s, 'a> {
        Scope {
            instance,
            template_variables: None,
            outer: None,
            name: "",
            value: Value::NULL,
            depth: 0,
        }
    }

    /// The scope of the body of a resource or a call, with `each` or `count` if it has either.
    pub fn of_repetition(instance: &'s Rc<Instance<'a>>, repetition: &Repetition) -> Scope<'s, 'a> {
        Scope {
            name: repetition.name,
            value: repetition.value.clone(),
            depth: usize::from(!repetition.name.is_empty()),
            ..Scope::of(instance)
        }
    }

    pub fn of_template(instance: &'s Rc<Instance<'a>>, variables: &'s Entries) -> Scope<'s, 'a> {
        Scope {
            template_variables: Some(variables),
            ..Scope::of(instance)
        }
    }

    pub fn with(&'s self, name: &'s str, value: Value) -> Scope<'s, 'a> {
        Scope {
            instance: self.instance,
            template_variables: self.template_variables,
            outer: Some(self),
            name,
            value,
            depth: self.depth + 1,
        }
    }
}

impl<'a> Evaluator<'a> {
    /// The value of a name that a loop, `count`, `for_each` or `templatefile` gives.
    pub(super) fn bound(&self, name: &str, scope: &Scope<'_, 'a>) -> Option<Value> {
        let mut scopes = std::iter::successors(Some(scope), |scope| scope.outer);
        let binding = scopes.find(|scope| scope.name == name);
        let value = match binding {
            Some(binding) => &binding.value,
            None => scope.template_variables?.get(name)?,
        };
        let depth = binding.map_or(0, |binding| binding.depth);
        self.outermost_read
            .set(self.outermost_read.get().min(depth));
        Some(value.clone())
    }

    /// Works out a value of the declaration at `position`, unless that has been done.
    pub(super) fn once(
        &self,
        instance: &Instance<'a>,
        position: usize,
        aspect: Aspect,
        work: impl FnOnce(&'a Declaration) -> Outcome,
    ) -> Value {
        let declaration = instance.declaration(position);
        if let Some(obstacle) = &declaration.obstacle {
            return Value::unknown(obstacle.clone());
        }
        let key = (position, aspect);
        if let Some(known) = instance.values.borrow().get(&key) {
            return known.clone().unwrap_or_else(|| {
                Value::unknown(Reason::new(Cause::Cycle(declaration.address.clone())))
            });
        }
        instance.values.borrow_mut().insert(key, None);
        let value = Value::settled(self.apart(|| work(declaration)), &declaration.location);
        instance
            .values
            .borrow_mut()
            .insert(key, Some(value.clone()));
        value
    }

    /// Evaluates `expression` by `work`, and keeps the result if it read no name of `scope`. This
    /// keeps `keys(var.queues)[count.index]` from being quadratic.
    pub(super) fn once_if_invariant(
        &self,
        expression: &Expr,
        scope: &Scope<'_, 'a>,
        work: impl FnOnce() -> Outcome,
    ) -> Outcome {
        // A template is rendered with other variables each time, and may lack one of them.
        if scope.depth == 0 || scope.template_variables.is_some() {
            return work();
        }
        let address = std::ptr::from_ref(expression);
        if let Some(known) = scope.instance.invariants.borrow().get(&address) {
            return Ok(known.clone());
        }
        let before = self.outermost_read.replace(usize::MAX);
        let outcome = work();
        let read = self.outermost_read.get();
        self.outermost_read.set(before.min(read));
        if read > scope.depth
            && let Ok(value) = &outcome
        {
            let mut invariants = scope.instance.invariants.borrow_mut();
            invariants.insert(address, value.clone());
        }
        outcome
    }
}
