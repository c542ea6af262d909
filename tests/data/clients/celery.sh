#!/bin/sh
# A worker with events, and a client of it. $1 is Python.
"$1" -m celery -A tasks worker --pool solo --events --hostname "worker$$@%h" --loglevel error &
worker=$!
"$1" tasks.py
status=$?
kill "$worker"
exit "$status"
