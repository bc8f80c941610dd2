package cli

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/schedtax/schedtax/internal/launch"
)

// buildFlags are the go command's flags that schedtax passes on.
type buildFlags struct{ set *pflag.FlagSet }

func addBuildFlags(cmd *cobra.Command) buildFlags {
	set := pflag.NewFlagSet("build", pflag.ContinueOnError)
	for _, name := range []string{"tags", "ldflags", "gcflags", "asmflags", "mod", "modfile", "overlay", "pgo", "buildvcs"} {
		set.String(name, "", "as for go build")
	}
	for _, name := range []string{"race", "trimpath"} {
		set.Bool(name, false, "as for go build")
	}
	cmd.Flags().AddFlagSet(set)
	return buildFlags{set}
}

// target returns what to build from the arguments before "--", and the arguments after it.
func (b buildFlags) target(cmd *cobra.Command, args []string) (launch.Target, []string, error) {
	var rest []string
	if dash := cmd.ArgsLenAtDash(); dash >= 0 {
		args, rest = args[:dash], args[dash:]
	}
	if len(args) == 0 {
		return launch.Target{}, nil, usageErrorf("name a package, as in '%s .'", cmd.CommandPath())
	}
	for _, extra := range args[1:] {
		if !strings.HasSuffix(extra, ".go") || !strings.HasSuffix(args[0], ".go") {
			return launch.Target{}, nil, usageErrorf("name one package, and put its arguments after --, as in '%s %s -- %s'", cmd.CommandPath(), args[0], extra)
		}
	}
	target := launch.Target{Patterns: args}
	b.set.VisitAll(func(f *pflag.Flag) {
		if !f.Changed {
			return
		}
		value := f.Value.String()
		// The build may happen in another folder.
		if f.Name == "modfile" || f.Name == "overlay" || f.Name == "pgo" && value != "auto" && value != "off" {
			value, _ = filepath.Abs(value)
		}
		target.Flags = append(target.Flags, fmt.Sprintf("-%s=%s", f.Name, value))
	})
	return target, rest, nil
}

// acceptGoStyle rewrites "-tags" as "--tags", since Go developers type flags that way.
func acceptGoStyle(root *cobra.Command, args []string) []string {
	cmd, _, err := root.Find(args)
	if err != nil {
		return args
	}
	rewritten := slices.Clone(args)
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		name, _, hasValue := strings.Cut(strings.TrimLeft(args[i], "-"), "=")
		flag := cmd.Flags().Lookup(name)
		if !strings.HasPrefix(args[i], "-") || flag == nil && name != "help" && name != "version" {
			continue
		}
		rewritten[i] = "--" + strings.TrimLeft(args[i], "-")
		if flag != nil && flag.NoOptDefVal == "" && !hasValue {
			i++ // the next argument is this flag's value
		}
	}
	return rewritten
}
