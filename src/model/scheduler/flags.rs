//! kube-scheduler's command-line flags: the few that bear on scheduling, and those that tuning guides invent.

use std::collections::BTreeMap;

use itertools::Itertools;

pub const FEATURE_GATES: &str = "feature-gates";

/// Flags that are kept, with their defaults. The others hold paths, addresses and credentials, and are dropped unread.
pub const KEPT: [(&str, &str); 6] = [
    (FEATURE_GATES, ""),
    ("emulated-version", ""),
    ("pod-max-in-unschedulable-pods-duration", "5m"),
    ("kube-api-qps", "50"),
    ("kube-api-burst", "100"),
    ("leader-elect", "true"),
];

/// Flags by name, with an entry `feature-gates/GATE` for each gate in place of their list.
pub fn one_by_one(flags: &BTreeMap<String, String>) -> BTreeMap<String, String> {
    let mut each = flags.clone();
    let gates = each.remove(FEATURE_GATES).unwrap_or_default();
    let gates = gates.split(',').filter_map(|gate| gate.split_once('='));
    each.extend(gates.map(|(gate, on)| (format!("{FEATURE_GATES}/{gate}"), on.to_owned())));
    each
}

/// The reverse of `one_by_one`.
pub fn gathered(mut each: BTreeMap<String, String>) -> BTreeMap<String, String> {
    let gates =
        each.iter().filter_map(|(name, on)| Some(format!("{}={on}", gate(name)?))).join(",");
    each.retain(|name, _| gate(name).is_none());
    each.extend((!gates.is_empty()).then(|| (FEATURE_GATES.to_owned(), gates)));
    each
}

/// The gate that a name from `one_by_one` stands for, if any.
pub fn gate(name: &str) -> Option<&str> {
    name.strip_prefix(FEATURE_GATES)?.strip_prefix('/')
}

/// Whether a flag bears only on how soon pods are placed, not where.
pub fn sets_only_the_pace(name: &str) -> bool {
    name != "emulated-version" && KEPT.iter().any(|flag| flag.0 == name)
}

/// Says so if kube-scheduler does not have this flag.
pub fn complaint(name: &str) -> Option<String> {
    let instead = instead_of(name)?;
    Some(format!("kube-scheduler has no flag --{name}, and does not start with it: {instead}"))
}

/// What to do instead of a flag that kube-scheduler does not have. Case and dashes vary between guides.
pub fn instead_of(flag: &str) -> Option<&'static str> {
    Some(match flag.replace(['-', '_'], "").to_ascii_lowercase().as_str() {
        "unschedulableqsize" => {
            "the queue has no size limit; --pod-max-in-unschedulable-pods-duration bounds the wait in it"
        }
        "backoffqsize" => {
            "the queue has no size limit; podInitialBackoffSeconds and podMaxBackoffSeconds in the configuration set the wait in it"
        }
        "permitwaittimeout" => {
            "each Permit plugin sets its own, such as Coscheduling's permitWaitingTimeSeconds"
        }
        "nodescoreweight" => {
            "set a weight under profiles[].plugins.score.enabled in the configuration"
        }
        "bindtimeout" => "set bindTimeoutSeconds in VolumeBinding's args in the configuration",
        "percentageofnodestoscore" => "set percentageOfNodesToScore in the configuration",
        "schedulername" => "set profiles[].schedulerName in the configuration",
        "hardpodaffinitysymmetricweight" => {
            "set hardPodAffinityWeight in InterPodAffinity's args in the configuration"
        }
        "algorithmprovider" | "policyconfigfile" | "policyconfigmap" | "uselegacypolicyconfig" => {
            "scheduling policies were removed in 1.23; pass a KubeSchedulerConfiguration with --config"
        }
        _ => return None,
    })
}

/// Parts of the names of feature gates that change where pods land. Distributions hand every component the same
/// long list, most of which a scheduler never reads.
const PLACEMENT_GATES: [&str; 17] = [
    "AllAlpha",
    "AllBeta",
    "DynamicResourceAllocation",
    "DRAExtendedResource",
    "Gang",
    "GenericWorkload",
    "InPlacePod",
    "MatchLabelKeys",
    "MinDomains",
    "NodeDeclaredFeatures",
    "NodeInclusionPolicy",
    "PodLevelResources",
    "SidecarContainers",
    "StorageCapacityScoring",
    "TaintTolerationComparison",
    "VolumeCapacityPriority",
    "VolumeLimitScaling",
];

/// The settings among these flags that may change placements in ways that are not simulated.
pub fn not_modelled(flags: &BTreeMap<String, String>) -> Option<String> {
    let gates = flags.get(FEATURE_GATES).into_iter().flat_map(|gates| gates.split(','));
    let settings: Vec<_> = gates
        .filter(|gate| PLACEMENT_GATES.iter().any(|part| gate.contains(part)))
        .map(|gate| format!("feature gate {gate}"))
        .chain(flags.get("emulated-version").map(|version| format!("--emulated-version={version}")))
        .collect();
    (!settings.is_empty()).then(|| settings.join(", "))
}
