//! The fields of a workload that can drift: how each is compared, shown and copied.

use std::sync::Arc;

use itertools::Itertools;
use serde_json::{Value, json};

use super::containers;
use crate::drift::objects::leaves;
use crate::drift::words::each;
use crate::kinds::manifest;
use crate::model::{
    Mesh, NodeAffinity, PodAffinity, PodSpec, PodTerm, Selector, SpreadConstraint, Sym, Volume,
    Workload, WorkloadKind, well_known,
};

#[derive(Debug)]
pub struct TemplateField {
    pub name: &'static str,
    /// Where a pod spec holds it; empty if a patch cannot simply put it back.
    pub path: &'static [&'static str],
    /// Whether a running pod still shows what its template said.
    pub survives_admission: bool,
    /// The canonical value.
    pub show: fn(&Workload) -> Value,
    /// Its parts, in words.
    pub say: fn(&Workload) -> Vec<String>,
    pub copy: fn(&mut Workload, &Workload),
}

/// A field that is one member of the pod spec.
macro_rules! member {
    ($($step:literal).+, $member:ident, |$it:ident| $show:expr, $say:expr) => {
        TemplateField {
            name: { const PATH: &[&str] = &[$($step),+]; PATH[PATH.len() - 1] },
            path: &[$($step),+],
            survives_admission: true,
            show: |workload| { let $it = &workload.template.spec.$member; $show },
            say: |workload| { let $it = &workload.template.spec.$member; $say },
            copy: |to, from| spec_mut(to).$member.clone_from(&from.template.spec.$member),
        }
    };
}

#[rustfmt::skip]
pub static FIELDS: [TemplateField; 18] = [
    member!("tolerations", tolerations, |it| manifest::tolerations(it), each(it)),
    member!("nodeSelector", node_selector, |it| manifest::or_null(json!(it)), leaves(&json!(it))),
    member!("affinity"."nodeAffinity", node_affinity, |it| manifest::node_affinity(it), node_terms(it)),
    member!("affinity"."podAffinity", pod_affinity, |it| manifest::pod_affinity(it), pod_terms(it)),
    member!("affinity"."podAntiAffinity", pod_anti_affinity, |it| manifest::pod_affinity(it), pod_terms(it)),
    member!("topologySpreadConstraints", spread, |it| manifest::spread(it), each(it.iter().map(spread))),
    member!("runtimeClassName", runtime_class_name, |it| json!(it), each(it)),
    member!("schedulerName", scheduler_name, |it| json!(it.unwrap_or(*well_known::DEFAULT_SCHEDULER)), each([it.unwrap_or(*well_known::DEFAULT_SCHEDULER)])),
    TemplateField {
        copy: |to, from| {
            let (spec, from) = (spec_mut(to), &from.template.spec);
            spec.priority_class_name = from.priority_class_name;
            (spec.priority, spec.preemption_policy) = (from.priority, from.preemption_policy);
        },
        ..member!("priorityClassName", priority_class_name, |it| json!(it), each(it))
    },
    TemplateField {
        survives_admission: false,
        ..member!("schedulingGates", scheduling_gates, |it| manifest::unordered(it.iter().map(|name| json!({"name": name}))), each(it))
    },
    TemplateField {
        name: "resourceClaims", path: &[], survives_admission: true,
        show: |it| manifest::names(&claims(&it.template.spec)),
        say: |it| claims(&it.template.spec),
        copy: |to, from| {
            let (spec, from) = (spec_mut(to), &from.template.spec);
            spec.resource_claims.clone_from(&from.resource_claims);
            spec.claim_sources.clone_from(&from.claim_sources);
        },
    },
    TemplateField {
        path: &[], survives_admission: false,
        ..member!("sidecarInjection", injection, |it| manifest::names(&injection(it)), injection(it))
    },
    TemplateField {
        name: "nodeName", path: &["nodeName"], survives_admission: false,
        show: |it| json!(it.template.node_name),
        say: |it| each(it.template.node_name),
        copy: |to, from| to.template.node_name = from.template.node_name,
    },
    TemplateField {
        name: "requests", path: &[], survives_admission: true,
        show: |it| containers::requests(&it.template.spec),
        say: |it| containers::say_requests(&it.template.spec),
        copy: |to, from| containers::copy_requests(spec_mut(to), &from.template.spec),
    },
    TemplateField {
        name: "hostPorts", path: &[], survives_admission: true,
        show: |it| manifest::names(&containers::ports(&it.template.spec)),
        say: |it| containers::ports(&it.template.spec),
        copy: |to, from| containers::copy_ports(spec_mut(to), &from.template.spec),
    },
    TemplateField {
        path: &[],
        // It decides only which taints a DaemonSet tolerates and which ports are host ports.
        ..member!("hostNetwork", host_network, |it| json!(it), each([it]))
    },
    TemplateField {
        name: "volumes", path: &[], survives_admission: false,
        show: volumes,
        say: |it| leaves(&volumes(it)),
        copy: |to, from| {
            to.template.volumes = from.template.volumes.clone();
            to.claim_templates.clone_from(&from.claim_templates);
        },
    },
    TemplateField {
        name: "strategy", path: &[], survives_admission: false,
        show: |it| json!((it.id.class() == WorkloadKind::Deployment).then(|| manifest::strategy(it.rollout))),
        say: |it| match &manifest::strategy(it.rollout)["rollingUpdate"] {
            Value::Null => each(["Recreate"]),
            shares => leaves(shares),
        },
        copy: |to, from| to.rollout = from.rollout,
    },
];

impl TemplateField {
    /// `limited` says that a LimitRange looks at each container, so that more than the sum matters.
    pub fn differs(&self, old: &Workload, new: &Workload, limited: bool) -> bool {
        match self.name {
            "requests" => {
                containers::requests_differ(&old.template.spec, &new.template.spec, limited)
            }
            _ => (self.show)(old) != (self.show)(new),
        }
    }
}

pub fn spec_mut(workload: &mut Workload) -> &mut PodSpec {
    Arc::make_mut(&mut workload.template.spec)
}

fn claims(spec: &PodSpec) -> Vec<String> {
    let claim = |name: &Sym| match spec.claim_sources.iter().find(|it| it.0 == *name) {
        Some((_, source)) => format!("{name} from {source}"),
        None => name.to_string(),
    };
    spec.resource_claims.iter().map(claim).collect()
}

fn injection(choices: &[(Mesh, bool)]) -> Vec<String> {
    each(
        choices
            .iter()
            .map(|(mesh, is_on)| format!("{mesh:?} {}", if *is_on { "on" } else { "off" })),
    )
}

fn volumes(workload: &Workload) -> Value {
    let mounted = || workload.template.volumes.iter();
    let claims = mounted().filter_map(|volume| match volume {
        Volume::Claim(name) => Some(json!(name)),
        _ => None,
    });
    let disks = mounted().filter_map(|volume| match volume {
        Volume::Inline(disk) => Some(json!(disk)),
        _ => None,
    });
    let templates = workload.claim_templates.iter().sorted();
    manifest::object([
        ("claims", manifest::unordered(claims)),
        ("disks", manifest::unordered(disks)),
        (
            "templates",
            manifest::object(templates.map(|(name, claim)| (name, manifest::claim(claim)))),
        ),
    ])
}

fn node_terms(affinity: &NodeAffinity) -> Vec<String> {
    let required = affinity.required.iter().flatten().map(|term| format!("requires {term}"));
    let preferred = affinity.preferred.iter();
    required
        .chain(preferred.map(|it| format!("prefers {} (weight {})", it.term, it.weight)))
        .collect()
}

fn pod_terms(affinity: &PodAffinity) -> Vec<String> {
    let required = affinity.required.iter().map(pod_term);
    let preferred = affinity.preferred.iter();
    let preferred =
        preferred.map(|it| format!("{} (preferred, weight {})", pod_term(&it.term), it.weight));
    required.chain(preferred).collect()
}

fn pod_term(term: &PodTerm) -> String {
    let mut words = format!("{} by {}", pods(term.selector.as_ref()), term.topology_key);
    if !term.namespaces.is_empty() {
        words += &format!(" in {}", term.namespaces.iter().join(","));
    }
    match &term.namespace_selector {
        Some(selector) if selector.is_empty() => words + " in all namespaces",
        Some(selector) => format!("{words} in namespaces with {selector}"),
        None => words,
    }
}

fn spread(spread: &SpreadConstraint) -> String {
    let details = [
        Some(format!("maxSkew {}", spread.max_skew)),
        Some(format!("{:?}", spread.when_unsatisfiable)),
        spread.min_domains.map(|domains| format!("minDomains {domains}")),
        spread.ignore_node_affinity.then(|| "ignores node affinity".to_owned()),
        spread.honor_taints.then(|| "honors taints".to_owned()),
    ];
    let details = details.into_iter().flatten().join(", ");
    format!("{} by {} ({details})", pods(spread.selector.as_ref()), spread.topology_key)
}

fn pods(selector: Option<&Selector>) -> String {
    match selector {
        None => "no pods".to_owned(),
        Some(selector) if selector.is_empty() => "all pods".to_owned(),
        Some(selector) => selector.to_string(),
    }
}
