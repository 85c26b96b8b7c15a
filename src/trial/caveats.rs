//! What a simulation does not vouch for, each thing said once, with the workloads that it concerns.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;

use super::demand;
use super::worlds::Worlds;
use crate::admit::pod::{Doubt, dry_run_with};
use crate::model::profile::{Plugin, Point, Profile};
use crate::model::well_known::DEFAULT_SCHEDULER;
use crate::model::words::count;
use crate::model::{
    Caveat, Cluster, Kind, Mesh, NotJudged, ObjectId, Stakes, Sym, Version, Volume, Workload,
    WorkloadId, is_safe_sysctl,
};
use crate::sim::{World, unsimulated};

/// Below this many feasible nodes the scheduler never samples.
const LEAST_SAMPLE: usize = 100;

/// The sources' caveats, and those of simulating these workloads in this world.
pub fn about(world: &World, workloads: &[Arc<Workload>]) -> Vec<Caveat> {
    let checked = workloads.par_iter().filter(|it| world.cluster.has_policy_for(it.id.namespace));
    let doubts = checked.flat_map_iter(|workload| {
        let doubts = demand::admit(workload, world).map(|pods| pods.doubts).unwrap_or_default();
        doubts.into_iter().map(|doubt| (doubt, workload.id))
    });
    about_tried(world, workloads, doubts.collect())
}

/// As `about`, for workloads that have been through admission and left these `doubts`.
pub fn about_tried(
    world: &World,
    workloads: &[Arc<Workload>],
    doubts: Vec<(Doubt, WorkloadId)>,
) -> Vec<Caveat> {
    let cluster = &world.cluster;
    let version = cluster.effective_version();
    let mut caveats = cluster.caveats.clone();
    caveats.extend(cluster.scheduling.caveats(version));
    caveats.extend(of_version(version));
    caveats.extend(of_admission(cluster, workloads, doubts));
    let mut by_profile = BTreeMap::<Sym, Vec<WorkloadId>>::new();
    let mut by_remark = BTreeMap::<(&str, String), Vec<WorkloadId>>::new();
    for workload in workloads {
        by_profile
            .entry(workload.template.spec.scheduler_name.unwrap_or(*DEFAULT_SCHEDULER))
            .or_default()
            .push(workload.id);
        of_workload(workload, world)
            .for_each(|remark| by_remark.entry(remark).or_default().push(workload.id));
    }
    for (name, ids) in by_profile {
        let remarks = match world.profiles.get(name) {
            Some(profile) => of_profile(profile, world.nodes.count()),
            None => vec![(
                "other-scheduler",
                format!(
                    "no known profile is called {name}, so where its pods land is not simulated"
                ),
            )],
        };
        remarks.into_iter().for_each(|remark| by_remark.entry(remark).or_default().extend(&ids));
    }
    let remarks = by_remark.into_iter().map(|((code, message), ids)| {
        let concerns_all = ids.len() == workloads.len() && ids.len() > 1;
        let workloads =
            if concerns_all { Vec::new() } else { ids.into_iter().sorted().dedup().collect() };
        Caveat { workloads, blind: code == "broken-profile", ..Caveat::new(code, message) }
    });
    caveats.into_iter().chain(remarks).unique_by(|caveat| caveat.message.clone()).collect()
}

/// An edit of a workload is not judged if one of these caveats means that its pods were not really admitted or placed.
pub fn edit_not_judged(
    workload: &Workload,
    doubts: &[Doubt],
    caveats: &[Caveat],
    worlds: &Worlds,
) -> Option<Caveat> {
    const UNPLACED: [&str; 2] = ["other-scheduler", "resource-claims"];
    let is_about_it = |caveat: &&Caveat| {
        let is_named = caveat.workloads.binary_search(&workload.id).is_ok();
        let is_unplaced = UNPLACED.contains(&caveat.code.as_str());
        (is_named && caveat.not_judged.is_some())
            || (is_unplaced && (is_named || caveat.workloads.is_empty()))
    };
    let harmless = about_sidecars(workload, doubts, worlds);
    let matters = |caveat: &&Caveat| harmless.iter().all(|it| it.message != caveat.message);
    let caveat = caveats.iter().filter(is_about_it).find(matters)?;
    let WorkloadId { namespace, kind, name } = workload.id;
    let what = match &workload.origin {
        Some(origin) => NotJudged::name(&kind, Some(ObjectId { namespace, name }), origin),
        None => workload.id.to_string(),
    };
    Some(
        NotJudged { origin: workload.origin.clone(), ..NotJudged::new(what, &caveat.message) }
            .into(),
    )
}

/// Those of a workload's `doubts` that are only about what webhooks have added to its running pods, and that stood
/// before the change. The API server has let that in under the same policy, and the edit leaves it as it is.
fn about_sidecars(workload: &Workload, doubts: &[Doubt], worlds: &Worlds) -> Vec<Caveat> {
    if doubts.is_empty() {
        return Vec::new();
    }
    let injected = worlds.injected_into(workload);
    let before = worlds.baseline.and_then(|baseline| {
        dry_run_with(baseline.workloads.get(&workload.id)?, baseline, &injected).ok()
    });
    let alone = dry_run_with(workload, &worlds.current.cluster, &injected.left_out());
    let (Some(before), Ok(alone)) = (before, alone) else { return Vec::new() };
    let is_own = |doubt: &Doubt| {
        alone.doubts.iter().any(|own| (own.kind, own.name) == (doubt.kind, doubt.name))
    };
    let harmless = doubts.iter().filter(|doubt| before.doubts.contains(doubt) && !is_own(doubt));
    harmless.map(of_doubt).collect()
}

fn of_doubt(Doubt { kind, name, why }: &Doubt) -> Caveat {
    NotJudged { stakes: Stakes::Applied, ..NotJudged::new(format!("{kind} {name}"), why) }.into()
}

/// The policies that could not be evaluated, and what else admission leaves open.
fn of_admission(
    cluster: &Cluster,
    workloads: &[Arc<Workload>],
    doubts: Vec<(Doubt, WorkloadId)>,
) -> Vec<Caveat> {
    let by_doubt = doubts.into_iter().sorted().dedup().chunk_by(|it| it.0.clone());
    let mut caveats = Vec::new();
    for (doubt, ids) in &by_doubt {
        caveats.push(Caveat { workloads: ids.map(|it| it.1).collect(), ..of_doubt(&doubt) });
    }
    for id in
        cluster.admission.self_guarded.iter().filter(|id| workloads.iter().any(|it| it.id == **id))
    {
        let message = format!(
            "{id} serves a webhook that its own pods must pass; if all of them go, none can come back"
        );
        caveats
            .push(Caveat { workloads: vec![*id], ..Caveat::new("self-guarded-webhook", message) });
    }
    for (namespace, _) in &cluster.admission.exempt_from_security {
        let message = format!(
            "namespace {namespace} has a new pod that breaks its Pod Security level; assumed that the server exempts such pods"
        );
        caveats.push(Caveat::new("pod-security-exemption", message));
    }
    caveats
}

fn of_version(version: Version) -> Option<Caveat> {
    let (nearest, verified) = (version.modelled(), Version::NEWEST_VERIFIED);
    let message = if nearest != version {
        format!("{version} is outside the versions that are modelled; simulated it as {nearest}")
    } else if version.minor > verified.minor {
        format!(
            "{version} is simulated from its documented changes, unverified; answers were compared with real schedulers up to {verified}"
        )
    } else {
        return None;
    };
    Some(Caveat::new("unverified-version", message))
}

fn of_profile(profile: &Profile, nodes: usize) -> Vec<(&'static str, String)> {
    let name = profile.name;
    let extenders = profile.extender_urls.iter().map(|url| {
        ("extender", format!("the extender at {url} is not asked, and may filter or rank nodes"))
    });
    let plugins = profile.plugins.values().flatten().filter_map(|enabled| match enabled.plugin {
        Plugin::OutOfTree(plugin) if !profile.args.stand_ins.contains_key(&plugin) => Some(plugin),
        _ => None,
    });
    let plugins = plugins.unique().map(|plugin| {
        ("out-of-tree-plugin", format!("the plugin {plugin} is not simulated; a policy can name a stand-in for it under plugins"))
    });
    let assumed = profile.assumed.then(|| {
        (
            "assumed-profile",
            format!(
                "the plugins of {name} are not published; assumed the defaults with MostAllocated"
            ),
        )
    });
    let sampling = sample_size(profile, nodes).map(|sample| {
        ("sampling", format!("all {} are scored here; the real scheduler stops at {sample} feasible ones, so it may pick a lesser node", count(nodes, "node")))
    });
    let broken = unprepared(profile).map(|(plugin, step, preparation)| {
        ("broken-profile", format!("{name} runs {plugin} at {step:?} but not at {preparation:?}, which makes the real scheduler fail pods; simulated it with both"))
    });
    extenders.chain(plugins).chain(assumed).chain(sampling).chain(broken).collect()
}

/// How many feasible nodes the real scheduler would look for, if that is fewer than all.
fn sample_size(profile: &Profile, nodes: usize) -> Option<usize> {
    let percentage = match profile.percentage_of_nodes_to_score {
        0 => 50_usize.saturating_sub(nodes / 125).max(5),
        stated => stated as usize,
    };
    Some((nodes * percentage / 100).max(LEAST_SAMPLE)).filter(|sample| *sample < nodes)
}

/// Plugins that read what their own earlier step, which the profile has turned off, would have computed.
fn unprepared(profile: &Profile) -> impl Iterator<Item = (Plugin, Point, Point)> {
    use Plugin::{
        InterPodAffinity, NodePorts, NodeResourcesFit, PodTopologySpread, TaintToleration,
        VolumeBinding, VolumeRestrictions,
    };
    let filters = [
        NodePorts,
        NodeResourcesFit,
        VolumeRestrictions,
        VolumeBinding,
        PodTopologySpread,
        InterPodAffinity,
    ];
    let scores = [TaintToleration, PodTopologySpread, InterPodAffinity];
    let steps = filters
        .map(|plugin| (plugin, Point::Filter, Point::PreFilter))
        .into_iter()
        .chain(scores.map(|plugin| (plugin, Point::Score, Point::PreScore)));
    steps.filter(|&(plugin, step, preparation)| {
        profile.runs(plugin, step) && !profile.runs(plugin, preparation)
    })
}

fn of_workload(workload: &Workload, world: &World) -> impl Iterator<Item = (&'static str, String)> {
    let cluster = &world.cluster;
    let (spec, namespace) = (&workload.template.spec, workload.id.namespace);
    let unread = |kind: Kind, is_missing: bool, assumption: &str| {
        let is_unknown = is_missing && !cluster.coverage.holds_all(kind);
        is_unknown.then(|| {
            (
                "unknown-reference",
                format!("a {} that pods name is in none of the sources; {assumption}", kind.name()),
            )
        })
    };
    let lacks_priority = |name: Sym| {
        spec.priority.is_none()
            && !name.starts_with("system-")
            && !cluster.priority_classes.contains_key(&name)
    };
    let lacks_claim = |volume: &Volume| matches!(*volume, Volume::Claim(name) if !cluster.storage.claims.contains_key(&ObjectId { namespace, name }));
    let lacks_class = |name: Sym| !name.is_empty() && !cluster.storage_classes.contains_key(&name);
    let remarks = [
        workload.suspended.then(|| {
            let message = "a suspended Job makes no pods, and its queue may change its template before it resumes";
            ("suspended", message.to_owned())
        }),
        unread(
            Kind::PriorityClass,
            spec.priority_class_name.is_some_and(lacks_priority),
            "assumed priority 0",
        ),
        unread(
            Kind::RuntimeClass,
            spec.runtime_class_name
                .is_some_and(|name| !cluster.runtime_classes.contains_key(&name)),
            "assumed that it adds nothing",
        ),
        unread(
            Kind::PersistentVolumeClaim,
            workload.template.volumes.iter().any(lacks_claim),
            "assumed that any node can mount it",
        ),
        unread(
            Kind::StorageClass,
            workload.claim_templates.iter().any(|(_, claim)| claim.class.is_some_and(lacks_class)),
            "assumed that it serves any node",
        ),
        of_claims(workload, world).map(|message| ("resource-claims", message)),
        of_sysctls(workload, cluster).map(|message| ("unsafe-sysctl", message)),
        of_sidecars(workload, cluster).map(|message| ("unknown-sidecar", message)),
    ];
    remarks.into_iter().flatten()
}

fn of_claims(workload: &Workload, world: &World) -> Option<String> {
    let spec = &workload.template.spec;
    if spec.resource_claims.is_empty() {
        return None;
    }
    if !world.profile_for(spec)?.runs(Plugin::DynamicResources, Point::Filter) {
        let message = "the scheduler is not known to run DynamicResources, so devices asked for by \
            resource claims are not allocated, and fewer nodes may do";
        return Some(message.to_owned());
    }
    unsimulated(spec, workload.id.namespace, world)
}

/// Only a pod that runs with such a sysctl shows that kubelets were told to allow it.
fn of_sysctls(workload: &Workload, cluster: &Cluster) -> Option<String> {
    let is_unproven = |name: &&Sym| {
        !is_safe_sysctl(name, cluster.effective_version().minor)
            && !cluster
                .pods
                .iter()
                .any(|pod| pod.has_started() && pod.spec.security.sysctls.contains(name))
    };
    let name = workload.template.spec.security.sysctls.iter().find(is_unproven)?;
    Some(format!(
        "kubelets reject the sysctl {name} unless they are told to allow it, and no running pod has it"
    ))
}

fn of_sidecars(workload: &Workload, cluster: &Cluster) -> Option<String> {
    let (spec, labels) = (&workload.template.spec, &workload.template.labels);
    let mesh = Mesh::ALL.into_iter().find(|mesh| {
        mesh.injects(spec, labels, workload.id.namespace, cluster)
            && !mesh.has_proxy_in(spec)
            && !cluster.admission.sidecars.contains_key(mesh)
    })?;
    Some(format!(
        "{mesh:?} injection is on, and no pod shows its sidecar; assumed that it requests nothing"
    ))
}
