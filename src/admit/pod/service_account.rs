//! The ServiceAccount admission plugin, which refuses a pod whose account does not exist.

use super::{Refusal, Request, Stage};
use crate::model::{Kind, ObjectId, in_namespace};

pub(super) fn check(request: &mut Request) -> Result<(), Refusal> {
    let Some(name) = request.pod.spec.service_account else { return Ok(()) };
    let id = ObjectId { namespace: request.namespace(), name };
    if request.cluster.service_accounts.contains_key(&id) || !would_show(request, id) {
        return Ok(());
    }
    Err(Refusal::new(
        Stage::ServiceAccount,
        format!("ServiceAccount {id} does not exist"),
        "create it, or name one that exists in serviceAccountName",
    ))
}

/// Every namespace has the account `default`, so a source with none in one did not list them there,
/// unless the namespace is yet to be made.
fn would_show(request: &Request, id: ObjectId) -> bool {
    let Request { cluster, workload, .. } = request;
    let accounts = &cluster.service_accounts;
    let is_new = || workload.origin.is_some() && accounts.keys().any(|it| it.name == "default");
    let is_listed = cluster.coverage.holds_all_in(Kind::ServiceAccount, id.namespace)
        && (in_namespace(accounts, id.namespace).next().is_some() || is_new());
    is_listed || cluster.admission.deleted_accounts.contains(&id)
}
