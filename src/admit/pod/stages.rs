//! The stages of admission, in the API server's order. The first refusal ends it.
//!
//! A pod is defaulted, mutated, validated as an object, and then judged. If a policy or a webhook changed it, the
//! built-in mutators run once more: that is how an injected container gets a LimitRange's defaults, and why an
//! injected `priorityClassName` clashes with the priority that the first pass wrote.

use std::sync::Arc;

use super::policy::{self, Documents};
use super::{
    Doubt, Injected, Refusal, defaults, limit_range, namespace, priority, runtime_class, security,
    service_account, validation, webhooks,
};
use crate::admit::quota;
use crate::model::{Cluster, Labels, Pod, PodSpec, Sym, Toleration, Workload};

type Step = fn(&mut Request) -> Result<(), Refusal>;

/// Two of them also check the pod, as they do again among the validators.
const BUILT_IN_MUTATORS: [Step; 9] = [
    defaults::before_admission,
    limit_range::fill_defaults,
    service_account::check,
    namespace::impose_selector,
    priority::resolve,
    defaults::tolerate_brief_outages,
    namespace::add_tolerations,
    namespace::check_whitelist,
    runtime_class::apply,
];

const EXTERNAL_MUTATORS: [Step; 2] = [policy::mutate, webhooks::mutate];

const VALIDATORS: [Step; 10] = [
    defaults::after_admission,
    validation::check,
    limit_range::check,
    service_account::check,
    security::check,
    namespace::check_whitelist,
    policy::validate,
    webhooks::validate,
    |request| quota::require_amounts(&request.pod, request.cluster),
    |request| quota::require_claims(&request.pod, request.cluster),
];

/// One pod on its way through the stages.
pub(super) struct Request<'a> {
    pub pod: Pod,
    pub workload: &'a Workload,
    pub cluster: &'a Cluster,
    pub injected: &'a Injected,
    /// A policy or a webhook has changed the pod.
    pub is_mutated: bool,
    pub is_second_pass: bool,
    /// What its namespace and policies added to its node selector.
    pub imposed_selector: Labels,
    /// What they added to its tolerations.
    pub granted_tolerations: Vec<Toleration>,
    pub documents: Documents,
    pub doubts: Vec<Doubt>,
}

impl<'a> Request<'a> {
    pub fn new(
        pod: Pod,
        workload: &'a Workload,
        cluster: &'a Cluster,
        injected: &'a Injected,
    ) -> Self {
        Self {
            pod,
            workload,
            cluster,
            injected,
            is_mutated: false,
            is_second_pass: false,
            imposed_selector: Labels::default(),
            granted_tolerations: Vec::new(),
            documents: Documents::default(),
            doubts: Vec::new(),
        }
    }

    pub fn namespace(&self) -> Sym {
        self.pod.id.namespace
    }

    pub fn spec_mut(&mut self) -> &mut PodSpec {
        self.documents.outdate();
        Arc::make_mut(&mut self.pod.spec)
    }

    /// Every stage.
    pub fn create(&mut self) -> Result<(), Refusal> {
        self.mutate()?;
        self.run(&VALIDATORS)?;
        // A DaemonSet's controller makes no pod for a node that would need them.
        if self.workload.is_daemon_set() && !self.granted_tolerations.is_empty() {
            let granted = std::mem::take(&mut self.granted_tolerations);
            self.spec_mut().tolerations.retain(|it| !granted.contains(it));
        }
        Ok(())
    }

    pub fn mutate(&mut self) -> Result<(), Refusal> {
        self.run(&BUILT_IN_MUTATORS)?;
        self.run(&EXTERNAL_MUTATORS)?;
        if self.is_mutated {
            self.is_second_pass = true;
            self.run(&BUILT_IN_MUTATORS)?;
            policy::mutate(self)?;
        }
        Ok(())
    }

    /// For a static pod, which its kubelet starts whatever the API server thinks of it.
    pub fn complete(&mut self) -> Result<(), Refusal> {
        self.run(&[
            defaults::before_admission,
            limit_range::fill_defaults,
            priority::resolve,
            defaults::tolerate_brief_outages,
            runtime_class::apply,
            defaults::after_admission,
        ])
    }

    fn run(&mut self, steps: &[Step]) -> Result<(), Refusal> {
        steps.iter().try_for_each(|step| step(self))
    }
}
