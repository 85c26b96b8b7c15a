//! Selectors, tolerations, affinities and spread constraints.

use serde::Deserialize;

use super::{Blank, api_structs, nullable, sorted};
use crate::model::{
    self, Effect, Labels, NodeTerm, Operator, Requirement, Selector, Sym, TolerationOperator,
    Weighted, WhenUnsatisfiable,
};

api_structs! {
    struct LabelSelector {
        match_labels: Labels,
        match_expressions: Vec<Expression>,
    }

    struct Toleration {
        key: Sym,
        operator: Blank<TolerationOperator>,
        value: Sym,
        effect: Blank<Effect>,
        toleration_seconds: Option<i64>,
    }

    struct Affinity {
        node_affinity: NodeAffinity,
        pod_affinity: PodAffinity,
        pod_anti_affinity: PodAffinity,
    }

    struct NodeAffinity {
        #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")]
        required: Option<NodeSelector>,
        #[serde(rename = "preferredDuringSchedulingIgnoredDuringExecution")]
        preferred: Vec<PreferredNodes>,
    }

    struct NodeSelector {
        node_selector_terms: Vec<NodeSelectorTerm>,
    }

    struct NodeSelectorTerm {
        match_expressions: Vec<Expression>,
        match_fields: Vec<Expression>,
    }

    struct PreferredNodes {
        weight: i32,
        preference: NodeSelectorTerm,
    }

    struct PodAffinity {
        #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")]
        required: Vec<PodTerm>,
        #[serde(rename = "preferredDuringSchedulingIgnoredDuringExecution")]
        preferred: Vec<PreferredPods>,
    }

    struct PreferredPods {
        weight: i32,
        pod_affinity_term: PodTerm,
    }

    struct PodTerm {
        topology_key: Sym,
        label_selector: Option<LabelSelector>,
        namespaces: Vec<Sym>,
        namespace_selector: Option<LabelSelector>,
        match_label_keys: Vec<Sym>,
        mismatch_label_keys: Vec<Sym>,
    }
}

#[derive(Deserialize)]
pub struct Expression {
    key: Sym,
    operator: Operator,
    #[serde(default, deserialize_with = "nullable")]
    values: Vec<Sym>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Spread {
    topology_key: Sym,
    max_skew: i32,
    when_unsatisfiable: WhenUnsatisfiable,
    label_selector: Option<LabelSelector>,
    min_domains: Option<i32>,
    node_affinity_policy: Option<Inclusion>,
    node_taints_policy: Option<Inclusion>,
    match_label_keys: Option<Vec<Sym>>,
}

#[derive(Deserialize, PartialEq)]
enum Inclusion {
    Honor,
    Ignore,
}

/// Sorted, unless their order matters: of those that match a NoExecute taint, the first decides how long a pod stays.
pub fn tolerations(written: Vec<Toleration>) -> Vec<model::Toleration> {
    let mut tolerations: Vec<model::Toleration> = written.into_iter().map(Into::into).collect();
    let compete = |timed: &model::Toleration, other: &model::Toleration| {
        other.seconds != timed.seconds
            && other.effect.is_none_or(|effect| effect == Effect::NoExecute)
            && (other.key == timed.key || other.key.is_empty() || timed.key.is_empty())
    };
    let mut timed = tolerations.iter().filter(|toleration| toleration.seconds.is_some());
    if !timed.any(|timed| tolerations.iter().any(|other| compete(timed, other))) {
        tolerations.sort();
    }
    tolerations.dedup();
    tolerations
}

fn requirements(expressions: Vec<Expression>) -> impl Iterator<Item = Requirement> {
    (expressions.into_iter()).map(|Expression { key, operator, values }| Requirement {
        key,
        operator,
        values,
    })
}

impl From<LabelSelector> for Selector {
    fn from(raw: LabelSelector) -> Self {
        let equalities =
            raw.match_labels.iter().map(|(key, value)| Requirement::equals(key, value));
        equalities.chain(requirements(raw.match_expressions)).collect()
    }
}

impl From<Toleration> for model::Toleration {
    fn from(raw: Toleration) -> Self {
        Self {
            key: raw.key,
            operator: raw.operator.0.unwrap_or_default(),
            value: raw.value,
            effect: raw.effect.0,
            seconds: raw.toleration_seconds,
        }
    }
}

impl From<NodeSelectorTerm> for NodeTerm {
    fn from(raw: NodeSelectorTerm) -> Self {
        Self {
            labels: requirements(raw.match_expressions).collect(),
            fields: requirements(raw.match_fields).collect(),
        }
    }
}

impl NodeSelector {
    /// In the order written, which is the order in which Karpenter tries them.
    pub fn into_terms(self) -> Vec<NodeTerm> {
        self.node_selector_terms.into_iter().map(Into::into).collect()
    }
}

impl NodeAffinity {
    pub fn into_model(self) -> (model::NodeAffinity, model::TermOrder) {
        let weighted =
            |raw: PreferredNodes| Weighted { weight: raw.weight, term: raw.preference.into() };
        let preferred: Vec<Weighted<NodeTerm>> = self.preferred.into_iter().map(weighted).collect();
        let is_required = self.required.is_some();
        let required = self.required.unwrap_or_default().into_terms();

        let mut distinct: Vec<NodeTerm> = sorted(required.clone());
        distinct.dedup();
        let by_weight = sorted(preferred.clone());
        // Of preferred terms, only those of one weight are tried in the order written.
        let has_ties =
            by_weight.windows(2).any(|pair: &[Weighted<_>]| pair[0].weight == pair[1].weight);
        let order = model::TermOrder {
            required: model::TermOrder::positions(&required, &distinct),
            preferred: if has_ties {
                model::TermOrder::positions(&preferred, &by_weight)
            } else {
                Vec::new()
            },
        };
        (
            model::NodeAffinity { required: is_required.then_some(distinct), preferred: by_weight },
            order,
        )
    }
}

impl From<PodAffinity> for model::PodAffinity {
    fn from(raw: PodAffinity) -> Self {
        let preferred = (raw.preferred.into_iter())
            .map(|raw| Weighted { weight: raw.weight, term: raw.pod_affinity_term.into() });
        Self { required: sorted(raw.required), preferred: sorted(preferred) }
    }
}

impl From<PodTerm> for model::PodTerm {
    fn from(raw: PodTerm) -> Self {
        Self {
            topology_key: raw.topology_key,
            selector: raw.label_selector.map(Into::into),
            namespaces: sorted(raw.namespaces),
            namespace_selector: raw.namespace_selector.map(Into::into),
            match_label_keys: sorted(raw.match_label_keys),
            mismatch_label_keys: sorted(raw.mismatch_label_keys),
        }
    }
}

impl From<Spread> for model::SpreadConstraint {
    fn from(raw: Spread) -> Self {
        Self {
            topology_key: raw.topology_key,
            max_skew: raw.max_skew,
            when_unsatisfiable: raw.when_unsatisfiable,
            selector: raw.label_selector.map(Into::into),
            min_domains: raw.min_domains.filter(|domains| *domains != 1),
            ignore_node_affinity: raw.node_affinity_policy == Some(Inclusion::Ignore),
            honor_taints: raw.node_taints_policy == Some(Inclusion::Honor),
            match_label_keys: sorted(raw.match_label_keys.unwrap_or_default()),
        }
    }
}
