//! Drift in the schedulers: the version, each process's settings, extenders and flags, and the profiles.

mod edit;
mod process;
mod profile;
#[cfg(test)]
mod tests;
mod undo;
mod wording;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use edit::edit;
use itertools::Itertools;
use serde_json::{Value, json};
pub use undo::SchedulerUndo;
use undo::partner;
pub use wording::{extender_in_words, parts_of_argument};

use super::{Drift, Remedy, Subject, Undo};
use crate::admit::profile::Expanded;
use crate::model::scheduler::{Config, Scheduler, Source};
use crate::model::{Behaviour, Cluster, Field, Origin, Sym, Version};

/// A drift that does not know its subject yet.
pub struct Difference {
    pub field: String,
    pub before: Value,
    pub after: Value,
    pub summary: String,
    modelled: bool,
    /// What to do about it, where that is not obvious.
    pub hint: Option<String>,
    undo: SchedulerUndo,
}

pub fn compare(baseline: &Cluster, current: &Cluster) -> Vec<Drift> {
    let (before, after) = (baseline.scheduling.with_defaults(), current.scheduling.with_defaults());
    let mut drifts = Vec::from_iter(version(baseline, current));
    for old in &before {
        let Some(new) = partner(&after, old).map(|index| &after[index]) else { continue };
        let subject = match old.profile_names().chain(new.profile_names()).min() {
            Some(name) if !old.main => Subject::Profile(name),
            _ => Subject::Scheduler,
        };
        drifts.extend(process::differences(old, new).into_iter().map(|it| it.of(subject, new)));
    }
    let (old_owners, new_owners) = (by_profile(&before), by_profile(&after));
    let versions = [baseline, current].map(|side| side.effective_version().behaviour());
    for &name in old_owners.keys().merge(new_owners.keys()).dedup() {
        let (old, new) = (old_owners.get(&name).copied(), new_owners.get(&name).copied());
        let differences = match (old, new) {
            (Some(old), Some(new)) => whichever_version(name, old, new, &versions),
            _ => vec![profile::existence(name, old, new, &versions[1])],
        };
        let Some(place) = new.or(old) else { continue };
        let place = partner(&after, place).map_or(place, |index| &after[index]);
        drifts.extend(differences.into_iter().map(|it| it.of(Subject::Profile(name), place)));
    }
    drifts
}

/// How one profile differs from the one that a scheduler without a configuration runs.
pub fn profile_changes(scheduler: &Scheduler, name: Sym, version: &Behaviour) -> Vec<Difference> {
    let written = scheduler.config.as_ref().and_then(|config| config.profile(name));
    let Some(written) = written else { return Vec::new() };
    let expanded = Expanded::new(&Config::default(), written, version);
    profile::differences(written, &Expanded::default_at(version), &expanded, version)
}

/// How a scheduler's own settings differ from those of one without a configuration.
pub fn setting_changes(scheduler: &Scheduler) -> Vec<Difference> {
    let plain = Scheduler { config: Some(Config::default()), ..Scheduler::default() };
    process::differences(&Arc::new(plain), scheduler)
}

fn by_profile(schedulers: &[Arc<Scheduler>]) -> BTreeMap<Sym, &Arc<Scheduler>> {
    schedulers.iter().flat_map(|it| it.profile_names().map(move |name| (name, it))).collect()
}

/// What an upgrade changes in the defaults belongs to the `version` drift, even where one side spells them out.
fn whichever_version(
    name: Sym,
    old: &Scheduler,
    new: &Scheduler,
    [former, present]: &[Behaviour; 2],
) -> Vec<Difference> {
    let mut differences = profile::between(name, old, new, present);
    if former != present {
        let then = profile::between(name, old, new, former);
        differences.retain(|now| then.iter().any(|then| then.field == now.field));
    }
    differences
}

/// Providers apply patch releases unasked, so one counts only if it changes where pods can land.
fn version(baseline: &Cluster, current: &Cluster) -> Option<Drift> {
    let (old, new) = (baseline.version?, current.version?);
    let placing = |version: Version| Behaviour {
        taint_reason_names_taint: false,
        narrowed_nodes_filtered_out: false,
        ..version.behaviour()
    };
    let patched = old.patch.is_some() && new.patch.is_some() && placing(old) != placing(new);
    if old.minor == new.minor && !patched {
        return None;
    }
    let summary = format!("scheduler: version  {old} → {new}");
    let undo = Undo::Scheduler(SchedulerUndo::Version(old));
    Some(Drift {
        before: json!(old),
        after: json!(new),
        modelled: old.modelled() == old && new.modelled() == new,
        ..Drift::new(Subject::Scheduler, Field::Version, summary, undo)
    })
}

impl Difference {
    /// `scheduler` is the current one, in which the fix belongs.
    fn of(self, subject: Subject, scheduler: &Scheduler) -> Drift {
        let is_flag = matches!(self.undo, SchedulerUndo::Flag { .. });
        let place = match scheduler.source {
            _ if is_flag => "fix in the scheduler's command line".to_owned(),
            Source::Eks => "fix with aws eks update-cluster-config".to_owned(),
            Source::Aks => "fix in AKS's SchedulerConfiguration named upstream".to_owned(),
            Source::File if !scheduler.file.is_empty() => format!("fix in {scheduler}"),
            Source::ConfigMap => format!("fix in {scheduler}, and restart the scheduler"),
            _ => "fix in the scheduler's --config file, and restart it".to_owned(),
        };
        let name = match subject {
            Subject::Profile(name) => format!("scheduler {name}"),
            _ => "scheduler".to_owned(),
        };
        let summary = format!("{name}: {}", self.summary);
        Drift {
            before: self.before,
            after: self.after,
            remedy: Remedy {
                advice: self.hint.into_iter().chain([place]).join("; "),
                commands: Vec::new(),
            },
            origin: origin(&scheduler.file).filter(|_| !is_flag),
            modelled: self.modelled,
            ..Drift::new(subject, self.field.as_str().into(), summary, Undo::Scheduler(self.undo))
        }
    }
}

/// From `FILE` or `FILE:LINE`.
fn origin(place: &str) -> Option<Origin> {
    let numbered = place.rsplit_once(':').and_then(|(file, line)| Some((file, line.parse().ok()?)));
    let (file, line) = numbered.map_or((place, None), |(file, line)| (file, Some(line)));
    (!file.is_empty()).then(|| Origin::new(file.into(), line))
}
