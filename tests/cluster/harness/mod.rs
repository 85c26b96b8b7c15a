//! A real control plane on loopback, without kubelets or controllers, that ends with the test.
//!
//! ```ignore
//! let plane = ControlPlane::start();
//! plane.api.load_yaml("{apiVersion: v1, kind: Node, metadata: {name: a}, status: {…}}");
//! let scheduler = plane.scheduler(&json!({}), &[]);
//! plane.schedrift().args(["audit"]).assert().code(0);
//! ```

mod api;
mod control_plane;
mod process;
mod scheduler;
#[path = "../../cli/live/watch/watcher.rs"]
mod watcher;

use std::time::{Duration, Instant};

pub use api::{Api, Refusal, path_of};
pub use control_plane::{ControlPlane, User};
pub use scheduler::Scheduler;
pub use watcher::Watcher;

/// Generous, because a busy machine must not fail a test; only a fault should reach it.
pub const PATIENCE: Duration = Duration::from_secs(300);

/// Polls until `look` finds something, and fails the test if it never does.
pub fn eventually<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(start.elapsed() < PATIENCE, "gave up waiting for {what}");
        let pause = start.elapsed() / 8;
        std::thread::sleep(pause.clamp(Duration::from_millis(2), Duration::from_millis(250)));
    }
}

/// Below the ports that the kernel gives to clients, one of which could take it before the server listens.
fn free_port() -> u16 {
    let is_free = |port: &u16| std::net::TcpListener::bind(("127.0.0.1", *port)).is_ok();
    let mut ports = std::iter::repeat_with(|| fastrand::u16(10_000..32_000)).take(100);
    ports.find(is_free).expect("a port on loopback")
}
