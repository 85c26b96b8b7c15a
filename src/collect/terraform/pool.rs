//! A node pool in a plan, in the same terms for every provider.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::Plan;
use super::attributes::Edits;
use super::resource::{Action, Resource, at, list, text};
use super::sensitive::{MASK, Secret, is_mask};
use crate::format::lies_under;
use crate::model::{Effect, Sym, Taint};
use crate::policy::Attributes;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Provider {
    Eks,
    Gke,
    Aks,
}

/// With neither side, it is something else of its cluster that has gaps, such as a launch template.
#[derive(Clone, Debug)]
pub struct PlannedPool {
    pub address: Sym,
    pub cluster: ClusterClues,
    /// Absent for a pool that is created.
    pub before: Option<PoolSettings>,
    /// Absent for a pool that is destroyed.
    pub after: Option<PoolSettings>,
    /// Its pods have to move to new nodes.
    pub replaces_nodes: bool,
    /// The old nodes go before the new ones come.
    pub has_gap: bool,
    /// The keys of the labels and taints whose values must not be shown.
    pub sensitive_keys: BTreeSet<Sym>,
    /// `before` and `after` with what is sensitive, if anything is.
    pub(super) clear: Option<Secret<[Option<PoolSettings>; 2]>>,
    /// Why a part of its change cannot be judged.
    pub gaps: Vec<String>,
    /// The attributes that the provider fills in when it makes the pool.
    pub left_to_provider: Vec<String>,
    /// What a new pool sets, and is not simulated. That matters once pods may be sent there.
    pub unmodelled: Option<String>,
    /// It is destroyed, and may well have no nodes left.
    pub is_leftover: bool,
}

/// What tells the pool's cluster from others.
#[derive(Clone, Debug)]
pub struct ClusterClues {
    pub provider: Provider,
    pub name: Secret<String>,
    /// The name as it may be printed.
    pub shown: String,
    /// A project or a resource group, within which the name is unique.
    pub scope: Secret<String>,
    /// A region or a zone.
    pub location: Option<String>,
    /// What the names of the pool's nodes start with, for GKE.
    pub node_stems: Vec<String>,
    /// The resource group of the nodes, for AKS.
    pub node_group: Option<String>,
    /// The same plan creates it.
    pub is_new: bool,
}

/// What Terraform knows of a pool. Its nodes have more labels and taints than these.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PoolSettings {
    pub name: Sym,
    /// With those that the provider adds for the other settings.
    pub labels: BTreeMap<Sym, Sym>,
    pub taints: BTreeSet<Taint>,
    pub size: Option<Count>,
    pub min: Option<Count>,
    pub max: Option<Count>,
    /// Absent where only the cluster shows whether an autoscaler runs.
    pub autoscaled: Option<bool>,
    /// Empty where the plan does not say. AKS's lack their region.
    pub zones: BTreeSet<Sym>,
    pub machine_types: Vec<Sym>,
    /// The cloud picks among the types. Otherwise it launches the first.
    pub launches_any_type: bool,
    pub max_pods: Option<u32>,
    pub gpus: Option<u32>,
    /// The start of the names of the resources for which its image has a driver.
    pub driver: Option<&'static str>,
    /// About how many MiB of its disks are left for pods.
    pub scratch: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Count {
    Total(u32),
    PerZone(u32),
}

/// Where a provider keeps what. Attributes are dotted paths.
pub(super) struct Schema {
    /// The name of its lists in policies/terraform.yaml.
    pub resource_type: &'static str,
    pub name: &'static str,
    pub name_prefix: &'static str,
    pub labels: &'static str,
    pub taints: &'static str,
}

impl Provider {
    /// The node label that holds a pool's name.
    pub fn pool_label(self) -> Sym {
        Sym::new(match self {
            Self::Eks => "eks.amazonaws.com/nodegroup",
            Self::Gke => "cloud.google.com/gke-nodepool",
            Self::Aks => "kubernetes.azure.com/agentpool",
        })
    }
}

impl Count {
    pub fn in_zones(self, zones: usize) -> u32 {
        match self {
            Self::Total(nodes) => nodes,
            Self::PerZone(nodes) => nodes.saturating_mul(zones.max(1) as u32),
        }
    }
}

impl ClusterClues {
    pub(super) fn new(
        provider: Provider,
        resource: &Resource,
        attribute: &str,
        name: &str,
    ) -> Self {
        Self {
            provider,
            name: Secret::new(name.to_owned()),
            shown: resource.shown(attribute, name),
            scope: Secret::default(),
            location: None,
            node_stems: Vec::new(),
            node_group: None,
            is_new: false,
        }
    }
}

impl PlannedPool {
    /// With no settings yet.
    pub(super) fn new(resource: &Resource, cluster: ClusterClues) -> Self {
        Self {
            address: resource.address.into(),
            cluster,
            before: None,
            after: None,
            replaces_nodes: false,
            has_gap: false,
            sensitive_keys: BTreeSet::new(),
            clear: None,
            gaps: Vec::new(),
            left_to_provider: Vec::new(),
            unmodelled: None,
            is_leftover: resource.is_leftover,
        }
    }

    pub fn is_changed(&self) -> bool {
        let clear = self.clear.as_ref().map(Secret::expose);
        self.before != self.after
            || clear.is_some_and(|[before, after]| before != after)
            || self.replaces_nodes
            || !self.gaps.is_empty()
    }
}

impl PoolSettings {
    /// The machine types that its new nodes may have.
    pub fn launched_types(&self) -> &[Sym] {
        let types = &self.machine_types[..];
        if self.launches_any_type { types } else { types.get(..1).unwrap_or_default() }
    }

    /// The name, and the labels and taints as they are written.
    pub(super) fn common(values: &Value, schema: &Schema) -> Self {
        let labels = at(values, schema.labels).as_object().into_iter().flatten();
        let labels = labels.filter_map(|(key, it)| Some((Sym::new(key), it.as_str()?.into())));
        Self {
            name: text(values, schema.name).unwrap_or_default().into(),
            labels: labels.collect(),
            taints: list(at(values, schema.taints)).iter().filter_map(taint).collect(),
            ..Self::default()
        }
    }

    pub(super) fn label(&mut self, key: &str, value: &str) {
        self.labels.insert(key.into(), value.into());
    }

    pub(super) fn taint(&mut self, key: &str, value: &str) {
        self.taints.insert(Taint {
            key: key.into(),
            value: value.into(),
            effect: Effect::NoSchedule,
        });
    }

    pub(super) fn platform(&mut self, is_arm: bool, is_windows: bool) {
        self.label("kubernetes.io/arch", if is_arm { "arm64" } else { "amd64" });
        self.label("kubernetes.io/os", if is_windows { "windows" } else { "linux" });
    }
}

/// A block, or AKS's `key=value:Effect`.
fn taint(written: &Value) -> Option<Taint> {
    let (key, value, effect) = match written.as_str() {
        Some(written) => {
            let (pair, effect) = written.rsplit_once(':')?;
            let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
            (key, value, effect)
        }
        None => {
            let value = text(written, "value").unwrap_or_default();
            let value = if is_mask(&written["value"]) { MASK } else { value };
            (text(written, "key")?, value, text(written, "effect")?)
        }
    };
    let effect = match effect {
        "PREFER_NO_SCHEDULE" | "PreferNoSchedule" => Effect::PreferNoSchedule,
        "NO_EXECUTE" | "NoExecute" => Effect::NoExecute,
        _ => Effect::NoSchedule,
    };
    Some(Taint { key: key.into(), value: value.into(), effect })
}

impl Schema {
    /// Adds the pool of a resource to the plan. `settings` reads one side's values.
    pub fn add(
        &self,
        resource: &Resource,
        cluster: ClusterClues,
        settings: &dyn Fn(&Value) -> PoolSettings,
        all: &[Resource],
        plan: &mut Plan,
    ) {
        let attributes = Attributes::of(self.resource_type);
        let edits = Edits::of(resource, attributes, all);
        plan.enter(resource, resource.action != Action::Update || !edits.is_empty());
        let clear = resource.clear.expose().each_ref();
        let mut clear = clear.map(|side| (!side.is_null()).then(|| settings(side)));
        let before = clear[0].is_some().then(|| settings(&resource.before));
        let after = clear[1].is_some().then(|| settings(&resource.after));
        let is_renewed = || attributes.renewing.iter().any(|it| resource.changes(it));
        let mut pool = PlannedPool {
            before,
            after,
            replaces_nodes: resource.is_replaced()
                || (resource.action == Action::Update && is_renewed()),
            has_gap: resource.action == Action::ReplaceWithGap,
            ..PlannedPool::new(resource, cluster)
        };
        let has_secrets = [&pool.before, &pool.after] != clear.each_ref();
        if !matches!(resource.action, Action::Keep | Action::Delete) {
            let hidden_change = self.hidden_change(resource, &pool, &clear);
            self.note_gaps(resource, edits, &mut pool);
            if let Some(what) = hidden_change {
                pool.gaps.push(format!("{what} is sensitive, so the pool is taken as unchanged"));
                pool.after.clone_from(&pool.before);
                clear[1] = clear[0].clone();
            }
        }
        pool.clear = has_secrets.then(|| Secret::new(clear));
        plan.pools.push(pool);
    }

    fn note_gaps(&self, resource: &Resource, mut edits: Edits, pool: &mut PlannedPool) {
        pool.gaps.extend(edits.unknown_gap());
        if pool.before.is_some() {
            pool.gaps.extend(edits.unmodelled_gap());
        } else {
            pool.unmodelled = edits.unmodelled_gap();
        }
        edits.left_to_provider.retain(|path| path != self.name);
        pool.left_to_provider = edits.left_to_provider;
        if let Some(after) = pool.after.as_mut().filter(|_| resource.is_unknown(self.name)) {
            // A generated name holds a timestamp, so it is surely a new one.
            let prefix = text(&resource.after, self.name_prefix);
            after.name = format!("{}generated", prefix.unwrap_or_default()).into();
        }
    }

    /// What changes behind a mask, other than labels and taints, which can be judged by stand-ins.
    fn hidden_change(
        &self,
        resource: &Resource,
        masked: &PlannedPool,
        clear: &[Option<PoolSettings>; 2],
    ) -> Option<&'static str> {
        let has_stand_ins =
            |path: &str| lies_under(path, self.labels) || lies_under(path, self.taints);
        let mut read =
            Attributes::of(self.resource_type).judged.iter().filter(|it| !has_stand_ins(it));
        let named = read.find(|it| resource.is_sensitive(it) && resource.changes(it));
        let rest = |side: &Option<PoolSettings>| {
            let (labels, taints) = Default::default();
            Some(PoolSettings { labels, taints, ..side.clone()? })
        };
        let is_unseen =
            rest(&masked.before) == rest(&masked.after) && rest(&clear[0]) != rest(&clear[1]);
        named.or(is_unseen.then_some("what changes"))
    }
}
