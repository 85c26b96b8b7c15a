//! ServiceAccounts. Only that one exists matters: a pod that names a missing one is refused.

use super::api::{Metadata, api_structs};
use super::table::kept_in;
use super::{FieldOf, Role, Stored};
use crate::model::{Cluster, ObjectId, Workload, WorkloadId};

api_structs! {
    struct ServiceAccount {
        metadata: Metadata,
    }
}

impl Stored for ServiceAccount {
    type Name = ObjectId;
    type Model = ();
    const ROLE: Role = Role::Configuration;
    const FIELDS: &'static [FieldOf<Self::Model>] = &[];

    kept_in!(service_accounts);

    fn into_model(self) -> Result<(Metadata, Option<Self::Model>), String> {
        Ok((self.metadata, Some(())))
    }

    fn keep_status(_: &mut Self::Model, _: &Self::Model, _: bool) {}

    fn can_affect(id: ObjectId, workload: &Workload) -> bool {
        id.namespace == workload.id.namespace
            && workload.template.spec.service_account == Some(id.name)
    }

    /// Accounts come and go with everything that is installed, so only those that pods name today count.
    fn is_compared(id: ObjectId, [_, current]: [&Cluster; 2]) -> bool {
        let first = WorkloadId { namespace: id.namespace, ..WorkloadId::default() };
        let mut near =
            current.workloads.range(first..).take_while(|it| it.0.namespace == id.namespace);
        near.any(|(_, workload)| Self::can_affect(id, workload))
    }

    fn create_command(id: ObjectId, _: &Self::Model) -> Option<Vec<String>> {
        let words = ["create", "serviceaccount", id.name.as_str(), "-n", id.namespace.as_str()];
        Some(words.map(str::to_owned).into())
    }
}
