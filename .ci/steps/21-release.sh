#!/usr/bin/env bash
# Installs schedtax from a copy of the tree and from a release archive, deletes
# the copy, and has each binary diagnose a program in another folder.
set -euo pipefail

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir "$scratch/clone" "$scratch/program"
git ls-files -z | tar -c --null -T - | tar -x -C "$scratch/clone"
cp cmd/schedtax/testdata/work/work.go "$scratch/program"

cd "$scratch/clone"
GOBIN=$scratch/installed go install ./cmd/schedtax
go run ./tools/release -targets "$(go env GOOS)/$(go env GOARCH)" -out "$scratch/dist" v0.0.1

cd "$scratch/dist"
rm -r "$scratch/clone"
sha256sum --check SHA256SUMS
tar -xzf ./*.tar.gz --strip-components 1
[[ $(./schedtax --version) == 'schedtax version v0.0.1' ]]

cd "$scratch/program"
sed -i 's/^package work/package main/' work.go
echo 'func main() { Chat(3_000_000) }' >>work.go
go mod init program
for schedtax in "$scratch/installed/schedtax" "$scratch/dist/schedtax"; do
	"$schedtax" run --json report.json .
	grep -q '"rule": "chatty-channel"' report.json
	rm report.json
done
