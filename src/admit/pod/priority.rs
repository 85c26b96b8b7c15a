//! The Priority admission plugin.

use super::{Refusal, Request, Stage};
use crate::model::{Kind, PriorityClass, Sym};

pub(super) fn resolve(request: &mut Request) -> Result<(), Refusal> {
    let (cluster, is_second_pass) = (request.cluster, request.is_second_pass);
    let all_known = cluster.coverage.holds_all(Kind::PriorityClass);
    let spec = request.spec_mut();
    let class = match spec.priority_class_name {
        Some(name) => {
            match cluster.priority_classes.get(&name).cloned().or_else(|| built_in_class(name)) {
                Some(class) => class,
                None if all_known => {
                    return Err(Refusal::new(
                        Stage::Priority,
                        format!("no PriorityClass with name {name} was found"),
                        format!("create PriorityClass {name}, or name one that exists"),
                    ));
                }
                None => return Ok(()),
            }
        }
        None => {
            let defaults =
                cluster.priority_classes.iter().filter(|(_, class)| class.global_default);
            match defaults.min_by_key(|(_, class)| class.value) {
                Some((name, class)) => {
                    spec.priority_class_name = Some(*name);
                    class.clone()
                }
                None if all_known => PriorityClass::default(),
                None => return Ok(()),
            }
        }
    };
    let clash = |field: &str, stated: String, given: String| {
        if is_second_pass {
            let cause = format!(
                "a policy changes the pod's class after {field} was set to {stated}, and the new class gives {given}"
            );
            return Refusal::new(
                Stage::Priority,
                cause,
                format!("make the policy remove /spec/{field} too"),
            );
        }
        let cause = format!("the pod states {field} {stated}, but its class gives {given}");
        Refusal::new(Stage::Priority, cause, format!("leave {field} out of the template"))
    };
    if let Some(stated) = spec.priority.filter(|stated| *stated != class.value) {
        return Err(clash("priority", stated.to_string(), class.value.to_string()));
    }
    let given = class.preemption_policy;
    if let Some(stated) = spec.preemption_policy.filter(|stated| *stated != given) {
        return Err(clash("preemptionPolicy", format!("{stated:?}"), format!("{given:?}")));
    }
    (spec.priority, spec.preemption_policy) = (Some(class.value), Some(given));
    Ok(())
}

/// The two classes that every API server creates.
fn built_in_class(name: Sym) -> Option<PriorityClass> {
    let value = match name.as_str() {
        "system-cluster-critical" => 2_000_000_000,
        "system-node-critical" => 2_000_001_000,
        _ => return None,
    };
    Some(PriorityClass { value, ..PriorityClass::default() })
}
