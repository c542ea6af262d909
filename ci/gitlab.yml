# The merge-request check for GitLab. Include this file, and set two variables:
#   ROUTEPROOF_REPOSITORY  the address of routeproof's git repository
#   ROUTEPROOF_VERSION     its tag
# With ROUTEPROOF_RELEASE, the address of that release's archives, nothing is compiled.
# The variables at the top of ci/gate choose what is checked.
routeproof:
  image: rust:1
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    ROUTEPROOF_HOME: $CI_PROJECT_DIR/.routeproof
  cache:
    key: routeproof-$ROUTEPROOF_VERSION
    paths: [.routeproof/bin, .routeproof/brokers]
    when: always
  script:
    - checkout=$(mktemp -d)
    - git clone --quiet --depth 1 --branch "${ROUTEPROOF_VERSION:?}" -- "${ROUTEPROOF_REPOSITORY:?}" "$checkout"
    - '"$checkout/ci/install" "$ROUTEPROOF_HOME"'
    - export PATH="$ROUTEPROOF_HOME/bin:$PATH"
    - export ROUTEPROOF_BASE="${ROUTEPROOF_BASE:-${CI_MERGE_REQUEST_DIFF_BASE_SHA:-}}"
    - '"$checkout/ci/gate"'
  artifacts:
    when: always
    expose_as: routeproof
    paths: [artifacts/]
    reports:
      junit: artifacts/junit.xml
