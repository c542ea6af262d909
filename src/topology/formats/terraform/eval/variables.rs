//! Gives a variable its value and its type.

use super::{Evaluator, Instance, inputs::Input, instance::Scope};
use crate::topology::formats::terraform::value::json;
use crate::{
    source::Location,
    topology::formats::terraform::{
        config::Declaration,
        remark::TerraformRemark,
        syntax::{self, Body, Expr, ExprKind},
        value::{AttributeType, Cause, Outcome, Stop, Type, Value},
    },
};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::{collections::BTreeMap, rc::Rc};

impl<'a> Evaluator<'a> {
    pub(super) fn variable(&self, instance: &Rc<Instance<'a>>, variable: &Declaration) -> Outcome {
        let scope = Scope::of(instance);
        let body = &variable.body;
        let constraint = match body.attribute("type") {
            Some(written) => Some(self.type_of(written, &scope)?),
            None => None,
        };
        self.marked_as_declared(body, &scope, || {
            let mut given = self.given(instance, variable, constraint.as_ref())?;
            // A null that is given beats the default, unless the variable refuses null.
            if given.as_ref().is_some_and(Value::is_null)
                && self.flag(body, "nullable", &scope)? == Some(false)
            {
                given = None;
            }
            let value = match given {
                Some(given) => given,
                None => self.default(variable, &scope)?,
            };
            match &constraint {
                None | Some(Type::Any) => Ok(value),
                Some(constraint) => {
                    self.spend_on(&value)?;
                    constraint.convert(&value)
                }
            }
        })
    }

    fn default(&self, variable: &Declaration, scope: &Scope<'_, 'a>) -> Outcome {
        let name = variable.name();
        let is_in_root = scope.instance.caller.is_none();
        let Some(default) = variable.body.attribute("default") else {
            let cause = if is_in_root {
                Cause::NoValue
            } else {
                Cause::NotPassed
            };
            return Err(cause(name.to_owned()).into());
        };
        if is_in_root {
            for unread in self.inputs.assigned_elsewhere(name) {
                let value = self
                    .evaluate(unread, scope)
                    .and_then(|value| json::from_value(&value));
                let mut hasher = DefaultHasher::new();
                value.ok().hash(&mut hasher);
                let remark = TerraformRemark::VariableFileNotRead {
                    variable: name.to_owned(),
                    digest: hasher.finish(),
                };
                self.remark(&unread.location, remark);
            }
        }
        self.evaluate(default, scope)
    }

    /// The value of a variable or an output, which is secret if its `body` says so.
    pub(super) fn marked_as_declared(
        &self,
        body: &Body,
        scope: &Scope<'_, 'a>,
        value: impl FnOnce() -> Outcome,
    ) -> Outcome {
        if self.flag(body, "sensitive", scope)? != Some(true) {
            return value();
        }
        // The keys of a secret map are secret too.
        let earlier = self.remarks.borrow().count();
        let outcome = value();
        self.remarks
            .borrow_mut()
            .forget_repeated_keys_after(earlier);
        Ok(outcome?.into_secret())
    }

    fn flag(&self, body: &Body, name: &str, scope: &Scope<'_, 'a>) -> Outcome<Option<bool>> {
        match body.attribute(name) {
            Some(flag) => Ok(Some(self.evaluate(flag, scope)?.to_bool()?)),
            None => Ok(None),
        }
    }

    /// What the call or the user gives for `variable`.
    fn given(
        &self,
        instance: &Rc<Instance<'a>>,
        variable: &Declaration,
        constraint: Option<&Type>,
    ) -> Outcome<Option<Value>> {
        let name = variable.name();
        if let Some(caller) = &instance.caller {
            let scope = Scope::of_repetition(&caller.instance, &caller.repetition);
            let argument = caller.call.body.attribute(name);
            return argument
                .map(|argument| self.evaluate(argument, &scope))
                .transpose();
        }
        Ok(match self.inputs.get(name) {
            Some(Input::Text(text)) if constraint.is_none_or(Type::is_primitive) => {
                Some(Value::text(&text))
            }
            Some(Input::Text(text)) => Some(self.parse_constant(&text, name)?),
            Some(Input::Expression(value)) => Some(self.constant(value)?),
            None => None,
        })
    }

    /// Reads a list or a map from the command line or the environment.
    fn parse_constant(&self, text: &str, name: &str) -> Outcome {
        let place = Location::of_file(&format!("the value of {name}"));
        let parsed = syntax::parse_expression(text, &place);
        self.constant(&parsed.map_err(|error| Cause::Unreadable(error.to_string()))?)
    }

    /// Evaluates an expression that may refer to nothing.
    fn constant(&self, expression: &Expr) -> Outcome {
        self.evaluate(
            expression,
            &Scope::of_template(&self.root, &BTreeMap::new()),
        )
    }

    fn type_of(&self, written: &Expr, scope: &Scope<'_, 'a>) -> Outcome<Type> {
        let invalid = || Stop::invalid("the type constraint is not valid");
        let any = || Box::new(Type::Any);
        let ExprKind::Call(call) = &written.kind else {
            return Ok(match &**written.as_word().ok_or_else(invalid)? {
                "any" => Type::Any,
                "bool" => Type::Bool,
                "number" => Type::Number,
                "string" => Type::Text,
                "list" => Type::List(any()),
                "map" => Type::Map(any()),
                _ => return Err(invalid()),
            });
        };
        let [argument] = &call.arguments[..] else {
            return Err(invalid());
        };
        let inner = |written: &Expr| self.nested(|| self.type_of(written, scope));
        Ok(match (&*call.name, &argument.kind) {
            ("list", _) => Type::List(Box::new(inner(argument)?)),
            ("set", _) => Type::Set(Box::new(inner(argument)?)),
            ("map", _) => Type::Map(Box::new(inner(argument)?)),
            ("tuple", ExprKind::Tuple(items)) => {
                Type::Tuple(items.iter().map(inner).collect::<Outcome<_>>()?)
            }
            ("object", ExprKind::Object(items)) => {
                let mut attributes = BTreeMap::new();
                for item in items {
                    let name = item.key.as_word().ok_or_else(invalid)?;
                    let of = self.nested(|| self.attribute_type(&item.value, scope))?;
                    attributes.insert(name.clone(), of);
                }
                Type::Object(attributes)
            }
            _ => return Err(invalid()),
        })
    }

    fn attribute_type(&self, written: &Expr, scope: &Scope<'_, 'a>) -> Outcome<AttributeType> {
        if let ExprKind::Call(call) = &written.kind
            && &*call.name == "optional"
            && let [of, default @ ..] = &call.arguments[..]
        {
            return Ok(AttributeType {
                of: self.type_of(of, scope)?,
                default: Some(
                    self.evaluate_all(default, scope)?
                        .pop()
                        .unwrap_or(Value::NULL),
                ),
            });
        }
        Ok(AttributeType {
            of: self.type_of(written, scope)?,
            default: None,
        })
    }
}
