//! Validating and mutating admission policies, webhooks, and a second scheduler's pods.

use serde_json::{Value, json};

use super::{Dump, QUIET};
use crate::support::Sandbox;

const VALIDATING: &str = "ValidatingAdmissionPolicy";
const MUTATING: &str = "MutatingAdmissionPolicy";
const PASSWORD: &str = "canary-password";

fn web() -> Dump {
    let container = json!({"name": "app", "image": "registry.example/web:1", "args": [PASSWORD],
        "env": [{"name": "TOKEN", "value": PASSWORD}], "resources": {"requests": {"cpu": "0.5"}}});
    Dump::new().running("web", 2, json!({"containers": [container]}))
}

fn new_pods() -> Value {
    json!([{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}])
}

/// With the policy `rule`, and its binding.
fn under(cluster: Dump, kind: &str, mut spec: Value) -> Dump {
    spec["matchConstraints"] = json!({"resourceRules": new_pods()});
    let binding = json!({"policyName": "rule", "validationActions": (kind == VALIDATING).then_some(["Deny"])});
    cluster.with(json!({"kind": kind, "metadata": {"name": "rule"}, "spec": spec})).with(
        json!({"kind": format!("{kind}Binding"), "metadata": {"name": "rule"}, "spec": binding}),
    )
}

fn demanding(expression: &str) -> Dump {
    under(web(), VALIDATING, json!({"validations": [{"expression": expression, "message": "no"}]}))
}

fn patching(cluster: Dump, steps: &str) -> Dump {
    under(
        cluster,
        MUTATING,
        json!({"mutations": [{"jsonPatch": {"expression": format!("[{steps}]")}}]}),
    )
}

#[test]
fn expressions_see_the_pod_as_the_server_does() {
    for expression in [
        "object.spec.containers[0].resources.requests.cpu == '500m'",
        "object.spec.serviceAccountName == 'default' && object.spec.priority == 0",
        "object.spec.volumes.exists(v, has(v.projected)) && !has(object.spec.hostNetwork)",
        "object.spec.tolerations.map(t, t.tolerationSeconds).sum() == 600",
        "object.metadata.ownerReferences[0].kind == 'ReplicaSet' && oldObject == null",
        "{'cpu': '500m'} == object.spec.containers[0].resources.requests",
        "request.userInfo.username.endsWith(':replicaset-controller') && namespaceObject.metadata.name == 'shop'",
        "object.spec.containers[0].image.find('[0-9]+$') == '1' && url('https://a.example:8/b').getPort() == '8'",
        "!format.dns1123Label().validate(object.metadata.labels.app).hasValue()",
        "object.spec.nothing || true",
    ] {
        assert_eq!(demanding(expression).explain("web", ""), "schedulable 2/2", "{expression}");
        let refused = "refused 0/2: ValidatingAdmissionPolicy rule denies the pod: no";
        assert_eq!(
            demanding(&format!("!({expression})")).explain("web", ""),
            refused,
            "{expression}"
        );
    }
}

#[test]
fn an_error_follows_the_failure_policy_and_an_unused_variable_is_harmless() {
    let broken = demanding("object.metadata.labels.team == 'blue'");
    assert!(broken.explain("web", "").ends_with("fails on the pod: no such key: team"));
    assert_eq!(
        broken.set(VALIDATING, "spec/failurePolicy", json!("Ignore")).explain("web", ""),
        "schedulable 2/2"
    );

    let variables = json!([{"name": "broken", "expression": "object.nothing"},
        {"name": "app", "expression": "object.metadata.labels.app"}]);
    let lazy = demanding("variables.app == 'web'").set(VALIDATING, "spec/variables", variables);
    assert_eq!(lazy.explain("web", ""), "schedulable 2/2");
}

#[test]
fn a_remembered_result_is_not_given_to_another_pod() {
    let cluster = demanding("object.metadata.labels.app == 'web'")
        .running("api", 1, json!({}))
        .running("zoo", 1, json!({}));
    let warning = cluster.clone().set(
        &format!("{VALIDATING}Binding"),
        "spec/validationActions",
        json!(["Warn"]),
    );
    let finding = |name: &str| {
        format!(
            "unschedulable {name} <- validatingadmissionpolicybinding/rule:validationActions: \
                 new pods are refused: ValidatingAdmissionPolicy rule denies the pod: no"
        )
    };
    assert_eq!(warning.audit(&cluster), [finding("api"), finding("zoo")]);
}

#[test]
fn a_remembered_result_tells_a_key_from_its_value() {
    let cluster = || web().running("api", 1, json!({})).running("zoo", 1, json!({}));
    let expression = "'app' in object.metadata.labels && object.metadata.labels.app != 'web'";
    let validations = json!([{"expression": expression, "message": "no"}]);
    let findings =
        cluster().audit(&under(cluster(), VALIDATING, json!({"validations": validations})));
    assert_eq!(findings.len(), 1, "{findings:?}");
    assert!(findings[0].starts_with("unschedulable web <- "), "{findings:?}");
}

#[test]
fn the_same_pod_is_judged_again_where_its_namespace_differs() {
    let before = demanding("!('frozen' in namespaceObject.metadata.labels)");
    let frozen = before.clone().set("Namespace", "metadata/labels/frozen", json!("yes"));
    assert_eq!(
        before.audit(&frozen),
        ["unschedulable web <- namespace/shop:label/frozen: \
          new pods are refused: ValidatingAdmissionPolicy rule denies the pod: no"]
    );
}

fn with_registry(registry: &str) -> Dump {
    demanding("object.spec.containers.all(c, c.image.startsWith(params.data.registry))")
        .set(VALIDATING, "spec/paramKind", json!({"apiVersion": "v1", "kind": "ConfigMap"}))
        .set(&format!("{VALIDATING}Binding"), "spec/paramRef", json!({"name": "limits", "namespace": "shop"}))
        .with(json!({"kind": "ConfigMap", "metadata": {"name": "limits"}, "data": {"registry": registry}}))
        .with(json!({"kind": "ConfigMap", "metadata": {"name": "other"}, "data": {"password": PASSWORD}}))
}

#[test]
fn parameters_drift_and_are_blamed() {
    let before = with_registry("registry.example/");
    assert_eq!(before.audit(&with_registry("registry.")), QUIET);
    for now in [with_registry("mirror.example/"), before.clone().without("ConfigMap", "limits")] {
        let findings = before.audit(&now);
        assert!(
            findings[0]
                .starts_with("unschedulable web <- validatingadmissionpolicybinding/rule:params"),
            "{findings:?}"
        );
    }
}

#[test]
fn an_image_is_drift_only_where_a_policy_refuses_it() {
    let before = with_registry("registry.example/");
    let pulling = |image: &str| {
        before.clone().set("Deployment", "spec/template/spec/containers/0/image", json!(image))
    };
    let findings = before.audit(&pulling("hub.example/web:1"));
    assert!(
        findings[0].starts_with("unschedulable web <- workload/shop/Deployment/web:template"),
        "{findings:?}"
    );

    let sandbox = Sandbox::new();
    sandbox
        .write("a.json", before.text())
        .write("b.json", pulling("registry.example/web:2").text());
    sandbox.run("diff --baseline a.json --from b.json").exits(0);
    let [a, b] = ["a", "b"]
        .map(|it| sandbox.run(&format!("snapshot --config-only --from {it}.json")).stdout);
    assert_eq!(a, b);

    // One that is refused already does not drift from its own snapshot.
    sandbox.write("c.json", pulling("hub.example/web:1").text());
    sandbox.run("snapshot --config-only --from c.json --output-file c.yaml").exits(0);
    sandbox.run("diff --baseline c.yaml --from c.json").exits(0);
}

#[test]
fn a_policy_reads_secrets_that_no_snapshot_or_message_holds() {
    let validation = json!([{"expression": "object.spec.containers[0].env[0].value != object.spec.containers[0].args[0]",
        "messageExpression": "object.spec.containers[0].env[0].value"}]);
    let sandbox = Sandbox::new();
    sandbox.write(
        "dump.json",
        with_registry("").set(VALIDATING, "spec/validations", validation).text(),
    );
    for (command, code) in
        [("snapshot", 0), ("snapshot --config-only", 0), ("explain shop/Deployment/web", 1)]
    {
        let run = sandbox.run(&format!("{command} --from dump.json -o json")).exits(code);
        assert!(!run.stdout.contains(PASSWORD), "{command}");
    }
    sandbox.run("snapshot --from dump.json --output-file snapshot.yaml").exits(0);
    let run = sandbox.run("explain shop/Deployment/web --from snapshot.yaml -o json");
    assert!(run.stdout.contains("which the source does not hold"), "{run:#?}");
}

#[test]
fn a_new_policy_that_cannot_be_evaluated_does_not_pass() {
    let now = demanding("authorizer.group('').resource('pods').check('create').allowed()");
    let findings = demanding("true").audit(&now);
    assert_eq!(
        findings,
        [
            "unverified  <- validatingadmissionpolicy/rule:validations: its effect cannot be simulated"
        ]
    );
    assert_eq!(now.audit(&now), QUIET);
}

#[test]
fn a_mutation_moves_pods_and_its_tolerations_go_with_it() {
    let selecting = |tier: &str| {
        patching(
            web(),
            &format!(
                "JSONPatch{{op: 'add', path: '/spec/nodeSelector', value: {{'tier': '{tier}'}}}}"
            ),
        )
    };
    assert_eq!(
        selecting("gold").audit(&selecting("lead")),
        [
            "unschedulable web <- mutatingadmissionpolicy/rule:mutations: 2/2 → 0/2 replicas; needs tier=lead"
        ]
    );

    let tainted = web()
        .set("Node", "spec/taints", json!([{"key": "edge", "effect": "NoSchedule"}]))
        .set("Pod", "spec/tolerations", json!([{"key": "edge", "operator": "Exists"}]));
    let step = "JSONPatch{op: 'add', path: '/spec/tolerations/-', value: {'key': 'edge', 'operator': 'Exists'}}";
    let findings = patching(tainted.clone(), step).audit(&patching(tainted, ""));
    assert!(findings[0].ends_with("does not tolerate edge:NoSchedule"), "{findings:?}");
}

#[test]
fn built_in_stages_run_again_after_a_mutation() {
    let cluster =
        web().with(json!({"kind": "PriorityClass", "metadata": {"name": "high"}, "value": 9}));
    let rank = "JSONPatch{op: 'add', path: '/spec/priorityClassName', value: 'high'}";
    assert!(patching(cluster.clone(), rank).explain("web", "").starts_with("refused"));
    let cleared = format!("{rank}, JSONPatch{{op: 'remove', path: '/spec/priority'}}");
    assert_eq!(patching(cluster, &cleared).explain("web", ""), "schedulable 2/2");

    let range = json!({"limits": [{"type": "Container", "defaultRequest": {"cpu": "9"}}]});
    let limited =
        web().with(json!({"kind": "LimitRange", "metadata": {"name": "sizes"}, "spec": range}));
    let applying = |expression: &str| {
        let mutations = json!({"mutations": [{"applyConfiguration": {"expression": expression}}]});
        under(limited.clone(), MUTATING, mutations).explain("web", "")
    };
    let sidecar = "Object{spec: Object.spec{containers: [Object.spec.containers{name: 'agent', image: 'agent'}]}}";
    assert!(applying(sidecar).starts_with("unschedulable"));
    assert!(
        applying("Object{spec: Object.spec{nodeSelector: {'tier': 'gold'}}}")
            .ends_with("which is atomic")
    );
}

/// `gate` serves a webhook for the pods that do not have its own label.
fn guarded() -> Dump {
    let others =
        json!({"matchExpressions": [{"key": "app", "operator": "NotIn", "values": ["gate"]}]});
    let webhook = json!({"name": "gate.example.com", "rules": new_pods(), "objectSelector": others,
        "clientConfig": {"service": {"namespace": "shop", "name": "gate"}}});
    web()
        .running("gate", 1, json!({}))
        .with(json!({"kind": "Service", "metadata": {"name": "gate"}, "spec": {"selector": {"app": "gate"}}}))
        .with(json!({"kind": "ValidatingWebhookConfiguration", "metadata": {"name": "gate"}, "webhooks": [webhook]}))
}

#[test]
fn a_webhook_that_fails_closed_needs_a_ready_pod() {
    let down = guarded().without("Pod", "gate-0");
    assert_eq!(
        guarded().audit(&down).iter().filter(|it| it.contains(" web ")).collect::<Vec<_>>(),
        [
            "unschedulable web <- validatingwebhookconfiguration/gate:backend: new pods are refused: \
          webhook gate.example.com fails closed, and shop/Deployment/gate has no ready pod"
        ]
    );
    let ignored = down.clone().set(
        "ValidatingWebhookConfiguration",
        "webhooks/0/failurePolicy",
        json!("Ignore"),
    );
    assert_eq!(ignored.explain("web", ""), "schedulable 2/2");
    assert_eq!(
        down.set("Service", "spec/selector", Value::Null).explain("web", ""),
        "schedulable 2/2"
    );

    let scaled = guarded().ask("audit --scale shop/Deployment/gate=0").exits(1);
    assert!(scaled.stdout.contains("is scaled to zero"), "{scaled:#?}");
}

#[test]
fn a_webhook_that_starts_to_guard_its_own_pods_is_found() {
    let now =
        guarded().set("ValidatingWebhookConfiguration", "webhooks/0/objectSelector", json!({}));
    let findings = guarded().audit(&now);
    assert_eq!(findings.len(), 1);
    assert!(
        findings[0]
            .starts_with("unschedulable gate <- validatingwebhookconfiguration/gate:webhooks/"),
        "{findings:?}"
    );
    assert_eq!(now.audit(&now), QUIET);
}

#[test]
fn a_second_scheduler_needs_a_ready_pod() {
    let before = Dump::new().running("batch-scheduler", 1, json!({})).running(
        "web",
        2,
        json!({"schedulerName": "batch"}),
    );
    let findings = before.audit(&before.clone().without("Pod", "batch-scheduler-0"));
    assert!(
        findings.iter().any(|it| it.starts_with("unschedulable web <- scheduler/batch:backend")),
        "{findings:?}"
    );
}

/// `web`, whose pods have a container that a webhook added. What that mounts is not known.
fn with_sidecar(cluster: Dump, name: &str) -> Dump {
    let containers = json!([{"name": "app", "image": "registry.example/web:1"}, {"name": name, "image": "proxy:1"}]);
    cluster.set("Pod", "spec/containers", containers).set(
        "Namespace",
        "metadata/labels/istio-injection",
        json!(if name == "istio-proxy" { "enabled" } else { "disabled" }),
    )
}

const NO_TERMINAL: &str = "object.spec.containers.filter(c, has(c.tty)).size() == 0";

#[test]
fn a_new_policy_that_reads_what_is_not_known_of_a_sidecar_is_not_judged() {
    for name in ["vault-agent", "istio-proxy"] {
        let sandbox = Sandbox::new();
        sandbox.write("then.json", with_sidecar(demanding("true"), name).text());
        sandbox.write("now.json", with_sidecar(demanding(NO_TERMINAL), name).text());
        let report =
            sandbox.run("audit --baseline then.json --from now.json -o json").exits(1).json();
        assert_eq!(report["notJudged"][0]["what"], "ValidatingAdmissionPolicy rule", "{name}");
    }
}

/// A new image for `web`, whose pods get the label `tier`.
fn edit_of_web(tier: Option<&str>, has_terminal: bool) -> String {
    let mut labels = json!({"app": "web"});
    if let Some(tier) = tier {
        labels["tier"] = tier.into();
    }
    let container = json!({"name": "app", "image": "registry.example/web:2", "tty": has_terminal});
    let template = json!({"metadata": {"labels": labels}, "spec": {"containers": [container]}});
    json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web", "namespace": "shop"},
        "spec": {"replicas": 2, "selector": {"matchLabels": {"app": "web"}}, "template": template}})
    .to_string()
}

#[test]
fn a_sidecar_that_runs_holds_back_only_an_edit_that_the_policy_may_refuse() {
    for name in ["vault-agent", "istio-proxy"] {
        let sandbox = Sandbox::new();
        sandbox.write("now.json", with_sidecar(demanding(NO_TERMINAL), name).text());
        for (has_terminal, exit) in [(false, 0), (true, 1)] {
            sandbox.write("edit.json", edit_of_web(None, has_terminal));
            sandbox.run("audit --from now.json --change edit.json").exits(exit);
        }
    }
}

#[test]
fn an_edit_that_brings_a_sidecar_under_a_policy_is_not_judged() {
    let selector = json!({"matchLabels": {"tier": "strict"}});
    let cluster =
        demanding(NO_TERMINAL).set(VALIDATING, "spec/matchConstraints/objectSelector", selector);
    for name in ["vault-agent", "istio-proxy"] {
        let sandbox = Sandbox::new();
        sandbox.write("now.json", with_sidecar(cluster.clone(), name).text());
        for (tier, exit) in [("lax", 0), ("strict", 1)] {
            sandbox.write("edit.json", edit_of_web(Some(tier), false));
            sandbox.run("audit --from now.json --change edit.json").exits(exit);
        }
    }
}
