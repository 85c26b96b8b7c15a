//! The values that `--set` takes. A structured one is wrapped in a manifest and read as any manifest is.

use itertools::Itertools;
use serde_json::{Value, json};

use super::target::unknown;
use crate::drift::workloads::fields::{TemplateField, spec_mut};
use crate::kinds::manifest::nested;
use crate::kinds::{Held, Table};
use crate::model::{
    Cluster, Container, Effect, Field, HostPort, Kind, Protocol, Quantity, Resources, Selector,
    Sym, Taint, Workload,
};
use crate::normalize::{self, Side};
use crate::policy::Policy;
use crate::{collect, format};

pub fn key(text: &str) -> Result<Sym, String> {
    let is_key = text.parse::<Selector>().is_ok_and(|it| it.keys().eq([Sym::new(text)]));
    is_key
        .then(|| text.into())
        .ok_or_else(|| format!("{text:?} is not a key such as disk or example.com/disk"))
}

pub fn label(text: &str) -> Result<Sym, String> {
    let is_value =
        text.len() <= 63 && (text.is_empty() || (key(text).is_ok() && !text.contains('/')));
    is_value.then(|| text.into()).ok_or_else(|| {
        format!("{text:?} is not a label value: up to 63 letters, digits and inner - _ .")
    })
}

pub fn name(text: &str) -> Result<Sym, String> {
    if text.is_empty() { Err("the name is empty".to_owned()) } else { label(text) }
}

pub fn count(text: &str) -> Result<u32, String> {
    text.parse().map_err(|_| format!("{text:?} is not a whole number"))
}

pub fn quantity(text: &str) -> Result<Quantity, String> {
    text.parse::<Quantity>().map_err(|error| error.to_string())
}

/// The items of `a,b` or `[a, b]`.
pub fn list(text: &str) -> impl Iterator<Item = &str> {
    text.trim_matches(['[', ']']).split(',').map(|item| item.trim().trim_matches('"'))
}

/// `VALUE:EFFECT` or `EFFECT`, or several with commas between.
pub fn taints(taint_key: &str, text: &str) -> Result<Vec<Taint>, String> {
    let taint = |item: &str| {
        let (value, effect) = item.rsplit_once(':').unwrap_or(("", item));
        let effect = serde_json::from_value::<Effect>(json!(effect)).map_err(|_| {
            format!(
                "{item:?} has no effect; end it in :NoSchedule, :PreferNoSchedule or :NoExecute"
            )
        })?;
        Ok(Taint { key: key(taint_key)?, value: label(value)?, effect })
    };
    list(text).map(taint).collect()
}

/// A workload in which `field` has this value, or its default.
pub fn workload_with(
    workload: &Workload,
    field: &TemplateField,
    text: Option<&str>,
) -> Result<Workload, String> {
    let mut edited = workload.clone();
    let path = match field.name {
        "requests" => return with_requests(edited, text),
        "hostPorts" => {
            let ports = text.into_iter().flat_map(list).map(host_port).try_collect()?;
            let spec = spec_mut(&mut edited);
            spec.init_containers.clear();
            spec.containers = vec![Container { host_ports: ports, ..Container::default() }];
            return Ok(edited);
        }
        "strategy" if workload.id.api_kind() == Some(Kind::Deployment) => vec!["strategy"],
        "hostNetwork" => vec!["template", "spec", "hostNetwork"],
        _ if !field.path.is_empty() => [&["template", "spec"], field.path].concat(),
        name => {
            return Err(format!("change {name} in a manifest, and give that in a later --from"));
        }
    };
    let (labels, containers) = (json!({"app": "edited"}), json!([{"name": "c", "image": "i"}]));
    let mut spec = json!({
        "selector": {"matchLabels": labels},
        "template": {"metadata": {"labels": labels}, "spec": {"containers": containers}},
    });
    *path.iter().fold(&mut spec, |inner, step| &mut inner[step]) = structured(field.name, text)?;
    let read = read(Kind::Deployment, json!({"spec": spec}))?;
    read.workloads
        .values()
        .next()
        .map(|it| Workload::clone(it))
        .ok_or_else(|| "it is no workload".to_owned())
}

/// The named resources become the first container's requests; with none, every request goes.
fn with_requests(mut workload: Workload, text: Option<&str>) -> Result<Workload, String> {
    let wanted = serde_json::from_value::<Option<Resources>>(structured("requests", text)?)
        .map_err(|_| "write requests such as cpu=2,memory=4Gi")?;
    let spec = spec_mut(&mut workload);
    let strip = |amounts: &mut Resources| {
        let stays = |key: Sym| wanted.as_ref().is_some_and(|wanted| !wanted.has(key));
        *amounts = amounts.iter().filter(|it| stays(it.0)).collect();
    };
    for container in spec.containers.iter_mut().chain(&mut spec.init_containers) {
        strip(&mut container.requests);
        strip(&mut container.limits);
    }
    strip(&mut spec.requests);
    strip(&mut spec.limits);
    if let (Some(first), Some(wanted)) = (spec.containers.first_mut(), wanted) {
        first.requests = wanted.or(&first.requests);
    }
    Ok(workload)
}

fn host_port(text: &str) -> Result<HostPort, String> {
    let parse = || {
        let (address, protocol) = text.split_once('/').unwrap_or((text, "TCP"));
        let protocol: Protocol = serde_json::from_value(json!(protocol.to_uppercase())).ok()?;
        let (ip, port) = address.rsplit_once(':').unwrap_or(("", address));
        let ip = Some(ip).filter(|ip| !["", "0.0.0.0"].contains(ip)).map(Sym::new);
        Some(HostPort { port: port.parse().ok().filter(|port| *port > 0)?, protocol, ip })
    };
    parse().ok_or_else(|| format!("{text:?} is not a host port such as 9100 or 53/UDP"))
}

/// An object in which `field` has this value, or its default.
pub fn object_with(
    kind: Kind,
    table: &dyn Table,
    field: Field,
    text: Option<&str>,
) -> Result<Held, String> {
    let ((name, key), places) = (field.parts(), table.places());
    let Some((.., place)) = places.iter().find(|it| (it.0, it.1) == (name, key.is_some())) else {
        let names = places.iter().map(|it| format!("{}{}", it.0, if it.1 { "/KEY" } else { "" }));
        return Err(unknown("field", &field.to_string(), names.chain(["exists".to_owned()])));
    };
    let value = match (key, text) {
        (Some(_), None) => json!({}),
        (Some(key), Some(text)) if text.starts_with(['{', '[']) => {
            nested(&[&key], structured(name, Some(text))?)
        }
        (Some(key), Some(text)) => nested(&[&key], json!(text)),
        (None, _) => structured(name, text)?,
    };
    let cluster = read(kind, place.manifest_with(value)?)?;
    let object = table.ids(&cluster).first().and_then(|id| table.get(&cluster, *id));
    object.ok_or_else(|| format!("it is no {kind}"))
}

/// YAML as in a manifest, or `KEY=VALUE,…` for a map.
fn structured(field: &str, text: Option<&str>) -> Result<Value, String> {
    let Some(text) = text else { return Ok(Value::Null) };
    if field.ends_with("Name") {
        return Ok(json!(text));
    }
    let pairs: Option<Value> = (text.split(','))
        .map(|pair| pair.split_once('=').map(|(key, value)| (key.trim(), value.trim())))
        .collect();
    match pairs.filter(|_| !text.starts_with(['{', '['])) {
        Some(map) => Ok(map),
        None => format::value(text).map_err(|error| error.problem()),
    }
}

fn read(kind: Kind, mut object: Value) -> Result<Cluster, String> {
    object["apiVersion"] =
        json!(format!("{}/{}", kind.group(), kind.versions()[0]).trim_start_matches('/'));
    object["kind"] = json!(kind.api_name());
    object["metadata"]["name"] = json!("edited");
    // The place in a manifest that the user never wrote would only confuse.
    let cause =
        |message: &str| message.rsplit_once("edited: ").map_or(message, |it| it.1).to_owned();
    let collection = collect::read_bytes("edited", object.to_string().as_bytes(), "default".into())
        .map_err(|error| cause(&error.to_string()))?;
    if let Some(warning) = collection.warnings.first() {
        return Err(cause(warning));
    }
    normalize::alone(Side::new([collection]), &Policy::default()).map_err(|error| error.to_string())
}
