package cli

import (
	"archive/zip"
	"bytes"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/pprof/profile"
	"github.com/spf13/cobra"

	"github.com/schedtax/schedtax/internal/capture"
	"github.com/schedtax/schedtax/internal/format/plain"
)

const schedLog = "password=hunter2\n" +
	"SCHED 0ms: gomaxprocs=2 idleprocs=0 threads=5 spinningthreads=0 idlethreads=1 runqueue=0 [0 0] token=hunter2\n" +
	"SCHED 1000ms: gomaxprocs=2 idleprocs=0 threads=5 spinningthreads=0 idlethreads=1 runqueue=9 [0 0]\n"

// inFolder moves the test to a folder that holds a log, and a CPU profile with a label.
func inFolder(t *testing.T) {
	t.Chdir(t.TempDir())
	function := &profile.Function{ID: 1, Name: "main.main", Filename: "main.go"}
	location := &profile.Location{ID: 1, Line: []profile.Line{{Function: function, Line: 3}}}
	p := &profile.Profile{
		SampleType: []*profile.ValueType{{Type: "samples", Unit: "count"}, {Type: "cpu", Unit: "nanoseconds"}},
		Sample: []*profile.Sample{{
			Location: []*profile.Location{location}, Value: []int64{200, 2e9},
			Label: map[string][]string{"user": {"hunter2"}},
		}},
		Location: []*profile.Location{location}, Function: []*profile.Function{function},
		Comments: []string{"hunter2"},
	}
	var packed bytes.Buffer
	if err := p.Write(&packed); err != nil {
		t.Fatal(err)
	}
	for name, content := range map[string]string{"cpu.pprof": packed.String(), "log": schedLog, "package.json": "{}"} {
		if err := os.WriteFile(name, []byte(content), 0o666); err != nil {
			t.Fatal(err)
		}
	}
}

func runLine(line string) (code int, output string) {
	var out strings.Builder
	code = Main(strings.Fields(line), strings.NewReader(""), &out, &out)
	return code, out.String()
}

func saveCapture(t *testing.T, name string, c *capture.Capture) {
	var file bytes.Buffer
	if err := capture.Write(&file, c); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(name, file.Bytes(), 0o666); err != nil {
		t.Fatal(err)
	}
}

func TestASavedCaptureHoldsNoLogLinesOrLabels(t *testing.T) {
	inFolder(t)
	_, live := runLine("report --save a.schedtax log cpu.pprof")
	if _, later := runLine("report a.schedtax"); later != live {
		t.Errorf("the report was\n%s\nand is now\n%s", live, later)
	}
	archive, err := zip.OpenReader("a.schedtax")
	if err != nil {
		t.Fatal(err)
	}
	defer archive.Close()
	for _, file := range archive.File {
		entry, _ := file.Open()
		unpacked, _ := plain.Gunzip(entry)
		if content, _ := io.ReadAll(unpacked); bytes.Contains(content, []byte("hunter2")) {
			t.Errorf("%s holds the secret", file.Name)
		}
	}
}

func TestAnOutputReplacesOnlyAFileOfItsOwnKind(t *testing.T) {
	inFolder(t)
	for range 2 {
		if code, out := runLine("report --save a.schedtax --json r.json --html r.html --pprof r.pprof cpu.pprof"); code != exitOK {
			t.Fatal(out)
		}
	}
	for line, victim := range map[string]string{
		"report a.schedtax --html a.schedtax":      "a.schedtax",
		"report -json a.schedtax log":              "a.schedtax",
		"report a.schedtax log --save a.schedtax":  "a.schedtax",
		"report . --save a.schedtax":               "a.schedtax",
		"report --save log cpu.pprof":              "log",
		"report --pprof cpu.pprof a.schedtax":      "cpu.pprof",
		"report --json package.json cpu.pprof":     "package.json",
		"diff --json a.schedtax r.json r.json":     "a.schedtax",
		"diff --markdown a.schedtax r.json r.json": "a.schedtax",
		"calibrate --json a.schedtax":              "a.schedtax",
		"vet --json a.schedtax":                    "a.schedtax",
	} {
		before, _ := os.ReadFile(victim)
		code, out := runLine(line)
		after, _ := os.ReadFile(victim)
		if code == exitOK || !strings.Contains(out, "name another file") || !bytes.Equal(before, after) {
			t.Errorf("%s: exit %d, %s", line, code, out)
		}
	}
}

func TestSaveSurvivesAFailedAnalysis(t *testing.T) {
	inFolder(t)
	cmd := &cobra.Command{}
	out := addOutputFlags(cmd)
	if err := cmd.Flags().Set("save", "kept.schedtax"); err != nil {
		t.Fatal(err)
	}
	broken := capture.Window{Kind: capture.Recording, Name: "the recording", Data: capture.BytesData([]byte("?"))}
	c := &capture.Capture{Program: capture.Program{Origin: capture.FromRun}, Windows: []capture.Window{broken}}
	err := out.deliver(t.Context(), c, io.Discard)
	if err == nil || !strings.Contains(err.Error(), "kept in kept.schedtax") {
		t.Fatalf("got %v", err)
	}
	file, _ := os.ReadFile("kept.schedtax")
	if kept, err := capture.Read(bytes.NewReader(file), int64(len(file))); err != nil || len(kept.Windows) != 1 {
		t.Errorf("the capture is %+v, %v", kept, err)
	}
}

func TestASavedCaptureSuggestsNoCommandThatLacksItsArguments(t *testing.T) {
	inFolder(t)
	log := capture.Window{Kind: capture.SchedTrace, Name: "log", Data: capture.BytesData([]byte(schedLog))}
	for _, hadArguments := range []bool{false, true} {
		program := capture.Program{Origin: capture.FromRun, Name: "./etcd", HadArguments: hadArguments}
		saveCapture(t, "a.schedtax", &capture.Capture{Program: program, Windows: []capture.Window{log}})
		_, out := runLine("report a.schedtax")
		if !strings.Contains(out, "next:") || strings.Contains(out, "schedtax run --") == hadArguments {
			t.Errorf("with arguments %t, got\n%s", hadArguments, out)
		}
	}
}

func TestTheNextCommandRepeatsTheUsersOwn(t *testing.T) {
	parse := func(cmd *cobra.Command, flags ...string) *cobra.Command {
		if err := cmd.ParseFlags(flags); err != nil {
			t.Fatal(err)
		}
		return cmd
	}
	pkg := []string{"./app"}
	for _, test := range [][2]string{
		{launchAgain(parse(newRunCommand(), "--tags=a", "--json=r.json"), pkg, []string{"-dir", "my data"}, 0),
			"schedtax run --tags=a --duration 30s ./app -- -dir 'my data'"},
		{launchAgain(parse(newRunCommand(), "--load=hey -n 9", "--ready=:80"), pkg, nil, 0),
			"schedtax run '--load=hey -n 9' --ready=:80 ./app"},
		{launchAgain(parse(newTestCommand()), pkg, []string{"-run", "TestX"}, 0),
			"schedtax test ./app -- -count=10 -run TestX"},
		{attachAgain(parse(newAttachCommand(), "--ca=ca.pem"), []string{"https://api/admin"}, time.Minute),
			"schedtax attach --duration 2m --ca=ca.pem https://api/admin"},
		{attachAgain(parse(newAttachCommand(), "--user=me:secret"), []string{"api:6060"}, 0), ""},
		{attachAgain(parse(newAttachCommand()), []string{"api:6060?token=secret"}, 0), ""},
	} {
		if test[0] != test[1] {
			t.Errorf("got  %s\nwant %s", test[0], test[1])
		}
	}
}
