//! Where a trial's replicas land under each tie-break. The first answer settles most questions, so the
//! second is worked out only when it is asked for.

use std::cell::OnceCell;

use super::Trial;
use super::landing::{self, ReplicaPlacements};
use crate::sim::{NodeSet, Scheduler, TieBreak};

/// By tie-break.
pub(super) type Known = [OnceCell<ReplicaPlacements>; 2];

#[derive(Clone, Copy)]
pub struct Outcomes<'t, 'a> {
    pub(super) trial: &'t Trial<'a>,
    pub(super) known: &'t Known,
    /// Nodes that take no replica.
    pub(super) closed: Option<&'t NodeSet>,
}

impl<'t> Outcomes<'t, '_> {
    /// The one that reports show.
    pub fn shown(self) -> &'t ReplicaPlacements {
        self.under(TieBreak::Apart)
    }

    pub fn iter(self) -> impl Iterator<Item = &'t ReplicaPlacements> {
        [TieBreak::Apart, TieBreak::Together].into_iter().map(move |tie| self.under(tie))
    }

    fn under(self, tie: TieBreak) -> &'t ReplicaPlacements {
        let close = |scheduler: &mut Scheduler| {
            self.closed.into_iter().flat_map(NodeSet::ones).for_each(|node| scheduler.close(node));
        };
        self.known[tie as usize].get_or_init(|| landing::place(self.trial, tie, close))
    }
}
