//! Values that the files do not give, and the reasons.
//!
//! No reason holds a value, so none can carry a secret into a message. The names in one are those
//! of variables, functions and attributes.

use super::{Text, Value};
use crate::{source::Location, topology::formats::terraform::limits::Limit};
use std::{cell::OnceCell, rc::Rc};

/// What stands for an unknown or secret part in an [`Unknown::outline`].
const PLACEHOLDER: &str = "${...}";

pub type Outcome<T = Value> = Result<T, Stop>;

/// Why an operation gives no value.
#[derive(Clone)]
pub enum Stop {
    /// Terraform fails here too, so `try` and `can` catch it.
    Mistake(Rc<Reason>),
    /// Terraform may well have a value, so nothing may catch it.
    Unknown(Rc<Reason>),
}

pub struct Reason {
    pub cause: Cause,
    /// Set by the innermost expression that meets the reason.
    pub place: OnceCell<Location>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, thiserror::Error)]
pub enum Cause {
    #[error("the variable `{0}` has no value")]
    NoValue(String),
    #[error("the call of the module does not set the variable `{0}`")]
    NotPassed(String),
    #[error("the files do not say which workspace is used")]
    Workspace,
    #[error("`{0}` gets its value from a provider")]
    Computed(String),
    #[error("the plan leaves it to be known after the apply")]
    AfterApply,
    #[error("routeproof does not evaluate the function `{0}`")]
    Function(String),
    #[error("routeproof does not evaluate {0}")]
    Unsupported(&'static str),
    #[error("`{0}` is a remote module, and routeproof fetches nothing")]
    RemoteModule(String),
    #[error("the folder of `{0}` does not exist")]
    MissingModule(String),
    #[error("an override file changes `{0}`, and routeproof does not apply those")]
    Overridden(String),
    #[error("`{0}` is written in Terraform's JSON syntax, which routeproof does not evaluate")]
    JsonSyntax(String),
    #[error("`{0}` is declared twice")]
    Duplicate(String),
    #[error("`{0}` is not declared")]
    Undeclared(String),
    #[error("`{0}` depends on itself")]
    Cycle(String),
    #[error("{0}")]
    Unreadable(String),
    #[error("it rests on a value that is marked sensitive, and findings would print it")]
    Sensitive,
    #[error(transparent)]
    Limit(Limit),
    #[error(transparent)]
    Mistake(Mistake),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, thiserror::Error)]
pub enum Mistake {
    #[error("{wanted} is needed, and this is {found}")]
    WrongType {
        wanted: &'static str,
        found: &'static str,
    },
    #[error("there is no attribute `{0}`")]
    NoAttribute(String),
    #[error("the collection has no such key or index")]
    NoElement,
    #[error("the function `{0}` has the wrong number of arguments")]
    ArgumentCount(&'static str),
    #[error("{0}")]
    Invalid(&'static str),
}

/// A value that may not be used, with whatever is known of it all the same.
///
/// A sensitive value is one of these too. An operation that does not provide for secrets then gives
/// an unknown result, and never a result that has lost its mark.
pub struct Unknown {
    pub reason: Rc<Reason>,
    /// The value, if it is known and marked sensitive.
    pub secret: Option<Value>,
    /// A string with `${...}` for each part that is unknown or secret. It gives a URI's host.
    pub outline: Option<Text>,
    /// An object of those attributes of a resource that its block sets.
    pub attributes: Option<Value>,
}

impl Unknown {
    pub fn because(reason: Rc<Reason>) -> Unknown {
        Unknown {
            reason,
            secret: None,
            outline: None,
            attributes: None,
        }
    }

    pub fn outline_or_placeholder(&self) -> &str {
        self.outline.as_deref().unwrap_or(PLACEHOLDER)
    }
}

impl Reason {
    pub fn new(cause: Cause) -> Rc<Reason> {
        Rc::new(Reason {
            cause,
            place: OnceCell::new(),
        })
    }

    pub fn at(cause: Cause, place: &Location) -> Rc<Reason> {
        let reason = Reason::new(cause);
        reason.locate(place);
        reason
    }

    /// Gives the reason this place, unless it has one.
    pub fn locate(&self, place: &Location) {
        self.place.get_or_init(|| place.clone());
    }
}

impl Stop {
    /// A mistake that no other kind describes.
    pub fn invalid(why: &'static str) -> Stop {
        Mistake::Invalid(why).into()
    }

    pub fn into_reason(self) -> Rc<Reason> {
        match self {
            Stop::Mistake(reason) | Stop::Unknown(reason) => reason,
        }
    }
}

impl From<Mistake> for Stop {
    fn from(mistake: Mistake) -> Stop {
        Stop::Mistake(Reason::new(Cause::Mistake(mistake)))
    }
}

impl From<Cause> for Stop {
    fn from(cause: Cause) -> Stop {
        Stop::Unknown(Reason::new(cause))
    }
}

impl From<Limit> for Stop {
    fn from(limit: Limit) -> Stop {
        Cause::Limit(limit).into()
    }
}

impl From<Unknown> for Value {
    fn from(unknown: Unknown) -> Value {
        Value::Unknown(Rc::new(unknown))
    }
}

impl Value {
    pub fn unknown(reason: Rc<Reason>) -> Value {
        Unknown::because(reason).into()
    }

    /// The value of a variable or an attribute. A mistake in it matters only to what uses it.
    pub fn settled(outcome: Outcome, place: &Location) -> Value {
        let value = outcome.unwrap_or_else(|stop| Value::unknown(stop.into_reason()));
        if let Value::Unknown(unknown) = &value {
            unknown.reason.locate(place);
        }
        value
    }

    /// This value, marked sensitive.
    pub fn into_secret(self) -> Value {
        match &self {
            Value::Unknown(unknown) if unknown.secret.is_some() => self,
            Value::Unknown(unknown) => Value::from(Unknown {
                outline: unknown.outline.clone(),
                ..Unknown::because(unknown.reason.clone())
            }),
            Value::Null(_) => self,
            _ => Value::from(Unknown {
                secret: Some(self),
                ..Unknown::because(Reason::new(Cause::Sensitive))
            }),
        }
    }

    /// What this value hides, if it is marked sensitive.
    pub fn secret(&self) -> Option<&Value> {
        match self {
            Value::Unknown(unknown) => unknown.secret.as_ref(),
            _ => None,
        }
    }

    /// This value without its own mark. Its parts keep theirs.
    pub fn unmarked(&self) -> &Value {
        self.secret().unwrap_or(self)
    }

    /// `self`, marked if any of the values that it was made from is.
    pub fn marked_like<'a>(self, inputs: impl IntoIterator<Item = &'a Value>) -> Value {
        if inputs.into_iter().any(|input| input.secret().is_some()) {
            self.into_secret()
        } else {
            self
        }
    }

    /// This value without any mark. It stops at a part that is really unknown.
    pub fn revealed(&self) -> Outcome {
        match self {
            _ if self.is_wholly_known() => Ok(self.clone()),
            Value::Sequence(sequence) => {
                let items = sequence.items.iter().map(Value::revealed);
                Value::sequence(sequence.kind, items.collect::<Outcome<_>>()?)
            }
            Value::Mapping(mapping) => {
                let mut entries = mapping.entries.clone();
                for value in entries.values_mut() {
                    *value = value.revealed()?;
                }
                Value::mapping(mapping.kind, entries)
            }
            _ => self.unmarked().known()?.revealed(),
        }
    }

    /// Stops if the value itself is unknown or secret.
    pub fn known(&self) -> Outcome<&Value> {
        match self {
            Value::Unknown(unknown) => Err(Stop::Unknown(unknown.reason.clone())),
            _ => Ok(self),
        }
    }

    /// Stops if any part is unknown or secret.
    pub fn wholly_known(&self) -> Outcome<&Value> {
        if !self.is_wholly_known() {
            for part in self.known()?.parts() {
                part.wholly_known()?;
            }
        }
        Ok(self)
    }
}
