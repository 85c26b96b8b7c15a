# Print an optspec for argparse to handle cmd's options that are independent of any subcommand.
function __fish_schedrift_global_optspecs
    string join \n policy= color= v/verbose h/help V/version
end

function __fish_schedrift_needs_command
    # Figure out if the current invocation already has a command.
    set -l cmd (commandline -opc)
    set -e cmd[1]
    argparse -s (__fish_schedrift_global_optspecs) -- $cmd 2>/dev/null
    or return
    if set -q argv[1]
        # Also print the command, so this can be used to figure out what it is.
        echo $argv[1]
        return 1
    end
    return 0
end

function __fish_schedrift_using_subcommand
    set -l cmd (__fish_schedrift_needs_command)
    test -z "$cmd"
    and return 1
    contains -- $cmd[1] $argv
end

complete -c schedrift -n "__fish_schedrift_needs_command" -l policy -d 'A policy file, or default, strict or lenient [default: .schedrift.yaml, if there is one]' -r -F
complete -c schedrift -n "__fish_schedrift_needs_command" -l color -d 'When to use colour; auto means on a terminal, unless NO_COLOR is set' -r -f -a "auto\t''
always\t''
never\t''"
complete -c schedrift -n "__fish_schedrift_needs_command" -s v -l verbose -d 'Show everything, rather than what fits a screen'
complete -c schedrift -n "__fish_schedrift_needs_command" -s h -l help -d 'Print help'
complete -c schedrift -n "__fish_schedrift_needs_command" -s V -l version -d 'Print version'
complete -c schedrift -n "__fish_schedrift_needs_command" -f -a "audit" -d 'Find what drifted, which workloads it hurts, and the change to blame'
complete -c schedrift -n "__fish_schedrift_needs_command" -f -a "risks" -d 'Try the loss of each zone and node, an upgrade, a rollout and a peak; needs no baseline'
complete -c schedrift -n "__fish_schedrift_needs_command" -f -a "watch" -d 'Follow a cluster, and report each finding when it opens and when it closes'
complete -c schedrift -n "__fish_schedrift_needs_command" -f -a "diff" -d 'List what drifted, without simulating'
complete -c schedrift -n "__fish_schedrift_needs_command" -f -a "explain" -d 'Say why a pod lands where it does or nowhere, and what would make it fit'
complete -c schedrift -n "__fish_schedrift_needs_command" -f -a "simulate" -d 'Try a deployment, a drain or another change, and see where the pods go'
complete -c schedrift -n "__fish_schedrift_needs_command" -f -a "snapshot" -d 'Record what decides scheduling, as a baseline for later audits'
complete -c schedrift -n "__fish_schedrift_needs_command" -f -a "config" -d 'Show the effective scheduler configuration, and where it came from'
complete -c schedrift -n "__fish_schedrift_needs_command" -f -a "demo" -d 'Audit a built-in example, to see what a report looks like'
complete -c schedrift -n "__fish_schedrift_needs_command" -f -a "rules" -d 'List the rules, each with an example and a remedy'
complete -c schedrift -n "__fish_schedrift_needs_command" -f -a "completions" -d 'Print completions for a shell, or the man page'
complete -c schedrift -n "__fish_schedrift_needs_command" -f -a "install-plugin" -d 'Make `kubectl schedrift` work, with completion'
complete -c schedrift -n "__fish_schedrift_needs_command" -f -a "schema" -d 'Print the JSON Schema of a report, a snapshot or a policy'
complete -c schedrift -n "__fish_schedrift_needs_command" -f -a "rbac" -d 'Print the ClusterRole that reading a live cluster needs'
complete -c schedrift -n "__fish_schedrift_needs_command" -f -a "dump-script" -d 'Print a shell script that dumps all that an audit reads, with kubectl alone'
complete -c schedrift -n "__fish_schedrift_needs_command" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c schedrift -n "__fish_schedrift_using_subcommand audit" -l fail-on -d 'The least severity that fails the audit [default: the policy\'s, or warning]' -r -f -a "note\t''
warning\t''
error\t''
never\t''"
complete -c schedrift -n "__fish_schedrift_using_subcommand audit" -s o -l output -d 'The format of the report on standard output' -r -f -a "text\t''
json\t''
yaml\t''
markdown\t''
junit\t''
sarif\t''
prometheus\t''
html\t''"
complete -c schedrift -n "__fish_schedrift_using_subcommand audit" -l report -d 'Also write the report to a file, such as html=audit.html (repeatable)' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand audit" -l baseline -d 'The cluster to compare with, in any form that --from takes; repeatable' -r -F
complete -c schedrift -n "__fish_schedrift_using_subcommand audit" -l baseline-scheduler-config -d 'The baseline\'s KubeSchedulerConfiguration' -r -F
complete -c schedrift -n "__fish_schedrift_using_subcommand audit" -l baseline-kubernetes-version -d 'The baseline\'s Kubernetes version' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand audit" -l from -d 'The cluster to look at: live, live:CONTEXT, a file, a folder, or - for standard input; a later one overlays an earlier one' -r -F
complete -c schedrift -n "__fish_schedrift_using_subcommand audit" -l scheduler-config -d 'Its KubeSchedulerConfiguration, where the sources do not show it' -r -F
complete -c schedrift -n "__fish_schedrift_using_subcommand audit" -l kubernetes-version -d 'Its Kubernetes version [default: the snapshot\'s, the server\'s, or the newest kubelet\'s]' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand audit" -l instance-types -d 'The machines that Karpenter can pick from, such as the output of `aws ec2 describe-instance-types`' -r -F
complete -c schedrift -n "__fish_schedrift_using_subcommand audit" -l default-namespace -d 'The namespace of manifests that name none [default: that of -n, or default]' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand audit" -l kubeconfig -d 'The kubeconfig to use [default: $KUBECONFIG, ~/.kube/config, or this pod\'s service account]' -r -F
complete -c schedrift -n "__fish_schedrift_using_subcommand audit" -l context -d 'The kubeconfig\'s context that `live` means [default: the current one]' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand audit" -l as -d 'Read the cluster as this user or service account' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand audit" -l as-group -d 'Read the cluster as a member of this group; repeatable' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand audit" -l request-timeout -d 'How long one request may take, such as 10s or 2m; 0 waits without end' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand audit" -l configz -d 'Ask the scheduler itself for its configuration, with your credentials: at a URL, or by port-forward to pod/NAME in kube-system or pod/NAMESPACE/NAME' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand audit" -l base -d 'Judge what this checkout changes since its merge base with a git ref, such as origin/main' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand audit" -l change -d 'Judge this change to the cluster: manifests, a chart, a kustomization, Flux or Argo CD objects, or a plan from `terraform show -json`; a file, a folder, or - for standard input; repeatable' -r -F
complete -c schedrift -n "__fish_schedrift_using_subcommand audit" -l previous -d 'The same manifests before the change; what only they hold is deleted; repeatable' -r -F
complete -c schedrift -n "__fish_schedrift_using_subcommand audit" -l render -d 'Render each side with this shell command, which runs in its root and prints the manifests' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand audit" -l fetch-from -d 'Let charts and bases be fetched from this host too, besides those that the previous side uses; repeatable' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand audit" -l destination -d 'What Argo CD or Flux calls this cluster, if it deploys to several [default: the context\'s name, or in-cluster]' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand audit" -l render-timeout -d 'How many seconds one run of git, helm, kustomize or --render may take' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand audit" -s f -l filename -d 'Judge the workloads in this file or folder, or - for standard input; repeatable' -r -F
complete -c schedrift -n "__fish_schedrift_using_subcommand audit" -s n -l namespace -d 'Only workloads in this namespace' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand audit" -s l -l selector -d 'Only workloads with these labels, on themselves or on their pods' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand audit" -l only -d 'Count only the changes whose id or subject matches, such as \'pool/*\' (repeatable)' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand audit" -l ignore -d 'Leave out the changes whose id or subject matches, such as \'*:requests\' (repeatable)' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand audit" -l drain -d 'Cordon nodes and evict their pods: node/NAME, pool/NAME, zone=ZONE or a label selector' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand audit" -l remove -d 'Take nodes out of the cluster' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand audit" -l scale -d 'Give a workload this many replicas' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand audit" -l set -d 'Set a field by its drift id, such as pool/db:taint/dedicated=db:NoSchedule' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand audit" -l unset -d 'Remove a field by its drift id, such as pool/db:label/storage' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand audit" -l add-pool -d 'Add N nodes like those of pool MODEL, as pool NAME' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand audit" -l fill -d 'After the other edits, add replicas until no more fit; without a value, of the workloads given with -f' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand audit" -l fleet -d 'Audit each of the policy\'s clusters, or those whose names match, such as \'prod-*\'' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand audit" -l fleet-jobs -d 'How many clusters are read and audited at once' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand audit" -l fleet-timeout -d 'How long one cluster may take before it counts as unreadable; 0 waits without end' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand audit" -l policy -d 'A policy file, or default, strict or lenient [default: .schedrift.yaml, if there is one]' -r -F
complete -c schedrift -n "__fish_schedrift_using_subcommand audit" -l color -d 'When to use colour; auto means on a terminal, unless NO_COLOR is set' -r -f -a "auto\t''
always\t''
never\t''"
complete -c schedrift -n "__fish_schedrift_using_subcommand audit" -l configz-insecure -d 'Accept any certificate at the --configz URL; a scheduler\'s is self-signed by default'
complete -c schedrift -n "__fish_schedrift_using_subcommand audit" -s A -l all-namespaces -d 'Workloads in every namespace, whatever -n or the context says'
complete -c schedrift -n "__fish_schedrift_using_subcommand audit" -s v -l verbose -d 'Show everything, rather than what fits a screen'
complete -c schedrift -n "__fish_schedrift_using_subcommand audit" -s h -l help -d 'Print help'
complete -c schedrift -n "__fish_schedrift_using_subcommand risks" -l fail-on -d 'The least severity that fails [default: the policy\'s, or warning]' -r -f -a "note\t''
warning\t''
error\t''
never\t''"
complete -c schedrift -n "__fish_schedrift_using_subcommand risks" -s o -l output -d 'The format of the report on standard output' -r -f -a "text\t''
json\t''
yaml\t''
markdown\t''
junit\t''
sarif\t''
prometheus\t''
html\t''"
complete -c schedrift -n "__fish_schedrift_using_subcommand risks" -l report -d 'Also write the report to a file, such as html=audit.html (repeatable)' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand risks" -l from -d 'The cluster to look at: live, live:CONTEXT, a file, a folder, or - for standard input; a later one overlays an earlier one' -r -F
complete -c schedrift -n "__fish_schedrift_using_subcommand risks" -l scheduler-config -d 'Its KubeSchedulerConfiguration, where the sources do not show it' -r -F
complete -c schedrift -n "__fish_schedrift_using_subcommand risks" -l kubernetes-version -d 'Its Kubernetes version [default: the snapshot\'s, the server\'s, or the newest kubelet\'s]' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand risks" -l instance-types -d 'The machines that Karpenter can pick from, such as the output of `aws ec2 describe-instance-types`' -r -F
complete -c schedrift -n "__fish_schedrift_using_subcommand risks" -l default-namespace -d 'The namespace of manifests that name none [default: that of -n, or default]' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand risks" -l kubeconfig -d 'The kubeconfig to use [default: $KUBECONFIG, ~/.kube/config, or this pod\'s service account]' -r -F
complete -c schedrift -n "__fish_schedrift_using_subcommand risks" -l context -d 'The kubeconfig\'s context that `live` means [default: the current one]' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand risks" -l as -d 'Read the cluster as this user or service account' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand risks" -l as-group -d 'Read the cluster as a member of this group; repeatable' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand risks" -l request-timeout -d 'How long one request may take, such as 10s or 2m; 0 waits without end' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand risks" -l configz -d 'Ask the scheduler itself for its configuration, with your credentials: at a URL, or by port-forward to pod/NAME in kube-system or pod/NAMESPACE/NAME' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand risks" -s f -l filename -d 'Judge the workloads in this file or folder, or - for standard input; repeatable' -r -F
complete -c schedrift -n "__fish_schedrift_using_subcommand risks" -s n -l namespace -d 'Only workloads in this namespace' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand risks" -s l -l selector -d 'Only workloads with these labels, on themselves or on their pods' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand risks" -l policy -d 'A policy file, or default, strict or lenient [default: .schedrift.yaml, if there is one]' -r -F
complete -c schedrift -n "__fish_schedrift_using_subcommand risks" -l color -d 'When to use colour; auto means on a terminal, unless NO_COLOR is set' -r -f -a "auto\t''
always\t''
never\t''"
complete -c schedrift -n "__fish_schedrift_using_subcommand risks" -l configz-insecure -d 'Accept any certificate at the --configz URL; a scheduler\'s is self-signed by default'
complete -c schedrift -n "__fish_schedrift_using_subcommand risks" -s A -l all-namespaces -d 'Workloads in every namespace, whatever -n or the context says'
complete -c schedrift -n "__fish_schedrift_using_subcommand risks" -s v -l verbose -d 'Show everything, rather than what fits a screen'
complete -c schedrift -n "__fish_schedrift_using_subcommand risks" -s h -l help -d 'Print help'
complete -c schedrift -n "__fish_schedrift_using_subcommand watch" -l fail-on -d 'The least severity that fails the audit [default: the policy\'s, or warning]' -r -f -a "note\t''
warning\t''
error\t''
never\t''"
complete -c schedrift -n "__fish_schedrift_using_subcommand watch" -s o -l output -d 'The format of the events on standard output' -r -f -a "text\t''
json\t''"
complete -c schedrift -n "__fish_schedrift_using_subcommand watch" -l listen -d 'Serve /metrics, /healthz, /readyz and the report here, such as 127.0.0.1:9090, with no authentication' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand watch" -l baseline -d 'The cluster to compare with, in any form that --from takes; repeatable' -r -F
complete -c schedrift -n "__fish_schedrift_using_subcommand watch" -l baseline-scheduler-config -d 'The baseline\'s KubeSchedulerConfiguration' -r -F
complete -c schedrift -n "__fish_schedrift_using_subcommand watch" -l baseline-kubernetes-version -d 'The baseline\'s Kubernetes version' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand watch" -l from -d 'The cluster to look at: live, live:CONTEXT, a file, a folder, or - for standard input; a later one overlays an earlier one' -r -F
complete -c schedrift -n "__fish_schedrift_using_subcommand watch" -l scheduler-config -d 'Its KubeSchedulerConfiguration, where the sources do not show it' -r -F
complete -c schedrift -n "__fish_schedrift_using_subcommand watch" -l kubernetes-version -d 'Its Kubernetes version [default: the snapshot\'s, the server\'s, or the newest kubelet\'s]' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand watch" -l instance-types -d 'The machines that Karpenter can pick from, such as the output of `aws ec2 describe-instance-types`' -r -F
complete -c schedrift -n "__fish_schedrift_using_subcommand watch" -l default-namespace -d 'The namespace of manifests that name none [default: that of -n, or default]' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand watch" -l kubeconfig -d 'The kubeconfig to use [default: $KUBECONFIG, ~/.kube/config, or this pod\'s service account]' -r -F
complete -c schedrift -n "__fish_schedrift_using_subcommand watch" -l context -d 'The kubeconfig\'s context that `live` means [default: the current one]' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand watch" -l as -d 'Read the cluster as this user or service account' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand watch" -l as-group -d 'Read the cluster as a member of this group; repeatable' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand watch" -l request-timeout -d 'How long one request may take, such as 10s or 2m; 0 waits without end' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand watch" -l configz -d 'Ask the scheduler itself for its configuration, with your credentials: at a URL, or by port-forward to pod/NAME in kube-system or pod/NAMESPACE/NAME' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand watch" -s f -l filename -d 'Judge the workloads in this file or folder, or - for standard input; repeatable' -r -F
complete -c schedrift -n "__fish_schedrift_using_subcommand watch" -s n -l namespace -d 'Only workloads in this namespace' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand watch" -s l -l selector -d 'Only workloads with these labels, on themselves or on their pods' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand watch" -l only -d 'Count only the changes whose id or subject matches, such as \'pool/*\' (repeatable)' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand watch" -l ignore -d 'Leave out the changes whose id or subject matches, such as \'*:requests\' (repeatable)' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand watch" -l policy -d 'A policy file, or default, strict or lenient [default: .schedrift.yaml, if there is one]' -r -F
complete -c schedrift -n "__fish_schedrift_using_subcommand watch" -l color -d 'When to use colour; auto means on a terminal, unless NO_COLOR is set' -r -f -a "auto\t''
always\t''
never\t''"
complete -c schedrift -n "__fish_schedrift_using_subcommand watch" -l configz-insecure -d 'Accept any certificate at the --configz URL; a scheduler\'s is self-signed by default'
complete -c schedrift -n "__fish_schedrift_using_subcommand watch" -s A -l all-namespaces -d 'Workloads in every namespace, whatever -n or the context says'
complete -c schedrift -n "__fish_schedrift_using_subcommand watch" -s v -l verbose -d 'Show everything, rather than what fits a screen'
complete -c schedrift -n "__fish_schedrift_using_subcommand watch" -s h -l help -d 'Print help'
complete -c schedrift -n "__fish_schedrift_using_subcommand diff" -s o -l output -d 'The report\'s format' -r -f -a "text\t''
json\t''
yaml\t''
unified\t''"
complete -c schedrift -n "__fish_schedrift_using_subcommand diff" -l baseline-scheduler-config -d 'The baseline\'s KubeSchedulerConfiguration' -r -F
complete -c schedrift -n "__fish_schedrift_using_subcommand diff" -l baseline-kubernetes-version -d 'The baseline\'s Kubernetes version' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand diff" -l from -d 'The cluster to look at: live, live:CONTEXT, a file, a folder, or - for standard input; a later one overlays an earlier one' -r -F
complete -c schedrift -n "__fish_schedrift_using_subcommand diff" -l scheduler-config -d 'Its KubeSchedulerConfiguration, where the sources do not show it' -r -F
complete -c schedrift -n "__fish_schedrift_using_subcommand diff" -l kubernetes-version -d 'Its Kubernetes version [default: the snapshot\'s, the server\'s, or the newest kubelet\'s]' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand diff" -l instance-types -d 'The machines that Karpenter can pick from, such as the output of `aws ec2 describe-instance-types`' -r -F
complete -c schedrift -n "__fish_schedrift_using_subcommand diff" -l default-namespace -d 'The namespace of manifests that name none [default: that of -n, or default]' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand diff" -l kubeconfig -d 'The kubeconfig to use [default: $KUBECONFIG, ~/.kube/config, or this pod\'s service account]' -r -F
complete -c schedrift -n "__fish_schedrift_using_subcommand diff" -l context -d 'The kubeconfig\'s context that `live` means [default: the current one]' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand diff" -l as -d 'Read the cluster as this user or service account' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand diff" -l as-group -d 'Read the cluster as a member of this group; repeatable' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand diff" -l request-timeout -d 'How long one request may take, such as 10s or 2m; 0 waits without end' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand diff" -l configz -d 'Ask the scheduler itself for its configuration, with your credentials: at a URL, or by port-forward to pod/NAME in kube-system or pod/NAMESPACE/NAME' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand diff" -l only -d 'Count only the changes whose id or subject matches, such as \'pool/*\' (repeatable)' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand diff" -l ignore -d 'Leave out the changes whose id or subject matches, such as \'*:requests\' (repeatable)' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand diff" -l baseline -d 'The cluster to compare with, in any form that --from takes; repeatable' -r -F
complete -c schedrift -n "__fish_schedrift_using_subcommand diff" -l policy -d 'A policy file, or default, strict or lenient [default: .schedrift.yaml, if there is one]' -r -F
complete -c schedrift -n "__fish_schedrift_using_subcommand diff" -l color -d 'When to use colour; auto means on a terminal, unless NO_COLOR is set' -r -f -a "auto\t''
always\t''
never\t''"
complete -c schedrift -n "__fish_schedrift_using_subcommand diff" -l configz-insecure -d 'Accept any certificate at the --configz URL; a scheduler\'s is self-signed by default'
complete -c schedrift -n "__fish_schedrift_using_subcommand diff" -s v -l verbose -d 'Show everything, rather than what fits a screen'
complete -c schedrift -n "__fish_schedrift_using_subcommand diff" -s h -l help -d 'Print help'
complete -c schedrift -n "__fish_schedrift_using_subcommand explain" -l node -d 'Say why not this node: every filter that it fails, or how it scores' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand explain" -s o -l output -d 'The report\'s format' -r -f -a "text\t''
json\t''
yaml\t''"
complete -c schedrift -n "__fish_schedrift_using_subcommand explain" -s f -l filename -d 'Judge the workloads in this file or folder, or - for standard input; repeatable' -r -F
complete -c schedrift -n "__fish_schedrift_using_subcommand explain" -s n -l namespace -d 'Only workloads in this namespace' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand explain" -s l -l selector -d 'Only workloads with these labels, on themselves or on their pods' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand explain" -l from -d 'The cluster to look at: live, live:CONTEXT, a file, a folder, or - for standard input; a later one overlays an earlier one' -r -F
complete -c schedrift -n "__fish_schedrift_using_subcommand explain" -l scheduler-config -d 'Its KubeSchedulerConfiguration, where the sources do not show it' -r -F
complete -c schedrift -n "__fish_schedrift_using_subcommand explain" -l kubernetes-version -d 'Its Kubernetes version [default: the snapshot\'s, the server\'s, or the newest kubelet\'s]' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand explain" -l instance-types -d 'The machines that Karpenter can pick from, such as the output of `aws ec2 describe-instance-types`' -r -F
complete -c schedrift -n "__fish_schedrift_using_subcommand explain" -l default-namespace -d 'The namespace of manifests that name none [default: that of -n, or default]' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand explain" -l kubeconfig -d 'The kubeconfig to use [default: $KUBECONFIG, ~/.kube/config, or this pod\'s service account]' -r -F
complete -c schedrift -n "__fish_schedrift_using_subcommand explain" -l context -d 'The kubeconfig\'s context that `live` means [default: the current one]' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand explain" -l as -d 'Read the cluster as this user or service account' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand explain" -l as-group -d 'Read the cluster as a member of this group; repeatable' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand explain" -l request-timeout -d 'How long one request may take, such as 10s or 2m; 0 waits without end' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand explain" -l configz -d 'Ask the scheduler itself for its configuration, with your credentials: at a URL, or by port-forward to pod/NAME in kube-system or pod/NAMESPACE/NAME' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand explain" -l base -d 'Judge what this checkout changes since its merge base with a git ref, such as origin/main' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand explain" -l change -d 'Judge this change to the cluster: manifests, a chart, a kustomization, Flux or Argo CD objects, or a plan from `terraform show -json`; a file, a folder, or - for standard input; repeatable' -r -F
complete -c schedrift -n "__fish_schedrift_using_subcommand explain" -l previous -d 'The same manifests before the change; what only they hold is deleted; repeatable' -r -F
complete -c schedrift -n "__fish_schedrift_using_subcommand explain" -l render -d 'Render each side with this shell command, which runs in its root and prints the manifests' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand explain" -l fetch-from -d 'Let charts and bases be fetched from this host too, besides those that the previous side uses; repeatable' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand explain" -l destination -d 'What Argo CD or Flux calls this cluster, if it deploys to several [default: the context\'s name, or in-cluster]' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand explain" -l render-timeout -d 'How many seconds one run of git, helm, kustomize or --render may take' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand explain" -l baseline -d 'The cluster to compare with, in any form that --from takes; repeatable' -r -F
complete -c schedrift -n "__fish_schedrift_using_subcommand explain" -l baseline-scheduler-config -d 'The baseline\'s KubeSchedulerConfiguration' -r -F
complete -c schedrift -n "__fish_schedrift_using_subcommand explain" -l baseline-kubernetes-version -d 'The baseline\'s Kubernetes version' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand explain" -l drain -d 'Cordon nodes and evict their pods: node/NAME, pool/NAME, zone=ZONE or a label selector' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand explain" -l remove -d 'Take nodes out of the cluster' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand explain" -l scale -d 'Give a workload this many replicas' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand explain" -l set -d 'Set a field by its drift id, such as pool/db:taint/dedicated=db:NoSchedule' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand explain" -l unset -d 'Remove a field by its drift id, such as pool/db:label/storage' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand explain" -l add-pool -d 'Add N nodes like those of pool MODEL, as pool NAME' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand explain" -l fill -d 'After the other edits, add replicas until no more fit; without a value, of the workloads given with -f' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand explain" -l policy -d 'A policy file, or default, strict or lenient [default: .schedrift.yaml, if there is one]' -r -F
complete -c schedrift -n "__fish_schedrift_using_subcommand explain" -l color -d 'When to use colour; auto means on a terminal, unless NO_COLOR is set' -r -f -a "auto\t''
always\t''
never\t''"
complete -c schedrift -n "__fish_schedrift_using_subcommand explain" -l pending -d 'Every Pending pod, beside what the real scheduler said'
complete -c schedrift -n "__fish_schedrift_using_subcommand explain" -s A -l all-namespaces -d 'Workloads in every namespace, whatever -n or the context says'
complete -c schedrift -n "__fish_schedrift_using_subcommand explain" -l configz-insecure -d 'Accept any certificate at the --configz URL; a scheduler\'s is self-signed by default'
complete -c schedrift -n "__fish_schedrift_using_subcommand explain" -s v -l verbose -d 'Show everything, rather than what fits a screen'
complete -c schedrift -n "__fish_schedrift_using_subcommand explain" -s h -l help -d 'Print help'
complete -c schedrift -n "__fish_schedrift_using_subcommand simulate" -s o -l output -d 'The report\'s format' -r -f -a "text\t''
json\t''
yaml\t''"
complete -c schedrift -n "__fish_schedrift_using_subcommand simulate" -l roll -d 'Replace these nodes as an upgrade does, a few at a time: node/NAME, pool/NAME, zone=ZONE or a label selector' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand simulate" -l surge -d 'How many new nodes each step of --roll adds before it drains as many; with 0, each comes after its drain' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand simulate" -l shrink -d 'Find how few of these nodes would hold their pods, and what stops the next from going: pool/NAME, or any target' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand simulate" -l survive -d 'Have --shrink keep enough nodes to bear the loss of any one zone, or any one node' -r -f -a "zone\t''
node\t''"
complete -c schedrift -n "__fish_schedrift_using_subcommand simulate" -s f -l filename -d 'Judge the workloads in this file or folder, or - for standard input; repeatable' -r -F
complete -c schedrift -n "__fish_schedrift_using_subcommand simulate" -s n -l namespace -d 'Only workloads in this namespace' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand simulate" -s l -l selector -d 'Only workloads with these labels, on themselves or on their pods' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand simulate" -l from -d 'The cluster to look at: live, live:CONTEXT, a file, a folder, or - for standard input; a later one overlays an earlier one' -r -F
complete -c schedrift -n "__fish_schedrift_using_subcommand simulate" -l scheduler-config -d 'Its KubeSchedulerConfiguration, where the sources do not show it' -r -F
complete -c schedrift -n "__fish_schedrift_using_subcommand simulate" -l kubernetes-version -d 'Its Kubernetes version [default: the snapshot\'s, the server\'s, or the newest kubelet\'s]' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand simulate" -l instance-types -d 'The machines that Karpenter can pick from, such as the output of `aws ec2 describe-instance-types`' -r -F
complete -c schedrift -n "__fish_schedrift_using_subcommand simulate" -l default-namespace -d 'The namespace of manifests that name none [default: that of -n, or default]' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand simulate" -l kubeconfig -d 'The kubeconfig to use [default: $KUBECONFIG, ~/.kube/config, or this pod\'s service account]' -r -F
complete -c schedrift -n "__fish_schedrift_using_subcommand simulate" -l context -d 'The kubeconfig\'s context that `live` means [default: the current one]' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand simulate" -l as -d 'Read the cluster as this user or service account' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand simulate" -l as-group -d 'Read the cluster as a member of this group; repeatable' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand simulate" -l request-timeout -d 'How long one request may take, such as 10s or 2m; 0 waits without end' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand simulate" -l configz -d 'Ask the scheduler itself for its configuration, with your credentials: at a URL, or by port-forward to pod/NAME in kube-system or pod/NAMESPACE/NAME' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand simulate" -l base -d 'Judge what this checkout changes since its merge base with a git ref, such as origin/main' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand simulate" -l change -d 'Judge this change to the cluster: manifests, a chart, a kustomization, Flux or Argo CD objects, or a plan from `terraform show -json`; a file, a folder, or - for standard input; repeatable' -r -F
complete -c schedrift -n "__fish_schedrift_using_subcommand simulate" -l previous -d 'The same manifests before the change; what only they hold is deleted; repeatable' -r -F
complete -c schedrift -n "__fish_schedrift_using_subcommand simulate" -l render -d 'Render each side with this shell command, which runs in its root and prints the manifests' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand simulate" -l fetch-from -d 'Let charts and bases be fetched from this host too, besides those that the previous side uses; repeatable' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand simulate" -l destination -d 'What Argo CD or Flux calls this cluster, if it deploys to several [default: the context\'s name, or in-cluster]' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand simulate" -l render-timeout -d 'How many seconds one run of git, helm, kustomize or --render may take' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand simulate" -l drain -d 'Cordon nodes and evict their pods: node/NAME, pool/NAME, zone=ZONE or a label selector' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand simulate" -l remove -d 'Take nodes out of the cluster' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand simulate" -l scale -d 'Give a workload this many replicas' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand simulate" -l set -d 'Set a field by its drift id, such as pool/db:taint/dedicated=db:NoSchedule' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand simulate" -l unset -d 'Remove a field by its drift id, such as pool/db:label/storage' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand simulate" -l add-pool -d 'Add N nodes like those of pool MODEL, as pool NAME' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand simulate" -l fill -d 'After the other edits, add replicas until no more fit; without a value, of the workloads given with -f' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand simulate" -l policy -d 'A policy file, or default, strict or lenient [default: .schedrift.yaml, if there is one]' -r -F
complete -c schedrift -n "__fish_schedrift_using_subcommand simulate" -l color -d 'When to use colour; auto means on a terminal, unless NO_COLOR is set' -r -f -a "auto\t''
always\t''
never\t''"
complete -c schedrift -n "__fish_schedrift_using_subcommand simulate" -s A -l all-namespaces -d 'Workloads in every namespace, whatever -n or the context says'
complete -c schedrift -n "__fish_schedrift_using_subcommand simulate" -l configz-insecure -d 'Accept any certificate at the --configz URL; a scheduler\'s is self-signed by default'
complete -c schedrift -n "__fish_schedrift_using_subcommand simulate" -s v -l verbose -d 'Show everything, rather than what fits a screen'
complete -c schedrift -n "__fish_schedrift_using_subcommand simulate" -s h -l help -d 'Print help'
complete -c schedrift -n "__fish_schedrift_using_subcommand snapshot" -l update -d 'Take intended changes into this snapshot, and leave the others failing' -r -F
complete -c schedrift -n "__fish_schedrift_using_subcommand snapshot" -l accept -d 'The changes that --update takes, by id or subject, such as \'pool/db:*\'; repeatable' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand snapshot" -l output-file -d 'Replace this file, in one step, instead of printing; a name that ends in .gz is compressed' -r -F
complete -c schedrift -n "__fish_schedrift_using_subcommand snapshot" -s o -l output -d 'The syntax [default: json for a file that ends in .json or .json.gz, else yaml]' -r -f -a "yaml\t''
json\t''"
complete -c schedrift -n "__fish_schedrift_using_subcommand snapshot" -l from -d 'The cluster to look at: live, live:CONTEXT, a file, a folder, or - for standard input; a later one overlays an earlier one' -r -F
complete -c schedrift -n "__fish_schedrift_using_subcommand snapshot" -l scheduler-config -d 'Its KubeSchedulerConfiguration, where the sources do not show it' -r -F
complete -c schedrift -n "__fish_schedrift_using_subcommand snapshot" -l kubernetes-version -d 'Its Kubernetes version [default: the snapshot\'s, the server\'s, or the newest kubelet\'s]' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand snapshot" -l instance-types -d 'The machines that Karpenter can pick from, such as the output of `aws ec2 describe-instance-types`' -r -F
complete -c schedrift -n "__fish_schedrift_using_subcommand snapshot" -l default-namespace -d 'The namespace of manifests that name none [default: that of -n, or default]' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand snapshot" -l kubeconfig -d 'The kubeconfig to use [default: $KUBECONFIG, ~/.kube/config, or this pod\'s service account]' -r -F
complete -c schedrift -n "__fish_schedrift_using_subcommand snapshot" -l context -d 'The kubeconfig\'s context that `live` means [default: the current one]' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand snapshot" -l as -d 'Read the cluster as this user or service account' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand snapshot" -l as-group -d 'Read the cluster as a member of this group; repeatable' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand snapshot" -l request-timeout -d 'How long one request may take, such as 10s or 2m; 0 waits without end' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand snapshot" -l configz -d 'Ask the scheduler itself for its configuration, with your credentials: at a URL, or by port-forward to pod/NAME in kube-system or pod/NAMESPACE/NAME' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand snapshot" -l policy -d 'A policy file, or default, strict or lenient [default: .schedrift.yaml, if there is one]' -r -F
complete -c schedrift -n "__fish_schedrift_using_subcommand snapshot" -l color -d 'When to use colour; auto means on a terminal, unless NO_COLOR is set' -r -f -a "auto\t''
always\t''
never\t''"
complete -c schedrift -n "__fish_schedrift_using_subcommand snapshot" -l config-only -d 'Keep pools instead of nodes, and no pods or replica counts, so that only drift changes it'
complete -c schedrift -n "__fish_schedrift_using_subcommand snapshot" -l configz-insecure -d 'Accept any certificate at the --configz URL; a scheduler\'s is self-signed by default'
complete -c schedrift -n "__fish_schedrift_using_subcommand snapshot" -s v -l verbose -d 'Show everything, rather than what fits a screen'
complete -c schedrift -n "__fish_schedrift_using_subcommand snapshot" -s h -l help -d 'Print help'
complete -c schedrift -n "__fish_schedrift_using_subcommand config" -s o -l output -d 'The format of the report' -r -f -a "text\t''
json\t''
yaml\t''"
complete -c schedrift -n "__fish_schedrift_using_subcommand config" -l from -d 'The cluster to look at: live, live:CONTEXT, a file, a folder, or - for standard input; a later one overlays an earlier one' -r -F
complete -c schedrift -n "__fish_schedrift_using_subcommand config" -l scheduler-config -d 'Its KubeSchedulerConfiguration, where the sources do not show it' -r -F
complete -c schedrift -n "__fish_schedrift_using_subcommand config" -l kubernetes-version -d 'Its Kubernetes version [default: the snapshot\'s, the server\'s, or the newest kubelet\'s]' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand config" -l instance-types -d 'The machines that Karpenter can pick from, such as the output of `aws ec2 describe-instance-types`' -r -F
complete -c schedrift -n "__fish_schedrift_using_subcommand config" -l default-namespace -d 'The namespace of manifests that name none [default: that of -n, or default]' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand config" -l kubeconfig -d 'The kubeconfig to use [default: $KUBECONFIG, ~/.kube/config, or this pod\'s service account]' -r -F
complete -c schedrift -n "__fish_schedrift_using_subcommand config" -l context -d 'The kubeconfig\'s context that `live` means [default: the current one]' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand config" -l as -d 'Read the cluster as this user or service account' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand config" -l as-group -d 'Read the cluster as a member of this group; repeatable' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand config" -l request-timeout -d 'How long one request may take, such as 10s or 2m; 0 waits without end' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand config" -l configz -d 'Ask the scheduler itself for its configuration, with your credentials: at a URL, or by port-forward to pod/NAME in kube-system or pod/NAMESPACE/NAME' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand config" -l policy -d 'A policy file, or default, strict or lenient [default: .schedrift.yaml, if there is one]' -r -F
complete -c schedrift -n "__fish_schedrift_using_subcommand config" -l color -d 'When to use colour; auto means on a terminal, unless NO_COLOR is set' -r -f -a "auto\t''
always\t''
never\t''"
complete -c schedrift -n "__fish_schedrift_using_subcommand config" -l configz-insecure -d 'Accept any certificate at the --configz URL; a scheduler\'s is self-signed by default'
complete -c schedrift -n "__fish_schedrift_using_subcommand config" -s v -l verbose -d 'Show everything, rather than what fits a screen'
complete -c schedrift -n "__fish_schedrift_using_subcommand config" -s h -l help -d 'Print help'
complete -c schedrift -n "__fish_schedrift_using_subcommand demo" -l save -d 'Write the example\'s baseline.yaml and cluster.yaml into this folder' -r -f -a "(__fish_complete_directories)"
complete -c schedrift -n "__fish_schedrift_using_subcommand demo" -s o -l output -d 'The format of the report on standard output' -r -f -a "text\t''
json\t''
yaml\t''
markdown\t''
junit\t''
sarif\t''
prometheus\t''
html\t''"
complete -c schedrift -n "__fish_schedrift_using_subcommand demo" -l report -d 'Also write the report to a file, such as html=audit.html (repeatable)' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand demo" -l policy -d 'A policy file, or default, strict or lenient [default: .schedrift.yaml, if there is one]' -r -F
complete -c schedrift -n "__fish_schedrift_using_subcommand demo" -l color -d 'When to use colour; auto means on a terminal, unless NO_COLOR is set' -r -f -a "auto\t''
always\t''
never\t''"
complete -c schedrift -n "__fish_schedrift_using_subcommand demo" -s v -l verbose -d 'Show everything, rather than what fits a screen'
complete -c schedrift -n "__fish_schedrift_using_subcommand demo" -s h -l help -d 'Print help'
complete -c schedrift -n "__fish_schedrift_using_subcommand rules" -s o -l output -d 'The format of the report' -r -f -a "text\t''
json\t''
yaml\t''"
complete -c schedrift -n "__fish_schedrift_using_subcommand rules" -l policy -d 'A policy file, or default, strict or lenient [default: .schedrift.yaml, if there is one]' -r -F
complete -c schedrift -n "__fish_schedrift_using_subcommand rules" -l color -d 'When to use colour; auto means on a terminal, unless NO_COLOR is set' -r -f -a "auto\t''
always\t''
never\t''"
complete -c schedrift -n "__fish_schedrift_using_subcommand rules" -s v -l verbose -d 'Show everything, rather than what fits a screen'
complete -c schedrift -n "__fish_schedrift_using_subcommand rules" -s h -l help -d 'Print help'
complete -c schedrift -n "__fish_schedrift_using_subcommand completions" -l output-dir -d 'Write it into this folder under its usual name; without SHELL, write them all' -r -f -a "(__fish_complete_directories)"
complete -c schedrift -n "__fish_schedrift_using_subcommand completions" -l policy -d 'A policy file, or default, strict or lenient [default: .schedrift.yaml, if there is one]' -r -F
complete -c schedrift -n "__fish_schedrift_using_subcommand completions" -l color -d 'When to use colour; auto means on a terminal, unless NO_COLOR is set' -r -f -a "auto\t''
always\t''
never\t''"
complete -c schedrift -n "__fish_schedrift_using_subcommand completions" -s v -l verbose -d 'Show everything, rather than what fits a screen'
complete -c schedrift -n "__fish_schedrift_using_subcommand completions" -s h -l help -d 'Print help'
complete -c schedrift -n "__fish_schedrift_using_subcommand install-plugin" -l dir -d 'A folder on PATH for the two links [default: the one that holds this program]' -r -f -a "(__fish_complete_directories)"
complete -c schedrift -n "__fish_schedrift_using_subcommand install-plugin" -l policy -d 'A policy file, or default, strict or lenient [default: .schedrift.yaml, if there is one]' -r -F
complete -c schedrift -n "__fish_schedrift_using_subcommand install-plugin" -l color -d 'When to use colour; auto means on a terminal, unless NO_COLOR is set' -r -f -a "auto\t''
always\t''
never\t''"
complete -c schedrift -n "__fish_schedrift_using_subcommand install-plugin" -l force -d 'Replace other files of the same names'
complete -c schedrift -n "__fish_schedrift_using_subcommand install-plugin" -s v -l verbose -d 'Show everything, rather than what fits a screen'
complete -c schedrift -n "__fish_schedrift_using_subcommand install-plugin" -s h -l help -d 'Print help'
complete -c schedrift -n "__fish_schedrift_using_subcommand schema" -l policy -d 'A policy file, or default, strict or lenient [default: .schedrift.yaml, if there is one]' -r -F
complete -c schedrift -n "__fish_schedrift_using_subcommand schema" -l color -d 'When to use colour; auto means on a terminal, unless NO_COLOR is set' -r -f -a "auto\t''
always\t''
never\t''"
complete -c schedrift -n "__fish_schedrift_using_subcommand schema" -s v -l verbose -d 'Show everything, rather than what fits a screen'
complete -c schedrift -n "__fish_schedrift_using_subcommand schema" -s h -l help -d 'Print help'
complete -c schedrift -n "__fish_schedrift_using_subcommand rbac" -l name -d 'The role\'s name' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand rbac" -l config-map -d 'Allow only ConfigMaps of this name, and cluster-autoscaler\'s status; repeatable [default: any, since a scheduler\'s may have any name]' -r
complete -c schedrift -n "__fish_schedrift_using_subcommand rbac" -l policy -d 'A policy file, or default, strict or lenient [default: .schedrift.yaml, if there is one]' -r -F
complete -c schedrift -n "__fish_schedrift_using_subcommand rbac" -l color -d 'When to use colour; auto means on a terminal, unless NO_COLOR is set' -r -f -a "auto\t''
always\t''
never\t''"
complete -c schedrift -n "__fish_schedrift_using_subcommand rbac" -l logs -d 'Also allow pods\' logs, where a scheduler prints its configuration at start-up'
complete -c schedrift -n "__fish_schedrift_using_subcommand rbac" -l configz -d 'Also allow what --configz needs: the scheduler\'s page, and port-forwards'
complete -c schedrift -n "__fish_schedrift_using_subcommand rbac" -l watch -d 'Also allow what the watch command needs'
complete -c schedrift -n "__fish_schedrift_using_subcommand rbac" -l gitops -d 'Also allow Flux\'s and Argo CD\'s objects, from which --base learns what the cluster syncs'
complete -c schedrift -n "__fish_schedrift_using_subcommand rbac" -s v -l verbose -d 'Show everything, rather than what fits a screen'
complete -c schedrift -n "__fish_schedrift_using_subcommand rbac" -s h -l help -d 'Print help'
complete -c schedrift -n "__fish_schedrift_using_subcommand dump-script" -l policy -d 'A policy file, or default, strict or lenient [default: .schedrift.yaml, if there is one]' -r -F
complete -c schedrift -n "__fish_schedrift_using_subcommand dump-script" -l color -d 'When to use colour; auto means on a terminal, unless NO_COLOR is set' -r -f -a "auto\t''
always\t''
never\t''"
complete -c schedrift -n "__fish_schedrift_using_subcommand dump-script" -s v -l verbose -d 'Show everything, rather than what fits a screen'
complete -c schedrift -n "__fish_schedrift_using_subcommand dump-script" -s h -l help -d 'Print help'
complete -c schedrift -n "__fish_schedrift_using_subcommand help; and not __fish_seen_subcommand_from audit risks watch diff explain simulate snapshot config demo rules completions install-plugin schema rbac dump-script help" -f -a "audit" -d 'Find what drifted, which workloads it hurts, and the change to blame'
complete -c schedrift -n "__fish_schedrift_using_subcommand help; and not __fish_seen_subcommand_from audit risks watch diff explain simulate snapshot config demo rules completions install-plugin schema rbac dump-script help" -f -a "risks" -d 'Try the loss of each zone and node, an upgrade, a rollout and a peak; needs no baseline'
complete -c schedrift -n "__fish_schedrift_using_subcommand help; and not __fish_seen_subcommand_from audit risks watch diff explain simulate snapshot config demo rules completions install-plugin schema rbac dump-script help" -f -a "watch" -d 'Follow a cluster, and report each finding when it opens and when it closes'
complete -c schedrift -n "__fish_schedrift_using_subcommand help; and not __fish_seen_subcommand_from audit risks watch diff explain simulate snapshot config demo rules completions install-plugin schema rbac dump-script help" -f -a "diff" -d 'List what drifted, without simulating'
complete -c schedrift -n "__fish_schedrift_using_subcommand help; and not __fish_seen_subcommand_from audit risks watch diff explain simulate snapshot config demo rules completions install-plugin schema rbac dump-script help" -f -a "explain" -d 'Say why a pod lands where it does or nowhere, and what would make it fit'
complete -c schedrift -n "__fish_schedrift_using_subcommand help; and not __fish_seen_subcommand_from audit risks watch diff explain simulate snapshot config demo rules completions install-plugin schema rbac dump-script help" -f -a "simulate" -d 'Try a deployment, a drain or another change, and see where the pods go'
complete -c schedrift -n "__fish_schedrift_using_subcommand help; and not __fish_seen_subcommand_from audit risks watch diff explain simulate snapshot config demo rules completions install-plugin schema rbac dump-script help" -f -a "snapshot" -d 'Record what decides scheduling, as a baseline for later audits'
complete -c schedrift -n "__fish_schedrift_using_subcommand help; and not __fish_seen_subcommand_from audit risks watch diff explain simulate snapshot config demo rules completions install-plugin schema rbac dump-script help" -f -a "config" -d 'Show the effective scheduler configuration, and where it came from'
complete -c schedrift -n "__fish_schedrift_using_subcommand help; and not __fish_seen_subcommand_from audit risks watch diff explain simulate snapshot config demo rules completions install-plugin schema rbac dump-script help" -f -a "demo" -d 'Audit a built-in example, to see what a report looks like'
complete -c schedrift -n "__fish_schedrift_using_subcommand help; and not __fish_seen_subcommand_from audit risks watch diff explain simulate snapshot config demo rules completions install-plugin schema rbac dump-script help" -f -a "rules" -d 'List the rules, each with an example and a remedy'
complete -c schedrift -n "__fish_schedrift_using_subcommand help; and not __fish_seen_subcommand_from audit risks watch diff explain simulate snapshot config demo rules completions install-plugin schema rbac dump-script help" -f -a "completions" -d 'Print completions for a shell, or the man page'
complete -c schedrift -n "__fish_schedrift_using_subcommand help; and not __fish_seen_subcommand_from audit risks watch diff explain simulate snapshot config demo rules completions install-plugin schema rbac dump-script help" -f -a "install-plugin" -d 'Make `kubectl schedrift` work, with completion'
complete -c schedrift -n "__fish_schedrift_using_subcommand help; and not __fish_seen_subcommand_from audit risks watch diff explain simulate snapshot config demo rules completions install-plugin schema rbac dump-script help" -f -a "schema" -d 'Print the JSON Schema of a report, a snapshot or a policy'
complete -c schedrift -n "__fish_schedrift_using_subcommand help; and not __fish_seen_subcommand_from audit risks watch diff explain simulate snapshot config demo rules completions install-plugin schema rbac dump-script help" -f -a "rbac" -d 'Print the ClusterRole that reading a live cluster needs'
complete -c schedrift -n "__fish_schedrift_using_subcommand help; and not __fish_seen_subcommand_from audit risks watch diff explain simulate snapshot config demo rules completions install-plugin schema rbac dump-script help" -f -a "dump-script" -d 'Print a shell script that dumps all that an audit reads, with kubectl alone'
complete -c schedrift -n "__fish_schedrift_using_subcommand help; and not __fish_seen_subcommand_from audit risks watch diff explain simulate snapshot config demo rules completions install-plugin schema rbac dump-script help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
