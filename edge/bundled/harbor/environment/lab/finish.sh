#!/bin/sh
# Ends the exam if the agent has not, and waits for its results.
[ -e ended ] || kill "$(cat pid)"
until [ -e ended ]; do sleep 0.2; done
