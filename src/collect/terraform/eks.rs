//! EKS managed node groups.

use std::collections::BTreeSet;

use serde_json::Value;

use super::pool::Schema;
use super::resource::{Known, Resource, number, text, texts};
use super::{ClusterClues, Count, Plan, PoolSettings, Provider, launch_template, others};
use crate::model::Sym;
use crate::policy::Attributes;

const SCHEMA: Schema = Schema {
    resource_type: "aws_eks_node_group",
    name: "node_group_name",
    name_prefix: "node_group_name_prefix",
    labels: "labels",
    taints: "taint",
};

pub fn add_group(resource: &Resource, all: &[Resource], known: &[Known], plan: &mut Plan) {
    let (cluster, mut resource) = (clues(resource, "cluster_name"), resource.clone());
    let template = launch_template::fold_into(&mut resource, &cluster, all, plan);
    SCHEMA.add(&resource, cluster, &|values| settings(values, known), all, plan);

    let Some(pool) = plan.pools.last_mut() else { return };
    pool.replaces_nodes |= template.renews_nodes;
    pool.gaps.extend(template.gap);
    pool.unmodelled = pool.unmodelled.take().or(template.unmodelled);
    let (Some(_), Some(after)) = (&pool.before, &pool.after) else { return };
    let subnets = |side| texts(side, "subnet_ids").collect::<BTreeSet<_>>();
    if subnets(&resource.before) != subnets(&resource.after) && after.zones.is_empty() {
        pool.gaps.push("the plan does not hold the zones of its new subnets".to_owned());
    }
    if resource.changes("ami_type") && resource.after["ami_type"] == "CUSTOM" {
        pool.gaps.push("the plan does not show what its own image does to its nodes".to_owned());
    }
}

pub fn add_cluster(resource: &Resource, plan: &mut Plan) {
    plan.add_cluster(resource, resource.kind, clues(resource, "name"));
}

/// An add-on or a Fargate profile.
pub fn add_extension(resource: &Resource, plan: &mut Plan) {
    let why = Attributes::of(resource.kind).why.as_deref().unwrap_or_default();
    let gaps = others::why_not_judged(resource, why).into_iter().collect();
    plan.add_concern(resource, clues(resource, "cluster_name"), gaps, false);
}

/// `attribute` holds the cluster's name.
fn clues(resource: &Resource, attribute: &str) -> ClusterClues {
    let values = *resource.identity().expose();
    let region = text(values, "arn").and_then(|arn| arn.split(':').nth(3));
    let name = text(values, attribute).unwrap_or_default();
    ClusterClues {
        location: region.or(text(values, "region")).map(str::to_owned),
        ..ClusterClues::new(Provider::Eks, resource, attribute, name)
    }
}

fn settings(values: &Value, known: &[Known]) -> PoolSettings {
    let count = |attribute| number(values, attribute).map(Count::Total);
    let capacity = text(values, "capacity_type").unwrap_or("ON_DEMAND");
    let zones: Option<_> = texts(values, "subnet_ids").map(|id| zone_of(id, known)).collect();
    let mut settings = PoolSettings {
        size: count("scaling_config.desired_size"),
        min: count("scaling_config.min_size"),
        max: count("scaling_config.max_size"),
        zones: zones.unwrap_or_default(),
        machine_types: texts(values, "instance_types").map(Sym::new).collect(),
        launches_any_type: capacity == "SPOT",
        scratch: number(values, "disk_size").filter(|size| *size > 0).map(scratch),
        ..PoolSettings::common(values, &SCHEMA)
    };
    settings.label("eks.amazonaws.com/capacityType", capacity);
    if let Some(image) = text(values, "ami_type").filter(|image| *image != "CUSTOM") {
        settings.platform(image.contains("ARM_64"), image.starts_with("WINDOWS_"));
        let drivers = [
            ("NVIDIA", "nvidia.com/"),
            ("_GPU", "nvidia.com/"),
            ("NEURON", "aws.amazon.com/neuron"),
        ];
        settings.driver =
            drivers.iter().find(|(word, _)| image.contains(word)).map(|(_, driver)| *driver);
    }
    settings
}

/// The MiB that a disk of so many GiB leaves to pods: a tenth is the eviction threshold, and 1 GiB is reserved.
pub(super) fn scratch(disk: u32) -> u64 {
    (u64::from(disk) * 1024 * 9 / 10).saturating_sub(1024)
}

/// Where no image says it. Graviton's families have a `g` after their generation, as `m7g` and `c6gn` do.
pub(super) fn add_architecture(settings: &mut PoolSettings) {
    let Some((family, _)) =
        settings.machine_types.first().and_then(|name| name.as_str().split_once('.'))
    else {
        return;
    };
    let features =
        family.trim_start_matches(char::is_alphabetic).trim_start_matches(char::is_numeric);
    let is_arm = features.starts_with('g') || family == "a1";
    settings.label("kubernetes.io/arch", if is_arm { "arm64" } else { "amd64" });
}

fn zone_of(subnet: &str, known: &[Known]) -> Option<Sym> {
    let mut subnets = known.iter().filter(|(kind, _)| *kind == "aws_subnet");
    let (_, values) = subnets.find(|(_, values)| values["id"] == subnet)?;
    text(values, "availability_zone").map(Sym::new)
}
