//! What-if edits to a scheduler, named by the ids of its drifts.

use std::sync::Arc;

use serde_json::{Value, json};

use super::undo::{ProfileEdit, SchedulerUndo};
use crate::admit::profile::Expanded;
use crate::format::{self, closest};
use crate::model::profile::{Plugin, Point};
use crate::model::scheduler::args::Arguments;
use crate::model::scheduler::{Config, Scheduler, default_plugins};
use crate::model::{Behaviour, Cluster, Sym};
use crate::normalize::scheduler::check;

/// Sets `scheduler:FIELD` or `scheduler/PROFILE:FIELD`. No value disables a plugin, removes a profile or an extender,
/// or gives a setting its default.
pub fn edit(
    cluster: &Cluster,
    profile: Option<Sym>,
    field: &str,
    value: Option<&str>,
) -> Result<SchedulerUndo, String> {
    let edit = match profile {
        Some(name) => of_profile(cluster, name, field, value)?,
        None => of_main(cluster, field, value)?,
    };
    if !matches!(edit, SchedulerUndo::RemoveProfile(_)) {
        let mut edited = cluster.clone();
        edit.apply(&mut edited);
        check(&edited.scheduling).map_err(|it| it.first_problem())?;
    }
    Ok(edit)
}

fn of_main(cluster: &Cluster, field: &str, value: Option<&str>) -> Result<SchedulerUndo, String> {
    let main =
        |config| Arc::new(Scheduler { main: true, config: Some(config), ..Scheduler::default() });
    let settings = Config::default().settings().map(|(name, _)| name);
    if let Some(&name) = settings.iter().find(|name| **name == field) {
        let written = value.map(parsed).transpose()?.map_or(json!({}), |it| json!({name: it}));
        let config = serde_json::from_value(written).map_err(|error| error.to_string())?;
        return Ok(SchedulerUndo::Setting { scheduler: main(config), name });
    }
    match (field.split_once('/'), value) {
        (None, Some(version)) if field == "version" => Ok(SchedulerUndo::Version(version.parse()?)),
        (Some(("extenders", url)), None) => {
            let config = cluster.scheduling.main().and_then(|main| main.config.as_ref());
            let known = config.is_some_and(|it| it.extenders.iter().any(|it| it.url_prefix == url));
            let edit =
                SchedulerUndo::Extender { scheduler: main(Config::default()), url: url.into() };
            known.then_some(edit).ok_or_else(|| format!("the scheduler has no extender {url}"))
        }
        _ => Err(format!(
            "the scheduler's version, {} can be set, and extenders/URL unset; plugins belong to a profile, as in scheduler/default-scheduler:score/NodeAffinity",
            settings.join(", ")
        )),
    }
}

fn of_profile(
    cluster: &Cluster,
    name: Sym,
    field: &str,
    value: Option<&str>,
) -> Result<SchedulerUndo, String> {
    let (schedulers, version) =
        (cluster.scheduling.with_defaults(), cluster.effective_version().behaviour());
    let Some(profile) = schedulers.iter().find_map(|it| Expanded::of(it, name, &version)) else {
        let names: Vec<_> =
            schedulers.iter().flat_map(|it| it.profile_names()).map(Sym::as_str).collect();
        return Err(format!("there is no profile {name}; there is {}", names.join(", ")));
    };
    let parts: Vec<_> = field.splitn(3, '/').collect();
    let point = Point::ALL.into_iter().find(|point| point.key() == parts[0]);
    let edit = match (point, &parts[..]) {
        (_, ["exists"]) if value.is_none() => return Ok(SchedulerUndo::RemoveProfile(name)),
        (_, ["percentageOfNodesToScore"]) => ProfileEdit::Percentage(value.map(number).transpose()?),
        (Some(point), [_, plugin]) => toggle(&profile, known(&profile, plugin, &version)?, point, value, version)?,
        (_, ["args", plugin, name]) => argument(&profile, known(&profile, plugin, &version)?, name, value, &version)?,
        _ => return Err("write a field such as score/NodeAffinity, filter/TaintToleration or args/NodeResourcesFit/scoringStrategy".into()),
    };
    Ok(SchedulerUndo::Profile(name, edit))
}

fn known(profile: &Expanded, name: &str, version: &Behaviour) -> Result<Plugin, String> {
    let plugin = Plugin::named(name);
    if plugin.is_in_tree() || profile.runs(plugin) {
        return Ok(plugin);
    }
    let meant = closest(name, default_plugins(version).map(|entry| entry.name.as_str()));
    let hint = meant.map(|meant| format!("; did you mean {meant}?")).unwrap_or_default();
    Err(format!("there is no plugin {name}{hint}"))
}

fn toggle(
    profile: &Expanded,
    plugin: Plugin,
    point: Point,
    value: Option<&str>,
    version: Behaviour,
) -> Result<ProfileEdit, String> {
    let (key, runs) = (point.key(), profile.weight(plugin, point).is_some());
    let weight = match (point, value) {
        (_, None) if !runs => return Err(format!("{plugin} does not run at {key}")),
        (_, None) => None,
        _ if !runs && !plugin.extends(point, &version) => {
            return Err(format!("{plugin} is not a {key} plugin"));
        }
        (Point::Score, Some(text)) => match number(text)? {
            weight @ 1.. => Some(weight),
            _ => return Err("a weight is at least 1; --unset disables the plugin".into()),
        },
        (_, Some("enabled" | "true")) => Some(0),
        _ => return Err("write =enabled; --unset disables the plugin".into()),
    };
    let along = point.preparation().filter(|&it| plugin.extends(it, &version));
    let points = along.into_iter().chain([point]).collect();
    Ok(ProfileEdit::Plugin { plugin, points, weight, order: Vec::new(), version })
}

fn argument(
    profile: &Expanded,
    plugin: Plugin,
    name: &str,
    value: Option<&str>,
    version: &Behaviour,
) -> Result<ProfileEdit, String> {
    let names = profile.canonical_arguments(plugin, version);
    if !names.contains_key(name) {
        let names: Vec<_> = names.keys().map(String::as_str).collect();
        let names = if names.is_empty() { "none".into() } else { names.join(", ") };
        return Err(format!("{plugin} has no argument {name}; it has {names}"));
    }
    let from = match (name, value.map(parsed).transpose()?) {
        (_, None) => json!({}),
        ("scoringStrategy", Some(kind @ Value::String(_))) => json!({name: {"type": kind}}),
        ("defaultConstraints", Some(value)) if value == "System" => json!({}),
        ("defaultConstraints", Some(list)) => json!({name: list, "defaultingType": "List"}),
        (_, Some(value)) => json!({name: value}),
    };
    let from: Arguments = from.as_object().cloned().unwrap_or_default();
    Ok(ProfileEdit::Argument { plugin, name: name.to_owned(), from })
}

fn parsed(text: &str) -> Result<Value, String> {
    format::value(text).map_err(|error| format!("{text:?} is not YAML or JSON: {error}"))
}

fn number(text: &str) -> Result<i32, String> {
    text.parse().map_err(|_| format!("{text:?} is not a whole number"))
}
