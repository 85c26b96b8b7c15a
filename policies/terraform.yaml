# What an edit means in a Terraform plan or an eksctl ClusterConfig. The attributes are those of the providers aws, google and
# azurerm, and of eksctl, in 2026. Lists are words with spaces between them. An attribute is a dotted path, and the longest
# one that leads to an edited leaf decides.
#
#   judged      It is modelled.
#   irrelevant  It changes nothing that a scheduler sees, or only repeats another attribute.
#   notJudged   It may change what nodes are or offer. So may an attribute that is on no list.
#   identity    It says which cluster is meant. An edit to it is not judged.
#   computed    The provider fills it in when it makes the resource, so it is unknown then without being edited.
#   renewing    An update of it replaces the nodes.

irrelevantEverywhere: id arn region tags tags_all tag description timeouts deletion_policy deletion_protection

resources:
  aws_eks_node_group:
    judged: >-
      node_group_name labels taint scaling_config subnet_ids instance_types ami_type capacity_type disk_size launch_template
    irrelevant: >-
      node_group_name_prefix node_role_arn version release_version force_update_version remote_access update_config
      node_repair_config resources status
    identity: cluster_name
    computed: node_group_name instance_types ami_type capacity_type disk_size
    renewing: version release_version

  aws_launch_template:
    judged: instance_type block_device_mappings.ebs.volume_size
    irrelevant: >-
      name name_prefix default_version latest_version update_default_version image_id key_name kernel_id ram_disk_id
      block_device_mappings credit_specification disable_api_stop disable_api_termination ebs_optimized hibernation_options
      iam_instance_profile instance_initiated_shutdown_behavior license_specification maintenance_options metadata_options
      monitoring network_performance_options private_dns_name_options security_group_names tag_specifications
      vpc_security_group_ids network_interfaces placement.group_name placement.group_id
    notJudged: >-
      user_data cpu_options enclave_options instance_market_options instance_requirements capacity_reservation_specification
      elastic_gpu_specifications elastic_inference_accelerator placement network_interfaces.interface_type
      network_interfaces.subnet_id network_interfaces.network_card_index

  aws_eks_cluster:
    irrelevant: >-
      version role_arn enabled_cluster_log_types force_update_version access_config control_plane_scaling_config vpc_config
      encryption_config upgrade_policy zonal_shift_config bootstrap_self_managed_addons compute_config.node_role_arn
      kubernetes_network_config.elastic_load_balancing certificate_authority cluster_id created_at endpoint identity
      platform_version status
    notJudged: compute_config storage_config kubernetes_network_config outpost_config remote_network_config
    identity: name

  aws_eks_addon:
    why: a plan does not hold the manifests of an add-on
    irrelevant: >-
      addon_version preserve resolve_conflicts resolve_conflicts_on_create resolve_conflicts_on_update
      service_account_role_arn pod_identity_association created_at modified_at
    notJudged: addon_name configuration_values
    identity: cluster_name

  aws_eks_fargate_profile:
    why: it decides which pods get a Fargate node
    irrelevant: pod_execution_role_arn status
    notJudged: fargate_profile_name selector subnet_ids
    identity: cluster_name

  google_container_node_pool:
    judged: >-
      name node_count initial_node_count autoscaling node_locations max_pods_per_node
      node_config.labels node_config.taint node_config.taint_config node_config.machine_type node_config.image_type
      node_config.spot node_config.preemptible node_config.sandbox_config
      node_config.guest_accelerator.type node_config.guest_accelerator.count node_config.guest_accelerator.gpu_sharing_config
      node_config.disk_size_gb node_config.disk_type node_config.boot_disk.size_gb node_config.boot_disk.disk_type
      node_config.local_ssd_count node_config.local_nvme_ssd_block_config
      node_config.ephemeral_storage_local_ssd_config.local_ssd_count
    irrelevant: >-
      name_prefix version management upgrade_settings node_drain_config maintenance_policy ignore_node_count_changes
      operation instance_group_urls managed_instance_group_urls autoscaling.location_policy
      network_config.create_pod_range network_config.enable_private_nodes network_config.pod_range
      network_config.pod_ipv4_cidr_block network_config.pod_cidr_overprovision_config
      network_config.network_performance_config network_config.subnetwork
      node_config.effective_taints node_config.resource_labels node_config.resource_manager_tags node_config.tags
      node_config.metadata node_config.oauth_scopes node_config.service_account node_config.containerd_config
      node_config.logging_variant node_config.gcfs_config node_config.gvnic node_config.fast_socket
      node_config.min_cpu_platform node_config.shielded_instance_config node_config.workload_metadata_config
      node_config.boot_disk_kms_key node_config.boot_disk.provisioned_iops node_config.boot_disk.provisioned_throughput
      node_config.secondary_boot_disks node_config.storage_pools node_config.node_image_config
      node_config.enable_confidential_storage node_config.local_ssd_encryption_mode node_config.host_maintenance_policy
      node_config.advanced_machine_features.enable_nested_virtualization
      node_config.advanced_machine_features.performance_monitoring_unit
      node_config.kubelet_config.cpu_cfs_quota node_config.kubelet_config.cpu_cfs_quota_period
      node_config.kubelet_config.insecure_kubelet_readonly_port_enabled node_config.kubelet_config.pod_pids_limit
      node_config.kubelet_config.max_parallel_image_pulls node_config.kubelet_config.container_log_max_size
      node_config.kubelet_config.container_log_max_files node_config.kubelet_config.image_gc_low_threshold_percent
      node_config.kubelet_config.image_gc_high_threshold_percent node_config.kubelet_config.image_minimum_gc_age
      node_config.kubelet_config.image_maximum_gc_age node_config.kubelet_config.single_process_oom_kill
      node_config.kubelet_config.eviction_max_pod_grace_period_seconds node_config.kubelet_config.eviction_soft_grace_period
      node_config.kubelet_config.shutdown_grace_period_seconds
      node_config.kubelet_config.shutdown_grace_period_critical_pods_seconds node_config.kubelet_config.crash_loop_back_off
      node_config.linux_node_config.sysctls node_config.linux_node_config.cgroup_mode
      node_config.linux_node_config.node_kernel_module_loading node_config.linux_node_config.transparent_hugepage_enabled
      node_config.linux_node_config.transparent_hugepage_defrag node_config.linux_node_config.accurate_time_config
    notJudged: >-
      placement_policy queued_provisioning network_config node_config.guest_accelerator node_config.gpudirect_strategy
      node_config.ephemeral_storage_local_ssd_config node_config.reservation_affinity node_config.kubelet_config
      node_config.linux_node_config node_config.windows_node_config node_config.node_group node_config.sole_tenant_config
      node_config.advanced_machine_features node_config.confidential_nodes node_config.max_run_duration node_config.flex_start
    identity: cluster project location
    computed: >-
      name project location node_count initial_node_count node_locations max_pods_per_node network_config node_config
      network_config.additional_node_network_configs node_config.labels node_config.machine_type node_config.image_type
      node_config.disk_size_gb node_config.disk_type node_config.boot_disk node_config.boot_disk.size_gb
      node_config.boot_disk.disk_type node_config.local_ssd_count node_config.guest_accelerator
      node_config.guest_accelerator.gpu_driver_installation_config node_config.gpudirect_strategy node_config.kubelet_config
      node_config.linux_node_config node_config.windows_node_config node_config.confidential_nodes
    renewing: >-
      version node_config.machine_type node_config.image_type node_config.disk_size_gb node_config.disk_type
      node_config.boot_disk node_config.guest_accelerator node_config.kubelet_config node_config.linux_node_config

  google_container_cluster:
    judged: node_pool node_config node_locations initial_node_count remove_default_node_pool
    irrelevant: >-
      min_master_version node_version master_version emulated_version desired_emulated_version rollback_safe_upgrade
      release_channel gke_auto_upgrade_config maintenance_policy operation self_link endpoint services_ipv4_cidr
      tpu_ipv4_cidr_block label_fingerprint resource_labels terraform_labels effective_labels skip_node_pool_refresh
      ignore_node_count_changes logging_config logging_service monitoring_config monitoring_service notification_config
      cost_management_config resource_usage_export_config security_posture_config master_auth
      master_authorized_networks_config control_plane_endpoints_config private_cluster_config authenticator_groups_config
      anonymous_authentication_config rbac_binding_config enable_legacy_abac enable_shielded_nodes workload_identity_config
      identity_service_config mesh_certificates database_encryption user_managed_keys_config secret_manager_config
      secret_sync_config in_transit_encryption_config fleet enterprise_config network_policy service_external_ips_config
      default_snat_status enable_cilium_clusterwide_network_policy enable_fqdn_network_policy enable_intranode_visibility
      enable_l4_ilb_subsetting disable_l4_lb_firewall_reconciliation private_ipv6_google_access dns_config gateway_api_config
      network_performance_config ip_allocation_policy node_pool_defaults pod_autoscaling allow_net_admin
      node_pool_auto_config.network_tags node_pool_auto_config.resource_manager_tags
      cluster_autoscaling.auto_provisioning_defaults.oauth_scopes cluster_autoscaling.auto_provisioning_defaults.service_account
      cluster_autoscaling.auto_provisioning_defaults.management cluster_autoscaling.auto_provisioning_defaults.upgrade_settings
      addons_config.http_load_balancing addons_config.gke_backup_agent_config
    notJudged: >-
      cluster_autoscaling addons_config vertical_pod_autoscaling binary_authorization enable_autopilot
      autopilot_privileged_admission autopilot_cluster_policy_config enable_kubernetes_alpha enable_k8s_beta_apis enable_tpu
      confidential_nodes node_pool_auto_config node_creation_config default_max_pods_per_node network subnetwork
      cluster_ipv4_cidr networking_mode datapath_provider dataplane_optimization_mode enable_multi_networking
    identity: name project location

  # Also the default_node_pool of a cluster.
  azurerm_kubernetes_cluster_node_pool:
    judged: >-
      name node_labels node_taints node_count min_count max_count auto_scaling_enabled enable_auto_scaling zones vm_size
      max_pods priority mode os_type os_sku os_disk_size_gb os_disk_type fips_enabled only_critical_addons_enabled
    irrelevant: >-
      orchestrator_version node_image_version temporary_name_for_rotation upgrade_settings eviction_policy spot_max_price
      scale_down_mode snapshot_id vnet_subnet_id pod_subnet_id node_network_profile node_public_ip_enabled
      enable_node_public_ip node_public_ip_prefix_id host_encryption_enabled enable_host_encryption windows_profile
      linux_os_config kubelet_config
    notJudged: >-
      type gpu_instance gpu_driver kubelet_disk_type workload_runtime ultra_ssd_enabled host_group_id
      capacity_reservation_group_id proximity_placement_group_id kubelet_config.cpu_manager_policy
      kubelet_config.topology_manager_policy kubelet_config.allowed_unsafe_sysctls
    identity: kubernetes_cluster_id
    computed: node_count vm_size max_pods node_labels os_sku os_disk_size_gb kubelet_disk_type workload_runtime
    renewing: >-
      orchestrator_version vm_size zones max_pods os_sku os_disk_size_gb os_disk_type fips_enabled host_encryption_enabled
      kubelet_config kubelet_disk_type linux_os_config node_public_ip_enabled snapshot_id ultra_ssd_enabled vnet_subnet_id
      pod_subnet_id only_critical_addons_enabled

  azurerm_kubernetes_cluster:
    judged: default_node_pool
    irrelevant: >-
      kubernetes_version current_kubernetes_version automatic_upgrade_channel automatic_channel_upgrade
      node_os_upgrade_channel upgrade_override maintenance_window maintenance_window_auto_upgrade maintenance_window_node_os
      sku_tier support_plan api_server_access_profile azure_active_directory_role_based_access_control
      role_based_access_control_enabled local_account_disabled identity kubelet_identity service_principal
      oidc_issuer_enabled oidc_issuer_url workload_identity_enabled key_management_service disk_encryption_set_id
      custom_ca_trust_certificates_base64 dns_prefix dns_prefix_private_cluster fqdn private_fqdn portal_fqdn
      private_cluster_enabled private_cluster_public_fqdn_enabled private_dns_zone_id http_proxy_config linux_profile
      windows_profile bootstrap_profile kube_config kube_config_raw kube_admin_config kube_admin_config_raw
      node_resource_group_id run_command_enabled cost_analysis_enabled image_cleaner_enabled image_cleaner_interval_hours
      monitor_metrics microsoft_defender oms_agent key_vault_secrets_provider web_app_routing ingress_application_gateway
      http_application_routing_enabled http_application_routing_zone_name auto_scaler_profile
      network_profile.load_balancer_profile network_profile.nat_gateway_profile network_profile.outbound_type
    notJudged: >-
      node_provisioning_profile workload_autoscaler_profile storage_profile service_mesh_profile open_service_mesh_enabled
      azure_policy_enabled aci_connector_linux confidential_computing ai_toolchain_operator_enabled edge_zone network_profile
      auto_scaler_profile.expander auto_scaler_profile.balance_similar_node_groups
    identity: name location resource_group_name node_resource_group

  helm_release:
    why: a plan holds no rendered chart; give the output of `helm template`
    irrelevant: >-
      timeout wait wait_for_jobs max_history atomic cleanup_on_fail create_namespace dependency_update
      disable_openapi_validation force_update keyring lint pass_credentials render_subchart_notes replace upgrade_install
      take_ownership verify repository_username repository_password repository_ca_file repository_cert_file
      repository_key_file metadata manifest resources status
    notJudged: >-
      name namespace chart version devel repository values set set_list set_sensitive set_wo set_wo_revision postrender
      reset_values reuse_values recreate_pods skip_crds disable_webhooks disable_crd_hooks

  # An entry of managedNodeGroups or nodeGroups.
  eksctl_node_group:
    judged: >-
      name labels taints desiredCapacity minSize maxSize availabilityZones instanceType instanceTypes
      instancesDistribution.instanceTypes spot volumeSize maxPodsPerNode
    irrelevant: >-
      ami releaseVersion iam ssh securityGroups privateNetworking instanceName instancePrefix propagateASGTags updateConfig
      nodeRepairConfig disableIMDSv1 disablePodIMDS ebsOptimized enableDetailedMonitoring volumeEncrypted volumeIOPS
      volumeKmsKeyID volumeName volumeThroughput volumeType asgMetricsCollection classicLoadBalancerNames targetGroupARNs
      clusterDNS containerRuntime cpuCredits maxInstanceLifetime
    notJudged: >-
      amiFamily additionalVolumes asgSuspendProcesses bottlerocket capacityReservation efaEnabled enclaveEnabled
      instanceMarketOptions instanceSelector instancesDistribution kubeletExtraConfig launchTemplate localZones outpostARN
      overrideBootstrapCommand preBootstrapCommands placement subnets
    renewing: ami releaseVersion availabilityZones instanceType instanceTypes instancesDistribution spot volumeSize maxPodsPerNode

  eksctl_cluster:
    judged: managedNodeGroups nodeGroups
    irrelevant: >-
      apiVersion kind metadata accessConfig cloudWatch controlPlaneScalingConfig iam iamIdentityMappings identityProviders
      privateCluster secretsEncryption upgradePolicy zonalShiftConfig vpc addons.version addons.attachPolicy
      addons.attachPolicyARNs addons.permissionsBoundary addons.podIdentityAssociations addons.resolveConflicts
      addons.serviceAccountRoleARN addons.tags addons.useDefaultPodIdentityAssociations addons.wellKnownPolicies
      fargateProfiles.tags fargateProfiles.podExecutionRoleARN
    notJudged: >-
      addons addonsConfig autoModeConfig availabilityZones capabilities fargateProfiles gitops karpenter kubeAPIServerConfig
      kubeControllerManagerConfig kubeSchedulerConfig kubernetesNetworkConfig localZones outpost remoteNetworkConfig vpc.subnets
    identity: metadata.region

# The other types, as globs. An azapi resource goes by its `type`. The lists are asked in this order, and what is on none is
# classed by the signs in relevance.yaml.

# Any edit to these is not judged, for this reason.
steeringTypes:
  only kubernetes_manifest and kubectl_manifest hold an object as it is applied: >-
    kubernetes_deployment* kubernetes_stateful_set* kubernetes_daemon*set* kubernetes_replication_controller* kubernetes_job*
    kubernetes_cron_job* kubernetes_pod kubernetes_pod_v1 kubernetes_priority_class* kubernetes_runtime_class*
    kubernetes_storage_class* kubernetes_csi_driver* kubernetes_limit_range* kubernetes_resource_quota*
    kubernetes_pod_disruption_budget* kubernetes_horizontal_pod_autoscaler* kubernetes_persistent_volume*
    kubernetes_namespace* kubernetes_node_taint kubernetes_labels kubernetes_annotations kubernetes_env
    kubernetes_*_webhook_configuration* kubernetes_validating_admission_policy*
  a plan does not hold the manifests that it will apply: >-
    azurerm_kubernetes_flux_configuration azurerm_kubernetes_cluster_extension Microsoft.KubernetesConfiguration/*
    flux_bootstrap_git argocd_application argocd_application_set rancher2_app* aws_eks_capability
  it defines nodes, in a form that is not read: >-
    *node_pool* *nodepool* *node_group* *nodegroup* *agent_pool* *worker_pool* *machine_pool* *_k8s_pool *_kubernetes_pool
    *_kubernetes_cluster *_k8s_cluster *_lke_cluster *_sks_cluster *_kube *_containerengine_cluster awscc_eks_*
    rancher2_cluster rancher2_cluster_v2 rancher2_machine_config* rke_cluster talos_machine_configuration* kops_*
    spotinst_ocean_* castai_node_* castai_autoscaler google_container_a*_cluster azurerm_kubernetes_automatic_cluster
    Microsoft.ContainerService/managedClusters Microsoft.ContainerService/managedClusters/agentPools
# Types that look like those, and have nothing to do with Kubernetes.
lookalikeTypes: google_compute_node_group google_cloudbuild_worker_pool google_cloud_run_* azurerm_container_registry_* tfe_*

# They make machines, which matter unless every node belongs to a pool of the same plan.
groupTypes: >-
  aws_launch_template aws_launch_configuration aws_autoscaling_group aws_autoscaling_schedule aws_autoscaling_group_tag
  google_compute_*instance_template google_compute_*instance_group_manager google_compute_*autoscaler
  azurerm_*virtual_machine_scale_set Microsoft.Compute/virtualMachineScaleSets
# They are one machine, which matters unless every node belongs to a pool that the cloud manages.
machineTypes: >-
  aws_instance aws_spot_instance_request google_compute_instance google_compute_instance_from_template
  azurerm_*virtual_machine

irrelevantTypes: >-
  aws_iam_* aws_kms_* aws_s3_* aws_route53* aws_route* aws_vpc* aws_subnet aws_default_* aws_security_group* aws_nat_gateway
  aws_internet_gateway aws_eip* aws_network_* aws_lb* aws_alb* aws_elb* aws_acm* aws_cloudwatch_* aws_cloudfront_*
  aws_cloudtrail* aws_db_* aws_rds_* aws_docdb* aws_dynamodb_* aws_elasticache_* aws_memorydb_* aws_opensearch*
  aws_elasticsearch_* aws_redshift* aws_msk_* aws_mq_* aws_kinesis* aws_sqs_* aws_sns_* aws_ses* aws_lambda_* aws_api*
  aws_ecr* aws_ecs_* aws_appautoscaling_* aws_efs_* aws_ebs_* aws_backup_* aws_secretsmanager_* aws_ssm_* aws_waf*
  aws_cognito_* aws_code* aws_glue_* aws_emr* aws_sagemaker_* aws_batch_* aws_ec2_tag aws_key_pair aws_placement_group
  aws_eks_access_* aws_eks_identity_provider_config aws_eks_pod_identity_association
  google_*_iam_* google_iam_* google_service_account* google_project* google_kms_* google_storage_* google_sql_* google_dns_*
  google_redis_* google_memcache_* google_alloydb_* google_spanner_* google_big* google_pubsub_* google_secret_manager_*
  google_artifact_registry_* google_logging_* google_monitoring_* google_cloudfunctions* google_filestore_* google_dataproc_*
  google_compute_firewall* google_compute_network* google_compute_subnetwork google_compute_route* google_compute_*address
  google_compute_*disk google_compute_*backend_* google_compute_*forwarding_rule google_compute_*health_check
  azurerm_role_* azurerm_user_assigned_identity azurerm_federated_identity_credential azurerm_resource_group
  azurerm_key_vault* azurerm_storage_* azurerm_*dns_* azurerm_virtual_network* azurerm_subnet* azurerm_network_*
  azurerm_public_ip* azurerm_nat_gateway* azurerm_route* azurerm_lb* azurerm_application_* azurerm_firewall*
  azurerm_private_endpoint azurerm_*sql_* azurerm_cosmosdb_* azurerm_redis_* azurerm_servicebus_* azurerm_eventhub*
  azurerm_log_analytics_* azurerm_monitor_* azurerm_managed_disk azurerm_service_plan azuread_* Microsoft.*
  kubernetes_config_map* kubernetes_secret* kubernetes_service_account* kubernetes_*role* kubernetes_ingress*
  kubernetes_network_policy* kubernetes_endpoint* kubernetes_token_request* kubernetes_certificate_signing_request*
  random_* tls_* time_* local_* cloudflare_* github_* gitlab_* vault_* datadog_* grafana_* pagerduty_* postgresql_*
  mongodbatlas_*
