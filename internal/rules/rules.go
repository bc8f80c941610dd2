// Package rules turns the causes in a bill into findings. A rule is a value in
// one file, with its page beside it. It is a pure function of the bill and the
// source, and knows nothing of the other rules.
package rules

import (
	"cmp"
	"embed"
	"slices"

	"github.com/schedtax/schedtax/internal/attribute"
	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/rules/saving"
)

// A Rule is one kind of waste.
type Rule struct {
	Name, Summary string
	// Judge looks at one cause, and Scan at the whole program. Each returns nil if the rule does not fit, and either may be nil.
	Judge func(*Subject, *attribute.Cause) *Finding
	Scan  func(*Subject) *Finding
	// General is set for a rule that says what a cost is, where others say why it arises.
	General bool
}

// Pages holds each rule's page, under its name.
//
//go:embed *.md
var Pages embed.FS

// All lists the rules. Its order matters only to the manual.
func All() []Rule {
	return []Rule{
		chattyChannel, tinyGoroutines, timerLeak, timerChurn, polling, busyLoop, needlessYield, lockContention,
		thunderingHerd, stopTheWorld, syscallChurn, lockedThread, stackGrowth, goroutineLeak, excessProcs,
	}
}

const (
	// smallestCause is the least tax that is looked at, and smallestLead the least saving that is mentioned.
	smallestCause = 0.005
	smallestLead  = 0.03
)

// Diagnose returns the findings, ranked by saving. Each cause gives one at the most, and no two savings overlap.
func Diagnose(s *Subject, rules []Rule) []*Finding {
	var found []*Finding
	for _, cause := range s.Causes {
		if cause.Share() < smallestCause {
			break
		}
		if f := judge(s, rules, cause); f != nil {
			found = append(found, f)
		}
	}
	for _, rule := range rules {
		if rule.Scan != nil {
			found = append(found, propose(rule, rule.Scan(s))...)
		}
	}
	// Where remedies would remove the same time, it counts for the one that ranks first.
	slices.SortStableFunc(found, byRank)
	taken := saving.Taken{}
	found = slices.DeleteFunc(found, func(f *Finding) bool {
		alone := f.estimate.Share
		if f.estimate = f.plan.Estimate(taken); f.estimate.Share < max(smallestLead, alone/3) {
			return true
		}
		for c, part := range f.estimate.Taken {
			taken[c] += part
		}
		f.complete(s)
		return false
	})
	slices.SortStableFunc(found, func(x, y *Finding) int { return cmp.Compare(y.Saving.Share, x.Saving.Share) })
	if first := slices.IndexFunc(found, func(f *Finding) bool { return f.Uncertain == "" && !f.TradeOff }); first >= 0 {
		for _, f := range found[first+1:] {
			if f.Saving.Share < min(2*report.FindingThreshold, found[first].Saving.Share/4) {
				f.Uncertain = cmp.Or(f.Uncertain, "it is small beside the first finding, whose cure may change it")
			}
		}
	}
	return found
}

// judge returns the best of the findings that fit a cause. A proved lever comes before general advice.
func judge(s *Subject, rules []Rule, cause *attribute.Cause) *Finding {
	fitting := s.pullLevers(cause)
	if len(fitting) == 0 {
		for _, rule := range rules {
			if rule.Judge != nil {
				fitting = append(fitting, propose(rule, rule.Judge(s, cause))...)
			}
		}
	}
	if len(fitting) == 0 {
		return nil
	}
	f := slices.MinFunc(fitting, byRank)
	f.cause = cause
	return f
}

func propose(rule Rule, f *Finding) []*Finding {
	if f == nil {
		return nil
	}
	f.Rule, f.general, f.estimate = rule.Name, rule.General, f.plan.Estimate(nil)
	return []*Finding{f}
}

// byRank puts larger savings first. A rule that explains a cost beats a general
// one unless it saves under half as much, and a sure cure beats a doubtful one likewise.
func byRank(x, y *Finding) int {
	weight := func(f *Finding) float64 {
		share := f.estimate.Share
		if f.general {
			share /= 2
		}
		if f.Uncertain != "" || f.TradeOff {
			share /= 2
		}
		return share
	}
	return cmp.Or(cmp.Compare(weight(y), weight(x)), cmp.Compare(x.Rule, y.Rule), cmp.Compare(x.Lever, y.Lever))
}

// Unexplained returns the tax that no finding covers, and that is not the normal price of waiting
// for the network or a clock. Much of that means that the rules have missed something.
func Unexplained(s *Subject, findings []*Finding) (share float64) {
	covered := map[*attribute.Charge]bool{}
	for _, f := range findings {
		for _, c := range f.Charges {
			covered[c] = true
		}
	}
	for _, cause := range s.Causes {
		if !s.isExpected(cause) && !slices.ContainsFunc(findings, func(f *Finding) bool { return f.cause == cause }) {
			share += cause.Charges().Where(func(c *attribute.Charge) bool { return !covered[c] && !c.WakesThread() }).Share()
		}
	}
	return share + s.Charges.Where(func(c *attribute.Charge) bool { return c.Evidence == report.Unattributed && !c.WakesThread() }).Share()
}
