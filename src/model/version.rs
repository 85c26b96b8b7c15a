//! Kubernetes versions, and the one table of what differs between them.

use std::fmt;
use std::str::FromStr;

use super::written_as_text;

/// A 1.x release. Without a patch number it stands for that minor's latest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Version {
    pub minor: u16,
    pub patch: Option<u16>,
}

/// Declares `Behaviour`, a flag for each row, and `Version::behaviour`, which fills it in.
macro_rules! behaviours {
    (|$version:ident| $($(#[$doc:meta])* $name:ident: $holds:expr;)*) => {
        /// How the scheduler and the API server of one version behave.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub struct Behaviour {
            $($(#[$doc])* pub $name: bool,)*
        }

        impl Version {
            pub fn behaviour(self) -> Behaviour {
                let $version = self.modelled();
                Behaviour { $($name: $holds,)* }
            }
        }
    };
}

behaviours! { |v|
    /// EBSLimits, GCEPDLimits and AzureDiskLimits exist.
    in_tree_volume_limit_plugins: v.minor <= 30;
    /// VolumeBinding narrows to the hosts that bound volumes name.
    volume_binding_narrows: v.is_before(29, 14) || (v.minor == 30 && v.is_before(30, 10)) || (v.minor == 31 && v.is_before(31, 3));
    /// Victims are sorted by importance again after budgets reordered them.
    victims_sorted_again: !(v.is_before(29, 14) || (v.minor == 30 && v.is_before(30, 10)) || (v.minor == 31 && v.is_before(31, 3)));
    /// Nodes that a PreFilter left out count as "filtered out by the prefilter result".
    narrowed_nodes_filtered_out: (v.minor, v.patch) == (29, Some(5)) || (v.minor == 30 && v.is_before(30, 2));
    /// Preemption tries the nodes that a PreFilter left out.
    preemption_tries_narrowed_nodes: v.is_before(29, 5);
    /// Nodes that a PreFilter left out count under the plugins that did it.
    narrowed_nodes_name_plugins: v.minor >= 32;
    /// NodeAffinity has no score for a pod without preferred terms.
    node_affinity_skips_score: v.minor >= 30;
    /// VolumeBinding has a PreScore, which skips its score.
    volume_binding_skips_score: v.minor >= 30;
    /// DefaultPreemption has a PreEnqueue, which keeps a pod out of the queue while its victims go.
    preemption_holds_pods_back: v.minor >= 32;
    image_locality_counts_init_containers: v.minor >= 30;
    image_volumes_add_to_sum: v.minor >= 36;
    image_volumes_raise_ceiling: v.minor >= 37;
    /// The API server turns pod affinity's matchLabelKeys into expressions.
    affinity_match_label_keys: v.minor >= 31;
    /// A bound pod's scoring requests add its sidecars to its containers.
    bound_sidecars_add_to_scores: v.minor >= 32;
    volume_limits_count_attachments: !v.is_before(31, 14);
    volume_limits_read_allocatable: v.minor <= 31;
    in_place_resize: v.minor >= 33;
    resize_maxed_per_pod: v.minor >= 37;
    pod_level_resize: v.minor >= 36;
    balanced_skips_empty_requests: v.minor >= 33;
    balanced_scores_the_change: v.minor >= 36;
    volume_affinity_reason_names_volume: v.minor >= 33;
    sidecar_host_ports: !v.is_before(33, 6);
    /// A request above a node's whole allocatable is beyond preemption.
    oversized_request_unresolvable: v.minor >= 34;
    /// DynamicResources is a default plugin.
    dynamic_resources: v.minor >= 34;
    dynamic_resources_scores: v.minor >= 35;
    /// A request for all devices needs at least one.
    all_devices_means_some: v.minor >= 33;
    /// After its first device, an alternative that asks for all goes on as the request's first alternative.
    all_devices_forgets_its_alternative: v.minor <= 35;
    incomplete_device_pools_skipped: v.minor >= 35;
    device_taints: v.minor >= 36;
    /// A request can ask for part of a device's capacity.
    consumable_capacity: v.minor >= 36;
    /// A DeviceClass can serve an extended resource.
    devices_back_extended_resources: v.minor >= 36;
    /// Profiles have the extension points that place a group of pods as one.
    pod_group_points: v.minor >= 36;
    /// DynamicResources adds its words to a failed preemption's message.
    deallocation_in_message: (34..=36).contains(&v.minor);
    pod_level_resources: v.minor >= 34;
    pod_level_defaults_after_admission: v.minor >= 37;
    volume_attributes_classes: v.minor >= 34;
    single_pod_claim_reason_reworded: v.minor >= 34;
    /// A namespaceSelector that matches no labels at all selects every namespace.
    negative_namespace_selector_matches_all: (34..=36).contains(&v.minor);
    taint_reason_names_taint: v.is_before(34, 2);
    /// Binding copies the node's zone and region labels to the pod.
    pod_topology_labels: v.minor >= 35;
    /// NodeDeclaredFeatures is a default plugin.
    node_declared_features: v.minor >= 36;
    /// The requestedToCapacityRatio block is required with that type and forbidden with others.
    strict_capacity_ratio_block: v.minor >= 36;
    preemption_success_in_message: v.minor >= 37;
    storage_capacity_scoring: v.minor >= 37;
    csi_driver_must_be_installed: v.minor >= 37;
    gated_nominations_hold_space: v.minor >= 37;
    /// A mutating policy whose JSON patch has a list of `Object` values fails the request.
    patch_with_typed_list_aborts: v.minor <= 34;
}

impl Version {
    pub const OLDEST: Self = Self { minor: 29, patch: None };
    /// What a cluster is taken to run when no source says.
    pub const ASSUMED: Self = Self { minor: 34, patch: None };
    /// The newest minor whose answers were compared with a real scheduler's.
    pub const NEWEST_VERIFIED: Self = Self { minor: 36, patch: None };
    pub const NEWEST_MODELLED: Self = Self { minor: 37, patch: None };

    /// Itself, or the nearest version that is modelled.
    pub fn modelled(self) -> Self {
        match self.minor {
            minor if minor < Self::OLDEST.minor => Self::OLDEST,
            minor if minor > Self::NEWEST_MODELLED.minor => Self::NEWEST_MODELLED,
            _ => self,
        }
    }

    fn is_before(self, minor: u16, patch: u16) -> bool {
        (self.minor, self.patch.unwrap_or(u16::MAX)) < (minor, patch)
    }
}

/// Takes `1.34`, `v1.34.3` and providers' forms such as `v1.34.3-eks-1a2b` and `v1.34.3+k3s1`.
impl FromStr for Version {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parse = || {
            let numbers =
                text.trim_start_matches('v').strip_prefix("1.")?.split(['-', '+']).next()?;
            Some(match numbers.split_once('.') {
                Some((minor, patch)) => {
                    Self { minor: minor.parse().ok()?, patch: Some(patch.parse().ok()?) }
                }
                None => Self { minor: numbers.parse().ok()?, patch: None },
            })
        };
        parse().ok_or_else(|| {
            format!("{text:?} is not a Kubernetes version; write one such as 1.34 or v1.34.3")
        })
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "v1.{}", self.minor)?;
        self.patch.map_or(Ok(()), |patch| write!(f, ".{patch}"))
    }
}

written_as_text!(Version);
