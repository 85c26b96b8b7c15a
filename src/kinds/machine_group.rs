//! The machine sets of Cluster API and OpenShift. cluster-autoscaler manages one whose annotations give it bounds.

use serde::Deserialize;
use serde_json::{Value, json};

use super::api::node_group::{Taint, taint_fields, taints, taints_from_fields};
use super::api::{Metadata, api_structs};
use super::field::member;
use super::manifest::nested;
use super::node_pool::copy_taints;
use super::table::{Name, kept_in};
use super::{Copier, FieldOf, Place, Repair, Role, Stored};
use crate::model::well_known::{CPU, EPHEMERAL_STORAGE, MEMORY, PODS};
use crate::model::{Labels, MachinesId, ObjectId, Quantity, ScalingGroup, Sym};

const BOUNDS: [&str; 2] = [
    "cluster.x-k8s.io/cluster-api-autoscaler-node-group-",
    "machine.openshift.io/cluster-api-autoscaler-node-group-",
];
const CAPACITY: &str = "capacity.cluster-autoscaler.kubernetes.io/";

api_structs! {
    struct Machines {
        /// Its annotations are read here, and the rest as for any kind.
        metadata: Value,
        spec: Spec,
    }

    struct Spec {
        replicas: u32,
        paused: bool,
        template: Template,
    }

    struct Template {
        spec: MachineSpec,
    }

    /// OpenShift's, whose labels and taints go to the node.
    struct MachineSpec {
        metadata: NodeMetadata,
        taints: Vec<Taint>,
    }

    struct NodeMetadata {
        labels: Labels,
    }
}

const FIELDS: &[FieldOf<ScalingGroup>] = &[
    member!(
        "minSize",
        min_size,
        Place::Wrapped(|it| Ok(manifest_with_bounds(&it, &it))),
        Repair::InManifest,
        |it| json!(it)
    ),
    member!(
        "maxSize",
        max_size,
        Place::Wrapped(|it| Ok(manifest_with_bounds(&json!(0), &it))),
        Repair::InManifest,
        |it| json!(it)
    ),
    FieldOf {
        name: "label",
        show: |group| json!(group.labels),
        copy: Copier::ByKey(|to, from, key| to.labels = to.labels.with(key, from.labels.get(key))),
        place: Place::Wrapped(|it| Ok(manifest_with_node(json!({"metadata": {"labels": it}})))),
        repair: Repair::InManifest,
    },
    FieldOf {
        name: "taint",
        show: |group| taint_fields(&group.taints),
        copy: Copier::ByKey(|to, from, key| copy_taints(&mut to.taints, &from.taints, key)),
        place: Place::Wrapped(|it| {
            Ok(manifest_with_node(json!({"taints": taints_from_fields(&it)?})))
        }),
        repair: Repair::InManifest,
    },
    member!("paused", paused, Place::Wrapped(manifest_with_pause), Repair::InManifest, |it| json!(
        it.then_some(true)
    )),
    member!("capacity", capacity, Place::Wrapped(manifest_with_capacity), Repair::InManifest),
];

macro_rules! machine_groups {
    ($($kind:ident in $table:ident, keeps_bounds: $keeps_bounds:literal;)*) => {$(
        #[derive(Deserialize)]
        #[serde(transparent)]
        pub struct $kind(Machines);

        impl Stored for $kind {
            type Name = MachinesId;
            type Model = ScalingGroup;
            const ROLE: Role = Role::Configuration;
            const FIELDS: &'static [FieldOf<Self::Model>] = FIELDS;
            const ID_PREFIX: Option<&'static str> = Some("nodepool");

            kept_in!(node_groups.$table);

            fn into_model(self) -> Result<(Metadata, Option<Self::Model>), String> {
                self.0.into_model()
            }

            fn keep_status(new: &mut Self::Model, old: &Self::Model, is_manifest: bool) {
                if is_manifest {
                    new.size = old.size;
                }
                // OpenShift's operator writes the bounds, so they outlast a manifest without them.
                if is_manifest && $keeps_bounds && new.fixed && old.max_size > 0 {
                    (new.min_size, new.max_size, new.fixed) = (old.min_size, old.max_size, false);
                }
            }

            /// A fixed set shows in its nodes.
            fn is_compared(id: ObjectId, sides: [&crate::model::Cluster; 2]) -> bool {
                let is_autoscaled = |side| Self::table(side).get(&MachinesId(id)).is_some_and(|it| !it.fixed);
                sides.into_iter().any(is_autoscaled)
            }

            fn can_affect(_: ObjectId, _: &crate::model::Workload) -> bool {
                true
            }
        }
    )*};
}

machine_groups! {
        MachineDeployment in machine_deployments, keeps_bounds: false;
    MachinePool in machine_pools, keeps_bounds: false;
    MachineSet in machine_sets, keeps_bounds: false;
    OpenShiftMachineSet in openshift_machine_sets, keeps_bounds: true;
}

impl Name for MachinesId {
    fn of(id: ObjectId) -> Self {
        Self(id)
    }

    fn id(self) -> ObjectId {
        self.0
    }
}

impl Machines {
    fn into_model(self) -> Result<(Metadata, Option<ScalingGroup>), String> {
        let metadata: Metadata = serde_path_to_error::deserialize(&self.metadata)
            .map_err(|it| format!("metadata.{it}"))?;
        let annotations = Annotations(&self.metadata["annotations"]);
        let bound = |name: &str| {
            let key = BOUNDS
                .map(|prefix| format!("{prefix}{name}"))
                .into_iter()
                .find(|it| annotations.text(it).is_some());
            key.map_or(Ok(None), |key| annotations.parsed::<u32>(&key, "a whole number"))
        };
        // A MachineDeployment hands its annotations down to its MachineSets.
        let is_part = metadata.controller().is_some_and(|owner| owner.kind == "MachineDeployment");
        if is_part {
            return Ok((metadata, None));
        }
        let (min_size, max_size) = (bound("min-size")?, bound("max-size")?);
        let node = self.spec.template.spec;
        let mut written = node.taints;
        written.extend(annotations.taints()?);
        let group = ScalingGroup {
            min_size: min_size.unwrap_or(0),
            max_size: max_size.unwrap_or(0),
            fixed: max_size.is_none(),
            paused: self.spec.paused || annotations.text("cluster.x-k8s.io/paused").is_some(),
            size: self.spec.replicas,
            trouble: None,
            labels: annotations
                .pairs("labels")
                .map(|(key, it)| (key.into(), it.into()))
                .chain(node.metadata.labels.iter())
                .collect(),
            taints: taints(written),
            capacity: annotations.capacity()?.into_iter().collect(),
        };
        Ok((metadata, Some(group)))
    }
}

struct Annotations<'a>(&'a Value);

impl Annotations<'_> {
    fn text(&self, key: &str) -> Option<String> {
        self.0.get(key).filter(|it| !it.is_null()).map(as_text)
    }

    fn parsed<T: std::str::FromStr>(&self, key: &str, expected: &str) -> Result<Option<T>, String> {
        let parse = |text: String| {
            text.parse()
                .map_err(|_| format!("metadata.annotations.{key}: {text:?} is not {expected}"))
        };
        self.text(key).map(parse).transpose()
    }

    /// `a=b,c=d`.
    fn pairs(&self, name: &str) -> impl Iterator<Item = (&str, &str)> {
        let text = self.0[format!("{CAPACITY}{name}")].as_str().unwrap_or_default();
        let items = text.split(',').map(str::trim).filter(|item| !item.is_empty());
        items
            .map(|item| item.split_once('=').or_else(|| item.split_once(':')).unwrap_or((item, "")))
    }

    fn taints(&self) -> Result<Vec<Taint>, String> {
        let listed = taints_from_fields(&self.pairs("taints").collect())?;
        serde_json::from_value(listed)
            .map_err(|it| format!("metadata.annotations.{CAPACITY}taints: {it}"))
    }

    fn capacity(&self) -> Result<Vec<(Sym, Quantity)>, String> {
        let gpu =
            Sym::from(self.text(&format!("{CAPACITY}gpu-type")).unwrap_or("nvidia.com/gpu".into()));
        let mebibytes = self.parsed::<u32>("machine.openshift.io/memoryMb", "a whole number")?;
        let mut capacity = Vec::from_iter(
            mebibytes.map(|it| (*MEMORY, Quantity::from_units(i64::from(it) << 20))),
        );
        let openshift = [("vCPU", *CPU), ("GPU", gpu), ("maxPods", *PODS)];
        let own = [
            ("cpu", *CPU),
            ("memory", *MEMORY),
            ("ephemeral-disk", *EPHEMERAL_STORAGE),
            ("maxPods", *PODS),
            ("gpu-count", gpu),
        ];
        for (prefix, names) in [("machine.openshift.io/", &openshift[..]), (CAPACITY, &own)] {
            for (name, resource) in names {
                let amount = self.parsed(&format!("{prefix}{name}"), "a quantity")?;
                capacity.extend(amount.map(|amount| (*resource, amount)));
            }
        }
        Ok(capacity)
    }
}

fn manifest_with_bounds(min: &Value, max: &Value) -> Value {
    let [min_key, max_key] = ["min-size", "max-size"].map(|name| format!("{}{name}", BOUNDS[0]));
    json!({"metadata": {"annotations": {min_key: as_text(min), max_key: as_text(max)}}})
}

/// An annotation holds nothing else.
fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

fn manifest_with_node(node: Value) -> Value {
    let mut manifest = manifest_with_bounds(&json!(0), &json!(0));
    manifest["spec"] = nested(&["template", "spec"], node);
    manifest
}

fn manifest_with_pause(paused: Value) -> Result<Value, String> {
    let mut manifest = manifest_with_bounds(&json!(0), &json!(0));
    manifest["spec"] = json!({"paused": paused});
    Ok(manifest)
}

fn manifest_with_capacity(capacity: Value) -> Result<Value, String> {
    let mut manifest = manifest_with_bounds(&json!(0), &json!(0));
    let annotations = &mut manifest["metadata"]["annotations"];
    for (resource, amount) in
        capacity.as_object().ok_or("write amounts such as cpu=4,memory=16Gi")?
    {
        let name = match resource.as_str() {
            "cpu" | "memory" => resource,
            "pods" => "maxPods",
            "ephemeral-storage" => "ephemeral-disk",
            gpu => {
                annotations[format!("{CAPACITY}gpu-type")] = json!(gpu);
                "gpu-count"
            }
        };
        annotations[format!("{CAPACITY}{name}")] = as_text(amount).into();
    }
    Ok(manifest)
}
