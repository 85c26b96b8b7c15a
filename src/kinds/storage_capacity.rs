//! CSIStorageCapacities.

use super::api::placement::LabelSelector;
use super::api::{Metadata, api_structs};
use super::table::kept_in;
use super::{FieldOf, Role, Stored};
use crate::model::{self, ObjectId, Quantity, Sym};

api_structs! {
    struct Capacity {
        metadata: Metadata,
        storage_class_name: Sym,
        node_topology: Option<LabelSelector>,
        capacity: Option<Quantity>,
        maximum_volume_size: Option<Quantity>,
    }
}

impl Stored for Capacity {
    type Name = ObjectId;
    type Model = model::StorageCapacity;
    const ROLE: Role = Role::State;
    const FIELDS: &'static [FieldOf<Self::Model>] = &[];

    kept_in!(storage.capacities);

    fn into_model(self) -> Result<(Metadata, Option<Self::Model>), String> {
        let capacity = model::StorageCapacity {
            class: self.storage_class_name,
            topology: self.node_topology.map(Into::into),
            capacity: self.capacity,
            maximum_volume_size: self.maximum_volume_size,
        };
        Ok((self.metadata, Some(capacity)))
    }

    fn keep_status(_: &mut Self::Model, _: &Self::Model, _: bool) {}
}
