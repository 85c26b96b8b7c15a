//! Drift in the parts of a template that only admission reads: its account, its security contexts, its images and
//! the rest of its text.
//!
//! These change with every release, and mostly mean nothing. So such an edit is drift only where it changes what
//! admission makes of the pod: a new image is none, unless a policy refuses its registry.

use std::sync::Arc;

use itertools::Itertools;
use serde_json::{Value, json};

use super::changed_field;
use super::containers::FormerLimits;
use super::fields::{TemplateField, spec_mut};
use crate::admit::pod::{Stage, dry_run};
use crate::drift::Drift;
use crate::drift::objects::leaves;
use crate::drift::words::each;
use crate::kinds::manifest;
use crate::model::{Cluster, Container, PodSpec, Sym, Workload};

static ACCOUNT: TemplateField = TemplateField {
    name: "serviceAccountName",
    path: &["serviceAccountName"],
    survives_admission: false,
    show: |it| json!(account(it)),
    say: |it| each([account(it)]),
    copy: |to, from| spec_mut(to).service_account = from.template.spec.service_account,
};

static SECURITY: TemplateField = TemplateField {
    name: "securityContext",
    path: &[],
    survives_admission: false,
    show: security,
    say: |it| leaves(&security(it)),
    copy: |to, from| {
        spec_mut(to).security.clone_from(&from.template.spec.security);
        copy_to_containers(to, from, |to, from| to.security.clone_from(&from.security));
    },
};

/// Its text may hold secrets, so only the images are shown.
static TEXT: TemplateField = TemplateField {
    name: "template",
    path: &[],
    survives_admission: false,
    show: |it| manifest::names(&images(it)),
    say: |it| each(images(it)),
    copy: |to, from| {
        to.written.clone_from(&from.written);
        copy_to_containers(to, from, |to, from| {
            to.image = from.image;
            // A limit without a request is the request too, and that has a drift of its own.
            to.requests = to.requests.or(&to.limits);
            to.limits = from
                .limits
                .iter()
                .filter(|(name, limit)| to.requests.get(*name).is_some_and(|it| it <= *limit))
                .collect();
        });
    },
};

pub fn changes(
    old: &Arc<Workload>,
    new: &Workload,
    [baseline, current]: [&Cluster; 2],
) -> Vec<Drift> {
    let is_lasting = !old.inferred && !new.inferred && super::is_configuration(new);
    if !is_lasting || (old.template.spec == new.template.spec && old.written == new.written) {
        return Vec::new();
    }
    let mut drifts = Vec::new();
    let mut compare = |field: &'static TemplateField, clusters: &[&Cluster]| {
        if clusters.iter().any(|cluster| matters(field, old, new, cluster)) {
            drifts.push(changed_field(field, old, new, FormerLimits::Known));
        }
    };
    if baseline.knows_security_of(old) && current.knows_security_of(new) {
        for field in [&ACCOUNT, &SECURITY].into_iter().filter(|it| (it.show)(old) != (it.show)(new))
        {
            compare(field, &[baseline, current]);
        }
    }
    // A side that did not keep the text is known only to get the same answer without it from its own policies.
    let is_whole = |side: &Cluster| !side.coverage.predates_policies;
    let mut judges = Vec::new();
    if is_whole(baseline) && (new.written.is_some() || old.written.is_none()) {
        judges.push(baseline);
    }
    if is_whole(current) && old.written.is_some() && !baseline.coverage.config_only {
        judges.push(current);
    }
    judges.retain(|side| side.admission_config.bound().next().is_some());
    compare(&TEXT, &judges);
    drifts
}

/// Whether admission makes the same of two versions of a workload, as far as the scheduler could tell.
pub fn are_admitted_alike(one: &Workload, other: &Workload, cluster: &Cluster) -> bool {
    verdict(one, cluster) == verdict(other, cluster)
}

/// It is tried in both directions, since another edit may have the pod refused at an earlier stage.
fn matters(field: &TemplateField, old: &Workload, new: &Workload, cluster: &Cluster) -> bool {
    [(old, new), (new, old)].into_iter().any(|(own, other)| {
        let mut edited = own.clone();
        (field.copy)(&mut edited, other);
        !are_admitted_alike(own, &edited, cluster)
    })
}

/// The stage that refuses the pod, or what the scheduler reads of it.
fn verdict(workload: &Workload, cluster: &Cluster) -> Result<PodSpec, Stage> {
    let admitted = dry_run(workload, cluster).map_err(|refusal| refusal.stage)?;
    let mut spec = PodSpec::clone(&admitted.pod().spec);
    for container in spec.containers.iter_mut().chain(&mut spec.init_containers) {
        (container.image, container.limits, container.security) = Default::default();
    }
    (spec.service_account, spec.security, spec.image_volumes, spec.term_order) = Default::default();
    Ok(spec)
}

fn account(workload: &Workload) -> &'static str {
    workload.template.spec.service_account.map_or("default", Sym::as_str)
}

fn images(workload: &Workload) -> Vec<Sym> {
    let images = workload.template.spec.all_containers().map(|it| it.image);
    images.filter(|image| !image.is_empty()).unique().collect()
}

fn security(workload: &Workload) -> Value {
    let spec = &workload.template.spec;
    let containers = spec.all_containers().map(|it| (it.name.as_str(), json!(it.security)));
    let parts = [("(pod)", json!(spec.security))].into_iter().chain(containers);
    manifest::object(parts.map(|(name, settings)| (name, manifest::or_null(settings))))
}

/// A container that was renamed or added takes after the first of the others.
fn copy_to_containers(to: &mut Workload, from: &Workload, copy: fn(&mut Container, &Container)) {
    let (spec, from) = (spec_mut(to), &from.template.spec);
    for container in spec.containers.iter_mut().chain(&mut spec.init_containers) {
        let namesake = from.all_containers().find(|it| it.name == container.name);
        if let Some(source) = namesake.or(from.containers.first()) {
            copy(container, source);
        }
    }
}
