//! Gives each policy binding the parameters that it refers to.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use crate::collect::parameters::{Candidate, Parameters, Standing};
use crate::model::{
    AdmissionConfig, Cluster, ObjectId, ParamKind, ParamRef, Params, PolicyBinding, Sym,
};

pub fn resolve(cluster: &mut Cluster, sources: &Parameters) {
    if cluster.admission_config.bound().all(|it| it.binding.param_ref.is_none()) {
        return;
    }
    let config = Arc::make_mut(&mut cluster.admission_config);
    for (policies, bindings) in [
        (&config.validating_policies, &mut config.validating_bindings),
        (&config.mutating_policies, &mut config.mutating_bindings),
    ] {
        for binding in bindings.values_mut() {
            let kind = policies.get(&binding.policy_name).and_then(|policy| policy.param_kind);
            if let Some((kind, reference)) = kind.zip(binding.param_ref.as_ref()) {
                binding.params = find(kind, reference, &binding.params, sources);
            }
        }
    }
}

/// `stored` is what a snapshot had found.
fn find(kind: ParamKind, reference: &ParamRef, stored: &Params, sources: &Parameters) -> Params {
    if sources.unserved.contains(&kind) {
        return Params::Unserved;
    }
    let of_kind =
        sources.candidates.iter().filter(|it| it.kind == kind.kind && it.group == kind.group());
    let is_near = |it: &Candidate| {
        it.id.namespace.is_empty() || reference.namespace.is_none_or(|own| own == it.id.namespace)
    };
    // A dump may have a few of kube-system's ConfigMaps for the sake of the scheduler, and no others.
    let shows_all = |it: &Candidate| {
        it.standing == Standing::Dumped && is_near(it) && it.id.namespace != "kube-system"
    };
    let is_listed = sources.answered.iter().any(|it| it.0 == kind && it.1 == *reference)
        || of_kind.clone().any(shows_all);

    let (mut objects, mut is_known) = (BTreeMap::new(), is_listed);
    if let (Params::Found(known), false) = (stored, is_listed) {
        objects.extend(known.iter().map(|object| (id_of(object), object.clone())));
        is_known = true;
    }
    for candidate in
        of_kind.filter(|it| is_near(it) && reference.name.is_none_or(|name| name == it.id.name))
    {
        objects.remove(&candidate.id);
        if candidate.standing != Standing::Withdrawn
            && reference.selector.matches(&candidate.labels)
        {
            objects.insert(candidate.id, Arc::new(candidate.to_object(kind)));
        }
        is_known |= reference.name.is_some()
            && (reference.namespace.is_some() || candidate.id.namespace.is_empty());
    }
    if is_known { Params::Found(objects.into_values().collect()) } else { stored.clone() }
}

fn id_of(object: &Value) -> ObjectId {
    let text = |key: &str| Sym::new(object["metadata"][key].as_str().unwrap_or_default());
    ObjectId { namespace: text("namespace"), name: text("name") }
}

/// Unknown is not deleted: a side that could not see a binding's parameters takes the other's.
pub fn borrow(side: &mut Cluster, lender: &AdmissionConfig) {
    let lacks = |it: &PolicyBinding| it.param_ref.is_some() && it.params == Params::Unknown;
    if !side.admission_config.bound().any(|it| lacks(it.binding)) {
        return;
    }
    let config = Arc::make_mut(&mut side.admission_config);
    for (own, theirs) in [
        (&mut config.validating_bindings, &lender.validating_bindings),
        (&mut config.mutating_bindings, &lender.mutating_bindings),
    ] {
        for (name, binding) in own.iter_mut().filter(|it| lacks(it.1)) {
            if let Some(lent) = theirs.get(name).filter(|it| it.param_ref == binding.param_ref) {
                binding.params = lent.params.clone();
            }
        }
    }
}
