//! Karpenter's NodeClaims, which show what a machine counts against its pool's limits.

use super::api::{Metadata, api_structs, non_empty};
use super::table::kept_in;
use super::{FieldOf, Role, Stored};
use crate::model::{self, Resources, Sym};

api_structs! {
    struct NodeClaim {
        metadata: Metadata,
        status: Status,
    }

    struct Status {
        node_name: Sym,
        capacity: Resources,
        allocatable: Resources,
    }
}

impl Stored for NodeClaim {
    type Name = Sym;
    type Model = model::NodeClaim;
    const ROLE: Role = Role::State;
    const FIELDS: &'static [FieldOf<Self::Model>] = &[];

    kept_in!(node_groups.node_claims);

    fn into_model(self) -> Result<(Metadata, Option<Self::Model>), String> {
        let claim = model::NodeClaim {
            labels: self.metadata.labels.clone(),
            node: non_empty(self.status.node_name),
            capacity: self.status.capacity,
            allocatable: self.status.allocatable,
            deleting: self.metadata.deletion_timestamp.is_some(),
        };
        Ok((self.metadata, Some(claim)))
    }

    fn keep_status(_: &mut Self::Model, _: &Self::Model, _: bool) {}
}
