//! What the evaluator needs of a file: no layout, and a location for every part.

use crate::{
    source::Location,
    topology::formats::terraform::value::{Text, Value},
};
use hcl_edit::expr::BinaryOperator;

#[derive(Default)]
pub struct Body {
    pub attributes: Vec<Attribute>,
    pub blocks: Vec<Block>,
}

pub struct Attribute {
    pub name: Text,
    pub value: Expr,
}

pub struct Block {
    pub kind: Text,
    pub labels: Vec<Text>,
    pub body: Body,
    pub location: Location,
}

pub struct Expr {
    pub kind: ExprKind,
    pub location: Location,
}

pub enum ExprKind {
    Literal(Value),
    Name(Text),
    Tuple(Vec<Expr>),
    Object(Vec<Item>),
    Template(Vec<Part>),
    Traversal(Box<Expr>, Vec<Step>),
    Call(Call),
    Not(Box<Expr>),
    Negate(Box<Expr>),
    Binary(Box<Binary>),
    Conditional(Box<Conditional>),
    For(Box<For>),
}

pub struct Item {
    pub key: Expr,
    pub value: Expr,
}

pub enum Step {
    Attribute(Text),
    Index(Expr),
    /// `[*]`, which applies all further steps to each item.
    Splat,
    /// `.*`, which applies only the attributes that follow it.
    AttributeSplat,
    /// `.0`, which counts as an attribute after `.*`.
    Position(Value),
}

pub struct Call {
    pub name: Text,
    pub arguments: Vec<Expr>,
    /// Whether `...` follows the last argument.
    pub expands_last: bool,
}

pub struct Binary {
    pub left: Expr,
    pub operator: BinaryOperator,
    pub right: Expr,
}

pub struct Conditional {
    pub condition: Expr,
    pub if_true: Expr,
    pub if_false: Expr,
}

/// `for key, value in collection`
pub struct Loop {
    pub key_name: Option<Text>,
    pub value_name: Text,
    pub collection: Expr,
}

pub struct For {
    pub over: Loop,
    /// `None` if it makes a tuple.
    pub key: Option<Expr>,
    pub value: Expr,
    /// Whether `...` gathers the values of one key.
    pub groups: bool,
    pub condition: Option<Expr>,
}

/// A part of a template.
pub enum Part {
    Literal(String),
    Interpolation(Expr),
    If {
        condition: Expr,
        if_true: Vec<Part>,
        if_false: Vec<Part>,
    },
    For {
        over: Loop,
        body: Vec<Part>,
    },
}

impl Body {
    pub fn attribute(&self, name: &str) -> Option<&Expr> {
        let mut attributes = self.attributes.iter();
        let found = attributes.find(|attribute| *attribute.name == *name);
        found.map(|attribute| &attribute.value)
    }

    pub fn block(&self, kind: &str) -> Option<&Block> {
        self.blocks.iter().find(|block| *block.kind == *kind)
    }
}

impl Expr {
    /// The text of a string without interpolations, or of a bare name.
    pub fn as_word(&self) -> Option<&Text> {
        match &self.kind {
            ExprKind::Literal(Value::Text(text)) | ExprKind::Name(text) => Some(text),
            _ => None,
        }
    }

    /// The `a` of a reference such as `a.b`.
    pub fn root_name(&self) -> Option<&Text> {
        match &self.kind {
            ExprKind::Traversal(root, _) => root.as_word(),
            _ => self.as_word(),
        }
    }

    /// The items of an object that is written out. Anything else has none.
    pub fn items(&self) -> &[Item] {
        match &self.kind {
            ExprKind::Object(items) => items,
            _ => &[],
        }
    }
}
