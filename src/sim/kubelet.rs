//! What a kubelet checks before it runs a pod that names its node and so never meets a scheduler.

use super::filter::Filter;
use super::plugins::node_affinity::Affinity;
use super::plugins::node_ports::Ports;
use super::plugins::resources_fit::Fit;
use super::plugins::taint_toleration::is_tolerated;
use super::state::State;
use super::{Footprint, NodeId, Reason, Rejection};
use crate::model::profile::{Args, Plugin};
use crate::model::{Effect, Pod};

pub fn rejections(pod: &Pod, node: NodeId, state: &State) -> Vec<Rejection> {
    let (world, args) = (state.world, Args::default());
    let mut taints = world.nodes.get(node).taints.iter();
    let evicting =
        taints.find(|taint| taint.effect == Effect::NoExecute && !is_tolerated(taint, &pod.spec));
    let fit = Fit::new(&pod.spec, &Footprint::of(&pod.spec, &world.behaviour), &args, world);
    let answers = [
        (Plugin::NodeResourcesFit, fit.reasons(node, state)),
        (
            Plugin::NodeAffinity,
            Affinity::new(pod, &args.added_affinity, &world.nodes).reasons(node, state),
        ),
        (
            Plugin::NodePorts,
            Ports::new(pod, state).map(|ports| ports.reasons(node, state)).unwrap_or_default(),
        ),
        (Plugin::TaintToleration, evicting.cloned().map(Reason::Taint).into_iter().collect()),
    ];
    let answers = answers.into_iter().map(|(plugin, reasons)| Rejection { plugin, reasons });
    answers.filter(|rejection| !rejection.reasons.is_empty()).collect()
}
