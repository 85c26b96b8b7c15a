//! Holds back Ctrl-C for the moment that it takes to write a file, so that no draft is left behind.

use std::io;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, LazyLock};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::{flag, low_level};

/// Signals act as usual while this is set. Handlers cannot be taken back, so all writes share it.
static IS_IDLE: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// A signal that comes meanwhile ends the process afterwards.
pub fn held_back(work: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    let received = Arc::new(AtomicUsize::new(0));
    IS_IDLE.store(false, SeqCst);
    for signal in [SIGINT, SIGTERM] {
        flag::register_conditional_default(signal, IS_IDLE.clone())?;
        flag::register_usize(signal, received.clone(), signal as usize)?;
    }
    // Past the limit on a file's size, the write then fails instead of the process.
    #[cfg(unix)]
    flag::register(signal_hook::consts::SIGXFSZ, Arc::default())?;
    let outcome = work();
    IS_IDLE.store(true, SeqCst);
    if let signal @ 1.. = received.load(SeqCst) {
        low_level::emulate_default_handler(signal as i32)?;
    }
    outcome
}
