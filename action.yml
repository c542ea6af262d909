name: routeproof
description: Proves where RabbitMQ messages go, and shows what a pull request does to them
branding:
  icon: git-merge
  color: orange

inputs:
  contract:
    description: The contract. The default is routes.toml
  topology:
    description: Sources in place of the contract's, one on each line. With these, no contract is needed
  base:
    description: The git revision to compare with
    default: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha || github.event.before }}
  rabbitmq:
    description: The RabbitMQ series, in quotes. The default is the contract's, or else 4.1
  record:
    description: A command, such as pytest, whose committed recording must be up to date
  recording:
    description: That recording. The default is recording.json
  record-options:
    description: The options with which it was recorded, such as --vhost shop
  working-directory:
    description: The folder from which the paths above start
    default: .
  artifact:
    description: The name under which the evidence is uploaded. Each use in one workflow needs its own
    default: routeproof-evidence
  release:
    description: The address of a release's archives. The default is the release with this action's tag

runs:
  using: composite
  steps:
    - id: setup
      shell: bash
      env:
        SERIES: ${{ inputs.rabbitmq }}
        RELEASE: ${{ inputs.release }}
      run: |
        cd "$GITHUB_ACTION_PATH"
        digest=$({ find Cargo.lock src templates -type f | sort | xargs cat; echo "$SERIES $RELEASE"; } | git hash-object --stdin)
        echo "key=routeproof-$RUNNER_OS-$RUNNER_ARCH-$digest" >>"$GITHUB_OUTPUT"
        echo "home=$RUNNER_TEMP/routeproof/$digest" >>"$GITHUB_OUTPUT"
        echo "evidence=$(mktemp -d "$RUNNER_TEMP/routeproof-evidence.XXXXXX")" >>"$GITHUB_OUTPUT"

    - id: cache
      uses: actions/cache/restore@v4
      with:
        key: ${{ steps.setup.outputs.key }}
        path: |
          ${{ steps.setup.outputs.home }}/bin
          ${{ steps.setup.outputs.home }}/brokers

    - id: install
      shell: bash
      env:
        ROUTEPROOF_HOME: ${{ steps.setup.outputs.home }}
        RELEASE: ${{ inputs.release }}
        REPOSITORY: ${{ github.action_repository }}
        TAG: ${{ github.action_ref }}
      run: |
        if [[ -z $RELEASE && -n $REPOSITORY ]]; then
          RELEASE=$GITHUB_SERVER_URL/$REPOSITORY/releases/download/$TAG
        fi
        ROUTEPROOF_RELEASE=$RELEASE "$GITHUB_ACTION_PATH/ci/install" "$ROUTEPROOF_HOME"
        echo "$ROUTEPROOF_HOME/bin" >>"$GITHUB_PATH"

    - shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        ROUTEPROOF_HOME: ${{ steps.setup.outputs.home }}
        ROUTEPROOF_EVIDENCE: ${{ steps.setup.outputs.evidence }}
        ROUTEPROOF_CONTRACT: ${{ inputs.contract }}
        ROUTEPROOF_TOPOLOGY: ${{ inputs.topology }}
        ROUTEPROOF_BASE: ${{ inputs.base }}
        ROUTEPROOF_SERIES: ${{ inputs.rabbitmq }}
        ROUTEPROOF_RECORD: ${{ inputs.record }}
        ROUTEPROOF_RECORDING: ${{ inputs.recording }}
        ROUTEPROOF_RECORD_OPTIONS: ${{ inputs.record-options }}
      run: '"$GITHUB_ACTION_PATH/ci/gate"'

    # A cache is saved after a failed check too, so that mending it does not wait for another build.
    - if: ${{ !cancelled() && steps.install.outcome == 'success' && steps.cache.outputs.cache-hit != 'true' }}
      uses: actions/cache/save@v4
      with:
        key: ${{ steps.setup.outputs.key }}
        path: |
          ${{ steps.setup.outputs.home }}/bin
          ${{ steps.setup.outputs.home }}/brokers

    - if: ${{ !cancelled() && steps.install.outcome == 'success' }}
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.artifact }}
        path: ${{ steps.setup.outputs.evidence }}
