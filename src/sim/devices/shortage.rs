//! Why a node cannot serve a pod's claims. The scheduler says only that it cannot.

use super::allocator::MOST_STEPS;
use super::wish::Alternative;
use super::{Ledger, Wish};
use crate::model::Sym;
use crate::model::words::count;
use crate::sim::{NodeId, World};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Shortage {
    /// One request cannot be served even by itself. The counts are of the node's devices, each within the last.
    Request {
        claim: Sym,
        class: Sym,
        wanted: usize,
        of_class: usize,
        matching: usize,
        large_enough: usize,
        tolerated: usize,
        free: usize,
    },
    /// Each request can be served, but not all together. They are tied by this attribute, if any.
    Together(Option<Sym>),
    /// As `Together`, where the free devices are partitions of the same hardware.
    Overlapping,
    SearchStopped,
}

impl Shortage {
    /// For a node on which the search found no solution.
    pub fn of(wishes: &[&Wish], node: NodeId, world: &World, ledger: Ledger) -> Self {
        if let Some(shortage) = Self::of_one_request(wishes, node, world, ledger) {
            return shortage;
        }
        let constraint = wishes.iter().flat_map(|wish| &wish.constraints).next();
        let index = world.devices();
        let mut partitions =
            index.visible_on(node).iter().filter(|it| index.counters.is_drawn_on_by(**it));
        let alternatives = wishes.iter().flat_map(|wish| wish.alternatives());
        let overlap =
            partitions.any(|device| alternatives.clone().any(|it| it.selection.matching[*device]));
        if constraint.is_none() && overlap {
            return Self::Overlapping;
        }
        Self::Together(constraint.map(|it| it.attribute))
    }

    /// Of the first request that none of its alternatives can serve, told through the alternative that comes closest.
    pub fn of_one_request(
        wishes: &[&Wish],
        node: NodeId,
        world: &World,
        ledger: Ledger,
    ) -> Option<Self> {
        let of_request = |wish: &Wish, alternatives: &[Alternative]| {
            let mut closest: Option<Self> = None;
            for alternative in alternatives {
                let shortage = Self::of_alternative(wish.name, alternative, node, world, ledger)?;
                if closest.as_ref().is_none_or(|it| !it.is_from_use() && shortage.is_from_use()) {
                    closest = Some(shortage);
                }
            }
            closest
        };
        wishes.iter().find_map(|wish| wish.requests.iter().find_map(|it| of_request(wish, it)))
    }

    fn of_alternative(
        claim: Sym,
        alternative: &Alternative,
        node: NodeId,
        world: &World,
        ledger: Ledger,
    ) -> Option<Self> {
        let visible = world.devices().visible_on(node).iter().copied();
        let of_class = visible.filter(|device| alternative.of_class.matching[*device]);
        let matching = of_class.clone().filter(|device| alternative.selection.matching[*device]);
        let large_enough = matching.clone().filter(|it| alternative.share_of(*it, world).is_some());
        let tolerated = large_enough.clone().filter(|device| alternative.tolerates(*device, world));
        let free = tolerated.clone().filter(|it| alternative.is_left(*it, world, ledger)).count();
        let behaviour = &world.behaviour;
        let wanted = match alternative.count {
            Some(count) => count as usize,
            None if behaviour.all_devices_forgets_its_alternative && alternative.score > 0 => 1,
            None => {
                let all =
                    matching.clone().filter(|it| alternative.has_room(*it, world, ledger, &[]));
                all.count().max(behaviour.all_devices_means_some.into())
            }
        };
        (free < wanted).then(|| Self::Request {
            claim,
            class: alternative.class,
            wanted,
            of_class: of_class.count(),
            matching: matching.count(),
            large_enough: large_enough.count(),
            tolerated: tolerated.count(),
            free,
        })
    }

    /// Whether other pods' claims may be all that is in the way, so that another node like this one could do.
    pub fn is_from_use(&self) -> bool {
        match *self {
            Self::Request { wanted, tolerated, .. } => tolerated >= wanted,
            Self::Together(_) | Self::Overlapping => true,
            Self::SearchStopped => false,
        }
    }

    /// Without the figures that differ from node to node.
    pub fn gist(&self) -> String {
        match *self {
            Self::Request { class, of_class: 0, .. } => format!("no device of class {class}"),
            Self::Request { claim, class, matching: 0, .. } => {
                format!("no device of class {class} matches the selectors of claim {claim}")
            }
            Self::Request { claim, class, wanted, matching, .. } if matching < wanted => {
                format!("too few devices of class {class} for claim {claim}")
            }
            Self::Request { claim, class, wanted, large_enough, .. } if large_enough < wanted => {
                format!(
                    "devices of class {class} do not offer the capacity that claim {claim} asks for"
                )
            }
            Self::Request { claim, class, wanted, tolerated, .. } if tolerated < wanted => {
                format!("claim {claim} does not tolerate the taints on devices of class {class}")
            }
            Self::Request { claim, class, .. } => {
                format!("not enough free devices of class {class} for claim {claim}")
            }
            Self::Together(Some(attribute)) => {
                format!("no set of free devices meets its claims' constraint on {attribute}")
            }
            Self::Together(None) => {
                "not enough free devices for all its claims together".to_owned()
            }
            Self::Overlapping => {
                "the free devices that its claims could have overlap on shared counters".to_owned()
            }
            Self::SearchStopped => {
                format!(
                    "the search for devices was stopped after {MOST_STEPS} steps, so it may yet fit"
                )
            }
        }
    }

    pub fn detail(&self) -> String {
        match *self {
            Self::Request { wanted, matching, free, .. } if matching > 0 => {
                format!(
                    "{} (asks for {}, {free} of {matching} free)",
                    self.gist(),
                    count(wanted, "device")
                )
            }
            _ => self.gist(),
        }
    }
}
