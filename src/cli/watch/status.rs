//! What is known of the cluster now, and until when that may be believed.

use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::worker::Audited;
use crate::report::audit::with_filter;
use crate::report::watch::{AuditEvent, Health, OpenFindings, Stale};

/// A worker speaks every 20 seconds, unless it is waiting out a request or auditing a very large cluster.
const LONGEST_SILENCE: Duration = Duration::from_secs(120);
/// A full list that is done within this time is no gap worth an alarm.
const LONGEST_RELIST: Duration = Duration::from_secs(5);
/// The supervisor looks around five times a second, unless it is stuck, as on a file system that hangs.
const LONGEST_ABSENCE: Duration = Duration::from_secs(30);

pub struct Status {
    stale: Option<Stale>,
    /// The last audit holds until then, unless the worker vouches for it again.
    trusted_until: Instant,
    is_relisting: bool,
    last_heard: Instant,
    /// When the supervisor last looked around, once it has begun to.
    last_attended: Option<Instant>,
    findings: OpenFindings,
    health: Health,
    metrics: String,
    html: String,
    json: String,
}

impl Status {
    pub fn new() -> Self {
        let cause = "it is being read for the first time".to_owned();
        Self {
            stale: Some(Stale { since: Timestamp::now(), cause }),
            trusted_until: Instant::now(),
            is_relisting: true,
            last_heard: Instant::now(),
            last_attended: None,
            findings: OpenFindings::default(),
            health: Health::default(),
            metrics: String::new(),
            html: String::new(),
            json: String::new(),
        }
    }

    pub fn has_audited(&self) -> bool {
        self.health.audits > 0
    }

    pub fn audited(&mut self, audit: Audited) -> Vec<AuditEvent> {
        let mut events = Vec::new();
        if self.stale.take().is_some() || audit.after_list {
            events.push(AuditEvent::synced(audit.passed, audit.sides));
            self.is_relisting = false;
            self.alive();
        }
        events.extend(self.findings.replace(audit.findings, audit.passed));
        self.health.audits += 1;
        self.health.lists += u64::from(audit.after_list);
        self.health.bindings_compared = audit.bindings.compared;
        self.health.bindings_disagreeing = audit.bindings.disagreeing;
        (self.metrics, self.html, self.json) = (audit.metrics, audit.html, audit.json);
        events
    }

    pub fn alive(&mut self) {
        if !self.is_relisting {
            self.last_heard = Instant::now();
            self.trusted_until = self.last_heard + LONGEST_SILENCE;
        }
    }

    pub fn attended(&mut self) {
        self.last_attended = Some(Instant::now());
    }

    /// Fails if only a restart can help. The supervisor mends everything but itself.
    pub fn liveness(&self) -> Result<(), &'static str> {
        if self.last_attended.is_some_and(|moment| moment.elapsed() > LONGEST_ABSENCE) {
            return Err("the process that supervises is stuck");
        }
        Ok(())
    }

    pub fn relisting(&mut self) {
        self.is_relisting = true;
        self.trusted_until = self.trusted_until.min(Instant::now() + LONGEST_RELIST);
    }

    /// Each attempt to reconnect fails with a cause. The page shows the latest, and only the first is an event.
    pub fn went_stale(&mut self, cause: String) -> Vec<AuditEvent> {
        if let Some(stale) = &mut self.stale {
            let was_only_slow = std::mem::replace(&mut stale.cause, cause.clone()) == RELISTING;
            if !was_only_slow {
                return Vec::new();
            }
        }
        self.stale.get_or_insert(Stale { since: Timestamp::now(), cause: cause.clone() });
        vec![AuditEvent::stale(cause)]
    }

    /// Why the last audit can no longer be believed, if nobody has said so yet.
    pub fn overdue(&self) -> Option<Overdue> {
        let is_overdue = self.stale.is_none() && Instant::now() > self.trusted_until;
        is_overdue.then_some(if self.is_relisting { Overdue::List } else { Overdue::Worker })
    }

    /// This holds even while the supervisor is stuck.
    fn staleness(&self) -> Option<Stale> {
        let overdue = self.liveness().err().or(self.overdue().map(Overdue::cause)).map(|cause| {
            Stale { since: Timestamp::now() - self.last_heard.elapsed(), cause: cause.to_owned() }
        });
        self.stale.clone().or(overdue)
    }

    pub fn readiness(&self) -> Result<(), String> {
        self.staleness().map_or(Ok(()), |stale| Err(stale.cause))
    }

    pub fn metrics(&self) -> String {
        self.health.metrics(&self.metrics, self.staleness().is_some(), self.last_heard.elapsed())
    }

    /// The last audit's report, or why it cannot be believed.
    pub fn json(&self) -> Result<String, String> {
        self.readiness().map(|()| self.json.clone())
    }

    /// `query` holds the choices of the page's filter.
    pub fn html(&self, query: &str) -> String {
        match self.staleness() {
            Some(stale) => stale.html(&self.findings),
            None => with_filter(&self.html, query),
        }
    }
}

const RELISTING: &str = "the cluster is being read again";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Overdue {
    List,
    Worker,
}

impl Overdue {
    pub fn cause(self) -> &'static str {
        match self {
            Self::List => RELISTING,
            Self::Worker => "the process that audits has fallen silent",
        }
    }
}
