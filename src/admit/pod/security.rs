//! The PodSecurity admission plugin. The standards themselves are in the model.

use super::{Doubt, Refusal, Request, Stage};
use crate::model::{ENFORCE_LABEL, Kind, SecurityContext, WorkloadKind};

pub(super) fn check(request: &mut Request) -> Result<(), Refusal> {
    let (cluster, namespace, spec) = (request.cluster, request.namespace(), &request.pod.spec);
    let Some(standard) = cluster.enforced_standard(namespace) else { return Ok(()) };
    let is_exempt = |class| cluster.admission.exempt_from_security.contains(&(namespace, class));
    if is_exempt(None) || is_exempt(spec.runtime_class_name) {
        return Ok(());
    }
    let violations = standard.violations(spec);
    if let Some(why) = why_unknown(request, violations.is_empty()) {
        let why = format!("it enforces Pod Security {standard}, and {why}");
        request.doubts.push(Doubt { kind: Kind::Namespace, name: namespace, why });
        return Ok(());
    }
    if violations.is_empty() {
        return Ok(());
    }
    Err(Refusal::new(
        Stage::PodSecurity,
        format!(
            "namespace {namespace} enforces Pod Security {standard}, and the pod has {}",
            violations.join(", ")
        ),
        format!("change those settings in the template, or lower the namespace's {ENFORCE_LABEL}"),
    ))
}

/// Why the pod's security settings may not be those that it would really have.
fn why_unknown(request: &Request, passes: bool) -> Option<&'static str> {
    let Request { cluster, workload, .. } = request;
    if !cluster.knows_security_of(workload) {
        return Some("the snapshot is too old to hold security contexts; take a new one");
    }
    let (template, blank) = (&workload.template.spec, SecurityContext::default());
    let is_left_to_operator = workload.id.class() == WorkloadKind::Custom
        && !workload.inferred
        && template.security.context == blank
        && template.all_containers().all(|it| it.security == blank);
    (is_left_to_operator && !passes).then_some("an operator may set its pods' security contexts")
}
