//! Renders what a change reaches, and accounts for what could not be rendered: that fails the
//! change exactly when one of its inputs was edited.

use std::collections::BTreeSet;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::checkout::{Checkout, Checkouts};
use super::side::{Side, Step};
use super::unit::Unit;
use super::{Renderer, path};
use crate::model::{NotJudged, Stakes};

/// Both sides, and what is not judged of them.
pub struct Pair<'a> {
    pub checkouts: &'a Checkouts,
    pub previous: Side,
    pub change: Side,
    pub not_judged: Vec<NotJudged>,
}

impl Pair<'_> {
    /// Afterwards the sides hold the units that are for this cluster, and that could be rendered on both.
    pub fn render_edited(&mut self, edited_files: &[String], renderer: &Renderer) {
        let (before, after) = (digests(&self.previous), digests(&self.change));
        let is_edited = |unit: &Unit| before.contains(&unit.digest) != after.contains(&unit.digest);
        let unread = self.unread_edits(edited_files);
        let destinations = Destinations::of(self, renderer);
        let is_wanted = |unit: &Unit| is_edited(unit) && destinations.may_be_here(unit);
        let (previous, change) = (&mut self.previous, &mut self.change);
        rayon::join(
            || previous.finish(renderer, &is_wanted),
            || change.finish(renderer, &is_wanted),
        );
        self.keep_to_this_cluster(&destinations, &is_edited, renderer);
        self.tell_edited_unknowns();
        self.tell_moved_submodules();
        self.tell_failures(&is_edited, unread.first());
    }

    /// The edited files of manifests or values that no unit reads.
    fn unread_edits(&self, edited_files: &[String]) -> Vec<String> {
        let units = self.previous.units().chain(self.change.units());
        let read: FxHashSet<_> =
            units.flat_map(|it| &it.inputs.files).map(|it| it.as_str()).collect();
        let is_hidden = |file: &str| file.split('/').any(|name| name.starts_with('.'));
        let mut files = edited_files.to_vec();
        files.retain(|file| {
            let may_be_input =
                path::is_data(file) || path::has_ending(file, &["tpl", "tgz", "env"]);
            may_be_input && !is_hidden(file) && !read.contains(file.as_str())
        });
        files
    }

    fn keep_to_this_cluster(
        &mut self,
        destinations: &Destinations,
        is_edited: &dyn Fn(&Unit) -> bool,
        renderer: &Renderer,
    ) {
        let steps = || self.change.steps.iter().chain(&self.previous.steps);
        let has_workload_here =
            |step: &&Step| step.manifests().any(|it| renderer.cluster.runs(it.id()));
        let seen_here =
            steps().filter(|it| destinations.may_be_here(&it.unit)).filter(has_workload_here);
        let seen_here: FxHashSet<_> = seen_here.map(|step| step.unit.name.clone()).collect();
        let is_here = |unit: &Unit| {
            destinations.is_here(unit)
                || (destinations.chosen.is_some() && seen_here.contains(&unit.name))
        };
        let elsewhere = self.change.units().filter(|unit| !is_here(unit) && is_edited(unit));
        for unit in elsewhere.filter(|unit| !unit.inputs.may_sync).unique_by(|unit| &unit.name) {
            let cluster = unit.target.destination.as_deref().unwrap_or("in-cluster");
            let (which, stakes) = match destinations.chosen {
                Some(_) => ("which is taken for another cluster", Stakes::Irrelevant),
                None => ("and nothing says whether that is this cluster", Stakes::Written),
            };
            let why = format!("it is deployed to {cluster}, {which}; --destination names this one");
            self.not_judged.push(about(unit, why, stakes, &self.checkouts.change));
        }
        for side in [&mut self.previous, &mut self.change] {
            side.steps.retain(|step| {
                is_here(&step.unit) || (step.unit.inputs.may_sync && step.failure().is_some())
            });
        }
    }

    fn tell_edited_unknowns(&mut self) {
        let before = self.previous.units().into_group_map_by(|unit| &unit.name);
        let after = self.change.units().into_group_map_by(|unit| &unit.name);
        for unit in self.change.units().unique_by(|unit| &unit.name) {
            let Some(earlier) = before.get(&unit.name) else { continue };
            let [old, new] = [earlier, &after[&unit.name]]
                .map(|units| units.iter().flat_map(|it| &it.inputs.unknowns).collect_vec());
            // A source that is only added or dropped is judged by what it renders.
            let dropped = old.iter().find(|it| !new.contains(it));
            let added = new.iter().find(|it| !old.contains(it));
            let edited = match (dropped, added) {
                (Some(_), Some(unknown)) => Some(unknown),
                (unknown, None) | (None, unknown) => unknown.filter(|it| !it.is_branch),
            };
            if let Some(unknown) = edited {
                self.not_judged.push(about(
                    unit,
                    unknown.why.clone(),
                    Stakes::Written,
                    &self.checkouts.change,
                ));
            }
        }
    }

    /// Only the checked-out commit of a submodule is at hand, and both sides were given that.
    fn tell_moved_submodules(&mut self) {
        for submodule in &self.checkouts.moved_submodules {
            let is_inside = |file: &str| path::within(file, submodule).is_some();
            let may_use_it = |step: &Step| {
                step.unit.inputs.files.iter().any(|file| is_inside(file))
                    || step.failure().is_some_and(|why| why.contains(submodule.as_str()))
            };
            if self.change.steps.iter().any(may_use_it) {
                let why = "it was moved to another commit, and submodules are not compared";
                let item = NotJudged::new(format!("the submodule {submodule}"), why);
                self.not_judged.push(NotJudged { stakes: Stakes::Written, ..item });
            }
        }
    }

    fn tell_failures(&mut self, is_edited: &dyn Fn(&Unit) -> bool, unread_edit: Option<&String>) {
        let checkout = &self.checkouts.change;
        let mut failed = BTreeSet::new();
        for step in &self.change.steps {
            let (unit, Some(why)) = (&step.unit, step.failure()) else { continue };
            failed.insert(unit.name.clone());
            let (why, stakes) = match unread_edit.filter(|_| unit.inputs.may_sync) {
                _ if is_edited(unit) => (why.clone(), Stakes::Written),
                Some(file) => {
                    (format!("it may lead to {}, and {why}", checkout.show(file)), Stakes::Written)
                }
                None => (format!("{why} (the change does not touch it)"), Stakes::Irrelevant),
            };
            self.not_judged.push(about(unit, why, stakes, checkout));
        }
        // What a unit made before would otherwise look deleted.
        let has_failed = |unit: &Unit| unit.lineage().any(|it| failed.contains(&it.name));
        self.previous.steps.retain(|step| !has_failed(&step.unit));
        self.change.steps.retain(|step| !failed.contains(&step.unit.name));
        let kept: FxHashSet<_> = self.change.units().map(|unit| &unit.name).collect();
        for step in self.previous.steps.iter().filter(|step| !kept.contains(&step.unit.name)) {
            if let Some((why, checkout)) = step.failure().zip(self.checkouts.previous.as_ref()) {
                let why = format!("the change removes it, and {why}");
                self.not_judged.push(about(&step.unit, why, Stakes::Written, checkout));
            }
        }
    }
}

fn digests(side: &Side) -> FxHashSet<u64> {
    side.units().map(|unit| unit.digest).collect()
}

fn about(unit: &Unit, why: String, stakes: Stakes, checkout: &Checkout) -> NotJudged {
    let origin = unit.origin.as_ref().map(|origin| checkout.show_origin(origin));
    let what = match (&unit.parent, &origin) {
        (Some(_), Some(origin)) => {
            format!("{} in {}:{}", unit.name, origin.file, origin.line.unwrap_or(1))
        }
        (None, Some(origin)) => format!("{} {}", unit.entry.kind.name(), origin.file),
        (_, None) => unit.name.clone(),
    };
    NotJudged { stakes, origin, ..NotJudged::new(what, why) }
}

/// One Argo CD or Flux may deploy to many clusters. This tells which of them is being audited.
struct Destinations {
    /// The inner None is the cluster in which they run. The outer means that nothing tells.
    chosen: Option<Option<String>>,
    /// The namespaces that the chosen destination's units deploy to.
    namespaces: FxHashSet<String>,
    is_stated: bool,
}

impl Destinations {
    fn of(pair: &Pair, renderer: &Renderer) -> Self {
        let units = pair.previous.units().chain(pair.change.units());
        let deployed = units.filter(|unit| unit.parent.is_some() && !unit.inputs.may_sync);
        let groups: FxHashMap<_, Vec<&Arc<Unit>>> = deployed
            .into_group_map_by(|unit| unit.target.destination.clone())
            .into_iter()
            .collect();
        let stated = renderer.options.destination.as_ref();
        let named = Some(stated.unwrap_or(&renderer.cluster.name).clone());
        let chosen = if groups.contains_key(&named) {
            Some(named)
        } else if stated.is_some_and(|name| name != "in-cluster") {
            None
        } else if stated.is_some() || groups.is_empty() || groups.contains_key(&None) {
            Some(None)
        } else {
            groups.keys().exactly_one().ok().cloned()
        };
        let own = chosen.as_ref().and_then(|chosen| groups.get(chosen)).into_iter().flatten();
        let namespaces = own.map(|unit| unit.target.namespace.clone()).collect();
        Self { chosen, namespaces, is_stated: stated.is_some() }
    }

    fn is_here(&self, unit: &Unit) -> bool {
        let leads_on = unit.inputs.may_sync && unit.target.destination.is_none();
        unit.parent.is_none() || leads_on || self.chosen.as_ref() == Some(&unit.target.destination)
    }

    /// A unit for another destination may be this cluster's after all, if none of the chosen one
    /// shares its namespace. Its workloads then tell.
    fn may_be_here(&self, unit: &Unit) -> bool {
        self.is_here(unit) || (!self.is_stated && !self.namespaces.contains(&unit.target.namespace))
    }
}
