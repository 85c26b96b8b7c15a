//! The text of a problem, in a type that cannot hold what the configuration says.
//!
//! A value in the wrong place may be a credential, so a problem names the field and what it takes, never what it has.
//! `say!` is `format!` for values that are [`Ours`], which text that was read is not.

use std::fmt;

use crate::format;
use crate::model::profile::Plugin;

pub struct Words(String);

/// What may stand in a problem: this program's own vocabulary, and limits and positions.
pub trait Ours {
    fn words(&self) -> String;
}

/// Builds [`Words`] from a literal with a `{}` for each value.
macro_rules! say {
    ($template:literal, $($value:expr),+ $(,)?) => {
        $crate::normalize::scheduler::words::Words::fill($template, &[$(&$value),+])
    };
}
pub(super) use say;

impl Words {
    pub fn fill(template: &'static str, values: &[&dyn Ours]) -> Self {
        let values = values.iter().map(|value| value.words());
        Self(itertools::interleave(template.split("{}").map(str::to_owned), values).collect())
    }

    pub fn join(parts: impl IntoIterator<Item = impl Ours>, separator: &'static str) -> Self {
        Self(itertools::join(parts.into_iter().map(|part| part.words()), separator))
    }

    /// Why a field could not be read. Only what is known to quote nothing is passed on.
    pub fn of_field(error: &serde_json::Error) -> Self {
        let message = error.to_string();
        let plain = format::reword(&message).replace('`', "");
        let is_safe = plain.starts_with("expected ")
            || ["missing field", "unknown variant"].iter().any(|start| message.starts_with(start));
        if is_safe { Self(plain) } else { "this value is not valid here".into() }
    }

    /// Why a text is no document, as `format::Malformed` says it, which quotes no value either.
    pub fn of_syntax(malformed: &str) -> Self {
        Self(malformed.to_owned())
    }
}

impl From<&'static str> for Words {
    fn from(literal: &'static str) -> Self {
        Self(literal.to_owned())
    }
}

impl fmt::Display for Words {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

macro_rules! ours_as_displayed {
    ($($type:ty),+) => {$(
        impl Ours for $type {
            fn words(&self) -> String {
                self.to_string()
            }
        }
    )+};
}
ours_as_displayed!(Words, &'static str, usize, i64);

impl Ours for Plugin {
    fn words(&self) -> String {
        if self.is_in_tree() { self.to_string() } else { "an out-of-tree plugin".to_owned() }
    }
}
