//! AKS node pools, and the default pool inside a cluster's resource.

use serde_json::Value;

use super::pool::Schema;
use super::resource::{Action, Known, Resource, number, text, texts};
use super::sensitive::Secret;
use super::{ClusterClues, Count, Plan, PoolSettings, Provider};
use crate::model::Sym;

const SCHEMA: Schema = Schema {
    resource_type: "azurerm_kubernetes_cluster_node_pool",
    name: "name",
    name_prefix: "name_prefix",
    labels: "node_labels",
    taints: "node_taints",
};

pub fn add_pool(resource: &Resource, all: &[Resource], known: &[Known], plan: &mut Plan) {
    let id = text(resource.identity().expose(), "kubernetes_cluster_id").unwrap_or_default();
    let after = |word: &str| {
        let mut parts = id.split('/').skip_while(|part| !part.eq_ignore_ascii_case(word));
        parts.nth(1).unwrap_or_default()
    };
    let mut clusters = known.iter().filter(|(kind, _)| *kind == "azurerm_kubernetes_cluster");
    let own = clusters.find(|(_, it)| text(it, "id").is_some_and(|it| it.eq_ignore_ascii_case(id)));
    let cluster = ClusterClues {
        scope: Secret::new(after("resourceGroups").to_owned()),
        node_group: own.and_then(|(_, it)| text(it, "node_resource_group")).map(str::to_owned),
        ..ClusterClues::new(
            Provider::Aks,
            resource,
            "kubernetes_cluster_id",
            after("managedClusters"),
        )
    };
    SCHEMA.add(resource, cluster, &|values| settings(values, "user"), all, plan);
}

pub fn add_cluster(resource: &Resource, plan: &mut Plan) {
    let values = *resource.identity().expose();
    let cluster = ClusterClues {
        scope: Secret::new(text(values, "resource_group_name").unwrap_or_default().to_owned()),
        node_group: text(values, "node_resource_group").map(str::to_owned),
        ..ClusterClues::new(
            Provider::Aks,
            resource,
            "name",
            text(values, "name").unwrap_or_default(),
        )
    };
    plan.add_cluster(resource, resource.kind, cluster.clone());
    let mut pool =
        resource.within("default_node_pool", &|side| side["default_node_pool"][0].clone());
    if pool.action == Action::Update && pool.is_unchanged() && pool.unknown.is_empty() {
        pool.action = Action::Keep;
    }
    SCHEMA.add(&pool, cluster, &|values| settings(values, "system"), &[], plan);
}

fn settings(values: &Value, usual_mode: &str) -> PoolSettings {
    let autoscaled =
        values["auto_scaling_enabled"] == true || values["enable_auto_scaling"] == true;
    let count = |attribute| number(values, attribute).map(Count::Total);
    let machine = text(values, "vm_size");
    let mut settings = PoolSettings {
        size: count("node_count"),
        min: count("min_count").filter(|_| autoscaled),
        max: count("max_count").filter(|_| autoscaled),
        autoscaled: Some(autoscaled),
        zones: texts(values, "zones").map(Sym::new).collect(),
        machine_types: machine.map(Sym::new).into_iter().collect(),
        max_pods: number(values, "max_pods").filter(|pods| *pods > 0),
        // A tenth is the eviction threshold.
        scratch: number(values, "os_disk_size_gb")
            .filter(|size| *size > 0)
            .map(|size| u64::from(size) * 1024 * 9 / 10),
        ..PoolSettings::common(values, &SCHEMA)
    };
    let mode = text(values, "mode").unwrap_or(usual_mode).to_lowercase();
    settings.label("kubernetes.azure.com/mode", &mode);
    if let Some(machine) = machine {
        settings.platform(is_arm(machine), values["os_type"] == "Windows");
    }
    if let Some(sku) = text(values, "os_sku") {
        // For Linux the label holds the family alone, whichever release is pinned.
        let family =
            if sku.starts_with("Windows") { sku } else { sku.trim_end_matches(char::is_numeric) };
        settings.label("kubernetes.azure.com/os-sku", family);
    }
    if let Some(disk) = text(values, "os_disk_type") {
        settings.label("kubernetes.azure.com/storageprofile", &disk.to_lowercase());
    }
    if values["fips_enabled"] == true {
        settings.label("kubernetes.azure.com/fips_enabled", "true");
    }
    if values["priority"] == "Spot" {
        settings.label("kubernetes.azure.com/scalesetpriority", "spot");
        settings.taint("kubernetes.azure.com/scalesetpriority", "spot");
    }
    if values["only_critical_addons_enabled"] == true {
        settings.taint("CriticalAddonsOnly", "true");
    }
    settings
}

/// Arm sizes have a `p` among the letters after their number of cores, as `Standard_D4ps_v5` does.
fn is_arm(size: &str) -> bool {
    let series = size.split('_').nth(1).unwrap_or_default();
    series.chars().skip_while(|letter| !letter.is_ascii_digit()).any(|letter| letter == 'p')
}
