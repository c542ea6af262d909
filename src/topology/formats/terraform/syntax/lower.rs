//! Turns hcl-edit's tree into ours.

use super::{
    Attribute, Binary, Block, Body, Call, Conditional, Expr, ExprKind, For, Item, Loop, Step,
    prepare::{JOIN_OBJECTS, Prepared},
    template::Form,
};
use crate::{
    source::{Lines, Location},
    topology::formats::terraform::value::{Number, Text, Value, json},
};
use hcl_edit::{
    Span,
    expr::{Expression, ForExpr, FuncCall, Object, ObjectKey, TraversalOperator, UnaryOperator},
    structure::{self, Structure},
};
use std::collections::HashSet;

pub struct Lowering<'a> {
    file: &'a Location,
    lines: Lines,
    indented_heredocs: &'a HashSet<usize>,
}

impl<'a> Lowering<'a> {
    pub fn new(prepared: &'a Prepared, file: &'a Location) -> Lowering<'a> {
        Lowering {
            file,
            lines: Lines::of(&prepared.text),
            indented_heredocs: &prepared.indented_heredocs,
        }
    }

    /// A node without a span has the place of the one `around` it.
    fn locate(&self, node: &impl Span, around: &Location) -> Location {
        match node.span() {
            Some(span) => self.file.at_line(self.lines.at(span.start)),
            None => around.clone(),
        }
    }

    pub fn body(&self, parsed: &structure::Body) -> Body {
        let mut body = Body::default();
        for structure in parsed.iter() {
            let location = self.locate(structure, self.file);
            match structure {
                Structure::Attribute(attribute) => body.attributes.push(Attribute {
                    name: attribute.key.as_str().into(),
                    value: self.expression(&attribute.value, &location),
                }),
                Structure::Block(block) => body.blocks.push(Block {
                    kind: block.ident.as_str().into(),
                    labels: Vec::from_iter(block.labels.iter().map(|label| label.as_str().into())),
                    body: self.body(&block.body),
                    location,
                }),
            }
        }
        body
    }

    pub fn expression(&self, parsed: &Expression, around: &Location) -> Expr {
        let location = self.locate(parsed, around);
        let inner = |parsed: &Expression| self.expression(parsed, &location);
        let kind = match parsed {
            Expression::Null(_) => ExprKind::Literal(Value::NULL),
            Expression::Bool(flag) => ExprKind::Literal(Value::Bool(*flag.value())),
            Expression::Number(number) => ExprKind::Literal(match number.value().as_i64() {
                Some(whole) if number.value().is_i64() => Value::Number(Number::whole(whole)),
                _ => json::number_value(&number.value().to_string()),
            }),
            Expression::String(text) => ExprKind::Literal(Value::text(text.value())),
            Expression::Variable(name) => ExprKind::Name(name.as_str().into()),
            Expression::Array(items) => ExprKind::Tuple(items.iter().map(inner).collect()),
            Expression::Object(object) => ExprKind::Object(self.items(object, &location)),
            Expression::StringTemplate(template) => {
                self.template(template, Form::Quoted, &location)
            }
            Expression::HeredocTemplate(heredoc) => {
                self.template(&heredoc.template, self.heredoc_form(&location), &location)
            }
            Expression::Parenthesis(parenthesis) => inner(parenthesis.inner()).kind,
            Expression::Conditional(conditional) => ExprKind::Conditional(Box::new(Conditional {
                condition: inner(&conditional.cond_expr),
                if_true: inner(&conditional.true_expr),
                if_false: inner(&conditional.false_expr),
            })),
            Expression::FuncCall(call) => self.call(call, &location),
            Expression::Traversal(traversal) => {
                let operators = traversal.operators.iter();
                let steps = operators.map(|operator| self.step(operator.value(), &location));
                ExprKind::Traversal(Box::new(inner(&traversal.expr)), steps.collect())
            }
            Expression::UnaryOp(unary) => match unary.operator.value() {
                UnaryOperator::Neg => ExprKind::Negate(Box::new(inner(&unary.expr))),
                UnaryOperator::Not => ExprKind::Not(Box::new(inner(&unary.expr))),
            },
            Expression::BinaryOp(binary) => ExprKind::Binary(Box::new(Binary {
                left: inner(&binary.lhs_expr),
                operator: *binary.operator.value(),
                right: inner(&binary.rhs_expr),
            })),
            Expression::ForExpr(parsed) => ExprKind::For(Box::new(self.for_in(parsed, &location))),
        };
        Expr { kind, location }
    }

    fn heredoc_form(&self, start: &Location) -> Form {
        match start.line {
            Some(line) if self.indented_heredocs.contains(&line) => Form::IndentedLines,
            _ => Form::Lines,
        }
    }

    fn items(&self, object: &Object, around: &Location) -> Vec<Item> {
        let mut items = Vec::with_capacity(object.len());
        for (key, value) in object.iter() {
            let value = self.expression(value.expr(), around);
            let word = |word: &str| Expr {
                kind: ExprKind::Literal(Value::text(word)),
                location: value.location.clone(),
            };
            let key = match key {
                ObjectKey::Ident(name) => word(name.as_str()),
                ObjectKey::Expression(Expression::Null(_)) => word("null"),
                ObjectKey::Expression(key) => self.expression(key, around),
            };
            items.push(Item { key, value });
        }
        items
    }

    fn call(&self, call: &FuncCall, location: &Location) -> ExprKind {
        let mut name = String::new();
        for namespace in &call.name.namespace {
            name += namespace.as_str();
            name += "::";
        }
        name += call.name.name.as_str();
        if name == JOIN_OBJECTS {
            let pieces = call.args.iter().filter_map(Expression::as_object);
            let items = pieces.flat_map(|piece| self.items(piece, location));
            return ExprKind::Object(items.collect());
        }
        let lower = |argument| self.expression(argument, location);
        ExprKind::Call(Call {
            name: name.strip_prefix("core::").unwrap_or(&name).into(),
            arguments: call.args.iter().map(lower).collect(),
            expands_last: call.args.expand_final(),
        })
    }

    fn step(&self, operator: &TraversalOperator, location: &Location) -> Step {
        match operator {
            TraversalOperator::GetAttr(name) => Step::Attribute(name.as_str().into()),
            TraversalOperator::Index(key) => Step::Index(self.expression(key, location)),
            TraversalOperator::LegacyIndex(position) => {
                Step::Position(json::number_value(&position.value().to_string()))
            }
            TraversalOperator::FullSplat(_) => Step::Splat,
            TraversalOperator::AttrSplat(_) => Step::AttributeSplat,
        }
    }

    fn for_in(&self, parsed: &ForExpr, location: &Location) -> For {
        let inner = |parsed: &Expression| self.expression(parsed, location);
        let intro = &parsed.intro;
        For {
            over: Loop {
                key_name: intro.key_var.as_ref().map(|name| Text::from(name.as_str())),
                value_name: intro.value_var.as_str().into(),
                collection: inner(&intro.collection_expr),
            },
            key: parsed.key_expr.as_ref().map(inner),
            value: inner(&parsed.value_expr),
            groups: parsed.grouping,
            condition: parsed.cond.as_ref().map(|condition| inner(&condition.expr)),
        }
    }
}
