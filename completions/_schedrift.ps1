
using namespace System.Management.Automation
using namespace System.Management.Automation.Language

Register-ArgumentCompleter -Native -CommandName 'schedrift' -ScriptBlock {
    param($wordToComplete, $commandAst, $cursorPosition)

    $commandElements = $commandAst.CommandElements
    $command = @(
        'schedrift'
        for ($i = 1; $i -lt $commandElements.Count; $i++) {
            $element = $commandElements[$i]
            if ($element -isnot [StringConstantExpressionAst] -or
                $element.StringConstantType -ne [StringConstantType]::BareWord -or
                $element.Value.StartsWith('-') -or
                $element.Value -eq $wordToComplete) {
                break
        }
        $element.Value
    }) -join ';'

    $completions = @(switch ($command) {
        'schedrift' {
            [CompletionResult]::new('--policy', '--policy', [CompletionResultType]::ParameterName, 'A policy file, or default, strict or lenient [default: .schedrift.yaml, if there is one]')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour; auto means on a terminal, unless NO_COLOR is set')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'Show everything, rather than what fits a screen')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Show everything, rather than what fits a screen')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('-V', '-V ', [CompletionResultType]::ParameterName, 'Print version')
            [CompletionResult]::new('--version', '--version', [CompletionResultType]::ParameterName, 'Print version')
            [CompletionResult]::new('audit', 'audit', [CompletionResultType]::ParameterValue, 'Find what drifted, which workloads it hurts, and the change to blame')
            [CompletionResult]::new('risks', 'risks', [CompletionResultType]::ParameterValue, 'Try the loss of each zone and node, an upgrade, a rollout and a peak; needs no baseline')
            [CompletionResult]::new('watch', 'watch', [CompletionResultType]::ParameterValue, 'Follow a cluster, and report each finding when it opens and when it closes')
            [CompletionResult]::new('diff', 'diff', [CompletionResultType]::ParameterValue, 'List what drifted, without simulating')
            [CompletionResult]::new('explain', 'explain', [CompletionResultType]::ParameterValue, 'Say why a pod lands where it does or nowhere, and what would make it fit')
            [CompletionResult]::new('simulate', 'simulate', [CompletionResultType]::ParameterValue, 'Try a deployment, a drain or another change, and see where the pods go')
            [CompletionResult]::new('snapshot', 'snapshot', [CompletionResultType]::ParameterValue, 'Record what decides scheduling, as a baseline for later audits')
            [CompletionResult]::new('config', 'config', [CompletionResultType]::ParameterValue, 'Show the effective scheduler configuration, and where it came from')
            [CompletionResult]::new('demo', 'demo', [CompletionResultType]::ParameterValue, 'Audit a built-in example, to see what a report looks like')
            [CompletionResult]::new('rules', 'rules', [CompletionResultType]::ParameterValue, 'List the rules, each with an example and a remedy')
            [CompletionResult]::new('completions', 'completions', [CompletionResultType]::ParameterValue, 'Print completions for a shell, or the man page')
            [CompletionResult]::new('install-plugin', 'install-plugin', [CompletionResultType]::ParameterValue, 'Make `kubectl schedrift` work, with completion')
            [CompletionResult]::new('schema', 'schema', [CompletionResultType]::ParameterValue, 'Print the JSON Schema of a report, a snapshot or a policy')
            [CompletionResult]::new('rbac', 'rbac', [CompletionResultType]::ParameterValue, 'Print the ClusterRole that reading a live cluster needs')
            [CompletionResult]::new('dump-script', 'dump-script', [CompletionResultType]::ParameterValue, 'Print a shell script that dumps all that an audit reads, with kubectl alone')
            [CompletionResult]::new('help', 'help', [CompletionResultType]::ParameterValue, 'Print this message or the help of the given subcommand(s)')
            break
        }
        'schedrift;audit' {
            [CompletionResult]::new('--fail-on', '--fail-on', [CompletionResultType]::ParameterName, 'The least severity that fails the audit [default: the policy''s, or warning]')
            [CompletionResult]::new('-o', '-o', [CompletionResultType]::ParameterName, 'The format of the report on standard output')
            [CompletionResult]::new('--output', '--output', [CompletionResultType]::ParameterName, 'The format of the report on standard output')
            [CompletionResult]::new('--report', '--report', [CompletionResultType]::ParameterName, 'Also write the report to a file, such as html=audit.html (repeatable)')
            [CompletionResult]::new('--baseline', '--baseline', [CompletionResultType]::ParameterName, 'The cluster to compare with, in any form that --from takes; repeatable')
            [CompletionResult]::new('--baseline-scheduler-config', '--baseline-scheduler-config', [CompletionResultType]::ParameterName, 'The baseline''s KubeSchedulerConfiguration')
            [CompletionResult]::new('--baseline-kubernetes-version', '--baseline-kubernetes-version', [CompletionResultType]::ParameterName, 'The baseline''s Kubernetes version')
            [CompletionResult]::new('--from', '--from', [CompletionResultType]::ParameterName, 'The cluster to look at: live, live:CONTEXT, a file, a folder, or - for standard input; a later one overlays an earlier one')
            [CompletionResult]::new('--scheduler-config', '--scheduler-config', [CompletionResultType]::ParameterName, 'Its KubeSchedulerConfiguration, where the sources do not show it')
            [CompletionResult]::new('--kubernetes-version', '--kubernetes-version', [CompletionResultType]::ParameterName, 'Its Kubernetes version [default: the snapshot''s, the server''s, or the newest kubelet''s]')
            [CompletionResult]::new('--instance-types', '--instance-types', [CompletionResultType]::ParameterName, 'The machines that Karpenter can pick from, such as the output of `aws ec2 describe-instance-types`')
            [CompletionResult]::new('--default-namespace', '--default-namespace', [CompletionResultType]::ParameterName, 'The namespace of manifests that name none [default: that of -n, or default]')
            [CompletionResult]::new('--kubeconfig', '--kubeconfig', [CompletionResultType]::ParameterName, 'The kubeconfig to use [default: $KUBECONFIG, ~/.kube/config, or this pod''s service account]')
            [CompletionResult]::new('--context', '--context', [CompletionResultType]::ParameterName, 'The kubeconfig''s context that `live` means [default: the current one]')
            [CompletionResult]::new('--as', '--as', [CompletionResultType]::ParameterName, 'Read the cluster as this user or service account')
            [CompletionResult]::new('--as-group', '--as-group', [CompletionResultType]::ParameterName, 'Read the cluster as a member of this group; repeatable')
            [CompletionResult]::new('--request-timeout', '--request-timeout', [CompletionResultType]::ParameterName, 'How long one request may take, such as 10s or 2m; 0 waits without end')
            [CompletionResult]::new('--configz', '--configz', [CompletionResultType]::ParameterName, 'Ask the scheduler itself for its configuration, with your credentials: at a URL, or by port-forward to pod/NAME in kube-system or pod/NAMESPACE/NAME')
            [CompletionResult]::new('--base', '--base', [CompletionResultType]::ParameterName, 'Judge what this checkout changes since its merge base with a git ref, such as origin/main')
            [CompletionResult]::new('--change', '--change', [CompletionResultType]::ParameterName, 'Judge this change to the cluster: manifests, a chart, a kustomization, Flux or Argo CD objects, or a plan from `terraform show -json`; a file, a folder, or - for standard input; repeatable')
            [CompletionResult]::new('--previous', '--previous', [CompletionResultType]::ParameterName, 'The same manifests before the change; what only they hold is deleted; repeatable')
            [CompletionResult]::new('--render', '--render', [CompletionResultType]::ParameterName, 'Render each side with this shell command, which runs in its root and prints the manifests')
            [CompletionResult]::new('--fetch-from', '--fetch-from', [CompletionResultType]::ParameterName, 'Let charts and bases be fetched from this host too, besides those that the previous side uses; repeatable')
            [CompletionResult]::new('--destination', '--destination', [CompletionResultType]::ParameterName, 'What Argo CD or Flux calls this cluster, if it deploys to several [default: the context''s name, or in-cluster]')
            [CompletionResult]::new('--render-timeout', '--render-timeout', [CompletionResultType]::ParameterName, 'How many seconds one run of git, helm, kustomize or --render may take')
            [CompletionResult]::new('-f', '-f', [CompletionResultType]::ParameterName, 'Judge the workloads in this file or folder, or - for standard input; repeatable')
            [CompletionResult]::new('--filename', '--filename', [CompletionResultType]::ParameterName, 'Judge the workloads in this file or folder, or - for standard input; repeatable')
            [CompletionResult]::new('-n', '-n', [CompletionResultType]::ParameterName, 'Only workloads in this namespace')
            [CompletionResult]::new('--namespace', '--namespace', [CompletionResultType]::ParameterName, 'Only workloads in this namespace')
            [CompletionResult]::new('-l', '-l', [CompletionResultType]::ParameterName, 'Only workloads with these labels, on themselves or on their pods')
            [CompletionResult]::new('--selector', '--selector', [CompletionResultType]::ParameterName, 'Only workloads with these labels, on themselves or on their pods')
            [CompletionResult]::new('--only', '--only', [CompletionResultType]::ParameterName, 'Count only the changes whose id or subject matches, such as ''pool/*'' (repeatable)')
            [CompletionResult]::new('--ignore', '--ignore', [CompletionResultType]::ParameterName, 'Leave out the changes whose id or subject matches, such as ''*:requests'' (repeatable)')
            [CompletionResult]::new('--drain', '--drain', [CompletionResultType]::ParameterName, 'Cordon nodes and evict their pods: node/NAME, pool/NAME, zone=ZONE or a label selector')
            [CompletionResult]::new('--remove', '--remove', [CompletionResultType]::ParameterName, 'Take nodes out of the cluster')
            [CompletionResult]::new('--scale', '--scale', [CompletionResultType]::ParameterName, 'Give a workload this many replicas')
            [CompletionResult]::new('--set', '--set', [CompletionResultType]::ParameterName, 'Set a field by its drift id, such as pool/db:taint/dedicated=db:NoSchedule')
            [CompletionResult]::new('--unset', '--unset', [CompletionResultType]::ParameterName, 'Remove a field by its drift id, such as pool/db:label/storage')
            [CompletionResult]::new('--add-pool', '--add-pool', [CompletionResultType]::ParameterName, 'Add N nodes like those of pool MODEL, as pool NAME')
            [CompletionResult]::new('--fill', '--fill', [CompletionResultType]::ParameterName, 'After the other edits, add replicas until no more fit; without a value, of the workloads given with -f')
            [CompletionResult]::new('--fleet', '--fleet', [CompletionResultType]::ParameterName, 'Audit each of the policy''s clusters, or those whose names match, such as ''prod-*''')
            [CompletionResult]::new('--fleet-jobs', '--fleet-jobs', [CompletionResultType]::ParameterName, 'How many clusters are read and audited at once')
            [CompletionResult]::new('--fleet-timeout', '--fleet-timeout', [CompletionResultType]::ParameterName, 'How long one cluster may take before it counts as unreadable; 0 waits without end')
            [CompletionResult]::new('--policy', '--policy', [CompletionResultType]::ParameterName, 'A policy file, or default, strict or lenient [default: .schedrift.yaml, if there is one]')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour; auto means on a terminal, unless NO_COLOR is set')
            [CompletionResult]::new('--configz-insecure', '--configz-insecure', [CompletionResultType]::ParameterName, 'Accept any certificate at the --configz URL; a scheduler''s is self-signed by default')
            [CompletionResult]::new('-A', '-A ', [CompletionResultType]::ParameterName, 'Workloads in every namespace, whatever -n or the context says')
            [CompletionResult]::new('--all-namespaces', '--all-namespaces', [CompletionResultType]::ParameterName, 'Workloads in every namespace, whatever -n or the context says')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'Show everything, rather than what fits a screen')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Show everything, rather than what fits a screen')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'schedrift;risks' {
            [CompletionResult]::new('--fail-on', '--fail-on', [CompletionResultType]::ParameterName, 'The least severity that fails [default: the policy''s, or warning]')
            [CompletionResult]::new('-o', '-o', [CompletionResultType]::ParameterName, 'The format of the report on standard output')
            [CompletionResult]::new('--output', '--output', [CompletionResultType]::ParameterName, 'The format of the report on standard output')
            [CompletionResult]::new('--report', '--report', [CompletionResultType]::ParameterName, 'Also write the report to a file, such as html=audit.html (repeatable)')
            [CompletionResult]::new('--from', '--from', [CompletionResultType]::ParameterName, 'The cluster to look at: live, live:CONTEXT, a file, a folder, or - for standard input; a later one overlays an earlier one')
            [CompletionResult]::new('--scheduler-config', '--scheduler-config', [CompletionResultType]::ParameterName, 'Its KubeSchedulerConfiguration, where the sources do not show it')
            [CompletionResult]::new('--kubernetes-version', '--kubernetes-version', [CompletionResultType]::ParameterName, 'Its Kubernetes version [default: the snapshot''s, the server''s, or the newest kubelet''s]')
            [CompletionResult]::new('--instance-types', '--instance-types', [CompletionResultType]::ParameterName, 'The machines that Karpenter can pick from, such as the output of `aws ec2 describe-instance-types`')
            [CompletionResult]::new('--default-namespace', '--default-namespace', [CompletionResultType]::ParameterName, 'The namespace of manifests that name none [default: that of -n, or default]')
            [CompletionResult]::new('--kubeconfig', '--kubeconfig', [CompletionResultType]::ParameterName, 'The kubeconfig to use [default: $KUBECONFIG, ~/.kube/config, or this pod''s service account]')
            [CompletionResult]::new('--context', '--context', [CompletionResultType]::ParameterName, 'The kubeconfig''s context that `live` means [default: the current one]')
            [CompletionResult]::new('--as', '--as', [CompletionResultType]::ParameterName, 'Read the cluster as this user or service account')
            [CompletionResult]::new('--as-group', '--as-group', [CompletionResultType]::ParameterName, 'Read the cluster as a member of this group; repeatable')
            [CompletionResult]::new('--request-timeout', '--request-timeout', [CompletionResultType]::ParameterName, 'How long one request may take, such as 10s or 2m; 0 waits without end')
            [CompletionResult]::new('--configz', '--configz', [CompletionResultType]::ParameterName, 'Ask the scheduler itself for its configuration, with your credentials: at a URL, or by port-forward to pod/NAME in kube-system or pod/NAMESPACE/NAME')
            [CompletionResult]::new('-f', '-f', [CompletionResultType]::ParameterName, 'Judge the workloads in this file or folder, or - for standard input; repeatable')
            [CompletionResult]::new('--filename', '--filename', [CompletionResultType]::ParameterName, 'Judge the workloads in this file or folder, or - for standard input; repeatable')
            [CompletionResult]::new('-n', '-n', [CompletionResultType]::ParameterName, 'Only workloads in this namespace')
            [CompletionResult]::new('--namespace', '--namespace', [CompletionResultType]::ParameterName, 'Only workloads in this namespace')
            [CompletionResult]::new('-l', '-l', [CompletionResultType]::ParameterName, 'Only workloads with these labels, on themselves or on their pods')
            [CompletionResult]::new('--selector', '--selector', [CompletionResultType]::ParameterName, 'Only workloads with these labels, on themselves or on their pods')
            [CompletionResult]::new('--policy', '--policy', [CompletionResultType]::ParameterName, 'A policy file, or default, strict or lenient [default: .schedrift.yaml, if there is one]')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour; auto means on a terminal, unless NO_COLOR is set')
            [CompletionResult]::new('--configz-insecure', '--configz-insecure', [CompletionResultType]::ParameterName, 'Accept any certificate at the --configz URL; a scheduler''s is self-signed by default')
            [CompletionResult]::new('-A', '-A ', [CompletionResultType]::ParameterName, 'Workloads in every namespace, whatever -n or the context says')
            [CompletionResult]::new('--all-namespaces', '--all-namespaces', [CompletionResultType]::ParameterName, 'Workloads in every namespace, whatever -n or the context says')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'Show everything, rather than what fits a screen')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Show everything, rather than what fits a screen')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'schedrift;watch' {
            [CompletionResult]::new('--fail-on', '--fail-on', [CompletionResultType]::ParameterName, 'The least severity that fails the audit [default: the policy''s, or warning]')
            [CompletionResult]::new('-o', '-o', [CompletionResultType]::ParameterName, 'The format of the events on standard output')
            [CompletionResult]::new('--output', '--output', [CompletionResultType]::ParameterName, 'The format of the events on standard output')
            [CompletionResult]::new('--listen', '--listen', [CompletionResultType]::ParameterName, 'Serve /metrics, /healthz, /readyz and the report here, such as 127.0.0.1:9090, with no authentication')
            [CompletionResult]::new('--baseline', '--baseline', [CompletionResultType]::ParameterName, 'The cluster to compare with, in any form that --from takes; repeatable')
            [CompletionResult]::new('--baseline-scheduler-config', '--baseline-scheduler-config', [CompletionResultType]::ParameterName, 'The baseline''s KubeSchedulerConfiguration')
            [CompletionResult]::new('--baseline-kubernetes-version', '--baseline-kubernetes-version', [CompletionResultType]::ParameterName, 'The baseline''s Kubernetes version')
            [CompletionResult]::new('--from', '--from', [CompletionResultType]::ParameterName, 'The cluster to look at: live, live:CONTEXT, a file, a folder, or - for standard input; a later one overlays an earlier one')
            [CompletionResult]::new('--scheduler-config', '--scheduler-config', [CompletionResultType]::ParameterName, 'Its KubeSchedulerConfiguration, where the sources do not show it')
            [CompletionResult]::new('--kubernetes-version', '--kubernetes-version', [CompletionResultType]::ParameterName, 'Its Kubernetes version [default: the snapshot''s, the server''s, or the newest kubelet''s]')
            [CompletionResult]::new('--instance-types', '--instance-types', [CompletionResultType]::ParameterName, 'The machines that Karpenter can pick from, such as the output of `aws ec2 describe-instance-types`')
            [CompletionResult]::new('--default-namespace', '--default-namespace', [CompletionResultType]::ParameterName, 'The namespace of manifests that name none [default: that of -n, or default]')
            [CompletionResult]::new('--kubeconfig', '--kubeconfig', [CompletionResultType]::ParameterName, 'The kubeconfig to use [default: $KUBECONFIG, ~/.kube/config, or this pod''s service account]')
            [CompletionResult]::new('--context', '--context', [CompletionResultType]::ParameterName, 'The kubeconfig''s context that `live` means [default: the current one]')
            [CompletionResult]::new('--as', '--as', [CompletionResultType]::ParameterName, 'Read the cluster as this user or service account')
            [CompletionResult]::new('--as-group', '--as-group', [CompletionResultType]::ParameterName, 'Read the cluster as a member of this group; repeatable')
            [CompletionResult]::new('--request-timeout', '--request-timeout', [CompletionResultType]::ParameterName, 'How long one request may take, such as 10s or 2m; 0 waits without end')
            [CompletionResult]::new('--configz', '--configz', [CompletionResultType]::ParameterName, 'Ask the scheduler itself for its configuration, with your credentials: at a URL, or by port-forward to pod/NAME in kube-system or pod/NAMESPACE/NAME')
            [CompletionResult]::new('-f', '-f', [CompletionResultType]::ParameterName, 'Judge the workloads in this file or folder, or - for standard input; repeatable')
            [CompletionResult]::new('--filename', '--filename', [CompletionResultType]::ParameterName, 'Judge the workloads in this file or folder, or - for standard input; repeatable')
            [CompletionResult]::new('-n', '-n', [CompletionResultType]::ParameterName, 'Only workloads in this namespace')
            [CompletionResult]::new('--namespace', '--namespace', [CompletionResultType]::ParameterName, 'Only workloads in this namespace')
            [CompletionResult]::new('-l', '-l', [CompletionResultType]::ParameterName, 'Only workloads with these labels, on themselves or on their pods')
            [CompletionResult]::new('--selector', '--selector', [CompletionResultType]::ParameterName, 'Only workloads with these labels, on themselves or on their pods')
            [CompletionResult]::new('--only', '--only', [CompletionResultType]::ParameterName, 'Count only the changes whose id or subject matches, such as ''pool/*'' (repeatable)')
            [CompletionResult]::new('--ignore', '--ignore', [CompletionResultType]::ParameterName, 'Leave out the changes whose id or subject matches, such as ''*:requests'' (repeatable)')
            [CompletionResult]::new('--policy', '--policy', [CompletionResultType]::ParameterName, 'A policy file, or default, strict or lenient [default: .schedrift.yaml, if there is one]')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour; auto means on a terminal, unless NO_COLOR is set')
            [CompletionResult]::new('--configz-insecure', '--configz-insecure', [CompletionResultType]::ParameterName, 'Accept any certificate at the --configz URL; a scheduler''s is self-signed by default')
            [CompletionResult]::new('-A', '-A ', [CompletionResultType]::ParameterName, 'Workloads in every namespace, whatever -n or the context says')
            [CompletionResult]::new('--all-namespaces', '--all-namespaces', [CompletionResultType]::ParameterName, 'Workloads in every namespace, whatever -n or the context says')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'Show everything, rather than what fits a screen')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Show everything, rather than what fits a screen')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'schedrift;diff' {
            [CompletionResult]::new('-o', '-o', [CompletionResultType]::ParameterName, 'The report''s format')
            [CompletionResult]::new('--output', '--output', [CompletionResultType]::ParameterName, 'The report''s format')
            [CompletionResult]::new('--baseline-scheduler-config', '--baseline-scheduler-config', [CompletionResultType]::ParameterName, 'The baseline''s KubeSchedulerConfiguration')
            [CompletionResult]::new('--baseline-kubernetes-version', '--baseline-kubernetes-version', [CompletionResultType]::ParameterName, 'The baseline''s Kubernetes version')
            [CompletionResult]::new('--from', '--from', [CompletionResultType]::ParameterName, 'The cluster to look at: live, live:CONTEXT, a file, a folder, or - for standard input; a later one overlays an earlier one')
            [CompletionResult]::new('--scheduler-config', '--scheduler-config', [CompletionResultType]::ParameterName, 'Its KubeSchedulerConfiguration, where the sources do not show it')
            [CompletionResult]::new('--kubernetes-version', '--kubernetes-version', [CompletionResultType]::ParameterName, 'Its Kubernetes version [default: the snapshot''s, the server''s, or the newest kubelet''s]')
            [CompletionResult]::new('--instance-types', '--instance-types', [CompletionResultType]::ParameterName, 'The machines that Karpenter can pick from, such as the output of `aws ec2 describe-instance-types`')
            [CompletionResult]::new('--default-namespace', '--default-namespace', [CompletionResultType]::ParameterName, 'The namespace of manifests that name none [default: that of -n, or default]')
            [CompletionResult]::new('--kubeconfig', '--kubeconfig', [CompletionResultType]::ParameterName, 'The kubeconfig to use [default: $KUBECONFIG, ~/.kube/config, or this pod''s service account]')
            [CompletionResult]::new('--context', '--context', [CompletionResultType]::ParameterName, 'The kubeconfig''s context that `live` means [default: the current one]')
            [CompletionResult]::new('--as', '--as', [CompletionResultType]::ParameterName, 'Read the cluster as this user or service account')
            [CompletionResult]::new('--as-group', '--as-group', [CompletionResultType]::ParameterName, 'Read the cluster as a member of this group; repeatable')
            [CompletionResult]::new('--request-timeout', '--request-timeout', [CompletionResultType]::ParameterName, 'How long one request may take, such as 10s or 2m; 0 waits without end')
            [CompletionResult]::new('--configz', '--configz', [CompletionResultType]::ParameterName, 'Ask the scheduler itself for its configuration, with your credentials: at a URL, or by port-forward to pod/NAME in kube-system or pod/NAMESPACE/NAME')
            [CompletionResult]::new('--only', '--only', [CompletionResultType]::ParameterName, 'Count only the changes whose id or subject matches, such as ''pool/*'' (repeatable)')
            [CompletionResult]::new('--ignore', '--ignore', [CompletionResultType]::ParameterName, 'Leave out the changes whose id or subject matches, such as ''*:requests'' (repeatable)')
            [CompletionResult]::new('--baseline', '--baseline', [CompletionResultType]::ParameterName, 'The cluster to compare with, in any form that --from takes; repeatable')
            [CompletionResult]::new('--policy', '--policy', [CompletionResultType]::ParameterName, 'A policy file, or default, strict or lenient [default: .schedrift.yaml, if there is one]')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour; auto means on a terminal, unless NO_COLOR is set')
            [CompletionResult]::new('--configz-insecure', '--configz-insecure', [CompletionResultType]::ParameterName, 'Accept any certificate at the --configz URL; a scheduler''s is self-signed by default')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'Show everything, rather than what fits a screen')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Show everything, rather than what fits a screen')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'schedrift;explain' {
            [CompletionResult]::new('--node', '--node', [CompletionResultType]::ParameterName, 'Say why not this node: every filter that it fails, or how it scores')
            [CompletionResult]::new('-o', '-o', [CompletionResultType]::ParameterName, 'The report''s format')
            [CompletionResult]::new('--output', '--output', [CompletionResultType]::ParameterName, 'The report''s format')
            [CompletionResult]::new('-f', '-f', [CompletionResultType]::ParameterName, 'Judge the workloads in this file or folder, or - for standard input; repeatable')
            [CompletionResult]::new('--filename', '--filename', [CompletionResultType]::ParameterName, 'Judge the workloads in this file or folder, or - for standard input; repeatable')
            [CompletionResult]::new('-n', '-n', [CompletionResultType]::ParameterName, 'Only workloads in this namespace')
            [CompletionResult]::new('--namespace', '--namespace', [CompletionResultType]::ParameterName, 'Only workloads in this namespace')
            [CompletionResult]::new('-l', '-l', [CompletionResultType]::ParameterName, 'Only workloads with these labels, on themselves or on their pods')
            [CompletionResult]::new('--selector', '--selector', [CompletionResultType]::ParameterName, 'Only workloads with these labels, on themselves or on their pods')
            [CompletionResult]::new('--from', '--from', [CompletionResultType]::ParameterName, 'The cluster to look at: live, live:CONTEXT, a file, a folder, or - for standard input; a later one overlays an earlier one')
            [CompletionResult]::new('--scheduler-config', '--scheduler-config', [CompletionResultType]::ParameterName, 'Its KubeSchedulerConfiguration, where the sources do not show it')
            [CompletionResult]::new('--kubernetes-version', '--kubernetes-version', [CompletionResultType]::ParameterName, 'Its Kubernetes version [default: the snapshot''s, the server''s, or the newest kubelet''s]')
            [CompletionResult]::new('--instance-types', '--instance-types', [CompletionResultType]::ParameterName, 'The machines that Karpenter can pick from, such as the output of `aws ec2 describe-instance-types`')
            [CompletionResult]::new('--default-namespace', '--default-namespace', [CompletionResultType]::ParameterName, 'The namespace of manifests that name none [default: that of -n, or default]')
            [CompletionResult]::new('--kubeconfig', '--kubeconfig', [CompletionResultType]::ParameterName, 'The kubeconfig to use [default: $KUBECONFIG, ~/.kube/config, or this pod''s service account]')
            [CompletionResult]::new('--context', '--context', [CompletionResultType]::ParameterName, 'The kubeconfig''s context that `live` means [default: the current one]')
            [CompletionResult]::new('--as', '--as', [CompletionResultType]::ParameterName, 'Read the cluster as this user or service account')
            [CompletionResult]::new('--as-group', '--as-group', [CompletionResultType]::ParameterName, 'Read the cluster as a member of this group; repeatable')
            [CompletionResult]::new('--request-timeout', '--request-timeout', [CompletionResultType]::ParameterName, 'How long one request may take, such as 10s or 2m; 0 waits without end')
            [CompletionResult]::new('--configz', '--configz', [CompletionResultType]::ParameterName, 'Ask the scheduler itself for its configuration, with your credentials: at a URL, or by port-forward to pod/NAME in kube-system or pod/NAMESPACE/NAME')
            [CompletionResult]::new('--base', '--base', [CompletionResultType]::ParameterName, 'Judge what this checkout changes since its merge base with a git ref, such as origin/main')
            [CompletionResult]::new('--change', '--change', [CompletionResultType]::ParameterName, 'Judge this change to the cluster: manifests, a chart, a kustomization, Flux or Argo CD objects, or a plan from `terraform show -json`; a file, a folder, or - for standard input; repeatable')
            [CompletionResult]::new('--previous', '--previous', [CompletionResultType]::ParameterName, 'The same manifests before the change; what only they hold is deleted; repeatable')
            [CompletionResult]::new('--render', '--render', [CompletionResultType]::ParameterName, 'Render each side with this shell command, which runs in its root and prints the manifests')
            [CompletionResult]::new('--fetch-from', '--fetch-from', [CompletionResultType]::ParameterName, 'Let charts and bases be fetched from this host too, besides those that the previous side uses; repeatable')
            [CompletionResult]::new('--destination', '--destination', [CompletionResultType]::ParameterName, 'What Argo CD or Flux calls this cluster, if it deploys to several [default: the context''s name, or in-cluster]')
            [CompletionResult]::new('--render-timeout', '--render-timeout', [CompletionResultType]::ParameterName, 'How many seconds one run of git, helm, kustomize or --render may take')
            [CompletionResult]::new('--baseline', '--baseline', [CompletionResultType]::ParameterName, 'The cluster to compare with, in any form that --from takes; repeatable')
            [CompletionResult]::new('--baseline-scheduler-config', '--baseline-scheduler-config', [CompletionResultType]::ParameterName, 'The baseline''s KubeSchedulerConfiguration')
            [CompletionResult]::new('--baseline-kubernetes-version', '--baseline-kubernetes-version', [CompletionResultType]::ParameterName, 'The baseline''s Kubernetes version')
            [CompletionResult]::new('--drain', '--drain', [CompletionResultType]::ParameterName, 'Cordon nodes and evict their pods: node/NAME, pool/NAME, zone=ZONE or a label selector')
            [CompletionResult]::new('--remove', '--remove', [CompletionResultType]::ParameterName, 'Take nodes out of the cluster')
            [CompletionResult]::new('--scale', '--scale', [CompletionResultType]::ParameterName, 'Give a workload this many replicas')
            [CompletionResult]::new('--set', '--set', [CompletionResultType]::ParameterName, 'Set a field by its drift id, such as pool/db:taint/dedicated=db:NoSchedule')
            [CompletionResult]::new('--unset', '--unset', [CompletionResultType]::ParameterName, 'Remove a field by its drift id, such as pool/db:label/storage')
            [CompletionResult]::new('--add-pool', '--add-pool', [CompletionResultType]::ParameterName, 'Add N nodes like those of pool MODEL, as pool NAME')
            [CompletionResult]::new('--fill', '--fill', [CompletionResultType]::ParameterName, 'After the other edits, add replicas until no more fit; without a value, of the workloads given with -f')
            [CompletionResult]::new('--policy', '--policy', [CompletionResultType]::ParameterName, 'A policy file, or default, strict or lenient [default: .schedrift.yaml, if there is one]')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour; auto means on a terminal, unless NO_COLOR is set')
            [CompletionResult]::new('--pending', '--pending', [CompletionResultType]::ParameterName, 'Every Pending pod, beside what the real scheduler said')
            [CompletionResult]::new('-A', '-A ', [CompletionResultType]::ParameterName, 'Workloads in every namespace, whatever -n or the context says')
            [CompletionResult]::new('--all-namespaces', '--all-namespaces', [CompletionResultType]::ParameterName, 'Workloads in every namespace, whatever -n or the context says')
            [CompletionResult]::new('--configz-insecure', '--configz-insecure', [CompletionResultType]::ParameterName, 'Accept any certificate at the --configz URL; a scheduler''s is self-signed by default')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'Show everything, rather than what fits a screen')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Show everything, rather than what fits a screen')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'schedrift;simulate' {
            [CompletionResult]::new('-o', '-o', [CompletionResultType]::ParameterName, 'The report''s format')
            [CompletionResult]::new('--output', '--output', [CompletionResultType]::ParameterName, 'The report''s format')
            [CompletionResult]::new('--roll', '--roll', [CompletionResultType]::ParameterName, 'Replace these nodes as an upgrade does, a few at a time: node/NAME, pool/NAME, zone=ZONE or a label selector')
            [CompletionResult]::new('--surge', '--surge', [CompletionResultType]::ParameterName, 'How many new nodes each step of --roll adds before it drains as many; with 0, each comes after its drain')
            [CompletionResult]::new('--shrink', '--shrink', [CompletionResultType]::ParameterName, 'Find how few of these nodes would hold their pods, and what stops the next from going: pool/NAME, or any target')
            [CompletionResult]::new('--survive', '--survive', [CompletionResultType]::ParameterName, 'Have --shrink keep enough nodes to bear the loss of any one zone, or any one node')
            [CompletionResult]::new('-f', '-f', [CompletionResultType]::ParameterName, 'Judge the workloads in this file or folder, or - for standard input; repeatable')
            [CompletionResult]::new('--filename', '--filename', [CompletionResultType]::ParameterName, 'Judge the workloads in this file or folder, or - for standard input; repeatable')
            [CompletionResult]::new('-n', '-n', [CompletionResultType]::ParameterName, 'Only workloads in this namespace')
            [CompletionResult]::new('--namespace', '--namespace', [CompletionResultType]::ParameterName, 'Only workloads in this namespace')
            [CompletionResult]::new('-l', '-l', [CompletionResultType]::ParameterName, 'Only workloads with these labels, on themselves or on their pods')
            [CompletionResult]::new('--selector', '--selector', [CompletionResultType]::ParameterName, 'Only workloads with these labels, on themselves or on their pods')
            [CompletionResult]::new('--from', '--from', [CompletionResultType]::ParameterName, 'The cluster to look at: live, live:CONTEXT, a file, a folder, or - for standard input; a later one overlays an earlier one')
            [CompletionResult]::new('--scheduler-config', '--scheduler-config', [CompletionResultType]::ParameterName, 'Its KubeSchedulerConfiguration, where the sources do not show it')
            [CompletionResult]::new('--kubernetes-version', '--kubernetes-version', [CompletionResultType]::ParameterName, 'Its Kubernetes version [default: the snapshot''s, the server''s, or the newest kubelet''s]')
            [CompletionResult]::new('--instance-types', '--instance-types', [CompletionResultType]::ParameterName, 'The machines that Karpenter can pick from, such as the output of `aws ec2 describe-instance-types`')
            [CompletionResult]::new('--default-namespace', '--default-namespace', [CompletionResultType]::ParameterName, 'The namespace of manifests that name none [default: that of -n, or default]')
            [CompletionResult]::new('--kubeconfig', '--kubeconfig', [CompletionResultType]::ParameterName, 'The kubeconfig to use [default: $KUBECONFIG, ~/.kube/config, or this pod''s service account]')
            [CompletionResult]::new('--context', '--context', [CompletionResultType]::ParameterName, 'The kubeconfig''s context that `live` means [default: the current one]')
            [CompletionResult]::new('--as', '--as', [CompletionResultType]::ParameterName, 'Read the cluster as this user or service account')
            [CompletionResult]::new('--as-group', '--as-group', [CompletionResultType]::ParameterName, 'Read the cluster as a member of this group; repeatable')
            [CompletionResult]::new('--request-timeout', '--request-timeout', [CompletionResultType]::ParameterName, 'How long one request may take, such as 10s or 2m; 0 waits without end')
            [CompletionResult]::new('--configz', '--configz', [CompletionResultType]::ParameterName, 'Ask the scheduler itself for its configuration, with your credentials: at a URL, or by port-forward to pod/NAME in kube-system or pod/NAMESPACE/NAME')
            [CompletionResult]::new('--base', '--base', [CompletionResultType]::ParameterName, 'Judge what this checkout changes since its merge base with a git ref, such as origin/main')
            [CompletionResult]::new('--change', '--change', [CompletionResultType]::ParameterName, 'Judge this change to the cluster: manifests, a chart, a kustomization, Flux or Argo CD objects, or a plan from `terraform show -json`; a file, a folder, or - for standard input; repeatable')
            [CompletionResult]::new('--previous', '--previous', [CompletionResultType]::ParameterName, 'The same manifests before the change; what only they hold is deleted; repeatable')
            [CompletionResult]::new('--render', '--render', [CompletionResultType]::ParameterName, 'Render each side with this shell command, which runs in its root and prints the manifests')
            [CompletionResult]::new('--fetch-from', '--fetch-from', [CompletionResultType]::ParameterName, 'Let charts and bases be fetched from this host too, besides those that the previous side uses; repeatable')
            [CompletionResult]::new('--destination', '--destination', [CompletionResultType]::ParameterName, 'What Argo CD or Flux calls this cluster, if it deploys to several [default: the context''s name, or in-cluster]')
            [CompletionResult]::new('--render-timeout', '--render-timeout', [CompletionResultType]::ParameterName, 'How many seconds one run of git, helm, kustomize or --render may take')
            [CompletionResult]::new('--drain', '--drain', [CompletionResultType]::ParameterName, 'Cordon nodes and evict their pods: node/NAME, pool/NAME, zone=ZONE or a label selector')
            [CompletionResult]::new('--remove', '--remove', [CompletionResultType]::ParameterName, 'Take nodes out of the cluster')
            [CompletionResult]::new('--scale', '--scale', [CompletionResultType]::ParameterName, 'Give a workload this many replicas')
            [CompletionResult]::new('--set', '--set', [CompletionResultType]::ParameterName, 'Set a field by its drift id, such as pool/db:taint/dedicated=db:NoSchedule')
            [CompletionResult]::new('--unset', '--unset', [CompletionResultType]::ParameterName, 'Remove a field by its drift id, such as pool/db:label/storage')
            [CompletionResult]::new('--add-pool', '--add-pool', [CompletionResultType]::ParameterName, 'Add N nodes like those of pool MODEL, as pool NAME')
            [CompletionResult]::new('--fill', '--fill', [CompletionResultType]::ParameterName, 'After the other edits, add replicas until no more fit; without a value, of the workloads given with -f')
            [CompletionResult]::new('--policy', '--policy', [CompletionResultType]::ParameterName, 'A policy file, or default, strict or lenient [default: .schedrift.yaml, if there is one]')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour; auto means on a terminal, unless NO_COLOR is set')
            [CompletionResult]::new('-A', '-A ', [CompletionResultType]::ParameterName, 'Workloads in every namespace, whatever -n or the context says')
            [CompletionResult]::new('--all-namespaces', '--all-namespaces', [CompletionResultType]::ParameterName, 'Workloads in every namespace, whatever -n or the context says')
            [CompletionResult]::new('--configz-insecure', '--configz-insecure', [CompletionResultType]::ParameterName, 'Accept any certificate at the --configz URL; a scheduler''s is self-signed by default')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'Show everything, rather than what fits a screen')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Show everything, rather than what fits a screen')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'schedrift;snapshot' {
            [CompletionResult]::new('--update', '--update', [CompletionResultType]::ParameterName, 'Take intended changes into this snapshot, and leave the others failing')
            [CompletionResult]::new('--accept', '--accept', [CompletionResultType]::ParameterName, 'The changes that --update takes, by id or subject, such as ''pool/db:*''; repeatable')
            [CompletionResult]::new('--output-file', '--output-file', [CompletionResultType]::ParameterName, 'Replace this file, in one step, instead of printing; a name that ends in .gz is compressed')
            [CompletionResult]::new('-o', '-o', [CompletionResultType]::ParameterName, 'The syntax [default: json for a file that ends in .json or .json.gz, else yaml]')
            [CompletionResult]::new('--output', '--output', [CompletionResultType]::ParameterName, 'The syntax [default: json for a file that ends in .json or .json.gz, else yaml]')
            [CompletionResult]::new('--from', '--from', [CompletionResultType]::ParameterName, 'The cluster to look at: live, live:CONTEXT, a file, a folder, or - for standard input; a later one overlays an earlier one')
            [CompletionResult]::new('--scheduler-config', '--scheduler-config', [CompletionResultType]::ParameterName, 'Its KubeSchedulerConfiguration, where the sources do not show it')
            [CompletionResult]::new('--kubernetes-version', '--kubernetes-version', [CompletionResultType]::ParameterName, 'Its Kubernetes version [default: the snapshot''s, the server''s, or the newest kubelet''s]')
            [CompletionResult]::new('--instance-types', '--instance-types', [CompletionResultType]::ParameterName, 'The machines that Karpenter can pick from, such as the output of `aws ec2 describe-instance-types`')
            [CompletionResult]::new('--default-namespace', '--default-namespace', [CompletionResultType]::ParameterName, 'The namespace of manifests that name none [default: that of -n, or default]')
            [CompletionResult]::new('--kubeconfig', '--kubeconfig', [CompletionResultType]::ParameterName, 'The kubeconfig to use [default: $KUBECONFIG, ~/.kube/config, or this pod''s service account]')
            [CompletionResult]::new('--context', '--context', [CompletionResultType]::ParameterName, 'The kubeconfig''s context that `live` means [default: the current one]')
            [CompletionResult]::new('--as', '--as', [CompletionResultType]::ParameterName, 'Read the cluster as this user or service account')
            [CompletionResult]::new('--as-group', '--as-group', [CompletionResultType]::ParameterName, 'Read the cluster as a member of this group; repeatable')
            [CompletionResult]::new('--request-timeout', '--request-timeout', [CompletionResultType]::ParameterName, 'How long one request may take, such as 10s or 2m; 0 waits without end')
            [CompletionResult]::new('--configz', '--configz', [CompletionResultType]::ParameterName, 'Ask the scheduler itself for its configuration, with your credentials: at a URL, or by port-forward to pod/NAME in kube-system or pod/NAMESPACE/NAME')
            [CompletionResult]::new('--policy', '--policy', [CompletionResultType]::ParameterName, 'A policy file, or default, strict or lenient [default: .schedrift.yaml, if there is one]')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour; auto means on a terminal, unless NO_COLOR is set')
            [CompletionResult]::new('--config-only', '--config-only', [CompletionResultType]::ParameterName, 'Keep pools instead of nodes, and no pods or replica counts, so that only drift changes it')
            [CompletionResult]::new('--configz-insecure', '--configz-insecure', [CompletionResultType]::ParameterName, 'Accept any certificate at the --configz URL; a scheduler''s is self-signed by default')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'Show everything, rather than what fits a screen')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Show everything, rather than what fits a screen')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'schedrift;config' {
            [CompletionResult]::new('-o', '-o', [CompletionResultType]::ParameterName, 'The format of the report')
            [CompletionResult]::new('--output', '--output', [CompletionResultType]::ParameterName, 'The format of the report')
            [CompletionResult]::new('--from', '--from', [CompletionResultType]::ParameterName, 'The cluster to look at: live, live:CONTEXT, a file, a folder, or - for standard input; a later one overlays an earlier one')
            [CompletionResult]::new('--scheduler-config', '--scheduler-config', [CompletionResultType]::ParameterName, 'Its KubeSchedulerConfiguration, where the sources do not show it')
            [CompletionResult]::new('--kubernetes-version', '--kubernetes-version', [CompletionResultType]::ParameterName, 'Its Kubernetes version [default: the snapshot''s, the server''s, or the newest kubelet''s]')
            [CompletionResult]::new('--instance-types', '--instance-types', [CompletionResultType]::ParameterName, 'The machines that Karpenter can pick from, such as the output of `aws ec2 describe-instance-types`')
            [CompletionResult]::new('--default-namespace', '--default-namespace', [CompletionResultType]::ParameterName, 'The namespace of manifests that name none [default: that of -n, or default]')
            [CompletionResult]::new('--kubeconfig', '--kubeconfig', [CompletionResultType]::ParameterName, 'The kubeconfig to use [default: $KUBECONFIG, ~/.kube/config, or this pod''s service account]')
            [CompletionResult]::new('--context', '--context', [CompletionResultType]::ParameterName, 'The kubeconfig''s context that `live` means [default: the current one]')
            [CompletionResult]::new('--as', '--as', [CompletionResultType]::ParameterName, 'Read the cluster as this user or service account')
            [CompletionResult]::new('--as-group', '--as-group', [CompletionResultType]::ParameterName, 'Read the cluster as a member of this group; repeatable')
            [CompletionResult]::new('--request-timeout', '--request-timeout', [CompletionResultType]::ParameterName, 'How long one request may take, such as 10s or 2m; 0 waits without end')
            [CompletionResult]::new('--configz', '--configz', [CompletionResultType]::ParameterName, 'Ask the scheduler itself for its configuration, with your credentials: at a URL, or by port-forward to pod/NAME in kube-system or pod/NAMESPACE/NAME')
            [CompletionResult]::new('--policy', '--policy', [CompletionResultType]::ParameterName, 'A policy file, or default, strict or lenient [default: .schedrift.yaml, if there is one]')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour; auto means on a terminal, unless NO_COLOR is set')
            [CompletionResult]::new('--configz-insecure', '--configz-insecure', [CompletionResultType]::ParameterName, 'Accept any certificate at the --configz URL; a scheduler''s is self-signed by default')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'Show everything, rather than what fits a screen')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Show everything, rather than what fits a screen')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'schedrift;demo' {
            [CompletionResult]::new('--save', '--save', [CompletionResultType]::ParameterName, 'Write the example''s baseline.yaml and cluster.yaml into this folder')
            [CompletionResult]::new('-o', '-o', [CompletionResultType]::ParameterName, 'The format of the report on standard output')
            [CompletionResult]::new('--output', '--output', [CompletionResultType]::ParameterName, 'The format of the report on standard output')
            [CompletionResult]::new('--report', '--report', [CompletionResultType]::ParameterName, 'Also write the report to a file, such as html=audit.html (repeatable)')
            [CompletionResult]::new('--policy', '--policy', [CompletionResultType]::ParameterName, 'A policy file, or default, strict or lenient [default: .schedrift.yaml, if there is one]')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour; auto means on a terminal, unless NO_COLOR is set')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'Show everything, rather than what fits a screen')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Show everything, rather than what fits a screen')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'schedrift;rules' {
            [CompletionResult]::new('-o', '-o', [CompletionResultType]::ParameterName, 'The format of the report')
            [CompletionResult]::new('--output', '--output', [CompletionResultType]::ParameterName, 'The format of the report')
            [CompletionResult]::new('--policy', '--policy', [CompletionResultType]::ParameterName, 'A policy file, or default, strict or lenient [default: .schedrift.yaml, if there is one]')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour; auto means on a terminal, unless NO_COLOR is set')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'Show everything, rather than what fits a screen')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Show everything, rather than what fits a screen')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'schedrift;completions' {
            [CompletionResult]::new('--output-dir', '--output-dir', [CompletionResultType]::ParameterName, 'Write it into this folder under its usual name; without SHELL, write them all')
            [CompletionResult]::new('--policy', '--policy', [CompletionResultType]::ParameterName, 'A policy file, or default, strict or lenient [default: .schedrift.yaml, if there is one]')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour; auto means on a terminal, unless NO_COLOR is set')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'Show everything, rather than what fits a screen')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Show everything, rather than what fits a screen')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'schedrift;install-plugin' {
            [CompletionResult]::new('--dir', '--dir', [CompletionResultType]::ParameterName, 'A folder on PATH for the two links [default: the one that holds this program]')
            [CompletionResult]::new('--policy', '--policy', [CompletionResultType]::ParameterName, 'A policy file, or default, strict or lenient [default: .schedrift.yaml, if there is one]')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour; auto means on a terminal, unless NO_COLOR is set')
            [CompletionResult]::new('--force', '--force', [CompletionResultType]::ParameterName, 'Replace other files of the same names')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'Show everything, rather than what fits a screen')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Show everything, rather than what fits a screen')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'schedrift;schema' {
            [CompletionResult]::new('--policy', '--policy', [CompletionResultType]::ParameterName, 'A policy file, or default, strict or lenient [default: .schedrift.yaml, if there is one]')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour; auto means on a terminal, unless NO_COLOR is set')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'Show everything, rather than what fits a screen')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Show everything, rather than what fits a screen')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'schedrift;rbac' {
            [CompletionResult]::new('--name', '--name', [CompletionResultType]::ParameterName, 'The role''s name')
            [CompletionResult]::new('--config-map', '--config-map', [CompletionResultType]::ParameterName, 'Allow only ConfigMaps of this name, and cluster-autoscaler''s status; repeatable [default: any, since a scheduler''s may have any name]')
            [CompletionResult]::new('--policy', '--policy', [CompletionResultType]::ParameterName, 'A policy file, or default, strict or lenient [default: .schedrift.yaml, if there is one]')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour; auto means on a terminal, unless NO_COLOR is set')
            [CompletionResult]::new('--logs', '--logs', [CompletionResultType]::ParameterName, 'Also allow pods'' logs, where a scheduler prints its configuration at start-up')
            [CompletionResult]::new('--configz', '--configz', [CompletionResultType]::ParameterName, 'Also allow what --configz needs: the scheduler''s page, and port-forwards')
            [CompletionResult]::new('--watch', '--watch', [CompletionResultType]::ParameterName, 'Also allow what the watch command needs')
            [CompletionResult]::new('--gitops', '--gitops', [CompletionResultType]::ParameterName, 'Also allow Flux''s and Argo CD''s objects, from which --base learns what the cluster syncs')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'Show everything, rather than what fits a screen')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Show everything, rather than what fits a screen')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'schedrift;dump-script' {
            [CompletionResult]::new('--policy', '--policy', [CompletionResultType]::ParameterName, 'A policy file, or default, strict or lenient [default: .schedrift.yaml, if there is one]')
            [CompletionResult]::new('--color', '--color', [CompletionResultType]::ParameterName, 'When to use colour; auto means on a terminal, unless NO_COLOR is set')
            [CompletionResult]::new('-v', '-v', [CompletionResultType]::ParameterName, 'Show everything, rather than what fits a screen')
            [CompletionResult]::new('--verbose', '--verbose', [CompletionResultType]::ParameterName, 'Show everything, rather than what fits a screen')
            [CompletionResult]::new('-h', '-h', [CompletionResultType]::ParameterName, 'Print help')
            [CompletionResult]::new('--help', '--help', [CompletionResultType]::ParameterName, 'Print help')
            break
        }
        'schedrift;help' {
            [CompletionResult]::new('audit', 'audit', [CompletionResultType]::ParameterValue, 'Find what drifted, which workloads it hurts, and the change to blame')
            [CompletionResult]::new('risks', 'risks', [CompletionResultType]::ParameterValue, 'Try the loss of each zone and node, an upgrade, a rollout and a peak; needs no baseline')
            [CompletionResult]::new('watch', 'watch', [CompletionResultType]::ParameterValue, 'Follow a cluster, and report each finding when it opens and when it closes')
            [CompletionResult]::new('diff', 'diff', [CompletionResultType]::ParameterValue, 'List what drifted, without simulating')
            [CompletionResult]::new('explain', 'explain', [CompletionResultType]::ParameterValue, 'Say why a pod lands where it does or nowhere, and what would make it fit')
            [CompletionResult]::new('simulate', 'simulate', [CompletionResultType]::ParameterValue, 'Try a deployment, a drain or another change, and see where the pods go')
            [CompletionResult]::new('snapshot', 'snapshot', [CompletionResultType]::ParameterValue, 'Record what decides scheduling, as a baseline for later audits')
            [CompletionResult]::new('config', 'config', [CompletionResultType]::ParameterValue, 'Show the effective scheduler configuration, and where it came from')
            [CompletionResult]::new('demo', 'demo', [CompletionResultType]::ParameterValue, 'Audit a built-in example, to see what a report looks like')
            [CompletionResult]::new('rules', 'rules', [CompletionResultType]::ParameterValue, 'List the rules, each with an example and a remedy')
            [CompletionResult]::new('completions', 'completions', [CompletionResultType]::ParameterValue, 'Print completions for a shell, or the man page')
            [CompletionResult]::new('install-plugin', 'install-plugin', [CompletionResultType]::ParameterValue, 'Make `kubectl schedrift` work, with completion')
            [CompletionResult]::new('schema', 'schema', [CompletionResultType]::ParameterValue, 'Print the JSON Schema of a report, a snapshot or a policy')
            [CompletionResult]::new('rbac', 'rbac', [CompletionResultType]::ParameterValue, 'Print the ClusterRole that reading a live cluster needs')
            [CompletionResult]::new('dump-script', 'dump-script', [CompletionResultType]::ParameterValue, 'Print a shell script that dumps all that an audit reads, with kubectl alone')
            [CompletionResult]::new('help', 'help', [CompletionResultType]::ParameterValue, 'Print this message or the help of the given subcommand(s)')
            break
        }
        'schedrift;help;audit' {
            break
        }
        'schedrift;help;risks' {
            break
        }
        'schedrift;help;watch' {
            break
        }
        'schedrift;help;diff' {
            break
        }
        'schedrift;help;explain' {
            break
        }
        'schedrift;help;simulate' {
            break
        }
        'schedrift;help;snapshot' {
            break
        }
        'schedrift;help;config' {
            break
        }
        'schedrift;help;demo' {
            break
        }
        'schedrift;help;rules' {
            break
        }
        'schedrift;help;completions' {
            break
        }
        'schedrift;help;install-plugin' {
            break
        }
        'schedrift;help;schema' {
            break
        }
        'schedrift;help;rbac' {
            break
        }
        'schedrift;help;dump-script' {
            break
        }
        'schedrift;help;help' {
            break
        }
    })

    $completions.Where{ $_.CompletionText -like "$wordToComplete*" } |
        Sort-Object -Property ListItemText
}
