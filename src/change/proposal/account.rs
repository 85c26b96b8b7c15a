//! Enters each edited object of a change in the ledger, or says why it was not judged.

use rustc_hash::FxHashSet;
use serde_json::Value;

use super::Proposal;
use super::apply::ObjectEdit;
use crate::collect::{self, Manifest, ManifestKey};
use crate::format::{edited_paths, lies_under};
use crate::model::words::some_of;
use crate::model::{Caveat, Cluster, EditClass, NotJudged, SourceRole, Stakes, Sym};
use crate::policy::{Listed, Policy, Relevance};

/// The class of an edit, or why it is not judged.
type Class = Result<EditClass, String>;

impl Proposal {
    /// `cluster` has the change laid over it, and nothing deleted yet.
    pub fn account(&mut self, cluster: &mut Cluster, policy: &Policy) {
        let applied = std::mem::take(&mut self.applied);
        let all = applied.edits.iter().map(|edit| &edit.manifest).chain(&applied.untouched);
        retract_guesses(all, &mut cluster.caveats);
        let items = cluster.caveats.iter().filter_map(|caveat| caveat.not_judged.as_ref());
        let told_already: FxHashSet<_> = items.map(|item| item.what.clone()).collect();
        let owners = kinds_that_own_pods(cluster);
        for edit in &applied.edits {
            let (what, kind) = (self.what(&edit.manifest), edit.manifest.key.kind);
            if told_already.contains(&what) {
                continue;
            }
            if (edit.manifest.key.group.as_str(), kind.as_str()) == ("eksctl.io", "ClusterConfig") {
                self.add_cluster_config(edit, &what, cluster, policy);
                continue;
            }
            let class = if is_modelled(&edit.manifest, policy) {
                cluster.caveats.extend(self.ignored_fields(edit, &what));
                let refusal = self.refusal(edit, cluster);
                refusal
                    .or_else(|| self.account_for_machines(edit, cluster))
                    .map_or(Ok(EditClass::Judged), Err)
            } else {
                class_of_unmodelled(edit, &owners, policy)
            };
            match class {
                Ok(class) => self.ledger.enter(&what, kind, class),
                Err(why) => cluster.caveats.push(self.not_judged(&edit.manifest, why).into()),
            }
        }
        self.account_for_plans(cluster, policy);
        Self::give_turns(&applied.turns, cluster);
    }

    /// An object of a plan goes by its resource's address.
    fn what(&self, manifest: &Manifest) -> String {
        match self.place_of(&manifest.origin) {
            (_, Some(address)) => address.to_string(),
            (_, None) => manifest.what(),
        }
    }

    pub(super) fn not_judged(&self, manifest: &Manifest, why: String) -> NotJudged {
        NotJudged {
            stakes: Stakes::Written,
            role: SourceRole::Change,
            origin: Some(self.place_of(&manifest.origin).0),
            ..NotJudged::new(self.what(manifest), why)
        }
    }
}

/// Reading goes by the shape of a whole object, for want of anything better. Here the edit is known.
fn retract_guesses<'m>(manifests: impl Iterator<Item = &'m Manifest>, caveats: &mut Vec<Caveat>) {
    let guessed = manifests.filter(|manifest| listed(manifest.key) != Listed::Rendered);
    let guessed: FxHashSet<_> = guessed.map(|it| (it.key.group, it.key.kind)).collect();
    caveats.retain(|caveat| {
        caveat.not_judged.as_ref().is_none_or(|item| {
            item.stakes != Stakes::Written || item.resource.is_none_or(|it| !guessed.contains(&it))
        })
    });
}

fn listed(key: ManifestKey) -> Listed {
    Relevance::built_in().of(&key.group, &key.kind, &key.id.name)
}

fn is_modelled(manifest: &Manifest, policy: &Policy) -> bool {
    let ManifestKey { group, kind, .. } = manifest.key;
    manifest.read_as.is_some()
        || policy.custom_kinds().iter().any(|custom| custom.reads(group, kind))
        || (kind == "ConfigMap" && manifest.piece.text.contains("KubeSchedulerConfiguration"))
}

/// The kinds that control a workload of the cluster, or are one.
fn kinds_that_own_pods(cluster: &Cluster) -> FxHashSet<Sym> {
    let owners = cluster.workloads.values().filter_map(|workload| workload.owner);
    owners.map(|owner| owner.kind).chain(cluster.workloads.keys().map(|id| id.kind)).collect()
}

fn class_of_unmodelled(edit: &ObjectEdit, owners: &FxHashSet<Sym>, policy: &Policy) -> Class {
    const DESCRIBE_IT: &str = "if it makes pods, a policy can describe it under workloadKinds, \
                               and if not, list it under irrelevantKinds";
    let ManifestKey { group, kind, .. } = edit.manifest.key;
    if policy.calls_irrelevant(&group, &kind) {
        return Ok(EditClass::Irrelevant);
    }
    let paths = edited_fields(edit);
    let owns_pods = owners.contains(&Sym::from(format!("{kind}.{group}")))
        || (owners.contains(&kind) && crate::model::Kind::named(&kind).is_none());
    match listed(edit.manifest.key) {
        Listed::Rendered => Ok(EditClass::Judged),
        Listed::Irrelevant => Ok(EditClass::Irrelevant),
        _ if paths.is_empty() => Ok(EditClass::Irrelevant),
        Listed::IrrelevantExcept(field) => {
            let within: Vec<_> = paths.into_iter().filter(|it| lies_under(it, field)).collect();
            if within.is_empty() {
                return Ok(EditClass::Irrelevant);
            }
            Err(format!("it defines nodes, which is not simulated; {}", told(edit, &within)))
        }
        Listed::Steering(does) => {
            Err(format!("it {does}, which is not simulated; {}", told(edit, &paths)))
        }
        Listed::PodPolicy => {
            let effect =
                [&edit.after, &edit.before].into_iter().enumerate().find_map(|(side, it)| {
                    // A rule that no longer refuses pods harms none.
                    collect::effect_on_pods(it).filter(|effect| side == 0 || effect.rewrites)
                });
            effect.map_or(Ok(EditClass::Irrelevant), |effect| Err(effect.why.to_owned()))
        }
        Listed::Unknown if owns_pods => Err(format!(
            "its kind runs pods here and is not known, and {}; a policy can describe it under workloadKinds",
            told(edit, &paths)
        )),
        Listed::Unknown => {
            let signs: Vec<_> =
                paths.into_iter().filter(|path| Relevance::built_in().is_sign(path)).collect();
            if signs.is_empty() {
                return Ok(EditClass::PassedOver);
            }
            Err(format!("its kind is not known, and {}; {DESCRIBE_IT}", told(edit, &signs)))
        }
    }
}

/// The edited fields, without those that only describe the object. An annotation can be a setting.
fn edited_fields(edit: &ObjectEdit) -> Vec<String> {
    let is_setting = |path: &String| match path.strip_prefix("metadata.annotations.") {
        Some(key) => Relevance::built_in().is_sign(key),
        None => !["metadata", "status", "apiVersion", "kind"].iter().any(|it| lies_under(path, it)),
    };
    edited_paths(&edit.before, &edit.after, Value::is_null).into_iter().filter(is_setting).collect()
}

/// Names the fields and never their values, which may be secret.
fn told(edit: &ObjectEdit, paths: &[String]) -> String {
    if edit.after.is_null() {
        return "the change deletes it".to_owned();
    }
    let verb = if edit.before.is_null() { "sets" } else { "edits" };
    format!("the change {verb} {}", some_of(paths, 2))
}
