//! Admission webhooks. None is called: what they add is learnt from the pods that exist, and one that fails closed
//! refuses every pod that it matches while nothing serves it.

use super::{Refusal, Request, Stage, policy};
use crate::model::{Backend, Kind, RequiredWebhook};

pub(super) fn mutate(request: &mut Request) -> Result<(), Refusal> {
    require_backends(request, Kind::MutatingWebhookConfiguration, Stage::MutatingAdmissionWebhook)?;
    let (injected, cluster) = (request.injected, request.cluster);
    let (namespace, labels) = (request.namespace(), request.pod.labels.clone());
    request.is_mutated |= injected.add_to(request.spec_mut(), &labels, namespace, cluster);
    Ok(())
}

pub(super) fn validate(request: &mut Request) -> Result<(), Refusal> {
    require_backends(
        request,
        Kind::ValidatingWebhookConfiguration,
        Stage::ValidatingAdmissionWebhook,
    )
}

fn require_backends(request: &mut Request, kind: Kind, stage: Stage) -> Result<(), Refusal> {
    let cluster = request.cluster;
    for required in cluster.admission_config.required_webhooks().filter(|it| it.kind == kind) {
        let RequiredWebhook { configuration, webhook, .. } = required;
        if !webhook.matches.covers(request.namespace(), &request.pod.labels, cluster) {
            continue;
        }
        let Some((trouble, remedy)) = trouble_with(required, request) else { continue };
        if policy::meets_conditions(request, kind, configuration, &webhook.match_conditions) {
            let cause = format!("webhook {} fails closed, and {trouble}", webhook.name);
            return Err(Refusal::new(stage, cause, format!("{remedy} in {kind} {configuration}")));
        }
    }
    Ok(())
}

/// Why the call would fail, and what to do about it.
fn trouble_with(required: RequiredWebhook, request: &Request) -> Option<(String, &'static str)> {
    let Request { cluster, workload, .. } = request;
    if let Some(why) = cluster.backends.why_down(Backend::Service(required.service)) {
        return Some((why.to_string(), "start its backend, or set failurePolicy: Ignore"));
    }
    // One that has always guarded itself rolls out well, and is only a caveat.
    let locks_itself_out = !cluster.admission.self_guarded.contains(&workload.id)
        && cluster.only_workload_behind(required.service, workload.id.namespace)
            == Some(workload.id);
    locks_itself_out.then(|| {
        let trouble = "only these pods serve it, so none can come back once all are gone";
        (trouble.to_owned(), "exclude its own pods with a namespaceSelector")
    })
}
