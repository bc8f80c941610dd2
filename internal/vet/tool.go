package vet

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis/unitchecker"

	"github.com/schedtax/schedtax/lint"
)

// IsToolCall reports whether the arguments come from go vet -vettool, which
// asks for the version, then for the flags, and then passes a .cfg file for
// each package, after any flags.
func IsToolCall(args []string) bool {
	if len(args) == 0 {
		return false
	}
	if len(args) == 1 && (args[0] == "-V=full" || args[0] == "-flags") {
		return true
	}
	return strings.HasSuffix(args[len(args)-1], "vet.cfg") && (len(args) == 1 || strings.HasPrefix(args[0], "-"))
}

// RunTool answers the call from go vet in os.Args, and exits.
func RunTool(args []string) {
	// Every package of a newer standard library would fail, and with no message.
	if args[0] == "-V=full" {
		if newerGo := newerToolchain(context.Background(), ""); newerGo != "" {
			fmt.Fprintf(os.Stderr, "schedtax was built with %s, and cannot serve the go vet of %s; rebuild schedtax with that, or run 'schedtax vet'\n", runtime.Version(), newerGo)
			os.Exit(1)
		}
	}
	// The protocol has no analyzer that is off by default, so this one is
	// offered only when go vet lists the flags or passes its name.
	timerChurn := slices.ContainsFunc(args, func(arg string) bool {
		name, _, _ := strings.Cut(strings.TrimLeft(arg, "-"), "=")
		return name == "flags" || name == lint.TimerChurn.Name
	})
	unitchecker.Main(analyzers(timerChurn)...)
}
