//! The filters that only compare what a node declares with what is required of it: NodeDeclaredFeatures, and the
//! policy's stand-ins for out-of-tree plugins.

use crate::model::Pod;
use crate::model::profile::{Plugin, Point, Profile};
use crate::sim::filter::{Filter, Scope};
use crate::sim::rejection::Reasons;
use crate::sim::state::State;
use crate::sim::{NodeId, NodeSet, NodeTable, Reason};

/// Each requirement's nodes, with the reason that the others give.
pub struct Declared(Vec<(NodeSet, Reason)>);

impl Declared {
    /// Those of the profile that require anything of this pod's node.
    pub fn all(pod: &Pod, profile: &Profile, nodes: &NodeTable) -> Vec<(Plugin, Self)> {
        let compile = |plugin: Plugin| {
            let mut requirements = Vec::new();
            if plugin == Plugin::NodeDeclaredFeatures {
                for feature in &pod.spec.required_features {
                    let declaring = nodes.those(|node| node.declared_features.contains(feature));
                    requirements.push((declaring, Reason::FeatureMissing(*feature)));
                }
            }
            if let Plugin::OutOfTree(name) = plugin
                && let Some(labels) = profile.args.stand_ins.get(&name)
            {
                requirements.push((nodes.with_labels(labels), Reason::StandIn));
            }
            (!requirements.is_empty()).then_some((plugin, Self(requirements)))
        };
        profile.at(Point::Filter).iter().filter_map(|enabled| compile(enabled.plugin)).collect()
    }

    pub fn restrict(&self, nodes: &mut NodeSet) {
        self.0.iter().for_each(|(meeting, _)| nodes.intersect_with(meeting));
    }
}

impl Filter<'_> for Declared {
    fn scope(&self) -> Scope {
        Scope::Node
    }

    fn reasons(&self, node: NodeId, _: &State) -> Reasons {
        let unmet = self.0.iter().find(|(meeting, _)| !meeting.contains(node));
        unmet.map(|(_, reason)| reason.clone()).into_iter().collect()
    }

    fn retain(&self, nodes: &mut NodeSet, _: &State) {
        self.restrict(nodes);
    }
}
