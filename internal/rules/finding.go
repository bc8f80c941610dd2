package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	gomodule "golang.org/x/mod/module"

	"github.com/schedtax/schedtax/internal/attribute"
	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/rules/saving"
	"github.com/schedtax/schedtax/internal/source"
	"github.com/schedtax/schedtax/internal/units"
)

// A Finding is one cause of waste or of delay. Its sentences are ready to print, but its lines are
// still stack frames, which package analyze turns into the report's locations.
type Finding struct {
	report.Finding
	// Site is the line to change. It is zero for a cause in the whole process.
	Site attribute.Site
	// Others are the cause's other lines.
	Others []Other
	// Charges are the CPU time that is the cause's. No charge belongs to two findings.
	Charges attribute.Charges

	// callerRemedy is what to do in place of Remedy when the operation is inside a library.
	callerRemedy string
	// overhead is the cause's cost outside the scheduler.
	overhead attribute.Charges
	// plan lists what the fix removes, and estimate is the saving that it adds up to.
	plan     *saving.Plan
	estimate saving.Estimate
	// cause is nil for most of the findings that come from a scan of the whole program.
	cause *attribute.Cause
	// general is as in Rule. lastResort ranks the finding after all others, so that its
	// saving counts only the CPU time that none of them removes.
	general, lastResort bool
	// inflatesOthers is set if the cause makes other lines cost more than they would. Their findings
	// are then only its symptoms, so it is preferred to them as a specific rule is to a general one.
	inflatesOthers bool
	// ignoresHandOffs is set if the cost has nothing to do with the channels and locks that the same goroutines use.
	ignoresHandOffs bool
}

// Other is a line that is part of a cause, and its part in it.
type Other struct {
	Frame callstack.Frame
	What  string
}

// NewFinding returns a finding about a site.
func NewFinding(site attribute.Site, headline string) *Finding {
	return &Finding{Site: site, Finding: report.Finding{Headline: headline}}
}

// finding returns a finding with an empty plan of what its fix removes.
func (s *Subject) finding(site attribute.Site, headline string) *Finding {
	f := NewFinding(site, headline)
	f.plan = saving.For(s.Bill)
	return f
}

// Events returns the number of operations at the busiest entry of the finding's cause, or zero if it has no cause.
func (f *Finding) Events() (events int64) {
	if f.cause != nil {
		for _, e := range f.cause.Entries {
			events = max(events, e.Events())
		}
	}
	return events
}

// AddMeasured adds a sentence about what was measured.
func (f *Finding) AddMeasured(format string, args ...any) {
	f.Measured = append(f.Measured, fmt.Sprintf(format, args...))
}

// AddEstimated adds a sentence about what was inferred.
func (f *Finding) AddEstimated(format string, args ...any) {
	f.Estimated = append(f.Estimated, fmt.Sprintf(format, args...))
}

// AddNote adds a sentence of context.
func (f *Finding) AddNote(format string, args ...any) {
	f.Notes = append(f.Notes, fmt.Sprintf(format, args...))
}

// AddOther lists another line of the cause, unless it is zero or is listed already.
func (f *Finding) AddOther(line callstack.Frame, what string) {
	isSame := func(other Other) bool { return sameLine(other.Frame, line) }
	if !line.IsZero() && !sameLine(f.Site.User, line) && !slices.ContainsFunc(f.Others, isSame) {
		f.Others = append(f.Others, Other{line, what})
	}
}

func sameLine(a, b callstack.Frame) bool { return a.File == b.File && a.Line == b.Line }

// doubt makes the finding a lead. The first reason given is the one that is shown.
func (f *Finding) doubt(why string) { f.Uncertain = cmp.Or(f.Uncertain, why) }

// complete adds what every finding about CPU has: its saving, its cost, its
// other lines, and advice that fits its owner.
// owned holds the charges of the findings that rank before it, and gains this one's.
func (f *Finding) complete(s *Subject, owned map[*attribute.Charge]bool) {
	f.addCost(s, owned)
	f.SetOwner(s.Owners)
	f.Saving = new(saving.Widen(f.estimate.Saving, f.isInLibrary()))
	if f.Uncertain == "" {
		f.Sure = f.estimate.Sure
	}
	if f.estimate.Sure < report.FindingThreshold {
		f.doubt(fmt.Sprintf("the saving may be under %s", units.Percent(report.FindingThreshold)))
	}
	if f.cause != nil {
		f.addOthers()
	}
	f.adviseForLibrary(s.Owners)
}

// addCost sums the charges that the fix acts on directly, and marks them as owned. The rest of what the
// fix removes, such as cache misses, is part of the saving but not of the cost.
func (f *Finding) addCost(s *Subject, owned map[*attribute.Charge]bool) {
	// A smaller share is not worth a sentence.
	const leastMentioned = 0.02
	isOverhead := map[*attribute.Charge]bool{}
	for _, c := range f.overhead {
		isOverhead[c] = true
	}
	f.Cost = new(report.Cost)
	var indirect float64
	for _, c := range s.Charges {
		part := f.estimate.Taken[c]
		if part == 0 {
			continue
		}
		if owned[c] || c.Category != report.Scheduler && !isOverhead[c] {
			indirect += part * c.Share
			continue
		}
		owned[c] = true
		f.Charges = append(f.Charges, c)
		// An estimate concerns only which line a cost belongs to, so a finding with no line counts it as measured.
		if c.Evidence == report.Estimated && !f.Site.Line().IsZero() {
			f.Cost.Estimated += c.Share
		} else {
			f.Cost.Measured += c.Share
		}
	}
	if indirect >= leastMentioned {
		f.AddEstimated("the fix should also remove about %s of CPU elsewhere, such as cache misses",
			units.Percent(indirect))
	}
}

// addOthers lists the cause's other lines that matter, the most expensive first.
func (f *Finding) addOthers() {
	const maxOthers, maxChannels = 6, 2
	// A line matters if the fix removes this part of the cause's cost there, or it does this part of the waking.
	const leastCost, leastWaking = 0.02, 0.1
	lines := map[callstack.Frame]bool{}
	total := f.cause.Share()
	events := f.cause.Entries[0].Events()
	// A library's setting has nothing to do with the channels that the same requests pass through.
	listsHandOffs := f.Lever == "" && !f.ignoresHandOffs
	for _, e := range f.cause.Entries {
		lines[e.User] = true
		fixed := e.Charges.Where(func(c *attribute.Charge) bool { return f.estimate.Taken[c] > 0 }).Share()
		wakes := listsHandOffs && len(e.Wakes) > 0 && float64(e.Events()) >= leastWaking*float64(events)
		if len(f.Others) < maxOthers && (fixed >= leastCost*total || wakes) {
			f.AddOther(e.User, e.Op.String())
		}
	}
	for _, made := range f.cause.Made[:min(len(f.cause.Made), maxChannels)] {
		if listsHandOffs {
			f.AddOther(made, "makes the channel")
		}
	}
	if len(lines) > 3*maxOthers {
		f.AddNote("%s lines share this cause; only the most expensive are listed", units.Count(int64(len(lines))))
	}
}

// SetOwner says whose code the finding's operation is in, and notes where if that is a library.
func (f *Finding) SetOwner(owners *source.Owners) {
	owner := owners.Of(f.Site.Origin)
	library := owner.Module
	switch {
	case f.Site.Line().IsZero():
		f.Owner = report.OwnerProcess
		return
	case owner.Module == "":
		f.Owner = report.OwnerModule
		return
	case owner.Module == source.Std:
		f.Owner = report.OwnerStandardLibrary
		library = "the standard library"
	default:
		f.Owner = report.OwnerDependency
	}
	f.AddNote("the operation is inside %s, at %s:%d", library, owner.Rel, f.Site.Origin.Line)
	if f.Site.User.IsZero() {
		f.AddNote("schedtax cannot tell which line of yours this is for: none is on these stacks, " +
			"and the evidence does not show who started their goroutines")
	}
}

func (f *Finding) isInLibrary() bool {
	return f.Owner == report.OwnerDependency || f.Owner == report.OwnerStandardLibrary
}

// adviseForLibrary leads with what the reader can change. Nobody can follow advice to edit a library's insides.
func (f *Finding) adviseForLibrary(owners *source.Owners) {
	if !f.isInLibrary() {
		return
	}
	if f.callerRemedy != "" {
		f.Remedy = f.callerRemedy
		f.WontHelp = nil
	}
	// A module that is replaced by a folder is required at a version that was never released.
	module, version, _ := strings.Cut(owners.Of(f.Site.Origin).Module, "@")
	if f.Owner == report.OwnerDependency && version != "v0.0.0" && !gomodule.IsZeroPseudoVersion(version) {
		f.AddNote("a newer release may do better: go get %s@latest", module)
	}
}

// offerAsAlternative keeps the setting of a finding that was dropped because an earlier
// one removes the same time. A setting is worth knowing of, since it needs no change to the code.
func offerAsAlternative(dropped *Finding, alone saving.Estimate, found []*Finding) {
	if len(dropped.Env) == 0 || alone.Share < report.FindingThreshold {
		return
	}
	var best *Finding
	var most float64
	for _, f := range found {
		var shared float64
		for c, part := range alone.Taken {
			shared += c.Share * min(part, f.estimate.Taken[c])
		}
		if shared > most && len(f.Env) == 0 {
			best = f
			most = shared
		}
	}
	if best == nil {
		return
	}
	best.Env = dropped.Env
	best.EnvSaving = cmp.Or(dropped.EnvSaving, new(saving.Widen(alone.Saving, false)))
	best.ExtraMemory = dropped.ExtraMemory
	note := fmt.Sprintf("with no change to the code, %s would save about %s of CPU instead",
		strings.Join(dropped.Env, " "), units.Percent(best.EnvSaving.Share))
	if dropped.ExtraMemory > 0 {
		note += fmt.Sprintf(", for about %s more memory", units.Bytes(dropped.ExtraMemory))
	}
	best.Notes = append(best.Notes, note)
}
