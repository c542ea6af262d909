//! Functions that change the type of a value.

use super::{
    Function,
    Reads::{Everything, Shape},
    function,
};
use crate::topology::formats::terraform::value::Type;

pub const FUNCTIONS: &[Function] = &[
    function("tobool", 1..=1, Everything, |a| Type::Bool.convert(&a[0])),
    function("tolist", 1..=1, Shape, |a| {
        Type::List(Box::new(Type::Any)).convert(&a[0])
    }),
    function("tomap", 1..=1, Shape, |a| {
        Type::Map(Box::new(Type::Any)).convert(&a[0])
    }),
    function("tonumber", 1..=1, Everything, |a| {
        Type::Number.convert(&a[0])
    }),
    function("toset", 1..=1, Everything, |a| {
        Type::Set(Box::new(Type::Any)).convert(&a[0])
    }),
    function("tostring", 1..=1, Shape, |a| Type::Text.convert(&a[0])),
];
