//! Argo CD: each source of an Application as a unit. An ApplicationSet is a unit too, whose
//! [`generators`] give the parameters for its [`template`].

mod generators;
mod template;

use std::sync::Arc;

use itertools::Itertools;
use serde_json::{Value, json};

pub use generators::application_set;

use super::fetch::RemoteChart;
use super::helm::{CHART, Chart, Release};
use super::manifest::{self, Fields, Manifest, first_of};
use super::side::{Revision, Scope};
use super::tree::{File, Hidden, Tree};
use super::unit::{Draft, Inputs, Target, Work};
use super::{kustomize, path};

/// The name and the address of the cluster in which Argo CD runs.
const OWN_CLUSTER: [&str; 2] = ["in-cluster", "https://kubernetes.default.svc"];

struct Application<'a> {
    object: &'a Manifest,
    scope: &'a Scope<'a>,
}

pub fn application(object: &Manifest, scope: &Scope) -> Vec<Draft> {
    let destination = &object.spec()["destination"];
    let cluster = first_of(&[destination["name"].text(), destination["server"].text()]);
    let is_own = cluster.is_empty() || OWN_CLUSTER.iter().any(|own| cluster.starts_with(own));
    let target = Target {
        namespace: destination["namespace"].scalar(),
        destination: (!is_own).then(|| cluster.to_owned()),
        keeps_objects: false,
    };
    let application = Application { object, scope };
    // One that only lends its files to the others makes no objects.
    let makes_objects =
        |it: &&Value| it["ref"].is_null() || it["path"].is_string() || it["chart"].is_string();
    let draft = |source| Draft::new(target.clone(), |inputs| application.plan(source, inputs));
    sources(object.spec()).iter().filter(makes_objects).map(draft).collect()
}

pub fn sources(spec: &Value) -> &[Value] {
    match spec["sources"].items() {
        [] => std::slice::from_ref(&spec["source"]),
        several => several,
    }
}

impl Application<'_> {
    fn plan(&self, source: &Value, inputs: &mut Inputs) -> Result<Work, String> {
        inputs.note(source);
        let url = source["repoURL"].text();
        if url.is_empty() {
            return Err("it names no source".to_owned());
        }
        if source["chart"].is_string() || url.starts_with("oci://") {
            let scheme = if url.contains("://") { "" } else { "oci://" };
            let remote = RemoteChart {
                repository: format!("{scheme}{url}"),
                name: source["chart"].scalar(),
                version: source["targetRevision"].scalar(),
                plain_http: false,
            };
            let release = self.release(source, None, inputs);
            let chart = Chart::remote(remote, self.scope, inputs)?;
            return Ok(Work::Template(Release { chart, ..release? }.trimmed()));
        }
        let folder = path::join("", source["path"].text());
        let tree = self.tree_of(source, &folder, inputs).inspect_err(|_| {
            // The values that this repository lends to another's chart are inputs all the same.
            let _ = self.release(source, None, inputs);
        })?;
        let source = &self.with_overrides(source, &tree, &folder, inputs)?;
        let is_stated = |tool: &str| source[tool].is_object();
        if is_stated("plugin") {
            inputs.read_all(&tree, &tree.files_under(&folder, Hidden::Included)?)?;
            return Err(
                "it needs a plugin, and plugins are not run; give its command with --render"
                    .to_owned(),
            );
        }
        let may_guess = source["directory"].entries().next().is_none() && !is_stated("kustomize");
        if is_stated("helm") || (may_guess && tree.is_file(&path::join(&folder, CHART))) {
            let release = self.release(source, Some((&tree, &folder)), inputs);
            let chart = Chart::in_tree(&tree, &folder, self.scope, inputs)?;
            Ok(Work::Template(Release { chart, ..release? }.trimmed()))
        } else if is_stated("kustomize")
            || (may_guess && kustomize::file_in(&tree, &folder).is_some())
        {
            kustomize::plan(
                &tree,
                &folder,
                &kustomization(&source["kustomize"]),
                None,
                self.scope,
                inputs,
            )
        } else {
            Ok(Work::Read(
                inputs.read_all(&tree, &plain_files(&tree, &folder, &source["directory"])?)?,
            ))
        }
    }

    fn tree_of(
        &self,
        source: &Value,
        wanted: &str,
        inputs: &mut Inputs,
    ) -> Result<Arc<Tree>, String> {
        let revision = Revision::guess(source["targetRevision"].scalar());
        self.scope.repository(source["repoURL"].text(), revision, wanted, inputs)
    }

    /// A source with the parameters of the hidden files in its folder, which an image updater writes.
    fn with_overrides(
        &self,
        source: &Value,
        tree: &Tree,
        folder: &str,
        inputs: &mut Inputs,
    ) -> Result<Value, String> {
        let mut source = source.clone();
        for ending in [String::new(), format!("-{}", self.object.id().name)] {
            let file = path::join(folder, &format!(".argocd-source{ending}.yaml"));
            if tree.is_file(&file) {
                let overrides = manifest::settings(&inputs.read(tree, &file)?, &file)?;
                manifest::merge(
                    &mut source,
                    &kustomize::fields_of(&overrides, &["helm", "kustomize", "directory"]),
                );
            }
        }
        Ok(source)
    }

    /// All but the chart. `home` is where that lies, unless it is packaged.
    fn release(
        &self,
        source: &Value,
        home: Option<(&Tree, &str)>,
        inputs: &mut Inputs,
    ) -> Result<Release, String> {
        let (helm, id) = (&source["helm"], self.object.id());
        let namespace = self.object.spec()["destination"]["namespace"].text();
        let mut release = Release {
            name: first_of(&[helm["releaseName"].text(), &id.name]).to_owned(),
            namespace: first_of(&[helm["namespace"].text(), namespace]).to_owned(),
            ..Release::default()
        };
        let may_lack = helm["ignoreMissingValueFiles"] == true;
        let written = helm["valueFiles"].items().iter().map(|it| self.expand(it.text(), source));
        let files = written.map(|it| self.files(&it, home, may_lack, inputs)).collect_vec();
        for found in files {
            release.values.extend(found?);
        }
        if helm["valuesObject"].is_object() {
            release.values.push(inputs.text(helm["valuesObject"].to_string()));
        } else if helm["values"].is_string() {
            release.values.push(inputs.text(helm["values"].scalar()));
        }
        for parameter in helm["parameters"].items() {
            let flag = if parameter["forceString"] == true { "set-string" } else { "set" };
            let mut value = self.expand(&parameter["value"].scalar(), source);
            if !(value.starts_with('{') && value.ends_with('}')) {
                value = value.replace("\\,", ",").replace(',', "\\,");
            }
            release.flags.push(format!("--{flag}={}={value}", parameter["name"].text()));
        }
        for parameter in helm["fileParameters"].items() {
            let files = self.files(parameter["path"].text(), home, false, inputs)?;
            release
                .file_values
                .extend(files.into_iter().map(|it| (parameter["name"].scalar(), it)));
        }
        let apis = helm["apiVersions"].items().iter();
        release.flags.extend(apis.map(|api| format!("--api-versions={}", api.text())));
        Ok(release)
    }

    /// The files behind an entry of `valueFiles`, such as `values.yaml`, `/envs/*.yaml` or `$values/a.yaml`.
    fn files(
        &self,
        written: &str,
        home: Option<(&Tree, &str)>,
        may_lack: bool,
        inputs: &mut Inputs,
    ) -> Result<Vec<File>, String> {
        let lent;
        let (tree, pattern) =
            match (written.strip_prefix('$').and_then(|it| it.split_once('/')), home) {
                _ if written.contains("://") => {
                    return Err("it takes values from a URL, which is not fetched".to_owned());
                }
                (Some((name, rest)), _) => {
                    let lender = sources(self.object.spec()).iter().find(|it| it["ref"] == name);
                    let lender =
                        lender.ok_or_else(|| format!("none of its sources has `ref: {name}`"))?;
                    inputs.note(lender);
                    let first_folder = rest.split('/').next().unwrap_or_default();
                    lent = self.tree_of(lender, first_folder, inputs)?;
                    (&*lent, path::join("", rest))
                }
                (None, Some((tree, _))) if written.starts_with('/') => {
                    (tree, path::join("", written))
                }
                (None, Some((tree, folder))) => (tree, path::join(folder, written)),
                (None, None) if may_lack || path::join("", written) == "values.yaml" => {
                    return Ok(Vec::new());
                }
                (None, None) => {
                    return Err(format!(
                        "it takes {written} from inside a packaged chart, which is not opened"
                    ));
                }
            };
        let mut paths = vec![pattern.clone()];
        if pattern.contains(['*', '?']) {
            paths =
                tree.files_under(&path::fixed_part(&pattern), Hidden::Skipped).unwrap_or_default();
            let matches =
                if pattern.contains("**") { path::matches } else { path::matches_by_name };
            paths.retain(|file| matches(&pattern, file));
        }
        paths.retain(|file| !may_lack || !tree.lacks(file));
        inputs.read_all(tree, &paths)
    }

    /// Fills in the variables of Argo CD's build environment.
    fn expand(&self, text: &str, source: &Value) -> String {
        let (spec, id) = (self.object.spec(), self.object.id());
        let variables = [
            ("NAMESPACE", spec["destination"]["namespace"].text()),
            ("NAME", id.name.as_str()),
            ("PROJECT_NAME", spec["project"].text()),
            ("SOURCE_PATH", source["path"].text()),
            ("SOURCE_REPO_URL", source["repoURL"].text()),
            ("SOURCE_TARGET_REVISION", source["targetRevision"].text()),
        ];
        variables.iter().fold(text.to_owned(), |text, (name, value)| {
            let text = text.replace(&format!("${{ARGOCD_APP_{name}}}"), value);
            text.replace(&format!("$ARGOCD_APP_{name}"), value)
        })
    }
}

/// The fields that a source's `kustomize` adds to the kustomization.
fn kustomization(options: &Value) -> Value {
    let names =
        ["namespace", "namePrefix", "nameSuffix", "commonAnnotations", "patches", "components"];
    let mut added = kustomize::fields_of(options, &names);
    if options["commonLabels"].is_object() {
        let selects = options["labelWithoutSelector"] != true;
        added["labels"] = json!([{"pairs": options["commonLabels"], "includeSelectors": selects}]);
    }
    if let Some(images) = options["images"].as_array() {
        added["images"] = images.iter().map(|it| image(it.text())).collect();
    }
    if let Some(replicas) = options["replicas"].as_array() {
        let count = |it: &Value| json!({"name": it["name"], "count": it["count"].scalar().parse::<u32>().ok()});
        added["replicas"] = replicas.iter().map(count).collect();
    }
    added
}

/// From `[NAME=]IMAGE[:TAG][@DIGEST]`.
fn image(written: &str) -> Value {
    let (name, new) = written.split_once('=').unwrap_or(("", written));
    let (new, digest) = new.split_once('@').unwrap_or((new, ""));
    let (new, tag) =
        new.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).unwrap_or((new, ""));
    json!({"name": first_of(&[name, new]), "newName": new, "newTag": tag, "digest": digest})
}

fn plain_files(tree: &Tree, folder: &str, options: &Value) -> Result<Vec<String>, String> {
    let mut files = tree.files_under(folder, Hidden::Skipped)?;
    let (include, exclude) = (options["include"].text(), options["exclude"].text());
    files.retain(|file| {
        let within = path::within(file, folder).unwrap_or(file);
        path::has_ending(file, &["yaml", "yml", "json", "jsonnet", "libsonnet"])
            && (options["recurse"] == true || !within.contains('/'))
            && (include.is_empty() || path::matches(include, within))
            && !path::matches(exclude, within)
    });
    Ok(files)
}
