//! A policy as it is written. Doc comments here become the schema's descriptions.

use std::collections::BTreeMap;

use jiff::SignedDuration;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;

use super::{
    CustomKind, Expectation, FailOn, FleetCluster, Glob, Outage, Policy, PoolExpectation, Rule,
    Severity, Waiver, WorkloadExpectation,
};
use crate::model::{Labels, Sym};
use crate::policy::noise::Noise;

/// What a team has decided about its audits. Lists add to those of the policy that it extends.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
#[schemars(title = "Policy")]
pub struct PolicyFile {
    #[serde(rename = "apiVersion")]
    _api_version: Option<ApiVersion>,
    #[serde(rename = "kind")]
    _kind: Option<Kind>,
    /// default, strict, lenient, or a file, relative to this one.
    pub extends: Option<String>,
    /// The least severity that fails an audit. --fail-on overrides it.
    fail_on: Option<FailOn>,
    /// How long a pod may wait for a node before its workload is stranded, such as 10m or 1h30m.
    #[schemars(with = "Option<String>")]
    pending_grace: Option<Grace>,
    /// The severity of each rule.
    severity: BTreeMap<Rule, Level>,
    /// Node labels that name a pool, tried in order before the providers' own.
    pool_labels: Vec<Sym>,
    /// Labels that name a workload's owner, tried in order on the workload and then on its namespace.
    owner_labels: Vec<Sym>,
    /// The clusters that audit --fleet goes through, by name.
    clusters: BTreeMap<String, FleetCluster>,
    /// Globs of pools whose size, zones and machine types an autoscaler picks.
    elastic: Vec<Glob>,
    /// Globs of drift ids that are not drift.
    ignore: Vec<Glob>,
    /// More node labels and taints that are state rather than configuration.
    noise: Noise,
    pub(super) waivers: Vec<Waiver>,
    /// What must hold, whether or not anything drifted.
    #[schemars(with = "Vec<Expect>")]
    expect: Vec<Expectation>,
    /// What stands in for each out-of-tree scheduler plugin.
    plugins: BTreeMap<Sym, StandIn>,
    /// More custom resources that make pods. One with a built-in one's group and kind replaces it.
    workload_kinds: Vec<CustomKind>,
    /// Globs of KIND, KIND.GROUP or a Terraform resource type, whose edits have no bearing on pods.
    irrelevant_kinds: Vec<Glob>,
}

#[derive(Debug, Deserialize, JsonSchema)]
enum ApiVersion {
    #[serde(rename = "schedrift/v1")]
    V1,
}

#[derive(Debug, Deserialize, JsonSchema)]
enum Kind {
    Policy,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
enum Level {
    Off,
    Note,
    Warning,
    Error,
}

#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
struct Grace(SignedDuration);

impl TryFrom<String> for Grace {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let grace = text.parse().ok().filter(|grace: &SignedDuration| !grace.is_negative());
        grace.map(Self).ok_or("write a duration such as 90s, 10m or 1h30m")
    }
}

/// Either a workload with what it needs, or a pool with the only workloads that may use it.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct Expect {
    /// A glob of NAMESPACE/KIND/NAME.
    workload: Option<Glob>,
    /// Globs of the only pools that the workload may land on.
    #[schemars(length(min = 1))]
    pools: Option<Vec<Glob>>,
    /// The fewest zones that its replicas may land in.
    #[schemars(range(min = 1))]
    min_zones: Option<u32>,
    /// All its replicas are still placed when any one of these is taken away.
    survives: Option<Outage>,
    /// It is eligible for every node.
    covers: Option<Covers>,
    /// A glob of pool names.
    pool: Option<Glob>,
    /// Globs of the only workloads that may land on the pool.
    only: Option<Vec<Glob>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
enum Covers {
    All,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
enum StandIn {
    #[serde(rename = "no-effect")]
    NoEffect,
    RequireNodeLabels(Labels),
}

impl PolicyFile {
    pub fn schema() -> Schema {
        let mut settings = schemars::generate::SchemaSettings::draft2020_12();
        settings.inline_subschemas = true;
        settings.into_generator().into_root_schema_for::<Self>()
    }

    /// Lays this file over the policy that it extends.
    pub fn over(self, mut policy: Policy, name: &str) -> Policy {
        policy.name = name.to_owned();
        policy.fail_on = self.fail_on.unwrap_or(policy.fail_on);
        policy.pending_grace = self.pending_grace.map_or(policy.pending_grace, |grace| grace.0);
        for (rule, level) in self.severity {
            match level {
                Level::Off => policy.severities.remove(&rule),
                Level::Note => policy.severities.insert(rule, Severity::Note),
                Level::Warning => policy.severities.insert(rule, Severity::Warning),
                Level::Error => policy.severities.insert(rule, Severity::Error),
            };
        }
        policy.pool_labels.splice(..0, self.pool_labels);
        policy.owner_labels.splice(..0, self.owner_labels);
        for (cluster, listed) in self.clusters {
            policy.clusters.insert(cluster, listed.listed_in(name));
        }
        policy.elastic.extend(self.elastic);
        policy.ignore.extend(self.ignore);
        policy.noise.extend(self.noise);
        policy.workload_kinds.splice(..0, self.workload_kinds);
        policy.irrelevant_kinds.extend(self.irrelevant_kinds);
        policy.waivers.extend(self.waivers);
        policy.expectations.extend(self.expect);
        policy.stand_ins.extend(self.plugins.into_iter().map(
            |(plugin, stand_in)| match stand_in {
                StandIn::NoEffect => (plugin, Labels::default()),
                StandIn::RequireNodeLabels(labels) => (plugin, labels),
            },
        ));
        policy
    }
}

impl TryFrom<Expect> for Expectation {
    type Error = &'static str;

    fn try_from(expect: Expect) -> Result<Self, Self::Error> {
        let Expect { workload, pools, min_zones, survives, covers, pool, only } = expect;
        let asks = pools.is_some() || min_zones.is_some() || survives.is_some() || covers.is_some();
        match (workload, pool, only) {
            (Some(workload), None, None) if asks => Ok(Self::Workload(WorkloadExpectation {
                workload,
                pools: pools.unwrap_or_default(),
                min_zones,
                survives,
                covers_all: covers.is_some(),
            })),
            (None, Some(pool), Some(only)) if !asks => {
                Ok(Self::Pool(PoolExpectation { pool, only }))
            }
            _ => Err("write `workload` with any of pools, minZones, survives and covers, \
                      or `pool` with `only`"),
        }
    }
}

/// One schema for both forms, since a choice between two gives errors that name neither.
impl JsonSchema for StandIn {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "StandIn".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "description": "no-effect, or the labels that the plugin requires of a node.",
            "type": ["string", "object"],
            "pattern": "^no-effect$",
            "properties": { "requireNodeLabels": generator.subschema_for::<Labels>() },
            "required": ["requireNodeLabels"],
            "additionalProperties": false,
        })
    }
}
