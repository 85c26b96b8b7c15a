//! A pool's drift for people: its values, its summary, and how to take it back.

use itertools::Itertools;
use serde_json::{Value, json};

use super::field::{PoolField, Setting};
use super::field_undo::{FieldUndo, Values, find};
use super::order::Side;
use super::variant::{PoolNodes, is_role, zone_of};
use crate::drift::change::NodeEdit;
use crate::drift::words::{self, difference, each, kubectl, label_argument, label_difference};
use crate::kinds::manifest;
use crate::model::{Labels, Node, Pool, Quantity, Sym};
use crate::policy::PoolLabel;

/// The one value of a field, or the list of its values in a mixed pool.
pub fn values(field: PoolField, values: &Values, in_full: bool) -> Value {
    let shown = values.keys().map(|setting| match setting {
        _ if setting.is_absent() => Value::Null,
        Setting::Labels(labels) if in_full => json!(labels),
        Setting::Labels(labels) => json!(zone_of(labels).or(labels.iter().next().map(|it| it.1))),
        Setting::Label(_, value) => json!(value),
        Setting::Amount(_, amount) => json!(amount),
        Setting::Taints(taints) => json!(taints.iter().map(|it| it.to_string()).join(",")),
    });
    match shown.unique().collect_vec() {
        shown if shown.len() == 1 && field != PoolField::Zones => {
            shown.into_iter().collect_vec().remove(0)
        }
        shown if shown == [Value::Null] => Value::Null,
        shown => shown.into(),
    }
}

/// What changed, without the pool's name.
pub fn summary(undo: &FieldUndo) -> String {
    let only = |these: &Values, those: &Values| {
        these.keys().filter(|it| find(those, it).is_none()).cloned().collect_vec()
    };
    let (mut gone, mut new) = (only(&undo.before, &undo.after), only(&undo.after, &undo.before));
    if gone.is_empty() {
        gone = undo.moves.iter().map(|it| it.former.clone()).sorted().dedup().collect();
    }
    if new.is_empty() {
        new = undo.moves.iter().map(|it| it.present.clone()).sorted().dedup().collect();
    }
    let present =
        |settings: &[Setting]| each(settings.iter().filter(|it| !it.is_absent()).map(say));
    match undo.field {
        PoolField::Zones | PoolField::Name => together(undo),
        _ if new.is_empty() && gone.iter().all(Setting::is_absent) => {
            format!("no node is without {} any more", undo.field.to_string().replacen('/', " ", 1))
        }
        PoolField::Label(key) => {
            let listed = |settings| {
                Some(words::some_of(&present(settings))).filter(|_| !present(settings).is_empty())
            };
            label_difference(&key, listed(&gone).as_deref(), listed(&new).as_deref())
        }
        PoolField::Taint(_) => difference("taint", &present(&gone), &present(&new)),
        PoolField::Allocatable(resource) => {
            let listed = |settings: &[Setting]| {
                Some(settings.iter().map(say).join(", ")).filter(|it| !it.is_empty())
            };
            let [gone, new] =
                [&gone, &new].map(|it| listed(it).unwrap_or_else(|| "none".to_owned()));
            format!("allocatable {resource}  {gone} → {new}")
        }
    }
}

/// Zones and names change by value; failing that, one of the labels that repeat them came or went.
fn together(undo: &FieldUndo) -> String {
    let listed = |values: &Values| values.keys().map(say).unique().sorted().join(", ");
    let (before, after) = (listed(&undo.before), listed(&undo.after));
    if before != after {
        return format!("{}  {before} → {after}", undo.field);
    }
    let keys = |values: &Values| {
        let sets = values
            .keys()
            .filter_map(|it| if let Setting::Labels(labels) = it { Some(labels) } else { None });
        let counts = sets.flat_map(Labels::keys).counts();
        each(counts.into_iter().filter(|it| it.1 == values.len()).map(|it| it.0).sorted())
    };
    let what = if undo.field == PoolField::Zones { "zone label" } else { "pool label" };
    difference(what, &keys(&undo.before), &keys(&undo.after))
}

fn say(setting: &Setting) -> String {
    match setting {
        _ if setting.is_absent() => "none".to_owned(),
        Setting::Label(_, value) => value.unwrap_or_default().to_string(),
        Setting::Taints(taints) => taints.iter().join(", "),
        Setting::Amount(_, amount) => rounded(amount.unwrap_or_default()),
        Setting::Labels(labels) => {
            zone_of(labels).or(labels.iter().next().map(|it| it.1)).unwrap_or_default().to_string()
        }
    }
}

/// Kubelets report memory in Ki, which nobody can read at a glance.
pub fn rounded(amount: Quantity) -> String {
    let gibibytes = amount.units() as f64 / f64::from(1 << 30);
    match amount.to_string() {
        exact if exact.len() <= 5 || gibibytes < 0.1 => exact,
        _ if gibibytes < 10.0 => format!("{:.0}Mi", gibibytes * 1024.0),
        _ => format!("{}Gi", format!("{gibibytes:.1}").trim_end_matches(".0")),
    }
}

/// A whole pool, for `exists`: what all its nodes share.
pub fn whole(group: &PoolNodes) -> Value {
    let Some(first) = group.variants.keys().next() else { return Value::Null };
    let all = || group.variants.keys();
    let labels =
        first.labels.iter().filter(|it| all().all(|other| other.labels.get(it.0) == Some(it.1)));
    manifest::object([
        ("nodes", json!(group.size())),
        ("zones", manifest::names(&group.zones().into_iter().flatten().collect_vec())),
        ("labels", manifest::object(labels.map(|(key, value)| (key, json!(value))))),
        ("taints", manifest::names(&each(all().flat_map(|it| &it.taints).unique()))),
    ])
}

/// Where a lasting change to this pool is made.
pub fn place(pool: Pool) -> String {
    PoolLabel::place_of(pool)
        .unwrap_or_else(|| format!("whatever provisions the nodes of pool {}", pool.name))
}

/// The kubectl commands that make these edits: one for each set of nodes that needs the same.
pub fn commands(edits: &[(usize, NodeEdit)], pool: Pool, current: &Side) -> Vec<String> {
    let by_node = edits.iter().into_group_map_by(|(index, _)| current.node(*index).name);
    let arguments = by_node.into_iter().map(|(node, edits)| {
        (edits.into_iter().flat_map(|(_, edit)| arguments(edit)).collect_vec(), node)
    });
    let verb = if matches!(edits, [(_, NodeEdit::Taints { .. }), ..]) { "taint" } else { "label" };
    let commands =
        arguments.into_group_map().into_iter().sorted().filter(|(words, _)| !words.is_empty());
    let commands = commands.map(|(words, nodes)| {
        let targets = targets(nodes, pool, current);
        kubectl(
            each([verb, "nodes"])
                .into_iter()
                .chain(targets)
                .chain(words)
                .chain(each(["--overwrite"])),
        )
    });
    commands.collect()
}

fn arguments(edit: &NodeEdit) -> Vec<String> {
    match edit {
        NodeEdit::Label(key, value) => vec![label_argument(key, value.as_deref())],
        NodeEdit::Taints { remove, add } => {
            // Adding a taint overwrites the one with its key and effect, and kubectl refuses to do both.
            let stale = remove.iter().filter(|old| add.iter().all(|new| new.effect != old.effect));
            stale.map(|old| format!("{}:{:?}-", old.key, old.effect)).chain(each(add)).collect()
        }
        _ => Vec::new(),
    }
}

/// The pool's selector if it picks exactly these nodes, or else their names.
fn targets(mut nodes: Vec<Sym>, pool: Pool, current: &Side) -> Vec<String> {
    nodes.sort();
    let selected = |label: Sym, node: &Node| {
        node.labels.get(label).is_some_and(|value| is_role(label) || value == pool.name)
    };
    let exact = pool.label.filter(|&label| {
        let chosen = current.cluster.nodes.iter().filter(|node| selected(label, node));
        chosen.map(|node| node.name).sorted().eq(nodes.iter().copied())
    });
    match exact {
        Some(label) if is_role(label) => each(["-l", &label]),
        Some(label) => each(["-l", &format!("{label}={}", pool.name)]),
        None => each(nodes),
    }
}

pub fn share(concerned: usize, all: usize) -> String {
    format!("({concerned} of {})", words::nodes(all))
}
