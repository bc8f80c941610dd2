#!/usr/bin/env bash
# Tests the consumer, sieve and echo examples, and the consumer's delivery
# against real Kafka. The tests start, kill and restart the broker themselves.
set -euo pipefail

kafka_version=4.4.0
libs=${XDG_CACHE_HOME:-$HOME/.cache}/schedtax-ci/kafka-$kafka_version

fetch_kafka() {
	if ! command -v java >/dev/null || ! command -v mvn >/dev/null; then
		apt-get update -qq
		apt-get install -y -qq default-jre-headless maven
	fi
	[ -d "$libs" ] && return
	mkdir -p "$(dirname "$libs")"
	local project
	project=$(mktemp -d "$libs.XXXXXX")
	cat >"$project/pom.xml" <<POM
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>schedtax</groupId>
  <artifactId>test-broker</artifactId>
  <version>1</version>
  <dependencies>
    <dependency>
      <groupId>org.apache.kafka</groupId>
      <artifactId>kafka_2.13</artifactId>
      <version>$kafka_version</version>
    </dependency>
  </dependencies>
</project>
POM
	mvn -q -B -f "$project/pom.xml" dependency:copy-dependencies -DoutputDirectory=libs
	mv "$project/libs" "$libs"
	rm -r "$project"
}

fetch_kafka
cd examples

# The delivery tests mostly wait, so they can all run at once.
KAFKA_LIBS=$libs go test -race -count=1 -parallel 12 ./consumer ./echo ./sieve/... ./internal/child
go test -count=1 ./internal/schedpolicy
