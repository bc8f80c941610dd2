package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/schedtax/schedtax/internal/outfile"
	"github.com/schedtax/schedtax/internal/terminal"
	"github.com/schedtax/schedtax/internal/vet"
)

type vetCommand struct {
	options  vet.Options
	fix      bool
	jsonPath string
}

func newVet() *cobra.Command {
	var v vetCommand
	cmd := &cobra.Command{
		Use:   "vet [flags] [PACKAGES]",
		Short: "Check source for leaked timers and busy loops, without running it",
		Long: `Check packages and their tests for the mistakes that show in the source alone:

  timer-leak   a context's cancel function that some path through a loop does
               not call, or that is deferred inside a long loop
  busy-loop    a select that spins on an empty default or a closed channel
  timer-churn  time.After on each pass of a receive loop (with --timerchurn)

Source does not show how often a line runs, so these findings give no cost. Use
'schedtax run' to measure that. To accept a finding, write this on its line or
on the line above:

  //schedtax:accept RULE reason

Exit codes: 0 nothing found; 1 a package could not be checked; 3 findings.`,
		Example: `  schedtax vet ./...
  schedtax vet -fix ./...
  go vet -vettool=$(which schedtax) ./...`,
		RunE: v.run,
	}
	flags := cmd.Flags()
	flags.BoolVar(&v.fix, "fix", false, "apply the fixes that cannot change behaviour, and report the rest")
	flags.BoolVar(&v.options.TimerChurn, "timerchurn", false, "also report timer-churn, which costs only in a hot loop")
	flags.StringVar(&v.options.Tags, "tags", "", "build `TAGS`, joined by commas")
	flags.StringVar(&v.jsonPath, "json", "", "write the findings as JSON to `FILE` (- for stdout)")
	return cmd
}

func (v *vetCommand) run(cmd *cobra.Command, patterns []string) error {
	if strings.HasSuffix(v.jsonPath, "...") || strings.HasSuffix(v.jsonPath, ".go") {
		return usageErrorf("--json takes a file to write, and %s looks like code to check; for stdout, use --json -",
			v.jsonPath)
	}
	if v.jsonPath != "" {
		if err := outfile.JSON.Check(v.jsonPath); err != nil {
			return err
		}
	}
	v.options.Patterns = patterns
	status := terminal.NewStatus(cmd.ErrOrStderr())
	status.Set("checking packages")
	result, err := vet.Check(cmd.Context(), v.options)
	status.Clear()
	if err != nil {
		return err
	}
	if v.fix {
		fixed, err := result.Fix()
		for _, f := range fixed {
			fmt.Fprintf(cmd.ErrOrStderr(), "%s: fixed %s\n", vetPosition(f.Position), f.Rule)
		}
		if err != nil {
			result.Errors = append(result.Errors, err.Error())
		}
	}
	if v.jsonPath != outfile.Stdout {
		printVetFindings(cmd.OutOrStdout(), result.Findings)
	}
	if v.jsonPath != "" {
		if err := writeIndentedJSON(cmd, v.jsonPath, result); err != nil {
			return err
		}
	}
	return vetVerdict(result)
}

func writeIndentedJSON(cmd *cobra.Command, path string, value any) error {
	return outfile.Write(path, cmd.OutOrStdout(), func(w io.Writer) error {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		return encoder.Encode(value)
	})
}

func printVetFindings(w io.Writer, findings []vet.Finding) {
	for _, f := range findings {
		fmt.Fprintf(w, "%s: %s: %s\n", vetPosition(f.Position), f.Rule, f.Message)
		for _, note := range f.Related {
			fmt.Fprintf(w, "\tline %d: %s\n", note.Line, note.Message)
		}
	}
}

// vetPosition shortens a path under the working directory.
func vetPosition(p vet.Position) string {
	if dir, err := os.Getwd(); err == nil {
		if short, err := filepath.Rel(dir, p.File); err == nil && filepath.IsLocal(short) {
			p.File = short
		}
	}
	return fmt.Sprintf("%s:%d:%d", terminal.Safe(p.File), p.Line, p.Column)
}

func vetVerdict(result *vet.Result) error {
	if len(result.Errors) > 0 {
		return fmt.Errorf("vet could not finish; mend these and run it again:\n\t%s", strings.Join(result.Errors, "\n\t"))
	}
	if len(result.Findings) == 0 {
		return nil
	}
	summary := "1 finding"
	if n := len(result.Findings); n > 1 {
		summary = fmt.Sprintf("%d findings", n)
	}
	fixable := 0
	for _, f := range result.Findings {
		if f.Fixable {
			fixable++
		}
	}
	if fixable > 0 {
		summary += fmt.Sprintf(", of which -fix can mend %d", fixable)
	}
	return flaggedErrorf("%s; see 'schedtax explain %s'", summary, result.Findings[0].Rule)
}
