//! `watch`: keeps a copy of the cluster up to date, and audits it exactly as `audit` would.

mod mirror;
mod pace;
mod sightings;

use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::sources::{self, Host, Reader, Source};
use super::what_if::WhatIf;
use super::{Error, audit};
use crate::audit::divergence::Record;
use crate::collect::live::Update;
use crate::kinds::{Body, Store};
use crate::model::Sym;
use crate::policy::Policy;
use crate::report::audit::AuditDocument;
use mirror::Mirror;
use pace::{Pace, Urgency};
pub use sightings::Sightings;

/// How much text may be interned after the first audit: this much, or so much for each object of a large cluster.
const LEAST_GROWTH: usize = 2 << 20;
const GROWTH_PER_OBJECT: usize = 200;

pub struct Watch<'a> {
    pub request: &'a sources::Request,
    /// Every source as it was at the start.
    pub reader: Reader,
    /// The one among the current side's sources that the updates are about.
    pub followed: Source,
    /// What to call a baseline that was handed over as a snapshot.
    pub baseline_name: Option<String>,
    pub policy: &'a Policy,
    pub host: &'a dyn Host,
    pub bindings: Record,
    pub sightings: Sightings,
}

/// What a watch has to tell.
pub enum News<'a> {
    Audited {
        document: &'a AuditDocument,
        after_list: bool,
        bindings: &'a Record,
        sightings: &'a Sightings,
    },
    /// The last audit still holds.
    Alive,
    Relisting,
    /// The last audit no longer holds, for this reason.
    Stale(String),
}

pub enum End {
    /// This process should make way for a fresh one. Interned names are never freed, so there is no other way to
    /// forget those of pods that are long gone.
    Retired,
    NoMoreUpdates,
}

impl Watch<'_> {
    /// Takes updates, each with the time of its arrival.
    pub fn run(
        mut self,
        updates: &Receiver<(Instant, Update)>,
        tell: &mut dyn FnMut(News) -> Result<(), Error>,
    ) -> Result<End, Error> {
        let mut mirror: Option<Mirror> = None;
        let mut pace = Pace::after_audit(Duration::ZERO, Instant::now());
        let (mut after_list, mut most_interned) = (false, None);
        loop {
            let wait = pace.next_audit().saturating_duration_since(Instant::now());
            let is_due = match updates.recv_timeout(wait) {
                Err(RecvTimeoutError::Disconnected) => return Ok(End::NoMoreUpdates),
                Err(RecvTimeoutError::Timeout) => {
                    mirror.iter_mut().for_each(|it| it.is_current_at(Instant::now()));
                    true
                }
                Ok((at, update)) => {
                    if matches!(update, Update::Listed(_)) {
                        after_list = true;
                        pace.no_later_than(at);
                    }
                    if let Some(urgency) = apply(update, at, &mut mirror, tell)? {
                        pace.changed(urgency, at);
                    }
                    // By the update's own time, so that those which piled up during an audit are all taken first.
                    at >= pace.next_audit()
                }
            };
            if !is_due {
                continue;
            }
            let Some(mirror) = &mut mirror else {
                pace = Pace::after_audit(Duration::ZERO, Instant::now());
                continue;
            };
            match self.audit(mirror, &mut pace) {
                Ok(document) => {
                    let after_list = std::mem::take(&mut after_list);
                    tell(News::Audited {
                        document: &document,
                        after_list,
                        bindings: &self.bindings,
                        sightings: &self.sightings,
                    })?
                }
                Err(error) => tell(News::Stale(error.to_string()))?,
            }
            let growth = LEAST_GROWTH.max(mirror.cluster.objects.len() * GROWTH_PER_OBJECT);
            if Sym::interned_bytes() > *most_interned.get_or_insert(Sym::interned_bytes() + growth)
            {
                return Ok(End::Retired);
            }
        }
    }

    fn audit(&mut self, mirror: &mut Mirror, pace: &mut Pace) -> Result<AuditDocument, Error> {
        let start = Instant::now();
        *pace = Pace::after_audit(Duration::ZERO, start);
        let audited_at = Timestamp::now().as_second();
        mirror.cluster.read_at = Some(audited_at);
        let reader = self.reader.with(&self.followed, &mirror.cluster);
        let mut loaded = sources::assemble(self.request, reader, self.policy, self.host)?;
        if let Some((baseline, name)) = loaded.baseline.as_mut().zip(self.baseline_name.as_ref()) {
            baseline.name.clone_from(name);
        }
        mirror.compare_bindings(&loaded.current, self.policy, &mut self.bindings);
        let request = audit::Request {
            what_if: WhatIf { version: self.request.current.version, ..WhatIf::default() },
            observed: self.bindings.findings(),
            draws_map: true,
        };
        let mut document = audit::run(&request, &loaded, self.policy, &|_| ())?;
        self.sightings.date(&mut document.body, audited_at);

        let now = Instant::now();
        *pace = Pace::after_audit(now - start, now);
        let wait = until_time_matters(&mirror.cluster.objects, self.policy, audited_at);
        pace.once_it_is(now + wait);
        if mirror.has_bindings_to_compare() {
            pace.changed(Urgency::Routine, now);
        }
        Ok(document)
    }
}

/// Returns how soon the update should be audited, if it changed anything.
fn apply(
    update: Update,
    at: Instant,
    mirror: &mut Option<Mirror>,
    tell: &mut dyn FnMut(News) -> Result<(), Error>,
) -> Result<Option<Urgency>, Error> {
    match (update, mirror.as_mut()) {
        (Update::Listed(cluster), _) => *mirror = Some(Mirror::new(*cluster, at)),
        (Update::Alive, _) => tell(News::Alive)?,
        (Update::Relisting, _) => {
            *mirror = None;
            tell(News::Relisting)?;
        }
        (Update::Lost(error), _) => {
            *mirror = None;
            tell(News::Stale(error.to_string()))?;
        }
        (_, None) => {}
        (Update::Put(object), Some(mirror)) => return Ok(mirror.put(*object, at)),
        (Update::Deleted(object), Some(mirror)) => return Ok(mirror.delete(&object, at)),
        (Update::PutOdd(item), Some(mirror)) => return Ok(mirror.put_odd(*item, at)),
        (Update::DeletedOdd(item), Some(mirror)) => return Ok(mirror.delete_odd(&item)),
        (Update::PutCustom(it), Some(mirror)) => return Ok(Some(mirror.put_custom(*it))),
        (Update::DeletedCustom(it), Some(mirror)) => return Ok(mirror.delete_custom(&it)),
        (Update::Surveyed(found), Some(mirror)) => return Ok(mirror.surveyed(*found, at)),
    }
    Ok(None)
}

/// How long it is until something has waited out the grace, or the day ends and with it some waiver.
fn until_time_matters(objects: &Store, policy: &Policy, audited_at: i64) -> Duration {
    const DAY: i64 = 24 * 3600;
    let mut starts = Vec::new();
    for object in objects.iter() {
        starts.extend(object.trouble.iter().flat_map(|trouble| trouble.starts()));
        match &object.body {
            Body::Pod(pod) if pod.template.node_name.is_none() => starts.extend(pod.start_time),
            // Their age decides whether a pod is missing.
            Body::Node { .. } | Body::Workload(_) => starts.extend(object.created),
            _ => {}
        }
    }
    let overdue =
        starts.iter().map(|since| since.saturating_add(policy.pending_grace.as_secs() + 1));
    let midnight = audited_at - audited_at.rem_euclid(DAY) + DAY;
    let next = overdue.filter(|moment| *moment > audited_at).fold(midnight, i64::min);
    Duration::from_secs((next - Timestamp::now().as_second()).max(0).unsigned_abs())
}
