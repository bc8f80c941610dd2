package html

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/report"
)

// maxFrames bounds the page's size. Past it, the narrowest frames are left out.
const maxFrames = 5000

// lineTone is the tone of a frame that is no call, but the line of its parent that the time below it is charged to.
const lineTone = "line"

// A flame is the flame graph, in the form that the script reads.
type flame struct {
	// Frames are listed with parents first.
	Frames []*frame `json:"frames"`
	// Findings are those that have frames. Their figures include the frames that were left out.
	Findings []flameFinding `json:"findings"`
	// IsCut is set if any frames were left out.
	IsCut bool `json:"isCut"`
}

type flameFinding struct {
	ID     string `json:"id"`
	Rule   string `json:"rule"`
	Title  string `json:"title"`
	Anchor string `json:"anchor"`
	Place  string `json:"place"`
	// Seconds is the time in its stacks.
	Seconds float64 `json:"seconds"`
}

// A frameKey is what sets a frame apart from its siblings.
type frameKey struct {
	Name string `json:"name"`
	// Tone is lineTone, or the category of the time in the frame. A caller counts as work.
	Tone string `json:"tone"`
	// Evidence is set if the time was not measured at its line.
	Evidence report.Evidence `json:"evidence,omitempty"`
	// Finding is the ID of the finding that all of its time belongs to, if any.
	Finding string `json:"finding,omitempty"`
	// Place is the whole position of a frame of lineTone.
	Place string `json:"place,omitempty"`
}

// A frame is one box of the flame graph.
type frame struct {
	frameKey
	Depth   int     `json:"depth"`
	Seconds float64 `json:"seconds"`

	// paths are the stacks that pass through it.
	paths []flamePath
}

// A flamePath is a stack's frames from the inside out, and its time.
type flamePath struct {
	keys    []frameKey
	seconds float64
}

func (f *frame) add(p flamePath) {
	f.paths = append(f.paths, p)
	f.Seconds += p.seconds
}

// newFlame merges the report's stacks, or returns nil if there are none.
// Like the bill, it leaves out the cost of capturing.
func newFlame(r *report.Report) *flame {
	root := &frame{frameKey: frameKey{Name: "all CPU", Tone: string(report.Work)}}
	secondsOf := map[string]float64{}
	for _, stack := range r.Stacks {
		if stack.Category != report.Capture && stack.Seconds > 0 {
			root.add(flamePath{keysOf(stack), stack.Seconds})
			secondsOf[stack.Finding] += stack.Seconds
		}
	}
	if root.Seconds == 0 {
		return nil
	}

	graph := &flame{Findings: []flameFinding{}}
	for _, c := range cardsWithCost(r) {
		graph.Findings = append(graph.Findings, flameFinding{
			ID: c.ID, Rule: c.Rule, Title: c.Title(), Anchor: c.Anchor(),
			Place: position(c.Location), Seconds: secondsOf[c.ID],
		})
	}
	// A large profile has millions of slivers, which would fill the memory only to be left out.
	var narrowest float64
	if len(root.paths) > maxFrames {
		narrowest = root.Seconds / (2 * maxFrames)
	}
	graph.addFrames(root, narrowest)
	graph.keepWidest()
	return graph
}

// keysOf lists a stack's frames from the inside out. Those inside the charged
// line, or else inside the runtime, take the tone of the stack's time.
func keysOf(stack report.Stack) []frameKey {
	key := frameKey{Tone: string(stack.Category), Finding: stack.Finding}
	if stack.Evidence != report.Measured {
		key.Evidence = stack.Evidence
	}
	if len(stack.Frames) == 0 {
		key.Name = "(no stack)"
		return []frameKey{key}
	}
	caller := frameKey{Tone: string(report.Work)}
	keys := make([]frameKey, 0, len(stack.Frames)+1)
	for i, f := range stack.Frames {
		switch {
		case stack.Line != nil && i == stack.LineIndex:
			keys = append(keys, lineKey(*stack.Line, stack.Finding))
			key = caller
		case stack.Line == nil && i > 0 && !inRuntime(f):
			key = caller
		}
		key.Name = f.Func
		keys = append(keys, key)
	}
	return keys
}

func lineKey(l report.Location, finding string) frameKey {
	name := strings.TrimSpace(fileLine(l) + "  " + strings.TrimSpace(l.Source))
	return frameKey{Name: name, Tone: lineTone, Finding: finding, Place: position(l)}
}

func inRuntime(f callstack.Frame) bool {
	pkg := f.Package()
	isAssembly := !strings.Contains(f.Func, ".")
	return pkg == "runtime" || strings.HasPrefix(pkg, "internal/") || isAssembly
}

// addFrames appends f and all below it, with the widest sibling first. It leaves out frames that are too narrow.
func (graph *flame) addFrames(f *frame, narrowest float64) {
	children := map[frameKey]*frame{}
	for _, p := range f.paths {
		if f.Depth >= len(p.keys) {
			continue
		}
		key := p.keys[len(p.keys)-1-f.Depth]
		key.Name = plain(key.Name)
		if children[key] == nil {
			children[key] = &frame{frameKey: key, Depth: f.Depth + 1}
		}
		children[key].add(p)
	}
	f.paths = nil
	graph.Frames = append(graph.Frames, f)
	for _, child := range slices.SortedFunc(maps.Values(children), widestFirst) {
		if child.Seconds < narrowest {
			graph.IsCut = true
			break
		}
		graph.addFrames(child, narrowest)
	}
}

// widestFirst breaks every tie, so that one report always gives the same page.
func widestFirst(x, y *frame) int {
	return cmp.Or(
		cmp.Compare(y.Seconds, x.Seconds),
		cmp.Compare(x.Name, y.Name),
		cmp.Compare(x.Tone, y.Tone),
		cmp.Compare(x.Evidence, y.Evidence),
		cmp.Compare(x.Finding, y.Finding),
		cmp.Compare(x.Place, y.Place),
	)
}

// keepWidest keeps maxFrames of the frames. A parent is never narrower than its
// child and comes before it, so none is left without its parent.
func (graph *flame) keepWidest() {
	if len(graph.Frames) <= maxFrames {
		return
	}
	byWidth := slices.Clone(graph.Frames)
	slices.SortStableFunc(byWidth, func(x, y *frame) int { return cmp.Compare(y.Seconds, x.Seconds) })
	kept := map[*frame]bool{}
	for _, f := range byWidth[:maxFrames] {
		kept[f] = true
	}
	graph.Frames = slices.DeleteFunc(graph.Frames, func(f *frame) bool { return !kept[f] })
	graph.IsCut = true
}
