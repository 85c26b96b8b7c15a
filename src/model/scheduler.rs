//! The schedulers of a cluster, as they were configured, and where that knowledge came from.

pub mod args;
mod config;
pub mod flags;
mod plugins;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use config::*;
pub use plugins::*;

use super::{Caveat, Sym, Version, WorkloadId, is_default};

/// Every scheduler that was found, with its configuration as written and where that came from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Scheduling {
    /// The main one first. No two have a profile of one name.
    pub schedulers: Vec<Arc<Scheduler>>,
    /// What whoever supplied the configuration should hear about it.
    #[serde(skip)]
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Scheduler {
    /// The control plane's own, as against a second scheduler that runs beside it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub main: bool,
    pub source: Source,
    /// The ConfigMap and key, or the path on the host, that the source stands for.
    #[serde(default, skip_serializing_if = "is_default")]
    pub location: String,
    /// Why a configuration that exists could not be used.
    #[serde(default, skip_serializing_if = "is_default")]
    pub problem: String,
    /// The flags that bear on scheduling. Absent when no pod showed them.
    #[serde(default, skip_serializing_if = "is_default")]
    pub flags: Option<BTreeMap<String, String>>,
    /// Absent when it could not be read.
    #[serde(default, skip_serializing_if = "is_default")]
    pub config: Option<Config>,
    /// The workload that runs a second scheduler, if that was read.
    #[serde(default, skip_serializing_if = "is_default")]
    pub run_by: Option<WorkloadId>,
    /// The local file that it was read from. A path means nothing on another machine, so it is not stored.
    #[serde(skip)]
    pub file: String,
}

/// Where a configuration came from, the most trustworthy first.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum Source {
    /// The scheduler's own `/configz` page.
    Configz,
    /// A KubeSchedulerConfiguration given as a file.
    File,
    /// What the scheduler logged when it started.
    Log,
    ConfigMap,
    /// AKS's SchedulerConfiguration resource.
    Aks,
    /// The output of `aws eks describe-cluster`.
    Eks,
    /// The scheduler's pod has no `--config`, so it runs the defaults.
    NoConfigFlag,
    /// A file on a node or in an image, which the API does not show.
    HostFile,
    /// The cluster was searched and shows no scheduler, as with a managed control plane.
    #[default]
    Hidden,
}

impl Source {
    /// Whether a running scheduler printed it.
    pub fn is_printed(self) -> bool {
        matches!(self, Self::Configz | Self::Log)
    }
}

impl Scheduling {
    pub fn main(&self) -> Option<&Arc<Scheduler>> {
        self.schedulers.iter().find(|scheduler| scheduler.main)
    }

    /// Whether any configuration at all was found.
    pub fn is_known(&self) -> bool {
        self.schedulers.iter().any(|scheduler| scheduler.config.is_some())
    }

    /// All of them, the main one first, with the defaults standing in if it has no configuration.
    pub fn with_defaults(&self) -> Vec<Arc<Scheduler>> {
        let main = match self.main() {
            Some(main) if main.config.is_some() => main.clone(),
            unread => {
                let unread = unread.map(|main| Scheduler::clone(main)).unwrap_or_default();
                let config = Some(Config::of_default_profile());
                Arc::new(Scheduler { main: true, config, ..unread })
            }
        };
        let others = self.schedulers.iter().filter(|scheduler| !scheduler.main).cloned();
        [main].into_iter().chain(others).collect()
    }

    /// The index of the scheduler here that stands for `other`.
    pub fn counterpart(&self, other: &Scheduler) -> Option<usize> {
        let find = |test: &dyn Fn(&Scheduler) -> bool| self.schedulers.iter().position(|s| test(s));
        find(&|mine| mine.shares_a_profile_with(other))
            .or_else(|| find(&|mine| mine.main && other.main))
            .or_else(|| find(&|mine| !mine.location.is_empty() && mine.location == other.location))
    }

    /// Lets a later source replace what it knows, and keeps the rest.
    pub fn overlay(&mut self, later: Self) {
        for scheduler in later.schedulers {
            let mut merged = Arc::unwrap_or_clone(scheduler);
            if let Some(index) = self.counterpart(&merged) {
                let earlier = Arc::unwrap_or_clone(self.schedulers.remove(index));
                let flags = merged.flags.take().or_else(|| earlier.flags.clone());
                let main = earlier.main || merged.has_default_profile();
                if merged.config.is_none() && earlier.config.is_some() {
                    merged = earlier;
                }
                merged = Scheduler { main, flags, ..merged };
            }
            self.schedulers.retain(|other| {
                !(other.shares_a_profile_with(&merged) || other.main && merged.main)
            });
            self.schedulers.push(Arc::new(merged));
        }
        self.warnings.extend(later.warnings);
        self.sort();
    }

    pub fn sort(&mut self) {
        self.schedulers.sort_by_cached_key(|scheduler| {
            (!scheduler.main, scheduler.profile_names().min(), scheduler.location.clone())
        });
    }

    /// What had to be assumed about the schedulers, and how to do better.
    pub fn caveats(&self, version: Version) -> Vec<Caveat> {
        let mut caveats = Vec::new();
        if self.main().is_none_or(|main| main.is_unread()) {
            let (why, advice) = match self.main() {
                Some(main) => (format!("could not be read ({})", main.obstacle()), main.advice()),
                None => ("is in none of the sources".to_owned(), Scheduler::default().advice()),
            };
            let minor = Version { patch: None, ..version };
            caveats.push(Caveat::new(
                "assumed-config",
                format!(
                    "the scheduler's configuration {why}; assumed the defaults of {minor}; {advice}"
                ),
            ));
        }
        for second in self.schedulers.iter().filter(|s| !s.main && s.config.is_none()) {
            let (why, advice) = (second.obstacle(), second.advice());
            caveats.push(Caveat::new(
                "unreadable-config",
                format!("a second scheduler's configuration could not be read ({why}); {advice}"),
            ));
        }
        let flags = self.schedulers.iter().filter_map(|scheduler| scheduler.flags.as_ref());
        caveats.extend(flags.flat_map(flags::not_modelled).map(|setting| {
            let message = format!(
                "a scheduler runs with {setting}; simulated it as {version} runs by default"
            );
            Caveat::new("scheduler-flags", message)
        }));
        caveats
    }
}

impl Scheduler {
    /// Whether its configuration is unknown. It may still hold one: the defaults, assumed and then edited.
    pub fn is_unread(&self) -> bool {
        self.config.is_none()
            || !self.problem.is_empty()
            || matches!(self.source, Source::HostFile | Source::Hidden)
    }

    pub fn profile_names(&self) -> impl Iterator<Item = Sym> + '_ {
        self.config.iter().flat_map(|config| &config.profiles).map(|profile| profile.scheduler_name)
    }

    pub fn has_default_profile(&self) -> bool {
        self.profile_names().any(|name| name == *super::well_known::DEFAULT_SCHEDULER)
    }

    pub fn shares_a_profile_with(&self, other: &Self) -> bool {
        self.profile_names().any(|name| other.profile_names().any(|theirs| theirs == name))
    }

    /// Why there is no configuration.
    pub fn obstacle(&self) -> String {
        match self.source {
            Source::HostFile => format!("it is the file {} on the scheduler's host", self.location),
            Source::Hidden if self.problem.is_empty() => {
                "the cluster shows no scheduler pod".to_owned()
            }
            Source::Hidden => self.problem.clone(),
            _ => format!("{self}: {}", self.problem),
        }
    }

    /// How to get the configuration when there is none.
    pub fn advice(&self) -> &'static str {
        match self.source {
            Source::HostFile => {
                "pass a copy with --scheduler-config, or ask the scheduler with --configz pod/NAME"
            }
            Source::ConfigMap => {
                "add that ConfigMap to what is read, or pass its file with --scheduler-config"
            }
            _ => "if it was changed, pass it with --scheduler-config",
        }
    }
}

/// Where the configuration came from, as a noun phrase.
impl fmt::Display for Scheduler {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.source {
            Source::File if !self.file.is_empty() => return f.write_str(&self.file),
            Source::File => f.write_str("a configuration file"),
            Source::Configz => f.write_str("the scheduler's /configz"),
            Source::Log => f.write_str("the scheduler's start-up log"),
            Source::ConfigMap => write!(f, "ConfigMap {}", self.location),
            Source::Aks => f.write_str("AKS's SchedulerConfiguration"),
            Source::Eks => f.write_str("the EKS cluster's kubeSchedulerConfig"),
            Source::NoConfigFlag => f.write_str("the scheduler's pod, which has no --config"),
            Source::HostFile => write!(f, "{} on the scheduler's host", self.location),
            Source::Hidden => f.write_str("the defaults"),
        }?;
        if self.file.is_empty() { Ok(()) } else { write!(f, " in {}", self.file) }
    }
}
