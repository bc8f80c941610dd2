#!/usr/bin/env bash
# Runs schedtax watch on real processes, with a real Prometheus and a real Kubernetes API server.
set -euo pipefail

servers=${XDG_CACHE_HOME:-$HOME/.cache}/schedtax-ci/watch-servers
if [ ! -x "$servers/bin/kube-apiserver" ]; then
	micromamba create -q -y -p "$servers" -c conda-forge kubernetes-server=1.34 kubernetes-client=1.34 etcd
fi
if [ ! -x "$servers/usr/bin/promtool" ] || ! command -v unzip >/dev/null || ! command -v openssl >/dev/null; then
	apt-get update -qq
	DEBIAN_FRONTEND=noninteractive apt-get install -y -qq unzip openssl >/dev/null
	# Installing Prometheus's package would start it as a service, so it is only unpacked.
	(cd "$servers" && apt-get download -qq prometheus && dpkg -x prometheus_*.deb . && rm prometheus_*.deb)
fi

# In a PID namespace of their own, the watchers see only the tests' processes. The tests mostly wait.
PATH=$servers/usr/bin:$servers/bin:$PATH go test ./deploy -count=1 -parallel 3 -exec 'unshare --pid --fork --mount-proc --kill-child' -live
