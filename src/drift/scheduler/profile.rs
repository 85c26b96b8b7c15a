//! Differences between two versions of one profile, after defaults and multiPoint.

use std::sync::Arc;

use itertools::Itertools;
use serde_json::{Value, json};

use super::undo::{ProfileEdit, SchedulerUndo};
use super::{Difference, wording};
use crate::admit::profile::Expanded;
use crate::drift::words::difference;
use crate::model::profile::{Plugin, Point};
use crate::model::scheduler::{Config, MULTI_POINT, ProfileConfig, Scheduler};
use crate::model::{Behaviour, Sym};

pub fn between(
    name: Sym,
    old: &Scheduler,
    new: &Scheduler,
    version: &Behaviour,
) -> Vec<Difference> {
    let (Some((old_config, was)), Some((new_config, is))) =
        (written(old, name), written(new, name))
    else {
        return Vec::new();
    };
    let before = Expanded::new(old_config, was, version);
    let mut found = differences(is, &before, &Expanded::new(new_config, is, version), version);
    let (before, after) = (own_percentage(old_config, was), own_percentage(new_config, is));
    if before != after {
        let words = |own: Option<i32>| own.map_or("the scheduler's".into(), |it| it.to_string());
        found.push(Difference {
            field: "percentageOfNodesToScore".to_owned(),
            before: json!(before),
            after: json!(after),
            summary: format!("percentageOfNodesToScore  {} → {}", words(before), words(after)),
            modelled: false,
            hint: None,
            undo: SchedulerUndo::Profile(name, ProfileEdit::Percentage(before)),
        });
    }
    found
}

fn written(scheduler: &Scheduler, name: Sym) -> Option<(&Config, &ProfileConfig)> {
    let config = scheduler.config.as_ref()?;
    Some((config, config.profile(name)?))
}

fn own_percentage(config: &Config, profile: &ProfileConfig) -> Option<i32> {
    profile.percentage_of_nodes_to_score.filter(|own| *own != config.percentage_of_nodes_to_score)
}

/// A profile that came or went. Its value is how it differs from the default profile.
pub fn existence(
    name: Sym,
    old: Option<&Arc<Scheduler>>,
    new: Option<&Arc<Scheduler>>,
    version: &Behaviour,
) -> Difference {
    let changes = |owner: &Arc<Scheduler>| super::profile_changes(owner, name, version);
    let shown =
        |owner| changes(owner).into_iter().map(|it| (it.field, it.after)).collect::<Value>();
    Difference {
        field: "exists".to_owned(),
        before: old.map_or(Value::Null, shown),
        after: new.map_or(Value::Null, shown),
        summary: if new.is_some() { "profile added" } else { "profile removed" }.to_owned(),
        modelled: new.into_iter().flat_map(changes).all(|change| change.modelled),
        hint: None,
        undo: match old {
            Some(scheduler) => SchedulerUndo::AddProfile { name, scheduler: scheduler.clone() },
            None => SchedulerUndo::RemoveProfile(name),
        },
    }
}

/// In plugins and their arguments. `written` is what `new` was expanded from.
pub fn differences(
    written: &ProfileConfig,
    old: &Expanded,
    new: &Expanded,
    version: &Behaviour,
) -> Vec<Difference> {
    let pair = Pair { written, old, new, version };
    let mut found = Vec::new();
    for point in Point::ALL {
        found.extend(pair.order(point));
        if point != Point::QueueSort {
            let plugins = old.at(point).iter().chain(new.at(point)).map(|it| it.plugin).unique();
            found.extend(plugins.filter_map(|plugin| pair.plugin(plugin, point)));
        }
    }
    let configured = old.arguments.keys().merge(new.arguments.keys()).dedup();
    found.extend(configured.flat_map(|&plugin| pair.arguments(plugin)));
    found
}

struct Pair<'a> {
    written: &'a ProfileConfig,
    old: &'a Expanded,
    new: &'a Expanded,
    version: &'a Behaviour,
}

impl Pair<'_> {
    /// A Filter and its PreFilter that came or went together are one change, as are a Score and its PreScore.
    fn plugin(&self, plugin: Plugin, point: Point) -> Option<Difference> {
        let weights = |point| (self.old.weight(plugin, point), self.new.weight(plugin, point));
        let presence = |point| (weights(point).0.is_some(), weights(point).1.is_some());
        let (before, after) = weights(point);
        let served = Point::ALL.into_iter().find(|main| main.preparation() == Some(point));
        if before == after || served.is_some_and(|main| presence(main) == presence(point)) {
            return None;
        }
        let is_toggled = before.is_some() != after.is_some();
        let along = point.preparation().filter(|&it| is_toggled && presence(it) == presence(point));
        let shown = |weight: Option<i32>| match point {
            Point::Score => json!(weight),
            _ => json!(weight.map(|_| "enabled")),
        };
        let key = point.key();
        Some(Difference {
            field: format!("{key}/{plugin}"),
            before: shown(before),
            after: shown(after),
            summary: match (before, after) {
                (Some(old), Some(new)) => format!("{plugin} score weight  {old} → {new}"),
                (_, None) => format!("{plugin} disabled at {key}"),
                (_, Some(0)) => format!("{plugin} enabled at {key}"),
                (_, Some(new)) => format!("{plugin} enabled at {key} with weight {new}"),
            },
            modelled: is_simulated(plugin)
                && match served {
                    // Run without its preparation, a plugin fails in ways of its own.
                    Some(main) => presence(main) == (false, false),
                    None => DECIDING_POINTS.contains(&point),
                },
            hint: before.filter(|_| after == Some(1)).and_then(|old| self.lost_weight(plugin, old)),
            undo: self.undo(ProfileEdit::Plugin {
                plugin,
                points: along.into_iter().chain([point]).collect(),
                weight: before,
                order: self.old.at(point).iter().map(|it| it.plugin).collect(),
                version: *self.version,
            }),
        })
    }

    /// Naming a default plugin replaces its entry, weight and all, which few expect.
    fn lost_weight(&self, plugin: Plugin, former: i32) -> Option<String> {
        let entry_under = |key| Some((key, self.written.set(key).entry(plugin.name())?));
        let (key, entry) = entry_under(Point::Score.key()).or_else(|| entry_under(MULTI_POINT))?;
        (entry.weight == 0).then(|| {
            format!(
                "it is listed under {key} without a weight, which means 1: write weight: {former}"
            )
        })
    }

    /// The one queue sort plugin, and the order at the points where the first plugin to succeed ends the turn.
    fn order(&self, point: Point) -> Option<Difference> {
        let listed = |side: &Expanded, other: &Expanded| {
            let plugins = side.at(point).iter().map(|it| it.plugin);
            plugins
                .filter(|&it| point == Point::QueueSort || other.weight(it, point).is_some())
                .collect_vec()
        };
        let (before, after) = (listed(self.old, self.new), listed(self.new, self.old));
        let (field, edit) = match point {
            _ if before == after => return None,
            Point::QueueSort => (point.key().to_owned(), ProfileEdit::QueueSort(before.clone())),
            _ if point.is_ordered() => (
                format!("order/{}", point.key()),
                ProfileEdit::Order { point, order: before.clone(), version: *self.version },
            ),
            _ => return None,
        };
        let names = |plugins: &[Plugin]| plugins.iter().map(|it| it.name()).collect_vec();
        let words = |plugins: &[Plugin]| {
            if plugins.is_empty() { "none".into() } else { plugins.iter().join(", ") }
        };
        Some(Difference {
            summary: format!(
                "{}  {} → {}",
                field.replace('/', " at "),
                words(&before),
                words(&after)
            ),
            field,
            before: json!(names(&before)),
            after: json!(names(&after)),
            modelled: false,
            hint: None,
            undo: self.undo(edit),
        })
    }

    /// A plugin that does not run has its default arguments, so that enabling it and tuning it are two changes.
    fn arguments(&self, plugin: Plugin) -> Vec<Difference> {
        let [before, after] =
            [self.old, self.new].map(|it| it.canonical_arguments(plugin, self.version));
        let describe = |name: &String| {
            let [before, after] =
                [&before, &after].map(|it| it.get(name).cloned().unwrap_or_default());
            let [was, is] =
                [&before, &after].map(|it| wording::parts_of_argument(plugin, name, it));
            (before != after).then(|| Difference {
                field: format!("args/{plugin}/{name}"),
                before,
                after,
                summary: difference(&format!("{plugin} {name}"), &was, &is),
                modelled: is_simulated(plugin),
                hint: None,
                undo: self.undo(ProfileEdit::Argument {
                    plugin,
                    name: name.clone(),
                    from: self.old.arguments.get(&plugin).cloned().unwrap_or_default(),
                }),
            })
        };
        before.keys().chain(after.keys()).unique().filter_map(describe).collect()
    }

    fn undo(&self, edit: ProfileEdit) -> SchedulerUndo {
        SchedulerUndo::Profile(self.written.scheduler_name, edit)
    }
}

const DECIDING_POINTS: [Point; 4] =
    [Point::PreEnqueue, Point::Filter, Point::PostFilter, Point::Score];

fn is_simulated(plugin: Plugin) -> bool {
    !matches!(
        plugin,
        Plugin::OutOfTree(_) | Plugin::DynamicResources | Plugin::NodeDeclaredFeatures
    )
}
