//! What took the place of the predicates, priorities and plugins that kube-scheduler no longer has.

use itertools::Itertools;
use serde_json::Value;

use super::words::{Words, say};
use crate::model::Sym;

pub fn successor(name: &str) -> Option<&'static str> {
    Some(match name {
        "PodFitsResources" => "NodeResourcesFit",
        "PodFitsHostPorts" | "PodFitsPorts" => "NodePorts",
        "HostName" | "PodFitsHost" => "NodeName",
        "MatchNodeSelector" | "PodMatchNodeSelector" | "NodeAffinityPriority" => "NodeAffinity",
        "GeneralPredicates" => "NodeResourcesFit, NodeName, NodePorts and NodeAffinity",
        "NoDiskConflict" => "VolumeRestrictions",
        "NoVolumeZoneConflict" => "VolumeZone",
        "CheckVolumeBinding" => "VolumeBinding",
        "PodToleratesNodeTaints"
        | "PodToleratesNodeNoExecuteTaints"
        | "TaintTolerationPriority" => "TaintToleration",
        "CheckNodeUnschedulable" => "NodeUnschedulable",
        "CheckNodeCondition"
        | "CheckNodeMemoryPressure"
        | "CheckNodeDiskPressure"
        | "CheckNodePIDPressure" => "TaintToleration, since conditions became taints",
        "MaxEBSVolumeCount"
        | "MaxGCEPDVolumeCount"
        | "MaxAzureDiskVolumeCount"
        | "MaxCinderVolumeCount"
        | "MaxCSIVolumeCountPred"
        | "MaxCSIVolumeCount" => "NodeVolumeLimits",
        "MatchInterPodAffinity" | "InterPodAffinityPriority" => "InterPodAffinity",
        "EvenPodsSpread"
        | "EvenPodsSpreadPriority"
        | "SelectorSpreadPriority"
        | "ServiceSpreadingPriority"
        | "SelectorSpread"
        | "DefaultPodTopologySpread" => "PodTopologySpread",
        "CheckNodeLabelPresence" | "NodeLabel" => "NodeAffinity's addedAffinity",
        "CheckServiceAffinity" | "ServiceAffinity" => "InterPodAffinity",
        "LeastRequestedPriority" | "NodeResourcesLeastAllocated" => {
            "NodeResourcesFit with scoringStrategy LeastAllocated"
        }
        "MostRequestedPriority" | "NodeResourcesMostAllocated" => {
            "NodeResourcesFit with scoringStrategy MostAllocated"
        }
        "RequestedToCapacityRatioPriority" | "RequestedToCapacityRatio" => {
            "NodeResourcesFit with scoringStrategy RequestedToCapacityRatio"
        }
        "BalancedResourceAllocation" => "NodeResourcesBalancedAllocation",
        "ImageLocalityPriority" => "ImageLocality",
        "NodePreferAvoidPodsPriority" | "NodePreferAvoidPods" => {
            "TaintToleration, with PreferNoSchedule taints"
        }
        "EqualPriority" => "nothing: disable the score plugins",
        _ => return None,
    })
}

/// Why a `kind: Policy` is refused, and how to carry it over.
pub fn policy(policy: &Value) -> Words {
    let moved = [
        ("extenders", "\nextenders → extenders, which a KubeSchedulerConfiguration also has"),
        (
            "hardPodAffinitySymmetricWeight",
            "\nhardPodAffinitySymmetricWeight → InterPodAffinity's hardPodAffinityWeight",
        ),
    ];
    let moved = moved.into_iter().filter(|(field, _)| policy.get(field).is_some());
    say!(
        "kube-scheduler has not read a Policy since Kubernetes 1.23; write a KubeSchedulerConfiguration instead{}{}",
        successors_in(policy),
        Words::join(moved.map(|(_, line)| line), "")
    )
}

/// A line for each old name in a document, each after a line break.
pub fn successors_in(document: &Value) -> Words {
    let mut names = Vec::new();
    collect_names(document, &mut names);
    let lines = names.into_iter().unique().filter_map(|name| {
        // A name that has a successor is one of Kubernetes' own.
        let successor = successor(name)?;
        Some(say!("\n{} → {}", Sym::new(name).as_str(), successor))
    });
    Words::join(lines, "")
}

fn collect_names<'a>(value: &'a Value, names: &mut Vec<&'a str>) {
    names.extend(value["name"].as_str());
    let children = value.as_object().into_iter().flat_map(|fields| fields.values());
    children
        .chain(value.as_array().into_iter().flatten())
        .for_each(|child| collect_names(child, names));
}
