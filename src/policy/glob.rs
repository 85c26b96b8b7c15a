//! Patterns for the ids that reports print.

use std::convert::Infallible;
use std::fmt;
use std::str::FromStr;

use wildmatch::WildMatch;

use crate::model::written_as_text;

/// `*` stands for any text, `/` and `:` included, and `?` for one character. It must match the whole id.
#[derive(Clone, Debug, PartialEq)]
pub struct Glob(WildMatch);

impl Glob {
    pub fn new(pattern: &str) -> Self {
        Self(WildMatch::new(pattern))
    }

    pub fn matches(&self, id: &str) -> bool {
        self.0.matches(id)
    }

    pub fn any(globs: &[Self], id: &str) -> bool {
        globs.iter().any(|glob| glob.matches(id))
    }

    /// Whether one matches a drift's id, or its subject: `pool/db` names every drift of that pool.
    pub fn any_names(globs: &[Self], drift_id: &str) -> bool {
        let subject = drift_id.split_once(':').map_or(drift_id, |(subject, _)| subject);
        Self::any(globs, drift_id) || Self::any(globs, subject)
    }
}

impl FromStr for Glob {
    type Err = Infallible;

    fn from_str(pattern: &str) -> Result<Self, Infallible> {
        Ok(Self::new(pattern))
    }
}

impl fmt::Display for Glob {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0.pattern())
    }
}

written_as_text!(Glob);
