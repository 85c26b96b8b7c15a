//! One profile with multiPoint expanded: the form that drift compares.

use std::collections::BTreeMap;

use crate::model::profile::{Enabled, Plugin, Point};
use crate::model::scheduler::args::{self, Arguments};
use crate::model::scheduler::{Config, Extender, ProfileConfig, Scheduler};
use crate::model::{Behaviour, Sym};

#[derive(Clone, Debug, PartialEq)]
pub struct Expanded {
    /// Every point, with its plugins in the order in which they run.
    pub plugins: BTreeMap<Point, Vec<Enabled>>,
    /// As written, for the plugins that run.
    pub arguments: BTreeMap<Plugin, Arguments>,
    pub percentage_of_nodes_to_score: i32,
    pub extenders: Vec<Extender>,
}

impl Expanded {
    pub fn of(scheduler: &Scheduler, profile: Sym, version: &Behaviour) -> Option<Self> {
        let config = scheduler.config.as_ref()?;
        Some(Self::new(config, config.profile(profile)?, version))
    }

    pub fn default_at(version: &Behaviour) -> Self {
        Self::new(&Config::default(), &ProfileConfig::default(), version)
    }

    pub fn new(config: &Config, profile: &ProfileConfig, version: &Behaviour) -> Self {
        let multi_point = profile.multi_point(version);
        let mut expanded = Self {
            plugins: Point::ALL
                .map(|point| (point, profile.plugins_at(point, &multi_point, version)))
                .into(),
            arguments: BTreeMap::new(),
            percentage_of_nodes_to_score: profile
                .percentage_of_nodes_to_score
                .unwrap_or(config.percentage_of_nodes_to_score),
            extenders: config.extenders.clone(),
        };
        for entry in &profile.plugin_config {
            let plugin = Plugin::named(&entry.name);
            if expanded.runs(plugin) {
                expanded.arguments.insert(plugin, entry.args.clone());
            }
        }
        expanded
    }

    pub fn at(&self, point: Point) -> &[Enabled] {
        self.plugins.get(&point).map_or(&[], Vec::as_slice)
    }

    /// Absent where the plugin does not run; 0 outside `Score`.
    pub fn weight(&self, plugin: Plugin, point: Point) -> Option<i32> {
        self.at(point).iter().find(|enabled| enabled.plugin == plugin).map(|enabled| enabled.weight)
    }

    /// Each plugin once for every point at which it runs.
    pub fn running(&self) -> impl Iterator<Item = Plugin> + '_ {
        self.plugins.values().flatten().map(|enabled| enabled.plugin)
    }

    pub fn runs(&self, plugin: Plugin) -> bool {
        self.running().any(|running| running == plugin)
    }

    pub fn canonical_arguments(&self, plugin: Plugin, version: &Behaviour) -> Arguments {
        args::canonical(plugin, self.arguments.get(&plugin), version)
    }
}
