//! A small cache of what is built for a set of undone drifts.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, OnceLock};

use super::worlds::Undone;

/// Each world that edits nodes holds up to a megabyte of its own on the largest clusters.
const KEPT_WORLDS: usize = 384;

/// The values last asked for. Each is built once, outside the lock, however many threads want it.
pub struct Recent<T>(Mutex<VecDeque<(Undone, Slot<T>)>>);
type Slot<T> = Arc<OnceLock<Arc<T>>>;

impl<T> Default for Recent<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> Recent<T> {
    pub fn get(&self, key: &Undone, build: impl FnOnce() -> T) -> Arc<T> {
        let mut recent = self.0.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        let known = recent
            .iter()
            .position(|(known, _)| known == key)
            .and_then(|index| recent.remove(index));
        let (key, slot) = known.unwrap_or_else(|| (key.clone(), Slot::default()));
        recent.push_front((key, slot.clone()));
        recent.truncate(KEPT_WORLDS);
        drop(recent);
        slot.get_or_init(|| Arc::new(build())).clone()
    }
}
