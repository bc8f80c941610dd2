package cli

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/pprof/profile"
	"github.com/spf13/cobra"

	"github.com/schedtax/schedtax/internal/report"
)

// replicaServing serves a second's CPU profile with so many samples of work and of scheduling.
func replicaServing(t *testing.T, work, scheduling int64) string {
	t.Helper()
	const period = int64(10 * time.Millisecond)
	p := &profile.Profile{
		SampleType:    []*profile.ValueType{{Type: "samples", Unit: "count"}, {Type: "cpu", Unit: "nanoseconds"}},
		DurationNanos: int64(time.Second),
	}
	add := func(count int64, file string, funcs ...string) {
		sample := &profile.Sample{Value: []int64{count, count * period}}
		for _, name := range funcs {
			id := uint64(len(p.Function) + 1)
			f := &profile.Function{ID: id, Name: name, Filename: file}
			l := &profile.Location{ID: id, Line: []profile.Line{{Function: f, Line: 1}}}
			p.Function, p.Location, sample.Location = append(p.Function, f), append(p.Location, l), append(sample.Location, l)
		}
		p.Sample = append(p.Sample, sample)
	}
	add(work, "app/main.go", "main.work")
	add(scheduling, "runtime/proc.go", "runtime.findRunnable", "runtime.schedule", "runtime.park_m", "runtime.mcall")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/debug/pprof/profile" || work == 0 {
			http.NotFound(w, r)
			return
		}
		_ = p.Copy().Write(w)
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func TestAttachNamesOddReplicas(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	want := map[string]string{ // what is said of each
		replicaServing(t, 400, 10):  "",
		replicaServing(t, 380, 14):  "",
		replicaServing(t, 410, 6):   "",
		replicaServing(t, 200, 200): "its tax is 50%",
		replicaServing(t, 100, 2):   "it uses 1 CPUs",
		replicaServing(t, 0, 0):     "404",
	}
	saved := filepath.Join(t.TempDir(), "fleet.schedtax")
	args := []string{"attach", "--duration", "1s", "--json", "-", "--save", saved}
	for address := range want {
		args = append(args, address)
	}
	var stdout, stderr strings.Builder
	var r report.Report
	if code := Main(args, nil, &stdout, &stderr); code != exitOK || json.Unmarshal([]byte(stdout.String()), &r) != nil {
		t.Fatalf("exit %d: %s", code, &stderr)
	}
	if len(r.Replicas) != len(want) || !strings.Contains(stderr.String(), "capturing 6 replicas, 4 at a time") {
		t.Fatalf("got %+v and:\n%s", r.Replicas, &stderr)
	}
	for _, replica := range r.Replicas {
		said := replica.Differs + replica.Failure
		if !strings.Contains(said, want[replica.Name]) || want[replica.Name] == "" && said != "" || !strings.Contains(stderr.String(), said) {
			t.Errorf("%s: got %q, want %q", replica.Name, said, want[replica.Name])
		}
	}
	if again, _ := reportOn(t, nil, saved); !reflect.DeepEqual(again, r) {
		t.Errorf("the saved capture gives %+v\nnot %+v", again, r)
	}
}

func TestAttachUsage(t *testing.T) {
	address := replicaServing(t, 0, 0)
	for line, want := range map[string]string{
		"attach":                             "name the service",
		"attach ftp://" + address:            "address 1 cannot be read",
		"attach " + address + " " + address:  "named twice",
		"attach --duration 500ms " + address: "1s or more",
		"attach --max-mb 0 " + address:       "1 or more",
		"attach -H token " + address:         "Name: value",
		"attach -u name " + address:          "name:password",
	} {
		expectRun(t, line, exitUsage, want)
	}
	expectRun(t, "attach --ca absent.pem "+address, exitError, "--ca", "absent.pem")
}

// This only parses, so that a token that slips through is not looked up.
func TestAnUnquotedHeaderIsRefused(t *testing.T) {
	parse := func(args ...string) error {
		cmd := &cobra.Command{}
		flags := addAttachFlags(cmd)
		if err := cmd.ParseFlags(args); err != nil {
			return cmd.FlagErrorFunc()(cmd, err)
		}
		_, _, err := flags.parse(cmd.Flags().Args())
		return err
	}
	for _, line := range []string{
		"-H Authorization: Bearer hunter2 :6060",
		"-H Authorization:Bearer hunter2 :6060",
		"-H Authorization: Bearer -hunter2 :6060",
		":6060 -H X-Key: hunter2 -H X-Other: hunter2",
	} {
		if err := parse(strings.Fields(line)...); err == nil || !strings.Contains(err.Error(), "in quotes") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", line, err)
		}
	}
	for _, header := range []string{"Authorization: Bearer hunter2", "X-Key:hunter2", "X-Empty: "} {
		if err := parse("-H", header, ":6060"); err != nil {
			t.Errorf("%q: got %v", header, err)
		}
	}
}

// This dials nothing, since a process's id may be anyone's port.
func TestARefusedNumberThatIsAProcessSuggestsPID(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("--pid is for Linux")
	}
	self := strconv.Itoa(os.Getpid())
	for address, want := range map[string]bool{self: true, ":" + self: false, "2147483647": false} {
		if err := suggestPID(os.ErrClosed, []string{address}); strings.Contains(err.Error(), "attach --pid "+self) != want {
			t.Errorf("%s: got %v", address, err)
		}
	}
}
