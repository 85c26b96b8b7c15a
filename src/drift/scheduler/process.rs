//! Differences in what belongs to a scheduler's process rather than to one of its profiles.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;
use serde_json::{Value, json};

use super::undo::SchedulerUndo;
use super::{Difference, wording};
use crate::drift::objects::leaves;
use crate::drift::words::difference;
use crate::model::scheduler::{Config, Extender, Scheduler, flags};

pub fn differences(old: &Arc<Scheduler>, new: &Scheduler) -> Vec<Difference> {
    let mut found = Vec::new();
    if let (Some(before), Some(after)) = (&old.config, &new.config) {
        found.extend(settings(old, before, after));
        found.extend(extenders(old, before, after));
    }
    // Only a pod shows flags, so a side without one says nothing about them.
    if let (Some(before), Some(after)) = (&old.flags, &new.flags) {
        let (before, after) = (flags::one_by_one(before), flags::one_by_one(after));
        let names = before.keys().merge(after.keys()).dedup();
        let changed = names.filter(|&name| before.get(name) != after.get(name));
        found.extend(changed.map(|name| flag(old, name, &before, &after)));
    }
    found
}

fn settings(old: &Arc<Scheduler>, before: &Config, after: &Config) -> Vec<Difference> {
    let pairs = before.settings().into_iter().zip(after.settings());
    let changed = pairs.filter(|(before, after)| before != after);
    let describe = |((name, before), (_, after)): ((&'static str, Value), (_, Value))| Difference {
        field: name.to_owned(),
        summary: format!("{name}  {before} → {after}"),
        // The others set how fast pods are placed, not where.
        modelled: name != "percentageOfNodesToScore",
        hint: None,
        undo: SchedulerUndo::Setting { scheduler: old.clone(), name },
        before,
        after,
    };
    changed.map(describe).collect()
}

fn extenders(old: &Arc<Scheduler>, before: &Config, after: &Config) -> Vec<Difference> {
    let urls = before.extenders.iter().chain(&after.extenders).map(|it| it.url_prefix).unique();
    let describe = |url| {
        let at = |config: &Config| -> Vec<Extender> {
            config.extenders.iter().filter(|it| it.url_prefix == url).cloned().collect()
        };
        let (was, is) = (at(before), at(after));
        let (before, after) = (shown(&was), shown(&is));
        let summary = match (was.first(), is.first()) {
            (None, Some(new)) => {
                format!("extender {url} added  ({})", wording::extender_in_words(new))
            }
            (_, None) => format!("extender {url} removed"),
            _ => difference(&format!("extender {url}"), &leaves(&before), &leaves(&after)),
        };
        (was != is).then(|| Difference {
            field: format!("extenders/{url}"),
            before,
            after,
            summary,
            modelled: false,
            hint: None,
            undo: SchedulerUndo::Extender { scheduler: old.clone(), url },
        })
    };
    urls.filter_map(describe).collect()
}

/// One address may serve as several extenders, each with its own verbs.
fn shown(extenders: &[Extender]) -> Value {
    match extenders {
        [] => Value::Null,
        [only] => json!(only),
        several => json!(several),
    }
}

fn flag(
    old: &Arc<Scheduler>,
    name: &str,
    before: &BTreeMap<String, String>,
    after: &BTreeMap<String, String>,
) -> Difference {
    let (before, after) = (before.get(name), after.get(name));
    let what =
        flags::gate(name).map_or_else(|| format!("--{name}"), |it| format!("feature gate {it}"));
    let summary = match (before, after) {
        (Some(old), Some(new)) => format!("{what}  {old} → {new}"),
        (Some(old), None) => format!("{what}={old} removed"),
        (None, new) => format!("{what}={} added", new.map_or("", String::as_str)),
    };
    Difference {
        field: format!("flags/{name}"),
        before: json!(before),
        after: json!(after),
        summary,
        modelled: flags::sets_only_the_pace(name),
        hint: after.and_then(|_| flags::complaint(name)),
        undo: SchedulerUndo::Flag {
            scheduler: old.clone(),
            name: name.to_owned(),
            value: before.cloned(),
        },
    }
}
