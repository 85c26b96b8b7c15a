//! Two versions of an eksctl ClusterConfig, as the plan that leads from one to the other.

use itertools::Itertools;
use serde_json::{Value, json};

use super::pool::Schema;
use super::resource::{Resource, list, number, text, texts};
use super::{ClusterClues, Count, Plan, PoolSettings, Provider, eks};
use crate::model::Sym;

/// The lists of a ClusterConfig that hold node groups.
pub const GROUP_LISTS: [&str; 2] = ["managedNodeGroups", "nodeGroups"];

const SCHEMA: Schema = Schema {
    resource_type: "eksctl_node_group",
    name: "name",
    name_prefix: "",
    labels: "labels",
    taints: "taints",
};

/// Either side may be null. `what` names the ClusterConfig in messages.
pub fn plan_between(before: &Value, after: &Value, what: &str, file: Sym) -> Plan {
    let mut plan = Plan { file, ..Plan::default() };
    let config = Resource::between(what, "ClusterConfig", before.clone(), after.clone());
    let name = text(config.values(), "metadata.name").unwrap_or_default();
    let cluster = ClusterClues {
        location: text(config.values(), "metadata.region").map(str::to_owned),
        ..ClusterClues::new(Provider::Eks, &config, "metadata.name", name)
    };
    plan.add_cluster(&config, "eksctl_cluster", cluster.clone());

    let names = groups(before).chain(groups(after)).filter_map(|group| text(group, "name"));
    let names = names.unique().collect_vec();
    let addresses = names.iter().map(|name| format!("node group {name} of {file}")).collect_vec();
    let resources = names.iter().zip(&addresses).map(|(name, address)| {
        let [before, after] = [before, after].map(|config| {
            groups(config).find(|group| group["name"] == *name).map(with_listed_taints)
        });
        Resource::between(
            address,
            "nodeGroup",
            before.unwrap_or_default(),
            after.unwrap_or_default(),
        )
    });
    let resources = resources.collect_vec();
    for resource in &resources {
        SCHEMA.add(resource, cluster.clone(), &settings, &resources, &mut plan);
    }
    plan.mark_new_clusters();
    plan
}

fn groups(config: &Value) -> impl Iterator<Item = &Value> {
    GROUP_LISTS.iter().flat_map(|key| list(&config[key]))
}

/// Taints may also be written as a map, of `KEY: VALUE:EFFECT`.
fn with_listed_taints(group: &Value) -> Value {
    let mut group = group.clone();
    if let Some(taints) = group["taints"].as_object() {
        let listed = taints.iter().map(|(key, rest)| {
            let rest = rest.as_str().unwrap_or_default();
            json!(format!("{key}={}{rest}", if rest.contains(':') { "" } else { ":" }))
        });
        group["taints"] = listed.collect();
    }
    group
}

fn settings(values: &Value) -> PoolSettings {
    let [desired, min, max] =
        ["desiredCapacity", "minSize", "maxSize"].map(|it| number(values, it));
    // eksctl fills in each size that is left out from the others.
    let desired = desired.or(min).unwrap_or(max.map_or(2, |max| max.min(2)));
    let types =
        texts(values, "instanceTypes").chain(texts(values, "instancesDistribution.instanceTypes"));
    let mut settings = PoolSettings {
        size: Some(Count::Total(desired)),
        min: Some(Count::Total(min.unwrap_or(desired))),
        max: Some(Count::Total(max.unwrap_or(desired))),
        zones: texts(values, "availabilityZones").map(Sym::new).collect(),
        machine_types: types.chain(text(values, "instanceType")).map(Sym::new).collect(),
        launches_any_type: values["spot"] == true || !values["instancesDistribution"].is_null(),
        max_pods: number(values, "maxPodsPerNode").filter(|pods| *pods > 0),
        scratch: Some(eks::scratch(number(values, "volumeSize").unwrap_or(80))),
        ..PoolSettings::common(values, &SCHEMA)
    };
    let capacity = if values["spot"] == true { "SPOT" } else { "ON_DEMAND" };
    settings.label("eks.amazonaws.com/capacityType", capacity);
    eks::add_architecture(&mut settings);
    settings
}
