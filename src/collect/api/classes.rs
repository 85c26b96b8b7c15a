//! Services, and the objects that admission and preemption consult.

use std::collections::BTreeMap;

use serde::de::IgnoredAny;

use super::placement::{LabelSelector, Toleration, tolerations};
use super::{Blank, Metadata, Raw, api_structs};
use crate::collect::collection::Body;
use crate::model::{self, Labels, Limits, PreemptionPolicy, Resources, Sym};

api_structs! {
    struct Service {
        metadata: Metadata,
        spec: ServiceSpec,
    }

    struct ServiceSpec {
        selector: Labels,
    }

    struct PriorityClass {
        metadata: Metadata,
        value: i32,
        global_default: bool,
        preemption_policy: Blank<PreemptionPolicy>,
    }

    struct RuntimeClass {
        metadata: Metadata,
        overhead: Overhead,
        scheduling: RuntimeScheduling,
    }

    struct Overhead {
        pod_fixed: Resources,
    }

    struct RuntimeScheduling {
        node_selector: Labels,
        tolerations: Vec<Toleration>,
    }

    struct LimitRange {
        metadata: Metadata,
        spec: LimitRangeSpec,
    }

    struct LimitRangeSpec {
        limits: Vec<Limit>,
    }

    struct Limit {
        r#type: Sym,
        min: Resources,
        max: Resources,
        default: Resources,
        default_request: Resources,
        max_limit_request_ratio: Resources,
    }

    struct Budget {
        metadata: Metadata,
        spec: BudgetSpec,
        status: BudgetStatus,
    }

    struct BudgetSpec {
        selector: Option<LabelSelector>,
    }

    struct BudgetStatus {
        disruptions_allowed: i32,
        disrupted_pods: BTreeMap<Sym, IgnoredAny>,
    }
}

impl Raw for Service {
    fn into_body(self) -> Result<(Metadata, Body), String> {
        Ok((self.metadata, Body::Service(self.spec.selector)))
    }
}

impl Raw for PriorityClass {
    fn into_body(self) -> Result<(Metadata, Body), String> {
        let class = model::PriorityClass {
            value: self.value,
            global_default: self.global_default,
            preemption_policy: self.preemption_policy.0.unwrap_or_default(),
        };
        Ok((self.metadata, Body::PriorityClass(class)))
    }
}

impl Raw for RuntimeClass {
    fn into_body(self) -> Result<(Metadata, Body), String> {
        let class = model::RuntimeClass {
            overhead: self.overhead.pod_fixed,
            node_selector: self.scheduling.node_selector,
            tolerations: tolerations(self.scheduling.tolerations),
        };
        Ok((self.metadata, Body::RuntimeClass(class)))
    }
}

impl Raw for LimitRange {
    fn into_body(self) -> Result<(Metadata, Body), String> {
        let limits = |of: &str| {
            let limit = self.spec.limits.iter().find(|limit| limit.r#type == of);
            limit.map(Limit::as_written).unwrap_or_default()
        };
        let mut container = limits("Container");
        container.default = container.default.or(&container.max);
        container.default_request =
            container.default_request.or(&container.default).or(&container.min);
        let range = model::LimitRange { container, pod: limits("Pod") };
        Ok((self.metadata, Body::LimitRange(Box::new(range))))
    }
}

impl Limit {
    fn as_written(&self) -> Limits {
        Limits {
            min: self.min.clone(),
            max: self.max.clone(),
            default: self.default.clone(),
            default_request: self.default_request.clone(),
            max_limit_request_ratio: self.max_limit_request_ratio.clone(),
        }
    }
}

impl Raw for Budget {
    fn into_body(self) -> Result<(Metadata, Body), String> {
        let status = self.status;
        let budget = model::DisruptionBudget {
            selector: self.spec.selector.map(Into::into),
            disruptions_allowed: status.disruptions_allowed,
            disrupted_pods: status.disrupted_pods.into_keys().collect(),
        };
        Ok((self.metadata, Body::Budget(budget)))
    }
}
