package cli

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/schedtax/schedtax/internal/experiment/diff"
	"github.com/schedtax/schedtax/internal/outfile"
	"github.com/schedtax/schedtax/internal/render/jsonout"
	"github.com/schedtax/schedtax/internal/render/text"
	"github.com/schedtax/schedtax/internal/terminal"
	"github.com/schedtax/schedtax/internal/watch/store"
)

type diffOptions struct {
	files *resultFiles
	gate  *gate
	// before, after and target choose the two sides from a watcher's store.
	before, after, target string
}

func newDiffCommand() *cobra.Command {
	o := diffOptions{gate: newGate()}
	cmd := &cobra.Command{
		Use:   "diff [flags] (BEFORE AFTER | --before SIDE --after SIDE STORE)",
		Short: "Compare runs before and after a change",
		Long: `Compare a program before and after a change. The result shows how its CPU and
the scheduler's share of it changed, which findings are fixed, new or changed,
and the predicted saving beside the real one.

Each side is a capture (--save), a JSON report (--json), or a folder with one of
those for each run. One run on each side can show only a large change. With four
or more, a statistical test tells a small change from noise.

With the store of 'schedtax watch', --before and --after each name a stretch of
time, as in 3h..2h or 02:00..02:30, or a version of the program.`,
		Example: `  schedtax diff before.schedtax after.schedtax
  schedtax diff --fail-over 10 --markdown comment.md base/ head/
  schedtax diff --before 25h..24h --after 1h..now /var/lib/schedtax
  schedtax diff --before v1.4.0 --after v1.5.0 --target api /var/lib/schedtax`,
		RunE: o.run,
	}
	o.files = addResultFlags(cmd, true)
	cmd.Flags().Var(o.gate, "fail-over",
		"exit with code 3 if the scheduler's share grew by over `PERCENT` points, or there is too little evidence")
	cmd.Flags().StringVar(&o.before, "before", "", "in a store, the first side: a `STRETCH` such as 3h..2h, or a version")
	cmd.Flags().StringVar(&o.after, "after", "", "in a store, the second side: a `STRETCH` such as 1h..now, or a version")
	addTargetFlag(cmd, &o.target)
	return cmd
}

// open reads the two sides.
func (o *diffOptions) open(cmd *cobra.Command, args []string) (sides [2]diff.Runs, err error) {
	if o.before+o.after+o.target != "" || slices.ContainsFunc(args, store.Is) {
		return o.openStore(cmd, args)
	}
	if len(args) != 2 {
		return sides, usageErrorf("name two sides, BEFORE and AFTER; for several runs a side, name a folder each")
	}
	status := terminal.NewStatus(cmd.ErrOrStderr())
	defer status.Clear()
	for i, name := range args {
		status.Set("schedtax: reading %s", name)
		if sides[i], err = diff.Open(cmd.Context(), name); err != nil {
			return sides, err
		}
	}
	return sides, nil
}

func (o *diffOptions) run(cmd *cobra.Command, args []string) error {
	if err := o.files.check(args); err != nil {
		return err
	}
	sides, err := o.open(cmd, args)
	if err != nil {
		return err
	}
	result := diff.Compare(sides[0], sides[1])
	err = o.files.write(result,
		func(w io.Writer) error { return text.WriteDiff(w, result, text.StyleFor(w)) },
		func(w io.Writer) error { return text.WriteDiffMarkdown(w, result) })
	if err != nil {
		return err
	}
	return o.gate.check(result.Gate, cmd.ErrOrStderr())
}

// resultFiles are the output flags of try, tune and diff.
type resultFiles struct {
	cmd            *cobra.Command
	json, markdown string
}

func addResultFlags(cmd *cobra.Command, markdown bool) *resultFiles {
	f := &resultFiles{cmd: cmd}
	cmd.Flags().StringVar(&f.json, "json", "", "write the result as JSON to `FILE` (- for stdout)")
	if markdown {
		cmd.Flags().StringVar(&f.markdown, "markdown", "",
			"write it as Markdown, for a pull request, to `FILE` (- for stdout)")
	}
	return f
}

func (f *resultFiles) check(inputs []string) error {
	if f.json != "" && filepath.Clean(f.json) == filepath.Clean(f.markdown) {
		return usageErrorf("--json and --markdown both name %s; give each its own file", f.json)
	}
	return errors.Join(checkOutputFlag(f.cmd, "json", inputs), checkOutputFlag(f.cmd, "markdown", inputs))
}

// write prints the result on stdout, or on stderr when a file has taken that, and writes the files.
func (f *resultFiles) write(result any, screen, markdown func(io.Writer) error) error {
	return errors.Join(
		screen(screenBeside(f.cmd, f.json, f.markdown)),
		writeIfNamed(f.cmd, f.json, func(w io.Writer) error { return jsonout.Write(w, result) }),
		writeIfNamed(f.cmd, f.markdown, markdown),
	)
}

// checkOutputFlag fails now on a flag whose file cannot be written, or is an input.
func checkOutputFlag(cmd *cobra.Command, name string, inputs []string) error {
	flag := cmd.Flags().Lookup(name)
	if flag == nil || !flag.Changed {
		return nil
	}
	path := flag.Value.String()
	if path == "" {
		return usageErrorf("--%s needs a file name", name)
	}
	if existing, err := os.Stat(path); err == nil {
		for _, input := range inputs {
			if info, err := os.Stat(input); err == nil && os.SameFile(existing, info) {
				return usageErrorf("--%s would overwrite %s, which is an input; name another file", name, input)
			}
		}
	}
	if name == "markdown" {
		return outfile.Markdown.Check(path)
	}
	if name == "json" {
		return outfile.JSON.Check(path)
	}
	return outfile.Check(path)
}

// screenBeside returns stdout, or stderr when one of the files has taken it.
func screenBeside(cmd *cobra.Command, paths ...string) io.Writer {
	if slices.Contains(paths, outfile.Stdout) {
		return cmd.ErrOrStderr()
	}
	return cmd.OutOrStdout()
}

func writeIfNamed(cmd *cobra.Command, path string, fill func(io.Writer) error) error {
	if path == "" {
		return nil
	}
	return outfile.Write(path, cmd.OutOrStdout(), fill)
}
