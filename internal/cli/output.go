package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/schedtax/schedtax/internal/analyze"
	"github.com/schedtax/schedtax/internal/capture"
	"github.com/schedtax/schedtax/internal/outfile"
	"github.com/schedtax/schedtax/internal/render/html"
	"github.com/schedtax/schedtax/internal/render/jsonout"
	"github.com/schedtax/schedtax/internal/render/pprofout"
	"github.com/schedtax/schedtax/internal/render/text"
	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/terminal"
)

// A format is a file that a report can be written as.
type format struct {
	flag, usage string
	// binary formats are kept off a terminal.
	binary bool
	write  func(io.Writer, *report.Report, *capture.Capture) error
}

var formats = []format{
	{"save", "keep the capture in `FILE`, for 'schedtax report'", true,
		func(w io.Writer, r *report.Report, c *capture.Capture) error {
			saved := *c
			saved.Sources = r.Sources // so that it gives the same report wherever it is opened
			return capture.Write(w, &saved)
		}},
	{"json", "write the report as JSON to `FILE` (- for stdout)", false,
		func(w io.Writer, r *report.Report, _ *capture.Capture) error { return jsonout.Write(w, r) }},
	{"html", "write the report as one self-contained page to `FILE`", false,
		func(w io.Writer, r *report.Report, _ *capture.Capture) error { return html.Write(w, r) }},
	{"pprof", "write the CPU profile to `FILE`, with scheduler time under the lines that caused it", true,
		func(w io.Writer, r *report.Report, _ *capture.Capture) error { return pprofout.Write(w, r) }},
}

// outputs are the flags of every command that reports.
type outputs struct {
	cmd        *cobra.Command
	paths      []*string // one for each format
	sourceDirs []string
	gate       *gate
	delayGate  delayGate
	// try is the try command that repeats this run, if there is one.
	try string
}

func addOutputFlags(cmd *cobra.Command) *outputs {
	o := &outputs{cmd: cmd, gate: newGate()}
	cmd.Flags().Var(o.gate, "fail-over", "exit with code 3 if a finding would save more than `PERCENT` of CPU, or the evidence is thin")
	cmd.Flags().Var(&o.delayGate, "fail-delay", "exit with code 3 if a finding holds a request up for longer than `DURATION`, or too little was watched")
	for _, f := range formats {
		o.paths = append(o.paths, cmd.Flags().String(f.flag, "", f.usage))
	}
	return o
}

// addSourceFlag is for commands whose program may have been built elsewhere.
func (o *outputs) addSourceFlag() {
	o.cmd.Flags().StringArrayVar(&o.sourceDirs, "source", nil, "look for the program's source in `DIR` (default: the current module)")
}

// check fails now on a path that would fail after the capture.
func (o *outputs) check() error {
	taken := map[string]string{}
	for i, f := range formats {
		path := *o.paths[i]
		if path == "" {
			if o.cmd.Flags().Changed(f.flag) {
				return usageErrorf("--%s needs a file name", f.flag)
			}
			continue
		}
		absolute, _ := filepath.Abs(path)
		if other, ok := taken[absolute]; ok {
			return usageErrorf("--%s and --%s both name %s; give each its own file", other, f.flag, path)
		}
		taken[absolute] = f.flag
		if path == outfile.Stdout && f.binary && terminal.Is(o.cmd.OutOrStdout()) {
			return usageErrorf("--%s writes binary data; name a file, or redirect stdout", f.flag)
		}
		if err := outfile.Check(path); err != nil {
			return err
		}
	}
	for _, dir := range o.sourceDirs {
		if info, err := os.Stat(dir); err != nil || !info.IsDir() {
			return fmt.Errorf("--source %s is not a folder; name the folder that holds the program's go.mod", dir)
		}
	}
	return nil
}

func (o *outputs) usesStdout() bool {
	return slices.ContainsFunc(o.paths, func(path *string) bool { return *path == outfile.Stdout })
}

// deliver analyses a capture, prints the report on screen, and writes the files.
// The report goes to stderr when a file has taken stdout.
func (o *outputs) deliver(ctx context.Context, c *capture.Capture, screen io.Writer) error {
	status := terminal.NewStatus(o.cmd.ErrOrStderr())
	r, err := analyze.Analyze(ctx, c, analyze.Options{SourceDirs: o.sourceDirs, Progress: traceProgress(status)})
	status.Clear()
	if err != nil {
		return err
	}
	if r.Try = o.try; o.usesStdout() {
		screen = o.cmd.ErrOrStderr()
	}
	errs := []error{text.Write(screen, r, text.StyleFor(screen)), annotate(o.cmd.ErrOrStderr(), r)}
	for i, f := range formats {
		if path := *o.paths[i]; path != "" {
			fill := func(w io.Writer) error { return f.write(w, r, c) }
			err := outfile.Write(path, o.cmd.OutOrStdout(), fill)
			if err != nil && f.flag == "save" {
				err = errors.Join(err, outfile.Rescue("capture-*.schedtax", fill))
			}
			errs = append(errs, err)
		}
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	return errors.Join(o.gate.check(r.Gate, o.cmd.ErrOrStderr()), o.delayGate.check(r, o.cmd.ErrOrStderr()))
}

// traceProgress draws a bar, once reading has taken long enough to need one.
func traceProgress(status *terminal.Status) func(done, total int64) {
	const width, patience, redraw = 30, 500 * time.Millisecond, 100 * time.Millisecond
	next := time.Now().Add(patience)
	return func(done, total int64) {
		if time.Now().Before(next) {
			return
		}
		next = time.Now().Add(redraw)
		if total < done {
			status.Set("schedtax: reading traces, %d MB so far", done>>20)
			return
		}
		filled := int(width * done / max(total, 1))
		status.Set("schedtax: reading traces [%-*s] %d of %d MB", width, strings.Repeat("=", filled), done>>20, total>>20)
	}
}
