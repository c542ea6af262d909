//! What the RabbitMQ providers make of their resources. Plans, state and folders all go through here.

mod fields;
mod links;
mod objects;
mod parts;
mod schema;
mod tables;

pub use parts::{Configuration, Parts, Resource};
pub use schema::{Flavour, Schema};
