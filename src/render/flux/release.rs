//! A HelmRelease as a unit: its chart, its values in Flux's order, and its post-renderers.

use itertools::Itertools;
use serde_json::{Value, json};

use super::{Datum, data, source, target};
use crate::render::fetch::{self, RemoteChart};
use crate::render::helm::{Chart, Release};
use crate::render::manifest::{Fields, Manifest, first_of};
use crate::render::side::Scope;
use crate::render::tree::File;
use crate::render::unit::{Draft, Inputs, Work};
use crate::render::{marker, path};

/// Helm's limit.
const LONGEST_NAME: usize = 53;

pub fn release(object: &Manifest, scope: &Scope) -> Draft {
    let (spec, id) = (object.spec(), object.id());
    Draft::new(target(object), |inputs| {
        let mut release = Release {
            name: name_of(object),
            namespace: first_of(&[spec["targetNamespace"].text(), &id.namespace]).to_owned(),
            post_renderers: spec["postRenderers"].items().iter().map(post_renderer).collect(),
            ..Release::default()
        };
        for reference in spec["valuesFrom"].items() {
            add_values_from(reference, &mut release, object, scope, inputs);
        }
        if spec["values"].is_object() {
            release.values.push(inputs.text(spec["values"].to_string()));
        }
        inputs.note(&release);
        let (chart, own_values) = chart_of(object, scope, inputs)?;
        release.chart = chart;
        release.values.splice(..0, own_values);
        marker::refuse_in_counts(&spec["values"])?;
        Ok(Work::Template(release.trimmed()))
    })
}

fn name_of(object: &Manifest) -> String {
    let spec = object.spec();
    let name = match (spec["releaseName"].text(), spec["targetNamespace"].text()) {
        ("", "") => object.id().name.to_string(),
        ("", namespace) => format!("{namespace}-{}", object.id().name),
        (stated, _) => stated.to_owned(),
    };
    if name.len() <= LONGEST_NAME {
        return name;
    }
    format!("{}-{}", &name[..name.floor_char_boundary(40)], &fetch::sha256(&name)[..12])
}

fn add_values_from(
    reference: &Value,
    release: &mut Release,
    object: &Manifest,
    scope: &Scope,
    inputs: &mut Inputs,
) {
    let key = first_of(&[reference["valuesKey"].text(), "values.yaml"]);
    let data = data(object, reference, scope, inputs).unwrap_or_default();
    let datum = data.into_iter().rfind(|(name, _)| name == key).map(|(_, datum)| datum);
    let (kind, name) = (reference["kind"].text(), reference["name"].text());
    let why = format!("it takes values from the {kind} {name}, which cannot be read");
    match (datum, reference["targetPath"].text()) {
        (Some(Datum::Text(text)), "") => release.values.push(inputs.text(text)),
        (Some(Datum::Encrypted(text)), "") => inputs.lack(why, text),
        (None, "") => inputs.lack(why, (name, key)),
        (None, _) if reference["optional"] == true => {}
        (Some(Datum::Text(text)), value) => release.flags.push(set_flag(value, &text)),
        (unknown, value) => {
            let text =
                if let Some(Datum::Encrypted(text)) = unknown { text } else { name.to_owned() };
            release.flags.push(set_flag(value, &marker::of(key, &text)));
        }
    }
}

/// Flux takes a text in quotes for a string.
fn set_flag(value: &str, text: &str) -> String {
    match ['"', '\''].iter().find_map(|quote| text.strip_prefix(*quote)?.strip_suffix(*quote)) {
        Some(quoted) => format!("--set-string={value}={quoted}"),
        None => format!("--set={value}={text}"),
    }
}

/// With the older forms of patches as `patches`.
fn post_renderer(renderer: &Value) -> Value {
    let fields = &renderer["kustomize"];
    let merges = fields["patchesStrategicMerge"].items().iter();
    let merges = merges.map(|patch| json!({"patch": patch.to_string()}));
    let operations = fields["patchesJson6902"].items().iter();
    let operations =
        operations.map(|it| json!({"patch": it["patch"].to_string(), "target": it["target"]}));
    let patches = fields["patches"].items().iter().cloned().chain(merges).chain(operations);
    json!({"patches": patches.collect_vec(), "images": fields["images"]})
}

/// The chart, and the files of its source that `valuesFiles` names.
fn chart_of(
    object: &Manifest,
    scope: &Scope,
    inputs: &mut Inputs,
) -> Result<(Chart, Vec<File>), String> {
    let reference = &object.spec()["chartRef"];
    inputs.note((&reference["kind"], &reference["name"]));
    let (mut owner, mut wanted) = (object, &object.spec()["chart"]["spec"]);
    match reference["kind"].text() {
        "" if wanted.is_null() => return Err("it names no chart".to_owned()),
        "" => {}
        "HelmChart" => {
            owner = referred(object, reference, scope, inputs)?;
            wanted = owner.spec();
        }
        "OCIRepository" => {
            let spec = referred(object, reference, scope, inputs)?.spec();
            let [digest, range, tag] =
                ["digest", "semver", "tag"].map(|it| spec["ref"][it].scalar());
            let chart = RemoteChart {
                repository: spec["url"].scalar(),
                name: String::new(),
                version: first_of(&[&digest, &range, &tag]).to_owned(),
                plain_http: spec["insecure"] == true,
            };
            return Ok((Chart::remote(chart, scope, inputs)?, Vec::new()));
        }
        _ => {
            let tree = source::tree(object, reference, "", scope, inputs)?;
            let files = tree.files_under("", crate::render::tree::Hidden::Skipped)?;
            let charts = files.iter().filter(|file| path::name(file) == crate::render::helm::CHART);
            let folder = charts.min_by_key(|file| file.len()).map_or("", |file| path::parent(file));
            return Ok((Chart::in_tree(&tree, folder, scope, inputs)?, Vec::new()));
        }
    }
    let (name, reference) = (wanted["chart"].scalar(), &wanted["sourceRef"]);
    inputs.note((&name, &wanted["version"], &wanted["valuesFiles"], &reference["name"]));
    let files = wanted["valuesFiles"].items().iter().map(|file| path::join("", file.text()));
    let mut files = files.collect_vec();
    if reference["kind"] != "HelmRepository" {
        let folder = path::join("", &name);
        let tree = source::tree(owner, reference, &folder, scope, inputs)?;
        files.retain(|file| wanted["ignoreMissingValuesFiles"] != true || tree.is_file(file));
        let values = inputs.read_all(&tree, &files);
        return Ok((Chart::in_tree(&tree, &folder, scope, inputs)?, values?));
    }
    let spec = referred(owner, reference, scope, inputs)?.spec();
    let (repository, version) = (spec["url"].scalar(), wanted["version"].scalar());
    let remote = RemoteChart { repository, name, version, plain_http: spec["insecure"] == true };
    let chart = Chart::remote(remote, scope, inputs)?;
    match files.iter().find(|file| *file != "values.yaml") {
        Some(file) => {
            Err(format!("it takes {file} from inside a packaged chart, which is not opened"))
        }
        None => Ok((chart, Vec::new())),
    }
}

fn referred<'a>(
    object: &Manifest,
    reference: &Value,
    scope: &'a Scope,
    inputs: &mut Inputs,
) -> Result<&'a Manifest, String> {
    let (kind, name) = (reference["kind"].text(), reference["name"].text());
    let found = scope.referred(object, reference);
    let found = found
        .ok_or_else(|| format!("its source, the {kind} {name}, is not among the manifests"))?;
    inputs.refer_to(found);
    Ok(found)
}
