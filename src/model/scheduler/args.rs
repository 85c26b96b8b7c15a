//! The arguments of the built-in plugins, as a configuration spells them, with their defaults.

use std::fmt;
use std::str::FromStr;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::model::profile::Plugin;
use crate::model::{
    Behaviour, Requirement, Sym, WhenUnsatisfiable, is_default, well_known, written_as_text,
};

/// One plugin's `args`. They stay a map, so that drift can treat every plugin alike, out-of-tree ones too.
pub type Arguments = serde_json::Map<String, Value>;

/// The typed view of arguments that passed validation.
pub fn read<T: DeserializeOwned + Default>(arguments: Option<&Arguments>) -> T {
    arguments.and_then(|arguments| T::deserialize(arguments).ok()).unwrap_or_default()
}

/// Every argument with its default filled in and its unordered lists sorted: equal exactly when they act alike.
pub fn canonical(plugin: Plugin, written: Option<&Arguments>, version: &Behaviour) -> Arguments {
    fn tidied<T: DeserializeOwned + Serialize + Default>(
        written: Option<&Arguments>,
        tidy: impl FnOnce(&mut T),
    ) -> Arguments {
        let mut typed = read(written);
        tidy(&mut typed);
        match serde_json::to_value(typed) {
            Ok(Value::Object(arguments)) => arguments,
            _ => Arguments::new(),
        }
    }
    match plugin {
        Plugin::NodeResourcesFit => tidied(written, Fit::tidy),
        Plugin::NodeResourcesBalancedAllocation => tidied(written, |args: &mut Balanced| {
            args.resources = sorted(weighted(&args.resources))
        }),
        Plugin::NodeAffinity => tidied(written, NodeAffinity::tidy),
        Plugin::PodTopologySpread => spread_as_one(tidied(written, Spread::tidy)),
        Plugin::InterPodAffinity => tidied(written, |_: &mut InterPodAffinity| ()),
        Plugin::DefaultPreemption => tidied(written, |_: &mut Preemption| ()),
        Plugin::VolumeBinding => {
            tidied(written, |args: &mut VolumeBinding| args.shape = args.shape_in(version))
        }
        Plugin::DynamicResources => tidied(written, |_: &mut DynamicResources| ()),
        Plugin::OutOfTree(_) => written.cloned().unwrap_or_default(),
        _ => Arguments::new(),
    }
}

/// The written arguments behind a canonical one.
pub fn spelled(plugin: Plugin, argument: &str) -> Vec<&str> {
    match plugin {
        Plugin::PodTopologySpread => vec![argument, "defaultingType"],
        _ => vec![argument],
    }
}

/// `defaultingType` and `defaultConstraints` are valid only together, so they are one setting.
fn spread_as_one(mut arguments: Arguments) -> Arguments {
    if arguments.remove("defaultingType").is_some_and(|kind| kind != "List") {
        arguments.insert("defaultConstraints".into(), "System".into());
    }
    arguments
}

/// Declares argument structs that refuse unknown fields and default absent ones.
macro_rules! arguments {
    ($($(#[$attribute:meta])* $name:ident { $($(#[$note:meta])* $field:ident: $type:ty $(= $default:expr)?,)* })*) => {$(
        $(#[$attribute])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
        #[serde(default, rename_all = "camelCase", deny_unknown_fields, expecting = "a map")]
        pub struct $name {
            $($(#[$note])* pub $field: $type,)*
        }

        impl Default for $name {
            fn default() -> Self {
                Self { $($field: arguments!(@or_empty $($default)?),)* }
            }
        }
    )*};
    (@or_empty) => { Default::default() };
    (@or_empty $default:expr) => { $default };
}

arguments! {
    Fit {
        scoring_strategy: Strategy = Strategy { r#type: Some(StrategyType::LeastAllocated), ..Strategy::default() },
        ignored_resources: Vec<Sym>,
        ignored_resource_groups: Vec<Sym>,
    }
    Strategy {
        r#type: Option<StrategyType>,
        resources: Vec<ResourceWeight>,
        #[serde(skip_serializing_if = "is_default")]
        requested_to_capacity_ratio: Option<Curve>,
    }
    Curve {
        shape: Vec<CurvePoint>,
    }
    CurvePoint {
        utilization: i32,
        score: i32,
    }
    ResourceWeight {
        name: Sym,
        weight: i64,
    }
    Balanced {
        resources: Vec<ResourceWeight>,
    }
    InterPodAffinity {
        hard_pod_affinity_weight: i32 = 1,
        ignore_preferred_terms_of_existing_pods: bool,
    }
    Preemption {
        min_candidate_nodes_percentage: i32 = 10,
        min_candidate_nodes_absolute: i32 = 100,
    }
    VolumeBinding {
        bind_timeout_seconds: i64 = 600,
        shape: Vec<CurvePoint>,
    }
    DynamicResources {
        filter_timeout: Duration = Duration::seconds(10),
        binding_timeout: Duration = Duration::seconds(600),
    }
    Spread {
        defaulting_type: Sym,
        default_constraints: Vec<Constraint>,
    }
    Constraint {
        topology_key: Sym,
        max_skew: i32,
        when_unsatisfiable: Option<WhenUnsatisfiable>,
        /// Forbidden; read only to say so.
        #[serde(skip_serializing)]
        label_selector: Option<Ignored>,
        #[serde(skip_serializing_if = "is_default")]
        min_domains: Option<i32>,
        #[serde(skip_serializing_if = "is_default")]
        node_affinity_policy: Option<Inclusion>,
        #[serde(skip_serializing_if = "is_default")]
        node_taints_policy: Option<Inclusion>,
        #[serde(skip_serializing_if = "is_default")]
        match_label_keys: Vec<Sym>,
    }
    NodeAffinity {
        added_affinity: Option<Affinity>,
    }
    Affinity {
        #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution", skip_serializing_if = "is_default")]
        required: Option<Terms>,
        #[serde(rename = "preferredDuringSchedulingIgnoredDuringExecution", skip_serializing_if = "is_default")]
        preferred: Vec<Preference>,
    }
    Terms {
        node_selector_terms: Vec<Term>,
    }
    Preference {
        weight: i32,
        preference: Term,
    }
    Term {
        #[serde(skip_serializing_if = "is_default")]
        match_expressions: Vec<Requirement>,
        #[serde(skip_serializing_if = "is_default")]
        match_fields: Vec<Requirement>,
    }
}

/// Any map, with its content left unread.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
pub struct Ignored {}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum StrategyType {
    LeastAllocated,
    MostAllocated,
    RequestedToCapacityRatio,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Inclusion {
    Honor,
    Ignore,
}

/// A list of scored resources as it takes effect: none means cpu and memory, and no weight means 1.
pub fn weighted(resources: &[ResourceWeight]) -> Vec<ResourceWeight> {
    if resources.is_empty() {
        return [*well_known::CPU, *well_known::MEMORY]
            .map(|name| ResourceWeight { name, weight: 1 })
            .into();
    }
    let weight = |written| if written == 0 { 1 } else { written };
    resources
        .iter()
        .map(|each| ResourceWeight { name: each.name, weight: weight(each.weight) })
        .collect()
}

fn sorted<T: Ord>(mut items: Vec<T>) -> Vec<T> {
    items.sort();
    items
}

fn as_set<T: Ord>(items: &mut Vec<T>) {
    items.sort();
    items.dedup();
}

impl Fit {
    fn tidy(&mut self) {
        let strategy = &mut self.scoring_strategy;
        strategy.resources = sorted(weighted(&strategy.resources));
        strategy
            .requested_to_capacity_ratio
            .take_if(|_| strategy.r#type != Some(StrategyType::RequestedToCapacityRatio));
        as_set(&mut self.ignored_resources);
        as_set(&mut self.ignored_resource_groups);
    }
}

impl VolumeBinding {
    /// A written shape is accepted only with the feature gate on, so it counts at any version.
    pub fn shape_in(&self, version: &Behaviour) -> Vec<CurvePoint> {
        if self.shape.is_empty() && version.storage_capacity_scoring {
            return [(0, 10), (100, 0)]
                .map(|(utilization, score)| CurvePoint { utilization, score })
                .into();
        }
        self.shape.clone()
    }
}

impl Spread {
    fn tidy(&mut self) {
        for constraint in &mut self.default_constraints {
            constraint.min_domains.take_if(|domains| *domains == 1);
            constraint.node_affinity_policy.take_if(|policy| *policy == Inclusion::Honor);
            constraint.node_taints_policy.take_if(|policy| *policy == Inclusion::Ignore);
            as_set(&mut constraint.match_label_keys);
        }
        self.default_constraints.sort();
    }
}

impl NodeAffinity {
    fn tidy(&mut self) {
        if let Some(affinity) = &mut self.added_affinity {
            if let Some(Terms { node_selector_terms: terms }) = &mut affinity.required {
                terms.iter_mut().for_each(Term::tidy);
                as_set(terms);
            }
            affinity.preferred.iter_mut().for_each(|preferred| preferred.preference.tidy());
            affinity.preferred.sort();
        }
        self.added_affinity.take_if(|affinity| is_default(affinity));
    }
}

impl Term {
    fn tidy(&mut self) {
        for requirements in [&mut self.match_expressions, &mut self.match_fields] {
            requirements.iter_mut().for_each(|requirement| as_set(&mut requirement.values));
            as_set(requirements);
        }
    }
}

/// A length of time as Go writes it, such as `1m30s`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Duration(pub jiff::SignedDuration);

impl Duration {
    pub const fn seconds(seconds: i64) -> Self {
        Self(jiff::SignedDuration::from_secs(seconds))
    }
}

impl FromStr for Duration {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text {
            "0" => Ok(Self::default()),
            _ => text
                .parse()
                .map(Self)
                .map_err(|_| "expected a duration such as 30s or 1m30s".to_owned()),
        }
    }
}

impl fmt::Display for Duration {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let printer = jiff::fmt::friendly::SpanPrinter::new()
            .spacing(jiff::fmt::friendly::Spacing::None)
            .direction(jiff::fmt::friendly::Direction::Sign);
        f.write_str(&printer.duration_to_string(&self.0))
    }
}

written_as_text!(Duration);
