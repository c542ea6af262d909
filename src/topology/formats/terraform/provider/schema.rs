//! Gives the arguments of a resource their types and defaults, as the provider's schema does.

use super::tables;
use crate::{
    rabbitmq::names::DEFAULT_VHOST,
    topology::formats::terraform::{
        TerraformRemark,
        value::{Cause, Entries, Number, Outcome, Reason, Stop, Type, Value},
    },
};

/// Which provider has the type names.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Flavour {
    /// With the HashiCorp provider that it continues.
    Cyrilgdn,
    Rfd59,
    /// It is read as cyrilgdn's.
    OtherFork,
}

#[derive(Clone, Copy)]
pub struct Schema {
    pub kind: Kind,
    pub(super) fields: &'static [Field],
    pub(super) id: Id,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Exchange,
    /// One of rfd59's resources for exchanges of this type.
    TypedExchange(&'static str),
    Queue,
    Binding,
    Policy,
    OperatorPolicy,
    Vhost,
    User,
    Permissions,
    TopicPermissions,
    Shovel,
    Upstream,
}

/// What `.id` is.
#[derive(Clone, Copy)]
pub enum Id {
    Name,
    /// `name@vhost`
    InVhost,
    Computed,
}

pub struct Field {
    pub name: &'static str,
    pub shape: Shape,
    pub absent: Absent,
}

pub enum Shape {
    Text,
    Secret,
    Bool,
    Number,
    TextList,
    /// A number or a bool in it is sent as a string.
    TextMap,
    /// The providers differ in it.
    Any,
    /// A list of one object.
    Block(&'static [Field]),
    Blocks(&'static [Field]),
}

/// What a field is if it is null or not set.
pub enum Absent {
    Null,
    Required,
    Computed,
    Word(&'static str),
    Flag(bool),
    Whole(i64),
}

impl Flavour {
    /// `source` is as in `required_providers`, with or without the registry's host.
    pub fn of(source: Option<&str>) -> Flavour {
        let namespace = source.and_then(|source| source.rsplit('/').nth(1));
        match namespace.map(str::to_lowercase).as_deref() {
            None | Some("cyrilgdn" | "hashicorp" | "terraform-providers" | "-") => {
                Flavour::Cyrilgdn
            }
            Some("rfd59") => Flavour::Rfd59,
            Some(_) => Flavour::OtherFork,
        }
    }
}

impl Kind {
    /// Whether it only says who may do what. If that is not known, only some verdicts are held.
    pub fn is_access(self) -> bool {
        matches!(
            self,
            Kind::User | Kind::Permissions | Kind::TopicPermissions
        )
    }
}

impl Schema {
    pub fn of(type_name: &str, flavour: Flavour) -> Option<Schema> {
        tables::schema(type_name, flavour)
    }

    /// The object that a reference to the resource at `address` sees.
    pub fn complete(
        &self,
        written: &Value,
        address: &str,
        remarks: &mut Vec<TerraformRemark>,
    ) -> Outcome {
        let mut completion = Completion {
            kind: self.kind,
            address,
            remarks,
        };
        let mut entries = completion.object(self.fields, written.entries()?);
        if let Kind::TypedExchange(exchange_type) = self.kind {
            entries.insert("type".into(), Value::text(exchange_type));
        }
        let id = id(self.id, &entries).unwrap_or_else(|| computed(address));
        entries.insert("id".into(), id);
        Value::object(entries)
    }

    /// Adds what follows from the arguments of a data source.
    pub fn complete_data_source(type_name: &str, known: &mut Entries) {
        let mut form = Id::Name;
        if !matches!(type_name, "rabbitmq_vhost" | "rabbitmq_user") {
            form = Id::InVhost;
            let vhost = known.entry("vhost".into());
            vhost.or_insert_with(|| Value::text(DEFAULT_VHOST));
        }
        if let Some(id) = id(form, known) {
            known.insert("id".into(), id);
        }
    }
}

fn id(form: Id, entries: &Entries) -> Option<Value> {
    let name = entries.get("name").or(entries.get("user"))?;
    match form {
        Id::Name => Some(name.clone()),
        Id::InVhost => {
            let vhost = entries.get("vhost")?.to_text().ok()?;
            Some(Value::text(&[name.to_text().ok()?, vhost].join("@")))
        }
        Id::Computed => None,
    }
}

fn computed(address: &str) -> Value {
    Value::unknown(Reason::new(Cause::Computed(address.to_owned())))
}

struct Completion<'c> {
    kind: Kind,
    address: &'c str,
    remarks: &'c mut Vec<TerraformRemark>,
}

impl Completion<'_> {
    fn object(&mut self, fields: &'static [Field], written: &Entries) -> Entries {
        self.note_unknown_arguments(fields, written);
        let mut entries = Entries::new();
        for field in fields {
            let given = written.get(field.name).filter(|value| !value.is_null());
            let outcome = match given {
                Some(value) => self.convert(field, value),
                None => self.default(field),
            };
            let value = outcome.unwrap_or_else(|stop| Value::unknown(stop.into_reason()));
            entries.insert(field.name.into(), value);
        }
        entries
    }

    /// Users and vhosts have gained arguments in many versions, and none that bears on routing.
    fn note_unknown_arguments(&mut self, fields: &[Field], written: &Entries) {
        if matches!(self.kind, Kind::User | Kind::Vhost) {
            return;
        }
        for (name, value) in written {
            let is_known = &**name == "id" || fields.iter().any(|field| *field.name == **name);
            if !is_known && !is_blank(value) {
                self.remarks.push(TerraformRemark::UnknownArgument {
                    resource: self.address.to_owned(),
                    argument: name.to_string(),
                });
            }
        }
    }

    fn default(&mut self, field: &Field) -> Outcome {
        if matches!(field.absent, Absent::Required) {
            self.remarks.push(TerraformRemark::MissingArgument {
                resource: self.address.to_owned(),
                argument: field.name,
            });
        }
        match (&field.shape, &field.absent) {
            (Shape::Block(fields), _) => {
                let earlier = self.remarks.len();
                let defaults = self.object(fields, &Entries::new());
                self.remarks.truncate(earlier);
                Value::list(vec![Value::object(defaults)?])
            }
            (Shape::Blocks(_), _) => Value::list(Vec::new()),
            (_, Absent::Null | Absent::Required) => Ok(Value::NULL),
            (_, Absent::Computed) => Ok(computed(self.address)),
            (_, Absent::Word(text)) => Ok(Value::text(text)),
            (_, Absent::Flag(flag)) => Ok(Value::Bool(*flag)),
            (_, Absent::Whole(whole)) => Ok(Value::Number(Number::whole(*whole))),
        }
    }

    fn convert(&mut self, field: &Field, value: &Value) -> Outcome {
        match field.shape {
            Shape::Text => Type::Text.convert(value),
            Shape::Secret => Ok(Type::Text.convert(value)?.into_secret()),
            Shape::Bool => Type::Bool.convert(value),
            Shape::Number => Type::Number.convert(value),
            Shape::TextList => Type::List(Box::new(Type::Text)).convert(value),
            Shape::TextMap if matches!(value, Value::Sequence(_)) => Err(Stop::invalid(
                "it must be a map after `=`, and not a block or a list",
            )),
            Shape::TextMap => {
                self.note_sent_as_text(value);
                Type::Map(Box::new(Type::Text)).convert(value)
            }
            Shape::Any => Ok(value.clone()),
            Shape::Block(fields) | Shape::Blocks(fields) => {
                let Value::Sequence(blocks) = value else {
                    return Err(value.is_not("a block without `=`"));
                };
                if blocks.items.is_empty() {
                    return self.default(field);
                } else if blocks.items.len() > 1 && matches!(field.shape, Shape::Block(_)) {
                    return Err(Stop::invalid("the provider takes only one such block"));
                }
                let mut objects = Vec::new();
                for block in &blocks.items {
                    // State has null for a block in which nothing is set.
                    let none = Entries::new();
                    let written = if block.is_null() {
                        &none
                    } else {
                        block.entries()?
                    };
                    objects.push(Value::object(self.object(fields, written))?);
                }
                Value::list(objects)
            }
        }
    }

    /// Elsewhere the broker refuses a string in place of a number, and `lint` says that.
    fn note_sent_as_text(&mut self, arguments: &Value) {
        if self.kind != Kind::Binding {
            return;
        }
        for (name, value) in arguments.entries().into_iter().flatten() {
            if matches!(value, Value::Number(_) | Value::Bool(_)) {
                self.remarks.push(TerraformRemark::SentAsText {
                    resource: self.address.to_owned(),
                    argument: name.to_string(),
                });
            }
        }
    }
}

/// Whether the value is what plans and state have for a field that is not set.
pub(super) fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null(_) | Value::Bool(false) => true,
        Value::Number(number) => number.sign() == 0,
        Value::Text(text) => text.is_empty(),
        Value::Sequence(sequence) => sequence.items.is_empty(),
        Value::Mapping(mapping) => mapping.entries.is_empty(),
        Value::Bool(true) | Value::Unknown(_) => false,
    }
}
