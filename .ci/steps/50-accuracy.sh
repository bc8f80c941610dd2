#!/usr/bin/env bash
# Tests the accuracy benchmark's grading. Scoring itself needs a quiet machine: see CONTRIBUTING.md.
set -euo pipefail

cd accuracy
go test ./cmd/... ./internal/...
