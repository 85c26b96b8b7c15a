//! Checks a user's policy against the schema, and says on which line each mistake is.

use std::fmt;

use itertools::Itertools;
use jsonschema::ValidationError;
use jsonschema::error::ValidationErrorKind;
use serde::{Deserialize, Deserializer, de};
use serde_json::Value;
use serde_saphyr::Spanned;

use super::PolicyFile;

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mistake {
    pub line: u64,
    pub message: String,
}

/// The keys and list positions that lead to a value, and what is wrong there.
type Complaint = (Vec<String>, String);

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
        let message = error.render_with_formatter(&serde_saphyr::UserMessageFormatter);
        vec![Mistake { line, message }]
    })
}

fn checked(value: Value) -> Result<PolicyFile, Vec<Complaint>> {
    let schema = PolicyFile::schema().to_value();
    let validator = jsonschema::validator_for(&schema).expect("a test compiles the schema");
    let complaints =
        validator.iter_errors(&value).flat_map(|error| complain(&error, &schema)).collect_vec();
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

fn complain(error: &ValidationError, schema: &Value) -> Vec<Complaint> {
    let path = error.instance_path().iter().map(|step| step.to_string()).collect_vec();
    let written = error.instance();
    let word = written.as_str().map_or_else(|| written.to_string(), str::to_owned);
    let message = match error.kind() {
        ValidationErrorKind::AdditionalProperties { unexpected } => {
            let known = keys_beside(schema, error.schema_path().as_str());
            let noun = if path == ["severity"] { "rule" } else { "key" };
            let unknown = |key: &String| {
                let message = format!("unknown {noun}; {}", suggestion(key, &known));
                ([&path[..], std::slice::from_ref(key)].concat(), message)
            };
            return unexpected.iter().map(unknown).collect();
        }
        ValidationErrorKind::Enum { options } => {
            let known = options.as_array().into_iter().flatten().filter_map(Value::as_str);
            let noun = if path.last().is_some_and(|key| key == "rule") { "rule" } else { "value" };
            format!("unknown {noun} `{word}`; {}", suggestion(&word, &known.collect_vec()))
        }
        ValidationErrorKind::Pattern { .. } => {
            format!("unknown stand-in `{word}`; write no-effect or {{requireNodeLabels: {{…}}}}")
        }
        ValidationErrorKind::Type { .. } => {
            format!("expected {}", type_in_words(schema.pointer(error.schema_path().as_str())))
        }
        ValidationErrorKind::Required { property } => format!("{property} is missing"),
        _ => error.masked_with("this").to_string(),
    };
    vec![(path, message)]
}

/// The properties of the schema that holds this keyword.
fn keys_beside<'a>(schema: &'a Value, keyword: &str) -> Vec<&'a str> {
    let (holder, _) = keyword.rsplit_once('/').unwrap_or_default();
    let keys = schema.pointer(&format!("{holder}/properties")).and_then(Value::as_object);
    keys.into_iter().flat_map(|keys| keys.keys()).map(String::as_str).collect()
}

/// Of several types the first, since the other is null.
fn type_in_words(types: Option<&Value>) -> &'static str {
    match types.and_then(|types| types.get(0).unwrap_or(types).as_str()) {
        Some("array") => "a list",
        Some("object") => "keys with values",
        Some("integer") => "a whole number",
        _ => "text; put a number or a boolean in quotes",
    }
}

fn suggestion(written: &str, known: &[&str]) -> String {
    let likeness = |word: &str| strsim::jaro_winkler(&written.to_lowercase(), &word.to_lowercase());
    match known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
        Some(nearest) if likeness(nearest) > 0.8 => format!("did you mean `{nearest}`?"),
        _ => format!("choose from {}", known.join(", ")),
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
