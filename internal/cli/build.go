package cli

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/schedtax/schedtax/internal/capture/launch"
)

// buildFlags are the go command's flags that schedtax passes on.
type buildFlags struct{ set *pflag.FlagSet }

func addBuildFlags(cmd *cobra.Command) buildFlags {
	set := pflag.NewFlagSet("build", pflag.ContinueOnError)
	withValues := []string{"tags", "ldflags", "gcflags", "asmflags", "mod", "modfile", "overlay", "pgo", "buildvcs"}
	for _, name := range withValues {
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
		if cmd.Name() != "test" && (!strings.HasSuffix(extra, ".go") || !strings.HasSuffix(args[0], ".go")) {
			return launch.Target{}, nil, usageErrorf("name one package, and put its arguments after --, "+
				"as in '%s %s -- %s'", cmd.CommandPath(), args[0], extra)
		}
	}
	if cmd.Name() == "test" {
		var err error
		if rest, err = b.takeFrom(rest); err != nil {
			return launch.Target{}, nil, err
		}
	}
	target := launch.Target{Patterns: args}
	b.set.VisitAll(func(f *pflag.Flag) {
		if f.Changed {
			target.Flags = append(target.Flags, spellBuildFlag(f.Name, f.Value.String()))
		}
	})
	return target, rest, nil
}

// spellBuildFlag makes a path in a build flag absolute, since the build may happen in another folder.
func spellBuildFlag(name, value string) string {
	isProfile := name == "pgo" && value != "auto" && value != "off"
	if value != "" && (name == "modfile" || name == "overlay" || isProfile) {
		value, _ = filepath.Abs(value)
	}
	return fmt.Sprintf("-%s=%s", name, value)
}

// takeFrom moves the build flags out of go test's flags, since they also
// decide which files the package has.
func (b buildFlags) takeFrom(args []string) (rest []string, err error) {
	for i := 0; i < len(args); i++ {
		name, value, hasValue := splitFlag(args[i])
		flag := b.set.Lookup(name)
		switch {
		case name == "args":
			return append(rest, args[i:]...), nil
		case flag == nil:
			rest = append(rest, args[i])
			continue
		case hasValue:
		case flag.NoOptDefVal != "":
			value = flag.NoOptDefVal
		case i+1 < len(args):
			i++
			value = args[i]
		default:
			return nil, usageErrorf("-%s needs a value", name)
		}
		if err := b.set.Set(name, value); err != nil {
			return nil, usageErrorf("%v", err)
		}
	}
	return rest, nil
}

// splitFlag parses "-name" and "--name=value". The name is empty if arg is no flag.
func splitFlag(arg string) (name, value string, hasValue bool) {
	if !strings.HasPrefix(arg, "-") {
		return "", "", false
	}
	return strings.Cut(strings.TrimLeft(arg, "-"), "=")
}

// hintAtDash words the flag errors of a command that passes flags on to a program.
func hintAtDash(_ *cobra.Command, err error) error {
	if _, invalid := errors.AsType[*pflag.InvalidValueError](err); invalid {
		return usageErrorf("%v", err)
	}
	if _, unknown := errors.AsType[*pflag.NotExistError](err); !unknown {
		return err
	}
	return usageErrorf("%v; flags that are not schedtax's own go after --", err)
}

// acceptGoStyle rewrites "-tags" as "--tags", since Go developers type flags that way.
func acceptGoStyle(root *cobra.Command, args []string) []string {
	cmd, _, err := root.Find(args)
	if err != nil {
		return args
	}
	rewritten := slices.Clone(args)
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		name, _, hasValue := splitFlag(args[i])
		flag := cmd.Flags().Lookup(name)
		if len(name) > 1 {
			rewritten[i] = "--" + strings.TrimLeft(args[i], "-")
		} else if len(name) == 1 {
			flag = cmd.Flags().ShorthandLookup(name)
		}
		if flag != nil && flag.NoOptDefVal == "" && !hasValue {
			i++ // the next argument is this flag's value
		}
	}
	return rewritten
}
