//! What the API server fills in by itself, before and after the admission plugins, and DefaultTolerationSeconds.

use super::{Refusal, Request};
use crate::model::well_known::{NOT_READY, UNREACHABLE};
use crate::model::{Effect, Labels, Operator, PodSpec, PodTerm, Requirement, Toleration, requests};

const DEFAULT_TOLERATION_SECONDS: i64 = 300;

pub(super) fn before_admission(request: &mut Request) -> Result<(), Refusal> {
    let behaviour = request.cluster.effective_version().behaviour();
    let spec = request.spec_mut();
    for container in spec.containers.iter_mut().chain(&mut spec.init_containers) {
        container.requests = container.requests.or(&container.limits);
    }
    if !behaviour.pod_level_resources {
        (spec.requests, spec.limits) = Default::default();
    }
    if !behaviour.pod_level_defaults_after_admission {
        default_pod_level_requests(spec);
    }
    Ok(())
}

pub(super) fn after_admission(request: &mut Request) -> Result<(), Refusal> {
    let behaviour = request.cluster.effective_version().behaviour();
    let labels = request.pod.labels.clone();
    request.documents.is_named = true;
    let spec = request.spec_mut();
    default_pod_level_requests(spec);
    if behaviour.affinity_match_label_keys {
        for affinity in [&mut spec.pod_affinity, &mut spec.pod_anti_affinity] {
            let preferred = affinity.preferred.iter_mut().map(|preferred| &mut preferred.term);
            for term in affinity.required.iter_mut().chain(preferred) {
                merge_label_keys(term, &labels);
            }
        }
    }
    Ok(())
}

pub(super) fn tolerate_brief_outages(request: &mut Request) -> Result<(), Refusal> {
    let spec = request.spec_mut();
    for key in [*NOT_READY, *UNREACHABLE] {
        let covers = |toleration: &Toleration| {
            (toleration.key == key || toleration.key.is_empty())
                && toleration.effect.is_none_or(|effect| effect == Effect::NoExecute)
        };
        if !spec.tolerations.iter().any(covers) {
            let seconds = Some(DEFAULT_TOLERATION_SECONDS);
            spec.tolerations
                .push(Toleration { seconds, ..Toleration::of_key(key, Some(Effect::NoExecute)) });
        }
    }
    Ok(())
}

fn default_pod_level_requests(spec: &mut PodSpec) {
    if spec.limits.is_empty() {
        return;
    }
    let totals = requests::container_resources(spec)
        .filter(|resource| requests::is_pod_level(*resource))
        .map(|resource| {
            (
                resource,
                requests::container_total(spec, |container| container.requests.get(resource)),
            )
        });
    spec.requests = spec.requests.or(&totals.collect()).or(&spec.limits);
}

fn merge_label_keys(term: &mut PodTerm, labels: &Labels) {
    let Some(selector) = &mut term.selector else { return };
    for (keys, operator) in
        [(&term.match_label_keys, Operator::In), (&term.mismatch_label_keys, Operator::NotIn)]
    {
        if !keys.is_empty() {
            let own = keys.iter().filter_map(|&key| {
                Some(Requirement { key, operator, values: vec![labels.get(key)?] })
            });
            *selector = selector.and(own);
        }
    }
}
