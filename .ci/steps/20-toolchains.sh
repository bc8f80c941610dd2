#!/usr/bin/env bash
# The agent is compiled into the standard library, so it is tested with every
# release that it supports. The go command downloads them. To try others, name
# them: bash .ci/steps/20-toolchains.sh go1.24.9
set -euo pipefail

# The other scripts compile the standard library a second time, so the releases in between skip them.
between=(go1.23.12 go1.24.9 go1.25.3)
toolchains=("$@")
((${#toolchains[@]})) || toolchains=(go1.22.12 "${between[@]}" go1.27.3)
status=0
for toolchain in "${toolchains[@]}"; do
	echo "$toolchain"
	scripts='ending_(exit|deadlock)|guest_(profile|flight|goroutines)|test_flags|verdicts'
	if (($# == 0)) && [[ ${between[*]} == *"$toolchain"* ]]; then
		scripts='verdicts'
	fi
	go test ./cmd/schedtax -count=1 -toolchain "$toolchain" -run "TestScript/^($scripts)\$" || status=1
done
exit $status
