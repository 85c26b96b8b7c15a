//! CSIDrivers.

use super::api::{Metadata, api_structs};
use super::table::kept_in;
use super::{FieldOf, Role, Stored};
use crate::model::{self, Sym};

api_structs! {
    struct CsiDriver {
        metadata: Metadata,
        spec: DriverSpec,
    }

    struct DriverSpec {
        attach_required: Option<bool>,
        storage_capacity: bool,
        prevent_pod_scheduling_if_missing: bool,
    }
}

impl Stored for CsiDriver {
    type Name = Sym;
    type Model = model::CsiDriver;
    const ROLE: Role = Role::State;
    const FIELDS: &'static [FieldOf<Self::Model>] = &[];

    kept_in!(storage.drivers);

    fn into_model(self) -> Result<(Metadata, Option<Self::Model>), String> {
        let DriverSpec { attach_required, storage_capacity, prevent_pod_scheduling_if_missing } =
            self.spec;
        let attaches_nothing = attach_required == Some(false);
        let driver = model::CsiDriver {
            storage_capacity,
            prevent_pod_scheduling_if_missing,
            attaches_nothing,
        };
        Ok((self.metadata, Some(driver)))
    }

    fn keep_status(_: &mut Self::Model, _: &Self::Model, _: bool) {}
}
