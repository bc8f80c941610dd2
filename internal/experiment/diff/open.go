package diff

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/schedtax/schedtax/internal/analyze"
	"github.com/schedtax/schedtax/internal/capture"
	"github.com/schedtax/schedtax/internal/capture/input"
	"github.com/schedtax/schedtax/internal/report"
)

// maxInMemory bounds a JSON report, and a capture that comes through a pipe.
const maxInMemory = 64 << 20

var errNotARun = errors.New("neither a capture (--save) nor a JSON report (--json); for profiles and traces, make one with 'schedtax report --json'")

// Open reads one side: a capture, a JSON report, or a folder that holds one for each run.
func Open(ctx context.Context, name string) (Runs, error) {
	info, err := os.Stat(name)
	if err != nil && input.IsAddress(name) {
		return Runs{}, errors.New("an argument is an address, not a file; save a capture first with: schedtax attach --save FILE URL")
	} else if err != nil {
		return Runs{}, fmt.Errorf("cannot open %s: %w", name, errors.Unwrap(err))
	}
	if info.IsDir() {
		return openFolder(ctx, name)
	}
	r, err := openRun(ctx, name)
	if err != nil {
		return Runs{}, fmt.Errorf("%s: %w", name, err)
	}
	return Runs{Name: name, Reports: []*report.Report{r}}, nil
}

func openFolder(ctx context.Context, dir string) (Runs, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return Runs{}, err
	}
	runs := Runs{Name: dir}
	seen := map[fingerprint]string{}
	for _, entry := range entries {
		name := filepath.Join(dir, entry.Name())
		if info, err := os.Stat(name); strings.HasPrefix(entry.Name(), ".") || err == nil && !info.Mode().IsRegular() {
			continue
		}
		r, err := openRun(ctx, name)
		switch {
		case errors.Is(err, errNotARun):
			runs.Warnings = append(runs.Warnings, name+" is not a capture or a report, and was left out")
		case err != nil:
			return Runs{}, fmt.Errorf("%s: %w", name, err)
		case seen[fingerprintOf(r)] != "":
			runs.Warnings = append(runs.Warnings, fmt.Sprintf("%s is the same run as %s, and counts once", name, seen[fingerprintOf(r)]))
		default:
			seen[fingerprintOf(r)], runs.Reports = name, append(runs.Reports, r)
		}
	}
	if len(runs.Reports) == 0 {
		return Runs{}, fmt.Errorf("%s holds no capture or JSON report; put one there for each run, with --save or --json", dir)
	}
	return runs, nil
}

// A fingerprint tells runs apart, so that one saved in two forms does not pass for two that agree.
type fingerprint struct{ cpu, wall, tax float32 }

func fingerprintOf(r *report.Report) fingerprint {
	cpu, _ := cpuSeconds(r)
	tax, _ := taxShare(r)
	return fingerprint{float32(cpu), float32(r.Program.WallSeconds), float32(tax)}
}

func openRun(ctx context.Context, name string) (*report.Report, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer file.Close()
	content := bufio.NewReader(file)
	if magic, _ := content.Peek(2); string(magic) != "PK" {
		return readReport(content)
	}
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
		return readCapture(ctx, file, info.Size())
	}
	piped, err := io.ReadAll(io.LimitReader(content, maxInMemory))
	if err != nil {
		return nil, err
	}
	return readCapture(ctx, bytes.NewReader(piped), int64(len(piped)))
}

func readCapture(ctx context.Context, content io.ReaderAt, size int64) (*report.Report, error) {
	c, err := capture.Read(content, size)
	if errors.Is(err, capture.ErrNotCapture) {
		return nil, errNotARun
	}
	if err != nil {
		return nil, err
	}
	return analyze.Analyze(ctx, c, analyze.Options{})
}

func readReport(content io.Reader) (*report.Report, error) {
	// PowerShell saves redirected output as UTF-16.
	text, err := io.ReadAll(transform.NewReader(io.LimitReader(content, maxInMemory), unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return nil, err
	}
	if !bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		return nil, errNotARun
	}
	var r report.Report
	err = json.Unmarshal(text, &r)
	_, malformed := errors.AsType[*json.SyntaxError](err)
	switch {
	// A newer schema may have changed a field's type, so its number decides first.
	case r.Schema > report.Schema:
		return nil, fmt.Errorf("the report has schema %d and this schedtax reads up to %d; install a newer schedtax", r.Schema, report.Schema)
	case !malformed && (r.Schema < 1 || r.Verdict == "" || r.Program.Origin == ""):
		return nil, errNotARun
	case err != nil:
		return nil, fmt.Errorf("the JSON is cut short or corrupt (%w); write it again with --json", err)
	}
	return &r, nil
}
