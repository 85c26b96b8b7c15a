//! What the API server would refuse of an edited manifest, and what it would drop without a word.

use serde_json::Value;

use super::Proposal;
use super::apply::{ObjectEdit, is_recreated, workload_id};
use crate::collect::{spelling, validity};
use crate::kinds::Body;
use crate::model::{Caveat, Cluster, Kind};

/// Immutable fields under `spec` that are not part of the model.
const IMMUTABLE: [(Kind, &str); 3] = [
    (Kind::StatefulSet, "serviceName"),
    (Kind::StatefulSet, "podManagementPolicy"),
    (Kind::Job, "completionMode"),
];

impl Proposal {
    /// Why the edit could never be applied.
    pub(super) fn refusal(&self, edit: &ObjectEdit, cluster: &Cluster) -> Option<String> {
        if edit.after.is_null() {
            return None;
        }
        let fault = if let Some(object) = &edit.object {
            let faults = validity::faults(object, &edit.manifest.value());
            faults.into_iter().map(|(_, fault)| fault).next().or_else(|| {
                let field = self.edited_immutable_field(edit)?;
                Some(format!("spec.{field} is immutable; delete the {} first", object.kind))
            })
        } else {
            let origin = Some(&edit.manifest.origin);
            let mut own = cluster.workloads.values().filter(|it| it.origin.as_ref() == origin);
            own.find_map(|workload| validity::fault_in_template(&workload.template))
        };
        fault.map(|fault| format!("the API server would refuse it: {fault}"))
    }

    fn edited_immutable_field(&self, edit: &ObjectEdit) -> Option<&'static str> {
        let object = edit.object.as_ref()?;
        let Body::Workload(new) = &object.body else { return None };
        let old = self.unchanged.get(&workload_id(object.kind, object.id))?;
        if old.inferred || old.origin.is_some() || is_recreated(&edit.after) {
            return None;
        }
        let (running, written) = (&edit.running["spec"], &edit.after["spec"]);
        let differs = |field: &str| {
            let is_stated = |side: &Value| side[field].as_str().is_some_and(|it| !it.is_empty());
            is_stated(running) && is_stated(written) && running[field] != written[field]
        };
        let has_fixed_selector =
            object.kind != Kind::ReplicationController && old.selector.is_some();
        if has_fixed_selector && !written["selector"].is_null() && old.selector != new.selector {
            Some("selector")
        } else if object.kind == Kind::Job
            && !old.suspended
            && old.template.spec != new.template.spec
        {
            Some("template")
        } else {
            let mut fields = IMMUTABLE.iter().filter(|(kind, _)| *kind == object.kind);
            fields.find(|(_, field)| differs(field)).map(|(_, field)| *field)
        }
    }

    /// A caveat for each field that is misspelt or misplaced.
    pub(super) fn ignored_fields(&self, edit: &ObjectEdit, what: &str) -> Vec<Caveat> {
        if edit.after.is_null() {
            return Vec::new();
        }
        let slips = spelling::slips(edit.manifest.read_as, &edit.manifest.value());
        let caveat = |(_, slip)| Caveat::new("ignored-field", format!("{what}: {slip}"));
        slips.into_iter().map(caveat).collect()
    }
}
