//! `widened`, to another platform: a workload that names none, and has only ever had one, can now land on a second.
//!
//! Images are seldom built for another operating system, and often for another architecture. So the first is a warning
//! and the second a note.

use itertools::Itertools;

use super::{Basis, Check};
use crate::audit::{Emphasis, Rule};
use crate::drift::Drift;
use crate::model::Sym;
use crate::model::node_labels::{ARCH, OS};
use crate::trial::{Trial, elastic};

pub const CHECK: Check =
    Check { emphasis, ..Check::new(Rule::Widened, Basis::Placement, holds, message) };

fn holds(before: &Trial, after: &Trial) -> bool {
    !after.is_daemon_set() && opened(before, after).is_some()
}

fn emphasis(after: &Trial, _: &[&Drift]) -> Emphasis {
    Emphasis::expected_if(is_named(*OS, after) || within_reach(*OS, after).len() < 2)
}

fn message(before: &Trial, after: &Trial) -> String {
    let (key, former, new) = opened(before, after).unwrap_or_default();
    format!("can now land on {new} nodes; it has only had {former}, and selects no {key}")
}

/// The label that gains a value, with the only one that it had, and the new one.
fn opened(before: &Trial, after: &Trial) -> Option<(Sym, Sym, Sym)> {
    [*OS, *ARCH].into_iter().filter(|key| !is_named(*key, after)).find_map(|key| {
        // Most clusters have one platform, which spares asking the autoscalers about each workload.
        if [before, after].into_iter().flat_map(|trial| anywhere(key, trial)).all_equal() {
            return None;
        }
        let former = within_reach(key, before).into_iter().exactly_one().ok()?;
        let new = within_reach(key, after).into_iter().find(|value| *value != former)?;
        let mut hosts = after.case.worlds.running(after.case.workload.id);
        let runs_there =
            hosts.any(|(.., node)| after.world.nodes.get(node).labels.get(key) == Some(new));
        (!runs_there).then_some((key, former, new))
    })
}

fn is_named(key: Sym, trial: &Trial) -> bool {
    trial.pod().is_none_or(|pod| {
        let in_terms = pod.spec.node_affinity.terms().flat_map(|term| term.labels.keys());
        pod.spec.node_selector.keys().chain(in_terms).any(|named| named.ends_with(key.as_str()))
    })
}

/// The values of the label on its eligible nodes, and on those that an edited NodePool could launch for it.
fn within_reach(key: Sym, trial: &Trial) -> Vec<Sym> {
    let mut values = trial.world.nodes.label(key).values_among(trial.eligible()).collect_vec();
    for value in on_offer(key, trial) {
        if !values.contains(&value) && elastic::could_launch_with(trial, &[(key, value)]) {
            values.push(value);
        }
    }
    values
}

/// The values that any node has or could be launched with, whatever the workload.
fn anywhere(key: Sym, trial: &Trial) -> Vec<Sym> {
    [trial.world.nodes.label(key).values.to_vec(), on_offer(key, trial)].concat()
}

/// The values that new nodes could have, if a definition of nodes was edited.
fn on_offer(key: Sym, trial: &Trial) -> Vec<Sym> {
    if !trial.case.reach.redefines_nodes {
        return Vec::new();
    }
    // Not the trial's own world, which may be under the settled load: trials under either load share the answers.
    let worlds = trial.case.worlds;
    let (provisioner, world) = (worlds.provisioner(&trial.undone), worlds.get(&trial.undone));
    let known = if key == *OS { ["linux", "windows"] } else { ["amd64", "arm64"] };
    let values = known.into_iter().map(Sym::new);
    values.filter(|value| provisioner.offers_label((key, *value), &world)).collect()
}
