//! Calls functions, and has those that decide for themselves what is evaluated or marked.

use super::{Evaluator, VALUES_IN_A_STEP, instance::Scope, operators::exists};
use crate::topology::formats::terraform::{
    functions,
    syntax::{Call, Expr},
    value::{Cause, Mistake, Outcome, Stop, Value},
};

impl<'a> Evaluator<'a> {
    pub(super) fn call(&self, call: &Call, scope: &Scope<'_, 'a>) -> Outcome {
        match (&*call.name, &call.arguments[..]) {
            ("try" | "can", _) if call.expands_last => {
                return Err(Cause::Unsupported("`...` in `try` and `can`").into());
            }
            ("try", alternatives) => return self.first_that_works(alternatives, scope),
            ("can", [expression]) => return self.works(expression, scope),
            _ => {}
        }
        let arguments = self.arguments(call, scope)?;
        if let Some(function) = functions::named(&call.name) {
            let effort = function.effort(&arguments);
            self.spend(effort / VALUES_IN_A_STEP)?;
            let result = function.call(&arguments)?;
            if effort > 0 {
                self.spend_on(&result)?;
            }
            return Ok(result);
        }
        match (&*call.name, &arguments[..]) {
            ("sensitive", [value]) => Ok(value.clone().into_secret()),
            ("nonsensitive", [value]) => Ok(value.unmarked().clone()),
            _ => self.call_on_files(&call.name, &arguments, scope),
        }
    }

    fn arguments(&self, call: &Call, scope: &Scope<'_, 'a>) -> Outcome<Vec<Value>> {
        let mut arguments = self.evaluate_all(&call.arguments, scope)?;
        if call.expands_last
            && let Some(last) = arguments.pop()
        {
            let items = last.unmarked().items()?;
            self.spend(items.len())?;
            for item in items {
                arguments.push(item.clone().marked_like([&last]));
            }
        }
        Ok(arguments)
    }

    /// An unknown result ends the search, since Terraform may have a value for it.
    fn first_that_works(&self, alternatives: &[Expr], scope: &Scope<'_, 'a>) -> Outcome {
        let mut last = None;
        for alternative in alternatives {
            match self.evaluate(alternative, scope) {
                Ok(value) => return self.certain(value, alternative),
                Err(stop) => last = Some(stop),
            }
        }
        Err(last.unwrap_or_else(|| Stop::from(Mistake::ArgumentCount("try"))))
    }

    fn works(&self, expression: &Expr, scope: &Scope<'_, 'a>) -> Outcome {
        let Ok(value) = self.evaluate(expression, scope) else {
            return Ok(Value::Bool(false));
        };
        let value = self.certain(value, expression)?;
        if !exists(&value) {
            value.known()?;
        }
        Ok(Value::Bool(true))
    }

    /// Working out an unknown part may yet fail, and the whole expression with it. A reference only
    /// passes on what was worked out elsewhere.
    fn certain(&self, value: Value, expression: &Expr) -> Outcome {
        let is_reference = expression.root_name().is_some();
        if !is_reference && !value.is_wholly_known() && value.known().is_ok() {
            self.spend_on(&value)?;
            value.revealed()?;
        }
        Ok(value)
    }
}
