// Package variant gives each example its -variant flag.
package variant

import (
	"flag"
	"fmt"
	"strings"
)

// Default is the variant that runs when the flag is not given.
const Default = "lean"

// A Variant is one way to do an example's work.
type Variant[F any] struct {
	Name    string
	Summary string // one line for -help
	Run     F
}

// Flag defines -variant on flags and returns the choice, which is valid after
// parsing. It panics if no variant is named Default.
func Flag[F any](flags *flag.FlagSet, all []Variant[F]) *Variant[F] {
	chosen := new(Variant[F])
	choose := func(name string) error {
		names := make([]string, len(all))
		for i, v := range all {
			if v.Name == name {
				*chosen = v
				return nil
			}
			names[i] = v.Name
		}
		return fmt.Errorf("choose one of %s", strings.Join(names, ", "))
	}
	if choose(Default) != nil {
		panic("variant: none is named " + Default)
	}
	flags.Func("variant", usage(all), choose)
	return chosen
}

func usage[F any](all []Variant[F]) string {
	width := 0
	for _, v := range all {
		width = max(width, len(v.Name))
	}
	var b strings.Builder
	fmt.Fprintf(&b, "`name` of the variant to run (default %s)", Default)
	for _, v := range all {
		fmt.Fprintf(&b, "\n  %-*s  %s", width, v.Name, v.Summary)
	}
	return b.String()
}
