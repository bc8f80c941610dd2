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

	// paths are the stacks that pass through it.
	paths []flamePath
}

type flamePath struct {
	keys    []frameKey
	seconds float64
}

func (f *frame) add(p flamePath) { f.paths, f.Seconds = append(f.paths, p), f.Seconds+p.seconds }

// newFlame merges the report's stacks, and lists the frames parents first. Like
// the bill, it leaves out the cost of capturing.
func newFlame(r *report.Report) []*frame {
	root := &frame{frameKey: frameKey{Name: "all CPU", Tone: string(report.Work)}}
	lines := namedLines(r)
	for _, stack := range r.Stacks {
		if stack.Category != report.Capture && stack.Seconds > 0 {
			root.add(flamePath{keysOf(stack, lines), stack.Seconds})
		}
	}
	if root.Seconds == 0 {
		return nil
	}
	// A large profile has millions of slivers, which would fill the memory only to be left out.
	var narrowest float64
	if len(root.paths) > maxFrames {
		narrowest = root.Seconds / (2 * maxFrames)
	}
	return widest(root.flatten(nil, narrowest))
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
	keys := make([]frameKey, 0, len(stack.Frames)+1)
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

// flatten appends f and all below it, with the widest sibling first. It leaves out frames that are too narrow.
func (f *frame) flatten(list []*frame, narrowest float64) []*frame {
	children := map[frameKey]*frame{}
	for _, p := range f.paths {
		if f.Depth < len(p.keys) {
			key := p.keys[len(p.keys)-1-f.Depth]
			if key.Name = plain(key.Name); children[key] == nil {
				children[key] = &frame{frameKey: key, Depth: f.Depth + 1}
			}
			children[key].add(p)
		}
	}
	list, f.paths = append(list, f), nil
	for _, child := range slices.SortedFunc(maps.Values(children), func(x, y *frame) int {
		return cmp.Or(cmp.Compare(y.Seconds, x.Seconds), cmp.Compare(x.Name, y.Name), cmp.Compare(x.Tone, y.Tone), cmp.Compare(x.Finding, y.Finding))
	}) {
		if child.Seconds >= narrowest {
			list = child.flatten(list, narrowest)
		}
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
