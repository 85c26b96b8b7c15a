//! One simulation's copy of a world's usage.
//!
//! Most simulations change a few nodes of thousands. So a finished one sets those back, and leaves its copy
//! to the next in the same world.

use std::cell::RefCell;
use std::ops::Deref;

use super::footprint::Usage;
use super::{Footprint, NodeId, NodeSet};

const MOST_TRACKED_CHANGES: usize = 256;
const MOST_SPARES: usize = 6;

thread_local! {
    /// Each beside the usage that it equals.
    static SPARES: RefCell<Vec<(Usage, Usage)>> = RefCell::default();
}

pub struct OwnUsage {
    usage: Usage,
    original: Usage,
    /// May repeat. Absent once there are too many.
    changed: Option<Vec<NodeId>>,
    /// The nodes on which nothing has changed since they were put here.
    pub untouched: NodeSet,
}

impl OwnUsage {
    pub fn copy_of(original: &Usage) -> Self {
        let spare = SPARES.with_borrow_mut(|spares| {
            let index = spares.iter().rposition(|(equal, _)| equal.shares_all_with(original))?;
            Some(spares.remove(index))
        });
        let (original, usage) = spare.unwrap_or_else(|| (original.clone(), original.clone()));
        Self { usage, original, changed: Some(Vec::new()), untouched: NodeSet::new() }
    }

    /// That of nodes on which nothing runs.
    pub fn emptied(&self) -> Self {
        Self {
            usage: self.usage.emptied(),
            original: Usage::default(),
            changed: None,
            untouched: NodeSet::new(),
        }
    }

    /// Adds a pod, or with a `sign` of -1 takes it away.
    pub fn add(&mut self, footprint: &Footprint, node: NodeId, sign: i64) {
        self.usage.add(footprint, std::iter::once(node), sign);
        self.note_change(node);
    }

    /// Takes away all that runs on the node.
    pub fn clear(&mut self, node: NodeId) {
        self.usage.clear(node);
        self.note_change(node);
    }

    fn note_change(&mut self, node: NodeId) {
        if self.untouched.contains(node) {
            self.untouched.remove(node);
        }
        self.changed.take_if(|changed| changed.len() == MOST_TRACKED_CHANGES);
        if let Some(changed) = &mut self.changed {
            changed.push(node);
        }
    }

    /// The nodes on which it may differ from the world's, if they are few.
    pub fn changed_nodes(&self) -> Option<&[NodeId]> {
        self.changed.as_deref()
    }
}

impl Deref for OwnUsage {
    type Target = Usage;

    fn deref(&self) -> &Usage {
        &self.usage
    }
}

impl Drop for OwnUsage {
    fn drop(&mut self) {
        let Some(changed) = &self.changed else { return };
        self.usage.set_back(changed, &self.original);
        SPARES.with_borrow_mut(|spares| {
            if spares.len() == MOST_SPARES {
                spares.remove(0);
            }
            spares.push((std::mem::take(&mut self.original), std::mem::take(&mut self.usage)));
        });
    }
}
