//! What the kinds that define node groups have in common.

use itertools::Itertools;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{Condition, Metadata, non_empty};
use crate::model::{self, Effect, Sym};

#[derive(Deserialize)]
pub struct Taint {
    key: Sym,
    value: Option<Sym>,
    effect: Effect,
}

/// Sorted, since their order replaces no node.
pub fn taints(written: Vec<Taint>) -> Vec<model::Taint> {
    let taint = |Taint { key, value, effect }| model::Taint {
        key,
        value: value.unwrap_or_default(),
        effect,
    };
    written.into_iter().map(taint).sorted().dedup().collect()
}

/// By key, as `VALUE:EFFECT`.
pub fn taint_fields(taints: &[model::Taint]) -> Value {
    let mut fields = Map::new();
    for (key, taints) in &taints.iter().chunk_by(|taint| taint.key) {
        let mut texts = taints
            .map(|it| format!("{}:{:?}", it.value, it.effect).trim_start_matches(':').to_owned());
        fields.insert(key.to_string(), texts.join(",").into());
    }
    fields.into()
}

/// The inverse of `taint_fields`, as a manifest's list.
pub fn taints_from_fields(fields: &Value) -> Result<Value, String> {
    let mut taints = Vec::new();
    for (key, text) in fields.as_object().into_iter().flatten() {
        for item in text.as_str().ok_or("write VALUE:EFFECT, such as batch:NoSchedule")?.split(',')
        {
            let (value, effect) = item.trim().rsplit_once(':').unwrap_or(("", item.trim()));
            taints.push(json!({"key": key, "value": value, "effect": effect}));
        }
    }
    Ok(taints.into())
}

/// Karpenter waits for `True`. A manifest, which has no status, counts as ready.
pub fn why_not_ready(metadata: &Metadata, conditions: &[Condition]) -> Option<Sym> {
    if metadata.deletion_timestamp.is_some() {
        return Some("it is being deleted".into());
    }
    let failed = conditions.iter().find(|it| it.r#type == "Ready" && it.status != "True")?;
    let said =
        non_empty(failed.message.as_str().into()).or(non_empty(failed.reason.as_str().into()));
    Some(said.unwrap_or_else(|| format!("Ready is {}", failed.status).into()))
}
