//! Whichever leaf of a pool a plan edits, the audit shows it, unless the data calls that leaf irrelevant.

use serde_json::{Value, json};

use super::plans::{audit, resource};
use super::{Dump, pod_spec, yaml};
use crate::support::{Sandbox, checkout};

/// Attributes with few valid values, and one of them that the fixtures do not use.
const OTHER_VALUES: [(&str, &str); 9] = [
    ("ami_type", "AL2023_ARM_64_STANDARD"),
    ("capacity_type", "SPOT"),
    ("effect", "NO_SCHEDULE"),
    ("image_type", "UBUNTU_CONTAINERD"),
    ("mode", "System"),
    ("node_locations", "west-4"),
    ("node_taints", "cold=yes:NoSchedule"),
    ("os_type", "Windows"),
    ("priority", "Spot"),
];

fn read(path: &str) -> Value {
    yaml(&std::fs::read_to_string(checkout(path)).unwrap())
}

/// The shop on the provider of this resource type, with the taint and the disks that the fixtures describe.
fn cluster(kind: &str, has_autoscaler: bool) -> Sandbox {
    let mut dump = match &kind[..3] {
        "aws" => Dump::shop(),
        "goo" => Dump::on_gke(),
        _ => Dump::on_aks(),
    };
    for node in dump.0.iter_mut().filter(|it| it["metadata"]["labels"]["role"] == "apps") {
        node["spec"]["taints"] = yaml("[{key: warm, value: 'yes', effect: PreferNoSchedule}]");
        node["status"]["allocatable"]["ephemeral-storage"] = json!("50Gi");
    }
    if has_autoscaler {
        dump.app("cluster-autoscaler", pod_spec("1m", "{}"), &[]);
    }
    dump.sandbox()
}

/// The JSON pointer of each leaf.
fn leaves(value: &Value, pointer: &str) -> Vec<String> {
    let inner =
        |step: &dyn ToString, value| leaves(value, &format!("{pointer}/{}", step.to_string()));
    match value {
        Value::Object(fields) => fields.iter().flat_map(|(key, it)| inner(key, it)).collect(),
        Value::Array(items) => {
            items.iter().enumerate().flat_map(|(at, it)| inner(&at, it)).collect()
        }
        _ => vec![pointer.to_owned()],
    }
}

fn dotted(pointer: &str) -> String {
    let keys = pointer.split('/').filter(|step| !step.is_empty() && step.parse::<u8>().is_err());
    keys.collect::<Vec<_>>().join(".")
}

/// A number shrinks if it can, since a pool that only grows has no drift.
fn another(value: &Value, path: &str, random: &mut fastrand::Rng) -> Value {
    let known = OTHER_VALUES.iter().find(|(key, _)| path.rsplit('.').next() == Some(key));
    match (value, value.as_u64()) {
        (Value::Bool(flag), _) => json!(!flag),
        (_, Some(0)) => json!(random.u64(1..4)),
        (_, Some(number)) => json!(random.u64(number / 3..=number / 2)),
        _ => json!(known.map_or(format!("other{}", random.u8(..)), |(_, it)| (*it).to_owned())),
    }
}

/// Whether the longest attribute in the data that leads to the path is an irrelevant one.
fn is_irrelevant(data: &Value, kind: &str, path: &str) -> bool {
    let longest = |list: &Value| {
        let entries = list.as_str().unwrap_or_default().split_whitespace();
        entries.filter(|it| format!("{path}.").starts_with(&format!("{it}."))).map(str::len).max()
    };
    let lists = &data["resources"][kind];
    let others = ["judged", "notJudged", "identity"].map(|list| longest(&lists[list]));
    let irrelevant = longest(&lists["irrelevant"]).max(longest(&data["irrelevantEverywhere"]));
    others.iter().all(|other| irrelevant > *other)
}

fn no_leaf_passes_in_silence(kind: &str) {
    let (data, fixture) =
        (read("policies/terraform.yaml"), &read("fixtures/plans/pools.yaml")[kind]);
    let mut autoscaled = fixture["fixed"].clone();
    autoscaled.as_object_mut().unwrap().extend(fixture["autoscaled"].as_object().unwrap().clone());
    // The bounds bind only under an autoscaler, and the desired size only without one.
    let variants = [(&fixture["fixed"], cluster(kind, false)), (&autoscaled, cluster(kind, true))];
    let mut random = fastrand::Rng::with_seed(24);
    let mut wrong = Vec::new();
    for pointer in leaves(&autoscaled, "") {
        let path = dotted(&pointer);
        let new = another(autoscaled.pointer(&pointer).unwrap(), &path, &mut random);
        let is_irrelevant = is_irrelevant(&data, kind, &path);
        let shows = |(before, sandbox): &(&Value, Sandbox)| {
            let mut after = (*before).clone();
            *after.pointer_mut(&pointer)? = new.clone();
            let edit = resource(kind, "update", &before.to_string(), &after.to_string());
            let report = audit(sandbox, &[edit]).json();
            Some(report["drift"] != json!([]) || report["notJudged"] != json!([]))
        };
        let mut answers = variants.iter().filter_map(shows);
        let is_right =
            if is_irrelevant { answers.next() == Some(false) } else { answers.any(|it| it) };
        if !is_right {
            wrong.push(format!("{path} = {new}"));
        }
    }
    assert_eq!(wrong, [""; 0]);
}

#[test]
fn no_leaf_of_an_eks_node_group_passes_in_silence() {
    no_leaf_passes_in_silence("aws_eks_node_group");
}

#[test]
fn no_leaf_of_a_gke_pool_passes_in_silence() {
    no_leaf_passes_in_silence("google_container_node_pool");
}

#[test]
fn no_leaf_of_an_aks_pool_passes_in_silence() {
    no_leaf_passes_in_silence("azurerm_kubernetes_cluster_node_pool");
}
