// Package cli holds the commands and their flags. It computes nothing itself.
package cli

import (
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/schedtax/schedtax/internal/terminal"
)

// version is set by the release build.
var version string

// Main runs one command line and returns its exit code.
func Main(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := newRoot()
	root.SetArgs(acceptGoStyle(root, args))
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)

	// Cobra's own errors all come before a command starts, and are all about usage.
	started := false
	root.PersistentPreRun = func(*cobra.Command, []string) { started = true }
	cmd, err := root.ExecuteC()
	if err == nil {
		return exitOK
	}
	code := exitError
	if coded, ok := errors.AsType[*codedError](err); ok {
		code = coded.code
	} else if !started {
		code = exitUsage
	}
	if isAddressForCommand(err) {
		err = errors.New("an address is not a command; to capture a running service, use 'schedtax attach URL'")
	}
	if message := err.Error(); message != "" {
		// An error may quote a file's name or a program's words.
		for line := range strings.SplitSeq("schedtax: "+message, "\n") {
			fmt.Fprintln(stderr, terminal.Safe(strings.TrimSuffix(line, "\r")))
		}
	}
	if code == exitUsage {
		fmt.Fprintf(stderr, "Run '%s --help' for usage.\n", cmd.CommandPath())
	}
	return code
}

// isAddressForCommand reports whether err is cobra's, and repeats an address, which may hold a password.
func isAddressForCommand(err error) bool {
	rest, unknown := strings.CutPrefix(err.Error(), "unknown command ")
	name, _ := strconv.QuotedPrefix(rest)
	return unknown && strings.ContainsAny(name, ":@?")
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "schedtax",
		Short: "Find the lines that make a Go program lose CPU or time in the runtime",
		Long: `schedtax finds the lines that make a Go program lose CPU in the runtime: in the
scheduler, garbage collection, allocation, system calls, C calls and contended
locks and atomics. It also finds the lines that keep requests waiting. For each,
it says what to change, and for CPU it predicts how much that will save.

Start with one of these:

  schedtax run PACKAGE   runs your program once, and prints a diagnosis
  schedtax try PACKAGE   also writes the fixes, measures them, and gives a patch

For a service that is already running, use 'schedtax attach'.

Exit codes: 0 a report was made; 1 an error, or the program failed; 2 wrong
usage; 3 --fail-over or --fail-delay did not pass, or vet found something.`,
		Example: `  schedtax run ./cmd/server -- -port 8080
  schedtax try --out fixes ./cmd/convert -- big.csv
  schedtax test ./parser -- -run '^$' -bench Parse
  schedtax attach localhost:6060
  schedtax report cpu.pprof trace.out`,
		Version:       buildVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(
		newRunCommand(),
		newTestCommand(),
		newAttachCommand(),
		newWatchCommand(),
		newHistoryCommand(),
		newReportCommand(),
		newTryCommand(),
		newDiffCommand(),
		newTuneCommand(),
		newExplain(),
		newVet(),
		newCalibrate(),
	)
	return root
}

func buildVersion() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
