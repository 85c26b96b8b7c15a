//! HorizontalPodAutoscalers, of which only the bounds matter.

use serde_json::json;

use super::api::{Metadata, api_structs};
use super::field::member;
use super::table::kept_in;
use super::{FieldOf, Place, Repair, Role, Stored};
use crate::model::{self, Controller, ObjectId, Sym};

api_structs! {
    struct PodAutoscaler {
        metadata: Metadata,
        spec: AutoscalerSpec,
    }

    struct AutoscalerSpec {
        scale_target_ref: Target,
        min_replicas: Option<u32>,
        max_replicas: Option<u32>,
    }

    struct Target {
        kind: Sym,
        name: Sym,
    }
}

impl Stored for PodAutoscaler {
    type Name = ObjectId;
    type Model = model::PodAutoscaler;
    const ROLE: Role = Role::Configuration;
    const FIELDS: &'static [FieldOf<Self::Model>] = &[
        member!(
            "minReplicas",
            min_replicas,
            Place::Path(&["spec", "minReplicas"]),
            Repair::Patch,
            |it| json!(it)
        ),
        member!("maxReplicas", max_replicas, Place::Path(&["spec", "maxReplicas"]), Repair::Patch),
        member!(
            "scaleTargetRef",
            target,
            Place::Path(&["spec", "scaleTargetRef"]),
            Repair::InManifest
        ),
    ];

    kept_in!(pod_autoscalers);

    fn into_model(self) -> Result<(Metadata, Option<Self::Model>), String> {
        let Target { kind, name } = self.spec.scale_target_ref;
        let autoscaler = model::PodAutoscaler {
            target: Some(Controller { kind, name }),
            min_replicas: self.spec.min_replicas.unwrap_or(1),
            max_replicas: self.spec.max_replicas,
            running: 0,
            holds_at: None,
        };
        Ok((self.metadata, Some(autoscaler)))
    }

    fn keep_status(_: &mut Self::Model, _: &Self::Model, _: bool) {}
}
