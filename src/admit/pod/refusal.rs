//! Why the API server would not create a pod, and what could not be told either way.

use std::fmt;

use crate::model::{Kind, Sym};

/// It displays as its cause.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{cause}")]
pub struct Refusal {
    pub stage: Stage,
    /// It names the object that refuses.
    pub cause: String,
    /// What would satisfy the stage. Like the cause, it starts in lower case and has no full stop.
    pub remedy: String,
}

/// The steps of admission that can refuse a pod. Each displays as the API server's name for its plugin.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    LimitRanger,
    ServiceAccount,
    PodNodeSelector,
    Priority,
    PodTolerationRestriction,
    RuntimeClass,
    MutatingAdmissionPolicy,
    MutatingAdmissionWebhook,
    /// No plugin: the pod is not a valid object once it has been mutated.
    Validation,
    PodSecurity,
    ValidatingAdmissionPolicy,
    ValidatingAdmissionWebhook,
    ResourceQuota,
}

/// Something that may refuse or change the pod, and could not be evaluated. The pod is taken to pass it unchanged.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Doubt {
    pub kind: Kind,
    pub name: Sym,
    pub why: String,
}

impl Refusal {
    pub fn new(stage: Stage, cause: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { stage, cause: cause.into(), remedy: remedy.into() }
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}
