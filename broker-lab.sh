#!/usr/bin/env bash
# Prepares the lab on a broker that you own, with rabbitmqctl. Every verb is safe to repeat.
# It marks the vhost and the user that it creates, and changes or deletes no others.
set -euo pipefail

vhost=${LAB_AMQP_VHOST:-routeproof-lab}
user=${LAB_AMQP_USER:-lab}
password=${LAB_AMQP_PASSWORD:-lab-only-password}
mark=routeproof-lab

refuse() {
  printf 'error: %s\n' "$1" >&2
  exit 25
}

# Prints "ours", "foreign" or "absent" for the name $1 in the output of the listing command in the other arguments.
state() {
  local name=$1 listing
  shift
  listing=$(rabbitmqctl --quiet "$@" --no-table-headers) || refuse "rabbitmqctl cannot reach the broker"
  NAME=$name MARK=$mark awk -F '\t' '
    $1 == ENVIRON["NAME"] { found = index(substr($0, length($1) + 1), ENVIRON["MARK"]) ? "ours" : "foreign" }
    END { print found ? found : "absent" }' <<<"$listing"
}

survey() {
  [[ $vhost != / ]] || refuse "the lab needs a vhost of its own, not /"
  vhost_state=$(state "$vhost" list_vhosts name description)
  user_state=$(state "$user" list_users)
}

bootstrap() {
  survey
  [[ $user_state != foreign ]] || refuse "the user $user was not created by this script; choose another with LAB_AMQP_USER"
  [[ $vhost_state != absent ]] || rabbitmqctl add_vhost "$vhost" --description "$mark, disposable"
  # The password goes through stdin, so that it shows in no process list.
  if [[ $user_state == absent ]]; then
    rabbitmqctl add_user "$user" <<<"$password"
  else
    rabbitmqctl change_password "$user" <<<"$password"
  fi
  rabbitmqctl set_user_tags "$user" management "$mark"
  rabbitmqctl set_permissions -p "$vhost" "$user" '.*' '.*' '.*'
}

evidence() {
  uname -a
  rabbitmqctl version
  rabbitmq-diagnostics status
  rabbitmq-plugins list --enabled --minimal
  rabbitmqctl list_policies -p "$vhost"
  rabbitmqctl list_operator_policies -p "$vhost"
  rabbitmqctl list_exchanges -p "$vhost" name type durable auto_delete internal arguments
  rabbitmqctl list_queues -p "$vhost" name type durable auto_delete arguments consumers messages_ready messages_unacknowledged
  rabbitmqctl list_bindings -p "$vhost"
}

cleanup() {
  survey
  case $vhost_state in
    ours) rabbitmqctl delete_vhost "$vhost" ;;
    foreign) echo "left the vhost $vhost, which routeproof did not create" >&2 ;;
  esac
  case $user_state in
    ours) rabbitmqctl delete_user "$user" ;;
    foreign) echo "left the user $user, which this script did not create" >&2 ;;
  esac
}

case ${1:-} in
  bootstrap) bootstrap ;;
  evidence) evidence ;;
  cleanup) cleanup ;;
  *)
    printf 'usage: %s bootstrap|evidence|cleanup\n' "$0" >&2
    exit 2
    ;;
esac
