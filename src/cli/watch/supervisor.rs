//! The process that the user starts. It keeps one worker running, prints the events, and ends on a signal.

use std::collections::BTreeSet;
use std::io::{self, BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{env, process, thread};

use signal_hook::consts::{SIGINT, SIGTERM};

use super::inputs::{self, Inputs};
use super::printer::Printer;
use super::status::{Overdue, Status};
use super::worker::{HANDOVER, Handover, Message};
use super::{Args, Format, listen};
use crate::cli::{Context, Error};
use crate::report::watch::{AuditEvent, text};

/// How soon a signal is noticed.
const TICK: Duration = Duration::from_millis(200);
const FILE_CHECK: Duration = Duration::from_secs(5);
/// Before a worker that failed is replaced.
const PAUSE: Duration = Duration::from_secs(5);
/// A worker says nothing while it lists. One that is silent for this long has hung, even if the watch is stale already.
const LONGEST_LIST: Duration = Duration::from_secs(600);
/// The bytes of events that may wait for a reader. Past that, auditing pauses, so that no event is lost.
const LARGEST_BACKLOG: usize = 16 << 20;
/// How long the last events may wait for a reader when the watch ends.
const LAST_WORDS: Duration = Duration::from_secs(1);

struct Supervisor<'a> {
    program: PathBuf,
    format: Format,
    context: &'a Context,
    inputs: Inputs,
    handover: Handover,
    status: Arc<Mutex<Status>>,
    events: Printer<'a, String>,
    warnings: Printer<'a, Vec<String>>,
    warned: BTreeSet<String>,
    /// Set by a signal, or when standard output has no reader any more.
    should_end: Arc<AtomicBool>,
}

/// Killed when dropped.
struct Worker {
    process: Child,
    messages: Receiver<Message>,
}

pub fn run(args: &Args, context: &Context) -> Result<(), Error> {
    let should_end = Arc::new(AtomicBool::new(false));
    let named = inputs::followed(&args.request())?.map(str::to_owned);
    let status = Arc::new(Mutex::new(Status::new()));
    // There is nothing to tidy up until a worker runs.
    let has_no_worker = Arc::new(AtomicBool::new(true));
    for signal in [SIGTERM, SIGINT] {
        signal_hook::flag::register_conditional_shutdown(signal, 0, has_no_worker.clone())?;
        // A second signal ends a supervisor that is stuck.
        signal_hook::flag::register_conditional_shutdown(signal, 0, should_end.clone())?;
        signal_hook::flag::register(signal, should_end.clone())?;
    }
    if let Some(address) = &args.listen {
        let bound = listen::start(address, status.clone())
            .map_err(|cause| format!("cannot listen on {address}: {cause}"))?;
        context.inform(&format!("Listening on http://{bound}/"));
    }
    let current = named.is_none().then(|| args.current.connection.current_context()).flatten();
    let inputs = Inputs::new(args, context)?;
    let handover = Handover {
        context: current,
        pinned_baseline: inputs.pinned.as_ref().map(|it| it.name.clone()),
        ..Handover::default()
    };
    let program = env::current_exe()?;
    thread::scope(|scope| {
        let mut supervisor = Supervisor {
            program,
            format: args.output,
            context,
            inputs,
            handover,
            status,
            events: Printer::start(scope, |lines: String| io::stdout().write_all(lines.as_bytes())),
            warnings: Printer::start(scope, move |warnings: Vec<String>| {
                crate::cli::sources::warn(&warnings, context);
                Ok(())
            }),
            warned: BTreeSet::new(),
            should_end,
        };
        has_no_worker.store(false, Ordering::Relaxed);
        let outcome = supervisor.run();
        if !supervisor.finish_printing() {
            // The scope would wait for a write that never ends.
            process::exit(if outcome.is_ok() { 0 } else { 2 });
        }
        outcome
    })
}

impl Supervisor<'_> {
    fn run(&mut self) -> Result<(), Error> {
        while !self.should_end() {
            let outcome = match self.start_worker() {
                Ok(worker) => self.attend(&worker)?,
                Err(cause) => Err(format!("cannot start {}: {cause}", self.program.display())),
            };
            match outcome {
                Ok(()) => self.status().relisting(),
                // An interrupt from the terminal reaches the worker too.
                Err(_) if self.should_end() => {}
                Err(cause) => {
                    self.went_stale(cause)?;
                    let until = Instant::now() + PAUSE;
                    while (Instant::now() < until || self.is_backed_up()) && !self.should_end() {
                        self.look_around()?;
                        thread::sleep(TICK);
                    }
                }
            }
        }
        Ok(())
    }

    /// Until the worker should be replaced. The inner error is its failure; the outer one ends the watch.
    fn attend(&mut self, worker: &Worker) -> Result<Result<(), String>, Error> {
        let (mut files_checked, mut last_message) = (Instant::now(), Instant::now());
        while !self.should_end() {
            self.look_around()?;
            if self.is_backed_up() {
                return Ok(Err("nothing reads the events on standard output".to_owned()));
            }
            let message = worker.messages.recv_timeout(TICK);
            if message.is_ok() {
                last_message = Instant::now();
            }
            match message {
                Ok(Message::Audited(audit)) => {
                    self.handover.bindings = audit.bindings.clone();
                    self.handover.sightings = audit.sightings.clone();
                    let events = self.status().audited(*audit);
                    self.print(events)?;
                }
                Ok(Message::Alive) => self.status().alive(),
                Ok(Message::Relisting) => self.status().relisting(),
                Ok(Message::Stale(cause)) => self.went_stale(cause)?,
                Ok(Message::Warnings(warnings)) => self.warn(warnings),
                Ok(Message::Retired) => break,
                Ok(Message::Failed(cause)) => return Ok(Err(cause)),
                Err(RecvTimeoutError::Disconnected) => {
                    return Ok(Err("the process that audits has ended".to_owned()));
                }
                Err(RecvTimeoutError::Timeout) if last_message.elapsed() > LONGEST_LIST => {
                    return Ok(Err(Overdue::Worker.cause().to_owned()));
                }
                Err(RecvTimeoutError::Timeout) => {
                    let overdue = self.status().overdue();
                    match overdue {
                        Some(Overdue::List) => self.went_stale(Overdue::List.cause().to_owned())?,
                        Some(Overdue::Worker) => {
                            return Ok(Err(Overdue::Worker.cause().to_owned()));
                        }
                        None => {}
                    }
                }
            }
            if files_checked.elapsed() > FILE_CHECK {
                files_checked = Instant::now();
                if self.inputs.have_changed(self.context) {
                    break;
                }
            }
        }
        Ok(Ok(()))
    }

    /// Before the first audit, a failure is more likely a mistake than an outage, and ends the watch.
    fn went_stale(&mut self, cause: String) -> Result<(), Error> {
        if !self.status().has_audited() {
            return Err(cause.into());
        }
        let events = self.status().went_stale(cause);
        self.print(events)
    }

    fn start_worker(&self) -> io::Result<Worker> {
        let snapshot = self.inputs.pinned.as_ref().map(|it| it.snapshot.clone());
        let mut process = Command::new(&self.program)
            .args(env::args_os().skip(1))
            .env(HANDOVER, serde_json::to_string(&self.handover)?)
            // A credential plugin may want the terminal.
            .stdin(if snapshot.is_some() { Stdio::piped() } else { Stdio::inherit() })
            .stdout(Stdio::piped())
            .spawn()?;
        if let Some((mut stdin, snapshot)) = process.stdin.take().zip(snapshot) {
            thread::spawn(move || stdin.write_all(snapshot.as_bytes()));
        }
        let stdout = BufReader::new(process.stdout.take().expect("it was piped"));
        let (sender, messages) = mpsc::sync_channel(1);
        thread::spawn(move || {
            let mut messages =
                stdout.lines().map_while(|line| serde_json::from_str(&line.ok()?).ok());
            messages.try_for_each(|message| sender.send(message)).is_ok()
        });
        Ok(Worker { process, messages })
    }

    fn print(&self, events: Vec<AuditEvent>) -> Result<(), Error> {
        let mut lines = String::new();
        for event in &events {
            lines += &match self.format {
                Format::Text => text(event, self.context.view),
                Format::Json => serde_json::to_string(event)? + "\n",
            };
        }
        let bytes = lines.len();
        self.events.print(lines, bytes);
        Ok(())
    }

    /// Shows that the supervisor is not stuck, and notices when standard output has failed.
    fn look_around(&mut self) -> Result<(), Error> {
        self.status().attended();
        match self.events.check() {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {
                self.should_end.store(true, Ordering::Relaxed);
                Ok(())
            }
            written => Ok(written.map_err(|it| format!("cannot write to standard output: {it}"))?),
        }
    }

    fn is_backed_up(&self) -> bool {
        self.events.backlog() > LARGEST_BACKLOG
    }

    /// Waits a moment for the printers, and returns whether they are done.
    fn finish_printing(&self) -> bool {
        let until = Instant::now() + LAST_WORDS;
        while self.events.backlog() + self.warnings.backlog() > 0 {
            if Instant::now() > until {
                return false;
            }
            thread::sleep(Duration::from_millis(10));
        }
        true
    }

    /// Each once, however many audits and workers repeat it.
    fn warn(&mut self, warnings: Vec<String>) {
        let fresh: Vec<_> =
            warnings.into_iter().filter(|it| self.warned.insert(it.clone())).collect();
        if !fresh.is_empty() {
            let bytes = fresh.iter().map(String::len).sum();
            self.warnings.print(fresh, bytes);
        }
    }

    fn status(&self) -> MutexGuard<'_, Status> {
        self.status.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn should_end(&self) -> bool {
        self.should_end.load(Ordering::Relaxed)
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        // Each fails only if it has ended already.
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
