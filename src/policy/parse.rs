//! Checks a user's policy against the schema, and says on which line each mistake is.

use std::fmt;

use itertools::Itertools;
use serde::{Deserialize, Deserializer, de};
use serde_json::Value;
use serde_saphyr::Spanned;

use super::PolicyFile;
use super::schema::{self, Complaint};

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mistake {
    pub line: u64,
    pub message: String,
}

impl PolicyFile {
    pub fn parse(text: &str) -> Result<Self, Vec<Mistake>> {
        let value = match read_yaml(text)? {
            // A key whose entries are all commented out is as good as absent.
            Value::Object(keys) => keys.into_iter().filter(|(_, value)| !value.is_null()).collect(),
            Value::Null => return Ok(Self::default()),
            other => other,
        };
        let lines: Lines = read_yaml(text)?;
        checked(value).map_err(|complaints| {
            complaints.into_iter().map(|complaint| lines.locate(complaint)).sorted().collect()
        })
    }
}

fn read_yaml<T: de::DeserializeOwned>(text: &str) -> Result<T, Vec<Mistake>> {
    // Strict booleans keep `off` a word.
    let options = serde_saphyr::options! { strict_booleans: true, with_snippet: false };
    serde_saphyr::from_str_with_options(text, options).map_err(|error| {
        let line = error.location().map_or(1, |place| place.line());
        let written = text.lines().nth((line as usize).saturating_sub(1)).unwrap_or_default();
        let message = match crate::format::telltale(written, text) {
            Some(story) => story.to_owned(),
            None => error.render_with_formatter(&serde_saphyr::UserMessageFormatter),
        };
        vec![Mistake { line, message }]
    })
}

fn checked(value: Value) -> Result<PolicyFile, Vec<Complaint>> {
    let complaints = schema::check(&value, PolicyFile::schema().as_value());
    if !complaints.is_empty() {
        return Err(complaints);
    }
    let file: PolicyFile = serde_path_to_error::deserialize(value).map_err(|error| {
        let steps = error.path().iter().map(|step| step.to_string().replace(['[', ']'], ""));
        let steps = steps.collect_vec();
        let message = match steps.last().is_some_and(|key| key == "until") {
            true => "expected a date as year-month-day, such as 2027-03-01".to_owned(),
            false => error.inner().to_string(),
        };
        vec![(steps, message)]
    })?;
    let waives_all = file.waivers.iter().position(|waiver| {
        waiver.rule.is_none() && waiver.workload.is_none() && waiver.cause.is_none()
    });
    match waives_all {
        Some(index) => Err(vec![(
            vec!["waivers".into(), index.to_string()],
            "name a rule, a workload or a cause to waive".into(),
        )]),
        None => Ok(file),
    }
}

/// The shape of a document, with the line of each key and list item.
#[derive(Default)]
struct Lines(Vec<(String, u64, Lines)>);

impl Lines {
    fn locate(&self, (path, complaint): Complaint) -> Mistake {
        let (mut line, mut within, mut place) = (1, self, String::new());
        for step in &path {
            if let Some((_, found, inner)) = within.0.iter().find(|(key, ..)| key == step) {
                (line, within) = (*found, inner);
            }
            place += &match step.parse::<usize>() {
                Ok(index) => format!("[{index}]"),
                Err(_) => format!(".{step}"),
            };
        }
        let place = place.strip_prefix('.').unwrap_or("the policy");
        Mistake { line, message: format!("{place}: {complaint}") }
    }
}

impl<'de> Deserialize<'de> for Lines {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default())
    }
}

macro_rules! scalars_hold_nothing {
    ($($visit:ident($($type:ty)?))*) => {
        $(fn $visit<E>(self $(, _: $type)?) -> Result<Self, E> {
            Ok(self)
        })*
    };
}

impl<'de> de::Visitor<'de> for Lines {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a policy")
    }

    scalars_hold_nothing! {
        visit_unit() visit_bool(bool) visit_i64(i64) visit_u64(u64) visit_f64(f64) visit_str(&str)
    }

    fn visit_seq<A: de::SeqAccess<'de>>(mut self, mut items: A) -> Result<Self, A::Error> {
        while let Some(item) = items.next_element::<Spanned<Self>>()? {
            self.0.push((self.0.len().to_string(), item.referenced.line(), item.value));
        }
        Ok(self)
    }

    fn visit_map<A: de::MapAccess<'de>>(mut self, mut entries: A) -> Result<Self, A::Error> {
        while let Some((key, inner)) = entries.next_entry::<Spanned<String>, Self>()? {
            self.0.push((key.value, key.referenced.line(), inner));
        }
        Ok(self)
    }
}
