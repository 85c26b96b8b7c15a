//! ValidatingAdmissionPolicies and MutatingAdmissionPolicies.
//!
//! A policy runs once for each binding that matches the pod, and for each of that binding's parameters. Its
//! expressions read the pod as JSON, which `object` makes from the model and the template's text. A mutation patches
//! that JSON (`patch`), and what it changed is read back into the model (`adopt`).

mod adopt;
mod documents;
mod object;
mod patch;
mod remembered;

use serde_json::Value;

pub(super) use documents::Documents;

use super::{Doubt, Refusal, Request, Stage};
use crate::cel;
use crate::model::{
    AdmissionPolicy, BoundPolicy, Kind, Mutation, NamedExpression, PRIVATE_FIELDS, Params, Sym,
    Validation, words_in,
};

/// How running a policy ends, unless it admits the pod.
enum Stop {
    /// A validation is false, with this message.
    Denied(String),
    /// Its failure policy decides.
    Failed(String),
    /// The API server gives up on the request, whatever the failure policy says.
    Aborted(String),
    /// The real answer cannot be told here.
    Unknown(String),
}

/// One policy with one of its bindings, on one pod.
struct Invocation<'r, 'a> {
    request: &'r mut Request<'a>,
    bound: BoundPolicy<'a>,
    kind: Kind,
}

pub(super) fn mutate(request: &mut Request) -> Result<(), Refusal> {
    let (cluster, is_second_pass) = (request.cluster, request.is_second_pass);
    let policies = cluster.admission_config.bound_mutating();
    for bound in policies.filter(|it| !is_second_pass || it.policy.is_reinvoked) {
        Invocation { request: &mut *request, bound, kind: Kind::MutatingAdmissionPolicy }.run()?;
    }
    Ok(())
}

pub(super) fn validate(request: &mut Request) -> Result<(), Refusal> {
    if request.cluster.admission_config.validating_bindings.is_empty() {
        return Ok(());
    }
    remembered::or_ask(request, run_validating)
}

fn run_validating(request: &mut Request) -> Result<(), Refusal> {
    let cluster = request.cluster;
    for bound in cluster.admission_config.bound_validating() {
        Invocation { request: &mut *request, bound, kind: Kind::ValidatingAdmissionPolicy }
            .run()?;
    }
    Ok(())
}

/// Whether a webhook that fails closed is called. A condition that fails refuses the pod just as the call would.
pub(super) fn meets_conditions(
    request: &mut Request,
    kind: Kind,
    name: Sym,
    conditions: &[NamedExpression],
) -> bool {
    match check_conditions(request, conditions, &[], &Value::Null) {
        Ok(are_met) => are_met,
        Err(Stop::Unknown(why)) => {
            request.doubts.push(Doubt { kind, name, why });
            false
        }
        Err(_) => true,
    }
}

/// One that is false decides, even if another fails.
fn check_conditions(
    request: &mut Request,
    conditions: &[NamedExpression],
    variables: &[NamedExpression],
    params: &Value,
) -> Result<bool, Stop> {
    let mut outcome = Ok(true);
    for condition in conditions {
        match request
            .evaluate(condition.expression, variables, params)
            .map_err(Stop::from)
            .and_then(as_flag)
        {
            Ok(true) => {}
            Ok(false) => return Ok(false),
            Err(_) if matches!(outcome, Err(Stop::Unknown(_))) => {}
            Err(stop) => outcome = Err(stop),
        }
    }
    outcome
}

impl<'a> Invocation<'_, 'a> {
    fn run(mut self) -> Result<(), Refusal> {
        let BoundPolicy { policy, binding } = self.bound;
        let (cluster, pod) = (self.request.cluster, &self.request.pod);
        if !policy.matches.covers(pod.id.namespace, &pod.labels, cluster) {
            return Ok(());
        }
        if let (Some(kind), Params::Unserved) = (policy.param_kind, &binding.params) {
            return self
                .conclude(Stop::Failed(format!("its paramKind {} is not served", kind.kind)));
        }
        if !binding.matches.covers(pod.id.namespace, &pod.labels, cluster) {
            return Ok(());
        }
        let enforces = self.kind == Kind::MutatingAdmissionPolicy
            || binding.actions.iter().any(|it| *it == "Deny");
        // Missing parameters refuse the pod even under a binding that only warns.
        match self.params() {
            Err(Stop::Unknown(_)) | Ok(_) if !enforces => Ok(()),
            Err(stop) => self.conclude(stop),
            Ok(all) => all.into_iter().try_for_each(|params| match self.run_with(params) {
                Ok(()) => Ok(()),
                Err(stop) => self.conclude(stop),
            }),
        }
    }

    /// A policy without parameters runs once, with null.
    fn params(&self) -> Result<Vec<&'a Value>, Stop> {
        let BoundPolicy { policy, binding } = self.bound;
        let Some((kind, reference)) = policy.param_kind.zip(binding.param_ref.as_ref()) else {
            return Ok(vec![&Value::Null]);
        };
        let named = || {
            reference.name.map_or(format!("{} with {}", kind.kind, reference.selector), |name| {
                format!("{} {name}", kind.kind)
            })
        };
        let Params::Found(objects) = &binding.params else {
            let why =
                if kind.kind == "Secret" { "are never read" } else { "are in none of the sources" };
            return Err(Stop::Unknown(format!("its parameters, {}, {why}", named())));
        };
        let namespace = reference.namespace.unwrap_or(self.request.namespace());
        let is_near = |object: &&Value| {
            object["metadata"]["namespace"].as_str().is_none_or(|it| namespace == it)
        };
        let found: Vec<_> = objects.iter().map(|object| &**object).filter(is_near).collect();
        if found.is_empty() && !reference.allows_missing {
            return Err(Stop::Failed(format!("its parameters, {}, are not found", named())));
        }
        Ok(found)
    }

    fn run_with(&mut self, params: &Value) -> Result<(), Stop> {
        let policy = self.bound.policy;
        if !check_conditions(self.request, &policy.match_conditions, &policy.variables, params)? {
            return Ok(());
        }
        for mutation in &policy.mutations {
            match self.apply(*mutation, params) {
                Err(Stop::Failed(_)) if policy.fails_open => {}
                outcome => outcome?,
            }
        }
        let mut outcome = Ok(());
        for validation in &policy.validations {
            match self.evaluate(validation.expression, params).and_then(as_flag) {
                Ok(true) => {}
                Ok(false) => return Err(Stop::Denied(self.message(validation, params))),
                Err(Stop::Failed(_)) if policy.fails_open => {}
                // A later validation may still settle it.
                Err(unknown @ Stop::Unknown(_)) => outcome = Err(unknown),
                Err(stop) => return Err(stop),
            }
        }
        outcome
    }

    fn apply(&mut self, mutation: Mutation, params: &Value) -> Result<(), Stop> {
        let patch = self.evaluate(mutation.expression(), params)?;
        let version = self.request.cluster.effective_version();
        let mut patched = self.request.object().clone();
        match mutation {
            Mutation::JsonPatch(_) => patch::json_patch(&mut patched, patch, version)?,
            Mutation::ApplyConfiguration(_) => patch::apply_configuration(&mut patched, patch)?,
        }
        adopt::changes(self.request, patched)
    }

    fn evaluate(&mut self, expression: Sym, params: &Value) -> Result<Value, Stop> {
        Ok(self.request.evaluate(expression, &self.bound.policy.variables, params)?)
    }

    fn message(&mut self, validation: &Validation, params: &Value) -> String {
        if let Some(expression) = validation.message_expression
            && !may_quote_secrets(self.bound.policy)
            && let Ok(Value::String(message)) = self.evaluate(expression, params)
            && !message.trim().is_empty()
            && !message.contains('\n')
        {
            return message;
        }
        let expression = || validation.expression.split_whitespace().collect::<Vec<_>>().join(" ");
        validation.message.map_or_else(
            || format!("failed expression: {}", expression()),
            |it| it.trim().to_owned(),
        )
    }

    fn conclude(&mut self, stop: Stop) -> Result<(), Refusal> {
        let (BoundPolicy { policy, binding }, kind) = (self.bound, self.kind);
        let name = binding.policy_name;
        let (what, remedy) = match stop {
            Stop::Failed(_) if policy.fails_open => return Ok(()),
            Stop::Unknown(why) => {
                self.request.doubts.push(Doubt { kind, name, why });
                return Ok(());
            }
            Stop::Denied(message) => (
                format!("denies the pod: {message}"),
                "make the template meet the policy, or narrow its binding",
            ),
            Stop::Failed(_) if may_quote_secrets(policy) => {
                ("fails on the pod".to_owned(), "correct the policy")
            }
            Stop::Failed(why) | Stop::Aborted(why) => (
                format!("fails on the pod: {why}"),
                "correct the policy or its parameters, or narrow its binding",
            ),
        };
        let stage = match kind {
            Kind::MutatingAdmissionPolicy => Stage::MutatingAdmissionPolicy,
            _ => Stage::ValidatingAdmissionPolicy,
        };
        Err(Refusal::new(stage, format!("{kind} {name} {what}"), remedy))
    }
}

/// Whether its messages and errors could repeat an environment value or an argument.
fn may_quote_secrets(policy: &AdmissionPolicy) -> bool {
    policy.expressions().flat_map(words_in).any(|word| PRIVATE_FIELDS.contains(&word))
}

fn as_flag(value: Value) -> Result<bool, Stop> {
    value.as_bool().ok_or_else(|| Stop::Failed("the result is not a bool".to_owned()))
}

impl From<cel::Error> for Stop {
    fn from(error: cel::Error) -> Self {
        match error {
            cel::Error::Fails(why) => Self::Failed(why),
            limit => Self::Unknown(format!("an expression {limit}")),
        }
    }
}
