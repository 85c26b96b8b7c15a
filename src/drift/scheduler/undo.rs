//! Edits to configurations as written. Each changes one thing that takes effect, and leaves the rest as it was spelled.

use std::sync::Arc;

use crate::model::profile::{Plugin, Point};
use crate::model::scheduler::args::{self, Arguments};
use crate::model::scheduler::{
    Config, MULTI_POINT, PluginConfig, PluginEntry, PluginSet, ProfileConfig, Scheduler,
    Scheduling, flags,
};
use crate::model::{Behaviour, Cluster, Sym, Version, is_default};

/// A `scheduler` here is the one to take the value from; the edit goes to its partner in the world.
#[derive(Clone, Debug)]
pub enum SchedulerUndo {
    Version(Version),
    Setting { scheduler: Arc<Scheduler>, name: &'static str },
    Extender { scheduler: Arc<Scheduler>, url: Sym },
    Flag { scheduler: Arc<Scheduler>, name: String, value: Option<String> },
    AddProfile { scheduler: Arc<Scheduler>, name: Sym },
    RemoveProfile(Sym),
    Profile(Sym, ProfileEdit),
}

#[derive(Clone, Debug)]
pub enum ProfileEdit {
    /// No weight disables it. `order` places it, at a point where that matters.
    Plugin {
        plugin: Plugin,
        points: Vec<Point>,
        weight: Option<i32>,
        order: Vec<Plugin>,
        version: Behaviour,
    },
    Order {
        point: Point,
        order: Vec<Plugin>,
        version: Behaviour,
    },
    QueueSort(Vec<Plugin>),
    Argument {
        plugin: Plugin,
        name: String,
        from: Arguments,
    },
    Percentage(Option<i32>),
}

/// The index of the scheduler that is another version of `other`.
pub fn partner(schedulers: &[Arc<Scheduler>], other: &Scheduler) -> Option<usize> {
    let find = |test: &dyn Fn(&Scheduler) -> bool| {
        schedulers.iter().position(|mine| mine.main == other.main && test(mine))
    };
    find(&|mine| mine.main || mine.shares_a_profile_with(other))
        .or_else(|| find(&|mine| !mine.location.is_empty() && mine.location == other.location))
}

impl SchedulerUndo {
    pub fn apply(&self, world: &mut Cluster) {
        let scheduling = &mut world.scheduling;
        match self {
            Self::Version(version) => world.version = Some(*version),
            Self::Setting { scheduler, name } => {
                copy(scheduling, scheduler, |to, from| to.copy_setting(name, from));
            }
            Self::Extender { scheduler, url } => copy(scheduling, scheduler, |to, from| {
                to.extenders.retain(|it| it.url_prefix != *url);
                to.extenders
                    .extend(from.extenders.iter().filter(|it| it.url_prefix == *url).cloned());
            }),
            Self::Flag { scheduler, name, value } => {
                let Some(index) = partner(&scheduling.schedulers, scheduler) else { return };
                let given =
                    Arc::make_mut(&mut scheduling.schedulers[index]).flags.get_or_insert_default();
                let mut each = flags::one_by_one(given);
                each.remove(name);
                each.extend(value.clone().map(|value| (name.clone(), value)));
                *given = flags::gathered(each);
            }
            Self::AddProfile { scheduler, name } => add_profile(scheduling, scheduler, *name),
            Self::RemoveProfile(name) => {
                if let Some(config) = owner_of(scheduling, *name) {
                    config.profiles.retain(|profile| profile.scheduler_name != *name);
                }
                let is_idle =
                    |it: &Scheduler| it.config.is_some() && it.profile_names().next().is_none();
                scheduling.schedulers.retain(|it| it.main || !is_idle(it));
            }
            Self::Profile(name, edit) => {
                let profiles =
                    owner_of(scheduling, *name).into_iter().flat_map(|it| &mut it.profiles);
                profiles.filter(|it| it.scheduler_name == *name).for_each(|it| edit.apply(it));
            }
        }
    }
}

/// The main scheduler's defaults are written out if they were only assumed, so that there is something to edit.
fn copy(scheduling: &mut Scheduling, from: &Scheduler, edit: impl FnOnce(&mut Config, &Config)) {
    if from.main {
        scheduling.schedulers = scheduling.with_defaults();
    }
    if let Some(index) = partner(&scheduling.schedulers, from)
        && let Some(to) = &mut Arc::make_mut(&mut scheduling.schedulers[index]).config
        && let Some(from) = &from.config
    {
        edit(to, from);
    }
}

fn owner_of(scheduling: &mut Scheduling, profile: Sym) -> Option<&mut Config> {
    let owns = |scheduler: &Arc<Scheduler>| scheduler.profile_names().any(|name| name == profile);
    if !scheduling.schedulers.iter().any(owns) {
        scheduling.schedulers = scheduling.with_defaults();
    }
    Arc::make_mut(scheduling.schedulers.iter_mut().find(|it| owns(it))?).config.as_mut()
}

fn add_profile(scheduling: &mut Scheduling, from: &Scheduler, name: Sym) {
    if !from.main && partner(&scheduling.schedulers, from).is_none() {
        let mut restored = from.clone();
        if let Some(config) = &mut restored.config {
            config.profiles.retain(|profile| profile.scheduler_name == name);
        }
        scheduling.schedulers.push(Arc::new(restored));
    } else {
        copy(scheduling, from, |to, from| {
            to.profiles.retain(|profile| profile.scheduler_name != name);
            to.profiles.extend(from.profile(name).cloned());
            to.profiles.sort_by_key(|profile| profile.scheduler_name);
        });
    }
    scheduling.sort();
}

impl ProfileEdit {
    fn apply(&self, profile: &mut ProfileConfig) {
        match self {
            Self::Plugin { plugin, points, weight, order, version } => {
                for &point in points {
                    let weight = weight.map(|it| if point == Point::Score { it } else { 0 });
                    set_plugin(profile, *plugin, point, weight, version);
                    if point.is_ordered() {
                        arrange(profile, point, order, version);
                    }
                }
            }
            Self::Order { point, order, version } => arrange(profile, *point, order, version),
            Self::QueueSort(plugins)
                if *plugins == [Plugin::PrioritySort] && !disables_sorter(profile) =>
            {
                profile.plugins.remove(Point::QueueSort.key());
            }
            Self::QueueSort(plugins) => run_only(profile, Point::QueueSort, plugins),
            Self::Argument { plugin, name, from } => copy_argument(profile, *plugin, name, from),
            Self::Percentage(percentage) => profile.percentage_of_nodes_to_score = *percentage,
        }
        profile.plugins.retain(|_, set| !is_default(set));
    }
}

fn disables_sorter(profile: &ProfileConfig) -> bool {
    let (set, name) = (profile.set(MULTI_POINT), Plugin::PrioritySort.name());
    set.disables(name) && set.entry(name).is_none()
}

fn set_plugin(
    profile: &mut ProfileConfig,
    plugin: Plugin,
    point: Point,
    weight: Option<i32>,
    version: &Behaviour,
) {
    let name = Sym::from(plugin.name());
    let set = profile.plugins.entry(point.key().to_owned()).or_default();
    set.enabled.retain(|entry| entry.name != name);
    set.disabled.retain(|entry| entry.name != name);
    let running = profile.plugins_at(point, &profile.multi_point(version), version);
    let inherited = running.iter().find(|it| it.plugin == plugin).map(|it| it.weight);
    let set = profile.plugins.entry(point.key().to_owned()).or_default();
    match weight {
        _ if weight == inherited => {}
        Some(weight) => set.enabled.push(PluginEntry { name, weight }),
        None => set.disabled.push(PluginEntry { name, weight: 0 }),
    }
}

/// Puts the plugins that `order` names in that order, in the places that they hold between them.
fn arrange(profile: &mut ProfileConfig, point: Point, order: &[Plugin], version: &Behaviour) {
    let running = profile.plugins_at(point, &profile.multi_point(version), version);
    let running: Vec<_> = running.iter().map(|it| it.plugin).collect();
    let mut in_order = order.iter().filter(|it| running.contains(it));
    let place = |it| if order.contains(it) { *in_order.next().unwrap_or(it) } else { *it };
    let arranged: Vec<_> = running.iter().map(place).collect();
    if arranged != running {
        run_only(profile, point, &arranged);
    }
}

fn run_only(profile: &mut ProfileConfig, point: Point, plugins: &[Plugin]) {
    let entry = |name: &str| PluginEntry { name: name.into(), weight: 0 };
    let enabled = plugins.iter().map(|plugin| entry(plugin.name())).collect();
    profile
        .plugins
        .insert(point.key().to_owned(), PluginSet { enabled, disabled: vec![entry("*")] });
}

fn copy_argument(profile: &mut ProfileConfig, plugin: Plugin, argument: &str, from: &Arguments) {
    let (entries, name) = (&mut profile.plugin_config, Sym::from(plugin.name()));
    let index = entries.iter().position(|entry| entry.name == name);
    let mut entry =
        index.map_or(PluginConfig { name, args: Arguments::new() }, |at| entries.remove(at));
    for key in args::spelled(plugin, argument) {
        entry.args.remove(key);
        entry.args.extend(from.get(key).map(|value| (key.to_owned(), value.clone())));
    }
    entry.args.sort_keys();
    entries.extend((!entry.args.is_empty()).then_some(entry));
    entries.sort_by_key(|entry| entry.name);
}
