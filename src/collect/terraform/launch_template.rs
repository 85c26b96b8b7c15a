//! The launch template of an EKS node group. What it says of the machines is taken for the group's own.

use serde_json::{Value, json};

use super::attributes::Edits;
use super::resource::{Action, Resource, at, list, number, text};
use super::{ClusterClues, Plan};
use crate::policy::Attributes;

pub const TYPE: &str = "aws_launch_template";
const BLOCK: &str = "launch_template";
/// In GiB, of a node whose template maps no volume.
const DEFAULT_DISK: u32 = 20;

/// What a group's template does in a plan.
#[derive(Default)]
pub struct Effect {
    /// The group gets another version or another template, and so new nodes.
    pub renews_nodes: bool,
    /// Why that cannot be judged.
    pub gap: Option<String>,
    /// What a new group's template sets, and is not simulated.
    pub unmodelled: Option<String>,
}

/// Writes the template's instance type and disk into `group`, and enters the template's own edit in the plan.
pub fn fold_into(
    group: &mut Resource,
    cluster: &ClusterClues,
    all: &[Resource],
    plan: &mut Plan,
) -> Effect {
    let (old, new) = (named_by(&group.before, all), template_after(group, all));
    let is_edited = |attribute| group.changes(attribute) || group.is_unknown(attribute);
    let is_another = group.changes("launch_template.id") || group.changes("launch_template.name");
    let has_new_version = is_edited("launch_template.version");
    // A template's id and name are each worked out from the other, so only both together say that it is unknown.
    let is_unnamed =
        group.is_unknown("launch_template.id") && group.is_unknown("launch_template.name");
    group.unknown.retain(|path| !path.starts_with(BLOCK));

    let mut effect = Effect::default();
    let exists_throughout = !group.before.is_null() && !group.after.is_null();
    let had_none = at(&group.before, "launch_template.version").is_null();
    if exists_throughout {
        let is_shown = match (old, new) {
            (Some(old), Some(new)) => {
                let differs = new.action != Action::Keep || new.address != old.address;
                differs
                    && is_newest(&group.before, &old.before)
                    && is_newest(&group.after, &new.after)
            }
            (None, Some(_)) => had_none,
            _ => false,
        };
        effect.renews_nodes = is_another || has_new_version || is_unnamed;
        if effect.renews_nodes && !is_shown {
            effect.gap = Some(
                "the plan does not show what its launch template does to its nodes".to_owned(),
            );
        }
    }
    for template in [old, new].into_iter().flatten() {
        plan.used_templates.push(template.address.into());
    }
    let Some(new) = new.filter(|_| !group.after.is_null()) else { return effect };
    let template = old.map_or_else(|| new.clone(), |old| new.since(old));
    let edits = Edits::of(&template, Attributes::of(TYPE), all);
    if group.before.is_null() {
        effect.unmodelled = edits.unmodelled_gap();
    } else {
        plan.add_concern(&template, cluster.clone(), edits.gaps(&template), !edits.is_empty());
    }
    give_machines(group, &template);
    effect
}

fn give_machines(group: &mut Resource, template: &Resource) {
    let sides = [&template.before, &template.after];
    let types = sides.map(|side| text(side, "instance_type").map(|name| json!([name])));
    let mut disks = sides.map(disk_of);
    if disks[0].is_some() && disks[1].is_none() && !template.is_sensitive("block_device_mappings") {
        disks[1] = Some(DEFAULT_DISK);
    }
    group.set("instance_types", types);
    group.set("disk_size", disks.map(|disk| disk.map(Value::from)));
}

/// The largest volume: Bottlerocket keeps its pods on a second one.
fn disk_of(template: &Value) -> Option<u32> {
    let mappings = list(&template["block_device_mappings"]).iter();
    mappings.filter_map(|mapping| number(mapping, "ebs.volume_size")).filter(|size| *size > 0).max()
}

/// The template of the plan that one side of a group names.
fn named_by<'r>(group: &Value, all: &'r [Resource<'r>]) -> Option<&'r Resource<'r>> {
    let key = ["id", "name"].into_iter().find(|key| text(at(group, BLOCK), key).is_some())?;
    let is_named = |template: &&Resource| {
        [&template.before, &template.after]
            .iter()
            .any(|side| text(side, key) == text(at(group, BLOCK), key))
    };
    all.iter().filter(|it| it.kind == TYPE).find(is_named)
}

/// A template that is yet to be made has no id. A module makes one for its group, so it is the one beside the group.
fn template_after<'r>(group: &Resource, all: &'r [Resource<'r>]) -> Option<&'r Resource<'r>> {
    fn module_of<'a>(resource: &Resource<'a>) -> Option<&'a str> {
        resource.address.split(resource.kind).next()
    }
    let named = named_by(&group.after, all).filter(|it| it.action != Action::Delete);
    if named.is_some() || !group.is_unknown("launch_template.id") {
        return named;
    }
    let mut beside = all.iter().filter(|it| {
        it.kind == TYPE && it.action == Action::Create && module_of(it) == module_of(group)
    });
    beside.next().filter(|_| beside.next().is_none())
}

/// Whether the group uses the version that the template's values describe. A plan holds no other.
fn is_newest(group: &Value, template: &Value) -> bool {
    let version = text(group, "launch_template.version").unwrap_or_default();
    let latest = number(template, "latest_version");
    version.starts_with('$') || latest.is_none_or(|latest| version == latest.to_string())
}
