//! OpenShift's MachineAutoscalers. Each gives a MachineSet its bounds.

use serde_json::json;

use super::api::{Metadata, api_structs};
use super::field::member;
use super::table::kept_in;
use super::{FieldOf, Place, Repair, Role, Stored};
use crate::model::{self, MachinesId, ObjectId, Sym, Workload};

api_structs! {
    struct MachineAutoscaler {
        metadata: Metadata,
        spec: Spec,
    }

    struct Spec {
        min_replicas: u32,
        max_replicas: u32,
        scale_target_ref: Target,
    }

    struct Target {
        name: Sym,
    }
}

impl Stored for MachineAutoscaler {
    type Name = MachinesId;
    type Model = model::MachineAutoscaler;
    const ROLE: Role = Role::Configuration;
    const FIELDS: &'static [FieldOf<Self::Model>] = &[
        member!(
            "minReplicas",
            min_size,
            Place::Path(&["spec", "minReplicas"]),
            Repair::Patch,
            |it| json!(it)
        ),
        member!(
            "maxReplicas",
            max_size,
            Place::Path(&["spec", "maxReplicas"]),
            Repair::Patch,
            |it| json!(it)
        ),
        member!(
            "scaleTargetRef",
            set,
            Place::Path(&["spec", "scaleTargetRef", "name"]),
            Repair::Patch
        ),
    ];

    kept_in!(node_groups.machine_autoscalers);

    fn into_model(self) -> Result<(Metadata, Option<Self::Model>), String> {
        let Spec { min_replicas, max_replicas, scale_target_ref } = self.spec;
        let bounds = model::MachineAutoscaler {
            set: scale_target_ref.name,
            min_size: min_replicas,
            max_size: max_replicas,
        };
        Ok((self.metadata, Some(bounds)))
    }

    fn keep_status(_: &mut Self::Model, _: &Self::Model, _: bool) {}

    fn can_affect(_: ObjectId, _: &Workload) -> bool {
        true
    }
}
