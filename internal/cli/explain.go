package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/schedtax/schedtax/internal/explain"
)

func newExplain() *cobra.Command {
	var completions []cobra.Completion
	for _, rule := range explain.Rules() {
		completions = append(completions, cobra.CompletionWithDesc(rule.Name, rule.Summary))
	}
	return &cobra.Command{
		Use:   "explain [RULE]",
		Short: "Explain a rule: why it costs, how to fix it, and when to ignore it",
		Long: `Each finding in a report names a rule, such as chatty-channel. This command
prints the rule's page: why the pattern costs CPU or time, code before and after
the fix, what will not help, and when to ignore the finding. With no rule, it
lists them all.`,
		Example: `  schedtax explain
  schedtax explain chatty-channel`,
		Args:      cobra.MaximumNArgs(1),
		ValidArgs: completions,
		RunE:      runExplain,
	}
}

func runExplain(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		fmt.Fprintf(cmd.OutOrStdout(), "The rules:\n\n%s\nRun 'schedtax explain RULE' for one rule's page.\n", listRules())
		return nil
	}
	rule, ok := explain.Find(args[0])
	if !ok {
		return usageErrorf("there is no rule %q; the rules are:\n\n%s", args[0], listRules())
	}
	page, err := explain.Text(rule)
	if err != nil {
		return err
	}
	_, err = fmt.Fprint(cmd.OutOrStdout(), page)
	return err
}

func listRules() string {
	var list strings.Builder
	for _, rule := range explain.Rules() {
		fmt.Fprintf(&list, "  %-18s %s\n", rule.Name, rule.Summary)
	}
	return list.String()
}
