//! PersistentVolumeClaims.

use super::api::placement::LabelSelector;
use super::api::{Metadata, api_structs, non_empty, sorted};
use super::table::kept_in;
use super::{FieldOf, Role, Stored};
use crate::model::{self, AccessMode, ObjectId, Quantity, Sym};

api_structs! {
    struct Claim {
        metadata: Metadata,
        spec: ClaimSpec,
        status: Status,
    }

    struct ClaimSpec {
        storage_class_name: Option<Sym>,
        resources: ClaimResources,
        access_modes: Vec<AccessMode>,
        volume_mode: Sym,
        selector: Option<LabelSelector>,
        volume_attributes_class_name: Sym,
        volume_name: Sym,
    }

    struct ClaimResources {
        requests: Size,
    }

    struct Size {
        storage: Quantity,
    }

    struct Status {
        phase: Sym,
    }
}

impl Stored for Claim {
    type Name = ObjectId;
    type Model = model::Claim;
    const ROLE: Role = Role::State;
    const FIELDS: &'static [FieldOf<Self::Model>] = &[];

    kept_in!(storage.claims);

    fn into_model(self) -> Result<(Metadata, Option<Self::Model>), String> {
        let (metadata, mut claim) = self.into_parts();
        claim.planned = metadata.uid.is_empty() && !claim.bind_completed;
        Ok((metadata, Some(claim)))
    }

    /// All of a claim's spec but its size is immutable, and its size does not move it.
    fn keep_status(new: &mut Self::Model, old: &Self::Model, _: bool) {
        if new.planned && !old.planned {
            new.clone_from(old);
        }
    }
}

impl Claim {
    pub fn into_parts(self) -> (Metadata, model::Claim) {
        let Self { metadata, spec, status } = self;
        let claim = model::Claim {
            class: metadata.annotations.storage_class.or(spec.storage_class_name),
            request: spec.resources.requests.storage,
            access_modes: sorted(spec.access_modes),
            block: spec.volume_mode == "Block",
            selector: spec.selector.map(Into::into),
            attributes_class: non_empty(spec.volume_attributes_class_name),
            volume_name: non_empty(spec.volume_name),
            bind_completed: metadata.annotations.bind_completed.is_some(),
            selected_node: non_empty(metadata.annotations.selected_node),
            lost: status.phase == "Lost",
            deleting: metadata.deletion_timestamp.is_some(),
            planned: false,
        };
        (metadata, claim)
    }
}
