# shellcheck shell=bash
# Installs what a new machine lacks. The other scripts source this.

has() {
  command -v "$1" >/dev/null 2>&1
}

# need COMMAND DEBIAN_PACKAGE [HOMEBREW_FORMULA]
need() {
  has "$1" && return
  echo "installing $2, since $1 is missing" >&2
  if has apt-get; then
    local as_root=()
    [[ $EUID == 0 ]] || as_root=(sudo)
    "${as_root[@]}" apt-get update -qq >&2
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$2" >&2
  elif has brew; then
    brew install "${3:-$2}" >&2
  else
    echo "error: neither apt-get nor brew is here; install $2 and run this again" >&2
    exit 25
  fi
}

# With a conda tool, routeproof fetches RabbitMQ by itself. Otherwise it uses the system's.
need_broker() {
  has micromamba || has mamba || has conda || [[ -x /usr/lib/rabbitmq/bin/rabbitmq-server ]] ||
    need rabbitmq-server rabbitmq-server rabbitmq
}

# Sets $venv to a virtual environment with what the benchmark, the release test and the Python linters need.
need_python() {
  venv=${CARGO_TARGET_DIR:-target}/venv
  need python3 python3 python
  python3 -c 'import ensurepip' 2>/dev/null || need python3-venv python3-venv
  [[ -x $venv/bin/pip ]] || python3 -m venv "$venv"
  "$venv/bin/pip" install --quiet --disable-pip-version-check --requirement scripts/requirements.txt
}
