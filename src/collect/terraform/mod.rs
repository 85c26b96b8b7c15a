//! Terraform and OpenTofu plans, as `show -json` prints them.
//!
//! A plan holds secrets in clear text. What it marks sensitive is masked before it is read (`sensitive`), only the
//! attributes that decide scheduling leave this module, and no error quotes a value.

mod aks;
mod attributes;
mod eks;
pub mod eksctl;
mod gke;
mod launch_template;
mod objects;
mod others;
mod pool;
mod resource;
mod sensitive;
mod stand_ins;

use itertools::Itertools;
use serde_json::Value;

pub use pool::{ClusterClues, Count, PlannedPool, PoolSettings, Provider};
use resource::{Action, Resource};
pub use sensitive::MASK;

use crate::format::{Header, Malformed, Piece};
use crate::model::{Caveat, EditClass, NotJudged, Sym};
use crate::policy::Attributes;
use attributes::Edits;
pub use objects::PlannedObject;

const SHOW: &str = "terraform plan -out plan.out && terraform show -json plan.out";

#[derive(Clone, Default)]
pub struct Plan {
    pub file: Sym,
    /// Unchanged ones too, since they tell whose cluster this is. `pools_in` gives them with their sensitive labels.
    pub pools: Vec<PlannedPool>,
    pub objects: Vec<PlannedObject>,
    /// Each edited resource but those of `objects`, once.
    pub edits: Vec<PlannedEdit>,
    pub caveats: Vec<Caveat>,
    /// The addresses of the launch templates that node groups name.
    used_templates: Vec<Sym>,
    /// The clusters that it creates.
    new_clusters: Vec<ClusterClues>,
}

/// A resource's entry in the ledger.
#[derive(Clone)]
pub struct PlannedEdit {
    pub address: Sym,
    pub kind: Sym,
    pub standing: Standing,
}

/// The class of an edit, as far as the plan alone tells. Each text says why it is not judged.
#[derive(Clone)]
pub enum Standing {
    Entered(EditClass),
    NotJudged(String),
    /// Irrelevant if every node belongs to a pool of the same plan.
    UnlessNodesAreInItsPools(String),
    /// Irrelevant if every node belongs to a pool that the cloud manages.
    UnlessNodesAreManaged(String),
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
    // Groups come first, since a launch template is judged with the group that uses it.
    for resource in resources.iter().sorted_by_key(|it| it.kind == launch_template::TYPE) {
        let (all, plan) = (&resources[..], &mut plan);
        match resource.kind {
            "aws_eks_node_group" => eks::add_group(resource, all, &known, plan),
            "google_container_node_pool" => gke::add_pool(resource, all, &known, plan),
            "azurerm_kubernetes_cluster_node_pool" => aks::add_pool(resource, all, &known, plan),
            _ if resource.is_leftover => {}
            "aws_eks_cluster" => eks::add_cluster(resource, plan),
            "google_container_cluster" => gke::add_cluster(resource, all, plan),
            "azurerm_kubernetes_cluster" => aks::add_cluster(resource, plan),
            _ if resource.action == Action::Keep => {}
            _ if plan.used_templates.contains(&resource.address.into()) => {
                plan.enter(resource, false)
            }
            "aws_eks_addon" | "aws_eks_fargate_profile" => eks::add_extension(resource, plan),
            _ => match objects::attribute_with_manifest(resource) {
                Some(attribute) => objects::add(resource, attribute, plan),
                None => others::add(resource, all, plan),
            },
        }
    }
    plan.mark_new_clusters();
    Ok(plan)
}

impl Plan {
    fn skip(&mut self, what: &str, why: &str) {
        self.caveats.push(NotJudged::new(what, why).into());
    }

    /// Enters a resource whose attributes are read. A cluster shares its entry with the pools inside it.
    fn enter(&mut self, resource: &Resource, is_judged: bool) {
        let standing =
            Standing::Entered(if is_judged { EditClass::Judged } else { EditClass::Irrelevant });
        match self.edits.iter_mut().find(|edit| edit.address == resource.address) {
            _ if resource.action == Action::Keep => {}
            None => self.edits.push(PlannedEdit::of(resource, standing)),
            Some(edit) if is_judged => edit.standing = standing,
            Some(_) => {}
        }
    }

    /// Adds something other than a pool that belongs to a cluster. Its gaps count only if that is the audited one.
    fn add_concern(
        &mut self,
        resource: &Resource,
        cluster: ClusterClues,
        gaps: Vec<String>,
        is_judged: bool,
    ) {
        self.enter(resource, is_judged);
        if !gaps.is_empty() {
            self.pools.push(PlannedPool { gaps, ..PlannedPool::new(resource, cluster) });
        }
    }

    /// Accounts for a cluster's own attributes. `resource_type` names their lists in policies/terraform.yaml.
    fn add_cluster(&mut self, resource: &Resource, resource_type: &str, cluster: ClusterClues) {
        let edits = Edits::of(resource, Attributes::of(resource_type), &[]);
        let gaps = match resource.action {
            Action::Create => {
                self.new_clusters.push(cluster);
                return self.enter(resource, false);
            }
            Action::Delete => vec!["the change destroys the whole cluster".to_owned()],
            Action::Replace | Action::ReplaceWithGap => {
                vec!["the change replaces the whole cluster".to_owned()]
            }
            Action::Update | Action::Keep => edits.gaps(resource),
        };
        self.add_concern(resource, cluster, gaps, !edits.is_empty());
    }

    /// A pool that is created in a cluster that is created too cannot be one of the audited cluster.
    fn mark_new_clusters(&mut self) {
        for pool in self.pools.iter_mut().filter(|pool| pool.before.is_none()) {
            let own = &mut pool.cluster;
            let is_its = |new: &ClusterClues| {
                new.provider == own.provider && new.name.expose() == own.name.expose()
            };
            own.is_new = self.new_clusters.iter().any(is_its);
        }
    }
}

impl PlannedEdit {
    fn of(resource: &Resource, standing: Standing) -> Self {
        Self { address: resource.address.into(), kind: resource.kind.into(), standing }
    }
}
