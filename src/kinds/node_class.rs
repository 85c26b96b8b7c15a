//! The NodeClasses of Karpenter's providers: AWS, Azure and EKS Auto Mode. No two give one field different
//! meanings, so one struct reads them all.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::Deserialize;
use serde_json::{Value, json};

use super::api::node_group::why_not_ready;
use super::api::{Condition, Metadata, api_structs, non_empty};
use super::field::member;
use super::manifest::or_null;
use super::node_pool::{manifest_with_readiness, readiness};
use super::table::kept_in;
use super::{FieldOf, Place, Repair, Role, Stored};
use crate::model::{self, Labels, Quantity, Resources, Sym, node_labels};

api_structs! {
    struct NodeClass {
        metadata: Metadata,
        spec: Spec,
        status: Status,
    }

    struct Spec {
        subnet_selector_terms: Option<Vec<SubnetTerm>>,
        ami_family: Sym,
        ami_selector_terms: Vec<ImageTerm>,
        kubelet: Kubelet,
        block_device_mappings: Vec<Device>,
        instance_store_policy: Sym,
        image_family: Sym,
        max_pods: Option<u32>,
        #[serde(rename = "osDiskSizeGB")]
        os_disk_size: Option<u32>,
        ephemeral_storage: EphemeralStorage,
    }

    struct SubnetTerm {
        id: Sym,
        tags: Labels,
    }

    struct ImageTerm {
        alias: Sym,
    }

    struct Kubelet {
        max_pods: Option<u32>,
        pods_per_core: Option<u32>,
        kube_reserved: Resources,
        system_reserved: Resources,
        eviction_hard: Labels,
    }

    struct Device {
        device_name: Sym,
        root_volume: bool,
        ebs: Ebs,
    }

    struct Ebs {
        volume_size: Option<Quantity>,
    }

    struct EphemeralStorage {
        size: Option<Quantity>,
    }

    struct Status {
        conditions: Vec<Condition>,
        subnets: Vec<Subnet>,
        amis: Vec<Image>,
    }

    struct Subnet {
        id: Sym,
        zone: Sym,
        #[serde(rename = "zoneID")]
        zone_id: Sym,
    }

    struct Image {
        requirements: Vec<ImageRequirement>,
    }

    struct ImageRequirement {
        key: Sym,
        values: Vec<Sym>,
    }
}

const FIELDS: &[FieldOf<model::NodeClass>] = &[
    member!("zones", zones, Place::Wrapped(manifest_with_zones), Repair::InManifest, |it| {
        or_null(json!(it.keys().collect_vec()))
    }),
    member!(
        "subnetSelectorTerms",
        subnets,
        Place::Path(&["spec", "subnetSelectorTerms"]),
        Repair::InManifest
    ),
    member!("imageFamily", image_family, Place::Path(&["spec", "imageFamily"]), Repair::InManifest),
    member!(
        "architectures",
        architectures,
        Place::Wrapped(manifest_with_architectures),
        Repair::InManifest
    ),
    member!("maxPods", max_pods, Place::Path(&["spec", "kubelet", "maxPods"]), Repair::InManifest),
    member!(
        "podsPerCore",
        pods_per_core,
        Place::Path(&["spec", "kubelet", "podsPerCore"]),
        Repair::Patch
    ),
    member!("disk", disk, Place::Path(&["spec", "ephemeralStorage", "size"]), Repair::InManifest),
    member!(
        "instanceStorePolicy",
        uses_local_disks,
        Place::Path(&["spec", "instanceStorePolicy"]),
        Repair::Patch,
        |it| json!(it.then_some("RAID0"))
    ),
    member!(
        "kubeReserved",
        kube_reserved,
        Place::Path(&["spec", "kubelet", "kubeReserved"]),
        Repair::Patch
    ),
    member!(
        "systemReserved",
        system_reserved,
        Place::Path(&["spec", "kubelet", "systemReserved"]),
        Repair::Patch
    ),
    member!(
        "evictionHard",
        eviction_hard,
        Place::Path(&["spec", "kubelet", "evictionHard"]),
        Repair::Patch
    ),
    member!(
        "ready",
        not_ready,
        Place::Wrapped(manifest_with_readiness),
        Repair::InManifest,
        |it| readiness(*it)
    ),
];

macro_rules! node_classes {
    ($($kind:ident in $table:ident,)*) => {$(
        #[derive(Deserialize)]
        #[serde(transparent)]
        pub struct $kind(NodeClass);

        impl Stored for $kind {
            type Name = Sym;
            type Model = model::NodeClass;
            const ROLE: Role = Role::Configuration;
            const FIELDS: &'static [FieldOf<Self::Model>] = FIELDS;
            const ID_PREFIX: Option<&'static str> = Some("nodeclass");

            kept_in!(node_groups.$table);

            fn into_model(self) -> Result<(Metadata, Option<Self::Model>), String> {
                let class = self.0.model();
                Ok((self.0.metadata, Some(class)))
            }

            fn keep_status(new: &mut Self::Model, old: &Self::Model, _: bool) {
                keep_what_was_found(new, old);
            }
        }
    )*};
}

node_classes! {
    Ec2 in ec2_node_classes,
    Aks in aks_node_classes,
    AutoMode in auto_mode_node_classes,
}

impl NodeClass {
    fn model(&self) -> model::NodeClass {
        let Self { metadata, spec, status } = self;
        let aliases =
            spec.ami_selector_terms.iter().filter_map(|term| term.alias.split('@').next());
        let families =
            [spec.ami_family.as_str(), spec.image_family.as_str()].into_iter().chain(aliases);
        let image_family =
            families.map(str::to_lowercase).find(|it| !it.is_empty() && it != "custom");

        let devices = &spec.block_device_mappings;
        let root = devices.iter().find(|it| it.root_volume && it.ebs.volume_size.is_some());
        let device =
            root.or(match image_family.as_deref().and_then(node_labels::image_of_family) {
                Some(image) => devices.iter().find(|it| Some(it.device_name) == image.pods_device),
                // Of a custom image, Karpenter takes the last.
                None => devices.last(),
            });
        let os_disk = spec.os_disk_size.map(|size| Quantity::from_units(i64::from(size) << 30));

        let term = |it: &SubnetTerm| {
            non_empty(it.id).map_or_else(|| it.tags.to_string(), |id| id.to_string())
        };
        let of_images = status.amis.iter().flat_map(|image| &image.requirements);
        let architectures =
            of_images.filter(|it| it.key == "kubernetes.io/arch").flat_map(|it| &it.values);
        let zones: BTreeMap<_, _> = status.subnets.iter().map(|it| (it.zone, it.zone_id)).collect();
        model::NodeClass {
            zones: zones.into_iter().filter(|(zone, _)| !zone.is_empty()).collect(),
            subnets: (spec.subnet_selector_terms.as_ref())
                .map(|it| it.iter().map(term).sorted().join(" or ").into()),
            subnet_zones: status
                .subnets
                .iter()
                .filter_map(|it| Some((non_empty(it.id)?, it.zone)))
                .collect(),
            image_family: image_family.map(Sym::from),
            architectures: architectures.copied().sorted().dedup().collect(),
            max_pods: spec.kubelet.max_pods.or(spec.max_pods),
            pods_per_core: spec.kubelet.pods_per_core,
            disk: device
                .and_then(|it| it.ebs.volume_size)
                .or(spec.ephemeral_storage.size)
                .or(os_disk),
            uses_local_disks: spec.instance_store_policy == "RAID0",
            kube_reserved: spec.kubelet.kube_reserved.clone(),
            system_reserved: spec.kubelet.system_reserved.clone(),
            eviction_hard: spec.kubelet.eviction_hard.clone(),
            not_ready: why_not_ready(metadata, &status.conditions),
        }
    }
}

/// Selector terms that are the same find the same subnets and images.
fn keep_what_was_found(new: &mut model::NodeClass, old: &model::NodeClass) {
    if new.zones.is_empty() && new.subnets == old.subnets {
        (new.zones, new.subnet_zones) = (old.zones.clone(), old.subnet_zones.clone());
    } else if new.zones.is_empty() {
        // Subnets that are named by id, and that were found before, are where they were.
        let named = new.subnets.iter().flat_map(|terms| terms.as_str().split(" or ")).map(Sym::new);
        let found = named.map(|id| Some((id, old.subnet_zones.get(id)?)));
        new.subnet_zones = found.collect::<Option<_>>().unwrap_or_default();
        let zones = new
            .subnet_zones
            .iter()
            .map(|(_, zone)| (zone, old.zones.get(zone).unwrap_or_default()));
        new.zones = zones.collect();
    }
    if new.architectures.is_empty() && new.image_family == old.image_family {
        new.architectures.clone_from(&old.architectures);
    }
}

/// The items of `[a, b]` or `a,b`.
fn listed(value: &Value) -> Result<Vec<&str>, String> {
    match value {
        Value::String(text) => Some(text.split(',').map(str::trim).collect()),
        Value::Array(items) => items.iter().map(Value::as_str).collect(),
        _ => None,
    }
    .ok_or_else(|| "write names with commas between".to_owned())
}

fn manifest_with_zones(zones: Value) -> Result<Value, String> {
    let subnets = listed(&zones)?.into_iter().map(|zone| json!({"zone": zone})).collect_vec();
    Ok(json!({"status": {"subnets": subnets}}))
}

fn manifest_with_architectures(names: Value) -> Result<Value, String> {
    let requirement = json!({"key": "kubernetes.io/arch", "values": listed(&names)?});
    Ok(json!({"status": {"amis": [{"requirements": [requirement]}]}}))
}
