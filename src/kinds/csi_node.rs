//! CSINodes: the drivers on a node, and how many volumes each can attach.

use std::collections::BTreeMap;

use super::api::{Metadata, api_structs};
use super::table::kept_in;
use super::{FieldOf, Role, Stored};
use crate::model::Sym;

api_structs! {
    struct CsiNode {
        metadata: Metadata,
        spec: CsiNodeSpec,
    }

    struct CsiNodeSpec {
        drivers: Vec<InstalledDriver>,
    }

    struct InstalledDriver {
        name: Sym,
        allocatable: VolumeLimit,
    }

    struct VolumeLimit {
        count: Option<u32>,
    }
}

impl Stored for CsiNode {
    type Name = Sym;
    type Model = BTreeMap<Sym, Option<u32>>;
    const ROLE: Role = Role::State;
    const FIELDS: &'static [FieldOf<Self::Model>] = &[];

    kept_in!(storage.csi_nodes);

    fn into_model(self) -> Result<(Metadata, Option<Self::Model>), String> {
        let limits = self.spec.drivers.iter().map(|driver| (driver.name, driver.allocatable.count));
        Ok((self.metadata, Some(limits.collect())))
    }

    fn keep_status(_: &mut Self::Model, _: &Self::Model, _: bool) {}
}
