//! Custom resources that make pods, as workloads.
//!
//! What an operator does is data: a row of policies/workloads.yaml, read as a [`CustomKind`]. `versions` pairs the
//! cluster's copy of a resource with its manifest, `render` turns each into groups of pods, and `running` lets the
//! pods that run overrule the row. What the row does not cover is found by `uncovered`, and is not judged.
//!
//! A resource never adds to the pods that it owns. It takes the place of their workload, or edits that. So a
//! Prometheus that asks for more memory becomes its StatefulSet with more memory, sidecars and all.

mod made;
mod places;
mod pods;
mod render;
mod running;
mod spark;
mod template;
mod uncovered;
mod versions;

use std::sync::Arc;

use serde_json::Value;

use super::layer::put;
use crate::collect::CustomResource;
use crate::model::{Caveat, Cluster, NotJudged, ObjectId, Origin, Stakes, Workload, WorkloadId};
use crate::policy::{CustomKind, Policy};
pub use made::add_made_objects;
use places::Covered;
pub use pods::claim_pods;
use render::Group;
use running::Edit;
use uncovered::Gap;
use versions::Versions;

/// A manifest of a known kind from which no pod follows.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Unreadable(String);

/// One resource, with its kind's row.
struct Resource<'a> {
    kind: &'a CustomKind,
    id: ObjectId,
    versions: Versions,
}

/// Turns the resources into workloads of a cluster whose pods all have one. A later resource replaces an earlier.
pub fn add_workloads(
    cluster: &mut Cluster,
    resources: &[CustomResource],
    policy: &Policy,
) -> Result<(), Unreadable> {
    let mut kinds = if resources.is_empty() { Vec::new() } else { policy.custom_kinds() };
    cluster.caveats.retain(|caveat| {
        let resource = caveat.not_judged.as_ref().and_then(|item| item.resource);
        !resource.is_some_and(|(group, kind)| kinds.iter().any(|it| it.reads(group, kind)))
    });
    // What scales a workload comes after what makes it.
    kinds.sort_by_key(|kind| kind.wakes.is_some());
    let mut all = Vec::new();
    for kind in kinds {
        let of_kind = versions::of(kind, resources)?.into_iter();
        all.extend(of_kind.map(|(id, versions)| Resource { kind, id, versions }));
    }
    for resource in &all {
        let (kind, id) = (resource.kind, resource.id);
        let what = format!("{} {id}", kind.kind);
        if let Some((written, origin)) = &resource.versions.written {
            let gaps = (resource.add_as_written(written, origin, &all, cluster))
                .map_err(|cause| unreadable(origin, &what, &cause))?;
            let skipped = gaps.into_iter().map(|gap| gap.not_judged(kind, id, origin));
            cluster.caveats.extend(skipped.map(Caveat::from));
        } else if let Err(cause) = resource.add_as_it_runs(cluster) {
            let (stakes, object) = (Stakes::Applied, Some((kind.kind, id)));
            let skipped = NotJudged { stakes, object, ..NotJudged::new(what, cause) };
            cluster.caveats.push(skipped.into());
        }
    }
    follow_references(cluster);
    Ok(())
}

/// The workloads that these resources make or edit, to be judged beside the cluster's own.
pub fn given(
    mut resources: Vec<CustomResource>,
    cluster: &Cluster,
    caveats: &mut Vec<Caveat>,
    policy: &Policy,
) -> Result<Vec<Arc<Workload>>, Unreadable> {
    if resources.is_empty() {
        return Ok(Vec::new());
    }
    resources.iter_mut().for_each(|resource| resource.dumped = false);
    let mut edited = Cluster { caveats: std::mem::take(caveats), ..cluster.clone() };
    add_workloads(&mut edited, &resources, policy)?;
    *caveats = edited.caveats;
    let is_given = |it: &&Arc<Workload>| {
        resources.iter().any(|given| it.origin.as_ref() == Some(&given.origin))
    };
    let made = edited.workloads.values().filter(is_given);
    Ok(made
        .map(|workload| Arc::new(Workload { given: true, ..Workload::clone(workload) }))
        .collect())
}

fn unreadable(origin: &Origin, what: &str, cause: &str) -> Unreadable {
    let (file, line) = (origin.file, origin.line.unwrap_or(1));
    Unreadable(format!("{file}:{line}: {}: {cause}", what.escape_debug()))
}

impl Resource<'_> {
    /// The groups of the cluster's own copy. None if there is no such copy.
    fn dumped_groups(&self) -> Result<Vec<Group>, String> {
        let Some(dumped) = &self.versions.dumped else { return Ok(Vec::new()) };
        render::groups(self.kind, self.id, dumped, &Covered::default())
    }

    fn add_as_it_runs(&self, cluster: &mut Cluster) -> Result<(), String> {
        let kind = self.kind;
        for group in self.dumped_groups()? {
            let running = cluster.workloads.get(&group.workload.id).cloned();
            match running {
                // The StatefulSet or Deployment that its operator has made is the workload.
                _ if kind.runs_as.is_some() => {}
                None if kind.finishes => {}
                Some(_) if kind.partial && kind.finishes => {}
                // The pods are its template, but only the resource says how many there should be.
                Some(running) if kind.partial => {
                    let replicas = Some(group.replicas.given(running.replicas));
                    let workload = Workload { replicas, ..Workload::clone(&running) };
                    put(&mut cluster.workloads, workload.id, Arc::new(workload));
                }
                _ => {
                    let workload = replacement(&group, Some(&group), cluster);
                    put(&mut cluster.workloads, workload.id, Arc::new(workload));
                }
            }
        }
        Ok(())
    }

    /// Returns what of the manifest could not be taken into account.
    fn add_as_written(
        &self,
        written: &Value,
        origin: &Origin,
        all: &[Resource],
        cluster: &mut Cluster,
    ) -> Result<Vec<Gap>, String> {
        let (kind, dumped) = (self.kind, self.versions.dumped.as_ref());
        let covered = Covered::new(all.iter().filter_map(|it| it.defaults_in(self)).collect());
        let groups = render::groups(kind, self.id, written, &covered)?;
        let mut gaps = uncovered::fields(kind, written, dumped, &covered.into_inner());
        let former_groups = self.dumped_groups().unwrap_or_default();
        for group in &groups {
            let former = former_groups.iter().find(|it| it.workload.id == group.workload.id);
            let edit = Edit { group, former, lacks_parent: self.versions.lacks_parent };
            for workload in self.workloads_after(edit, cluster, &mut gaps) {
                gaps.extend(uncovered::labels(&workload, group, former));
                let workload = Workload { origin: Some(origin.clone()), ..workload };
                put(&mut cluster.workloads, workload.id, Arc::new(workload));
            }
        }
        let woken_before = dumped.and_then(|it| made::woken(kind, self.id, it).ok().flatten());
        if let Some((target, replicas)) = made::woken(kind, self.id, written)?
            && woken_before != Some((target, replicas))
        {
            made::wake(target, replicas, origin, cluster);
        }
        Ok(gaps)
    }

    fn workloads_after(&self, edit: Edit, cluster: &Cluster, gaps: &mut Vec<Gap>) -> Vec<Workload> {
        let Edit { group, former, .. } = edit;
        let is_same = former
            .is_some_and(|it| (&it.workload, it.replicas) == (&group.workload, group.replicas));
        // The same manifest again does not run what has finished.
        if self.kind.finishes && is_same && !cluster.workloads.contains_key(&group.workload.id) {
            return Vec::new();
        }
        let running = running::workloads_of(self.kind, group, cluster);
        if running.is_empty() {
            if let (true, Some(rule), Some(parent)) =
                (edit.lacks_parent, &self.kind.defaults_from, self.versions.parent)
            {
                let why =
                    format!("it takes defaults from {} {parent}, which was not read", rule.kind);
                gaps.push(Gap::new(why));
            }
            return vec![replacement(group, former, cluster)];
        }
        let mut edited = Vec::new();
        for workload in &running {
            let after = running::edited(workload, edit, running.len() as u32);
            let grows = after.replicas > workload.replicas;
            if workload.inferred && grows && claims_may_be_new(edit, cluster) {
                let why =
                    "its new pods get other claims than those that run, which is not simulated";
                gaps.push(Gap::new(why.to_owned()));
            }
            edited.push(after);
        }
        edited
    }

    /// The place in `parent` from which this resource takes defaults, if it does.
    fn defaults_in(&self, parent: &Resource) -> Option<String> {
        let rule = self.kind.defaults_from.as_ref()?;
        let is_parent = (self.kind.group, rule.kind, self.versions.parent)
            == (parent.kind.group, parent.kind.kind, Some(parent.id));
        is_parent.then(|| rule.at.clone())
    }
}

/// Whether the group names a storage class that its running pods may not use.
fn claims_may_be_new(Edit { group, former, .. }: Edit, cluster: &Cluster) -> bool {
    let classes = |group: &Group| -> Vec<_> {
        group.workload.claim_templates.iter().filter_map(|(_, claim)| claim.class).collect()
    };
    let in_use = match former {
        Some(former) => classes(former),
        None => cluster.storage.claims.values().filter_map(|claim| claim.class).collect(),
    };
    let is_known = former.is_some() || !cluster.storage.claims.is_empty();
    is_known && !classes(group).iter().all(|class| in_use.contains(class))
}

/// The workload of a group that brings its whole template, or that has no pods yet.
fn replacement(group: &Group, former: Option<&Group>, cluster: &Cluster) -> Workload {
    let Some(running) = cluster.workloads.get(&group.workload.id) else {
        return Workload { replicas: Some(group.replicas.given(None)), ..group.workload.clone() };
    };
    let mut workload = running::corrected(running, group, former);
    let wanted_today = if running.suspended { None } else { running.replicas };
    workload.replicas = Some(group.replicas.given(wanted_today));
    // Until the workload that it names is found, its pods show its template best.
    if workload.template_from.is_some() {
        (workload.template, workload.inferred) = (running.template.clone(), running.inferred);
    }
    workload
}

/// Gives each workload that borrows another's template that template as it is now.
fn follow_references(cluster: &mut Cluster) {
    let borrowers =
        cluster.workloads.values().filter_map(|it| Some((it.clone(), it.template_from?)));
    let borrowers: Vec<(Arc<Workload>, WorkloadId)> = borrowers.collect();
    for (borrower, from) in borrowers {
        let Some(lender) = cluster.workloads.get(&from).filter(|it| !it.inferred) else {
            if borrower.template.spec.containers.is_empty() {
                Arc::make_mut(&mut cluster.workloads).remove(&borrower.id);
            }
            let stakes = if borrower.origin.is_some() { Stakes::Certain } else { Stakes::Applied };
            let why = format!("it takes its template from {from}, which was not read");
            cluster
                .caveats
                .push(NotJudged { stakes, ..NotJudged::new(borrower.id.to_string(), why) }.into());
            continue;
        };
        let workload = Workload {
            template: lender.template.clone(),
            claim_templates: lender.claim_templates.clone(),
            inferred: false,
            origin: lender.origin.clone().or(borrower.origin.clone()),
            ..Workload::clone(&borrower)
        };
        put(&mut cluster.workloads, borrower.id, Arc::new(workload));
    }
}
