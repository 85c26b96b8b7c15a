//! GKE node pools, by themselves and inside their cluster's resource.

use itertools::Itertools;
use serde_json::{Value, json};

use super::pool::Schema;
use super::resource::{Action, Known, Resource, at, list, number, text, texts};
use super::sensitive::Secret;
use super::{ClusterClues, Count, Plan, PoolSettings, Provider};
use crate::model::Sym;

const DEFAULT_POOL: &str = "default-pool";
const ARM_FAMILIES: [&str; 3] = ["t2a", "c4a", "n4a"];

const SCHEMA: Schema = Schema {
    name: "name",
    name_prefix: "name_prefix",
    labels: "node_config.labels",
    taints: "node_config.taint",
    others: &[
        "node_count",
        "initial_node_count",
        "autoscaling.min_node_count",
        "autoscaling.max_node_count",
        "autoscaling.total_min_node_count",
        "autoscaling.total_max_node_count",
        "node_locations",
        "max_pods_per_node",
        "node_config.machine_type",
        "node_config.spot",
        "node_config.preemptible",
        "node_config.guest_accelerator",
    ],
    computed: &[
        "node_count",
        "initial_node_count",
        "node_locations",
        "max_pods_per_node",
        "node_config.labels",
        "node_config.taint",
        "node_config.machine_type",
        "node_config.spot",
        "node_config.preemptible",
        "node_config.guest_accelerator",
    ],
    renewing: &[
        "version",
        "node_config.machine_type",
        "node_config.image_type",
        "node_config.disk_size_gb",
        "node_config.disk_type",
    ],
    opaque: &[],
};

pub fn add_pool(resource: &Resource, known: &[Known], plan: &mut Plan) {
    let cluster = clues(resource, "cluster");
    let mut clusters = known.iter().filter(|(kind, _)| *kind == "google_container_cluster");
    let own = clusters.find(|(_, values)| values["name"] == cluster.name.expose().as_str());
    let zones = own.map(|(_, values)| texts(values, "node_locations").collect_vec());
    add(resource, cluster, &zones.unwrap_or_default(), plan);
}

/// Its `node_pool` also mirrors the pools that have a resource of their own, as they were. That resource wins.
pub fn add_cluster(resource: &Resource, all: &[Resource], plan: &mut Plan) {
    let cluster = clues(resource, "name");
    let has_own_resource = |name: &str| {
        let mut pools = all.iter().filter(|it| it.kind == "google_container_node_pool");
        pools.any(|pool| {
            pool.identity().expose()["name"] == name
                && clues(pool, "cluster").name.expose() == cluster.name.expose()
        })
    };
    let names = resource.clear.expose().iter().flat_map(|side| list(&side["node_pool"]));
    let mut names = names.filter_map(|pool| text(pool, "name")).unique().collect_vec();
    let has_default_pool = names.is_empty() || names.contains(&DEFAULT_POOL);
    let zones = texts(resource.values(), "node_locations").collect_vec();

    if has_default_pool
        && resource.changes("node_config")
        && resource.values()["remove_default_node_pool"] != true
    {
        let pool = resource.reshaped(&|side| match side {
            Value::Null => Value::Null,
            _ => json!({
                "name": DEFAULT_POOL,
                "node_config": side["node_config"],
                "initial_node_count": side["initial_node_count"],
            }),
        });
        add(&pool, cluster.clone(), &zones, plan);
        names.retain(|name| *name != DEFAULT_POOL);
    }
    for name in names.into_iter().filter(|name| !has_own_resource(name)) {
        let mut inline = resource.within("node_pool", &|side| {
            let pool = list(&side["node_pool"]).iter().find(|pool| pool["name"] == name);
            pool.cloned().unwrap_or_default()
        });
        if inline.action == Action::Update && inline.is_unchanged() {
            inline.action = Action::Keep;
        }
        add(&inline, cluster.clone(), &zones, plan);
    }
}

fn add(resource: &Resource, cluster: ClusterClues, cluster_zones: &[&str], plan: &mut Plan) {
    let groups = texts(&resource.before, "instance_group_urls");
    let stems = groups.filter_map(|url| url.rsplit('/').next()?.strip_suffix("grp"));
    let cluster = ClusterClues { node_stems: stems.map(str::to_owned).collect(), ..cluster };
    let mut resource = resource.clone();
    // A new pool starts at its initial size, whatever the old one had grown to.
    if resource.is_unknown("node_count") && resource.is_replaced() {
        resource.unset("node_count");
    }
    SCHEMA.add(&resource, cluster, &|values| settings(values, cluster_zones), plan);
}

/// The cluster is a name, or a whole id: `projects/P/locations/L/clusters/NAME`.
fn clues(resource: &Resource, attribute: &str) -> ClusterClues {
    let values = *resource.identity().expose();
    let (name, location, project) =
        match text(values, attribute).unwrap_or_default().split('/').collect_vec()[..] {
            [.., project, _, location, _, name] => (name, Some(location), Some(project)),
            [.., name] => (name, text(values, "location"), text(values, "project")),
            [] => ("", None, None),
        };
    ClusterClues {
        scope: Secret::new(project.unwrap_or_default().to_owned()),
        location: location.map(str::to_owned),
        ..ClusterClues::new(Provider::Gke, resource, attribute, name)
    }
}

fn settings(values: &Value, cluster_zones: &[&str]) -> PoolSettings {
    let per_zone = |attribute| number(values, attribute).map(Count::PerZone);
    let total = |attribute| number(values, attribute).map(Count::Total);
    let (min, max) = match total("autoscaling.total_max_node_count") {
        Some(Count::Total(0)) | None => {
            (per_zone("autoscaling.min_node_count"), per_zone("autoscaling.max_node_count"))
        }
        max => (total("autoscaling.total_min_node_count"), max),
    };
    let mut zones = texts(values, "node_locations").collect_vec();
    if zones.is_empty() {
        zones.extend(cluster_zones);
    }
    let machine = text(values, "node_config.machine_type");
    let mut settings = PoolSettings {
        size: per_zone("node_count").or(per_zone("initial_node_count")),
        min,
        max,
        autoscaled: Some(max.is_some()),
        zones: zones.into_iter().map(Sym::new).collect(),
        machine_types: machine.map(Sym::new).into_iter().collect(),
        max_pods: number(values, "max_pods_per_node").filter(|pods| *pods > 0),
        gpus: number(values, "node_config.guest_accelerator.count").filter(|gpus| *gpus > 0),
        ..PoolSettings::common(values, &SCHEMA)
    };
    add_what_gke_adds(&mut settings, values, machine);
    settings
}

fn add_what_gke_adds(settings: &mut PoolSettings, values: &Value, machine: Option<&str>) {
    if let Some(family) = machine.and_then(|machine| machine.split('-').next()) {
        let image = text(values, "node_config.image_type").unwrap_or_default();
        let is_arm = ARM_FAMILIES.contains(&family);
        settings.label("cloud.google.com/machine-family", family);
        settings.platform(is_arm, image.to_uppercase().starts_with("WINDOWS"));
        if is_arm && at(values, "node_config.taint_config.architecture_taint_behavior") != "NONE" {
            settings.taint("kubernetes.io/arch", "arm64");
        }
    }
    for sort in ["spot", "preemptible"] {
        if at(values, &format!("node_config.{sort}")) == true {
            settings.label(&format!("cloud.google.com/gke-{sort}"), "true");
        }
    }
    if let Some(model) = text(values, "node_config.guest_accelerator.type")
        && settings.gpus.is_some()
    {
        settings.label("cloud.google.com/gke-accelerator", model);
        settings.taint("nvidia.com/gpu", "present");
    }
    let sandbox = ["sandbox_type", "type"].map(|it| format!("node_config.sandbox_config.{it}"));
    if sandbox.iter().any(|attribute| text(values, attribute).is_some()) {
        settings.label("sandbox.gke.io/runtime", "gvisor");
        settings.taint("sandbox.gke.io/runtime", "gvisor");
    }
}
