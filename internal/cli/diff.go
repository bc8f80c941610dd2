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
)

type diffOptions struct {
	files *resultFiles
	gate  *gate
}

func newDiffCommand() *cobra.Command {
	o := diffOptions{gate: newGate()}
	cmd := &cobra.Command{
		Use:   "diff [flags] BEFORE AFTER",
		Short: "Compare runs before and after a change",
		Long: `Show CPU and the scheduler tax before and after a change, the findings that are
fixed, new and changed, and the predicted saving beside the real one.

Each side is a capture (--save), a JSON report (--json), or a folder with one
for each run. With four or more runs a side, noise is told from change by a
rank test.`,
		Example: `  schedtax diff before.schedtax after.schedtax
  schedtax diff --fail-over 10 --markdown comment.md base/ head/`,
		RunE: o.run,
	}
	o.files = addResultFlags(cmd, true)
	cmd.Flags().Var(o.gate, "fail-over", "exit with code 3 if the tax grew by more than `PERCENT` points, or the evidence is thin")
	return cmd
}

func (o *diffOptions) run(cmd *cobra.Command, args []string) error {
	if len(args) != 2 {
		return usageErrorf("name two sides, BEFORE and AFTER; for several runs a side, name a folder each")
	}
	if err := o.files.check(args); err != nil {
		return err
	}
	status := terminal.NewStatus(cmd.ErrOrStderr())
	var sides [2]diff.Runs
	for i, name := range args {
		status.Set("schedtax: reading %s", name)
		var err error
		sides[i], err = diff.Open(cmd.Context(), name)
		status.Clear()
		if err != nil {
			return err
		}
	}
	result := diff.Compare(sides[0], sides[1])
	err := o.files.write(result,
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
		cmd.Flags().StringVar(&f.markdown, "markdown", "", "write it as Markdown, for a pull request, to `FILE` (- for stdout)")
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
