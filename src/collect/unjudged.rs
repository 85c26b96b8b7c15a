//! Objects that may make or place pods but cannot be judged as they stand: what a tool must render
//! first, patches, misspelt kinds, and resources that nothing describes.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;
use serde_json::Value;

use super::bearing::{self, children};
use crate::format::{self, Header, Piece};
use crate::kinds;
use crate::model::{Kind, NotJudged, Origin, Stakes, Sym};

/// By API group and kind, the command that prints the objects which it stands for.
const RENDERED_BY: [(&str, &str, &str); 11] = [
    ("kustomize.config.k8s.io", "Kustomization", "kubectl kustomize"),
    ("kustomize.config.k8s.io", "Component", "kubectl kustomize"),
    ("kustomize.toolkit.fluxcd.io", "Kustomization", "flux build kustomization"),
    ("helm.toolkit.fluxcd.io", "HelmRelease", "helm template"),
    ("helm.fluxcd.io", "HelmRelease", "helm template"),
    ("helm.cattle.io", "HelmChart", "helm template"),
    ("helm.crossplane.io", "Release", "helm template"),
    ("argoproj.io", "Application", "argocd app manifests"),
    ("argoproj.io", "ApplicationSet", "argocd app manifests"),
    ("template.openshift.io", "Template", "oc process"),
    ("", "Template", "oc process"),
];

/// The names that kubectl takes on its command line, and not in a manifest.
pub const SHORT_NAMES: [(&str, Kind); 13] = [
    ("po", Kind::Pod),
    ("no", Kind::Node),
    ("ns", Kind::Namespace),
    ("deploy", Kind::Deployment),
    ("rs", Kind::ReplicaSet),
    ("sts", Kind::StatefulSet),
    ("ds", Kind::DaemonSet),
    ("cj", Kind::CronJob),
    ("pc", Kind::PriorityClass),
    ("pdb", Kind::PodDisruptionBudget),
    ("pv", Kind::PersistentVolume),
    ("pvc", Kind::PersistentVolumeClaim),
    ("sc", Kind::StorageClass),
];

pub const PATCH: &str = "it is a patch, not a whole object; give the output of `kubectl kustomize`";

/// An object of a kind that is not read, if it may bear on scheduling all the same.
pub fn unknown(piece: &Piece, header: &Header, file: Sym) -> Option<NotJudged> {
    let (group, kind) = (header.group(), header.kind.as_str());
    let renderer = RENDERED_BY.iter().find(|entry| (entry.0, entry.1) == (group, kind));
    // Groups with a dot come and go, as do their kinds, so what a server gave is taken to exist.
    let is_vouched_for = || group.contains('.') && is_dumped(piece);
    let (why, stakes) = if let Some((_, _, command)) = renderer {
        (format!("it must be rendered first; give the output of `{command}`"), stakes_of(piece))
    } else if let Some(slip) = slip_in_type(piece, header).filter(|_| !is_vouched_for()) {
        (slip, Stakes::Certain)
    } else {
        (bearing::of_unknown_kind(piece, group, kind)?.to_owned(), stakes_of(piece))
    };
    let resource = Some((group.into(), kind.into()));
    Some(NotJudged { stakes, resource, ..about(piece, kind, file, why) })
}

/// A custom resource's fields may mean something else in another version.
pub fn unknown_version(piece: &Piece, kind: Kind, file: Sym) -> Option<NotJudged> {
    let written = kind.is_optional().then(|| piece.header())?.ok()?.api_version;
    let (_, version) = written.split_once('/').filter(|(_, it)| !kind.versions().contains(it))?;
    let (group, known) = (kind.group(), kind.versions().join(" or "));
    let why = format!("{group}/{} is not understood; give it as {known}", version.escape_debug());
    Some(NotJudged { stakes: stakes_of(piece), ..about(piece, kind.api_name(), file, why) })
}

/// A manifest that names only what it changes. Taken whole, it would delete all the rest.
pub fn patch(piece: &Piece, kind: Kind, file: Sym) -> Option<NotJudged> {
    let object: Value = piece.parse().ok()?;
    let metadata = &object["metadata"];
    let is_manifest = metadata["name"].is_string() && metadata["uid"].is_null();
    (is_manifest && (has_directive(&object) || is_partial(&object, kind)))
        .then(|| about(piece, kind.api_name(), file, PATCH.to_owned()))
}

/// A document without a kind among objects, which kubectl would refuse. It may be what a failed
/// command printed.
pub fn stray(piece: &Piece, header: &Header, file: Sym) -> Option<NotJudged> {
    // Helm prints these before a chart that it pulled from a registry.
    let is_from_helm = header.keys.iter().all(|key| matches!(key.as_str(), "Pulled" | "Digest"));
    let why = "it has no `kind`, so it is no Kubernetes object".to_owned();
    (!is_from_helm).then(|| about(piece, "the document", file, why))
}

/// A document without a kind that a chart would take. Only its chart could show what it does.
pub fn chart_values(piece: &Piece, file: Sym) -> Option<NotJudged> {
    let why = "it has no `kind`; if it holds a chart's values, give the output of `helm template`";
    let has_settings = bearing::has_pod_settings(piece) || piece.text.contains("replicaCount");
    has_settings.then(|| NotJudged {
        stakes: Stakes::Written,
        ..about(piece, "the document", file, why.to_owned())
    })
}

/// Names the object, and where it stands.
pub fn about(piece: &Piece, kind: &str, file: Sym, why: String) -> NotJudged {
    let origin = Origin::new(file, piece.line.try_into().ok());
    let what = what(piece, kind, &origin);
    let content = piece.parse::<Value>().map_or_else(|_| piece.text.clone(), |it| it.to_string());
    NotJudged {
        origin: Some(origin),
        digest: Some(FxBuildHasher.hash_one(content)),
        ..NotJudged::new(what, why)
    }
}

/// Such as `Deployment shop/web in web.yaml:1`.
pub fn what(piece: &Piece, kind: &str, origin: &Origin) -> String {
    let kind = if kind.split(' ').all(format::is_name) { kind } else { "an object" };
    NotJudged::name(kind, kinds::name_in(piece), origin)
}

fn stakes_of(piece: &Piece) -> Stakes {
    if is_dumped(piece) { Stakes::Applied } else { Stakes::Written }
}

fn is_dumped(piece: &Piece) -> bool {
    piece.parse::<Value>().is_ok_and(|object| object["metadata"]["uid"].is_string())
}

/// A kind or an API group that no server has, and that is near one of those which are read.
fn slip_in_type(piece: &Piece, header: &Header) -> Option<String> {
    let (group, kind) = (header.group(), header.kind.as_str());
    if header.api_version.is_empty() && !header.has("metadata") {
        return None;
    }
    if group == "kubescheduler.config.k8s.io" {
        return Some("there is no such kind; did you mean KubeSchedulerConfiguration?".to_owned());
    }
    if !kind.bytes().all(|byte| byte.is_ascii_alphanumeric()) && !group.contains('.') {
        return Some("there is no such kind".to_owned());
    }
    // A custom resource's group has a dot, and is none of those which are read.
    let is_known_group = !group.contains('.') || Kind::ALL.iter().any(|it| it.group() == group);
    let is_meant = |known: &Kind| {
        let stem = group.trim_end_matches(".k8s.io").trim_end_matches(".kubernetes.io");
        stem == known.group().trim_end_matches(".k8s.io")
            || (stem, known.group()) == ("core", "")
            || format::closest(group, [known.group()]).is_some()
            || (is_known_group && !known.is_optional())
    };
    if let Some(known) = Kind::ALL.into_iter().filter(|it| it.api_name() == kind).find(is_meant) {
        let slash = if known.group().is_empty() { "" } else { "/" };
        let version = format!("{}{slash}{}", known.group(), known.versions()[0]);
        return Some(format!("its API group has no {kind}; did you mean apiVersion {version}?"));
    }
    if !is_known_group {
        return None;
    }
    let short = SHORT_NAMES.iter().find(|(short, _)| short.eq_ignore_ascii_case(kind));
    let near = Kind::ALL.into_iter().filter(|it| it.group() == group || !group.contains('.'));
    let meant = match short {
        Some((_, known)) => Some(known.api_name()),
        None => format::closest(kind, near.map(Kind::api_name)),
    };
    match meant {
        Some(meant) => Some(format!("there is no such kind; did you mean {meant}?")),
        None if matches!(group, "apps" | "batch") && kind != "ControllerRevision" => {
            Some(format!("the API group {group} has no such kind"))
        }
        None if group.is_empty() && kinds::kind_by_shape(piece).is_some() => {
            Some("there is no such kind".to_owned())
        }
        None => None,
    }
}

/// Such as `$patch: delete`.
fn has_directive(value: &Value) -> bool {
    const DIRECTIVES: [&str; 4] = ["$patch", "$retainKeys", "$setElementOrder/", "$deleteFrom"];
    let mut keys = value.as_object().into_iter().flat_map(|fields| fields.keys());
    keys.any(|key| DIRECTIVES.iter().any(|directive| key.starts_with(directive)))
        || children(value).any(has_directive)
}

/// One omission may be a slip. A patch leaves out all that it does not change.
fn is_partial(object: &Value, kind: Kind) -> bool {
    let spec = &object["spec"];
    let template = match kind {
        Kind::Deployment | Kind::StatefulSet | Kind::DaemonSet | Kind::ReplicaSet | Kind::Job => {
            &spec["template"]
        }
        Kind::CronJob => &spec["jobTemplate"]["spec"]["template"],
        _ => return false,
    };
    let containers = &template["spec"]["containers"];
    let lacks_image = children(containers).any(|container| container["image"].is_null());
    let lacks_restart_policy = template["spec"]["restartPolicy"].is_null();
    let lacks_labels = template["metadata"]["labels"].is_null();
    match kind {
        _ if containers.is_null() => spec["selector"].is_null(),
        Kind::Job => lacks_restart_policy && lacks_image,
        Kind::CronJob => spec["schedule"].is_null() && (lacks_restart_policy || lacks_image),
        _ => spec["selector"].is_null() && (lacks_labels || lacks_image),
    }
}
