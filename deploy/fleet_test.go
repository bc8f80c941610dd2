//go:build linux

package deploy

import (
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

func write(t *testing.T, name, content string) string {
	path := filepath.Join(t.TempDir(), name)
	must(0, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestPrometheusRanksTheFleetsLinesAndAlerts(t *testing.T) {
	needLive(t)
	run(t, "promtool", "check", "rules", "rules.yml")
	var watchers []string
	for name, pause := range map[string]string{"planted": "0s", "lesser": "40ms"} {
		target := start(t, copyAs(t, incident, name), "-calm", "0s", "-waste", "3m", "-pause", pause)
		address := freeAddress()
		start(t, schedtax, "watch", "--listen", address, "--store", t.TempDir(), "--interval", "2s", "--pid", pidOf(target))
		watchers = append(watchers, address)
	}
	// The rules are those that we ship, with their times shortened.
	rules := strings.NewReplacer("[10m]", "[30s]", "for: 15m", "for: 2s").Replace(string(must(os.ReadFile("rules.yml"))))
	config := fmt.Sprintf(`
global: {scrape_interval: 1s, evaluation_interval: 1s}
rule_files: [%s]
scrape_configs: [{job_name: schedtax, honor_labels: true, static_configs: [{targets: [%q, %q]}]}]
`, write(t, "rules.yml", rules), watchers[0], watchers[1])
	address := freeAddress()
	start(t, "prometheus", "--config.file", write(t, "prometheus.yml", config), "--storage.tsdb.path", t.TempDir(),
		"--web.listen-address", address)

	type series struct{ Metric map[string]string }
	query := func(expression string) []series {
		answer := fetch("http://" + address + "/api/v1/query?query=" + url.QueryEscape(expression))
		return decode[struct{ Data struct{ Result []series } }](answer).Data.Result
	}
	await(t, "an alert", func() bool {
		return len(query(`ALERTS{alertname="SchedtaxWastefulProgram", alertstate="firing", program="planted"}`)) > 0
	})
	await(t, "both watchers' lines", func() bool { return len(query(`count by (program) (line:schedtax_finding_cpu:cores > 0)`)) == 2 })
	ranked := query("topk(10, line:schedtax_finding_cpu:cores)")
	first := ranked[0].Metric
	if line, _ := strconv.Atoi(first["line"]); first["program"] != "planted" || first["rule"] != "chatty-channel" || !isPlanted(line) {
		t.Errorf("the ranking is %v", ranked)
	}
}

func TestAnAPIServerAcceptsTheManifest(t *testing.T) {
	needLive(t)
	etcd, peer := "http://"+freeAddress(), "http://"+freeAddress()
	start(t, "etcd", "--data-dir", t.TempDir(), "--listen-client-urls", etcd, "--advertise-client-urls", etcd,
		"--listen-peer-urls", peer, "--unsafe-no-fsync")
	certificates := t.TempDir()
	key := filepath.Join(certificates, "accounts.key")
	run(t, "openssl", "genrsa", "-out", key, "2048")
	address := freeAddress()
	start(t, "kube-apiserver", "--etcd-servers", etcd, "--cert-dir", certificates,
		"--bind-address", "127.0.0.1", "--secure-port", strings.TrimPrefix(address, "127.0.0.1:"),
		"--advertise-address", "127.0.0.1", "--endpoint-reconciler-type", "none", "--service-cluster-ip-range", "10.0.0.0/24",
		"--service-account-key-file", key, "--service-account-signing-key-file", key, "--service-account-issuer", "test",
		"--token-auth-file", write(t, "tokens", "token,admin,1,system:masters\n"))
	kubectl := func(args ...string) []string {
		return append(args, "--server", "https://"+address, "--token", "token", "--kubeconfig", os.DevNull,
			"--certificate-authority", filepath.Join(certificates, "apiserver.crt"), "--cache-dir", certificates)
	}
	await(t, "the API server", func() bool { return exec.Command("kubectl", kubectl("get", "--raw", "/readyz")...).Run() == nil })
	out := run(t, "kubectl", kubectl("apply", "--validate=strict", "--warnings-as-errors", "-f", "daemonset.yaml")...)
	if !strings.Contains(out, "daemonset.apps/schedtax created") {
		t.Errorf("kubectl said %q", out)
	}
}
