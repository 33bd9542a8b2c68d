#!/bin/sh
# Holds the exam at the address $1, and writes results/ in the current folder.
python -P -m edge exam run "$(dirname "$0")/exam.toml" --listen "$1" --out results > log 2>&1 &
echo $! > pid
while kill -0 $! 2> /dev/null && ! grep -qs "^The agent can connect" log; do sleep 0.2; done
kill -0 $! 2> /dev/null && touch ready
wait $!
touch ended
cat log
