//! Refuses what kube-scheduler would refuse at start-up, except plugins that a custom build could have.

use super::problems::Problems;
use super::words::{Words, say};
use super::{legacy, validate_args};
use crate::format::{closest, is_name};
use crate::model::profile::{Plugin, Point};
use crate::model::scheduler::{
    Config, Extender, MULTI_POINT, PluginEntry, ProfileConfig, default_plugins,
};
use crate::model::{Behaviour, Version};

/// They place a group of pods as one, which only a feature gate switches on.
const POD_GROUP_POINTS: [&str; 3] = ["placementGenerate", "placementScore", "podGroupPostFilter"];

/// Without a version, only what holds in all of them is checked.
pub fn config(config: &Config, version: Option<Version>, problems: &mut Problems) {
    problems.within("parallelism", config.parallelism.unwrap_or(1), 1..=i64::MAX);
    problems.within("percentageOfNodesToScore", config.percentage_of_nodes_to_score, 0..=100);
    let (initial, longest) = config.backoff_seconds();
    problems.within("podInitialBackoffSeconds", initial, 1..=i64::MAX);
    let message = "must be at least podInitialBackoffSeconds";
    problems.require(longest >= initial, "podMaxBackoffSeconds", message);
    problems.require(!config.profiles.is_empty(), "profiles", "at least one is required");
    for (index, each) in config.profiles.iter().enumerate() {
        let (path, name) = (format!("profiles[{index}]"), each.scheduler_name);
        let at_name = format!("{path}.schedulerName");
        problems.require(!name.is_empty(), &at_name, "required when there are several profiles");
        if let Some(earlier) = config.profiles[..index]
            .iter()
            .position(|other| other.scheduler_name == name && !name.is_empty())
        {
            problems.error(&at_name, say!("already the name of profiles[{}]", earlier));
        }
        let same_queue =
            each.set_at(Point::QueueSort) == config.profiles[0].set_at(Point::QueueSort);
        problems.require(
            same_queue,
            &format!("{path}.plugins.queueSort"),
            "must be the same in all profiles, which share one queue",
        );
        profile(each, &path, version, problems);
    }
    extenders(&config.extenders, problems);
}

fn profile(profile: &ProfileConfig, path: &str, version: Option<Version>, problems: &mut Problems) {
    let percentage = profile.percentage_of_nodes_to_score.unwrap_or(0);
    problems.within(&format!("{path}.percentageOfNodesToScore"), percentage, 0..=100);
    let behaviour = version.unwrap_or(Version::NEWEST_MODELLED).behaviour();
    for (key, set) in &profile.plugins {
        let path = format!("{path}.plugins.{}", if is_name(key) { key } else { "?" });
        let point = Point::ALL.into_iter().find(|point| point.key() == key);
        // A /configz lists them empty, and does not say which version it is from.
        let is_empty = set.enabled.is_empty() && set.disabled.is_empty();
        if POD_GROUP_POINTS.contains(&key.as_str()) && (behaviour.pod_group_points || is_empty) {
            continue;
        }
        if point.is_none() && key != MULTI_POINT {
            let meant = closest(key, Point::ALL.map(Point::key).into_iter().chain([MULTI_POINT]));
            let hint = meant.map_or("".into(), |meant| say!("; did you mean {}?", meant));
            problems.dated(&path, say!("unknown extension point{}", hint));
            continue;
        }
        for (index, &entry) in set.enabled.iter().enumerate() {
            let path = format!("{path}.enabled[{index}]");
            let repeated = set.enabled[..index].iter().any(|other| other.name == entry.name);
            problems.require(!repeated, &path, say!("{} is listed twice", entry.plugin()));
            enabled(entry, point, &path, &behaviour, problems);
        }
        for (index, entry) in set.disabled.iter().enumerate() {
            if let Some(meant) = misspelled(entry.plugin()) {
                let advice = say!(
                    "no built-in plugin has this name, so it disables nothing; did you mean {}?",
                    meant
                );
                problems.warn(&format!("{path}.disabled[{index}]"), advice);
            }
        }
    }
    essentials(profile, &format!("{path}.plugins"), &behaviour, problems);
    for (index, entry) in profile.plugin_config.iter().enumerate() {
        let path = format!("{path}.pluginConfig[{index}]");
        let repeated = profile.plugin_config[..index].iter().any(|other| other.name == entry.name);
        let plugin = Plugin::named(&entry.name);
        problems.require(!repeated, &path, say!("{} is configured twice", plugin));
        if let Some(meant) = misspelled(plugin) {
            problems.warn(&path, say!("no built-in plugin has this name; did you mean {}?", meant));
        }
        validate_args::arguments(entry, &format!("{path}.args"), version, problems);
    }
}

fn enabled(
    entry: PluginEntry,
    point: Option<Point>,
    path: &str,
    version: &Behaviour,
    problems: &mut Problems,
) {
    let (plugin, name) = (entry.plugin(), entry.name);
    if name.is_empty() || name == "*" {
        problems.error(path, "needs the name of one plugin");
    } else if let Some(successor) = legacy::successor(&name) {
        problems.dated(
            path,
            say!("the plugin {} no longer exists; its successor is {}", name.as_str(), successor),
        );
    } else if let Some(meant) = misspelled(plugin) {
        problems.warn(path, say!("took this for an out-of-tree plugin; did you mean {}?", meant));
    } else if !Point::ALL.iter().any(|&point| plugin.extends(point, version)) {
        problems.dated(path, say!(
            "{} was removed in Kubernetes 1.31, and NodeVolumeLimits does its work; for an older cluster, pass --kubernetes-version",
            plugin
        ));
    } else if let Some(point) =
        point.filter(|&point| plugin.is_in_tree() && !plugin.extends(point, version))
    {
        let its_own = Point::ALL
            .iter()
            .filter(|&&point| plugin.extends(point, version))
            .map(|point| point.key());
        let its_own = Words::join(its_own, ", ");
        problems
            .dated(path, say!("{} is not a {} plugin; it has {}", plugin, point.key(), its_own));
    }
}

fn misspelled(plugin: Plugin) -> Option<&'static str> {
    let Plugin::OutOfTree(name) = plugin else { return None };
    closest(
        &name,
        default_plugins(&Version::NEWEST_MODELLED.behaviour()).map(|entry| entry.name.as_str()),
    )
}

/// A scheduler needs one order for its queue, and a way to bind.
fn essentials(profile: &ProfileConfig, path: &str, version: &Behaviour, problems: &mut Problems) {
    let multi_point = profile.multi_point(version);
    // An out-of-tree plugin under multiPoint may be either.
    let unknown = multi_point.iter().any(|entry| !entry.plugin().is_in_tree());
    let sorters = profile.plugins_at(Point::QueueSort, &multi_point, version);
    if sorters.len() > 1 || sorters.is_empty() && !unknown {
        let names = Words::join(sorters.iter().map(|enabled| enabled.plugin), " and ");
        let found = if sorters.is_empty() { "none".into() } else { names };
        problems.error(
            &format!("{path}.queueSort"),
            say!("needs exactly one queue sort plugin, such as PrioritySort, and has {}", found),
        );
    }
    let can_bind = unknown || !profile.plugins_at(Point::Bind, &multi_point, version).is_empty();
    problems.require(
        can_bind,
        &format!("{path}.bind"),
        "needs a bind plugin, such as DefaultBinder",
    );
}

fn extenders(extenders: &[Extender], problems: &mut Problems) {
    let mut managed = Vec::new();
    for (index, extender) in extenders.iter().enumerate() {
        if !extender.prioritize_verb.is_empty() {
            problems.within(&format!("extenders[{index}].weight"), extender.weight, 1..=i64::MAX);
        }
        for (position, resource) in extender.managed_resources.iter().enumerate() {
            let (path, name) =
                (format!("extenders[{index}].managedResources[{position}].name"), resource.name);
            let is_extended = validate_args::is_qualified_name(&name)
                && name.contains('/')
                && !name.contains("kubernetes.io/");
            problems.require(
                is_extended,
                &path,
                "must be an extended resource, such as example.com/gpu",
            );
            problems.require(!managed.contains(&name), &path, "this resource is managed twice");
            managed.push(name);
        }
    }
    let binders = extenders.iter().filter(|extender| !extender.bind_verb.is_empty()).count();
    problems.require(
        binders <= 1,
        "extenders",
        say!("only one may have a bindVerb, and {} do", binders),
    );
}
