//! The controllers that make pods from a template.

mod status;

use serde::Deserialize;
use serde_json::Value;

use super::Body;
use super::api::placement::LabelSelector;
use super::api::pod_spec::PodSpec;
use super::api::{Annotations, Blank, Condition, Metadata, api_structs};
use super::claim::Claim;
use super::object::{Raw, Remarks};
use crate::model::{Kind, Labels, Rollout, Selector, Share, Sym, Update, Workload};
use status::Status;

api_structs! {
    struct Template {
        metadata: TemplateMetadata,
        spec: PodSpec,
    }

    struct TemplateMetadata {
        annotations: Annotations,
        labels: Labels,
    }

    struct Deployment {
        metadata: Metadata,
        spec: SetSpec,
        status: Status,
    }

    /// A ReplicaSet, StatefulSet or DaemonSet.
    struct Set {
        metadata: Metadata,
        spec: SetSpec,
        status: Status,
    }

    struct SetSpec {
        replicas: Option<u32>,
        selector: Option<LabelSelector>,
        template: Template,
        strategy: Strategy,
        update_strategy: UpdateStrategy,
        paused: bool,
        pod_management_policy: Sym,
        min_ready_seconds: i64,
        volume_claim_templates: Vec<Claim>,
        ordinals: Ordinals,
    }


    struct Ordinals {
        start: u32,
    }

    struct Strategy {
        r#type: Blank<StrategyType>,
        rolling_update: RollingUpdate,
    }

    struct UpdateStrategy {
        r#type: Sym,
        rolling_update: RollingUpdate,
    }

    struct RollingUpdate {
        partition: u32,
        max_unavailable: Value,
        max_surge: Value,
    }

    struct ReplicationController {
        metadata: Metadata,
        spec: ReplicationSpec,
        status: Status,
    }

    struct ReplicationSpec {
        replicas: Option<u32>,
        selector: Labels,
        template: Template,
    }

    struct Job {
        metadata: Metadata,
        spec: JobSpec,
        status: JobStatus,
    }

    struct JobSpec {
        parallelism: Option<u32>,
        completions: Option<u32>,
        suspend: bool,
        selector: Option<LabelSelector>,
        template: Template,
    }

    struct JobStatus {
        succeeded: u32,
        conditions: Vec<Condition>,
    }

    struct CronJob {
        metadata: Metadata,
        spec: CronJobSpec,
    }

    struct CronJobSpec {
        suspend: bool,
        job_template: JobTemplate,
    }

    struct JobTemplate {
        spec: JobSpec,
    }
}

#[derive(Deserialize, PartialEq)]
pub enum StrategyType {
    RollingUpdate,
    Recreate,
}

/// The workload's id and origin are filled in from the object that holds it.
fn finish(metadata: Metadata, workload: Workload) -> (Metadata, Body) {
    let workload = Workload { labels: metadata.labels.clone(), ..workload };
    (metadata, Body::Workload(Box::new(workload)))
}

impl Template {
    fn into_workload(mut self, replicas: Option<u32>) -> Result<Workload, String> {
        self.spec.injection = self.metadata.annotations.injection();
        let (template, claim_templates) = self.spec.into_template(self.metadata.labels)?;
        Ok(Workload { template, claim_templates, replicas, ..Workload::default() })
    }
}

impl SetSpec {
    fn into_workload(mut self) -> Result<Workload, String> {
        // A claim template takes the place of a volume with its name.
        for claim in &self.volume_claim_templates {
            self.template.spec.volumes.retain(|volume| claim.metadata.name != volume.name.as_str());
        }
        let mut workload = self.template.into_workload(self.replicas)?;
        // Before apps/v1, a selector could be left to follow the template's labels.
        let implied = || Selector::from_labels(&workload.template.labels);
        workload.selector = Some(self.selector.map_or_else(implied, Into::into));
        workload.update = self.update_strategy.update()?;
        workload.update.waits_for_deletion |= self.paused;
        workload.first_ordinal = self.ordinals.start;
        let claims = self.volume_claim_templates.into_iter().map(Claim::into_parts);
        workload.claim_templates.extend(claims.map(|(metadata, claim)| (metadata.name, claim)));
        Ok(workload)
    }
}

impl Strategy {
    fn rollout(&self) -> Result<Option<Rollout>, String> {
        if self.r#type.0 == Some(StrategyType::Recreate) {
            return Ok(None);
        }
        Ok(Some(Rollout {
            max_unavailable: share(
                &self.rolling_update.max_unavailable,
                "strategy.rollingUpdate.maxUnavailable",
            )?,
            max_surge: share(&self.rolling_update.max_surge, "strategy.rollingUpdate.maxSurge")?,
        }))
    }
}

impl UpdateStrategy {
    /// The controller's defaults are left out, so that a manifest equals the object that the server makes of it.
    fn update(&self) -> Result<Update, String> {
        let stated = |written: &Value, field: &str, default: Share| {
            if written.is_null() {
                return Ok(None);
            }
            let share = share(written, &format!("updateStrategy.rollingUpdate.{field}"));
            share.map(|share| (share != default).then_some(share))
        };
        let RollingUpdate { partition, max_unavailable, max_surge } = &self.rolling_update;
        Ok(Update {
            waits_for_deletion: self.r#type == "OnDelete",
            partition: *partition,
            max_unavailable: stated(max_unavailable, "maxUnavailable", Share::Pods(1))?,
            max_surge: stated(max_surge, "maxSurge", Share::Pods(0))?,
        })
    }
}

pub(super) fn share(written: &Value, field: &str) -> Result<Share, String> {
    let share = match written {
        Value::Null => Some(Share::Percent(25)),
        Value::String(text) => match text.strip_suffix('%') {
            Some(percent) => percent.parse().ok().map(Share::Percent),
            None => text.parse().ok().map(Share::Pods),
        },
        number => u32::deserialize(number).ok().map(Share::Pods),
    };
    share.ok_or_else(|| format!("spec.{field}: expected a number of pods or a percentage"))
}

impl JobSpec {
    fn into_workload(self, succeeded: u32, stopped: bool) -> Result<Workload, String> {
        let left = self.completions.map_or(u32::MAX, |all| all.saturating_sub(succeeded));
        let at_once = if stopped || self.suspend { 0 } else { self.parallelism.unwrap_or(1) };
        let workload = self.template.into_workload(Some(at_once.min(left)))?;
        Ok(Workload {
            selector: self.selector.map(Into::into),
            suspended: self.suspend,
            ..workload
        })
    }
}

impl Raw for Deployment {
    fn into_body(self) -> Result<(Metadata, Body), String> {
        let rollout = self.spec.strategy.rollout()?;
        Ok(finish(self.metadata, Workload { rollout, ..self.spec.into_workload()? }))
    }

    fn remarks(&self, kind: Kind) -> Remarks {
        self.status.remarks_of(kind, &self.metadata, &self.spec)
    }
}

impl Raw for Set {
    fn into_body(self) -> Result<(Metadata, Body), String> {
        Ok(finish(self.metadata, self.spec.into_workload()?))
    }

    fn remarks(&self, kind: Kind) -> Remarks {
        self.status.remarks_of(kind, &self.metadata, &self.spec)
    }
}

impl Raw for ReplicationController {
    fn into_body(self) -> Result<(Metadata, Body), String> {
        let ReplicationSpec { replicas, selector, template } = self.spec;
        let workload = template.into_workload(replicas)?;
        let selected = if selector.is_empty() { &workload.template.labels } else { &selector };
        let selector = Some(Selector::from_labels(selected));
        Ok(finish(self.metadata, Workload { selector, ..workload }))
    }

    fn remarks(&self, _: Kind) -> Remarks {
        self.status.remarks()
    }
}

impl Raw for Job {
    fn into_body(self) -> Result<(Metadata, Body), String> {
        let finished = self.status.conditions.iter().any(|condition| {
            matches!(condition.r#type.as_str(), "Complete" | "Failed") && condition.status == "True"
        });
        Ok(finish(self.metadata, self.spec.into_workload(self.status.succeeded, finished)?))
    }
}

impl Raw for CronJob {
    fn into_body(self) -> Result<(Metadata, Body), String> {
        let job = JobSpec {
            suspend: self.spec.suspend || self.spec.job_template.spec.suspend,
            ..self.spec.job_template.spec
        };
        Ok(finish(self.metadata, job.into_workload(0, false)?))
    }
}
