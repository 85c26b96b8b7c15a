//! Drift in nodes. They are compared by pool, since any one of them may be replaced at any time.
//!
//! 1. A [`NodeClassifier`] leaves out what is state, which turns each node into a [`Variant`]. A pool on one side is
//!    its nodes by variant: a [`PoolNodes`].
//! 2. `matching` pairs the pools of the two sides, by name and then by similarity. Each pair is a [`Match`], and its
//!    [`StateFields`] say what an autoscaler decides in it.
//! 3. Each other field is a drift if its set of values differs. A [`FieldUndo`] says which nodes get which value back.
//! 4. `state` offers the remaining differences, which count only as the cause of a harm.
//!
//! Say that `db` had three nodes with `storage=nvme`. A week later they are gone, and `db-v2` has two with
//! `storage=ssd` and the same taint. Names and image versions are left out, so each side has one variant in each of its
//! zones. The pools are similar and their names related, so they match. The drifts are `pool/db:name`,
//! `pool/db:label/storage`, which is undone by labelling both nodes `nvme`, and `pool/db:zones` if the third node was
//! alone in its zone. `pool/db:size` is state: it shows only if bringing back an empty node cures a workload.

mod adopt;
mod classifier;
pub mod describe;
pub mod equipment;
mod field;
mod field_undo;
mod machine_labels;
mod matching;
pub mod misplaced;
mod order;
mod scaling;
mod similarity;
mod size;
pub mod stand_ins;
mod state;
pub mod variant;

use std::collections::BTreeSet;
use std::sync::Arc;

use itertools::Itertools;
use serde_json::json;

use super::change::{NodeEdit, PoolChange, PoolEvent};
use super::selected::{Selected, demands};
use super::{Drift, Remedy, Subject, Undo, words};
use crate::model::well_known::CPU;
use crate::model::{Cluster, Effect, Field, Kind, Node, Pool, Requirement, Sym, Taint};
use crate::policy::Policy;
use crate::policy::noise::{LabelClass, Noise};
use classifier::NodeClassifier;
use field::{PoolField, Setting};
use field_undo::FieldUndo;
use matching::Match;
use order::Side;
use scaling::StateFields;
use variant::{PoolNodes, ROLE_PREFIX, Variant, is_role};

/// The pools of two clusters, paired.
pub struct Pools<'a> {
    baseline: Side<'a>,
    current: Side<'a>,
    selected: &'a Selected,
    noise: &'a Noise,
    classifier: NodeClassifier,
    matches: Vec<Match>,
    /// What a workload insists on and no current node offers.
    unmet: Vec<Requirement>,
}

impl<'a> Pools<'a> {
    pub fn new(
        baseline: &'a Cluster,
        current: &'a Cluster,
        selected: &'a Selected,
        policy: &'a Policy,
    ) -> Self {
        let classifier = NodeClassifier::new(&[baseline, current], selected, policy);
        let (before, after) =
            (classifier.pools(baseline, current), classifier.pools(current, baseline));
        let (baseline, current) = (Side::new(baseline), Side::new(current));
        let mut matches = matching::pair(before, after, [&baseline, &current], selected);
        for pool in &mut matches {
            name_by_role(pool);
            pool.state = StateFields::of(pool, baseline.cluster, current.cluster);
        }
        let is_met = |demand: &Requirement| {
            let mut variants = matches.iter().flat_map(|pool| pool.after.variants.keys());
            variants.any(|variant| demand.accepts(variant.instance.get(demand.key)))
        };
        let unmet = (demands(current.cluster).into_iter())
            .filter(|demand| {
                classifier.class(demand.key) == LabelClass::Instance && !is_met(demand)
            })
            .collect();
        Self { baseline, current, selected, noise: &policy.noise, classifier, matches, unmet }
    }

    pub fn drifts(&self) -> Vec<Drift> {
        let equipment = self.equipment_drifts().into_iter().filter(|drift| !drift.is_state());
        self.matches.iter().flat_map(|pool| self.drifts_of(pool)).chain(equipment).collect()
    }

    /// An elastic pool's machine types are state, until one goes that a workload cannot do without.
    fn fields_of(&self, pool: &Match) -> BTreeSet<PoolField> {
        let offered = |demand: &&Requirement| {
            pool.before.variants.keys().any(|it| demand.accepts(it.instance.get(demand.key)))
        };
        let mut fields = PoolField::all_of(pool);
        fields.extend(self.unmet.iter().filter(offered).map(|demand| PoolField::Label(demand.key)));
        fields
    }

    fn drifts_of(&self, pool: &Match) -> Vec<Drift> {
        if !pool.is_on_both_sides() {
            return self.is_missed(pool).then(|| self.exists(pool)).into_iter().collect();
        }
        let undos = self
            .fields_of(pool)
            .into_iter()
            .filter_map(|field| FieldUndo::new(pool, field, &self.current));
        let mut drifts = undos.map(|undo| self.changed(pool, &undo)).collect_vec();
        let (old, new) = (pool.before.pool.name, pool.after.pool.name);
        if old != new && drifts.iter().all(|drift| drift.field != Field::Name) {
            let drift = self.about(
                pool,
                Field::Name,
                &format!("name  {old} → {new}"),
                PoolChange::default(),
            );
            drifts.push(Drift { before: json!(old), after: json!(new), ..drift });
        }
        drifts
    }

    /// Whether it is drift that one side lacks this pool.
    fn is_missed(&self, pool: &Match) -> bool {
        let added = pool.before.variants.is_empty();
        if !added {
            return !pool.state.exists && self.current.cluster.coverage.holds_all(Kind::Node);
        }
        // The baseline lists its groups, at no nodes.
        if pool.state.exists && !pool.is_elastic() {
            return false;
        }
        // An elastic pool may have been empty before, unless it has a taint that nothing then knew of.
        let baseline = self.baseline.cluster;
        let known = |taint: &Taint| {
            let of_workloads =
                baseline.workloads.values().flat_map(|it| &it.template.spec.tolerations);
            let of_classes = baseline.runtime_classes.values().flat_map(|it| &it.tolerations);
            of_workloads.chain(of_classes).any(|it| it.key == taint.key)
                || baseline.nodes.iter().any(|node| node.taints.contains(taint))
        };
        let settled =
            pool.after.members().filter(|it| !self.classifier.is_starting(self.current.node(it.0)));
        let taints = settled.flat_map(|(_, variant)| &variant.taints);
        !baseline.nodes.is_empty()
            && (!pool.is_elastic() || taints.unique().any(|it| it.is_hard() && !known(it)))
    }

    fn exists(&self, pool: &Match) -> Drift {
        let (added, place) = (pool.before.variants.is_empty(), describe::place(pool.after.pool));
        let (event, group) = if added {
            (PoolEvent::Added, &pool.after)
        } else {
            (PoolEvent::Removed, &pool.before)
        };
        let change = PoolChange {
            event,
            edits: pool.after.members().map(|(index, _)| (index, NodeEdit::Close)).collect(),
            restored: pool
                .before
                .members()
                .map(|it| self.restored(it, pool.before.pool, true))
                .collect(),
            ..PoolChange::default()
        };
        let taints = group.variants.keys().flat_map(|variant| &variant.taints).unique().join(", ");
        let tainted =
            if added && !taints.is_empty() { format!(", tainted {taints}") } else { String::new() };
        let what = format!(
            "{}  ({}{tainted})",
            if added { "added" } else { "removed" },
            words::nodes(group.size())
        );
        let advice = if added {
            format!("fix in {place}, or in the workloads that should follow it")
        } else {
            format!("bring it back in {place}")
        };
        Drift {
            before: describe::whole(&pool.before),
            after: describe::whole(&pool.after),
            remedy: Remedy { advice, commands: Vec::new() },
            ..self.about(pool, Field::Exists, &what, change)
        }
    }

    fn changed(&self, pool: &Match, undo: &FieldUndo) -> Drift {
        let edits = undo
            .moves
            .iter()
            .flat_map(|it| it.former.edits(&it.present).into_iter().map(|edit| (it.node, edit)));
        let lost = undo.orphans.iter().filter(|setting| self.attracts(undo, setting));
        let lost = pool.before.members().filter(|it| lost.clone().contains(&undo.field.of(it.1)));
        let lost_role = matches!(undo.field, PoolField::Label(key) if is_role(key))
            && undo.moves.iter().any(|it| it.present.is_absent());
        let change = PoolChange {
            event: if lost_role { PoolEvent::RoleVanished } else { PoolEvent::Changed },
            edits: edits.collect(),
            restored: lost.map(|it| self.restored(it, pool.after.pool, true)).collect(),
            ..PoolChange::default()
        };
        let what = match undo.moves.len() {
            0 => describe::summary(undo),
            _ if undo.field == PoolField::Zones => describe::summary(undo),
            moved => format!(
                "{}  {}",
                describe::summary(undo),
                describe::share(moved, pool.after.size())
            ),
        };
        let shown = |in_full| {
            [&undo.before, &undo.after].map(|it| describe::values(undo.field, it, in_full))
        };
        let [before, after] =
            Some(shown(false)).filter(|[a, b]| a != b).unwrap_or_else(|| shown(true));
        let remedy = self.remedy(pool.after.pool, undo.field, &change.edits);
        Drift { before, after, remedy, ..self.about(pool, undo.field.into(), &what, change) }
    }

    /// Commands are offered only where pasting them can do no harm.
    fn remedy(&self, pool: Pool, field: PoolField, edits: &[(usize, NodeEdit)]) -> Remedy {
        let mut advice = format!("fix in {}", describe::place(pool));
        let is_safe = match field {
            PoolField::Label(key) | PoolField::Taint(key) => self.noise.may_be_set_by_hand(key),
            PoolField::Allocatable(_) | PoolField::Zones | PoolField::Name => false,
        };
        if !is_safe {
            return Remedy { advice, commands: Vec::new() };
        }
        let evicts = |edit: &NodeEdit| match edit {
            NodeEdit::Taints { add, .. } => add.iter().any(|it| it.effect == Effect::NoExecute),
            _ => false,
        };
        if edits.iter().any(|(_, edit)| evicts(edit)) {
            advice += "; drain the nodes first, since a NoExecute taint evicts at once, whatever the budgets say";
            return Remedy { advice, commands: Vec::new() };
        }
        if pool.label.is_some_and(|label| label.ends_with("agentpool")) {
            advice +=
                " with az aks nodepool update, as AKS refuses kubectl for what is set on the pool";
        }
        Remedy { advice, commands: describe::commands(edits, pool, &self.current) }
    }

    /// Whether nodes with this value may have taken pods that the remaining ones cannot.
    fn attracts(&self, undo: &FieldUndo, lost: &Setting) -> bool {
        match *lost {
            Setting::Label(key, _) => self.selected.nodes.contains(&key),
            Setting::Taints(_) => undo.after.keys().all(|it| !it.is_absent()),
            Setting::Amount(..) => undo.after.keys().all(|it| it < lost),
            Setting::Labels(_) => false,
        }
    }

    fn restored(
        &self,
        (index, variant): (usize, &Variant),
        pool: Pool,
        same_machine: bool,
    ) -> Arc<Node> {
        let model = self.baseline.node(index);
        let mut settled = Node {
            labels: model.labels.or(&variant.all_labels()),
            taints: variant.taints.clone(),
            allocatable: model.allocatable.or(&variant.allocatable),
            ..model.clone()
        };
        // A config-only snapshot says nothing of an elastic pool's machines.
        if !settled.allocatable.has(*CPU) {
            let peers = self.current.cluster.nodes.iter().filter(|it| it.pool.name == pool.name);
            let largest = peers.map(|it| it.allocatable.clone()).max();
            settled.allocatable = largest.unwrap_or_else(|| state::boundless(&settled.allocatable));
        }
        self.current.copy(settled, pool, same_machine)
    }

    fn about(&self, pool: &Match, field: Field, what: &str, change: PoolChange) -> Drift {
        let nodes = change.edits.iter().map(|(index, _)| self.current.node(*index).name);
        let (name, nodes) = (pool.before.pool.name, nodes.sorted().dedup().collect());
        let advice = format!("fix in {}", describe::place(pool.after.pool));
        let undo = Undo::Pool(PoolChange { pool: pool.after.pool.name, ..change });
        Drift {
            nodes,
            remedy: Remedy { advice, commands: Vec::new() },
            ..Drift::new(Subject::Pool(name), field, format!("pool {name}: {what}"), undo)
        }
    }
}

/// Where a role label names the pool and gave way to its next generation, as `db` to `db-v2`, the two are
/// pool labels. Any other role label that goes is a label that vanished.
fn name_by_role(pool: &mut Match) {
    let roles =
        |group: &PoolNodes| group.variants.keys().flat_map(Variant::roles).unique().collect_vec();
    let (before, after) = (roles(&pool.before), roles(&pool.after));
    let name = |role: Sym| &role.as_str()[ROLE_PREFIX.len()..];
    let succeeded = |role: &Sym, others: &[Sym]| {
        others.iter().any(|it| it != role && similarity::related(name(*it), name(*role)))
    };
    if before == after
        || !pool.before.pool.label.is_some_and(|role| is_role(role) && succeeded(&role, &after))
    {
        return;
    }
    let stem = pool.before.pool.name;
    let names_pool = |key: Sym| is_role(key) && similarity::related(name(key), &stem);
    for group in [&mut pool.before, &mut pool.after] {
        for (mut variant, nodes) in std::mem::take(&mut group.variants) {
            let moved = variant.labels.iter().filter(|it| names_pool(it.0));
            variant.names = variant.names.iter().chain(moved).collect();
            variant.labels = variant.labels.iter().filter(|it| !names_pool(it.0)).collect();
            group.add(variant, nodes);
        }
    }
}
