#!/usr/bin/env bash
# Runs every benchmark once, to show that it works. It measures nothing.
set -euo pipefail
cd bench
go test -bench . -benchtime 1x ./...
