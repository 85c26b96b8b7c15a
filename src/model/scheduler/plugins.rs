//! The built-in plugins: which are on by default, which extension points each has, and how a profile changes the lists.

use super::{MULTI_POINT, PluginEntry, ProfileConfig};
use crate::model::Behaviour;
use crate::model::profile::{Enabled, Plugin, Point};

impl Point {
    pub const ALL: [Self; 12] = [
        Self::PreEnqueue,
        Self::QueueSort,
        Self::PreFilter,
        Self::Filter,
        Self::PostFilter,
        Self::PreScore,
        Self::Score,
        Self::Reserve,
        Self::Permit,
        Self::PreBind,
        Self::Bind,
        Self::PostBind,
    ];

    /// As a configuration spells it.
    pub fn key(self) -> &'static str {
        match self {
            Self::PreEnqueue => "preEnqueue",
            Self::QueueSort => "queueSort",
            Self::PreFilter => "preFilter",
            Self::Filter => "filter",
            Self::PostFilter => "postFilter",
            Self::PreScore => "preScore",
            Self::Score => "score",
            Self::Reserve => "reserve",
            Self::Permit => "permit",
            Self::PreBind => "preBind",
            Self::Bind => "bind",
            Self::PostBind => "postBind",
        }
    }

    /// The point at which a plugin works out what it needs at this one.
    pub fn preparation(self) -> Option<Self> {
        match self {
            Self::Filter => Some(Self::PreFilter),
            Self::Score => Some(Self::PreScore),
            _ => None,
        }
    }

    /// Whether the first plugin to succeed here ends the turn, so that their order decides the outcome.
    pub fn is_ordered(self) -> bool {
        matches!(self, Self::PostFilter | Self::Bind)
    }
}

impl Plugin {
    pub fn is_in_tree(self) -> bool {
        !matches!(self, Self::OutOfTree(_))
    }

    /// Whether multiPoint puts it at this point. Nothing says which points an out-of-tree plugin has, so it is
    /// taken to have the two that decide placements.
    pub fn extends(self, point: Point, version: &Behaviour) -> bool {
        use Point::*;
        let among = |points: &[Point]| points.contains(&point);
        match self {
            Self::SchedulingGates => point == PreEnqueue,
            Self::PrioritySort => point == QueueSort,
            Self::NodeUnschedulable | Self::NodeName => point == Filter,
            Self::TaintToleration => among(&[Filter, PreScore, Score]),
            Self::NodeAffinity
            | Self::NodeResourcesFit
            | Self::PodTopologySpread
            | Self::InterPodAffinity => among(&[PreFilter, Filter, PreScore, Score]),
            Self::NodePorts
            | Self::VolumeRestrictions
            | Self::NodeVolumeLimits
            | Self::VolumeZone => among(&[PreFilter, Filter]),
            Self::EbsLimits | Self::GcePdLimits | Self::AzureDiskLimits | Self::CinderLimits => {
                version.in_tree_volume_limit_plugins && among(&[PreFilter, Filter])
            }
            Self::VolumeBinding => {
                among(&[PreFilter, Filter, Score, Reserve, PreBind])
                    || point == PreScore && version.volume_binding_skips_score
            }
            Self::DynamicResources => {
                among(&[PreEnqueue, PreFilter, Filter, PostFilter, Reserve, PreBind])
                    || point == Score && version.dynamic_resources_scores
            }
            Self::NodeDeclaredFeatures => among(&[PreFilter, Filter]),
            Self::DefaultPreemption => {
                point == PostFilter || point == PreEnqueue && version.preemption_holds_pods_back
            }
            Self::NodeResourcesBalancedAllocation => among(&[PreScore, Score]),
            Self::ImageLocality => point == Score,
            Self::DefaultBinder => point == Bind,
            Self::OutOfTree(_) => among(&[Filter, Score]),
        }
    }
}

/// The multiPoint list that a version starts from.
pub fn default_plugins(version: &Behaviour) -> impl Iterator<Item = PluginEntry> {
    let old_limits = version.in_tree_volume_limit_plugins;
    [
        (Plugin::SchedulingGates, 0, true),
        (Plugin::PrioritySort, 0, true),
        (Plugin::NodeUnschedulable, 0, true),
        (Plugin::NodeName, 0, true),
        (Plugin::TaintToleration, 3, true),
        (Plugin::NodeAffinity, 2, true),
        (Plugin::NodePorts, 0, true),
        (Plugin::NodeResourcesFit, 1, true),
        (Plugin::VolumeRestrictions, 0, true),
        (Plugin::EbsLimits, 0, old_limits),
        (Plugin::GcePdLimits, 0, old_limits),
        (Plugin::NodeVolumeLimits, 0, true),
        (Plugin::AzureDiskLimits, 0, old_limits),
        (Plugin::VolumeBinding, 0, true),
        (Plugin::VolumeZone, 0, true),
        (Plugin::PodTopologySpread, 2, true),
        (Plugin::InterPodAffinity, 2, true),
        (Plugin::DynamicResources, 2, version.dynamic_resources),
        (Plugin::DefaultPreemption, 0, true),
        (Plugin::NodeResourcesBalancedAllocation, 1, true),
        (Plugin::ImageLocality, 1, true),
        (Plugin::DefaultBinder, 0, true),
        (Plugin::NodeDeclaredFeatures, 0, version.node_declared_features),
    ]
    .into_iter()
    .filter(|&(_, _, on)| on)
    .map(|(plugin, weight, _)| PluginEntry { name: plugin.name().into(), weight })
}

impl ProfileConfig {
    /// The defaults with this profile's multiPoint changes. Naming a default replaces it where it stands, weight and all.
    pub fn multi_point(&self, version: &Behaviour) -> Vec<PluginEntry> {
        let changes = self.set(MULTI_POINT);
        let mut list: Vec<_> =
            default_plugins(version).filter(|entry| !changes.disables(&entry.name)).collect();
        for &entry in &changes.enabled {
            match list.iter_mut().find(|listed| listed.name == entry.name) {
                Some(listed) => *listed = entry,
                None => list.push(entry),
            }
        }
        list
    }

    /// What runs at one point, in order, given the result of `multi_point`.
    pub fn plugins_at(
        &self,
        point: Point,
        multi_point: &[PluginEntry],
        version: &Behaviour,
    ) -> Vec<Enabled> {
        let own = self.set_at(point);
        let inherited: Vec<_> = multi_point
            .iter()
            .filter(|entry| !own.disables(&entry.name) && entry.plugin().extends(point, version))
            .collect();
        let (first, last): (Vec<_>, Vec<_>) = own
            .enabled
            .iter()
            .filter(|entry| !entry.plugin().is_in_tree() || entry.plugin().extends(point, version))
            .partition(|entry| inherited.iter().any(|other| other.name == entry.name));
        let middle = inherited.iter().copied().filter(|entry| own.entry(&entry.name).is_none());
        let weight = |entry: &PluginEntry| match (point, entry.weight) {
            (Point::Score, 0) => 1,
            (Point::Score, weight) => weight,
            _ => 0,
        };
        let ordered = first.into_iter().chain(middle).chain(last);
        ordered.map(|entry| Enabled { plugin: entry.plugin(), weight: weight(entry) }).collect()
    }
}
