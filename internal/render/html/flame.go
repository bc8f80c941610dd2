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

// A frameKey is what sets a frame apart from its siblings.
type frameKey struct {
	Name string `json:"name"`
	// Tone is the kind of time in the frame: "work", which is also any caller,
	// "gc", or a kind of evidence. A frame of tone "line" is no call, but the
	// line of its parent that the time below it is charged to.
	Tone    string `json:"tone"`
	Finding int    `json:"finding,omitempty"`
}

// A frame is one box of the flame graph, in the form that the script reads.
type frame struct {
	frameKey
	Depth   int     `json:"depth"`
	Seconds float64 `json:"seconds"`

	children map[frameKey]*frame
}

// newFlame merges the report's stacks, and lists the frames parents first. Like
// the bill, it leaves out the cost of capturing.
func newFlame(r *report.Report) []*frame {
	root := &frame{frameKey: frameKey{Name: "all CPU", Tone: string(report.Work)}}
	lines := namedLines(r)
	for _, stack := range r.Stacks {
		if stack.Category != report.Capture && stack.Seconds > 0 {
			root.add(keysOf(stack, lines), stack.Seconds)
		}
	}
	if root.Seconds == 0 {
		return nil
	}
	return widest(root.flatten(nil))
}

// A lineID matches a frame to a location, whose file may have been found under another name.
type lineID struct {
	function string
	line     int
}

// namedLines labels the lines that the findings and the bill name.
func namedLines(r *report.Report) map[lineID]string {
	lines := map[lineID]string{}
	name := func(l report.Location) {
		lines[lineID{l.Func, l.Line}] = strings.TrimSpace(fileLine(l) + "  " + strings.TrimSpace(l.Source))
	}
	for _, f := range r.Findings {
		name(f.Location)
		for _, related := range f.Related {
			name(related.Location)
		}
	}
	if r.Tax != nil {
		for _, line := range r.Tax.Lines {
			name(line.Location)
		}
	}
	delete(lines, lineID{})
	return lines
}

// keysOf lists a stack's frames from the inside out. Those inside the charged
// line, or else inside the runtime, take the tone of the stack's time.
func keysOf(stack report.Stack, lines map[lineID]string) []frameKey {
	tone := cmp.Or(string(stack.Evidence), string(stack.Category))
	if len(stack.Frames) == 0 {
		return []frameKey{{"(no stack)", tone, stack.Finding}}
	}
	charged := -1
	if stack.Category == report.Scheduler {
		charged = slices.IndexFunc(stack.Frames, func(f callstack.Frame) bool { return lines[lineID{f.Func, f.Line}] != "" })
	}
	var keys []frameKey
	inner := frameKey{Tone: tone, Finding: stack.Finding}
	for i, f := range stack.Frames {
		if i == charged {
			keys = append(keys, frameKey{lines[lineID{f.Func, f.Line}], "line", stack.Finding})
		}
		if i == charged || charged < 0 && i > 0 && !inRuntime(f) {
			inner = frameKey{Tone: string(report.Work)}
		}
		keys = append(keys, frameKey{f.Func, inner.Tone, inner.Finding})
	}
	return keys
}

func inRuntime(f callstack.Frame) bool {
	pkg := f.Package()
	return pkg == "runtime" || strings.HasPrefix(pkg, "internal/") || !strings.Contains(f.Func, ".") // assembly has no package
}

func (f *frame) add(keys []frameKey, seconds float64) {
	f.Seconds += seconds
	for _, key := range slices.Backward(keys) {
		key.Name = plain(key.Name)
		if f.children == nil {
			f.children = map[frameKey]*frame{}
		}
		if f.children[key] == nil {
			f.children[key] = &frame{frameKey: key, Depth: f.Depth + 1}
		}
		f = f.children[key]
		f.Seconds += seconds
	}
}

// flatten appends f and all below it, with the widest sibling first.
func (f *frame) flatten(list []*frame) []*frame {
	list = append(list, f)
	for _, child := range slices.SortedFunc(maps.Values(f.children), func(x, y *frame) int {
		return cmp.Or(cmp.Compare(y.Seconds, x.Seconds), cmp.Compare(x.Name, y.Name), cmp.Compare(x.Tone, y.Tone), cmp.Compare(x.Finding, y.Finding))
	}) {
		list = child.flatten(list)
	}
	return list
}

// widest keeps maxFrames of the frames. A parent is never narrower than its
// child and comes before it, so none is left without its parent.
func widest(frames []*frame) []*frame {
	if len(frames) <= maxFrames {
		return frames
	}
	byWidth := slices.Clone(frames)
	slices.SortStableFunc(byWidth, func(x, y *frame) int { return cmp.Compare(y.Seconds, x.Seconds) })
	kept := map[*frame]bool{}
	for _, f := range byWidth[:maxFrames] {
		kept[f] = true
	}
	return slices.DeleteFunc(frames, func(f *frame) bool { return !kept[f] })
}
