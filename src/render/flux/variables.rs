//! Flux's `postBuild`: fills `${NAME}` and `${NAME:=default}` into the text of each object.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{Datum, data};
use crate::format;
use crate::render::manifest::{Document, Fields, Manifest};
use crate::render::marker;
use crate::render::side::Scope;
use crate::render::unit::Inputs;

const SWITCH: &str = "kustomize.toolkit.fluxcd.io/substitute";
const DEEPEST_DEFAULT: usize = 16;

#[derive(Hash)]
pub struct Variables {
    known: BTreeMap<String, String>,
    /// The sources that are not in the repository, and may define any other variable.
    missing_sources: Vec<String>,
}

impl Variables {
    /// None if the Kustomization declares none, in which case Flux leaves `${…}` alone.
    pub fn of(object: &Manifest, scope: &Scope, inputs: &mut Inputs) -> Option<Self> {
        let declared = &object.spec()["postBuild"];
        let (stated, sources) = (&declared["substitute"], declared["substituteFrom"].items());
        if stated.entries().next().is_none() && sources.is_empty() {
            return None;
        }
        let mut variables = Self { known: BTreeMap::new(), missing_sources: Vec::new() };
        for source in sources {
            let Some(data) = data(object, source, scope, inputs) else {
                variables.missing_sources.push(source["name"].scalar());
                continue;
            };
            for (name, datum) in data {
                let value = match datum {
                    Datum::Text(text) => text.replace('\n', ""),
                    Datum::Encrypted(text) => marker::of(&name, &text),
                };
                variables.known.insert(name, value);
            }
        }
        let stated =
            stated.entries().map(|(name, it)| (name.clone(), it.scalar().replace('\n', "")));
        variables.known.extend(stated);
        Some(variables)
    }

    /// `text` is the object as kustomize printed it.
    pub fn fill(&self, object: Value, text: &str) -> Result<Value, String> {
        let is_exempt =
            ["labels", "annotations"].iter().any(|it| object["metadata"][it][SWITCH] == "disabled");
        if is_exempt || !text.contains("${") {
            return Ok(object);
        }
        format::lenient_value(&self.expand(text, 0)).map_err(|error| {
            let id = Document::new(object, "").id;
            format!("{id} is no YAML once its variables are filled in: {}", error.cause)
        })
    }

    fn expand(&self, mut text: &str, depth: usize) -> String {
        let mut filled = String::new();
        while let Some((before, rest)) = text.split_once("${") {
            filled.push_str(before);
            text = rest;
            if before.ends_with('$') {
                filled.push('{');
            } else if let Some(end) = closing_brace(rest).filter(|_| depth < DEEPEST_DEFAULT) {
                filled.push_str(&self.value_of(&rest[..end], depth));
                text = &rest[end + 1..];
            } else {
                filled.push_str("${");
            }
        }
        filled + text
    }

    /// Of what stands between the braces.
    fn value_of(&self, expression: &str, depth: usize) -> String {
        let is_of_name = |it: char| it.is_ascii_alphanumeric() || it == '_';
        let (name, operation) =
            expression.split_at(expression.find(|it| !is_of_name(it)).unwrap_or(expression.len()));
        let known = self.known.get(name).map(String::as_str);
        let default = [":=", ":-", "=", "-"].iter().find_map(|it| operation.strip_prefix(it));
        if let Some(default) = default {
            let value = known.filter(|value| !value.is_empty());
            return value.map_or_else(|| self.expand(default, depth + 1), str::to_owned);
        }
        let unknown = || marker::of(name, &self.missing_sources.join(" "));
        match known {
            None if !self.missing_sources.is_empty() => unknown(),
            Some(value) if marker::is_in(value) => value.to_owned(),
            _ => transform(known.unwrap_or_default(), operation).unwrap_or_else(unknown),
        }
    }
}

fn closing_brace(text: &str) -> Option<usize> {
    let mut open = 1;
    text.bytes().position(|byte| {
        open += i32::from(byte == b'{') - i32::from(byte == b'}');
        open == 0
    })
}

/// The shell's operations on a string. None for those that are not known here.
fn transform(value: &str, operation: &str) -> Option<String> {
    if let Some(range) = operation.strip_prefix(':') {
        let (start, length) = range.split_once(':').unwrap_or((range, ""));
        let length = if length.is_empty() { usize::MAX } else { length.parse().ok()? };
        return Some(value.chars().skip(start.parse().ok()?).take(length).collect());
    }
    if let Some(replacement) = operation.strip_prefix('/') {
        let count = if replacement.starts_with('/') { usize::MAX } else { 1 };
        let (old, new) = replacement.trim_start_matches('/').split_once('/')?;
        return (!old.starts_with(['#', '%'])).then(|| value.replacen(old, new, count));
    }
    match operation {
        "" => Some(value.to_owned()),
        "^^" => Some(value.to_uppercase()),
        ",," => Some(value.to_lowercase()),
        _ => None,
    }
}
