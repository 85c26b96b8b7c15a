//! What the validating policies last said on this thread.
//!
//! An audit admits each workload in several worlds, one after another, and most drift changes nothing that a policy
//! reads. Making the pod's JSON and asking fifty policies again would cost more than placing its replicas.

use std::cell::RefCell;
use std::sync::Arc;

use super::Documents;
use crate::admit::pod::{Doubt, Refusal, Request};
use crate::model::{AdmissionConfig, Labels, Pod, Workload};

/// All that a validating policy can read.
#[derive(PartialEq)]
struct Question {
    pod: Pod,
    workload: Workload,
    documents: Documents,
    namespace_labels: Option<Labels>,
    config: Arc<AdmissionConfig>,
}

struct Answer {
    verdict: Result<(), Refusal>,
    doubts: Vec<Doubt>,
}

thread_local! {
    static LAST: RefCell<Option<(Question, Answer)>> = const { RefCell::new(None) };
}

/// Runs `validate`, unless it has just answered the same question.
pub(super) fn or_ask(
    request: &mut Request,
    validate: fn(&mut Request) -> Result<(), Refusal>,
) -> Result<(), Refusal> {
    let question = Question {
        pod: request.pod.clone(),
        workload: request.workload.clone(),
        documents: request.documents.clone(),
        namespace_labels: request.cluster.namespaces.get(&request.namespace()).cloned(),
        config: request.cluster.admission_config.clone(),
    };
    let answer = match LAST.take() {
        Some((asked, answer)) if asked == question => answer,
        _ => {
            let earlier_doubts = request.doubts.len();
            let verdict = validate(request);
            Answer { verdict, doubts: request.doubts.split_off(earlier_doubts) }
        }
    };
    request.doubts.extend_from_slice(&answer.doubts);
    let verdict = answer.verdict.clone();
    LAST.set(Some((question, answer)));
    verdict
}
