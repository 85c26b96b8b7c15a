//! What would hurt a cluster as it is, with no baseline: losses, upgrades, rollouts and peaks.
//!
//! It is an audit without drift, whose findings also say which [`Risk`] they are an instance of.

mod blockers;
mod losses;
mod peaks;

pub use blockers::as_notes as blockers_as_notes;

use super::{Audit, Finding, Rule, run_in};
use crate::change::Scenario;
use crate::model::{Workload, WorkloadKind};
use crate::policy::Policy;
use crate::trial::Trial;
use crate::trial::worlds::Worlds;

/// Findings with the same rule, fate and cure make one row of the report's table.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Risk {
    pub fate: Fate,
    /// The zone or the node whose loss it is.
    pub place: Option<String>,
    /// What stands in the way, in a few words.
    pub reason: Option<String>,
    pub cure: &'static str,
}

/// Worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Fate {
    /// It has no pod, and gets none back.
    StaysDown,
    /// All of several replicas go at once, and come back.
    GoesDark,
    Blocked,
    /// Its one replica goes, and comes back.
    Restarts,
    RunsShort,
}

/// One sort of event that was tried.
pub struct Tried {
    pub rule: Rule,
    /// How many zones, nodes, spot machines or autoscalers.
    pub count: usize,
    /// The most nodes that autoscalers launch after any one such event.
    pub launched: usize,
}

/// `progress` is called for each step, with the number of steps.
pub fn run(
    scenario: &Scenario,
    policy: &Policy,
    progress: &(dyn Fn(usize) + Sync),
) -> (Audit, Vec<Tried>) {
    let worlds = Worlds::new(scenario, policy).with_assumed_pods();
    let (losses, said_once) = losses::to_try(&worlds);
    let steps = scenario.subjects.len() + losses.len();
    let of_workload =
        |now: &Trial| blockers::as_risks(now).into_iter().chain(peaks::alone(now)).collect();
    let mut audit = run_in(&worlds, &of_workload, &|| progress(steps));
    let (findings, mut tried) = losses::play(&losses, &worlds, &|| progress(steps));
    let (together, peaks) = peaks::together(&worlds, &audit.findings);
    audit.findings.extend(findings.into_iter().chain(said_once).chain(together));
    tried.extend(peaks);
    (audit, tried)
}

/// A Job ends by itself, an agent belongs to its node, and a placeholder is there to give way.
fn is_meant_to_keep_running(workload: &Workload, priority: i32) -> bool {
    use WorkloadKind::{CronJob, DaemonSet, Job, StaticPod};
    !matches!(workload.id.class(), Job | CronJob | DaemonSet | StaticPod) && priority >= 0
}

impl Finding {
    fn with_risk(self, fate: Fate, reason: Option<String>, cure: &'static str) -> Self {
        Self { risk: Some(Box::new(Risk { fate, place: None, reason, cure })), ..self }
    }
}
