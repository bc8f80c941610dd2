package analyze

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/units"
)

// Replicas never match exactly, so only gaps this wide are named.
const (
	notableTaxGap   = 0.10
	notableSaving   = 2 * report.FindingThreshold
	notableCPURatio = 2
	notableCPUGap   = 0.1 // CPUs
)

// A replica is the diagnosis of one process of several.
type replica struct {
	name string
	*analysis
}

// addReplicas judges each replica alone, and says which are unlike the rest.
func (a *analysis) addReplicas() {
	var all []replica
	for _, name := range a.segments.Replicas() {
		all = append(all, replica{name, a.alone(name)})
	}
	for i, r := range all {
		entry := report.Replica{Name: r.name, Verdict: r.Verdict, CPUSeconds: r.CPUSeconds}
		if r.Tax != nil {
			entry.TaxShare = &r.Tax.Share
		}
		entry.Differs = r.differences(slices.Delete(slices.Clone(all), i, i+1))
		a.Replicas = append(a.Replicas, entry)
		if entry.Differs != "" {
			a.warn("replica %s differs: %s", r.name, entry.Differs)
		}
	}
	for _, failed := range a.subject.Program.FailedReplicas {
		a.Replicas = append(a.Replicas, report.Replica{Name: failed.Name, Failure: failed.Reason})
	}
}

// A comparison says how one replica is unlike another, or returns "".
type comparison func(r, other replica) string

// differences lists the ways in which r is unlike more than half of the others.
func (r replica) differences(others []replica) string {
	others = slices.DeleteFunc(others, func(other replica) bool { return other.Tax == nil })
	if r.Tax == nil {
		return ""
	}
	var found []string
	for _, compare := range []comparison{compareFindings, compareTax, compareLoad} {
		var unlike []string
		for _, other := range others {
			if how := compare(r, other); how != "" {
				unlike = append(unlike, how)
			}
		}
		if 2*len(unlike) > len(others) {
			found = append(found, unlike[0])
		}
	}
	return strings.Join(found, "; ")
}

func compareFindings(r, other replica) string {
	if f := r.findingMissingFrom(other); f != "" {
		return fmt.Sprintf("it has %s, which %s does not", f, other.name)
	}
	if f := other.findingMissingFrom(r); f != "" {
		return fmt.Sprintf("it does not have %s, which %s does", f, other.name)
	}
	return ""
}

// findingMissingFrom names a large finding of r's that other has the samples to show, and does not.
func (r replica) findingMissingFrom(other replica) string {
	if other.subject.Samples < report.SamplesForHealthy {
		return ""
	}
	theirs := slices.Concat(other.Findings, other.Leads)
	for _, f := range r.Findings {
		if f.Saving.Share < notableSaving || slices.ContainsFunc(theirs,
			func(g report.Finding) bool { return sameCause(f, g) }) {
			continue
		}
		return f.Name()
	}
	return ""
}

// sameCause reports whether two findings are about one cause. Either may have picked another of
// the cause's lines, and their builds may have been in different folders.
func sameCause(f, g report.Finding) bool {
	isF := func(l report.Location) bool { return l.Display == f.Display && l.Line == f.Line }
	return f.ID != "" && f.ID == g.ID || isF(g.Location) ||
		slices.ContainsFunc(g.Related, func(r report.Related) bool { return isF(r.Location) })
}

func compareTax(r, other replica) string {
	// No share's variance is above this, so the test holds for few samples too.
	variance := func(r replica) float64 { return 0.25 / float64(max(r.subject.Samples, 1)) }
	const standardErrors = 3
	if math.Abs(r.Tax.Share-other.Tax.Share) < max(notableTaxGap, standardErrors*math.Sqrt(variance(r)+variance(other))) {
		return ""
	}
	return fmt.Sprintf("its tax is %s, against %s on %s", units.Percent(r.Tax.Share), units.Percent(other.Tax.Share),
		other.name)
}

func compareLoad(r, other replica) string {
	mine, theirs := r.segments.CPUsInUse(), other.segments.CPUsInUse()
	less, more := min(mine, theirs), max(mine, theirs)
	if less == 0 || more < notableCPURatio*less || more-less < notableCPUGap {
		return ""
	}
	return fmt.Sprintf("it uses %s CPUs, against %s on %s", units.Number(mine), units.Number(theirs), other.name)
}
