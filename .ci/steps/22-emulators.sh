#!/usr/bin/env bash
# Runs the release archives for linux/arm64 under qemu, and for Windows under
# Wine. To run one, name it: bash .ci/steps/22-emulators.sh windows
set -euo pipefail

if ! type qemu-aarch64-static wine ld unzip &>/dev/null; then
	apt-get update -qq
	DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends qemu-user-static wine wine64 binutils unzip >/dev/null
fi

repository=$PWD goroot=$(go env GOROOT) scratch=$(mktemp -d)
export WINEPREFIX=$scratch/wine WINEDEBUG=-all WINEDLLOVERRIDES='mscoree,mshtml='
trap '[[ ! -d $WINEPREFIX ]] || wineserver -k || true; rm -rf "$scratch"' EXIT
# Nearly all of this step's time goes to compiling, which is quicker with fewer collections.
export GOGC=400

mkdir "$scratch/program"
sed 's/^package work/package main/' cmd/schedtax/testdata/work/work.go >"$scratch/program/work.go"
cd "$scratch/program"
go mod init program 2>/dev/null
cat >main.go <<'END'
package main

import (
	"os"
	"time"
)

func main() {
	if len(os.Args) > 1 {
		os.Exit(7)
	}
	// An emulator takes few samples on a busy machine, so there is time to spare.
	for began := time.Now(); time.Since(began) < 5*time.Second; {
		Chat(10_000)
	}
}
END

archive() {
	go -C "$repository" run ./tools/release -targets "$1" -out "$scratch/dist" v0.0.1
}

# fails runs a command that must exit with code 1 and print the given words.
fails() {
	local status=0
	"${@:2}" &>failed.txt || status=$?
	grep "$1" failed.txt && ((status == 1)) && return
	cat failed.txt
	return 1
}

# check runs one system's schedtax, which is the last word of the command in its arguments.
check() {
	rm -f ./*.json ./*.schedtax
	[[ $("$@" --version) == 'schedtax version v0.0.1'* ]]
	"$@" run --json run.json --html run.html --save run.schedtax . 2>&1 | cat
	grep -q '"recorded": true' run.json
	grep -q '"rule": "chatty-channel"' run.json
	grep -q '// handoff' run.json
	grep -q 'chatty-channel' run.html
	"$@" report --json saved.json run.schedtax >/dev/null
	cmp run.json saved.json
	fails 'the program failed: exit status 7' "$@" run . -- fail
	"$@" run --duration 1s --json stopped.json . &>/dev/null
	grep -q '"stopped": true' stopped.json
	# Neither emulator has perf events, so a binary is refused with the next step.
	fails 'schedtax attach' "$@" run "${!#}"
}

arm64() {
	archive linux/arm64
	mkdir "$scratch/arm64"
	tar -xzf "$scratch"/dist/*arm64.tar.gz -C "$scratch/arm64" --strip-components 1
	# The kernel cannot start an arm64 program, so this go command wraps each one that it builds.
	cat >"$scratch/arm64/go" <<END
#!/bin/sh
GOARCH=arm64 "$goroot/bin/go" "\$@" || exit
[ "\$1" = build ] || exit 0
while [ \$# -gt 1 ] && [ "\$1" != -o ]; do shift; done
[ "\$1" = -o ] || exit 0
mv "\$2" "\$2.arm64"
printf '#!/bin/sh\nexec qemu-aarch64-static "\$0.arm64" "\$@"\n' >"\$2"
chmod +x "\$2"
END
	chmod +x "$scratch/arm64/go"
	PATH=$scratch/arm64:$PATH check qemu-aarch64-static "$scratch/arm64/schedtax"
}

windows() {
	archive windows/amd64
	unzip -qj "$scratch"/dist/*.zip -d "$scratch/windows"
	wineboot --init &>/dev/null
	# Go needs ProcessPrng, which Wine 8 lacks.
	printf 'LIBRARY bcryptprimitives.dll\nEXPORTS\nProcessPrng=advapi32.SystemFunction036\n' >"$scratch/prng.def"
	ld -m i386pep --shared -e 0 "$scratch/prng.def" -o "$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll"
	# A toolchain for Windows is built from this one's source. With the archive's flags, it shares its compiled packages.
	local root=$WINEPREFIX/drive_c/go
	mkdir -p "$root/pkg" "$root/bin"
	cp "$goroot/VERSION" "$goroot/go.env" "$root"
	ln -s "$goroot/src" "$root/src"
	ln -s "$goroot/pkg/include" "$root/pkg/include"
	GOOS=windows CGO_ENABLED=0 go build -trimpath -pgo=off -gcflags='cmd/...=-dwarf=false -l' -ldflags=-w \
		-o "$root/pkg/tool/windows_amd64/" cmd/compile cmd/link cmd/asm cmd/go
	mv "$root/pkg/tool/windows_amd64/go.exe" "$root/bin"
	# Wine 8 lacks the call that os.RemoveAll uses, so -work keeps the go command from cleaning up.
	WINEPATH='C:\go\bin' check env -u GOROOT -u GOPATH -u GOCACHE -u GOMODCACHE GOFLAGS=-work GOTOOLCHAIN=local wine "$scratch/windows/schedtax.exe"
}

systems=("$@")
((${#systems[@]})) || systems=(arm64 windows)
for system in "${systems[@]}"; do
	echo "$system"
	"$system"
done
