//! Flux: a Kustomization or a HelmRelease as a unit. [`source`] finds the files that they name,
//! and [`variables`] fills in `${…}`.

mod release;
mod source;
mod variables;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;

pub use release::release;
pub use variables::Variables;

use super::manifest::{Fields, Manifest};
use super::side::Scope;
use super::unit::{Draft, Inputs, Target};
use super::{kustomize, path};

pub fn kustomization(object: &Manifest, scope: &Scope) -> Draft {
    let spec = object.spec();
    let keeps_objects = spec["prune"] == false;
    Draft::new(Target { keeps_objects, ..target(object) }, |inputs| {
        let names = ["namePrefix", "nameSuffix", "patches", "images", "components"];
        let mut added = kustomize::fields_of(spec, &names);
        if let Some(namespace) = spec["targetNamespace"].as_str().filter(|it| !it.is_empty()) {
            added["namespace"] = namespace.into();
        }
        let variables = Variables::of(object, scope, inputs);
        let folder = path::join("", spec["path"].text());
        inputs.note((&added, &variables, &folder));
        let tree = source::tree(object, &spec["sourceRef"], &folder, scope, inputs)?;
        if spec["ignoreMissingComponents"] == true
            && let Some(components) = added.get_mut("components").and_then(Value::as_array_mut)
        {
            components.retain(|it| tree.is_folder(&path::join(&folder, it.text())));
        }
        kustomize::plan(&tree, &folder, &added, variables, scope, inputs)
    })
}

/// How many of the objects that a Kustomization refers to are not rendered yet.
pub fn missing_references(object: &Manifest, scope: &Scope) -> usize {
    let spec = object.spec();
    let references = spec["postBuild"]["substituteFrom"].items().iter().chain([&spec["sourceRef"]]);
    references.filter(|reference| scope.referred(object, reference).is_none()).count()
}

fn target(object: &Manifest) -> Target {
    let config = &object.spec()["kubeConfig"];
    let names = ["secretRef", "configMapRef"].map(|key| config[key]["name"].as_str());
    Target {
        destination: names.into_iter().flatten().next().map(str::to_owned),
        ..Target::default()
    }
}

/// A value in a ConfigMap or a Secret.
enum Datum {
    Text(String),
    /// As SOPS wrote it.
    Encrypted(String),
}

/// What the ConfigMap or Secret behind a reference holds. None if it is not in the repository.
fn data(
    object: &Manifest,
    reference: &Value,
    scope: &Scope,
    inputs: &mut Inputs,
) -> Option<Vec<(String, Datum)>> {
    let holder = scope.referred(object, reference)?;
    inputs.refer_to(holder);
    let datum = |field: &str, written: String| {
        if written.contains("ENC[") {
            return Datum::Encrypted(written);
        }
        if holder.id().kind != "Secret" || field == "stringData" {
            return Datum::Text(written);
        }
        let decoded = BASE64_STANDARD.decode(written.replace('\n', "")).ok();
        match decoded.and_then(|bytes| String::from_utf8(bytes).ok()) {
            Some(text) if !text.contains("ENC[") => Datum::Text(text),
            _ => Datum::Encrypted(written),
        }
    };
    let mut data = Vec::new();
    for field in ["data", "stringData"] {
        let entries = holder.value()[field].entries();
        data.extend(entries.map(|(key, value)| (key.clone(), datum(field, value.scalar()))));
    }
    Some(data)
}
