//! Keeps the text of a pod template beside its model, for admission policies.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::{Body, Presence};
use crate::format::Piece;
use crate::model::{Controller, Kind, Template, Written};

const APP_ARMOR_ANNOTATION: &str = "container.apparmor.security.beta.kubernetes.io/";

/// Does nothing for what never stands for a workload: a pod that exists, and a Deployment's ReplicaSet.
pub(super) fn keep(body: &mut Body, kind: Kind, owner: Option<Controller>, piece: &Piece) {
    let is_revision = kind == Kind::ReplicaSet && owner.is_some();
    let (template, written) = match body {
        Body::Workload(workload) if !is_revision => (&mut workload.template, &mut workload.written),
        Body::Pod(pod) if pod.presence == Presence::Manifest => {
            (&mut pod.template, &mut pod.written)
        }
        _ => return,
    };
    *written = template_in(piece, kind).map(|json| Written::new(json.get()));
    if let Some(written) = written.as_ref().filter(|it| it.contains(APP_ARMOR_ANNOTATION)) {
        note_app_armor(template, written);
    }
}

fn template_in(piece: &Piece, kind: Kind) -> Option<Box<RawValue>> {
    #[derive(Deserialize)]
    struct Holder {
        spec: Spec,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Spec {
        template: Option<Box<RawValue>>,
        job_template: Option<Box<Holder>>,
    }

    if kind == Kind::Pod {
        return piece.parse().ok();
    }
    let spec = piece.parse::<Holder>().ok()?.spec;
    spec.template.or_else(|| spec.job_template?.spec.template)
}

/// These annotations have a container's name in their keys, so no struct can declare them.
fn note_app_armor(template: &mut Template, written: &Written) {
    let written = written.parse().unwrap_or_default();
    let mut annotations = written["metadata"]["annotations"].as_object().into_iter().flatten();
    Arc::make_mut(&mut template.spec).security.unconfined_by_annotation = annotations
        .any(|(key, value)| key.starts_with(APP_ARMOR_ANNOTATION) && value == "unconfined");
}
