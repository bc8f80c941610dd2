package cli

import (
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/schedtax/schedtax/internal/capture"
	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/terminal"
)

// A capture never holds the program's arguments, so the commands that the analysis suggests
// lack them. Run like that, a server might start on its default ports and data. So the
// terminal gets either the whole command, or advice in words where that is not known.

// withCommands returns a copy of the report for the terminal, whose commands all run as they are printed.
func (o *outputs) withCommands(r *report.Report, program capture.Program) *report.Report {
	shown := *r
	shown.Try = o.try
	shown.Next = slices.Clone(r.Next)
	incomplete := program.HadArguments
	hasBuild := !program.Prebuilt && !program.Origin.KeepsRunning()
	if o.try == "" && incomplete && hasBuild {
		shown.Try = "give 'schedtax try' the captured program, flags and arguments"
	}
	for i, step := range shown.Next {
		if !strings.HasPrefix(step.Command, "schedtax "+string(program.Origin)+" ") {
			continue
		}
		if o.again != "" {
			shown.Next[i].Command = o.again
		} else if incomplete {
			shown.Next[i] = report.Step{Why: step.Why + ". " + repeatInWords(program)}
		}
	}
	return &shown
}

func repeatInWords(program capture.Program) string {
	if program.Origin == capture.FromAttach {
		return "Repeat the command that made the capture, with a longer --duration"
	}
	return "Use the flags and arguments that the capture was made with"
}

// givenFlags returns the flags that decide what is captured. It leaves out the duration, the gates,
// and the outputs, which a second capture should not replace unasked.
func givenFlags(cmd *cobra.Command) []string {
	leftOut := []string{"duration", "fail-over", "fail-delay"}
	for _, f := range formats {
		leftOut = append(leftOut, f.flag)
	}
	var words []string
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		if !f.Changed || slices.Contains(leftOut, f.Name) {
			return
		}
		values := []string{f.Value.String()}
		if list, ok := f.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
		for _, value := range values {
			words = append(words, "--"+f.Name+"="+value)
		}
	})
	return words
}

// longer returns the --duration flag for a second capture: twice the first's, and no less than least.
func longer(first, least time.Duration) []string {
	length := max(2*first, least).String()
	if whole, ok := strings.CutSuffix(length, "m0s"); ok {
		length = whole + "m"
	}
	return []string{"--duration", length}
}

// launchAgain returns the run or test command that repeats this one, and gathers more.
func launchAgain(cmd *cobra.Command, patterns, args []string, duration time.Duration) string {
	words := append([]string{"schedtax", cmd.Name()}, givenFlags(cmd)...)
	switch {
	case cmd.Name() == "test" && len(args) == 0:
		args = []string{"-run", "^$", "-bench", ".", "-benchtime", "3s"}
	case cmd.Name() == "test":
		args = append([]string{"-count=10"}, args...)
	}
	// A load or a test ends by itself, so it is cut short only if the user asked for that.
	if duration > 0 || cmd.Name() == "run" && !cmd.Flags().Changed("load") {
		words = append(words, longer(duration, 30*time.Second)...)
	}
	words = append(words, patterns...)
	if len(args) > 0 {
		words = append(words, "--")
		words = append(words, args...)
	}
	return terminal.Command(words...)
}

// attachAgain returns the attach command that repeats this one for longer.
// It returns "" if that would print a password or a token.
func attachAgain(cmd *cobra.Command, addresses []string, duration time.Duration) string {
	mayHoldSecret := func(address string) bool { return strings.ContainsAny(address, "@?#") }
	if cmd.Flags().Changed("header") || cmd.Flags().Changed("user") || slices.ContainsFunc(addresses, mayHoldSecret) {
		return ""
	}
	words := slices.Concat([]string{"schedtax", "attach"}, longer(duration, time.Minute), givenFlags(cmd), addresses)
	return terminal.Command(words...)
}
