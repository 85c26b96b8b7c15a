//! What a policy's expressions read: the pod, its namespace, and the request. Each is made when it is first read.

use std::cell::OnceCell;

use serde_json::{Value, json};

use super::object;
use crate::admit::pod::Request;
use crate::cel::{self, Input};
use crate::model::{NOT_KEPT, NamedExpression, Sym, WorkloadKind};

#[derive(Clone, Default, PartialEq)]
pub struct Documents {
    object: Option<Value>,
    /// The object has all that the stages have done to the model.
    is_current: bool,
    /// Mutation is over, and the server has given the pod its name.
    pub is_named: bool,
    namespace: OnceCell<Value>,
}

impl Documents {
    pub fn outdate(&mut self) {
        self.is_current = false;
    }

    pub(super) fn replace_object(&mut self, object: Value) {
        (self.object, self.is_current) = (Some(object), false);
    }
}

impl Request<'_> {
    pub(super) fn object(&mut self) -> &Value {
        let Documents { object, is_current, is_named, .. } = &mut self.documents;
        let object = object.get_or_insert_with(|| object::as_submitted(self.workload));
        if !std::mem::replace(is_current, true) {
            object::update(object, &self.pod, self.workload, *is_named);
        }
        object
    }

    pub(super) fn evaluate(
        &mut self,
        expression: Sym,
        variables: &[NamedExpression],
        params: &Value,
    ) -> Result<Value, cel::Error> {
        self.object();
        let (documents, request) = (&self.documents, OnceCell::new());
        let object = documents.object.as_ref().unwrap_or(&Value::Null);
        cel::evaluate(expression, variables, &|input| match input {
            Input::Object => object,
            Input::OldObject => &Value::Null,
            Input::Params => params,
            Input::Request => request.get_or_init(|| self.describe(object)),
            Input::NamespaceObject => documents.namespace.get_or_init(|| self.describe_namespace()),
        })
    }

    /// The AdmissionRequest, as the pod's controller makes it.
    fn describe(&self, object: &Value) -> Value {
        let controller = match self.workload.id.class() {
            _ if self.workload.id.kind == "ReplicationController" => Some("replication-controller"),
            WorkloadKind::Deployment | WorkloadKind::ReplicaSet => Some("replicaset-controller"),
            WorkloadKind::StatefulSet if self.workload.id.kind == "StatefulSet" => {
                Some("statefulset-controller")
            }
            WorkloadKind::DaemonSet => Some("daemon-set-controller"),
            WorkloadKind::Job | WorkloadKind::CronJob => Some("job-controller"),
            _ => None,
        };
        let user = controller.map_or(json!(NOT_KEPT), |name| {
            let groups = ["system:serviceaccounts", "system:serviceaccounts:kube-system", "system:authenticated"];
            json!({"username": format!("system:serviceaccount:kube-system:{name}"), "groups": groups, NOT_KEPT: true})
        });
        let kind = json!({"group": "", "version": "v1", "kind": "Pod"});
        let resource = json!({"group": "", "version": "v1", "resource": "pods"});
        json!({
            "operation": "CREATE", "namespace": self.namespace(), "name": object["metadata"]["name"],
            "kind": kind, "requestKind": kind, "resource": resource, "requestResource": resource,
            "userInfo": user, "dryRun": false, "uid": NOT_KEPT, "options": NOT_KEPT,
        })
    }

    fn describe_namespace(&self) -> Value {
        let name = self.namespace();
        json!({
            "apiVersion": "v1", "kind": "Namespace", "spec": NOT_KEPT, "status": {"phase": "Active"},
            "metadata": {"name": name, "labels": self.cluster.namespaces.get(&name), NOT_KEPT: true},
        })
    }
}
