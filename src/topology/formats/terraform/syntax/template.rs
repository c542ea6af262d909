//! Turns hcl-edit's templates into ours, and takes out the space that `~` and `<<-` remove.
//!
//! Terraform does both line by line, so a `~` reaches no further than the nearest line break.

use super::{ExprKind, Loop, Part, lower::Lowering};
use crate::{source::Location, topology::formats::terraform::value::Text};
use hcl_edit::template::{Directive, Element, Strip, Template};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Quoted,
    /// A heredoc or a file.
    Lines,
    /// A `<<-` heredoc.
    IndentedLines,
}

/// The pieces of a template in the order of the text, whatever directives they stand in.
enum Piece<'t> {
    /// A line of a literal, with the number of that literal.
    Line { literal: usize, text: &'t str },
    /// `${…}` or `%{…}`.
    Marker(Strip),
}

#[derive(Default)]
struct Pieces<'t> {
    all: Vec<Piece<'t>>,
    literals: usize,
}

impl Lowering<'_> {
    pub fn template(&self, template: &Template, form: Form, location: &Location) -> ExprKind {
        // An interpolation that stands alone keeps the type of its value.
        if let Some(Element::Interpolation(only)) = template.as_single_element() {
            return self.expression(&only.expr, location).kind;
        }
        let mut pieces = Pieces::default();
        pieces.add(template, form);
        pieces.strip();
        if form == Form::IndentedLines {
            pieces.unindent();
        }
        let mut literals = pieces.into_literals().into_iter();
        ExprKind::Template(self.parts(template, &mut literals, location))
    }

    fn parts(
        &self,
        template: &Template,
        literals: &mut std::vec::IntoIter<String>,
        location: &Location,
    ) -> Vec<Part> {
        let mut parts = Vec::new();
        for element in template.iter() {
            parts.push(match element {
                Element::Literal(_) => Part::Literal(literals.next().unwrap_or_default()),
                Element::Interpolation(inner) => {
                    Part::Interpolation(self.expression(&inner.expr, location))
                }
                Element::Directive(directive) => self.directive(directive, literals, location),
            });
        }
        parts
    }

    fn directive(
        &self,
        directive: &Directive,
        literals: &mut std::vec::IntoIter<String>,
        location: &Location,
    ) -> Part {
        match directive {
            Directive::If(parsed) => Part::If {
                condition: self.expression(&parsed.if_expr.cond_expr, location),
                if_true: self.parts(&parsed.if_expr.template, literals, location),
                if_false: match &parsed.else_expr {
                    Some(otherwise) => self.parts(&otherwise.template, literals, location),
                    None => Vec::new(),
                },
            },
            Directive::For(parsed) => {
                let head = &parsed.for_expr;
                Part::For {
                    over: Loop {
                        key_name: head.key_var.as_ref().map(|name| Text::from(name.as_str())),
                        value_name: head.value_var.as_str().into(),
                        collection: self.expression(&head.collection_expr, location),
                    },
                    body: self.parts(&head.template, literals, location),
                }
            }
        }
    }
}

impl<'t> Pieces<'t> {
    fn add(&mut self, template: &'t Template, form: Form) {
        for element in template.iter() {
            match element {
                Element::Literal(text) => self.add_literal(text.value(), form),
                Element::Interpolation(inner) => self.all.push(Piece::Marker(inner.strip)),
                Element::Directive(directive) => self.add_directive(directive, form),
            }
        }
    }

    fn add_literal(&mut self, text: &'t str, form: Form) {
        let literal = self.literals;
        self.literals += 1;
        if form == Form::Quoted {
            self.all.push(Piece::Line { literal, text });
        } else {
            for text in text.split_inclusive('\n') {
                self.all.push(Piece::Line { literal, text });
            }
        }
    }

    fn add_directive(&mut self, directive: &'t Directive, form: Form) {
        match directive {
            Directive::If(parsed) => {
                self.all.push(Piece::Marker(parsed.if_expr.strip));
                self.add(&parsed.if_expr.template, form);
                if let Some(otherwise) = &parsed.else_expr {
                    self.all.push(Piece::Marker(otherwise.strip));
                    self.add(&otherwise.template, form);
                }
                self.all.push(Piece::Marker(parsed.endif_expr.strip));
            }
            Directive::For(parsed) => {
                self.all.push(Piece::Marker(parsed.for_expr.strip));
                self.add(&parsed.for_expr.template, form);
                self.all.push(Piece::Marker(parsed.endfor_expr.strip));
            }
        }
    }

    fn strip(&mut self) {
        for second in 1..self.all.len() {
            match &mut self.all[second - 1..=second] {
                [Piece::Line { text, .. }, Piece::Marker(strip)] if strip.strip_start() => {
                    *text = text.trim_end();
                }
                [Piece::Marker(strip), Piece::Line { text, .. }] if strip.strip_end() => {
                    *text = text.trim_start();
                }
                _ => {}
            }
        }
    }

    /// Takes from each line the indentation that all have. Blank lines stay as they are.
    fn unindent(&mut self) {
        let mut line_starts = Vec::new();
        let mut is_at_line_start = true;
        for piece in &mut self.all {
            match piece {
                Piece::Marker(_) if is_at_line_start => return,
                Piece::Marker(_) => {}
                Piece::Line { text, .. } => {
                    let ends_line = text.ends_with('\n');
                    let is_blank = ends_line && text.trim().is_empty();
                    if is_at_line_start && !is_blank {
                        line_starts.push(text);
                    }
                    is_at_line_start = ends_line;
                }
            }
        }
        let indent_of = |text: &str| text.chars().take_while(|c| c.is_whitespace()).count();
        let common = line_starts.iter().map(|text| indent_of(text)).min();
        for text in line_starts {
            let indent = text.chars().take(common.unwrap_or(0));
            *text = &text[indent.map(char::len_utf8).sum::<usize>()..];
        }
    }

    fn into_literals(self) -> Vec<String> {
        let mut literals = vec![String::new(); self.literals];
        for piece in self.all {
            if let Piece::Line { literal, text } = piece {
                literals[literal].push_str(text);
            }
        }
        literals
    }
}
