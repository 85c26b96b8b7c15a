//! Does each piece of work once, whichever side or thread asks for it.

use std::hash::{BuildHasher, Hash, RandomState};
use std::sync::{Arc, LazyLock, Mutex, OnceLock};

use rustc_hash::FxHashMap;

/// Equal digests mean "not edited". The key is drawn for each run, so no file can be made to
/// pass for another.
pub fn digest(content: impl Hash) -> u64 {
    static KEY: LazyLock<RandomState> = LazyLock::new(RandomState::new);
    KEY.hash_one(content)
}

pub struct Memo<T>(Mutex<FxHashMap<u64, Arc<OnceLock<T>>>>);

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T: Clone> Memo<T> {
    /// `make` must not use rayon, whose thread might meanwhile take up a job that waits for it.
    pub fn get(&self, key: impl Hash, make: impl FnOnce() -> T) -> T {
        let key = digest(key);
        let cell = self.0.lock().expect("no thread panics").entry(key).or_default().clone();
        cell.get_or_init(make).clone()
    }
}
