//! LimitRanges.

use serde_json::{Value, json};

use super::api::{Metadata, api_structs};
use super::field::member;
use super::table::kept_in;
use super::{FieldOf, Place, Repair, Role, Stored};
use crate::model::{self, Limits, ObjectId, Resources, Sym};

api_structs! {
    struct LimitRange {
        metadata: Metadata,
        spec: LimitRangeSpec,
    }

    struct LimitRangeSpec {
        limits: Vec<Limit>,
    }

    struct Limit {
        r#type: Sym,
        min: Resources,
        max: Resources,
        default: Resources,
        default_request: Resources,
        max_limit_request_ratio: Resources,
    }
}

/// No command is offered: a patch replaces the whole list of limits, with the entries that did not drift.
macro_rules! container_limit {
    ($name:literal, $member:ident) => {
        member!(
            $name,
            container.$member,
            Place::Wrapped(|amounts| manifest_with("Container", json!({$name: amounts}))),
            Repair::InManifest
        )
    };
}

impl Stored for LimitRange {
    type Name = ObjectId;
    type Model = model::LimitRange;
    const ROLE: Role = Role::Configuration;
    const FIELDS: &'static [FieldOf<Self::Model>] = &[
        container_limit!("defaultRequest", default_request),
        container_limit!("default", default),
        container_limit!("min", min),
        container_limit!("max", max),
        container_limit!("maxLimitRequestRatio", max_limit_request_ratio),
        member!(
            "pod",
            pod,
            Place::Wrapped(|limit| manifest_with("Pod", limit)),
            Repair::InManifest
        ),
    ];

    kept_in!(limit_ranges);

    fn into_model(self) -> Result<(Metadata, Option<Self::Model>), String> {
        let limits = |of: &str| {
            let limit = self.spec.limits.iter().find(|limit| limit.r#type == of);
            limit.map(Limit::as_written).unwrap_or_default()
        };
        let mut container = limits("Container");
        container.default = container.default.or(&container.max);
        container.default_request =
            container.default_request.or(&container.default).or(&container.min);
        let range = model::LimitRange { container, pod: limits("Pod") };
        Ok((self.metadata, Some(range)))
    }

    fn keep_status(_: &mut Self::Model, _: &Self::Model, _: bool) {}
}

impl Limit {
    fn as_written(&self) -> Limits {
        Limits {
            min: self.min.clone(),
            max: self.max.clone(),
            default: self.default.clone(),
            default_request: self.default_request.clone(),
            max_limit_request_ratio: self.max_limit_request_ratio.clone(),
        }
    }
}

fn manifest_with(r#type: &str, mut limit: Value) -> Result<Value, String> {
    if !limit.is_object() && !limit.is_null() {
        return Err("write limits such as {max: {cpu: 4}}".to_owned());
    }
    limit["type"] = json!(r#type);
    Ok(json!({"spec": {"limits": [limit]}}))
}
