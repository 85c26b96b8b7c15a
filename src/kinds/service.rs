//! Services, whose selectors drive the scheduler's default spreading, and lead from a webhook to its pods.

use super::api::{Metadata, api_structs};
use super::table::kept_in;
use super::{FieldOf, Role, Stored};
use crate::model::{Labels, ObjectId};

api_structs! {
    struct Service {
        metadata: Metadata,
        spec: ServiceSpec,
    }

    struct ServiceSpec {
        selector: Labels,
    }
}

impl Stored for Service {
    type Name = ObjectId;
    type Model = Labels;
    const ROLE: Role = Role::State;
    const FIELDS: &'static [FieldOf<Self::Model>] = &[];

    kept_in!(services);

    fn into_model(self) -> Result<(Metadata, Option<Self::Model>), String> {
        Ok((self.metadata, Some(self.spec.selector)))
    }

    fn keep_status(_: &mut Self::Model, _: &Self::Model, _: bool) {}
}
