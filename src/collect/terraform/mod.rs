//! Terraform and OpenTofu plans, as `show -json` prints them.
//!
//! A plan holds secrets in clear text. What it marks sensitive is masked before it is read (`sensitive`), only the
//! attributes that decide scheduling leave this module, and no error quotes a value.

mod aks;
mod eks;
mod gke;
mod objects;
mod pool;
mod resource;
mod sensitive;
mod stand_ins;

use serde_json::Value;

pub use pool::{ClusterClues, Count, PlannedPool, PoolSettings, Provider};
use resource::{Action, Resource};
pub use sensitive::MASK;

use crate::format::{Header, Malformed, Piece};
use crate::model::{Caveat, NotJudged, Sym};
pub use objects::PlannedObject;

const SHOW: &str = "terraform plan -out plan.out && terraform show -json plan.out";

/// Resources that make nodes or pods in ways that a plan does not show.
const OPAQUE: [(&str, &str); 5] = [
    ("aws_launch_template", "it can change the type, labels and taints of nodes"),
    ("aws_autoscaling_group", "it can change nodes that belong to no managed node group"),
    ("aws_eks_fargate_profile", "it decides which pods get a Fargate node"),
    ("helm_release", "a plan holds no rendered chart; give the output of `helm template`"),
    ("azurerm_kubernetes_flux_configuration", "a plan does not hold what Flux will apply"),
];

/// The Kubernetes provider's own resources that affect scheduling, after `kubernetes_` and without a version.
const TYPED: [&str; 21] = [
    "deployment",
    "stateful_set",
    "daemonset",
    "daemon_set",
    "replication_controller",
    "job",
    "cron_job",
    "pod",
    "priority_class",
    "runtime_class",
    "storage_class",
    "limit_range",
    "resource_quota",
    "pod_disruption_budget",
    "horizontal_pod_autoscaler",
    "persistent_volume",
    "persistent_volume_claim",
    "namespace",
    "node_taint",
    "labels",
    "annotations",
];

#[derive(Clone, Default)]
pub struct Plan {
    pub file: Sym,
    /// Unchanged ones too, since they tell whose cluster this is. `pools_in` gives them with their sensitive labels.
    pub pools: Vec<PlannedPool>,
    pub objects: Vec<PlannedObject>,
    pub caveats: Vec<Caveat>,
}

/// The plan that a document without a `kind` is, if it is one. Terraform's other outputs are errors.
pub fn recognise(piece: &Piece, header: &Header, file: Sym) -> Result<Option<Plan>, Malformed> {
    let refuse = |what: &str| {
        Err(Malformed::at(piece.line, format!("this is {what}; give the output of `{SHOW}`")))
    };
    if header.has("@level") && header.has("@message") {
        return refuse("the log that `plan -json` prints, not the plan");
    }
    if header.has("format_version")
        && (header.has("planned_values") || header.has("resource_changes"))
    {
        let mut plan = piece.parse::<Value>().map_err(|error| {
            Malformed::at(error.line.unwrap_or(piece.line), "this Terraform plan is not valid JSON")
        })?;
        resource::mask_state(plan.pointer_mut("/prior_state/values/root_module"));
        return read(&plan, file).map(Some).map_err(|cause| Malformed::at(piece.line, cause));
    }
    let is_shown_state =
        header.has("format_version") && (header.has("values") || header.keys.len() == 1);
    if is_shown_state || (header.has("terraform_version") && header.has("resources")) {
        return refuse("a Terraform state, which proposes nothing");
    }
    Ok(None)
}

/// Why a file that starts with these bytes cannot be read, if it is a zip archive, as a saved plan is.
pub fn saved_plan(start: &[u8]) -> Option<&'static str> {
    start.starts_with(b"PK\x03\x04").then_some(
        "it is a zip archive; if it is a saved Terraform plan, give the output of `terraform show -json` on it",
    )
}

fn read(json: &Value, file: Sym) -> Result<Plan, String> {
    let major = json["format_version"].as_str().and_then(|it| it.split('.').next());
    if !matches!(major, Some("0" | "1")) {
        return Err("this plan's format_version is not below 2.0, so its meaning is unknown".into());
    }
    let changes = match &json["resource_changes"] {
        Value::Null => &[][..],
        Value::Array(changes) => changes,
        _ => return Err("this plan's resource_changes is not a list".into()),
    };
    let mut resources = Vec::new();
    for (index, change) in changes.iter().enumerate() {
        let resource =
            Resource::of(change).map_err(|it| format!("resource_changes[{index}]: {it}"))?;
        resources.extend(resource);
    }
    let mut plan = Plan { file, ..Plan::default() };
    if json["errored"] == true {
        plan.skip(&file, "planning failed, so part of the change is missing");
    } else if json["deferred_changes"].as_array().is_some_and(|it| !it.is_empty()) {
        plan.skip(&file, "it defers changes to a later plan");
    } else if json["complete"] == false {
        let message = format!("{file} is a partial plan; what it leaves out was not judged");
        plan.caveats.push(Caveat::new("partial-plan", message));
    }
    let known = resource::known_values(json, &resources);
    for resource in &resources {
        match resource.kind {
            "aws_eks_node_group" => eks::add(resource, &known, &mut plan),
            "google_container_node_pool" => gke::add_pool(resource, &known, &mut plan),
            "google_container_cluster" => gke::add_cluster(resource, &resources, &mut plan),
            "azurerm_kubernetes_cluster_node_pool" => aks::add_pool(resource, &known, &mut plan),
            "azurerm_kubernetes_cluster" => aks::add_cluster(resource, &mut plan),
            _ if resource.action == Action::Keep => {}
            "kubernetes_manifest" | "kubectl_manifest" => objects::add(resource, &mut plan),
            _ => plan.skip_if_opaque(resource),
        }
    }
    Ok(plan)
}

impl Plan {
    fn skip(&mut self, what: &str, why: &str) {
        self.caveats.push(NotJudged::new(what, why).into());
    }

    fn skip_if_opaque(&mut self, resource: &Resource) {
        if resource.changes_only(&["tags", "tags_all", "tag", "tag_specifications", "description"])
        {
            return;
        }
        // A new one does nothing until a node group names it, which that group's own entry shows.
        if resource.kind == "aws_launch_template" && resource.action == Action::Create {
            return;
        }
        let typed = resource.kind.strip_prefix("kubernetes_").unwrap_or_default();
        let typed = typed.trim_end_matches("_v1").trim_end_matches("_v2");
        let is_new_namespace = typed == "namespace" && resource.action == Action::Create;
        if let Some((_, why)) = OPAQUE.iter().find(|(kind, _)| *kind == resource.kind) {
            self.skip(resource.address, why);
        } else if TYPED.contains(&typed) && !is_new_namespace {
            let why =
                "only kubernetes_manifest and kubectl_manifest hold an object as it is applied";
            self.skip(resource.address, why);
        }
    }
}
