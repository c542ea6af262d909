//! Evaluates an expression, and those kinds of it that build collections.

use super::{Evaluator, instance::Scope};
use crate::topology::formats::terraform::{
    remark::TerraformRemark,
    syntax::{Expr, ExprKind, For, Item, Loop},
    value::{Entries, Outcome, Stop, Text, Value},
};
use std::collections::BTreeMap;

impl<'a> Evaluator<'a> {
    /// An unknown result is a value like any other here, so the only error is a mistake.
    pub(super) fn evaluate(&self, expression: &Expr, scope: &Scope<'_, 'a>) -> Outcome {
        match self.nested(|| self.evaluate_by_kind(expression, scope)) {
            Err(Stop::Mistake(reason)) => {
                reason.locate(&expression.location);
                Err(Stop::Mistake(reason))
            }
            other => Ok(Value::settled(other, &expression.location)),
        }
    }

    fn evaluate_by_kind(&self, expression: &Expr, scope: &Scope<'_, 'a>) -> Outcome {
        match &expression.kind {
            ExprKind::Literal(value) => Ok(value.clone()),
            ExprKind::Name(_) => self.traverse(expression, &[], scope),
            ExprKind::Traversal(root, steps) => {
                self.once_if_invariant(expression, scope, || self.traverse(root, steps, scope))
            }
            ExprKind::Tuple(items) => Value::tuple(self.evaluate_all(items, scope)?),
            ExprKind::Object(items) => self.object(items, scope),
            ExprKind::Template(parts) => self.render(parts, scope),
            ExprKind::Call(call) => {
                self.once_if_invariant(expression, scope, || self.call(call, scope))
            }
            ExprKind::Not(operand) => self.not(operand, scope),
            ExprKind::Negate(operand) => self.negate(operand, scope),
            ExprKind::Binary(binary) => self.binary(binary, scope),
            ExprKind::Conditional(choice) => {
                self.once_if_invariant(expression, scope, || self.conditional(choice, scope))
            }
            ExprKind::For(for_in) => {
                self.once_if_invariant(expression, scope, || self.for_in(for_in, scope))
            }
        }
    }

    pub(super) fn evaluate_all(
        &self,
        expressions: &[Expr],
        scope: &Scope<'_, 'a>,
    ) -> Outcome<Vec<Value>> {
        let mut values = Vec::with_capacity(expressions.len());
        for expression in expressions {
            values.push(self.evaluate(expression, scope)?);
        }
        Ok(values)
    }

    /// Of a key that is repeated the last value holds.
    fn object(&self, items: &[Item], scope: &Scope<'_, 'a>) -> Outcome {
        let mut entries = Entries::new();
        for item in items {
            let key = self.evaluate(&item.key, scope)?.to_text()?;
            let value = self.evaluate(&item.value, scope)?;
            let earlier = entries.insert(key.clone(), value.clone());
            // A key that was worked out may come from a secret.
            let is_written_out = matches!(item.key.kind, ExprKind::Literal(_));
            if is_written_out && earlier.is_some_and(|earlier| earlier != value) {
                let key = key.to_string();
                self.remark(&item.key.location, TerraformRemark::KeyRepeated { key });
            }
        }
        Value::object(entries)
    }

    /// Runs `body` for each element, and gives the collection.
    pub(super) fn each_element(
        &self,
        over: &Loop,
        scope: &Scope<'_, 'a>,
        mut body: impl FnMut(&Scope<'_, 'a>) -> Outcome<()>,
    ) -> Outcome {
        let collection = self.evaluate(&over.collection, scope)?;
        let elements = collection.unmarked().elements()?;
        self.spend(elements.len())?;
        let key_name = over.key_name.as_deref().unwrap_or_default();
        for element in elements {
            self.spend(1)?;
            let with_key = scope.with(key_name, element.key);
            body(&with_key.with(&over.value_name, element.value))?;
        }
        Ok(collection)
    }

    fn for_in(&self, for_in: &For, scope: &Scope<'_, 'a>) -> Outcome {
        let mut items = Vec::new();
        let mut groups: BTreeMap<Text, Vec<Value>> = BTreeMap::new();
        // A secret that has had a say in which elements there are.
        let mut secret = None;
        let mut deciding = |expression: &Expr, scope: &Scope<'_, 'a>| -> Outcome {
            let value = self.evaluate(expression, scope)?;
            if value.secret().is_some() {
                secret = Some(value.clone());
            }
            Ok(value.unmarked().clone())
        };
        let collection = self.each_element(&for_in.over, scope, |scope| {
            if let Some(condition) = &for_in.condition
                && !deciding(condition, scope)?.to_bool()?
            {
                return Ok(());
            }
            let group = match &for_in.key {
                Some(key) => groups.entry(deciding(key, scope)?.to_text()?).or_default(),
                None => &mut items,
            };
            group.push(self.evaluate(&for_in.value, scope)?);
            Ok(())
        })?;
        let result = match for_in.key {
            Some(_) => object_of_groups(groups, for_in)?,
            None => Value::tuple(items)?,
        };
        Ok(result.marked_like(secret.iter().chain([&collection])))
    }
}

fn object_of_groups(groups: BTreeMap<Text, Vec<Value>>, for_in: &For) -> Outcome {
    let mut entries = Entries::new();
    for (key, group) in groups {
        let value = match &group[..] {
            _ if for_in.groups => Value::tuple(group)?,
            [only] => only.clone(),
            _ => return Err(Stop::invalid("two elements of the `for` have the same key")),
        };
        entries.insert(key, value);
    }
    Value::object(entries)
}
