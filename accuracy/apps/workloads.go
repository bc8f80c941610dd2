//go:build linux

package main

import "strings"

// An application is a module with a main package.
type application struct {
	// folder names its checkout.
	folder, module, main string
}

var (
	etcd    = application{"etcd", "go.etcd.io/etcd/server/v3@v3.7.5", "."}
	coredns = application{"coredns", "github.com/coredns/coredns@v1.15.0", "."}
	nsqd    = application{"nsq", "github.com/nsqio/nsq@v1.3.0", "./apps/nsqd"}
	nats    = application{"nats", "github.com/nats-io/nats-server/v2@v2.12.3", "."}
	httpbin = application{"httpbin", "github.com/mccutchen/go-httpbin/v2@v2.26.0", "./cmd/go-httpbin"}
	gojq    = application{"gojq", "github.com/itchyny/gojq@v0.12.21", "./cmd/gojq"}
	goawk   = application{"goawk", "github.com/benhoyt/goawk@v1.29.1", "."}
	gron    = application{"gron", "github.com/tomnomnom/gron@v0.7.1", "."}
	shfmt   = application{"sh", "mvdan.cc/sh/v3@v3.15.0", "./cmd/shfmt"}
	fzf     = application{"fzf", "github.com/junegunn/fzf@v0.65.2", "."}
)

// A workload is an application and a fixed amount of work for it.
type workload struct {
	name, title string
	application
	// In args, {in} stands for the folder of inputs, and {data} for an empty folder.
	args []string
	// stdin names one of the inputs.
	stdin string
	// A server has the address at which it is ready, and a shell command that loads it.
	ready, load string
}

var (
	etcdArgs = strings.Fields(`--data-dir={data} --log-level=error --initial-cluster=default=http://127.0.0.1:12380
		--listen-client-urls=http://127.0.0.1:12379 --advertise-client-urls=http://127.0.0.1:12379
		--listen-peer-urls=http://127.0.0.1:12380 --initial-advertise-peer-urls=http://127.0.0.1:12380`)
	nsqdArgs = strings.Fields(`--data-path={data} --broadcast-address=127.0.0.1
		--tcp-address=127.0.0.1:14150 --http-address=127.0.0.1:14151 --https-address=127.0.0.1:14152`)
	corednsArgs = []string{"-conf", "{in}/Corefile", "-quiet"}
)

var workloads = []workload{
	// The rules and the rewrites were developed with these three applications.
	{
		name: "nsqd-idle", title: "nsqd, idle with 500 consumers", application: nsqd, args: nsqdArgs,
		ready: "127.0.0.1:14150", load: "load -n 4 -c 500 nsq-idle",
	},
	{
		name: "coredns", title: "CoreDNS, saturated", application: coredns, args: corednsArgs,
		ready: "127.0.0.1:19153", load: "load -n 60000 -c 32 dns",
	},
	{
		name: "coredns-light", title: "CoreDNS, 2,000 queries a second", application: coredns, args: corednsArgs,
		ready: "127.0.0.1:19153", load: "load -n 10000 -c 32 -rate 2000 dns",
	},
	{
		name: "etcd", title: "etcd, saturated", application: etcd, args: etcdArgs,
		ready: "127.0.0.1:12379", load: "etcdload -n 20000 -c 64",
	},

	// These were chosen after the rules and the rewrites were done.
	{
		name: "nats", title: "nats-server, saturated with requests", application: nats,
		args: []string{"-a", "127.0.0.1", "-p", "14222"}, ready: "127.0.0.1:14222", load: "load -n 60000 -c 16 nats",
	},
	{
		name: "httpbin", title: "go-httpbin, saturated", application: httpbin,
		args: []string{"-host", "127.0.0.1", "-port", "18080"}, ready: "127.0.0.1:18080", load: "load -n 12000 -c 16 http",
	},
	{
		name: "gojq", title: "gojq, filtering JSON lines", application: gojq,
		args: []string{"-c", `select(.status >= 400) | {path, user: .user.name, tags: (.tags | join(","))}`, "{in}/events.jsonl"},
	},
	{
		name: "goawk", title: "GoAWK, summing a log", application: goawk,
		args: []string{`{ bytes[$7] += $10; if ($9 >= 500) print $1, $7 } END { print length(bytes) }`, "{in}/access.log"},
	},
	{name: "gron", title: "gron, flattening JSON", application: gron, args: []string{"{in}/events.json"}},
	{name: "shfmt", title: "shfmt, formatting a script", application: shfmt, args: []string{"{in}/script.sh"}},
	{name: "fzf", title: "fzf, filtering lines", application: fzf, args: []string{"--filter", "itm99 503"}, stdin: "access.log"},
}
