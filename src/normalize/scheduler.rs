//! From the evidence about schedulers to one validated configuration for each.

mod decode;
mod legacy;
mod problems;
mod redact;
mod sides;
mod validate;
mod validate_args;
mod words;

use std::sync::Arc;

pub use problems::Invalid;
use problems::Problems;
pub use sides::share;
use words::Words;

use crate::collect::scheduler::{ConfigFlag, Document, Evidence, Launch};
use crate::model::scheduler::{Config, Scheduler, Scheduling, Source};
use crate::model::{Kind, ObjectId, Version, WorkloadId};

pub fn scheduling(evidence: &Evidence, version: Version) -> Result<Scheduling, Invalid> {
    let mut warnings = Vec::new();
    let mut found = Vec::new();
    for document in &evidence.documents {
        let scheduler = read(document, evidence, version, &mut warnings)?;
        // A log that makes no sense leaves things as they were without it.
        found.extend(Some(scheduler).filter(|it| it.source != Source::Log || it.config.is_some()));
    }
    attach_launches(evidence, &mut found, &mut warnings);
    if evidence.searched {
        let problem = evidence.hindrance.clone().unwrap_or_default();
        found.push(Scheduler { main: true, problem, ..Scheduler::default() });
    }
    // A ConfigMap that no pod mounts says less than a pod that is seen to do without it.
    found.sort_by_key(|scheduler| match scheduler.source {
        Source::ConfigMap if scheduler.flags.is_none() => (Source::HostFile, 1),
        source => (source, 0),
    });
    let schedulers =
        one_for_each_profile(found, &mut warnings)?.into_iter().map(Arc::new).collect();
    let mut scheduling = Scheduling { schedulers, warnings };
    scheduling.sort();
    Ok(scheduling)
}

/// Validates what a snapshot holds, since people edit those.
pub fn check(scheduling: &Scheduling) -> Result<(), Invalid> {
    for (index, scheduler) in scheduling.schedulers.iter().enumerate() {
        let mut problems = Problems::lenient();
        if let Some(config) = &scheduler.config {
            validate::config(config, None, &mut problems);
        }
        let earlier = &scheduling.schedulers[..index];
        if earlier.iter().any(|other| conflict(other, scheduler)) {
            problems.error(
                "",
                "an earlier scheduler is also the main one, or has a profile of the same name",
            );
        }
        problems.finish(&format!("scheduler {} of the snapshot", index + 1))?;
    }
    Ok(())
}

fn read(
    document: &Document,
    evidence: &Evidence,
    version: Version,
    warnings: &mut Vec<String>,
) -> Result<Scheduler, Invalid> {
    let mut scheduler = Scheduler {
        source: document.source,
        location: document.location.clone(),
        file: document.place.clone(),
        ..Scheduler::default()
    };
    // A running scheduler has accepted what it prints, so only what cannot be understood counts against that.
    let mut problems =
        if document.source.is_printed() { Problems::lenient() } else { Problems::default() };
    let config = match &document.body {
        Ok(body) => decode::config(body, version, &mut problems),
        Err(cause) => {
            problems.error("", Words::of_syntax(cause));
            None
        }
    };
    match problems.finish(&scheduler.to_string()) {
        Ok(more) => {
            warnings.extend(more);
            scheduler.config = config;
            scheduler.main = scheduler.has_default_profile();
        }
        Err(invalid)
            if document.dumped || (evidence.searched && document.source != Source::Configz) =>
        {
            scheduler.problem = invalid.first_problem();
            scheduler.main = document.source == Source::Aks;
            warnings.push(invalid.to_string());
        }
        Err(invalid) => return Err(invalid),
    }
    Ok(scheduler)
}

/// Gives each configuration the flags of the process that reads it, and adds the processes whose configuration is missing.
fn attach_launches(evidence: &Evidence, found: &mut Vec<Scheduler>, warnings: &mut Vec<String>) {
    let any_named = evidence.launches.iter().any(Launch::is_named_as_main);
    let mut launches: Vec<_> = evidence.launches.iter().collect();
    // A template says what the pods are becoming. The rest of the key makes the choice independent of input order.
    launches.sort_by_key(|launch| (launch.kind == Kind::Pod, &launch.flags, launch.id));
    for launch in launches {
        let main = launch.is_named_as_main()
            || !any_named
                && launch.is_in_system_namespace()
                && !matches!(launch.config, ConfigFlag::ConfigMap(..));
        let Some(seen) = from_launch(launch, main, evidence) else { continue };
        let same = |known: &&mut Scheduler| match seen.location.is_empty() {
            true => known.source == seen.source && known.config == seen.config,
            false => known.location == seen.location,
        };
        match found.iter_mut().find(same) {
            Some(known) if known.flags.is_none() => {
                (known.flags, known.run_by) = (seen.flags, seen.run_by);
                known.main |= main && (known.config.is_none() || known.source.is_printed());
            }
            Some(known) if known.flags != seen.flags => warnings.push(format!(
                "the scheduler {} has other flags than its peers, as during a rollout; used theirs",
                launch.id
            )),
            None if launch.stock => found.push(seen),
            _ => {}
        }
    }
}

fn from_launch(launch: &Launch, main: bool, evidence: &Evidence) -> Option<Scheduler> {
    let (flags, location) = (Some(launch.flags.clone()), launch.config.location());
    let ObjectId { namespace, name } = launch.id;
    let owner = WorkloadId { namespace, kind: launch.kind.name().into(), name };
    let run_by = (!main && launch.kind != Kind::Pod).then_some(owner);
    let seen = Scheduler { main, flags, location, run_by, ..Scheduler::default() };
    Some(match &launch.config {
        ConfigFlag::ConfigMap(id, _) => {
            let absent = if evidence.searched {
                "it holds no scheduler configuration"
            } else {
                "it is in none of the sources"
            };
            let problem = evidence.withheld.get(id).map_or(absent, String::as_str).to_owned();
            Scheduler { source: Source::ConfigMap, problem, ..seen }
        }
        ConfigFlag::File(_) => Scheduler { source: Source::HostFile, ..seen },
        ConfigFlag::Absent => {
            let mut config = Config::of_default_profile();
            match launch.flags.get("scheduler-name") {
                Some(name) => config.profiles[0].scheduler_name = name.as_str().into(),
                None if !main => return None,
                None => {}
            }
            let scheduler =
                Scheduler { source: Source::NoConfigFlag, config: Some(config), ..seen };
            Scheduler { main: scheduler.has_default_profile(), ..scheduler }
        }
    })
}

fn conflict(a: &Scheduler, b: &Scheduler) -> bool {
    a.main && b.main || a.shares_a_profile_with(b)
}

/// Of several accounts of one scheduler, keeps the first, which is the most trustworthy.
fn one_for_each_profile(
    found: Vec<Scheduler>,
    warnings: &mut Vec<String>,
) -> Result<Vec<Scheduler>, Invalid> {
    let mut kept: Vec<Scheduler> = Vec::new();
    for scheduler in found {
        let Some(index) = kept.iter().position(|first| conflict(first, &scheduler)) else {
            kept.push(scheduler);
            continue;
        };
        let first = &mut kept[index];
        let both_written = [&*first, &scheduler]
            .iter()
            .all(|each| matches!(each.source, Source::File | Source::ConfigMap));
        if both_written && scheduler.config.is_some() && first.config != scheduler.config {
            if first.source == scheduler.source && first.flags.is_none() {
                return Err(Invalid::rivals(first, &scheduler));
            }
            warnings.push(format!(
                "{first} and {scheduler} configure the same scheduler; used the first"
            ));
        }
        first.flags = first.flags.take().or(scheduler.flags);
    }
    Ok(kept)
}
