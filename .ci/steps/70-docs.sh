#!/usr/bin/env bash
# Runs the commands of the README and of the first walk.
set -euo pipefail

if ! command -v curl >/dev/null; then
	apt-get update -qq
	DEBIAN_FRONTEND=noninteractive apt-get install -y -qq curl >/dev/null
fi
go test ./docs -count=1 -run TestCommands -commands
