name: schedrift
description: Judges what a pull request would do to a Kubernetes cluster's scheduling
inputs:
  version:
    description: The release to install, such as v0.1.0 [default is the tag at which this action is used]
    default: ""
  kubeconfig:
    description: The text of a kubeconfig that may only read. Leave it out if `args` has --from with a snapshot
    default: ""
  args:
    description: More arguments of `schedrift audit`, split at spaces, such as --change clusters/prod
    default: ""
  comment:
    description: The name of the one comment that is kept up to date, or empty for none
    default: schedrift
  token:
    description: For the release and the comment
    default: ${{ github.token }}
runs:
  using: composite
  steps:
    - name: Install schedrift
      shell: bash
      run: '"$GITHUB_ACTION_PATH/.github/action/install"'
      env:
        GH_TOKEN: ${{ inputs.token }}
        REPOSITORY: ${{ github.action_repository }}
        VERSION: ${{ inputs.version || github.action_ref }}
    # It gets no token, since it renders what the pull request's author wrote.
    - name: Judge the change
      shell: bash
      run: '"$GITHUB_ACTION_PATH/.github/action/judge"'
      env:
        ARGS: ${{ inputs.args }}
        BASE: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha }}
        CREDENTIALS: ${{ inputs.kubeconfig }}
    - name: Comment
      if: ${{ !cancelled() && inputs.comment != '' && github.event_name == 'pull_request' }}
      shell: bash
      run: '"$GITHUB_ACTION_PATH/.github/action/comment"'
      env:
        GH_TOKEN: ${{ inputs.token }}
        NAME: ${{ inputs.comment }}
        PULL_REQUEST: ${{ github.event.pull_request.number }}
