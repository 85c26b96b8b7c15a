//! The FailedScheduling message, to the byte.

use std::borrow::Cow;
use std::collections::BTreeMap;

use itertools::Itertools;

use super::cycle_state::CycleState;
use super::{Rejection, World};
use crate::model::Behaviour;
use crate::model::profile::{Plugin, Point};

pub const NOT_HELPFUL: &str = "Preemption is not helpful for scheduling";
pub const NO_VICTIMS: &str = "No preemption victims found for incoming pod";
pub const NO_NODES: &str = "no nodes available to schedule pods";

/// How many nodes gave each reason.
#[derive(Default)]
pub struct Reasons(BTreeMap<Cow<'static, str>, usize>);

impl Reasons {
    pub fn add(&mut self, text: impl Into<Cow<'static, str>>) {
        *self.0.entry(text.into()).or_default() += 1;
    }

    pub fn add_rejection(&mut self, rejection: &Rejection, behaviour: &Behaviour) {
        rejection.reasons.iter().for_each(|reason| self.add(reason.message(behaviour)));
    }

    pub fn sentence(&self, nodes: usize) -> String {
        sentence(
            nodes,
            &self.0.iter().map(|(reason, count)| format!("{count} {reason}")).sorted().join(", "),
        )
    }
}

pub fn sentence(nodes: usize, reasons: &str) -> String {
    match reasons {
        "" => format!("0/{nodes} nodes are available:"),
        _ => format!("0/{nodes} nodes are available: {reasons}."),
    }
}

/// What DefaultPreemption made of the pod.
pub enum Attempt {
    Failed(String),
    Found { node: String, victims: usize },
}

/// The filters' sentence, then what each PostFilter plugin has to say. `rejected_by` is the PreFilter that objected.
pub fn message(
    filters: String,
    attempt: &Attempt,
    rejected_by: Option<Plugin>,
    cycle: &CycleState,
    world: &World,
) -> String {
    let behaviour = &world.behaviour;
    let mut words = Vec::new();
    for enabled in cycle.profile.at(Point::PostFilter) {
        match (enabled.plugin, attempt) {
            // It looks for the state that its own PreFilter, which never ran, would have left.
            (Plugin::DynamicResources, _) if rejected_by.is_some_and(|it| it != enabled.plugin) => {
                words = vec!["not found".to_owned()];
                break;
            }
            (Plugin::DynamicResources, _) if behaviour.deallocation_in_message => {
                let has_claims = match &cycle.filters.claims {
                    Some(claims) => claims.were_accepted(),
                    None => !cycle.pod.spec.resource_claims.is_empty(),
                };
                let text = if has_claims {
                    "still not schedulable"
                } else {
                    "no new claims to deallocate"
                };
                words.push(text.to_owned());
            }
            (Plugin::DefaultPreemption, Attempt::Failed(why)) => {
                words.push(format!("preemption: {why}"))
            }
            (Plugin::DefaultPreemption, Attempt::Found { node, victims }) => {
                words.clear();
                if behaviour.preemption_success_in_message {
                    words.push(format!("preemption: found a potential placement for pod on node {node}, preempting {victims} victims"));
                }
                break;
            }
            _ => {}
        }
    }
    if words.is_empty() { filters } else { format!("{filters} {}", words.join(", ")) }
}
