//! `rbac`: the least ClusterRole with which a live cluster can be read.

use itertools::Itertools;
use serde_json::{Value, json};

use super::{Context, Error, Exit};
use crate::collect::live::{AKS_GROUP, AKS_RESOURCE, SYNCERS, resource};
use crate::kinds::STATUS_NAME;
use crate::model::Kind;
use crate::policy::{CustomKind, Policy};

/// Print the ClusterRole that reading a live cluster needs
#[derive(clap::Args)]
#[command(after_help = "Examples:
  schedrift rbac | kubectl apply -f -
  schedrift rbac --watch | kubectl apply -f -        # for schedrift watch
  schedrift rbac --config-map my-scheduler-config    # no other ConfigMap
  schedrift rbac --logs --configz                    # every way to find the scheduler's configuration")]
pub struct Args {
    /// The role's name
    #[arg(long, default_value = "schedrift")]
    name: String,
    /// Allow only ConfigMaps of this name, and cluster-autoscaler's status; repeatable [default: any, since a scheduler's may have any name]
    #[arg(long = "config-map", value_name = "NAME")]
    config_maps: Vec<String>,
    /// Also allow pods' logs, where a scheduler prints its configuration at start-up
    #[arg(long)]
    logs: bool,
    /// Also allow what --configz needs: the scheduler's page, and port-forwards
    #[arg(long)]
    configz: bool,
    /// Also allow what the watch command needs
    #[arg(long)]
    watch: bool,
    /// Also allow Flux's and Argo CD's objects, from which --base learns what the cluster syncs
    #[arg(long)]
    gitops: bool,
}

pub fn run(args: Args, context: &Context) -> Result<Exit, Error> {
    let role = json!({
        "apiVersion": "rbac.authorization.k8s.io/v1",
        "kind": "ClusterRole",
        "metadata": {"name": args.name},
        "rules": rules(&args, &context.policy()?),
    });
    context.print(&crate::format::to_yaml(&role)?)?;
    Ok(Exit::Clean)
}

fn rules(args: &Args, policy: &Policy) -> Vec<Value> {
    let rule = |group: &str, resources: &[String], verbs: &[&str]| json!({"apiGroups": [group], "resources": resources, "verbs": verbs});
    let in_group = |group| {
        Kind::listed().filter(|kind| kind.group() == group).map(resource).sorted().collect_vec()
    };
    let groups = Kind::listed().map(Kind::group).sorted().dedup();
    let verbs: &[_] = if args.watch { &["list", "watch"] } else { &["list"] };
    let mut rules = groups.map(|group| rule(group, &in_group(group), verbs)).collect_vec();
    let listed = policy.custom_kinds().into_iter().filter(|kind| kind.listed().next().is_some());
    for (group, kinds) in &listed.sorted_by_key(|it| it.group).chunk_by(|it| it.group) {
        let plurals = kinds.flat_map(CustomKind::listed).map(|(_, plural)| plural.to_string());
        rules.push(rule(&group, &plurals.sorted().collect_vec(), verbs));
    }
    rules.push(rule(AKS_GROUP, &[AKS_RESOURCE.into()], &["list"]));
    rules.push(rule("", &["events".into()], &["list"]));
    let mut config_maps = rule("", &["configmaps".into()], &["get"]);
    if !args.config_maps.is_empty() {
        config_maps["resourceNames"] =
            args.config_maps.iter().map(String::as_str).chain([STATUS_NAME]).unique().collect();
    }
    rules.push(config_maps);
    for (group, resources) in SYNCERS.into_iter().filter(|_| args.gitops) {
        rules.push(rule(
            group,
            &resources.iter().map(|it| it.to_string()).collect_vec(),
            &["list"],
        ));
    }
    if args.logs {
        rules.push(rule("", &["pods/log".into()], &["get"]));
    }
    if args.configz {
        // A WebSocket opens with a GET, and newer servers ask for `create` as well.
        rules.push(rule("", &["pods/portforward".into()], &["get", "create"]));
        rules.push(json!({"nonResourceURLs": ["/configz"], "verbs": ["get"]}));
    }
    rules
}
