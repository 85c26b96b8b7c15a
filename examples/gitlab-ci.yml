# Judges each merge request against the cluster, and audits the cluster on a schedule.
# Needs SCHEDRIFT_IMAGE, built from the Dockerfile here, and KUBECONFIG as a variable of type File.
.schedrift:
  image: $SCHEDRIFT_IMAGE
  artifacts:
    when: always
    paths: [report.html]
    reports:
      junit: junit.xml

scheduling-gate:
  extends: .schedrift
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
      changes: ["k8s/**/*"]
  script:
    - schedrift audit --change k8s --report junit=junit.xml --report html=report.html

scheduling-drift:
  extends: .schedrift
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  script:
    - schedrift audit --baseline baseline.yaml --report junit=junit.xml --report html=report.html
