package diff

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/schedtax/schedtax/internal/analyze"
	"github.com/schedtax/schedtax/internal/capture/input"
	"github.com/schedtax/schedtax/internal/format/plain"
	"github.com/schedtax/schedtax/internal/report"
)

var errNotARun = errors.New("neither a capture (--save) nor a JSON report (--json); for profiles and traces, make one with 'schedtax report --json'")

// Open reads one side: a capture, a JSON report, or a folder that holds one for each run.
func Open(ctx context.Context, name string) (Runs, error) {
	in, err := input.List(name)
	if err != nil {
		return Runs{}, err
	}
	defer in.Close()
	runs := Runs{Name: name}
	seen := map[fingerprint]string{}
	for _, f := range in.Files {
		r, err := readRun(ctx, f)
		switch {
		case errors.Is(err, errNotARun) && f.Name != name:
			runs.Warnings = append(runs.Warnings, f.Name+" is not a capture or a report, and was left out")
		case err != nil:
			return Runs{}, fmt.Errorf("%s: %w", f.Name, err)
		case seen[fingerprintOf(r)] != "":
			runs.Warnings = append(runs.Warnings, fmt.Sprintf("%s is the same run as %s, and counts once", f.Name, seen[fingerprintOf(r)]))
		default:
			seen[fingerprintOf(r)] = f.Name
			runs.Reports = append(runs.Reports, r)
		}
	}
	if len(runs.Reports) == 0 {
		return Runs{}, fmt.Errorf("%s holds no capture or JSON report; put one there for each run, with --save or --json", name)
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

func readRun(ctx context.Context, f input.File) (*report.Report, error) {
	switch {
	case f.Capture != nil:
		return analyze.Analyze(ctx, f.Capture, analyze.Options{})
	case errors.Is(f.Err, input.ErrArchive):
		return nil, f.Err
	case !errors.Is(f.Err, input.ErrJSON):
		return nil, errNotARun
	}
	content, err := f.Data.Open()
	if err != nil {
		return nil, err
	}
	defer content.Close()
	const maxReport = 64 << 20
	var r report.Report
	err = json.NewDecoder(plain.Text(io.LimitReader(content, maxReport))).Decode(&r)
	_, mistyped := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	// A newer schema may have changed a field's type, so its number decides first.
	case r.Schema > report.Schema:
		return nil, fmt.Errorf("the report has schema %d and this schedtax reads up to %d; install a newer schedtax", r.Schema, report.Schema)
	case (err == nil || mistyped) && (r.Schema < 1 || r.Verdict == "" || r.Program.Origin == ""):
		return nil, errNotARun
	case err != nil:
		return nil, fmt.Errorf("the JSON is cut short or corrupt (%w); write it again with --json", err)
	}
	return &r, nil
}
