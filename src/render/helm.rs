//! A chart with its dependencies and values, and `helm template`.

use std::collections::BTreeSet;

use itertools::Itertools;
use serde_json::Value;

use super::fetch::{self, RemoteChart};
use super::kustomize::Build;
use super::manifest::{self, Document, Fields, first_of};
use super::program::Program;
use super::side::Scope;
use super::tree::{File, Files, Hidden, Tree};
use super::unit::Inputs;
use super::{Renderer, path};

pub const CHART: &str = "Chart.yaml";
/// All that helm reads of a chart whose templates do not use `.Files`.
const PARTS: [&str; 7] =
    [CHART, "values.yaml", "requirements.yaml", ".helmignore", "templates", "charts", "crds"];
const DEEPEST_DEPENDENCY: usize = 8;
/// A release's name, until it is known which of the cluster's releases a chart is.
const SOME_RELEASE: &str = "some-release";

#[derive(Default, Hash)]
pub struct Release {
    /// Empty for a bare chart, whose release only the cluster knows.
    pub name: String,
    pub namespace: String,
    pub chart: Chart,
    /// The weakest first.
    pub values: Vec<File>,
    /// Such as `--set=replicas=3`.
    pub flags: Vec<String>,
    /// For `--set-file`, by the value's name.
    pub file_values: Vec<(String, File)>,
    /// The fields of a kustomization, for each pass over helm's output.
    pub post_renderers: Vec<Value>,
}

/// What is laid out as `chart/` or `chart.tgz`.
#[derive(Default, Hash)]
pub struct Chart {
    name: String,
    files: Files,
    /// The archives to fetch, by their path.
    remote: Vec<(String, RemoteChart)>,
}

impl Chart {
    pub fn remote(chart: RemoteChart, scope: &Scope, inputs: &mut Inputs) -> Result<Self, String> {
        let mut whole = Self::default();
        whole.add_remote("chart.tgz".to_owned(), chart, scope, inputs)?;
        Ok(whole)
    }

    /// A folder, or an archive.
    pub fn in_tree(
        tree: &Tree,
        at: &str,
        scope: &Scope,
        inputs: &mut Inputs,
    ) -> Result<Self, String> {
        let mut chart = Self::default();
        if tree.is_file(at) {
            chart.files.insert("chart.tgz".to_owned(), inputs.read(tree, at)?);
        } else {
            chart.name = chart.add_folder(tree, at, "chart", scope, inputs)?;
        }
        Ok(chart)
    }

    /// Does what `helm dependency build` would, and returns the chart's name.
    fn add_folder(
        &mut self,
        tree: &Tree,
        folder: &str,
        staged: &str,
        scope: &Scope,
        inputs: &mut Inputs,
    ) -> Result<String, String> {
        if staged.matches("/charts/").count() > DEEPEST_DEPENDENCY {
            return Err(format!("the chart {folder} depends on itself"));
        }
        let mut paths = tree.files_under(folder, Hidden::Included)?;
        paths.retain(|path| path::name(path) != "README.md");
        for (path, file) in paths.iter().zip(inputs.read_all(tree, &paths)?) {
            let within = path::within(path, folder).unwrap_or(path);
            self.files.insert(path::join(staged, within), file);
        }
        let settings = |name: &str| match self.files.get(&path::join(staged, name)) {
            Some(file) => manifest::settings(file, &path::join(folder, name)),
            None => Ok(Value::Null),
        };
        let (chart, requirements) = (settings(CHART)?, settings("requirements.yaml")?);
        let locks = [settings("Chart.lock")?, settings("requirements.lock")?];
        if chart.is_null() {
            return Err(format!("there is no {}", path::join(folder, CHART)));
        }
        let listed = [&chart, &requirements].into_iter().flat_map(|it| it["dependencies"].items());
        let dependencies = listed.map(|dependency| locked(dependency, &locks));
        let mut first_problem = Ok(());
        for (index, dependency) in dependencies.unique_by(|it| super::memo::digest(it)).enumerate()
        {
            let place = format!("{staged}/charts/dependency-{index}");
            let added = if let Some(relative) = dependency.repository.strip_prefix("file://") {
                self.remove_archives(staged, &dependency.name);
                self.add_folder(tree, &path::join(folder, relative), &place, scope, inputs)
                    .map(drop)
            } else if dependency.repository.is_empty() || self.has_vendored(staged, &dependency) {
                Ok(())
            } else {
                self.remove_archives(staged, &dependency.name);
                self.add_remote(format!("{place}.tgz"), dependency, scope, inputs)
            };
            first_problem = first_problem.and(added);
        }
        first_problem.map(|()| chart["name"].scalar())
    }

    fn add_remote(
        &mut self,
        staged: String,
        chart: RemoteChart,
        scope: &Scope,
        inputs: &mut Inputs,
    ) -> Result<(), String> {
        inputs.note(&chart);
        scope.hosts.admit(&chart.repository)?;
        self.remote.push((staged, chart));
        Ok(())
    }

    fn has_vendored(&self, staged: &str, dependency: &RemoteChart) -> bool {
        let RemoteChart { name, version, .. } = dependency;
        let is_wanted = |found: &str| !fetch::is_exact(version) || found == version;
        self.files.contains_key(&format!("{staged}/charts/{name}/{CHART}"))
            || self.files.keys().filter_map(|it| archived_version(it, staged, name)).any(is_wanted)
    }

    /// Those of a dependency that is taken from its source, since they may be stale.
    fn remove_archives(&mut self, staged: &str, name: &str) {
        self.files.retain(|path, _| archived_version(path, staged, name).is_none());
    }
}

/// The version in a path such as `chart/charts/redis-1.2.3.tgz`.
fn archived_version<'a>(path: &'a str, staged: &str, name: &str) -> Option<&'a str> {
    let version = path.strip_prefix(&format!("{staged}/charts/{name}-"))?.strip_suffix(".tgz")?;
    fetch::is_exact(version).then_some(version)
}

/// A dependency, with the version that a lock file chose from its range.
fn locked(dependency: &Value, locks: &[Value]) -> RemoteChart {
    let mut pins = locks.iter().flat_map(|lock| lock["dependencies"].items());
    let mut version = dependency["version"].scalar();
    if !fetch::is_exact(&version)
        && let Some(pin) = pins.find(|pin| pin["name"] == dependency["name"])
    {
        version = pin["version"].scalar();
    }
    let (repository, name) = (dependency["repository"].scalar(), dependency["name"].scalar());
    RemoteChart { repository, name, version, plain_http: false }
}

impl Release {
    /// Leaves out the files that no template can read. Many releases keep their values in one
    /// chart's folder, and an edit to those of one must not render them all.
    pub fn trimmed(mut self) -> Box<Self> {
        let is_part = |path: &str| path.split('/').nth(1).is_none_or(|it| PARTS.contains(&it));
        let mut parts = self.chart.files.iter().filter(|(path, _)| is_part(path));
        let may_read_files = !self.chart.remote.is_empty()
            || parts.any(|(path, file)| path.ends_with(".tgz") || file.mentions("Files"))
            || self.values.iter().any(|file| file.mentions("Files"));
        if !may_read_files {
            self.chart.files.retain(|path, _| is_part(path));
        }
        Box::new(self)
    }

    pub fn run(&self, renderer: &Renderer) -> Result<Vec<Document>, String> {
        let mut releases = vec![(self.name.clone(), self.namespace.clone())];
        if self.name.is_empty() {
            releases = self.releases_in_cluster(renderer)?;
        }
        let mut documents = Vec::new();
        for (name, namespace) in releases {
            let mut objects = self.template(&name, &namespace, renderer)?;
            for fields in &self.post_renderers {
                let built = Build::over(&objects, fields).run("", renderer)?;
                objects = built.into_iter().map(|document| document.value).collect();
            }
            documents.extend(objects.into_iter().map(|it| Document::new(it, &namespace)));
        }
        Ok(documents)
    }

    /// The names and namespaces under which the cluster runs a bare chart: the releases that bear
    /// its label or its name, or else those that have a workload which it would make.
    fn releases_in_cluster(&self, renderer: &Renderer) -> Result<Vec<(String, String)>, String> {
        let (chart, all) = (self.chart.name.as_str(), &renderer.cluster.releases);
        let stated = renderer.cluster.default_namespace.unwrap_or_default();
        let possible = all.iter().filter(|(id, _)| stated.is_empty() || id.namespace == stated);
        let is_named =
            |name: &str, charts: &BTreeSet<String>| name == chart || charts.contains(chart);
        let mut found =
            possible.clone().filter(|(id, it)| is_named(&id.name, &it.charts)).collect_vec();
        if found.is_empty() && possible.clone().next().is_some() {
            let objects = self.template(SOME_RELEASE, "default", renderer)?;
            let workloads = objects.iter().filter(|it| it["spec"]["template"].is_object());
            let names = workloads.map(|it| it["metadata"]["name"].text()).collect_vec();
            found.extend(possible.filter(|(id, release)| {
                let mut names = names.iter().map(|name| name.replace(SOME_RELEASE, &id.name));
                names.any(|name| release.workloads.contains(&name))
            }));
        }
        if found.is_empty() {
            return Ok(vec![(chart.to_owned(), stated.to_string())]);
        }
        Ok(found.iter().map(|(id, _)| (id.name.to_string(), id.namespace.to_string())).collect())
    }

    pub fn template(
        &self,
        name: &str,
        namespace: &str,
        renderer: &Renderer,
    ) -> Result<Vec<Value>, String> {
        let mut files = self.chart.files.clone();
        for (path, chart) in &self.chart.remote {
            files.insert(path.clone(), renderer.fetched.chart(chart, renderer.options)?);
        }
        let chart = if files.contains_key("chart.tgz") { "./chart.tgz" } else { "./chart" };
        // A schema can refer to any URL or file, and would refuse the marker of an unknown value.
        let mut arguments = vec!["template".to_owned(), "--skip-schema-validation".to_owned()];
        arguments.push(format!("--namespace={}", first_of(&[namespace, "default"])));
        let cluster = renderer.cluster;
        arguments.extend(cluster.version.map(|version| format!("--kube-version={version}")));
        arguments.extend(cluster.api_versions.iter().map(|api| format!("--api-versions={api}")));
        for (index, file) in self.values.iter().enumerate() {
            let staged = format!("values-{index}.yaml");
            arguments.push(format!("--values={staged}"));
            files.insert(staged, file.clone());
        }
        for (index, (value, file)) in self.file_values.iter().enumerate() {
            // helm would take what follows for the name of another file.
            if value.contains(['=', ',']) {
                return Err(format!("{value:?} is no name of a value"));
            }
            arguments.push(format!("--set-file={value}=file-{index}"));
            files.insert(format!("file-{index}"), file.clone());
        }
        arguments.extend(self.flags.iter().cloned());
        arguments.extend(["--", name, chart].map(str::to_owned));
        let output = renderer.run(Program::Helm, &arguments, &files)?;
        manifest::objects(&output).map_err(|cause| format!("helm's output is no YAML: {cause}"))
    }

    /// A chart of one template, for helm to serve as the engine of Go templates.
    pub fn of_template(template: String, values: &Value) -> Self {
        let files = [
            ("chart/Chart.yaml", "{apiVersion: v2, name: template, version: 1.0.0}".to_owned()),
            ("chart/templates/template.yaml", template),
        ];
        let files = files.into_iter().map(|(path, text)| (path.to_owned(), File::made(text)));
        let chart = Chart { files: files.collect(), ..Chart::default() };
        Self { chart, values: vec![File::made(values.to_string())], ..Self::default() }
    }
}
