//! Copies what a kustomization refers to, so that kustomize needs nothing else.
//!
//! Each kustomization is written anew with its references checked. A file from outside its folder
//! is copied into it, which lets kustomize run with its own restriction on what it may read.

use itertools::Itertools;
use rustc_hash::FxHashSet;
use serde_json::{Value, json};

use super::{Build, FILES, file_in, stream_of};
use crate::render::fetch::RemoteChart;
use crate::render::helm::{Chart, Release};
use crate::render::manifest::{self, Fields, first_of};
use crate::render::path;
use crate::render::side::Scope;
use crate::render::tree::{File, Hidden, Tree};
use crate::render::unit::Inputs;

/// The fields whose entries are files, folders or URLs. Here and below, in upper case: kustomize
/// takes a field in any case.
const RESOURCES: [&str; 3] = ["RESOURCES", "BASES", "COMPONENTS"];
/// The fields whose entries configure plugins, which name files of their own.
const PLUGINS: [&str; 3] = ["GENERATORS", "TRANSFORMERS", "VALIDATORS"];
/// The fields that name files, at any depth.
const FILE_FIELDS: [&str; 9] = [
    "PATH",
    "PATHS",
    "FILES",
    "ENVS",
    "ENV",
    "CRDS",
    "CONFIGURATIONS",
    "PATCHESSTRATEGICMERGE",
    "TARGETFILEPATH",
];
/// The fields whose own fields name no files, whatever they are called.
const FREE_FIELDS: [&str; 9] = [
    "METADATA",
    "LABELS",
    "COMMONLABELS",
    "ANNOTATIONS",
    "COMMONANNOTATIONS",
    "FIELDSPECS",
    "FIELDS",
    "REPLICAS",
    "IMAGES",
];
const DEEPEST_REMOTE: usize = 4;
const MOST_FOLDERS: usize = 5000;

pub struct Gathered {
    pub build: Build,
    /// The files, if every kustomization does no more than list them.
    pub only_listed: Option<Vec<File>>,
}

struct Gatherer<'a> {
    scope: &'a Scope<'a>,
    inputs: &'a mut Inputs,
    gathered: Gathered,
    seen: FxHashSet<String>,
    /// It goes on after one, so that every input is recorded.
    first_problem: Option<String>,
}

/// A folder of a tree, and where its copy goes.
#[derive(Clone, Copy)]
struct Folder<'a> {
    tree: &'a Tree,
    path: &'a str,
    staged: &'a str,
}

pub fn gather(
    tree: &Tree,
    folder: &str,
    added: &Value,
    scope: &Scope,
    inputs: &mut Inputs,
) -> Result<Gathered, String> {
    let build = Build { folder: folder.to_owned(), ..Build::default() };
    let gathered = Gathered { build, only_listed: Some(Vec::new()) };
    let mut gatherer =
        Gatherer { scope, inputs, gathered, seen: FxHashSet::default(), first_problem: None };
    let root = Folder { tree, path: folder, staged: folder };
    let (mut fields, source) = match file_in(tree, folder) {
        Some(file) => gatherer.read_kustomization(tree, &file)?,
        None => (json!({"resources": resources_under(tree, folder)?}), File::made("")),
    };
    add_fields(&mut fields, added);
    add_fields(&mut fields, &json!({"buildMetadata": ["originAnnotations"]}));
    gatherer.seen.insert(folder.to_owned());
    gatherer.add_kustomization(root, fields, &source);
    gatherer.first_problem.map_or(Ok(gatherer.gathered), Err)
}

/// What Flux lists for a folder without a kustomization: each file of objects below it, and
/// each subfolder that has one.
fn resources_under(tree: &Tree, folder: &str) -> Result<Vec<String>, String> {
    let resource = |file: &String| {
        let folders = path::ancestors(file).take_while(|it| *it != folder);
        let resource = match folders.filter(|it| file_in(tree, it).is_some()).last() {
            Some(outermost) => outermost,
            None if !path::has_ending(file, &["yaml", "yml"]) => return None,
            None if tree.read(file).is_ok_and(|it| !it.text().contains("apiVersion")) => {
                return None;
            }
            None => file,
        };
        path::within(resource, folder).map(str::to_owned)
    };
    Ok(tree.files_under(folder, Hidden::Skipped)?.iter().filter_map(resource).unique().collect())
}

/// As `kustomize edit` does: lists grow, and an image or a count replaces that of its name.
fn add_fields(fields: &mut Value, added: &Value) {
    for (key, value) in added.entries() {
        let Some(new) = value.as_array() else {
            manifest::merge(&mut fields[key], value);
            continue;
        };
        let is_replaced = |old: &&Value| {
            new.iter().any(|it| it == *old || (it["name"].is_string() && it["name"] == old["name"]))
        };
        let kept = fields[key].items().iter().filter(|old| !is_replaced(old));
        fields[key] = kept.chain(new).cloned().collect();
    }
}

impl Gatherer<'_> {
    fn read_kustomization(&mut self, tree: &Tree, path: &str) -> Result<(Value, File), String> {
        let file = self.inputs.read(tree, path)?;
        match manifest::settings(&file, path)? {
            Value::Null => Ok((json!({}), file)),
            fields if fields.is_object() => Ok((fields, file)),
            _ => Err(format!("{path} is no kustomization")),
        }
    }

    fn add_kustomization(&mut self, folder: Folder, mut fields: Value, source: &File) {
        const ONLY_LIST: [&str; 6] =
            ["apiVersion", "kind", "metadata", "resources", "bases", "buildMetadata"];
        if !fields.entries().all(|(key, _)| ONLY_LIST.contains(&key.as_str())) {
            self.gathered.only_listed = None;
        }
        let Some(map) = fields.as_object_mut() else { return };
        let charts = map.shift_remove("helmCharts").unwrap_or_default();
        let globals = map.shift_remove("helmGlobals").unwrap_or_default();
        for (key, value) in map.iter_mut() {
            let key = key.to_uppercase();
            let (is_resource, is_plugin) = (RESOURCES.contains(&&*key), PLUGINS.contains(&&*key));
            if !is_resource && !is_plugin {
                self.add_named_files(folder, &key, value);
                continue;
            }
            for entry in value.as_array_mut().into_iter().flatten() {
                let written = entry.scalar();
                let added = if is_plugin {
                    self.add_plugins(folder, &written)
                } else {
                    self.add_resource(folder, &written)
                };
                self.replace(entry, added);
            }
        }
        for chart in charts.items() {
            let (mut entry, added) = (Value::Null, self.add_chart(folder, chart, &globals));
            self.replace(&mut entry, added);
            add_fields(&mut fields, &json!({"resources": [entry]}));
        }
        let file = File::new(source.path, fields.to_string().into_bytes());
        self.gathered.build.files.insert(path::join(folder.staged, FILES[0]), file);
    }

    fn replace(&mut self, entry: &mut Value, added: Result<String, String>) {
        match added {
            Ok(reference) => *entry = reference.into(),
            Err(problem) => drop(self.first_problem.get_or_insert(problem)),
        }
    }

    /// Each `add_…` returns what the copy of the kustomization is to say in place of `written`.
    fn add_resource(&mut self, folder: Folder, written: &str) -> Result<String, String> {
        let path = path::join(folder.path, written);
        if !written.starts_with('/') && folder.tree.is_folder(&path) {
            let staged = path::join(folder.staged, written);
            self.add_folder(Folder { path: &path, staged: &staged, ..folder })?;
            return Ok(format!("./{}", path::join("", written)));
        }
        if !folder.tree.is_file(&path) && is_remote(written) {
            self.gathered.only_listed = None;
            return self.add_remote(folder, written);
        }
        let (reference, file) = self.add_file(folder, written)?;
        self.gathered.only_listed.iter_mut().for_each(|files| files.push(file.clone()));
        Ok(reference)
    }

    fn add_folder(&mut self, folder: Folder) -> Result<(), String> {
        if !self.seen.insert(folder.staged.to_owned()) {
            // Used twice, or in a circle: only kustomize can tell whether that is allowed.
            self.gathered.only_listed = None;
            return Ok(());
        }
        if self.seen.len() > MOST_FOLDERS {
            return Err(format!("it uses more than {MOST_FOLDERS} kustomizations"));
        }
        let file = file_in(folder.tree, folder.path);
        let file = file.unwrap_or_else(|| path::join(folder.path, FILES[0]));
        let (fields, source) = self.read_kustomization(folder.tree, &file)?;
        self.add_kustomization(folder, fields, &source);
        Ok(())
    }

    fn add_file(&mut self, folder: Folder, written: &str) -> Result<(String, File), String> {
        if written.starts_with('/') || written.contains("://") {
            let kustomization = path::or_dot(folder.path);
            return Err(format!(
                "{kustomization} names a file outside the checkout, where nothing is read"
            ));
        }
        let file = self.inputs.read(folder.tree, &path::join(folder.path, written))?;
        let mut reference = path::join("", written);
        if reference.starts_with("../") {
            reference = format!(".outside/{}", reference.replace("../", "up/"));
        }
        self.gathered.build.files.insert(path::join(folder.staged, &reference), file.clone());
        Ok((reference, file))
    }

    /// Finds the files that are named under `key`, however deep.
    fn add_named_files(&mut self, folder: Folder, key: &str, value: &mut Value) {
        match value {
            _ if FREE_FIELDS.contains(&key) => {}
            Value::Object(fields) => {
                for (key, value) in fields {
                    self.add_named_files(folder, &key.to_uppercase(), value);
                }
            }
            Value::Array(items) => {
                items.iter_mut().for_each(|it| self.add_named_files(folder, key, it))
            }
            Value::String(text) if FILE_FIELDS.contains(&key) && !is_inline(text) => {
                let (name, written) = match text.split_once('=').filter(|_| key == "FILES") {
                    Some((name, written)) => (format!("{name}="), written),
                    None => (String::new(), text.as_str()),
                };
                let added = self.add_file(folder, written).map(|(reference, _)| name + &reference);
                self.replace(value, added);
            }
            _ => {}
        }
    }

    /// Puts the configurations inline, where nothing can change them once they are checked.
    fn add_plugins(&mut self, folder: Folder, written: &str) -> Result<String, String> {
        let path = path::join(folder.path, written);
        let mut files = vec![File::made(written)];
        if folder.tree.is_folder(&path) && !is_inline(written) {
            let listed =
                gather(folder.tree, &path, &Value::Null, self.scope, self.inputs)?.only_listed;
            files = listed.ok_or_else(|| format!("{path} must only list the plugins' files"))?;
        } else if !is_inline(written) {
            files = vec![self.add_file(folder, written)?.1];
        }
        let mut plugins = Vec::new();
        for file in files {
            plugins.extend(manifest::objects(&file.bytes).map_err(|it| format!("{path}: {it}"))?);
        }
        if let Some(plugin) = plugins.iter().find(|plugin| plugin["apiVersion"] != "builtin") {
            return Err(format!(
                "it needs the plugin {}, and plugins are not run",
                plugin["kind"].text()
            ));
        }
        plugins.iter_mut().for_each(|plugin| self.add_named_files(folder, "", plugin));
        Ok(stream_of(&plugins).text())
    }

    fn add_remote(&mut self, folder: Folder, written: &str) -> Result<String, String> {
        let Some((url, within, revision)) = git_base(written) else {
            // One file, which kustomize fetches.
            return self.scope.hosts.admit(written).map(|()| written.to_owned());
        };
        if folder.staged.matches(".remote-").count() >= DEEPEST_REMOTE {
            return Err("its remote bases lead in a circle".to_owned());
        }
        let tree = self.scope.fetch(&url, revision)?;
        let within = path::join("", within);
        if within.starts_with("..") {
            return Err("a remote base leads outside its repository".to_owned());
        }
        let reference = path::join(&format!(".remote-{}", self.seen.len()), &within);
        let staged = path::join(folder.staged, &reference);
        self.add_folder(Folder { tree: &tree, path: &within, staged: &staged })?;
        Ok(format!("./{reference}"))
    }

    /// An entry of `helmCharts` is rendered like any release, and becomes a resource.
    fn add_chart(
        &mut self,
        folder: Folder,
        chart: &Value,
        globals: &Value,
    ) -> Result<String, String> {
        let Folder { tree, path: here, .. } = folder;
        let named = chart["valuesFile"].as_str().into_iter();
        let named = named.chain(chart["additionalValuesFiles"].items().iter().map(Value::text));
        let paths = named.map(|file| path::join(here, file)).collect_vec();
        let mut values = self.inputs.read_all(tree, &paths)?;
        if chart["valuesInline"].is_object() {
            let is_stronger = chart["valuesFile"].is_string() && chart["valuesMerge"] != "merge";
            values.insert(usize::from(is_stronger), File::made(chart["valuesInline"].to_string()));
        }
        let (name, repository) = (chart["name"].scalar(), chart["repo"].scalar());
        let home = path::join(here, first_of(&[globals["chartHome"].text(), "charts"]));
        let local = path::join(&home, &name);
        let source = if repository.is_empty() || tree.is_folder(&local) {
            Chart::in_tree(tree, &local, self.scope, self.inputs)?
        } else {
            let version = chart["version"].scalar();
            let remote = RemoteChart { repository, name, version, plain_http: false };
            Chart::remote(remote, self.scope, self.inputs)?
        };
        let apis = chart["apiVersions"].items().iter();
        let release = Release {
            name: first_of(&[chart["releaseName"].text(), "release-name"]).to_owned(),
            namespace: chart["namespace"].scalar(),
            chart: source,
            values,
            flags: apis.map(|api| format!("--api-versions={}", api.text())).collect(),
            ..Release::default()
        };
        let reference = format!(".chart-{}.yaml", self.gathered.build.charts.len());
        self.gathered.build.charts.push((path::join(folder.staged, &reference), release));
        Ok(reference)
    }
}

/// Whether an entry is YAML, and no file's name. kustomize would fetch one that starts as a URL.
fn is_inline(entry: &str) -> bool {
    let is_url = entry.trim_start().to_lowercase().starts_with("http");
    (entry.contains('\n') || entry.contains("kind: ")) && !is_url
}

fn is_remote(entry: &str) -> bool {
    entry.contains("://") || ["git@", "github.com/"].iter().any(|start| entry.starts_with(start))
}

/// The repository, folder and revision in `https://HOST/OWNER/NAME//FOLDER?ref=REVISION`.
fn git_base(entry: &str) -> Option<(String, &str, &str)> {
    let entry = entry.strip_prefix("git::").unwrap_or(entry);
    let (address, query) = entry.split_once('?').unwrap_or((entry, ""));
    let mut parameters = query.split('&').filter_map(|it| it.split_once('='));
    let revision =
        parameters.find(|(key, _)| ["ref", "version"].contains(key)).map_or("", |it| it.1);
    if address.starts_with("http") && path::is_data(address) {
        return None;
    }
    let start = address.find("://").map_or(0, |at| at + 3);
    let rest = &address[start..];
    let names = if rest.starts_with("git@") && start == 0 { 1 } else { 2 };
    let end = (rest.find("//").or_else(|| Some(rest.find(".git/")? + 4)))
        .or_else(|| Some(rest.match_indices('/').nth(names)?.0));
    let (repository, folder) = address.split_at(start + end.unwrap_or(rest.len()));
    let scheme = if repository.starts_with("github.com/") { "https://" } else { "" };
    Some((format!("{scheme}{repository}"), folder, revision))
}
