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
	jsonPath, markdownPath string
	gate                   *gate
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
	cmd.Flags().StringVar(&o.jsonPath, "json", "", "write the comparison as JSON to `FILE` (- for stdout)")
	cmd.Flags().StringVar(&o.markdownPath, "markdown", "", "write it as Markdown, for a pull request, to `FILE` (- for stdout)")
	cmd.Flags().Var(o.gate, "fail-over", "exit with code 3 if the tax grew by more than `PERCENT` points, or the evidence is thin")
	return cmd
}

func (o *diffOptions) run(cmd *cobra.Command, args []string) error {
	if len(args) != 2 {
		return usageErrorf("name two sides, BEFORE and AFTER; for several runs a side, name a folder each")
	}
	if err := o.checkPaths(cmd, args); err != nil {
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
	screen := screenBeside(cmd, o.jsonPath, o.markdownPath)
	err := errors.Join(
		text.WriteDiff(screen, result, text.StyleFor(screen)),
		writeIfNamed(cmd, o.jsonPath, func(w io.Writer) error { return jsonout.Write(w, result) }),
		writeIfNamed(cmd, o.markdownPath, func(w io.Writer) error { return text.WriteDiffMarkdown(w, result) }),
	)
	if err != nil {
		return err
	}
	return o.gate.checkDiff(result, cmd.ErrOrStderr())
}

func (o *diffOptions) checkPaths(cmd *cobra.Command, inputs []string) error {
	if o.jsonPath != "" && filepath.Clean(o.jsonPath) == filepath.Clean(o.markdownPath) {
		return usageErrorf("--json and --markdown both name %s; give each its own file", o.jsonPath)
	}
	return errors.Join(checkOutputFlag(cmd, "json", inputs), checkOutputFlag(cmd, "markdown", inputs))
}

// checkOutputFlag fails now on a flag whose file cannot be written, or is an input.
func checkOutputFlag(cmd *cobra.Command, name string, inputs []string) error {
	flag := cmd.Flags().Lookup(name)
	path := flag.Value.String()
	if !flag.Changed {
		return nil
	}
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
