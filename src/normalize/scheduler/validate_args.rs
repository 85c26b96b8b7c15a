//! The limits on the built-in plugins' arguments.

use serde_json::Value;

use super::decode::strictly;
use super::problems::Problems;
use super::words::say;
use crate::model::profile::Plugin;
use crate::model::scheduler::PluginConfig;
use crate::model::scheduler::args::{self, CurvePoint, StrategyType};
use crate::model::{Operator, Requirement, Version};

pub fn takes_arguments(plugin: Plugin) -> bool {
    !args::canonical(plugin, None, &Version::NEWEST_MODELLED.behaviour()).is_empty()
}

/// Removes the `apiVersion` and `kind` that arguments may carry.
pub fn untag(entry: &mut PluginConfig, path: &str, problems: &mut Problems) {
    entry.args.remove("apiVersion");
    let expected = format!("{}Args", entry.name);
    if let Some(kind) =
        entry.args.remove("kind").filter(|_| takes_arguments(Plugin::named(&entry.name)))
    {
        problems.require(
            kind == expected,
            &format!("{path}.kind"),
            say!("must be {}Args", Plugin::named(&entry.name)),
        );
    }
}

pub fn arguments(
    entry: &PluginConfig,
    path: &str,
    version: Option<Version>,
    problems: &mut Problems,
) -> Option<()> {
    let (written, at) =
        (Value::Object(entry.args.clone()), |field: &str| format!("{path}.{field}"));
    match Plugin::named(&entry.name) {
        Plugin::NodeResourcesFit => {
            let type_given = written["scoringStrategy"].get("type").is_some();
            fit(&strictly(written, path, problems)?, type_given, path, version, problems);
        }
        Plugin::NodeResourcesBalancedAllocation => {
            balanced(&strictly(written, path, problems)?, path, problems)
        }
        Plugin::PodTopologySpread => spread(&strictly(written, path, problems)?, path, problems),
        Plugin::NodeAffinity => {
            let added = strictly::<args::NodeAffinity>(written, path, problems)?.added_affinity?;
            affinity(&added, &at("addedAffinity"), problems);
        }
        Plugin::InterPodAffinity => {
            let args: args::InterPodAffinity = strictly(written, path, problems)?;
            problems.within(&at("hardPodAffinityWeight"), args.hard_pod_affinity_weight, 0..=100);
        }
        Plugin::DefaultPreemption => {
            let args: args::Preemption = strictly(written, path, problems)?;
            let (percentage, absolute) =
                (args.min_candidate_nodes_percentage, args.min_candidate_nodes_absolute);
            problems.within(&at("minCandidateNodesPercentage"), percentage, 0..=100);
            problems.within(&at("minCandidateNodesAbsolute"), absolute, 0..=i64::MAX);
            let message = "cannot be 0 when minCandidateNodesAbsolute is 0 too";
            problems.require(
                (percentage, absolute) != (0, 0),
                &at("minCandidateNodesPercentage"),
                message,
            );
        }
        Plugin::VolumeBinding => {
            let args: args::VolumeBinding = strictly(written, path, problems)?;
            problems.within(&at("bindTimeoutSeconds"), args.bind_timeout_seconds, 0..=i64::MAX);
            if !args.shape.is_empty() {
                shape(&args.shape, &at("shape"), problems);
                if version.is_some_and(|version| !version.behaviour().storage_capacity_scoring) {
                    problems.warn(&at("shape"), "kube-scheduler refuses this unless the StorageCapacityScoring feature gate is on; assumed that it is");
                }
            }
        }
        Plugin::DynamicResources => {
            let args: args::DynamicResources = strictly(written, path, problems)?;
            problems.require(
                !args.filter_timeout.0.is_negative(),
                &at("filterTimeout"),
                "cannot be negative",
            );
        }
        _ => {}
    }
    Some(())
}

fn fit(
    args: &args::Fit,
    type_given: bool,
    path: &str,
    version: Option<Version>,
    problems: &mut Problems,
) {
    for (index, name) in args.ignored_resources.iter().enumerate() {
        name_at(name, &format!("{path}.ignoredResources[{index}]"), problems);
    }
    for (index, group) in args.ignored_resource_groups.iter().enumerate() {
        let is_group = is_qualified_name(group) && !group.contains('/');
        let message = "must be a group, the part of a resource's name before the slash";
        problems.require(is_group, &format!("{path}.ignoredResourceGroups[{index}]"), message);
    }
    let (strategy, path) = (&args.scoring_strategy, format!("{path}.scoringStrategy"));
    let message = "required: LeastAllocated, MostAllocated or RequestedToCapacityRatio";
    problems.require(strategy.r#type.is_some() || type_given, &format!("{path}.type"), message);
    for (index, resource) in args::weighted(&strategy.resources).iter().enumerate() {
        problems.within(&format!("{path}.resources[{index}].weight"), resource.weight, 1..=100);
    }
    let (by_ratio, path) = (
        strategy.r#type == Some(StrategyType::RequestedToCapacityRatio),
        format!("{path}.requestedToCapacityRatio"),
    );
    match &strategy.requested_to_capacity_ratio {
        Some(curve) => {
            shape(&curve.shape, &format!("{path}.shape"), problems);
            let strict =
                version.is_some_and(|version| version.behaviour().strict_capacity_ratio_block);
            problems.require(
                by_ratio || !strict,
                &path,
                "allowed only with type RequestedToCapacityRatio",
            );
        }
        None => problems.require(!by_ratio, &path, "required with type RequestedToCapacityRatio"),
    }
}

fn shape(points: &[CurvePoint], path: &str, problems: &mut Problems) {
    problems.require(!points.is_empty(), path, "needs at least one point");
    for (index, point) in points.iter().enumerate() {
        let utilization = format!("{path}[{index}].utilization");
        problems.within(&utilization, point.utilization, 0..=100);
        problems.within(&format!("{path}[{index}].score"), point.score, 0..=10);
        if let Some(before) = points[..index].last() {
            let message = "must be above that of the point before";
            problems.require(point.utilization > before.utilization, &utilization, message);
        }
    }
}

fn balanced(args: &args::Balanced, path: &str, problems: &mut Problems) {
    for (index, resource) in args.resources.iter().enumerate() {
        let repeated = args.resources[..index].iter().any(|other| other.name == resource.name);
        problems.require(
            !repeated,
            &format!("{path}.resources[{index}].name"),
            "this resource is listed twice",
        );
        let message = "must be 1";
        problems.require(
            matches!(resource.weight, 0 | 1),
            &format!("{path}.resources[{index}].weight"),
            message,
        );
    }
}

fn spread(args: &args::Spread, path: &str, problems: &mut Problems) {
    let (constraints, at_type) = (&args.default_constraints, format!("{path}.defaultingType"));
    match args.defaulting_type.as_str() {
        "List" => {}
        "" | "System" => problems.require(
            constraints.is_empty(),
            &at_type,
            "must be List when there are defaultConstraints",
        ),
        _ => problems.error(&at_type, "must be System or List"),
    }
    for (index, each) in constraints.iter().enumerate() {
        let path = format!("{path}.defaultConstraints[{index}]");
        problems.within(&format!("{path}.maxSkew"), each.max_skew, 1..=i64::MAX);
        name_at(&each.topology_key, &format!("{path}.topologyKey"), problems);
        let message = "must be DoNotSchedule or ScheduleAnyway";
        problems.require(
            each.when_unsatisfiable.is_some(),
            &format!("{path}.whenUnsatisfiable"),
            message,
        );
        let message = "not allowed: each pod's selector comes from its Services and its controller";
        problems.require(each.label_selector.is_none(), &format!("{path}.labelSelector"), message);
        let identity = |constraint: &args::Constraint| {
            (constraint.topology_key, constraint.when_unsatisfiable)
        };
        let repeated = constraints[..index].iter().any(|other| identity(other) == identity(each));
        problems.require(!repeated, &path, "repeats an earlier topologyKey and whenUnsatisfiable");
    }
}

fn affinity(added: &args::Affinity, path: &str, problems: &mut Problems) {
    let required = added.required.iter().flat_map(|terms| terms.node_selector_terms.iter().enumerate()).map(|(index, term)| {
        (format!("{path}.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms[{index}]"), term)
    });
    let preferred = added.preferred.iter().enumerate().filter(|(_, each)| each.weight != 0).map(
        |(index, each)| {
            (
                format!(
                    "{path}.preferredDuringSchedulingIgnoredDuringExecution[{index}].preference"
                ),
                &each.preference,
            )
        },
    );
    for (path, term) in required.chain(preferred) {
        for (index, each) in term.match_expressions.iter().enumerate() {
            requirement(each, &format!("{path}.matchExpressions[{index}]"), problems);
        }
        for (index, each) in term.match_fields.iter().enumerate() {
            let is_valid =
                matches!(each.operator, Operator::In | Operator::NotIn) && each.values.len() == 1;
            problems.require(
                is_valid,
                &format!("{path}.matchFields[{index}]"),
                "takes the operator In or NotIn, and one of values",
            );
        }
    }
}

fn requirement(requirement: &Requirement, path: &str, problems: &mut Problems) {
    name_at(&requirement.key, &format!("{path}.key"), problems);
    let (values, path) = (&requirement.values, format!("{path}.values"));
    let (holds, wanted) = match requirement.operator {
        Operator::In | Operator::NotIn => (!values.is_empty(), "at least one value"),
        Operator::Exists | Operator::DoesNotExist => (values.is_empty(), "no values"),
        Operator::Gt | Operator::Lt => {
            (matches!(values[..], [only] if only.parse::<i64>().is_ok()), "one whole number")
        }
    };
    problems.require(holds, &path, say!("this operator takes {}", wanted));
    for (index, value) in values.iter().enumerate() {
        let is_valid = value.is_empty() || is_name(value, 63);
        problems.require(is_valid, &format!("{path}[{index}]"), "must be a label value");
    }
}

fn name_at(name: &str, path: &str, problems: &mut Problems) {
    problems.require(
        is_qualified_name(name),
        path,
        "must be a name such as zone or example.com/zone",
    );
}

/// The form of label keys and resource names.
pub fn is_qualified_name(text: &str) -> bool {
    match text.split_once('/') {
        Some((domain, name)) => {
            is_name(domain, 253)
                && !domain.contains(|c: char| c == '_' || c.is_uppercase())
                && is_name(name, 63)
        }
        None => is_name(text, 63),
    }
}

fn is_name(text: &str, longest: usize) -> bool {
    let is_alphanumeric = |c: char| c.is_ascii_alphanumeric();
    text.len() <= longest
        && text.starts_with(is_alphanumeric)
        && text.ends_with(is_alphanumeric)
        && text.chars().all(|c| is_alphanumeric(c) || "-_.".contains(c))
}
