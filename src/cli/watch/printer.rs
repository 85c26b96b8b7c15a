//! Writes from a thread of its own, so that a pipe which nobody reads cannot stop the watch from seeing.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::mpsc::{self, Sender};
use std::thread::{Scope, ScopedJoinHandle};

/// A queue of things to print, and the thread that prints them in order.
pub struct Printer<'scope, T> {
    queue: Sender<(T, usize)>,
    waiting_bytes: Arc<AtomicUsize>,
    thread: Option<ScopedJoinHandle<'scope, io::Result<()>>>,
}

impl<'scope, T: Send + 'scope> Printer<'scope, T> {
    /// The thread ends at the first error of `write`, or once this is dropped and the queue is empty.
    pub fn start(
        scope: &'scope Scope<'scope, '_>,
        write: impl Fn(T) -> io::Result<()> + Send + 'scope,
    ) -> Self {
        let (queue, items) = mpsc::channel();
        let waiting_bytes = Arc::new(AtomicUsize::new(0));
        let waiting = waiting_bytes.clone();
        let thread = scope.spawn(move || {
            for (item, bytes) in items {
                write(item)?;
                waiting.fetch_sub(bytes, SeqCst);
            }
            Ok(())
        });
        Self { queue, waiting_bytes, thread: Some(thread) }
    }

    pub fn print(&self, item: T, bytes: usize) {
        self.waiting_bytes.fetch_add(bytes, SeqCst);
        // It fails only if the thread has ended, which `check` reports.
        let _ = self.queue.send((item, bytes));
    }

    /// How much is still to be written.
    pub fn backlog(&self) -> usize {
        let is_running = self.thread.as_ref().is_some_and(|thread| !thread.is_finished());
        if is_running { self.waiting_bytes.load(SeqCst) } else { 0 }
    }

    /// The error that ended the thread, if one has.
    pub fn check(&mut self) -> io::Result<()> {
        let ended = self.thread.take_if(|thread| thread.is_finished());
        ended.map_or(Ok(()), |thread| thread.join().expect("writing does not panic"))
    }
}
