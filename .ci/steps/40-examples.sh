#!/usr/bin/env bash
# Tests leads (on SQLite and on a real PostgreSQL), tablescan, and the command
# that measures them.
set -euo pipefail

if ! compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null; then
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq postgresql >/dev/null
fi
pg_bin=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -1)

# PostgreSQL refuses to run as root.
as_postgres() { (cd / && runuser -u postgres -- "$@"); }

scratch=$(mktemp -d)
chown postgres "$scratch"
clean_up() {
  as_postgres "$pg_bin/pg_ctl" stop --silent -D "$scratch/data" -m immediate || true
  rm -rf "$scratch"
}
trap clean_up EXIT

# The server listens only on a socket in the scratch folder, so it needs no free port.
as_postgres "$pg_bin/initdb" -D "$scratch/data" --auth=trust --no-sync >/dev/null
as_postgres "$pg_bin/pg_ctl" start --silent --wait -D "$scratch/data" -l "$scratch/log" \
  -o "-c listen_addresses= -c unix_socket_directories=$scratch"
export LEADS_TEST_POSTGRES="postgres://postgres@/postgres?host=$scratch"

cd examples
go test -race -count=1 ./leads/... ./tablescan/... ./cmd/... ./internal/...
go run ./cmd/measure -quick -rounds 1 -postgres "$LEADS_TEST_POSTGRES" leads tablescan
