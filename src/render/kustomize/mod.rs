//! A kustomization with all that it refers to, and `kustomize build`.
//!
//! [`gather`] copies the inputs, and this file runs the program on the copies. Flux and Argo CD
//! both add fields to the kustomization before they build it, and so does [`plan`].

mod gather;

use serde_json::{Value, json};

use super::flux::Variables;
use super::helm::Release;
use super::manifest::{self, Document, Fields};
use super::program::{Failure, Program};
use super::side::Scope;
use super::tree::{File, Files, Tree};
use super::unit::{Inputs, Work};
use super::{Renderer, path};
use crate::model::Origin;

/// kustomize goes by the name: `apiVersion` and `kind` are optional.
pub const FILES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];
/// With which kustomize says what file an object came from.
const ORIGIN: &str = "config.kubernetes.io/origin";

#[derive(Default, Hash)]
pub struct Build {
    folder: String,
    files: Files,
    /// Those of `helmCharts`, each with the file that is to hold its objects.
    charts: Vec<(String, Release)>,
    /// What Flux fills in afterwards.
    variables: Option<Variables>,
}

/// A folder's kustomization. Flux has a kind of that name too, which may lie in such a file.
pub fn file_in(tree: &Tree, folder: &str) -> Option<String> {
    let is_for_flux = |file: File| {
        let text = file.text();
        text.lines().any(|line| line.starts_with("apiVersion: kustomize.toolkit.fluxcd.io"))
    };
    let mut candidates = FILES.iter().map(|name| path::join(folder, name));
    candidates.find(|file| tree.is_file(file) && !tree.read(file).is_ok_and(is_for_flux))
}

/// The work for a folder, with `added` laid over its kustomization. One that only lists files
/// needs no program.
pub fn plan(
    tree: &Tree,
    folder: &str,
    added: &Value,
    variables: Option<Variables>,
    scope: &Scope,
    inputs: &mut Inputs,
) -> Result<Work, String> {
    inputs.note((added, &variables));
    let gathered = gather::gather(tree, folder, added, scope, inputs)?;
    Ok(match gathered.only_listed {
        Some(files) if variables.is_none() => Work::Read(files),
        _ => Work::Build(Box::new(Build { variables, ..gathered.build })),
    })
}

/// Those of an object's fields that a kustomization has under the same name.
pub fn fields_of(object: &Value, names: &[&str]) -> Value {
    let is_set = |value: &Value| !value.is_null() && *value != "" && *value != json!([]);
    let fields = object.entries().filter(|(key, it)| names.contains(&key.as_str()) && is_set(it));
    Value::Object(fields.map(|(key, value)| (key.clone(), value.clone())).collect())
}

impl Build {
    /// For a Helm post-renderer, whose patches are inline.
    pub fn over(objects: &[Value], fields: &Value) -> Self {
        let patch = |patch: &Value| fields_of(patch, &["patch", "target"]);
        let patches: Vec<_> = fields["patches"].items().iter().map(patch).collect();
        let kustomization = json!({"resources": ["all.yaml"], "patches": patches, "images": fields["images"].items()});
        let files =
            [(FILES[0], File::made(kustomization.to_string())), ("all.yaml", stream_of(objects))];
        Self { files: files.map(|(name, file)| (name.to_owned(), file)).into(), ..Self::default() }
    }

    pub fn run(&self, namespace: &str, renderer: &Renderer) -> Result<Vec<Document>, String> {
        let mut files = self.files.clone();
        for (path, release) in &self.charts {
            let objects = release.template(&release.name, &release.namespace, renderer)?;
            files.insert(path.clone(), stream_of(&objects));
        }
        let arguments = |verb: &str| [verb.to_owned(), format!("./{}", self.folder)];
        let output = match renderer.run(Program::Kustomize, &arguments("build"), &files) {
            Err(Failure::NotInstalled(_)) => {
                renderer.run(Program::Kubectl, &arguments("kustomize"), &files)
            }
            output => output,
        }?;
        let unreadable = |cause: String| format!("kustomize's output is no YAML: {cause}");
        let mut documents = Vec::new();
        for piece in manifest::pieces(&output).map_err(|error| unreadable(error.to_string()))? {
            let mut value: Value = piece.parse().map_err(|error| unreadable(error.to_string()))?;
            if let Some(variables) = &self.variables {
                value = variables.fill(value, &piece.text)?;
            }
            let source = take_origin(&mut value).map(|it| path::join(&self.folder, &it));
            let origin = source.and_then(|it| declaration(self.files.get(&it)?, &value));
            documents.push(Document { origin, ..Document::new(value, namespace) });
        }
        Ok(documents)
    }
}

fn stream_of(objects: &[Value]) -> File {
    File::made(objects.iter().map(|object| format!("---\n{object}\n")).collect::<String>())
}

/// Removes the annotation, and returns the file that it names.
fn take_origin(object: &mut Value) -> Option<String> {
    let metadata = object.get_mut("metadata")?.as_object_mut()?;
    let annotations = metadata.get_mut("annotations")?.as_object_mut()?;
    let origin = annotations.shift_remove(ORIGIN)?;
    if annotations.is_empty() {
        metadata.shift_remove("annotations");
    }
    let mut fields = origin.text().lines().filter_map(|line| line.split_once(": "));
    fields.find(|(key, _)| ["path", "configuredIn"].contains(key)).map(|(_, file)| file.to_owned())
}

/// Where a file declares an object, whose name may have gained a prefix or a suffix since.
fn declaration(file: &File, object: &Value) -> Option<Origin> {
    let path = file.path?;
    let (kind, name) =
        (format!("kind: {}", object["kind"].text()), object["metadata"]["name"].text());
    let (mut best, mut start, mut has_kind, mut name_length) = ((0, 1), 1, false, 0);
    for (line, number) in file.text().lines().zip(1..) {
        if line.starts_with("---") {
            (start, has_kind, name_length) = (number + 1, false, 0);
        }
        has_kind |= line.trim_end() == kind;
        let stated = line.strip_prefix("  name: ").map(|it| it.trim_matches(['"', '\'', ' ']));
        name_length = stated.filter(|it| name.contains(it)).map_or(name_length, str::len);
        if has_kind && name_length + 1 > best.0 {
            best = (name_length + 1, start);
        }
    }
    Some(Origin::new(path, Some(best.1)))
}
