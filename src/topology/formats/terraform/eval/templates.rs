//! Renders strings with interpolations and directives.

use super::{Evaluator, instance::Scope};
use crate::topology::formats::terraform::{
    syntax::Part,
    value::{Outcome, Reason, Text, Unknown, Value, append},
};
use std::rc::Rc;

/// A string as far as it has been rendered.
#[derive(Default)]
struct Rendering {
    /// With the secrets, and without what is unknown.
    text: String,
    /// It is kept from the first part that is secret or unknown.
    outline: Option<String>,
    first_unknown: Option<Rc<Reason>>,
    /// Whether a secret has decided which parts there are.
    has_secret_shape: bool,
}

impl<'a> Evaluator<'a> {
    pub(super) fn render(&self, parts: &[Part], scope: &Scope<'_, 'a>) -> Outcome {
        let mut rendering = Rendering::default();
        let outcome = self.render_into(&mut rendering, parts, scope);
        let rendered = rendering.finish();
        self.spend(rendered.size())?;
        outcome.map(|()| rendered)
    }

    fn render_into(
        &self,
        out: &mut Rendering,
        parts: &[Part],
        scope: &Scope<'_, 'a>,
    ) -> Outcome<()> {
        for part in parts {
            match part {
                Part::Literal(text) => out.add_text(text)?,
                Part::Interpolation(expression) => out.add(&self.evaluate(expression, scope)?)?,
                Part::If {
                    condition,
                    if_true,
                    if_false,
                } => {
                    let condition = self.evaluate(condition, scope)?;
                    out.has_secret_shape |= condition.secret().is_some();
                    let holds = condition.unmarked().to_bool()?;
                    let chosen = if holds { if_true } else { if_false };
                    self.nested(|| self.render_into(out, chosen, scope))?;
                }
                Part::For { over, body } => {
                    let collection = self.each_element(over, scope, |scope| {
                        self.nested(|| self.render_into(out, body, scope))
                    })?;
                    out.has_secret_shape |= collection.secret().is_some();
                }
            }
        }
        Ok(())
    }
}

impl Rendering {
    fn add_text(&mut self, text: &str) -> Outcome<()> {
        if let Some(outline) = &mut self.outline {
            append(outline, text)?;
        }
        append(&mut self.text, text)
    }

    fn add(&mut self, value: &Value) -> Outcome<()> {
        let Value::Unknown(unknown) = value else {
            return self.add_text(&value.to_text()?);
        };
        let outline = self.outline.get_or_insert_with(|| self.text.clone());
        append(outline, unknown.outline_or_placeholder())?;
        match &unknown.secret {
            Some(secret) => append(&mut self.text, &secret.to_text()?)?,
            None => _ = self.first_unknown.get_or_insert(unknown.reason.clone()),
        }
        Ok(())
    }

    fn finish(self) -> Value {
        let text = Value::text(&self.text);
        if self.outline.is_none() && !self.has_secret_shape {
            return text;
        }
        let whole = match self.first_unknown {
            Some(reason) => Value::unknown(reason),
            None => text.into_secret(),
        };
        match &whole {
            Value::Unknown(unknown) if !self.has_secret_shape => Value::from(Unknown {
                secret: unknown.secret.clone(),
                outline: self.outline.map(Text::from),
                ..Unknown::because(unknown.reason.clone())
            }),
            _ => whole,
        }
    }
}
