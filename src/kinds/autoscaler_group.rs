//! The node groups in cluster-autoscaler's status. They are no API kind: one ConfigMap lists them all.

use serde_json::json;

use super::api::{Metadata, api_structs};
use super::field::member;
use super::table::kept_in;
use super::{Body, FieldOf, Held, Object, Place, Repair, Role, Stored};
use crate::format;
use crate::model::well_known::ZONE;
use crate::model::{Kind, ObjectId, Origin, ScalingGroup, Sym};

pub const STATUS_NAME: &str = "cluster-autoscaler-status";
/// How the status began up to 1.29.
const TEXT_MARK: &str = "Cluster-autoscaler status at";

api_structs! {
    /// The form in which `--set` writes one.
    struct AutoscalerGroup {
        metadata: Metadata,
        min_size: u32,
        max_size: u32,
    }

    struct Status {
        node_groups: Vec<Reported>,
    }

    struct Reported {
        name: Sym,
        health: Health,
        scale_up: ScaleUp,
    }

    struct Health {
        status: String,
        cloud_provider_target: u32,
        min_size: u32,
        max_size: u32,
    }

    struct ScaleUp {
        status: String,
    }
}

impl Stored for AutoscalerGroup {
    type Name = Sym;
    type Model = ScalingGroup;
    const ROLE: Role = Role::Configuration;
    const FIELDS: &'static [FieldOf<Self::Model>] = &[
        member!("minSize", min_size, Place::Path(&["minSize"]), Repair::InManifest, |it| json!(it)),
        member!("maxSize", max_size, Place::Path(&["maxSize"]), Repair::InManifest, |it| json!(it)),
    ];
    const ID_PREFIX: Option<&'static str> = Some("nodepool");

    kept_in!(node_groups.autoscaler_groups);

    fn into_model(self) -> Result<(Metadata, Option<Self::Model>), String> {
        let (min_size, max_size) = (self.min_size, self.max_size);
        Ok((self.metadata, Some(ScalingGroup { min_size, max_size, ..ScalingGroup::default() })))
    }

    fn keep_status(new: &mut Self::Model, old: &Self::Model, is_manifest: bool) {
        if is_manifest {
            (new.size, new.trouble) = (old.size, old.trouble);
            new.labels = new.labels.or(&old.labels);
        }
    }
}

/// Whether a ConfigMap's text may hold the status, under whatever name.
pub fn mentions_status(text: &str) -> bool {
    text.contains(TEXT_MARK) || text.contains("autoscalerStatus:")
}

/// The groups in `data.status`.
pub fn groups_in_status(text: &str, origin: &Origin) -> Result<Vec<Object>, String> {
    let reported = if text.trim_start().starts_with(TEXT_MARK) {
        in_text(text)?
    } else {
        let value = format::value(text).map_err(|error| error.problem())?;
        let status: Status =
            serde_path_to_error::deserialize(value).map_err(|it| it.to_string())?;
        status.node_groups
    };
    let objects = reported.into_iter().map(|Reported { name, health, scale_up }| {
        let is_trouble = |status: &&String| ["Unhealthy", "Backoff"].contains(&status.as_str());
        let zone = name.split_once("/zones/").and_then(|(_, rest)| rest.split('/').next());
        let group = ScalingGroup {
            labels: zone.map(|zone| (*ZONE, zone.into())).into_iter().collect(),
            min_size: health.min_size,
            max_size: health.max_size,
            size: health.cloud_provider_target,
            trouble: [&health.status, &scale_up.status]
                .into_iter()
                .find(is_trouble)
                .map(|it| Sym::new(it)),
            ..ScalingGroup::default()
        };
        // GKE's are URLs, and a drift id has no room for their colon.
        let name =
            if name.contains(':') { name.rsplit('/').next().map_or(name, Sym::new) } else { name };
        if name.is_empty() {
            return Err("a node group has no name".to_owned());
        }
        Ok(Object {
            kind: Kind::AutoscalerGroup,
            id: ObjectId { namespace: Sym::default(), name },
            dumped: true,
            controller: None,
            newest_time: None,
            created: None,
            trouble: None,
            managed: None,
            piece: None,
            origin: origin.clone(),
            body: Body::Stored(Some(Held::new(group))),
        })
    });
    objects.collect()
}

/// `Name: x`, then `Health: Healthy (… cloudProviderTarget=2 (minSize=1, maxSize=5))` and `ScaleUp: NoActivity (…)`.
fn in_text(text: &str) -> Result<Vec<Reported>, String> {
    let mut groups: Vec<Reported> = Vec::new();
    let lines = text.split_once("NodeGroups:").map_or("", |(_, rest)| rest).lines();
    for (label, rest) in lines.filter_map(|line| line.trim().split_once(':')) {
        let status = rest.split_whitespace().next().unwrap_or_default().to_owned();
        let number = |name: &str| {
            let after = rest.split_once(&format!("{name}=")).map_or("", |(_, after)| after);
            let digits = after.split(|it: char| !it.is_ascii_digit()).next().unwrap_or_default();
            digits.parse::<u32>().map_err(|_| format!("a node group's Health line has no {name}"))
        };
        match (label, groups.last_mut()) {
            ("Name", _) => {
                groups.push(Reported { name: rest.trim().into(), ..Reported::default() })
            }
            ("Health", Some(group)) => {
                group.health = Health {
                    status,
                    cloud_provider_target: number("cloudProviderTarget")?,
                    min_size: number("minSize")?,
                    max_size: number("maxSize")?,
                };
            }
            ("ScaleUp", Some(group)) => group.scale_up = ScaleUp { status },
            _ => {}
        }
    }
    Ok(groups)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_that_ends_in_no_name_is_refused() {
        let status = "nodeGroups: [{name: 'https://example.com/instanceGroups/'}]";
        let problem = groups_in_status(status, &Origin::default()).err();
        assert_eq!(problem.as_deref(), Some("a node group has no name"));
    }
}
