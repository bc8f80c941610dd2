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
	"github.com/schedtax/schedtax/internal/capture/redact"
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
	kind        outfile.Kind
	// binary formats are kept off a terminal.
	binary bool
	// write is nil for the capture, which is saved even if there is no report.
	write func(io.Writer, *report.Report) error
}

var formats = []format{
	{flag: "save", kind: outfile.Capture, binary: true,
		usage: "keep the capture in `FILE`, for 'schedtax report'"},
	{flag: "json", kind: outfile.JSON,
		write: func(w io.Writer, r *report.Report) error { return jsonout.Write(w, r) },
		usage: "write the report as JSON to `FILE` (- for stdout)"},
	{flag: "html", kind: outfile.HTML, write: html.Write,
		usage: "write the report as one self-contained page to `FILE`"},
	{flag: "pprof", kind: outfile.Pprof, binary: true, write: pprofout.Write,
		usage: "write a CPU profile to `FILE`, with the runtime's time under the lines that caused it"},
}

// outputs are the flags of every command that reports.
type outputs struct {
	cmd        *cobra.Command
	sourceDirs []string
	warmup     time.Duration
	gate       *gate
	delayGate  delayGate
	// try is the try command that repeats this run, and again the command that captures more of it.
	// Both may hold the user's arguments, so they are for the terminal alone. Either may be empty.
	try, again string
}

func addOutputFlags(cmd *cobra.Command) *outputs {
	o := &outputs{cmd: cmd, gate: newGate()}
	flags := cmd.Flags()
	flags.DurationVar(&o.warmup, "warmup", 0, "leave the first `DURATION` of the capture out of the report, such as 5s")
	flags.Var(o.gate, "fail-over",
		"exit with code 3 if a finding would save more than `PERCENT` of CPU, or there is too little evidence")
	flags.Var(&o.delayGate, "fail-delay",
		"exit with code 3 if a request was held up for longer than `DURATION`, or too few were seen")
	for _, f := range formats {
		flags.String(f.flag, "", f.usage)
	}
	return o
}

// path returns the file that a format's flag names, or "".
func (o *outputs) path(flag string) string { return o.cmd.Flags().Lookup(flag).Value.String() }

// addSourceFlag is for commands whose program may have been built elsewhere.
func (o *outputs) addSourceFlag() {
	o.cmd.Flags().StringArrayVar(&o.sourceDirs, "source", nil,
		"look for the program's source in `DIR` (default: the current module)")
}

// check fails now on a path that would fail after the capture.
func (o *outputs) check() error {
	if o.warmup < 0 {
		return usageErrorf("--warmup must not be negative")
	}
	taken := map[string]string{}
	for _, f := range formats {
		path := o.path(f.flag)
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
		if err := f.kind.Check(path); err != nil {
			return err
		}
	}
	return checkSourceDirs(o.sourceDirs)
}

func checkSourceDirs(dirs []string) error {
	for _, dir := range dirs {
		if info, err := os.Stat(dir); err != nil || !info.IsDir() {
			return fmt.Errorf("--source %s is not a folder; name the folder that holds the program's go.mod", dir)
		}
	}
	return nil
}

// checkWarmup fails if the warm-up would leave nothing of a capture that is limited to a duration.
func (o *outputs) checkWarmup(duration time.Duration) error {
	if duration > 0 && o.warmup >= duration {
		return usageErrorf("--warmup %s leaves nothing of a capture of %s; give a longer --duration", o.warmup,
			duration)
	}
	return nil
}

func (o *outputs) usesStdout() bool {
	return slices.ContainsFunc(formats, func(f format) bool { return o.path(f.flag) == outfile.Stdout })
}

// deliver analyses a capture, prints the report on screen, and writes the files.
// The report goes to stderr when a file has taken stdout.
func (o *outputs) deliver(ctx context.Context, c *capture.Capture, screen io.Writer) error {
	stderr := o.cmd.ErrOrStderr()
	if o.usesStdout() {
		screen = stderr
	}
	r, saveErr, err := o.analyzeAndSave(ctx, c)
	if err != nil {
		return errors.Join(err, saveErr)
	}
	errs := []error{
		saveErr,
		text.Write(screen, o.withCommands(r, c.Program), text.StyleFor(screen)),
		annotate(stderr, r),
	}
	for _, f := range formats {
		if path := o.path(f.flag); path != "" && f.write != nil {
			fill := func(w io.Writer) error { return f.write(w, r) }
			errs = append(errs, outfile.Write(path, o.cmd.OutOrStdout(), fill))
		}
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	return errors.Join(o.gate.check(r.Gate, stderr), o.delayGate.check(r, stderr))
}

// analyzeAndSave writes the --save file whether or not the analysis succeeds. A run may be hard to repeat.
func (o *outputs) analyzeAndSave(ctx context.Context, c *capture.Capture) (r *report.Report, saveErr, err error) {
	path := o.path("save")
	if path == "" {
		r, err = o.analyze(ctx, c)
		return r, nil, err
	}
	saved := redact.Capture(c)
	fill := func(w io.Writer) error { return capture.Write(w, saved) }
	if !outfile.IsStream(path) {
		// This copy outlives a crash or a Ctrl-C in the analysis. If it fails, so will the next, which says why.
		_ = outfile.Write(path, nil, fill)
	}
	r, err = o.analyze(ctx, c)
	if err == nil {
		saved.Sources = r.Sources // so that it gives the same report wherever it is opened
	}
	saveErr = outfile.Write(path, o.cmd.OutOrStdout(), fill)
	if saveErr != nil {
		saveErr = errors.Join(saveErr, outfile.Rescue("capture-*.schedtax", fill))
	} else if err != nil {
		err = fmt.Errorf("%w\nthe capture is kept in %s", err, path)
	}
	return r, saveErr, err
}

func (o *outputs) analyze(ctx context.Context, c *capture.Capture) (*report.Report, error) {
	status := terminal.NewStatus(o.cmd.ErrOrStderr())
	defer status.Clear()
	options := analyze.Options{SourceDirs: o.sourceDirs, Warmup: o.warmup, Progress: traceProgress(status)}
	return analyze.Analyze(ctx, c, options)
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
		status.Set("schedtax: reading traces [%-*s] %d of %d MB", width, strings.Repeat("=", filled), done>>20,
			total>>20)
	}
}
