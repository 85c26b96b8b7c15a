//! Holds a policy to its schema, to name every mistake at once where serde stops at the first.
//!
//! It knows only the keywords that the policy's schema uses, and a test keeps that true.

use itertools::Itertools;
use serde_json::{Map, Value};

/// The keys and list positions that lead to a value, and what is wrong there.
pub type Complaint = (Vec<String>, String);

pub fn check(value: &Value, schema: &Value) -> Vec<Complaint> {
    let mut walk = Walk::default();
    walk.visit(value, schema);
    walk.complaints
}

#[derive(Default)]
struct Walk {
    path: Vec<String>,
    complaints: Vec<Complaint>,
}

impl Walk {
    fn visit(&mut self, value: &Value, schema: &Value) {
        if let Some(message) = self.fault(value, schema) {
            self.complaints.push((self.path.clone(), message));
            return;
        }
        for (index, item) in value.as_array().into_iter().flatten().enumerate() {
            self.path.push(index.to_string());
            self.visit(item, &schema["items"]);
            self.path.pop();
        }
        if let Value::Object(entries) = value {
            self.visit_entries(entries, schema);
        }
    }

    fn visit_entries(&mut self, entries: &Map<String, Value>, schema: &Value) {
        let (fields, others) = (&schema["properties"], &schema["additionalProperties"]);
        let noun = if self.path == ["severity"] { "rule" } else { "key" };
        for (key, value) in entries {
            self.path.push(key.clone());
            match fields.get(key).unwrap_or(others) {
                Value::Bool(false) => {
                    let known = fields.as_object().into_iter().flat_map(Map::keys);
                    let advice = suggestion(key, &known.map(String::as_str).collect_vec());
                    self.complaints.push((self.path.clone(), format!("unknown {noun}; {advice}")));
                }
                field => self.visit(value, field),
            }
            self.path.pop();
        }
        for key in words(&schema["required"]) {
            if !entries.contains_key(key) {
                self.complaints.push((self.path.clone(), format!("{key:?} is missing")));
            }
        }
    }

    /// What is wrong with the value itself, whatever it holds.
    fn fault(&self, value: &Value, schema: &Value) -> Option<String> {
        let word = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        if schema["enum"].as_array().is_some_and(|known| !known.contains(value)) {
            let is_rule = self.path.last().is_some_and(|key| key == "rule");
            let noun = if is_rule { "rule" } else { "value" };
            let advice = suggestion(&word, &words(&schema["enum"]));
            return Some(format!("unknown {noun} `{word}`; {advice}"));
        }
        let types = words(&schema["type"]);
        if let Some(first) = types.first()
            && !types.iter().any(|name| has_type(value, name))
        {
            return Some(format!("expected {}", type_in_words(first)));
        }
        if schema["pattern"] == "^no-effect$" && value.is_string() && word != "no-effect" {
            return Some(format!(
                "unknown stand-in `{word}`; write no-effect or {{requireNodeLabels: {{…}}}}"
            ));
        }
        let (size, keyword, unit) = match value {
            Value::Number(number) => (number.as_f64()?, "minimum", ""),
            Value::String(text) => (text.chars().count() as f64, "minLength", " character"),
            Value::Array(items) => (items.len() as f64, "minItems", " item"),
            _ => return None,
        };
        let least = schema[keyword].as_f64().filter(|least| size < *least)?;
        Some(format!("expected at least {least}{unit}"))
    }
}

/// A keyword's string, or the strings in its list.
fn words(keyword: &Value) -> Vec<&str> {
    let all = keyword.as_array().map_or(std::slice::from_ref(keyword), Vec::as_slice);
    all.iter().filter_map(Value::as_str).collect()
}

fn has_type(value: &Value, name: &str) -> bool {
    match value {
        Value::Null => name == "null",
        Value::Bool(_) => name == "boolean",
        Value::Number(number) => name == "number" || name == "integer" && !number.is_f64(),
        Value::String(_) => name == "string",
        Value::Array(_) => name == "array",
        Value::Object(_) => name == "object",
    }
}

fn type_in_words(name: &str) -> &'static str {
    match name {
        "array" => "a list",
        "object" => "keys with values",
        "integer" => "a whole number",
        "number" => "a number",
        "boolean" => "true or false",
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

#[cfg(test)]
mod tests {
    use super::*;

    fn unknown_keywords(schema: &Value) -> Vec<String> {
        const KNOWN: &str = "$schema title description default format type enum required minimum \
                             minLength minItems";
        let mut unknown = Vec::new();
        for (keyword, inner) in schema.as_object().into_iter().flatten() {
            match keyword.as_str() {
                "items" | "additionalProperties" => unknown.extend(unknown_keywords(inner)),
                "properties" => {
                    unknown.extend(inner.as_object().unwrap().values().flat_map(unknown_keywords));
                }
                "pattern" if inner == "^no-effect$" => {}
                _ if KNOWN.split(' ').any(|known| known == keyword) => {}
                _ => unknown.push(keyword.clone()),
            }
        }
        unknown
    }

    #[test]
    fn every_keyword_of_the_policys_schema_is_checked() {
        assert_eq!(unknown_keywords(crate::policy::PolicyFile::schema().as_value()), [""; 0]);
    }
}
