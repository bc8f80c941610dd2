package cli

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"github.com/spf13/cobra"

	"github.com/schedtax/schedtax/internal/capture/httppprof"
)

// accessFlags hold what it takes to be let in at a pprof address.
type accessFlags struct {
	headers  []string
	user, ca string
}

func addAccessFlags(cmd *cobra.Command) *accessFlags {
	f := new(accessFlags)
	cmd.Flags().StringArrayVarP(&f.headers, "header", "H", nil,
		"send `'Name: value'`, or the headers in @FILE; may be repeated")
	cmd.Flags().StringVarP(&f.user, "user", "u", "", "`name:password` for basic authentication")
	cmd.Flags().StringVar(&f.ca, "ca", "", "trust the certificate authority in this PEM `FILE`")
	// A stray token that starts with a dash would be repeated as an unknown flag.
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return cmp.Or(f.checkQuoting(), err) })
	return f
}

// splitHeader matches what is left of an unquoted header once the shell has cut it at a space.
var splitHeader = regexp.MustCompile(`(?i)^([^\s:]+:|(proxy-)?authorization:(bearer|basic|token))$`)

// checkQuoting keeps the rest of such a header from being taken for addresses, and looked up.
func (f *accessFlags) checkQuoting() error {
	if slices.ContainsFunc(f.headers, splitHeader.MatchString) {
		return usageErrorf("--header lacks its value; put the whole header in quotes, as in -H 'Authorization: " +
			"Bearer TOKEN'")
	}
	return nil
}

func (f *accessFlags) parse() (access httppprof.Access, err error) {
	if err := f.checkQuoting(); err != nil {
		return access, err
	}
	for _, header := range f.headers {
		if err := access.AddHeader(header); err != nil {
			return access, usageErrorf("--header: %v", err)
		}
	}
	if f.user != "" {
		if err := access.SetUser(f.user); err != nil {
			return access, usageErrorf("--user: %v", err)
		}
	}
	if f.ca != "" {
		if err := access.TrustCA(f.ca); err != nil {
			return access, fmt.Errorf("--ca: %w", err)
		}
	}
	return access, nil
}
