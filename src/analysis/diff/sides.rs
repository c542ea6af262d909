//! The two sides of a comparison, and values that belong to them.

use crate::source::Location;
use std::ops::{Index, IndexMut};

/// The topology before the change, or the one after it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Side {
    Old,
    New,
}

/// One value for each side.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Sides<T> {
    pub old: T,
    pub new: T,
}

/// Something that is said of one side, with the place in that side's definitions that shows it.
#[derive(Clone, Debug)]
pub struct Placed<T> {
    pub side: Side,
    pub what: T,
    pub location: Location,
}

impl Side {
    pub const BOTH: [Side; 2] = [Side::Old, Side::New];

    pub fn other(self) -> Side {
        match self {
            Side::Old => Side::New,
            Side::New => Side::Old,
        }
    }

    /// As JSON output spells it.
    pub fn name(self) -> &'static str {
        match self {
            Side::Old => "old",
            Side::New => "new",
        }
    }
}

impl<T> Sides<T> {
    /// Asks `value_of` for the old side's value and then for the new side's.
    pub fn from_fn(mut value_of: impl FnMut(Side) -> T) -> Sides<T> {
        Sides {
            old: value_of(Side::Old),
            new: value_of(Side::New),
        }
    }

    pub fn map<U>(self, mut convert: impl FnMut(T) -> U) -> Sides<U> {
        Sides {
            old: convert(self.old),
            new: convert(self.new),
        }
    }

    pub fn as_ref(&self) -> Sides<&T> {
        Sides {
            old: &self.old,
            new: &self.new,
        }
    }

    /// The old value and then the new one.
    pub fn iter(&self) -> impl Iterator<Item = &T> {
        [&self.old, &self.new].into_iter()
    }

    pub fn differ(&self) -> bool
    where
        T: PartialEq,
    {
        self.old != self.new
    }
}

impl<T> Index<Side> for Sides<T> {
    type Output = T;

    fn index(&self, side: Side) -> &T {
        match side {
            Side::Old => &self.old,
            Side::New => &self.new,
        }
    }
}

impl<T> IndexMut<Side> for Sides<T> {
    fn index_mut(&mut self, side: Side) -> &mut T {
        match side {
            Side::Old => &mut self.old,
            Side::New => &mut self.new,
        }
    }
}

impl<T> Placed<T> {
    pub fn new(side: Side, what: T, location: &Location) -> Placed<T> {
        Placed {
            side,
            what,
            location: location.clone(),
        }
    }
}
