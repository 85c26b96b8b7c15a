//! Workloads in a snapshot.

use std::collections::BTreeSet;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{
    Claim, Controller, Labels, Origin, PodSpec, Rollout, Selector, Sym, Template, Update, Volume,
    Workload, WorkloadId, Written, is_default,
};

#[serde_with::apply(_ => #[serde(default, skip_serializing_if = "is_default")])]
#[derive(PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(rename = "Workload")]
pub struct StoredWorkload {
    /// It came from a manifest, and not from a server.
    declared: bool,
    /// Its spec is that of a running pod, since no owner was read.
    inferred: bool,
    labels: Labels,
    replicas: Option<u32>,
    suspended: bool,
    selector: Option<Selector>,
    controller: Option<Controller>,
    owner: Option<Controller>,
    rollout: Option<Rollout>,
    update: Update,
    first_ordinal: u32,
    template_from: Option<WorkloadId>,
    pod_labels: Labels,
    node_name: Option<Sym>,
    #[serde_with(skip_apply)]
    spec: Arc<PodSpec>,
    volumes: Vec<Volume>,
    claim_templates: Vec<ClaimTemplate>,
    /// What admission policies read of its template, as JSON.
    written: Option<Written>,
}

#[derive(PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ClaimTemplate {
    name: Sym,
    claim: Claim,
}

impl StoredWorkload {
    /// `words` are those of the cluster's admission policies. Of the template's text, only what they name is kept.
    pub fn of(workload: &Workload, words: &BTreeSet<&str>) -> Self {
        let Workload {
            id: _,
            nominated_node: _,
            given: _,
            turn: _,
            template_from,
            labels,
            template,
            written,
            replicas,
            suspended,
            selector,
            controller,
            owner,
            claim_templates,
            first_ordinal,
            rollout,
            update,
            inferred,
            origin,
        } = workload.clone();
        let claims = claim_templates.into_iter().map(|(name, claim)| ClaimTemplate { name, claim });
        Self {
            declared: origin.is_some(),
            inferred,
            labels,
            replicas,
            suspended,
            selector,
            controller,
            owner,
            rollout,
            update,
            first_ordinal,
            template_from,
            pod_labels: template.labels,
            node_name: template.node_name,
            spec: template.spec,
            volumes: template.volumes.to_vec(),
            claim_templates: claims.collect(),
            written: if words.is_empty() {
                None
            } else {
                written.and_then(|text| text.redacted(words))
            },
        }
    }

    pub fn restore(self, id: WorkloadId, file: Sym) -> Workload {
        Workload {
            nominated_node: None,
            given: false,
            template_from: self.template_from,
            id,
            labels: self.labels,
            template: Template {
                labels: self.pod_labels,
                spec: self.spec,
                volumes: self.volumes.into(),
                node_name: self.node_name,
            },
            written: self.written,
            replicas: self.replicas,
            suspended: self.suspended,
            selector: self.selector,
            controller: self.controller,
            owner: self.owner,
            claim_templates: self
                .claim_templates
                .into_iter()
                .map(|it| (it.name, it.claim))
                .collect(),
            first_ordinal: self.first_ordinal,
            rollout: self.rollout,
            update: self.update,
            inferred: self.inferred,
            turn: Default::default(),
            origin: self.declared.then_some(Origin::new(file, None)),
        }
    }
}
