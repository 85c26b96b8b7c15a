# Judges each merge request against the cluster, and audits the cluster on a schedule.
# Needs SCHEDRIFT_IMAGE, built from ci.Dockerfile here, and KUBECONFIG as a variable of type File.
# With SCHEDRIFT_TOKEN, a project access token with the scope `api`, it keeps one comment up to date.
.schedrift:
  image: $SCHEDRIFT_IMAGE
  artifacts:
    when: always
    paths: [report.html]
    reports:
      junit: junit.xml
      codequality: quality.json

scheduling-gate:
  extends: .schedrift
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    # The merge base has to be there.
    GIT_DEPTH: "0"
  script:
    - >-
      SCHEDRIFT_TOKEN='' schedrift audit --base "$CI_MERGE_REQUEST_DIFF_BASE_SHA"
      --report junit=junit.xml --report html=report.html --report json=report.json --report markdown=comment.md
  after_script:
    - |
      [ -f report.json ] || exit 0
      # Shows each finding beside its line.
      jq '[.findings[] | select(.location and .severity != "note" and .waived == null) | {
        check_name: .rule, description: ([.workload // empty, .message] | join(": ")),
        fingerprint: ([.rule, .workload, .causes] | @base64), severity: (if .fails then "critical" else "minor" end),
        location: {path: .location.file, lines: {begin: (.location.line // 1)}}}]' report.json > quality.json
      [ -n "${SCHEDRIFT_TOKEN:-}" ] || exit 0
      api() { curl --fail --silent --show-error --header "PRIVATE-TOKEN: $SCHEDRIFT_TOKEN" "$@"; }
      notes=$CI_API_V4_URL/projects/$CI_MERGE_REQUEST_PROJECT_ID/merge_requests/$CI_MERGE_REQUEST_IID/notes
      mark='<!-- schedrift -->'
      id=$(api "$notes?sort=asc&per_page=100" | jq --arg mark "$mark" 'first(.[] | select(.body | startswith($mark)) | .id) // empty')
      { echo "$mark"; cat comment.md; } > body.md
      if [ -n "$id" ]; then set -- --request PUT "$notes/$id"; else set -- --request POST "$notes"; fi
      api "$@" --data-urlencode body@body.md --output /dev/null

scheduling-drift:
  extends: .schedrift
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  script:
    - schedrift audit --baseline baseline.yaml --report junit=junit.xml --report html=report.html
