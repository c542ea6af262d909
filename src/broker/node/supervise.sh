# shellcheck shell=sh
# Runs one RabbitMQ node and its epmd as a process group that ends as a whole.
# $1 is rabbitmq-server. If $2 is "tied", the group also ends when stdin closes,
# as it does when its owner is killed.
exec 3<&0 </dev/null
(
  # It ends with success, and without a word, when its port is taken.
  epmd 3<&- && echo "the port for epmd is already in use"
  kill -s KILL 0
) &
if [ "$2" = tied ]; then
  (
    read -r _ <&3
    kill -s KILL 0
  ) &
fi
# Erlang does not start unless epmd answers, which takes a few milliseconds.
until epmd -names >/dev/null 2>&1; do :; done
"$1" 3<&-
kill -s KILL 0
