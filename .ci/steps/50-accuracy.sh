#!/usr/bin/env bash
# Tests the accuracy benchmark's grading. Scoring itself needs a quiet machine: see docs/accuracy.md.
set -euo pipefail

cd accuracy
go test ./cmd/... ./internal/...
