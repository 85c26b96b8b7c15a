//! Written plugin arguments in the types that the simulator reads.

use super::Expanded;
use crate::model::profile::{Args, Plugin, Scoring, ShapePoint};
use crate::model::scheduler::args::{self, Inclusion, StrategyType};
use crate::model::scheduler::ignored_by;
use crate::model::{Behaviour, NodeAffinity, NodeTerm, SpreadConstraint, Weighted};

pub fn typed(profile: &Expanded, version: &Behaviour) -> Args {
    let written = |plugin| profile.arguments.get(&plugin);
    let fit: args::Fit = args::read(written(Plugin::NodeResourcesFit));
    let balanced: args::Balanced = args::read(written(Plugin::NodeResourcesBalancedAllocation));
    let affinity: args::NodeAffinity = args::read(written(Plugin::NodeAffinity));
    let spread: args::Spread = args::read(written(Plugin::PodTopologySpread));
    let pods: args::InterPodAffinity = args::read(written(Plugin::InterPodAffinity));
    let preemption: args::Preemption = args::read(written(Plugin::DefaultPreemption));
    let volumes: args::VolumeBinding = args::read(written(Plugin::VolumeBinding));
    let ignored = ignored_by(&profile.extenders);
    let scored = args::weighted(&fit.scoring_strategy.resources);
    Args {
        scoring: scoring(&fit.scoring_strategy),
        scored_resources: scored.iter().map(|resource| (resource.name, resource.weight)).collect(),
        ignored_resources: if ignored.is_empty() { fit.ignored_resources } else { ignored },
        ignored_resource_groups: fit.ignored_resource_groups,
        balanced_resources: args::weighted(&balanced.resources)
            .iter()
            .map(|resource| resource.name)
            .collect(),
        added_affinity: affinity.added_affinity.as_ref().map(node_affinity).unwrap_or_default(),
        default_constraints: (spread.defaulting_type == "List")
            .then(|| spread.default_constraints.iter().map(constraint).collect()),
        hard_pod_affinity_weight: pods.hard_pod_affinity_weight,
        ignore_preferred_terms_of_existing_pods: pods.ignore_preferred_terms_of_existing_pods,
        min_candidate_nodes_percentage: preemption.min_candidate_nodes_percentage,
        min_candidate_nodes_absolute: preemption.min_candidate_nodes_absolute,
        volume_shape: shape(&volumes.shape_in(version)),
        ..Args::default()
    }
}

fn scoring(strategy: &args::Strategy) -> Scoring {
    match (strategy.r#type, &strategy.requested_to_capacity_ratio) {
        (Some(StrategyType::MostAllocated), _) => Scoring::MostAllocated,
        (Some(StrategyType::RequestedToCapacityRatio), Some(curve)) => {
            Scoring::RequestedToCapacityRatio(shape(&curve.shape))
        }
        _ => Scoring::LeastAllocated,
    }
}

fn shape(points: &[args::CurvePoint]) -> Vec<ShapePoint> {
    let point = |written: &args::CurvePoint| ShapePoint {
        utilization: written.utilization.into(),
        score: written.score.into(),
    };
    points.iter().map(point).collect()
}

pub fn node_affinity(written: &args::Affinity) -> NodeAffinity {
    let term = |written: &args::Term| NodeTerm {
        labels: written.match_expressions.iter().cloned().collect(),
        fields: written.match_fields.iter().cloned().collect(),
    };
    let preferred =
        |each: &args::Preference| Weighted { weight: each.weight, term: term(&each.preference) };
    NodeAffinity {
        required: written
            .required
            .as_ref()
            .map(|terms| terms.node_selector_terms.iter().map(term).collect()),
        preferred: written.preferred.iter().map(preferred).collect(),
    }
}

/// Without a selector: the scheduler derives one for each pod, and reads no `matchLabelKeys` here.
fn constraint(written: &args::Constraint) -> SpreadConstraint {
    SpreadConstraint {
        topology_key: written.topology_key,
        max_skew: written.max_skew,
        when_unsatisfiable: written.when_unsatisfiable.unwrap_or_default(),
        min_domains: written.min_domains,
        ignore_node_affinity: written.node_affinity_policy == Some(Inclusion::Ignore),
        honor_taints: written.node_taints_policy == Some(Inclusion::Honor),
        ..SpreadConstraint::default()
    }
}
