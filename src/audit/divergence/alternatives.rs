//! The configurations that people and providers are known to run, as edits of the expected profile.

use crate::model::profile::{Plugin, Point, Profile, Scoring};

pub struct Alternative {
    pub name: &'static str,
    pub edit: fn(&mut Profile),
}

/// The most specific first, since a profile with fewer scores has more ties, and so explains more.
pub const ALTERNATIVES: [Alternative; 7] = [
    Alternative { name: "MostAllocated scoring", edit: pack },
    Alternative {
        name: "LeastAllocated scoring",
        edit: |profile| profile.args.scoring = Scoring::LeastAllocated,
    },
    Alternative {
        name: "MostAllocated scoring with a higher weight",
        edit: |profile| {
            pack(profile);
            weigh(profile, Plugin::NodeResourcesFit, 100);
        },
    },
    Alternative {
        name: "MostAllocated scoring without PodTopologySpread's",
        edit: |profile| {
            pack(profile);
            weigh(profile, Plugin::PodTopologySpread, 0);
        },
    },
    Alternative {
        name: "scoring without PodTopologySpread",
        edit: |profile| weigh(profile, Plugin::PodTopologySpread, 0),
    },
    Alternative {
        name: "a lower percentageOfNodesToScore",
        edit: |profile| profile.percentage_of_nodes_to_score = 1,
    },
    Alternative {
        name: "scoring that ignores how full nodes are",
        edit: |profile| {
            weigh(profile, Plugin::NodeResourcesFit, 0);
            weigh(profile, Plugin::NodeResourcesBalancedAllocation, 0);
        },
    },
];

fn pack(profile: &mut Profile) {
    profile.args.scoring = Scoring::MostAllocated;
}

fn weigh(profile: &mut Profile, plugin: Plugin, weight: i32) {
    let scores = profile.plugins.entry(Point::Score).or_default();
    scores.iter_mut().filter(|it| it.plugin == plugin).for_each(|it| it.weight = weight);
    scores.retain(|it| it.weight > 0);
}
