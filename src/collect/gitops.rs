//! The files of a folder that kustomize, Helm or Terraform must render first, and that mean nothing alone.

use std::collections::BTreeSet;
use std::fs;
use std::hash::{Hash, Hasher};
use std::path::{Path, PathBuf};

use rustc_hash::FxHasher;
use serde_json::Value;

use super::unjudged::PATCH;
use crate::format;
use crate::model::{NotJudged, Origin, Stakes};

/// kustomize goes by the name: `apiVersion` and `kind` are optional.
const KUSTOMIZATIONS: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];
/// Keys of a kustomization that change nothing about where a pod runs.
const HARMLESS_KEYS: &str = "apiVersion kind metadata resources bases images configMapGenerator \
                             secretGenerator generatorOptions buildMetadata sortOptions";
/// What a chart's folder holds, besides files of values.
const CHART_PARTS: [&str; 6] = ["Chart.yaml", "templates", "charts", "ci", "files", "tests"];

/// Takes out of `files` what must be rendered first, and says what that leaves unjudged.
pub fn set_aside(folder: &Path, files: &mut Vec<PathBuf>) -> Vec<NotJudged> {
    let all = files.clone();
    let mut unjudged = Vec::new();
    for chart in all.iter().filter(|file| file.ends_with("Chart.yaml")) {
        // A chart's dependencies went with it.
        if files.contains(chart) {
            files.retain(|file| !is_part_of_chart(file, parent(chart)));
            unjudged.push(unrendered("the Helm chart", chart, "helm template"));
        }
    }
    unjudged.extend(
        files.iter().filter_map(|file| of_another_tool(file, || format::read_text(file).ok())),
    );
    let (mut patches, mut reaches_out) = (BTreeSet::new(), false);
    for file in files.iter().filter(|file| is_kustomization(file)) {
        let kustomization = read(file);
        patches.extend(patches_of(file, &kustomization));
        reaches_out |= uses_files_outside(file, &kustomization, folder);
        if !only_lists_files(file, &kustomization, folder) {
            unjudged.push(unrendered("the kustomization", file, "kubectl kustomize"));
        }
    }
    files.retain(|file| {
        let is_patch = fs::canonicalize(file).is_ok_and(|file| patches.contains(&file));
        if is_patch {
            unjudged.push(about("the file", file, PATCH.to_owned()));
        }
        !is_patch && !is_kustomization(file)
    });
    // Any file of the folder may feed what is rendered. With a base elsewhere, nothing here can show
    // that it is unchanged.
    if !unjudged.is_empty() && !reaches_out {
        let digest = Some(digest(folder, &all));
        unjudged.iter_mut().for_each(|item| item.digest = digest);
    }
    unjudged
}

/// A file that was named by itself, if it is a kustomization or one nearby lists it as a patch.
pub fn alone(file: &Path) -> Option<NotJudged> {
    if is_kustomization(file) {
        return Some(unrendered("the kustomization", file, "kubectl kustomize"));
    }
    as_patch(file)
}

/// A file that a kustomization nearby lists as a patch.
pub fn as_patch(file: &Path) -> Option<NotJudged> {
    let real = fs::canonicalize(file).ok()?;
    let nearby = real.ancestors().skip(1).take(3);
    let mut candidates = nearby.flat_map(|folder| KUSTOMIZATIONS.map(|name| folder.join(name)));
    let is_patch = candidates.any(|it| it.is_file() && patches_of(&it, &read(&it)).contains(&real));
    is_patch.then(|| about("the file", file, PATCH.to_owned()))
}

/// Flux has a kind Kustomization too, which is read as an object whatever its file is called.
fn is_kustomization(file: &Path) -> bool {
    let is_for_flux = |text: String| {
        text.contains("apiVersion: kustomize.toolkit.fluxcd.io") && text.contains("\nspec:")
    };
    KUSTOMIZATIONS.iter().any(|name| file.ends_with(name))
        && !format::read_text(file).is_ok_and(is_for_flux)
}

/// A file that may define nodes or pods in a language which is not rendered here.
pub fn of_another_tool(file: &Path, text: impl Fn() -> Option<String>) -> Option<NotJudged> {
    const POOLS: [&str; 4] = [
        "aws_eks_node_group",
        "eks_managed_node_groups",
        "google_container_node_pool",
        "azurerm_kubernetes_cluster",
    ];
    let (what, why) = match file.extension()?.to_str()? {
        "tf" | "tofu"
            if text().is_some_and(|text| POOLS.iter().any(|pool| text.contains(pool))) =>
        {
            (
                "the Terraform file",
                "it defines a node pool; give the plan, as `terraform show -json` prints it",
            )
        }
        "jsonnet" | "libsonnet" => (
            "the Jsonnet file",
            "it must be rendered first; give the output of `jsonnet` or `tk show`, or use --render",
        ),
        _ if file.file_name()?.to_str()?.starts_with("helmfile.") => (
            "the file",
            "it must be rendered first; give the output of `helmfile template`, or use --render",
        ),
        _ => return None,
    };
    Some(about(what, file, why.to_owned()))
}

fn is_part_of_chart(file: &Path, chart: &Path) -> bool {
    let first = file.strip_prefix(chart).ok().and_then(|within| within.iter().next()?.to_str());
    first.is_some_and(|name| CHART_PARTS.contains(&name) || name.contains("values"))
}

/// Null if it cannot be read: kustomize will say why.
fn read(kustomization: &Path) -> Value {
    let text = format::read_text(kustomization).ok();
    text.and_then(|text| format::value(&text).ok()).unwrap_or_default()
}

fn patches_of(file: &Path, kustomization: &Value) -> Vec<PathBuf> {
    let keys = ["patches", "patchesStrategicMerge", "patchesJson6902"];
    let entries = keys.iter().flat_map(|key| kustomization[key].as_array()).flatten();
    let names = entries.filter_map(|entry| entry.as_str().or(entry["path"].as_str()));
    names.filter_map(|name| fs::canonicalize(parent(file).join(name)).ok()).collect()
}

/// Whether rendering it would give no more than the files of the folder do as they are.
fn only_lists_files(file: &Path, kustomization: &Value, folder: &Path) -> bool {
    let (Some(fields), Ok(folder)) = (kustomization.as_object(), fs::canonicalize(folder)) else {
        return false;
    };
    let is_in_folder = |entry: &Value| {
        let path = entry.as_str().and_then(|name| fs::canonicalize(parent(file).join(name)).ok());
        path.is_some_and(|path| path.starts_with(&folder))
    };
    let listed = ["resources", "bases"].iter().flat_map(|key| kustomization[key].as_array());
    fields.keys().all(|key| HARMLESS_KEYS.split(' ').any(|harmless| harmless == key))
        && listed.flatten().all(is_in_folder)
}

fn uses_files_outside(file: &Path, kustomization: &Value, folder: &Path) -> bool {
    let Ok(folder) = fs::canonicalize(folder) else { return true };
    let keys = ["resources", "bases", "components"];
    let listed = keys.iter().flat_map(|key| kustomization[key].as_array()).flatten();
    let local =
        listed.filter_map(|entry| fs::canonicalize(parent(file).join(entry.as_str()?)).ok());
    local.chain(patches_of(file, kustomization)).any(|path| !path.starts_with(&folder))
}

fn digest(folder: &Path, files: &[PathBuf]) -> u64 {
    let mut hasher = FxHasher::default();
    for file in files {
        (file.strip_prefix(folder).ok(), fs::read(file).ok()).hash(&mut hasher);
    }
    hasher.finish()
}

fn unrendered(what: &str, file: &Path, command: &str) -> NotJudged {
    let folder = parent(file).to_string_lossy();
    let folder = shlex::try_quote(&folder).unwrap_or_default();
    about(what, file, format!("it must be rendered first; give the output of `{command} {folder}`"))
}

fn about(what: &str, file: &Path, why: String) -> NotJudged {
    let file = file.display().to_string();
    NotJudged {
        stakes: Stakes::Written,
        origin: Some(Origin::new(file.as_str().into(), None)),
        ..NotJudged::new(format!("{what} {file}"), why)
    }
}

fn parent(file: &Path) -> &Path {
    file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
