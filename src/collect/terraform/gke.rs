//! GKE node pools, by themselves and inside their cluster's resource.

use itertools::Itertools;
use serde_json::{Value, json};

use super::pool::Schema;
use super::resource::{Action, Known, Resource, at, list, number, text, texts};
use super::sensitive::Secret;
use super::{ClusterClues, Count, Plan, PoolSettings, Provider};
use crate::model::Sym;

const CLUSTER: &str = "google_container_cluster";
const ZONES: &str = "node_locations";
const DEFAULT_POOL: &str = "default-pool";
const ARM_FAMILIES: [&str; 3] = ["t2a", "c4a", "n4a"];

const SCHEMA: Schema = Schema {
    resource_type: "google_container_node_pool",
    name: "name",
    name_prefix: "name_prefix",
    labels: "node_config.labels",
    taints: "node_config.taint",
};

pub fn add_pool(resource: &Resource, all: &[Resource], known: &[Known], plan: &mut Plan) {
    let cluster = clues(resource, "cluster");
    let is_its = |kind: &str, values: &Value| {
        kind == CLUSTER && values["name"] == cluster.name.expose().as_str()
    };
    let own = known.iter().find(|(kind, values)| is_its(kind, values));
    let zones = own.map(|(_, values)| texts(values, ZONES).collect_vec());
    let planned = all.iter().find(|it| is_its(it.kind, it.identity().expose()));
    let pool = planned.map_or_else(|| resource.clone(), |planned| moved_with(planned, resource));
    add(&pool, cluster.clone(), &zones.unwrap_or_default(), all, plan);
}

/// When a cluster's zones are edited, GKE gives them to every pool, and the plan shows no change in the pools.
fn moved_with<'a>(cluster: &Resource<'a>, pool: &Resource<'a>) -> Resource<'a> {
    let mut pool = pool.clone();
    let stays = matches!(pool.action, Action::Keep | Action::Update) && !pool.changes(ZONES);
    if cluster.action != Action::Update || !cluster.changes(ZONES) || !stays {
        return pool;
    }
    // A zonal cluster's own zone is not on its list.
    let home = text(cluster.values(), "location").filter(|place| place.matches('-').count() == 2);
    let [before, after] = [&cluster.before, &cluster.after]
        .map(|side| texts(side, ZONES).chain(home).unique().collect::<Value>());
    let has_own = texts(&pool.before, ZONES).next().is_some();
    pool.set(ZONES, [(!has_own).then_some(before), Some(after)]);
    if pool.action == Action::Keep {
        (pool.action, pool.address) = (Action::Update, cluster.address);
    }
    pool
}

/// Its `node_pool` also mirrors the pools that have a resource of their own, as they were. That resource wins.
pub fn add_cluster(resource: &Resource, all: &[Resource], plan: &mut Plan) {
    let cluster = clues(resource, "name");
    let is_its_pool = |pool: &Resource| {
        pool.kind == SCHEMA.resource_type
            && clues(pool, "cluster").name.expose() == cluster.name.expose()
    };
    let has_own_resource =
        |name: &str| all.iter().any(|it| is_its_pool(it) && it.identity().expose()["name"] == name);
    let names = resource.clear.expose().iter().flat_map(|side| list(&side["node_pool"]));
    let mut names = names.filter_map(|pool| text(pool, "name")).unique().collect_vec();
    let has_default_pool = names.is_empty() || names.contains(&DEFAULT_POOL);
    let zones = texts(resource.values(), ZONES).collect_vec();
    plan.add_cluster(resource, CLUSTER, cluster.clone());
    if resource.action == Action::Update
        && resource.changes(ZONES)
        && names.is_empty()
        && !all.iter().any(is_its_pool)
    {
        let gap = "its zones change, and the plan does not hold its pools".to_owned();
        plan.add_concern(resource, cluster.clone(), vec![gap], true);
    }

    let removes_default_pool = resource.action == Action::Update
        && resource.changes("remove_default_node_pool")
        && resource.after["remove_default_node_pool"] == true;
    if removes_default_pool {
        let pool = Resource::between(
            resource.address,
            CLUSTER,
            json!({"name": DEFAULT_POOL}),
            Value::Null,
        );
        add(&Resource { is_leftover: true, ..pool }, cluster.clone(), &zones, &[], plan);
        names.retain(|name| *name != DEFAULT_POOL);
    } else if has_default_pool
        && resource.changes("node_config")
        && resource.values()["remove_default_node_pool"] != true
    {
        let mut pool = resource.reshaped(&|side| match side {
            Value::Null => Value::Null,
            _ => json!({
                "name": DEFAULT_POOL,
                "node_config": side["node_config"],
                "initial_node_count": side["initial_node_count"],
            }),
        });
        let is_its =
            |path: &String| path.starts_with("node_config") || path == "initial_node_count";
        pool.unknown.retain(is_its);
        add(&moved_with(resource, &pool), cluster.clone(), &zones, &[], plan);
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
        add(&moved_with(resource, &inline), cluster.clone(), &zones, &[], plan);
    }
}

fn add(
    resource: &Resource,
    cluster: ClusterClues,
    cluster_zones: &[&str],
    all: &[Resource],
    plan: &mut Plan,
) {
    let groups = texts(&resource.before, "instance_group_urls");
    let stems = groups.filter_map(|url| url.rsplit('/').next()?.strip_suffix("grp"));
    let cluster = ClusterClues { node_stems: stems.map(str::to_owned).collect(), ..cluster };
    let mut resource = resource.clone();
    // A new pool starts at its initial size, whatever the old one had grown to.
    if resource.is_unknown("node_count") && resource.is_replaced() {
        resource.unset("node_count");
    }
    SCHEMA.add(&resource, cluster, &|values| settings(values, cluster_zones), all, plan);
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
    let mut zones = texts(values, ZONES).collect_vec();
    if zones.is_empty() {
        zones.extend(cluster_zones);
    }
    let machine = text(values, "node_config.machine_type");
    let gpus = number(values, "node_config.guest_accelerator.count").filter(|gpus| *gpus > 0);
    let mut settings = PoolSettings {
        size: per_zone("node_count").or(per_zone("initial_node_count")),
        min,
        max,
        autoscaled: Some(max.is_some()),
        zones: zones.into_iter().map(Sym::new).collect(),
        machine_types: machine.map(Sym::new).into_iter().collect(),
        max_pods: number(values, "max_pods_per_node").filter(|pods| *pods > 0),
        gpus: gpus.map(|gpus| gpus.saturating_mul(sharers(values).unwrap_or(1))),
        scratch: scratch(values),
        ..PoolSettings::common(values, &SCHEMA)
    };
    add_what_gke_adds(&mut settings, values, machine);
    settings
}

/// How many pods can use one GPU, if it is shared.
fn sharers(values: &Value) -> Option<u32> {
    number(values, "node_config.guest_accelerator.gpu_sharing_config.max_shared_clients_per_gpu")
        .filter(|it| *it > 0)
}

/// The MiB left to pods, of the local SSDs that hold ephemeral storage or else of the boot disk. A tenth is the
/// eviction threshold, and GKE reserves the rest.
fn scratch(values: &Value) -> Option<u64> {
    let amount = |attribute: &str| {
        number(values, &format!("node_config.{attribute}")).filter(|it| *it > 0).map(u64::from)
    };
    let (size, reserved) = match amount("ephemeral_storage_local_ssd_config.local_ssd_count") {
        Some(disks) => (disks * 375 * 1024, (25 + 25 * disks.min(3)) * 1024),
        None => {
            // The provider mirrors one attribute in the other, and only the edited one is right in a plan.
            let sizes = [amount("disk_size_gb"), amount("boot_disk.size_gb")];
            let size = sizes.into_iter().flatten().min()? * 1024;
            (size, (size / 2).min(size * 35 / 100 + 6 * 1024).min(100 * 1024))
        }
    };
    Some((size * 9 / 10).saturating_sub(reserved))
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
    let sort = ["spot", "preemptible"]
        .into_iter()
        .find(|sort| at(values, &format!("node_config.{sort}")) == true);
    settings.label("cloud.google.com/gke-provisioning", sort.unwrap_or("standard"));
    if let Some(sort) = sort {
        settings.label(&format!("cloud.google.com/gke-{sort}"), "true");
    }
    if let Some(image) = text(values, "node_config.image_type").map(str::to_lowercase) {
        settings
            .label("cloud.google.com/gke-os-distribution", image.trim_end_matches("_containerd"));
    }
    if let Some(disk) =
        text(values, "node_config.disk_type").or(text(values, "node_config.boot_disk.disk_type"))
    {
        settings.label("cloud.google.com/gke-boot-disk", disk);
    }
    for (block, label) in [
        ("", "local-ssd"),
        ("local_nvme_ssd_block_config.", "local-nvme-ssd"),
        ("ephemeral_storage_local_ssd_config.", "ephemeral-storage-local-ssd"),
    ] {
        if number(values, &format!("node_config.{block}local_ssd_count"))
            .is_some_and(|disks| disks > 0)
        {
            settings.label(&format!("cloud.google.com/gke-{label}"), "true");
        }
    }
    if let Some(sharers) = sharers(values) {
        let strategy =
            text(values, "node_config.guest_accelerator.gpu_sharing_config.gpu_sharing_strategy");
        let strategy = strategy.unwrap_or("TIME_SHARING").to_lowercase().replace('_', "-");
        settings.label("cloud.google.com/gke-gpu-sharing-strategy", &strategy);
        settings.label("cloud.google.com/gke-max-shared-clients-per-gpu", &sharers.to_string());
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
