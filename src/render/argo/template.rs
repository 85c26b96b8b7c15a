//! Fills parameters into each string of an ApplicationSet's template: as `{{path.basename}}`, or
//! as Go templates, which helm runs with the same library of functions as Argo CD.

use itertools::Itertools;
use serde_json::{Map, Value, json};

use crate::render::Renderer;
use crate::render::helm::Release;
use crate::render::manifest::Fields;

/// Prints, for each set of parameters, what each numbered template makes of it.
const DRIVER: &str = r#"{{- range $set := .Values.sets }}
{{- $texts := list }}
{{- range $index := until (int $.Values.count) }}
{{- $texts = append $texts (include (printf "text-%d" $index) $set | replace "<no value>" "") }}
{{- end }}
---
{{ dict "apiVersion" "v1" "kind" "Texts" "texts" $texts | toJson }}
{{- end }}
"#;
/// Argo CD's one function that is in wide use and that helm lacks.
const NORMALIZE: (&str, &str) = ("| normalize", r#"| lower | splitList "_" | join "-""#);

pub struct Templates<'a> {
    pub is_go: bool,
    pub renderer: &'a Renderer<'a>,
}

impl Templates<'_> {
    /// A copy of the template for each set of parameters.
    pub fn fill(&self, template: &Value, sets: &[Value]) -> Result<Vec<Value>, String> {
        let mut texts = Vec::new();
        map_templates(template, &mut |text| {
            texts.push(text.to_owned());
            String::new()
        });
        if !self.is_go || texts.is_empty() || sets.is_empty() {
            let fill = |flat: Value| map_templates(template, &mut |text| fill_names(text, &flat));
            return Ok(sets.iter().map(flatten).map(fill).collect());
        }
        let define = |(index, text): (usize, &String)| {
            let text = text.replace(NORMALIZE.0, NORMALIZE.1);
            format!("{{{{ define \"text-{index}\" }}}}{text}{{{{ end }}}}\n")
        };
        let chart = texts.iter().enumerate().map(define).join("") + DRIVER;
        let release = Release::of_template(chart, &json!({"sets": sets, "count": texts.len()}));
        let filled = release.template("template", "default", self.renderer)?;
        let fill = |filled: &Value| {
            let mut texts = filled["texts"].items().iter().map(Value::scalar);
            map_templates(template, &mut |_| texts.next().unwrap_or_default())
        };
        Ok(filled.iter().map(fill).collect())
    }
}

/// A copy in which each key and string that holds `{{` is replaced, in the order written.
fn map_templates(value: &Value, replace: &mut dyn FnMut(&str) -> String) -> Value {
    match value {
        Value::String(text) if text.contains("{{") => replace(text).into(),
        Value::Array(items) => items.iter().map(|item| map_templates(item, replace)).collect(),
        Value::Object(fields) => {
            let mut copy = Map::new();
            for (key, value) in fields {
                let key = if key.contains("{{") { replace(key) } else { key.clone() };
                copy.insert(key, map_templates(value, replace));
            }
            copy.into()
        }
        _ => value.clone(),
    }
}

/// A name that is no parameter stays as it is.
fn fill_names(mut text: &str, parameters: &Value) -> String {
    let mut filled = String::new();
    while let Some((before, rest)) = text.split_once("{{")
        && let Some((name, after)) = rest.split_once("}}")
    {
        filled.push_str(before);
        let value = parameters.get(name.trim()).map(Value::scalar);
        filled.push_str(&value.unwrap_or_else(|| format!("{{{{{name}}}}}")));
        text = after;
    }
    filled + text
}

/// Parameters under names such as `cluster.name`. A folder is also `path` and `path[0]`.
pub fn flatten(parameters: &Value) -> Value {
    fn add(name: &str, value: &Value, flat: &mut Map<String, Value>) {
        let dot = if name.is_empty() { "" } else { "." };
        for (key, inner) in value.entries() {
            add(&format!("{name}{dot}{key}"), inner, flat);
        }
        for (index, item) in value.items().iter().enumerate() {
            add(&format!("{name}{dot}{index}"), item, flat);
        }
        for (index, segment) in value["segments"].items().iter().enumerate() {
            flat.insert(format!("{name}[{index}]"), segment.clone());
            flat.insert(name.to_owned(), value["path"].clone());
        }
        if !value.is_object() && !value.is_array() {
            flat.insert(name.to_owned(), value.clone());
        }
    }
    let mut flat = Map::new();
    add("", parameters, &mut flat);
    flat.into()
}
