//! A RabbitMQ release series, such as 4.1.

use std::{fmt, str::FromStr};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Series(pub u16, pub u16);

impl Series {
    pub const DEFAULT: Series = Series(4, 1);

    /// The series of a full version such as `4.1.3`.
    pub fn of_version(version: &str) -> Option<Series> {
        let mut numbers = version.split('.').map(str::parse);
        Some(Series(numbers.next()?.ok()?, numbers.next()?.ok()?))
    }
}

impl FromStr for Series {
    type Err = String;

    fn from_str(text: &str) -> Result<Series, String> {
        Series::of_version(text)
            .filter(|series| series.to_string() == text)
            .ok_or_else(|| format!("`{text}` is not a RabbitMQ series such as 3.13, 4.1 or 4.2"))
    }
}

impl fmt::Display for Series {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.0, self.1)
    }
}
