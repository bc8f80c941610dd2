// Package rules turns the causes in a bill into findings. A rule is a value in
// one file, with its page beside it. It is a pure function of the bill and the
// source, and never sees the findings of the other rules.
//
// Package attribute defines the terms bill, charge, entry, family, flow and cause. In this package, the tax is
// the CPU that the scheduler takes, a lead is a finding that is too small or uncertain to count in the
// verdict, and a plan lists the CPU time that a finding's fix would remove. A hand-off passes an item or a
// signal from one goroutine to another. A lever is a setting of a well-known library that its caller can change.
// A P is one of the GOMAXPROCS slots in which threads run goroutines.
package rules

import (
	"cmp"
	"embed"
	"io/fs"
	"slices"

	"github.com/schedtax/schedtax/internal/attribute"
	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/rules/saving"
)

// A Rule is one kind of waste or of delay.
type Rule struct {
	Name, Summary string
	// Pages holds the rule's page, as NAME.md.
	Pages fs.FS
	// WholeProcess is set if the rule's findings have no line.
	WholeProcess bool

	// judge looks at one cause, and returns nil if the rule does not fit it. scan looks at the whole
	// program. Either may be nil. Package delay drives its own rules, which have neither.
	judge func(*Subject, *attribute.Cause) *Finding
	scan  func(*Subject) []*Finding
	// general is set for a rule that fits many causes, such as chatty-channel. A more specific rule that
	// fits the same cause gives better advice, so it is preferred; see byRank.
	general bool
}

//go:embed *.md
var pages embed.FS

// All lists the rules about CPU. Its order matters only to the manual.
func All() []Rule {
	all := []Rule{
		chattyChannel, tinyGoroutines, timerLeak, timerChurn, polling, busyLoop, needlessYield, lockContention,
		thunderingHerd, StopTheWorld, syscallChurn, cgoChurn, lockedThread, stackGrowth, goroutineLeak,
		frequentGC, allocationChurn, pointerHeavyHeap, excessProcs,
	}
	for i := range all {
		all[i].Pages = pages
	}
	return all
}

const (
	// smallestCause is the least share of CPU that is looked at, and smallestLead the least saving that is mentioned.
	smallestCause = 0.005
	smallestLead  = 0.03
)

// Diagnose returns the findings, ranked by saving. Each cause gives one at the most, and no two savings overlap.
func Diagnose(s *Subject, rules []Rule) []*Finding {
	var candidates []*Finding
	for _, cause := range s.Causes {
		if cause.Share() < smallestCause {
			break
		}
		if f := s.bestFinding(rules, cause); f != nil {
			candidates = append(candidates, f)
		}
	}
	for _, rule := range rules {
		if rule.scan != nil {
			candidates = append(candidates, propose(rule, rule.scan(s)...)...)
		}
	}
	for _, f := range candidates {
		s.placeInTime(f)
	}
	found := s.removeOverlaps(candidates)
	slices.SortStableFunc(found, func(x, y *Finding) int { return cmp.Compare(y.Saving.Share, x.Saving.Share) })
	doubtSmallFindings(found)
	return found
}

// bestFinding returns the best of the findings that fit a cause, or nil. If a lever fits, the
// rules are not asked, since each lever's effect has been measured.
func (s *Subject) bestFinding(rules []Rule, cause *attribute.Cause) *Finding {
	fitting := s.leverFindings(cause)
	if len(fitting) == 0 {
		for _, rule := range rules {
			if rule.judge != nil {
				fitting = append(fitting, propose(rule, rule.judge(s, cause))...)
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

// propose names the rule in its findings and estimates each alone. It leaves out those that are nil.
func propose(rule Rule, findings ...*Finding) (proposed []*Finding) {
	for _, f := range findings {
		if f != nil {
			f.Rule = rule.Name
			f.general = f.general || rule.general
			f.estimate = f.plan.Estimate(nil)
			proposed = append(proposed, f)
		}
	}
	return proposed
}

// byRank puts larger savings first. A finding that explains a cost beats a general
// one unless it saves under half as much, and a sure fix beats a doubtful one likewise.
func byRank(x, y *Finding) int {
	weight := func(f *Finding) float64 {
		share := f.estimate.Share
		if f.general {
			share /= 2
		}
		if f.inflatesOthers {
			share *= 2
		}
		if f.Uncertain != "" || f.TradeOff {
			share /= 2
		}
		return share
	}
	return cmp.Or(
		falseFirst(x.lastResort, y.lastResort),
		cmp.Compare(weight(y), weight(x)),
		cmp.Compare(x.Rule, y.Rule),
		cmp.Compare(x.Lever, y.Lever),
	)
}

// removeOverlaps counts CPU time that several fixes would remove for the one that
// ranks first. It drops a finding that has little left, and completes the others.
func (s *Subject) removeOverlaps(candidates []*Finding) (found []*Finding) {
	// With less than this part of its saving left, a finding is only another view of an earlier one.
	const leastPartLeft = 1.0 / 3
	slices.SortStableFunc(candidates, byRank)
	taken := saving.Taken{}
	owned := map[*attribute.Charge]bool{}
	for _, f := range candidates {
		alone := f.estimate
		f.estimate = f.plan.Estimate(taken)
		if f.estimate.Share < max(smallestLead, leastPartLeft*alone.Share) {
			offerAsAlternative(f, alone, found)
			continue
		}
		for c, part := range f.estimate.Taken {
			taken[c] += part
		}
		f.complete(s, owned)
		found = append(found, f)
	}
	return found
}

// doubtSmallFindings turns a finding into a lead if it is small beside the first sure one.
func doubtSmallFindings(found []*Finding) {
	first := slices.IndexFunc(found, func(f *Finding) bool { return f.Uncertain == "" && !f.TradeOff })
	if first < 0 {
		return
	}
	// A finding is small if it saves under a quarter of what the first does,
	// and under twice the threshold for a finding.
	small := min(2*report.FindingThreshold, found[first].Saving.Share/4)
	for _, f := range found[first+1:] {
		if f.Saving.Share < small {
			f.doubt("it is small beside the first finding, so fix that one first and capture again")
		}
	}
}
