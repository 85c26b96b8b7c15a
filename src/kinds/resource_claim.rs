//! ResourceClaims, and the templates from which pods get claims of their own.

use serde_json::{Value, json};

use super::api::placement::{NodeSelector, Toleration, tolerations};
use super::api::{Metadata, api_structs, non_empty};
use super::device_class::{DeviceSelector, expressions, written};
use super::field::member;
use super::table::kept_in;
use super::{FieldOf, Place, Repair, Role, Stored, manifest};
use crate::model::{
    self, ClaimSource, DeviceConstraint, DeviceRequest, ObjectId, Resources, Sym, Workload,
};

api_structs! {
    struct ResourceClaim {
        metadata: Metadata,
        spec: ClaimSpec,
        status: ClaimStatus,
    }

    struct ClaimTemplate {
        metadata: Metadata,
        spec: TemplateSpec,
    }

    struct TemplateSpec {
        spec: ClaimSpec,
    }

    struct ClaimSpec {
        devices: DeviceClaim,
    }

    struct DeviceClaim {
        requests: Vec<Request>,
        constraints: Vec<Constraint>,
    }

    /// Also what is under `exactly`, and each alternative. v1beta1 has no `exactly`.
    struct Request {
        name: Sym,
        exactly: Option<Box<Request>>,
        first_available: Vec<Request>,
        device_class_name: Sym,
        selectors: Vec<DeviceSelector>,
        allocation_mode: Sym,
        count: Option<u32>,
        admin_access: bool,
        tolerations: Vec<Toleration>,
        capacity: CapacityRequirements,
    }

    struct CapacityRequirements {
        requests: Resources,
    }

    struct Constraint {
        requests: Vec<Sym>,
        match_attribute: Sym,
        distinct_attribute: Sym,
    }

    struct ClaimStatus {
        allocation: Option<Allocation>,
        reserved_for: Vec<Consumer>,
    }

    struct Allocation {
        devices: AllocatedDevices,
        node_selector: Option<NodeSelector>,
    }

    struct AllocatedDevices {
        results: Vec<AllocatedDevice>,
    }

    struct AllocatedDevice {
        request: Sym,
        driver: Sym,
        pool: Sym,
        device: Sym,
        admin_access: bool,
        #[serde(rename = "shareID")]
        share_id: Option<String>,
        consumed_capacity: Resources,
    }

    struct Consumer {
        resource: Sym,
        name: Sym,
    }
}

impl Stored for ResourceClaim {
    type Name = ObjectId;
    type Model = model::ResourceClaim;
    const ROLE: Role = Role::State;
    /// They are compared only for a claim that a workload names. The others come and go with their pods.
    const FIELDS: &'static [FieldOf<Self::Model>] = &[
        member!(
            "requests",
            spec.requests,
            Place::Path(&["spec", "devices", "requests"]),
            Repair::Recreate,
            |it| manifest::or_null(it.iter().map(|alternatives| request(alternatives)).collect())
        ),
        member!(
            "constraints",
            spec.constraints,
            Place::Path(&["spec", "devices", "constraints"]),
            Repair::Recreate,
            |it| manifest::unordered(it.iter().map(constraint))
        ),
    ];

    kept_in!(devices.claims);

    fn into_model(self) -> Result<(Metadata, Option<Self::Model>), String> {
        let Self { metadata, spec, status } = self;
        let pod = metadata.controller().filter(|owner| owner.kind == "Pod").map(|owner| owner.name);
        let pods = status.reserved_for.iter().filter(|consumer| consumer.resource == "pods");
        let claim = model::ResourceClaim {
            spec: spec.into_model()?,
            made_for: pod.zip(non_empty(metadata.annotations.pod_claim_name)),
            reserved_for: pods.map(|consumer| consumer.name).collect(),
            allocation: status.allocation.map(Allocation::into_model),
            deleting: metadata.deletion_timestamp.is_some(),
        };
        Ok((metadata, Some(claim)))
    }

    fn keep_status(new: &mut Self::Model, old: &Self::Model, is_manifest: bool) {
        if !is_manifest {
            return;
        }
        // A spec cannot be edited, so another spec is a new claim, which has no devices yet.
        if new.spec == old.spec {
            new.allocation.clone_from(&old.allocation);
            new.reserved_for.clone_from(&old.reserved_for);
        } else {
            (new.allocation, new.reserved_for) = (None, Vec::new());
        }
    }
}

impl Stored for ClaimTemplate {
    type Name = ObjectId;
    type Model = model::ClaimSpec;
    const ROLE: Role = Role::Configuration;
    const FIELDS: &'static [FieldOf<Self::Model>] = &[
        member!(
            "requests",
            requests,
            Place::Path(&["spec", "spec", "devices", "requests"]),
            Repair::Recreate,
            |it| manifest::or_null(it.iter().map(|alternatives| request(alternatives)).collect())
        ),
        member!(
            "constraints",
            constraints,
            Place::Path(&["spec", "spec", "devices", "constraints"]),
            Repair::Recreate,
            |it| manifest::unordered(it.iter().map(constraint))
        ),
    ];

    kept_in!(devices.templates);

    fn into_model(self) -> Result<(Metadata, Option<Self::Model>), String> {
        Ok((self.metadata, Some(self.spec.spec.into_model()?)))
    }

    fn keep_status(_: &mut Self::Model, _: &Self::Model, _: bool) {}

    fn can_affect(id: ObjectId, workload: &Workload) -> bool {
        let mut sources = workload.template.spec.claim_sources.iter();
        id.namespace == workload.id.namespace
            && sources.any(|(_, source)| *source == ClaimSource::Template(id.name))
    }
}

impl ClaimSpec {
    fn into_model(self) -> Result<model::ClaimSpec, String> {
        let constraints = self.devices.constraints.into_iter().map(|raw| DeviceConstraint {
            requests: raw.requests,
            attribute: non_empty(raw.match_attribute).unwrap_or(raw.distinct_attribute),
            distinct: raw.match_attribute.is_empty(),
        });
        let requests = self.devices.requests.into_iter().map(Request::into_alternatives);
        Ok(model::ClaimSpec {
            requests: requests.collect::<Result<_, _>>()?,
            constraints: constraints.collect(),
        })
    }
}

impl Request {
    fn into_alternatives(mut self) -> Result<Vec<DeviceRequest>, String> {
        let name = self.name;
        if self.first_available.is_empty() {
            let exact = self.exactly.take().map_or(self, |exact| *exact);
            return Ok(vec![exact.into_model(name)?]);
        }
        let alternatives = self.first_available.into_iter();
        alternatives
            .map(|it| (format!("{name}/{}", it.name), it))
            .map(|(name, it)| it.into_model(name.into()))
            .collect()
    }

    fn into_model(self, name: Sym) -> Result<DeviceRequest, String> {
        let count = match self.allocation_mode.as_str() {
            "" | "ExactCount" => Some(self.count.unwrap_or(1).max(1)),
            "All" => None,
            other => {
                return Err(format!(
                    "request {name}: allocationMode {other:?} is not ExactCount or All"
                ));
            }
        };
        Ok(DeviceRequest {
            name,
            class: non_empty(self.device_class_name)
                .ok_or_else(|| format!("request {name} has no deviceClassName"))?,
            selectors: expressions(&self.selectors),
            count,
            admin_access: self.admin_access,
            tolerations: tolerations(self.tolerations),
            capacity: self.capacity.requests,
        })
    }
}

impl Allocation {
    fn into_model(self) -> model::Allocation {
        let results = &self.devices.results;
        let in_use = results.iter().filter(|it| !it.admin_access);
        let used_up = in_use.clone().filter(|it| it.share_id.is_none());
        let shared = in_use.filter(|it| it.share_id.is_some());
        let mut requests: Vec<_> = results.iter().map(|it| it.request).collect();
        requests.dedup();
        model::Allocation {
            devices: used_up.map(|it| (it.driver, it.pool, it.device)).collect(),
            shares: shared
                .map(|it| ((it.driver, it.pool, it.device), it.consumed_capacity.clone()))
                .collect(),
            requests,
            node_selector: self.node_selector.map(NodeSelector::into_terms),
        }
    }
}

/// As a v1 manifest has it.
fn request(alternatives: &[DeviceRequest]) -> Value {
    let body = |it: &DeviceRequest| {
        manifest::object([
            ("name", json!(it.name.split_once('/').map(|(_, own)| own))),
            ("deviceClassName", json!(it.class)),
            ("selectors", written(&it.selectors)),
            ("allocationMode", json!(it.count.is_none().then_some("All"))),
            ("count", json!(it.count)),
            ("adminAccess", json!(it.admin_access.then_some(true))),
            ("tolerations", manifest::tolerations(&it.tolerations)),
            (
                "capacity",
                json!((!it.capacity.is_empty()).then(|| json!({"requests": it.capacity}))),
            ),
        ])
    };
    let Some(first) = alternatives.first() else { return Value::Null };
    match first.name.split_once('/') {
        Some((name, _)) => {
            json!({"name": name, "firstAvailable": Value::from_iter(alternatives.iter().map(body))})
        }
        None => json!({"name": first.name, "exactly": body(first)}),
    }
}

fn constraint(constraint: &DeviceConstraint) -> Value {
    let key = if constraint.distinct { "distinctAttribute" } else { "matchAttribute" };
    manifest::object([
        ("requests", manifest::names(&constraint.requests)),
        (key, json!(constraint.attribute)),
    ])
}
