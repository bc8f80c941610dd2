#!/usr/bin/env bash
# Drives the HTML report in headless Chromium.
set -euo pipefail

if ! command -v chromium >/dev/null; then
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends chromium fonts-dejavu-core >/dev/null
fi

# Naming the browser makes its absence a failure, not a skip.
cd internal/render/html/browsertest
CHROMIUM=chromium go test -count=1 ./...
