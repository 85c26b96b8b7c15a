//! What `explain` prints.

pub(super) mod funnel;

use std::collections::BTreeMap;

use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;

use super::Report;
use crate::explain::Explanation;
use crate::model::{Sym, WorkloadId};
use crate::sim::{NodeVerdict, Outcome, World};

#[derive(Serialize, JsonSchema)]
pub struct ExplainReport {
    pub items: Vec<Item>,
}

impl Report for ExplainReport {
    const KIND: &'static str = "Explain";
}

#[derive(Serialize, JsonSchema)]
pub struct Item {
    workload: WorkloadId,
    pub verdict: &'static str,
    best: Vec<Sym>,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    preemption: Option<Preemption>,
    nodes: Vec<Node>,
}

#[derive(Serialize, JsonSchema)]
struct Preemption {
    node: Sym,
    victims: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
struct Node {
    name: Sym,
    feasible: bool,
    total: i64,
    scores: BTreeMap<&'static str, i64>,
    rejections: Vec<Rejection>,
}

#[derive(Serialize, JsonSchema)]
struct Rejection {
    plugin: &'static str,
    reason: String,
}

impl Item {
    pub fn of(explanation: Explanation, world: &World) -> Self {
        let mut item = Self {
            workload: explanation.workload,
            verdict: "refused",
            best: Vec::new(),
            message: None,
            preemption: None,
            nodes: Vec::new(),
        };
        let examination = match explanation.examination {
            Ok(examination) => examination,
            Err(refusal) => return Self { message: Some(refusal.0), ..item },
        };
        let name = |node| world.nodes.get(node).name;
        let node = |(node, verdict): (usize, &NodeVerdict)| Node {
            name: name(node),
            feasible: verdict.is_feasible(),
            total: verdict.total(),
            scores: verdict.scores.iter().map(|(plugin, score)| (plugin.name(), *score)).collect(),
            rejections: (verdict.rejections.iter())
                .map(|it| Rejection {
                    plugin: it.plugin.name(),
                    reason: it
                        .reasons
                        .iter()
                        .map(|reason| reason.message(&world.behaviour))
                        .join(", "),
                })
                .collect(),
        };
        item.nodes = examination.nodes.iter().enumerate().map(node).collect();
        item.verdict = match examination.outcome {
            Outcome::Fits { best } => {
                item.best = best.into_iter().map(name).collect();
                "schedulable"
            }
            Outcome::Preempts { message, preemption } => {
                let victims =
                    preemption.victims.iter().map(|pod| world.cluster.pods[*pod].id.to_string());
                item.preemption =
                    Some(Preemption { node: name(preemption.node), victims: victims.collect() });
                item.message = Some(message);
                "preempts"
            }
            Outcome::Unschedulable { message } => {
                item.message = Some(message);
                "unschedulable"
            }
            Outcome::Gated => "gated",
            Outcome::NoScheduler => "no-scheduler",
            Outcome::Pinned { .. } => "pinned",
        };
        item
    }
}
