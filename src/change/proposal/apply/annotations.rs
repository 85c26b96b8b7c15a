//! What an object's annotations tell Helm, Flux, Argo CD and kustomize to do with it.

use serde_json::Value;

use crate::model::Turn;

const HELM_HOOK: &str = "helm.sh/hook";
const ARGO_HOOK: &str = "argocd.argoproj.io/hook";
const ARGO_OPTIONS: &str = "argocd.argoproj.io/sync-options";
const FLUX_APPLY: &str = "kustomize.toolkit.fluxcd.io/ssa";

/// When an install, an upgrade or a sync applies the object. None if it does not, as with a test or a delete hook.
pub fn turn(object: &Value, exists: bool) -> Option<Turn> {
    let is_left_out = says(object, "config.kubernetes.io/local-config", &["true"])
        || says(object, "kustomize.toolkit.fluxcd.io/reconcile", &["disabled"])
        || says(object, FLUX_APPLY, &["Ignore"])
        || (exists && says(object, FLUX_APPLY, &["IfNotPresent"]));
    if is_left_out {
        None
    } else if says(object, HELM_HOOK, &["pre-install", "pre-upgrade"])
        || says(object, ARGO_HOOK, &["PreSync"])
    {
        Some(Turn::Before)
    } else if says(object, HELM_HOOK, &["post-install", "post-upgrade"])
        || says(object, ARGO_HOOK, &["PostSync"])
    {
        Some(Turn::After)
    } else if is_hook(object) && !says(object, ARGO_HOOK, &["Sync"]) {
        None
    } else {
        Some(Turn::With)
    }
}

/// Whether it stays in the cluster when its manifest goes.
pub fn is_kept(object: &Value) -> bool {
    const FLUX_PRUNE: &str = "kustomize.toolkit.fluxcd.io/prune";
    is_hook(object)
        || says(object, "helm.sh/resource-policy", &["keep"])
        || says(object, ARGO_OPTIONS, &["Prune=false"])
        || says(object, FLUX_PRUNE, &["disabled"])
        || object["metadata"]["labels"][FLUX_PRUNE] == "disabled"
}

/// Whether the tool deletes it and makes it again, so that none of its fields is immutable.
pub fn is_recreated(object: &Value) -> bool {
    is_hook(object)
        || says(object, ARGO_OPTIONS, &["Force=true"])
        || says(object, "kustomize.toolkit.fluxcd.io/force", &["enabled"])
}

/// Whether the manifest takes the place of the whole object, with the fields of others.
pub fn replaces(object: &Value) -> bool {
    is_hook(object)
        || says(object, ARGO_OPTIONS, &["Replace=true"])
        // It is the output of `kubectl get`, edited.
        || object["metadata"]["uid"].is_string()
}

pub fn is_hook(object: &Value) -> bool {
    [HELM_HOOK, ARGO_HOOK].iter().any(|key| object["metadata"]["annotations"][key].is_string())
}

/// Whether the annotation, a list with commas, holds one of these words.
fn says(object: &Value, key: &str, words: &[&str]) -> bool {
    let list = object["metadata"]["annotations"][key].as_str().unwrap_or_default();
    list.split(',').any(|said| words.iter().any(|word| said.trim().eq_ignore_ascii_case(word)))
}
