//! The process that reads and audits. It has its supervisor's flags, and tells it a line of JSON at a time.

use std::io::{self, Write};
use std::sync::mpsc;
use std::time::Instant;
use std::{env, thread};

use serde::{Deserialize, Serialize};

use super::{Args, inputs};
use crate::audit::divergence::Record;
use crate::cli::{Context, Error};
use crate::collect::Collection;
use crate::collect::live::Update;
use crate::model::Sym;
use crate::report::audit::{self, AuditDocument};
use crate::report::watch::Entry;
use crate::run::sources::{self, Host, SideRequest, Source};
use crate::run::watch::{End, News, Sightings, Watch};

/// Set only in a worker.
pub const HANDOVER: &str = "SCHEDRIFT_WATCH_WORKER";
/// Updates that may wait while an audit runs. Past that, the server waits.
const BACKLOG: usize = 8192;

/// What a worker takes over from the supervisor and from earlier workers.
#[derive(Default, Serialize, Deserialize)]
pub struct Handover {
    /// The context that was current at the start. Whoever switches to another does not mean to move the watch.
    pub context: Option<String>,
    /// The name of the baseline that comes as a snapshot on standard input, if one does.
    pub pinned_baseline: Option<String>,
    pub bindings: Record,
    pub sightings: Sightings,
}

#[derive(Serialize, Deserialize)]
pub enum Message {
    Audited(Box<Audited>),
    Alive,
    Relisting,
    Stale(String),
    Warnings(Vec<String>),
    /// It ends, so that a fresh one can take over.
    Retired,
    Failed(String),
}

#[derive(Serialize, Deserialize)]
pub struct Audited {
    pub after_list: bool,
    pub passed: bool,
    pub sides: String,
    pub findings: Vec<Entry>,
    pub bindings: Record,
    pub sightings: Sightings,
    /// These are empty unless something listens.
    pub metrics: String,
    pub html: String,
    pub json: String,
}

/// The followed cluster is not read with the other sources, since it arrives as updates.
struct Detached;

impl Handover {
    pub fn received() -> Result<Option<Self>, Error> {
        let Ok(text) = env::var(HANDOVER) else { return Ok(None) };
        Ok(serde_json::from_str(&text).map_err(|_| format!("{HANDOVER} is not to be set"))?)
    }
}

pub fn run(args: Args, handover: Handover, context: &Context) -> Result<(), Error> {
    let last = match work(args, handover, context) {
        Ok(()) => Message::Retired,
        Err(error) => Message::Failed(error.to_string()),
    };
    // With the supervisor gone, there is nobody to tell.
    let _ = send(&last);
    Ok(())
}

fn work(args: Args, handover: Handover, context: &Context) -> Result<(), Error> {
    let mut request = args.request();
    let mut policy = context.policy()?;
    args.filter.narrow(&mut policy);
    policy.fail_on = args.fail_on.unwrap_or(policy.fail_on);
    if handover.pinned_baseline.is_some() {
        request.baseline =
            Some(SideRequest { sources: vec![Source::Stdin], ..SideRequest::default() });
    }
    let named = inputs::followed(&request)?.map(str::to_owned);
    let watch = Watch {
        request: &request,
        reader: sources::read(&request, &Detached)?,
        followed: Source::Live(named.clone()),
        baseline_name: handover.pinned_baseline,
        policy: &policy,
        host: &Detached,
        bindings: handover.bindings,
        sightings: handover.sightings,
    };

    let (sender, updates) = mpsc::sync_channel(BACKLOG);
    let connection = args.current.connection.for_policy(&policy).in_context(handover.context);
    let namespace = request.selection.namespace;
    let follower = thread::spawn(move || {
        let report = |update: Update| drop(sender.send((Instant::now(), update)));
        connection.follow(named.as_deref(), namespace, &report)
    });
    let tell = &mut |news: News| send(&message(news, args.listen.is_some()));
    match watch.run(&updates, tell)? {
        End::Retired => Ok(()),
        End::NoMoreUpdates => match follower.join() {
            Ok(Err(error)) => Err(error.into()),
            Err(_) => Err("the thread that follows the cluster crashed".into()),
        },
    }
}

fn message(news: News, is_served: bool) -> Message {
    match news {
        News::Alive => Message::Alive,
        News::Relisting => Message::Relisting,
        News::Stale(cause) => Message::Stale(cause),
        News::Audited { document, after_list, bindings, sightings } => {
            let report = &document.body;
            let served = |render: fn(&AuditDocument) -> String| {
                if is_served { render(document) } else { String::new() }
            };
            Message::Audited(Box::new(Audited {
                after_list,
                passed: report.passed,
                sides: report.current.compared_with(report.baseline.as_ref()),
                findings: Entry::all_of(report),
                bindings: bindings.clone(),
                sightings: sightings.clone(),
                json: served(|document| crate::format::to_json(document).unwrap_or_default()),
                metrics: served(audit::prometheus),
                html: served(audit::html),
            }))
        }
    }
}

/// Fails once the supervisor has gone, which ends the worker.
fn send(message: &Message) -> Result<(), Error> {
    let line = serde_json::to_string(message)? + "\n";
    Ok(io::stdout().lock().write_all(line.as_bytes())?)
}

impl Host for Detached {
    fn read_live(&self, _: Option<&str>, _: Option<Sym>) -> Result<Collection, Error> {
        Ok(Collection::default())
    }

    fn context_namespace(&self, _: Option<&str>) -> Option<Sym> {
        None
    }

    fn warn(&self, warnings: &[String]) {
        if !warnings.is_empty() {
            // The next message fails in the same way, and ends the worker.
            let _ = send(&Message::Warnings(warnings.to_vec()));
        }
    }
}
