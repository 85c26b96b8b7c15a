//! The generators of an ApplicationSet that need only the checkout. Each gives sets of
//! parameters, and each set makes one Application.

use std::collections::BTreeSet;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use itertools::Itertools;
use serde_json::{Value, json};

use super::OWN_CLUSTER;
use super::template::{Templates, flatten};
use crate::format;
use crate::render::manifest::{self, Fields, Manifest};
use crate::render::path;
use crate::render::side::{Revision, Scope};
use crate::render::tree::{Hidden, Tree};
use crate::render::unit::{Draft, Inputs, Target, Work};

const MOST_APPLICATIONS: usize = 20_000;
const KINDS: [&str; 5] = ["list", "git", "clusters", "matrix", "merge"];

struct Set<'a> {
    object: &'a Manifest,
    scope: &'a Scope<'a>,
    templates: Templates<'a>,
}

pub fn application_set(object: &Manifest, scope: &Scope) -> Draft {
    let spec = object.spec();
    let templates = Templates { is_go: spec["goTemplate"] == true, renderer: scope.renderer };
    let set = Set { object, scope, templates };
    let target = Target { namespace: object.id().namespace.to_string(), ..Target::default() };
    Draft::new(target, |inputs| {
        inputs.may_sync = true;
        inputs.note([&spec["generators"], &spec["template"], &spec["templatePatch"]]);
        let made = spec["generators"].items().iter().map(|it| set.applications(it, inputs));
        Ok(Work::Objects(made.flatten_ok().try_collect()?))
    })
}

impl Set<'_> {
    fn applications(&self, generator: &Value, inputs: &mut Inputs) -> Result<Vec<Value>, String> {
        let spec = self.object.spec();
        let mut template = json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "Application"});
        let own = KINDS.iter().map(|kind| &generator[kind]["template"]);
        for part in [&spec["template"]].into_iter().chain(own).filter(|it| it.is_object()) {
            manifest::merge(&mut template, &without_blanks(part));
        }
        let parameters = self.generate(generator, inputs)?;
        let both = json!([template, spec["templatePatch"]]);
        let patched = |filled: Value| {
            let mut application = filled[0].clone();
            let patch = format::lenient_value(filled[1].text());
            match patch
                .map_err(|error| format!("its templatePatch gives no YAML: {}", error.cause))?
            {
                Value::Null => {}
                patch => manifest::merge(&mut application, &patch),
            }
            Ok(application)
        };
        self.templates.fill(&both, &parameters)?.into_iter().map(patched).collect()
    }

    fn generate(&self, generator: &Value, inputs: &mut Inputs) -> Result<Vec<Value>, String> {
        let Some((kind, options)) = generator.entries().find(|(key, _)| *key != "selector") else {
            return Ok(Vec::new());
        };
        let mut sets = match kind.as_str() {
            "list" => {
                let more = format::lenient_value(options["elementsYaml"].text());
                let more =
                    more.map_err(|error| format!("its elementsYaml is no YAML: {}", error.cause))?;
                [options["elements"].items(), more.items()].concat()
            }
            "git" => self.git(options, inputs)?,
            "clusters" => self.clusters(options, inputs)?,
            "matrix" => self.matrix(options["generators"].items(), inputs)?,
            "merge" => self.merge(options, inputs)?,
            _ => return Err(format!("its {kind} generator asks a service, and not the checkout")),
        };
        if options["values"].is_object() {
            let values = self.templates.fill(&json!({"values": options["values"]}), &sets)?;
            sets.iter_mut().zip(&values).for_each(|(set, values)| manifest::merge(set, values));
        }
        sets.retain(|set| selects(&generator["selector"], &flatten(set)));
        Ok(sets)
    }

    /// The second generator may use the parameters of the first.
    fn matrix(&self, generators: &[Value], inputs: &mut Inputs) -> Result<Vec<Value>, String> {
        let [first, second] = generators else {
            return Err("a matrix needs two generators".to_owned());
        };
        let (outer, mut sets) = (self.generate(first, inputs)?, Vec::new());
        // Its `values` are filled in with its own parameters.
        let mut second = second.clone();
        let kind = KINDS.into_iter().find(|kind| second[kind]["values"].is_object());
        let values = kind.map(|kind| json!({kind: {"values": second[kind]["values"].take()}}));
        for (outer, mut second) in outer.iter().zip(self.templates.fill(&second, &outer)?) {
            values.iter().for_each(|values| manifest::merge(&mut second, values));
            for mut set in self.generate(&second, inputs)? {
                manifest::merge(&mut set, outer);
                sets.push(set);
            }
            if sets.len() > MOST_APPLICATIONS {
                return Err(format!("it makes more than {MOST_APPLICATIONS} Applications"));
            }
        }
        Ok(sets)
    }

    /// Later generators amend those sets of the first that agree with them in `mergeKeys`.
    fn merge(&self, options: &Value, inputs: &mut Inputs) -> Result<Vec<Value>, String> {
        let [first, later @ ..] = options["generators"].items() else { return Ok(Vec::new()) };
        let key = |set: &Value| {
            let flat = flatten(set);
            options["mergeKeys"].items().iter().map(|key| flat[key.text()].clone()).collect_vec()
        };
        let mut sets = self.generate(first, inputs)?;
        for generator in later {
            for amendment in self.generate(generator, inputs)? {
                let wanted = key(&amendment);
                let agreeing = sets.iter_mut().filter(|set| key(set) == wanted);
                agreeing.for_each(|set| manifest::merge(set, &amendment));
            }
        }
        Ok(sets)
    }

    fn git(&self, options: &Value, inputs: &mut Inputs) -> Result<Vec<Value>, String> {
        let is_for_files = options["files"].is_array();
        let patterns = options[if is_for_files { "files" } else { "directories" }].items();
        let pattern = |item: &Value| path::join("", item["path"].text());
        let (excluded, included): (Vec<_>, Vec<_>) =
            patterns.iter().partition(|it| it["exclude"] == true);
        let wanted = included.first().map(|it| path::fixed_part(&pattern(it))).unwrap_or_default();
        let revision = Revision::guess(options["revision"].scalar());
        let tree = self.scope.repository(options["repoURL"].text(), revision, &wanted, inputs)?;
        let mut found = BTreeSet::new();
        for item in included {
            found.extend(matching(&tree, &pattern(item), is_for_files));
        }
        for item in excluded {
            found = &found - &matching(&tree, &pattern(item), is_for_files);
        }
        let mut sets = Vec::new();
        for path in found {
            let (mut content, mut place) = (json!({}), describe(&path));
            if is_for_files {
                content = manifest::settings(&inputs.read(&tree, &path)?, &path)?;
                place = describe(path::parent(&path));
                place["path"]["filename"] = path::name(&path).into();
                place["path"]["filenameNormalized"] = normalized(path::name(&path)).into();
            }
            if let Some(prefix) = options["pathParamPrefix"].as_str().filter(|it| !it.is_empty()) {
                place = json!({prefix: place});
            }
            for mut set in content.as_array().cloned().unwrap_or_else(|| vec![content.clone()]) {
                manifest::merge(&mut set, &place);
                sets.push(set);
            }
        }
        Ok(sets)
    }

    /// Argo CD keeps its clusters in Secrets, which are never read from a cluster.
    fn clusters(&self, options: &Value, inputs: &mut Inputs) -> Result<Vec<Value>, String> {
        let is_cluster = |secret: &&Manifest| {
            secret.value()["metadata"]["labels"]["argocd.argoproj.io/secret-type"] == "cluster"
        };
        let secrets = self.scope.all("Secret", self.object).filter(is_cluster).collect_vec();
        let selector = &options["selector"];
        let selects_all =
            selects(selector, &json!({})) && selector["matchExpressions"].items().is_empty();
        if secrets.is_empty() && !selects_all {
            return Err(
                "it selects among Argo CD's clusters, whose Secrets are not among the manifests"
                    .to_owned(),
            );
        }
        let cluster = |name: &str, server: &str, metadata: &Value| json!({"name": name, "nameNormalized": normalized(name), "server": server, "metadata": metadata});
        let mut sets = Vec::new();
        for secret in secrets {
            inputs.refer_to(secret);
            let field = |key: &str| {
                let decoded =
                    BASE64_STANDARD.decode(secret.value()["data"][key].text()).unwrap_or_default();
                secret.value()["stringData"][key].scalar() + &String::from_utf8_lossy(&decoded)
            };
            let metadata = &secret.value()["metadata"];
            if selects(selector, &metadata["labels"]) {
                sets.push(cluster(&field("name"), &field("server"), metadata));
            }
        }
        let [name, server] = OWN_CLUSTER;
        if selects_all && !sets.iter().any(|set| set["server"] == server) {
            sets.push(cluster(name, server, &json!({"labels": {}, "annotations": {}})));
        }
        Ok(sets)
    }
}

/// The files, or the folders, that a pattern of the git generator matches.
fn matching(tree: &Tree, pattern: &str, is_for_files: bool) -> BTreeSet<String> {
    let fixed = path::fixed_part(pattern);
    if is_for_files && tree.is_file(&fixed) {
        return [fixed].into();
    }
    let hidden = if is_for_files { Hidden::Included } else { Hidden::Skipped };
    let files = tree.files_under(&fixed, hidden).unwrap_or_default();
    if is_for_files {
        return files.into_iter().filter(|file| path::matches(pattern, file)).collect();
    }
    let folders = files.iter().flat_map(|file| path::ancestors(file)).filter(|it| !it.is_empty());
    folders.unique().filter(|it| path::matches_by_name(pattern, it)).map(str::to_owned).collect()
}

fn describe(folder: &str) -> Value {
    let (name, segments) = (path::name(folder), folder.split('/').collect_vec());
    let folder = path::or_dot(folder);
    json!({"path": {"path": folder, "basename": name, "basenameNormalized": normalized(name), "segments": segments}})
}

/// As a name in Kubernetes.
fn normalized(name: &str) -> String {
    let is_allowed = |it: char| it.is_ascii_alphanumeric() || it == '.';
    name.to_lowercase().replace(|it| !is_allowed(it), "-").trim_matches(['-', '.']).to_owned()
}

/// A generator's template must have certain fields, and leaves them empty to keep the set's.
fn without_blanks(template: &Value) -> Value {
    if !template.is_object() {
        return template.clone();
    }
    let stated = template.entries().filter(|(_, value)| **value != "");
    Value::Object(stated.map(|(key, value)| (key.clone(), without_blanks(value))).collect())
}

/// Whether a label selector matches. One that is absent matches all.
fn selects(selector: &Value, labels: &Value) -> bool {
    let holds = |expression: &Value| {
        let value = labels.get(expression["key"].text()).map(Value::scalar);
        let is_listed = expression["values"].items().iter().any(|it| Some(it.scalar()) == value);
        match expression["operator"].text() {
            "In" => is_listed,
            "NotIn" => !is_listed,
            "Exists" => value.is_some(),
            _ => value.is_none(),
        }
    };
    selector["matchLabels"].entries().all(|(key, value)| labels[key].scalar() == value.scalar())
        && selector["matchExpressions"].items().iter().all(holds)
}
