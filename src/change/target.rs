//! What an edit applies to. Anything that matches nothing is an error that says what there is.

use std::fmt;
use std::str::FromStr;

use itertools::Itertools;

use crate::format::closest;
use crate::model::{Cluster, Node, Selector, Sym, WorkloadId};

/// A set of nodes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Target {
    Node(Sym),
    Pool(Sym),
    Zone(Sym),
    Labels(Selector),
}

impl Target {
    /// The indexes of its nodes, of which there is at least one.
    pub fn find(&self, cluster: &Cluster) -> Result<Vec<usize>, String> {
        let found = cluster.nodes.iter().positions(|node| self.holds(node)).collect_vec();
        let nodes = cluster.nodes.iter();
        match self {
            _ if !found.is_empty() => Ok(found),
            Self::Node(name) => Err(unknown("node", name, nodes.map(|node| node.name))),
            Self::Pool(name) => Err(unknown("pool", name, nodes.map(|node| node.pool.name))),
            Self::Zone(name) => Err(unknown("zone", name, nodes.filter_map(|node| node.zone()))),
            Self::Labels(selector) => Err(format!(
                "no node has the labels {selector}; other targets are node/NAME, pool/NAME and zone=ZONE"
            )),
        }
    }

    fn holds(&self, node: &Node) -> bool {
        // In a selector too, or `zone!=a` would match every node.
        let zone = || node.zone().or_else(|| node.labels.get("zone".into()));
        match self {
            Self::Node(name) => node.name == *name,
            Self::Pool(name) => node.pool.name == *name,
            Self::Zone(name) => zone() == Some(*name),
            Self::Labels(selector) => selector.requirements().iter().all(|test| {
                test.accepts(if test.key == "zone" { zone() } else { node.labels.get(test.key) })
            }),
        }
    }
}

impl FromStr for Target {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let after = |prefix| {
            let name = text.strip_prefix(prefix).filter(|name| !name.contains(['=', ',', ' ']));
            name.map(Sym::new)
        };
        let named = (after("node/").map(Self::Node))
            .or_else(|| after("pool/").map(Self::Pool))
            .or_else(|| after("zone=").map(Self::Zone));
        match named {
            Some(target) => Ok(target),
            // An empty selector would match every node, and is most likely an unset variable.
            None if text.trim().is_empty() => {
                Err("write node/NAME, pool/NAME, zone=ZONE or a label selector".to_owned())
            }
            None => text.parse().map(Self::Labels),
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Node(name) => write!(f, "node/{name}"),
            Self::Pool(name) => write!(f, "pool/{name}"),
            Self::Zone(zone) => write!(f, "zone={zone}"),
            Self::Labels(selector) => selector.fmt(f),
        }
    }
}

/// The workload with this id, whatever the case of its kind.
pub fn workload(cluster: &Cluster, text: &str) -> Result<WorkloadId, String> {
    let wanted: WorkloadId = text.parse()?;
    let found = cluster.workloads.keys().find(|id| {
        (id.namespace, id.name) == (wanted.namespace, wanted.name)
            && id.kind.eq_ignore_ascii_case(&wanted.kind)
    });
    found.copied().ok_or_else(|| {
        let namesakes = cluster.workloads.keys().filter(|id| id.name == wanted.name).collect_vec();
        match namesakes[..] {
            [] => unknown("workload", text, cluster.workloads.keys()),
            _ => format!("there is no workload {text}; did you mean {}?", namesakes[0]),
        }
    })
}

/// Says that there is no such `what`, with the nearest name or else a few that there are.
pub fn unknown<T: ToString>(what: &str, name: &str, known: impl IntoIterator<Item = T>) -> String {
    const MOST: usize = 12;
    let known = known.into_iter().map(|it| it.to_string()).unique().sorted().collect_vec();
    let hint = match closest(name, known.iter().map(String::as_str)) {
        Some(nearest) => format!("did you mean {nearest}?"),
        None if known.is_empty() => "there are none".to_owned(),
        None if known.len() > MOST => format!("there are {} and others", known[..3].join(", ")),
        None => format!("there are {}", known.join(", ")),
    };
    format!("there is no {what} {name}; {hint}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn zone_means_the_zone_in_a_selector_too() {
        let labels = [("topology.kubernetes.io/zone".into(), "a".into())].into_iter().collect();
        let node = Node { labels, ..Node::default() };
        let holds = |text: &str| text.parse::<Target>().unwrap().holds(&node);
        assert_eq!(
            ["zone=a", "zone!=a", "zone!=b", "zone in (a,b)"].map(holds),
            [true, false, true, true]
        );
    }

    #[test]
    fn each_form_of_target_is_read() {
        let read = |text: &str| text.parse::<Target>();
        assert_eq!(read("node/a.b"), Ok(Target::Node("a.b".into())));
        assert_eq!(read("pool/db"), Ok(Target::Pool("db".into())));
        assert_eq!(read("zone=eu-1a"), Ok(Target::Zone("eu-1a".into())));
        for selector in ["node/kind=big", "disk=ssd,zone=a", "!spot"] {
            assert_eq!(read(selector), Ok(Target::Labels(selector.parse().unwrap())));
        }
        assert!(read("").is_err() && read("a=b=c").is_err());
    }

    #[test]
    fn a_damaged_target_is_refused_or_reads_back_and_never_means_every_node() {
        let mut random = fastrand::Rng::with_seed(4);
        let forms = ["node/a.b", "pool/db", "zone=eu-1a", "disk=ssd,zone in (a,b),!spot"];
        for _ in 0..crate::testing::rounds(3000) {
            let text = crate::testing::damage(forms[random.usize(..forms.len())], &mut random);
            let Ok(target) = text.parse::<Target>() else { continue };
            assert_ne!(target, Target::Labels(Selector::default()), "{text:?}");
            // A selector on the label `zone` prints as a zone, which matches that label too.
            let printed = target.to_string();
            assert_eq!(printed.parse::<Target>().map(|it| it.to_string()), Ok(printed), "{text:?}");
        }
    }
}
