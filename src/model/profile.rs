//! A scheduler profile as it takes effect: defaults applied and multiPoint expanded.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::LazyLock;

use super::{Labels, NodeAffinity, SpreadConstraint, Sym};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Profile {
    pub name: Sym,
    /// In the order in which they run.
    pub plugins: BTreeMap<Point, Vec<Enabled>>,
    pub args: Args,
    /// The profile's value, else the global one. 0 adapts to the cluster's size.
    pub percentage_of_nodes_to_score: i32,
    pub extender_urls: Vec<Sym>,
    /// A guess at a provider's unpublished profile.
    pub assumed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Enabled {
    pub plugin: Plugin,
    /// At least 1 under `Score`, 0 elsewhere.
    pub weight: i32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Point {
    PreEnqueue,
    QueueSort,
    PreFilter,
    Filter,
    PostFilter,
    PreScore,
    Score,
    Reserve,
    Permit,
    PreBind,
    Bind,
    PostBind,
}

macro_rules! plugins {
    ($($variant:ident = $name:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum Plugin {
            $($variant,)*
            OutOfTree(Sym),
        }

        impl Plugin {
            pub fn named(name: &str) -> Self {
                match name {
                    $($name => Self::$variant,)*
                    other => Self::OutOfTree(other.into()),
                }
            }

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                    Self::OutOfTree(name) => name.as_str(),
                }
            }
        }
    };
}

plugins! {
    SchedulingGates = "SchedulingGates",
    PrioritySort = "PrioritySort",
    NodeUnschedulable = "NodeUnschedulable",
    NodeName = "NodeName",
    TaintToleration = "TaintToleration",
    NodeAffinity = "NodeAffinity",
    NodePorts = "NodePorts",
    NodeResourcesFit = "NodeResourcesFit",
    VolumeRestrictions = "VolumeRestrictions",
    EbsLimits = "EBSLimits",
    GcePdLimits = "GCEPDLimits",
    NodeVolumeLimits = "NodeVolumeLimits",
    AzureDiskLimits = "AzureDiskLimits",
    CinderLimits = "CinderLimits",
    VolumeBinding = "VolumeBinding",
    VolumeZone = "VolumeZone",
    PodTopologySpread = "PodTopologySpread",
    InterPodAffinity = "InterPodAffinity",
    DynamicResources = "DynamicResources",
    NodeDeclaredFeatures = "NodeDeclaredFeatures",
    DefaultPreemption = "DefaultPreemption",
    NodeResourcesBalancedAllocation = "NodeResourcesBalancedAllocation",
    ImageLocality = "ImageLocality",
    DefaultBinder = "DefaultBinder",
}

/// The plugin arguments that decide placements.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Args {
    pub scoring: Scoring,
    /// Resources and their weights in NodeResourcesFit's score.
    pub scored_resources: Vec<(Sym, i64)>,
    /// With extenders' `ignoredByScheduler` resources already applied.
    pub ignored_resources: Vec<Sym>,
    pub ignored_resource_groups: Vec<Sym>,
    pub balanced_resources: Vec<Sym>,
    pub added_affinity: NodeAffinity,
    /// Absent under `defaultingType: System`.
    pub default_constraints: Option<Vec<SpreadConstraint>>,
    pub hard_pod_affinity_weight: i32,
    pub ignore_preferred_terms_of_existing_pods: bool,
    pub min_candidate_nodes_percentage: i32,
    pub min_candidate_nodes_absolute: i32,
    /// VolumeBinding's shape; empty where storage capacity is not scored.
    pub volume_shape: Vec<ShapePoint>,
    /// The policy's stand-ins for out-of-tree plugins: the node labels that each requires, if any.
    pub stand_ins: BTreeMap<Sym, Labels>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Scoring {
    #[default]
    LeastAllocated,
    MostAllocated,
    RequestedToCapacityRatio(Vec<ShapePoint>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ShapePoint {
    /// 0 to 100.
    pub utilization: i64,
    /// 0 to 10.
    pub score: i64,
}

impl Profile {
    /// The least that any scheduler does, for pods whose own is unknown.
    pub fn with_taint_filter() -> &'static Self {
        static PROFILE: LazyLock<Profile> = LazyLock::new(|| {
            let filters = vec![Enabled { plugin: Plugin::TaintToleration, weight: 0 }];
            Profile { plugins: [(Point::Filter, filters)].into(), ..Profile::default() }
        });
        &PROFILE
    }

    /// What is left decides which nodes are feasible.
    pub fn without_scores(&self) -> Self {
        let mut profile = self.clone();
        profile.plugins.retain(|point, _| !matches!(point, Point::PreScore | Point::Score));
        profile.args = Args {
            scoring: Scoring::default(),
            scored_resources: Vec::new(),
            balanced_resources: Vec::new(),
            volume_shape: Vec::new(),
            ..profile.args
        };
        profile
    }

    pub fn at(&self, point: Point) -> &[Enabled] {
        self.plugins.get(&point).map_or(&[], Vec::as_slice)
    }

    pub fn runs(&self, plugin: Plugin, point: Point) -> bool {
        self.at(point).iter().any(|enabled| enabled.plugin == plugin)
    }
}

impl fmt::Display for Plugin {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.name())
    }
}
