//! Renders `--base`, `--change` and `--previous` for the cluster that they are meant for, and reads the result.

use itertools::Itertools;
use serde_json::Value;

use super::{ChangeRequest, Host, Request, Source};
use crate::collect::{self, Collection, STDIN};
use crate::kinds::{Body, Object};
use crate::model::{Caveat, ObjectId};
use crate::normalize::custom;
use crate::policy::{Listed, Policy, Relevance};
use crate::render::{self, Checkouts, Given, SourceMap};
use crate::run::Error;

#[derive(Default)]
pub struct Read {
    pub change: Vec<Collection>,
    pub previous: Vec<Collection>,
    pub source_map: SourceMap,
}

/// Nothing if no change is given.
pub fn open(change: &ChangeRequest) -> Result<Option<Checkouts>, Error> {
    if change.sources.is_empty() && change.rendering.base.is_none() {
        return Ok(None);
    }
    let given = |sources: &[Source]| {
        let each = sources.iter().map(|source| match source {
            Source::Path(path) => Given::Path(path.clone()),
            _ => Given::Stdin(STDIN),
        });
        each.collect_vec()
    };
    Ok(Some(Checkouts::open(&given(&change.sources), &given(&change.previous), &change.rendering)?))
}

/// What rendering needs to know of the cluster in `sources`, but for its version.
pub fn target(
    checkouts: &Checkouts,
    sources: &[Collection],
    request: &Request,
    host: &dyn Host,
) -> Result<render::Cluster, Error> {
    let mut cluster = render::Cluster::default();
    cluster.name = sources.first().map(|source| source.name.clone()).unwrap_or_default();
    cluster.default_namespace = request.default_namespace.or(request.selection.namespace);
    for source in sources {
        describe(source, &mut cluster);
    }
    for source in request.current.sources.iter().filter(|_| checkouts.needs_entries()) {
        if let Source::Live(context) = source {
            cluster.syncers.extend(host.read_syncers(context.as_deref())?);
        }
    }
    Ok(cluster)
}

fn describe(source: &Collection, cluster: &mut render::Cluster) {
    cluster.api_versions.extend(source.api_versions.iter().cloned());
    for object in
        source.objects.iter().filter(|it| it.kind.is_namespaced() && it.controller.is_none())
    {
        cluster.add_object(object.kind.api_name().into(), object.id);
        if let Body::Workload(workload) = &object.body {
            cluster.add_workload(object.id, &workload.labels, helm_release_of(object));
        }
    }
    for workload in source.snapshots.iter().flat_map(|snapshot| snapshot.workloads.values()) {
        let id = ObjectId { namespace: workload.id.namespace, name: workload.id.name };
        cluster.add_object(workload.id.kind, id);
        cluster.add_workload(id, &workload.labels, None);
    }
    for manifest in &source.unread {
        let (key, object) = (manifest.key, manifest.value());
        cluster.add_object(key.kind, key.id);
        if let Some(version) = object["apiVersion"].as_str().filter(|_| key.group.contains('.')) {
            cluster.api_versions.extend([version.to_owned(), format!("{version}/{}", key.kind)]);
        }
        if Relevance::built_in().of(&key.group, &key.kind, &key.id.name) == Listed::Rendered {
            cluster.syncers.push(object);
        }
    }
}

/// By the annotations that Helm puts on what it installs.
fn helm_release_of(object: &Object) -> Option<ObjectId> {
    let written: Value =
        object.piece.as_ref().filter(|piece| piece.text.contains("meta.helm.sh/"))?.parse().ok()?;
    let annotation = |key: &str| written["metadata"]["annotations"][key].as_str().map(Into::into);
    Some(ObjectId {
        namespace: annotation("meta.helm.sh/release-namespace")?,
        name: annotation("meta.helm.sh/release-name")?,
    })
}

pub fn read(
    checkouts: &Checkouts,
    change: &ChangeRequest,
    target: &render::Cluster,
    policy: &Policy,
    host: &dyn Host,
) -> Result<Read, Error> {
    let rendered = render::render(checkouts, &change.rendering, target, &host.rendering())?;
    let read_all =
        |sources: Vec<render::Source>, forgives: bool| -> Result<Vec<Collection>, Error> {
            let mut collections = Vec::new();
            for source in sources {
                let mut collection = match collect::as_patch(source.name.as_ref()) {
                    Some(item) => Collection {
                        name: source.name,
                        caveats: vec![item.into()],
                        ..Collection::default()
                    },
                    None => collect::read_rendered(source, forgives)?,
                };
                custom::add_made_objects(&mut collection, policy)?;
                collections.push(collection);
            }
            Ok(collections)
        };
    let mut read = Read {
        change: read_all(rendered.change, false)?,
        previous: read_all(rendered.previous, change.rendering.base.is_some())?,
        source_map: rendered.source_map,
    };
    host.warn(&read.change.iter_mut().flat_map(|source| source.warnings.drain(..)).collect_vec());
    if let Some(first) = read.change.first_mut() {
        first.caveats.extend(rendered.not_judged.into_iter().map(Caveat::from));
    }
    Ok(read)
}
