// Package rewrite turns findings into edits of the user's source.
//
// A rewrite is offered only where types and control flow show that it keeps the program's behaviour on every
// path, because a trial runs only some of them. One whose purpose is to alter timing or limits says what it
// costs. Above each rewrite stand its pattern and the reason why it is safe. The proofs that they share are in
// package prove, and docs/rewrites.md describes them for users.
package rewrite

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/packages"

	"github.com/schedtax/schedtax/internal/report"
)

// A Change is one rewrite of one finding.
type Change struct {
	// Summary says what the change does.
	Summary string
	// TradeOff says what the change costs in timing or limits. It is empty for a change that keeps behaviour.
	TradeOff string
	// Note is an optional fact for the reviewer. It never stands in for a precondition.
	Note string
	// Partial is set if another of the finding's lines has the pattern and could not be changed. It says why.
	Partial string
	// rewrite is the name of the rewrite that made the change.
	rewrite string
	edits   []edit
}

// A rewrite is one kind of edit.
type rewrite struct {
	// name is its heading in docs/rewrites.md.
	name                    string
	summary, tradeOff, note string
	// at edits the code at a node. It returns errNoMatch if the node does not have the rewrite's pattern,
	// and otherwise the precondition that failed, if any.
	at    func(*editor, inspector.Cursor) error
	reach reach
}

// A reach says which nodes a rewrite is tried on.
type reach int

const (
	// firstLine takes the first of a finding's lines that has the pattern. The later lines may be its callers.
	firstLine reach = iota
	// everyLine joins the edits at all of a finding's lines.
	everyLine
	// anywhere is for a setting, which may stand on any line. Each place gives a change of its own,
	// but one in a package that the finding names rules out the others.
	anywhere
)

// maxPlaces bounds the changes that one setting gives, since each costs a build and a trial.
const maxPlaces = 3

var errNoMatch = errors.New("no rewrite has a pattern for the code at this line")

// byRule lists what is worth trying for a rule, the likeliest first.
var byRule = map[string][]rewrite{
	"allocation-churn": {hoistConstant, reuseWriter, reuseBuffer, preallocate},
	"busy-loop":        {blockInSelect, waitForDeadline, forgetClosed, deleteYield, deleteSpin, sleepInSpin},
	"chatty-channel":   {callDirectly, sendBatches, bufferChannel, tryChannelFirst, bufferWrites},
	"excess-procs":     {leaveProcs},
	"lock-contention":  {sendBatches, tryChannelFirst, loadAtomically},
	"locked-thread":    {bufferWrites},
	"needless-yield":   {deleteYield},
	"polling":          {blockInSelect, waitForDeadline, pollLess},
	"stack-growth":     {growStack, inline},
	"syscall-churn":    {bufferWrites, bufferLog, bufferReads},
	"thundering-herd":  {signalOne},
	"timer-churn":      {reuseTimer, tryBeforeTimer, moveDeadlineLess},
	"timer-leak":       {cancelContext, stopTimer},
	"tiny-goroutines":  {inline},
}

// byLever takes the place of byRule for a finding that names a library's lever. The other levers need a person.
var byLever = map[string][]rewrite{
	"cancellable-context": {detachContext},
	"grpc-stream-workers": {streamWorkers},
	"shared-random":       {dropSeed},
	"sql-context":         {detachContext},
	"sql-pool-size":       {keepConnections},
}

// Changes returns the alternative cures for a finding, the likeliest first.
// If there are none, whyNot says why in one line.
func (s *Source) Changes(finding report.Finding) (changes []Change, whyNot string) {
	rewrites := rewritesFor(finding)
	if len(rewrites) == 0 && len(finding.Env) > 0 {
		return nil, "its cure is a setting, not an edit of this line"
	}
	if len(rewrites) == 0 {
		return nil, "its cure depends on the program's design, so no rewrite can make it safely"
	}
	reason := errNoMatch
	if s.file(finding.File) == nil && rewrites[0].reach != anywhere {
		reason = errors.New("its line is in a dependency, or in a file that is generated, uses cgo or does not compile")
	}
	declined := false
	for _, r := range rewrites {
		found, err := s.attempt(r, finding)
		changes = append(changes, found...)
		if err != nil && !declined {
			reason = err
			declined = true
		}
	}
	if len(changes) == 0 {
		return nil, reason.Error()
	}
	return changes, ""
}

func rewritesFor(finding report.Finding) []rewrite {
	if finding.Lever != "" {
		return byLever[finding.Lever]
	}
	return byRule[finding.Rule]
}

// attempt returns the changes that one rewrite makes for a finding, and the first precondition that failed.
func (s *Source) attempt(r rewrite, finding report.Finding) (changes []Change, declined error) {
	var left string
	for _, group := range s.sites(finding, r.reach) {
		for _, node := range group {
			e := s.newEditor(r, finding)
			switch err := e.run(r, node); {
			case errors.Is(err, errNoMatch):
			case err != nil:
				declined = cmp.Or(declined, err)
				left = cmp.Or(left, s.leftAlone(node, err))
			case r.reach == everyLine && len(changes) > 0:
				changes[0].absorb(e.change)
			default:
				changes = append(changes, e.change)
			}
			if r.reach == firstLine && (declined != nil || len(changes) > 0) || len(changes) == maxPlaces {
				return changes, declined
			}
		}
		if r.reach == anywhere && len(changes) > 0 {
			break
		}
	}
	if r.reach == everyLine && len(changes) > 0 {
		changes[0].Partial = left
	}
	return changes, declined
}

// leftAlone says why a change does not cover one of its finding's lines.
func (s *Source) leftAlone(node inspector.Cursor, why error) string {
	at := s.config.Fset.Position(node.Node().Pos())
	return fmt.Sprintf("it leaves %s:%d as it is, so a part of the cost may remain: %v", filepath.Base(at.Filename), at.Line, why)
}

// absorb adds the edits of another change, unless they touch the same text.
func (c *Change) absorb(other Change) {
	if joined, ok := join(c.edits, other.edits); ok {
		c.edits = joined
	}
}

// sites returns the nodes that start on each of a finding's lines, its own line first. For a setting,
// it returns two groups: the nodes of the packages that hold those lines, and all the others.
func (s *Source) sites(finding report.Finding, reach reach) [][]inspector.Cursor {
	var groups [][]inspector.Cursor
	near := map[*packages.Package]bool{}
	for _, at := range locations(finding) {
		f := s.file(at.File)
		if f == nil {
			continue
		}
		near[f.pkg] = true
		var nodes []inspector.Cursor
		for c := range f.root.Preorder() {
			if f.File.PositionFor(c.Node().Pos(), false).Line == at.Line {
				nodes = append(nodes, c)
			}
		}
		groups = append(groups, nodes)
	}
	if reach != anywhere {
		return groups
	}
	var first, rest []inspector.Cursor
	for _, f := range s.files {
		if near[f.pkg] {
			first = slices.AppendSeq(first, f.root.Preorder())
		} else {
			rest = slices.AppendSeq(rest, f.root.Preorder())
		}
	}
	return [][]inspector.Cursor{first, rest}
}

func locations(finding report.Finding) []report.Location {
	all := []report.Location{finding.Location}
	for _, related := range finding.Related {
		all = append(all, related.Location)
	}
	return all
}
