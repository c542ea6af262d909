//! Parses HCL with hcl-edit. An error names a line and never quotes it, since it may hold a password.

mod lower;
mod prepare;
mod template;
mod tree;

pub use tree::{
    Attribute, Binary, Block, Body, Call, Conditional, Expr, ExprKind, For, Item, Loop, Part, Step,
};

use crate::source::Location;
use hcl_edit::parser;
use lower::Lowering;
use prepare::{Start, prepare};

#[derive(Debug, thiserror::Error)]
#[error("{location}: not valid HCL: {why}")]
pub struct SyntaxError {
    pub location: Location,
    pub why: String,
}

/// Parses a `.tf` or `.tfvars` file.
pub fn parse_body(text: &str, file: &Location) -> Result<Body, SyntaxError> {
    let prepared = prepare(text, Start::Body, file)?;
    let body = parser::parse_body(&prepared.text).map_err(|error| located(&error, file))?;
    Ok(Lowering::new(&prepared, file).body(&body))
}

pub fn parse_expression(text: &str, file: &Location) -> Result<Expr, SyntaxError> {
    let prepared = prepare(text.trim(), Start::Expression, file)?;
    let parsed = parser::parse_expr(&prepared.text).map_err(|error| located(&error, file))?;
    Ok(Lowering::new(&prepared, file).expression(&parsed, file))
}

/// Parses a file for `templatefile`.
pub fn parse_template(text: &str, file: &Location) -> Result<Expr, SyntaxError> {
    let prepared = prepare(text, Start::Template, file)?;
    let parsed = parser::parse_template(&prepared.text).map_err(|error| located(&error, file))?;
    let location = file.at_line(1);
    let kind = Lowering::new(&prepared, file).template(&parsed, template::Form::Lines, &location);
    Ok(Expr { kind, location })
}

fn located(error: &parser::Error, file: &Location) -> SyntaxError {
    SyntaxError {
        location: file.at_line(error.location().line()),
        why: error.message().replace('\n', " "),
    }
}
