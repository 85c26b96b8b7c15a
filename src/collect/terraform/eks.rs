//! EKS managed node groups.

use std::collections::BTreeSet;

use serde_json::Value;

use super::pool::Schema;
use super::resource::{Known, Resource, number, text, texts};
use super::{ClusterClues, Count, Plan, PoolSettings, Provider};
use crate::model::Sym;

const SCHEMA: Schema = Schema {
    name: "node_group_name",
    name_prefix: "node_group_name_prefix",
    labels: "labels",
    taints: "taint",
    others: &["scaling_config", "subnet_ids", "instance_types", "ami_type", "capacity_type"],
    computed: &["instance_types", "ami_type", "capacity_type"],
    renewing: &["version", "release_version", "launch_template.version"],
    opaque: &[],
};

pub fn add(resource: &Resource, known: &[Known], plan: &mut Plan) {
    let values = *resource.identity().expose();
    let name = text(values, "cluster_name").unwrap_or_default();
    let region = text(values, "arn").and_then(|arn| arn.split(':').nth(3));
    let cluster = ClusterClues {
        location: region.or(text(values, "region")).map(str::to_owned),
        ..ClusterClues::new(Provider::Eks, resource, "cluster_name", name)
    };
    SCHEMA.add(resource, cluster, &|values| settings(values, known), plan);

    let Some(pool) = plan.pools.last_mut() else { return };
    let Some(after) = &pool.after else { return };
    let subnets = |side| texts(side, "subnet_ids").collect::<BTreeSet<_>>();
    let moves = subnets(&resource.before) != subnets(&resource.after);
    if moves && after.zones.is_empty() && pool.before.is_some() {
        pool.gaps.push("the plan does not hold the zones of its new subnets".to_owned());
    }
    let templates = ["launch_template.id", "launch_template.name"];
    if pool.before.is_some() && templates.iter().any(|it| resource.changes(it)) {
        pool.gaps
            .push("the plan does not show what its launch template does to its nodes".to_owned());
    }
}

fn settings(values: &Value, known: &[Known]) -> PoolSettings {
    let count = |attribute| number(values, attribute).map(Count::Total);
    let zones: Option<_> = texts(values, "subnet_ids").map(|id| zone_of(id, known)).collect();
    let mut settings = PoolSettings {
        size: count("scaling_config.desired_size"),
        min: count("scaling_config.min_size"),
        max: count("scaling_config.max_size"),
        zones: zones.unwrap_or_default(),
        machine_types: texts(values, "instance_types").map(Sym::new).collect(),
        ..PoolSettings::common(values, &SCHEMA)
    };
    let capacity = text(values, "capacity_type").unwrap_or("ON_DEMAND");
    settings.label("eks.amazonaws.com/capacityType", capacity);
    if let Some(image) = text(values, "ami_type").filter(|image| *image != "CUSTOM") {
        settings.platform(image.contains("ARM_64"), image.starts_with("WINDOWS_"));
    }
    settings
}

fn zone_of(subnet: &str, known: &[Known]) -> Option<Sym> {
    let mut subnets = known.iter().filter(|(kind, _)| *kind == "aws_subnet");
    let (_, values) = subnets.find(|(_, values)| values["id"] == subnet)?;
    text(values, "availability_zone").map(Sym::new)
}
