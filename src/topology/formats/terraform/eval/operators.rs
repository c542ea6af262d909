//! Evaluates operators and conditions.

use super::{Evaluator, instance::Scope};
use crate::topology::formats::terraform::{
    syntax::{Binary, Conditional, Expr},
    value::{Outcome, Value, unify},
};
use hcl_edit::expr::BinaryOperator as Operator;

impl<'a> Evaluator<'a> {
    pub(super) fn not(&self, operand: &Expr, scope: &Scope<'_, 'a>) -> Outcome {
        let value = self.evaluate(operand, scope)?;
        Ok(Value::Bool(!value.unmarked().to_bool()?).marked_like([&value]))
    }

    pub(super) fn negate(&self, operand: &Expr, scope: &Scope<'_, 'a>) -> Outcome {
        let value = self.evaluate(operand, scope)?;
        Ok(Value::Number(value.unmarked().to_number()?.negated()?).marked_like([&value]))
    }

    pub(super) fn binary(&self, binary: &Binary, scope: &Scope<'_, 'a>) -> Outcome {
        let decides = |value: &Value| match binary.operator {
            Operator::And => matches!(value.unmarked().to_bool(), Ok(false)),
            Operator::Or => matches!(value.unmarked().to_bool(), Ok(true)),
            _ => false,
        };
        let decided = Value::Bool(binary.operator == Operator::Or);
        let left = self.evaluate(&binary.left, scope)?;
        if decides(&left) {
            return Ok(decided.marked_like([&left]));
        }
        let right = self.evaluate(&binary.right, scope)?;
        if decides(&right) && left.known().is_err() {
            return Ok(decided.marked_like([&right]));
        }
        match binary.operator {
            Operator::Eq | Operator::NotEq => self.compare(binary.operator, &left, &right),
            operator => {
                let result = calculate(operator, left.unmarked(), right.unmarked())?;
                Ok(result.marked_like([&left, &right]))
            }
        }
    }

    fn compare(&self, operator: Operator, left: &Value, right: &Value) -> Outcome {
        if (left.is_null() && exists(right)) || (right.is_null() && exists(left)) {
            return Ok(Value::Bool(operator == Operator::NotEq));
        }
        if left.is_wholly_known() && right.is_wholly_known() {
            self.spend_on(std::cmp::min_by_key(left, right, |value| value.size()))?;
            return calculate(operator, left, right);
        }
        self.spend_on(left)?;
        self.spend_on(right)?;
        Ok(calculate(operator, &left.revealed()?, &right.revealed()?)?.into_secret())
    }

    /// The result that is not chosen still has a say in the type, unless it fails.
    pub(super) fn conditional(&self, choice: &Conditional, scope: &Scope<'_, 'a>) -> Outcome {
        let condition = self.evaluate(&choice.condition, scope)?;
        let [chosen, other] = if condition.unmarked().to_bool()? {
            [&choice.if_true, &choice.if_false]
        } else {
            [&choice.if_false, &choice.if_true]
        };
        let mut value = self.evaluate(chosen, scope)?;
        if !matches!(value, Value::Text(_))
            && let Ok(other) = self.evaluate(other, scope)
        {
            self.spend_on(&value)?;
            self.spend_on(&other)?;
            value = unify(vec![value, other])?.swap_remove(0);
        }
        Ok(value.marked_like([&condition]))
    }
}

/// Whether the value is certainly not null, whatever its parts are.
pub(super) fn exists(value: &Value) -> bool {
    match value {
        Value::Null(_) => false,
        Value::Unknown(unknown) => {
            unknown.secret.is_some() || unknown.outline.is_some() || unknown.attributes.is_some()
        }
        _ => true,
    }
}

fn calculate(operator: Operator, left: &Value, right: &Value) -> Outcome {
    let order = || -> Outcome<_> { Ok(left.to_number()?.cmp(&right.to_number()?)) };
    Ok(match operator {
        Operator::And => Value::Bool(left.to_bool()? & right.to_bool()?),
        Operator::Or => Value::Bool(left.to_bool()? | right.to_bool()?),
        Operator::Eq => Value::Bool(left == right),
        Operator::NotEq => Value::Bool(left != right),
        Operator::Less => Value::Bool(order()?.is_lt()),
        Operator::LessEq => Value::Bool(order()?.is_le()),
        Operator::Greater => Value::Bool(order()?.is_gt()),
        Operator::GreaterEq => Value::Bool(order()?.is_ge()),
        Operator::Plus => Value::Number(left.to_number()?.plus(right.to_number()?)?),
        Operator::Minus => Value::Number(left.to_number()?.minus(right.to_number()?)?),
        Operator::Mul => Value::Number(left.to_number()?.times(right.to_number()?)?),
        Operator::Div => Value::Number(left.to_number()?.divided_by(right.to_number()?)?),
        Operator::Mod => Value::Number(left.to_number()?.remainder(right.to_number()?)?),
    })
}
