//! The Machines of Cluster API and OpenShift, which say what set a node came from.

use serde::Deserialize;

use super::api::{Metadata, api_structs, non_empty};
use super::table::kept_in;
use super::{FieldOf, Role, Stored};
use crate::model::{self, MachinesId};

api_structs! {
    struct AnyMachine {
        metadata: Metadata,
        status: Status,
    }

    struct Status {
        node_ref: NodeRef,
    }

    struct NodeRef {
        name: model::Sym,
    }
}

macro_rules! machines {
    ($($kind:ident in $table:ident,)*) => {$(
        #[derive(Deserialize)]
        #[serde(transparent)]
        pub struct $kind(AnyMachine);

        impl Stored for $kind {
            type Name = MachinesId;
            type Model = model::Machine;
            const ROLE: Role = Role::State;
            const FIELDS: &'static [FieldOf<Self::Model>] = &[];

            kept_in!(node_groups.$table);

            fn into_model(self) -> Result<(Metadata, Option<Self::Model>), String> {
                let AnyMachine { metadata, status } = self.0;
                let known = non_empty(status.node_ref.name).zip(metadata.controller());
                Ok((metadata, known.map(|(node, set)| model::Machine { node, set: set.name })))
            }

            fn keep_status(_: &mut Self::Model, _: &Self::Model, _: bool) {}
        }
    )*};
}

machines! {
    Machine in machines,
    OpenShiftMachine in openshift_machines,
}
