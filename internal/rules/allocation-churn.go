package rules

import (
	"regexp"
	"slices"

	"github.com/schedtax/schedtax/internal/attribute"
	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/goruntime"
	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/rules/saving"
	"github.com/schedtax/schedtax/internal/units"
)

var allocationChurn = Rule{
	Name: "allocation-churn", Summary: "one line's allocations, and the garbage collection that they cause",
	scan: func(s *Subject) []*Finding { return append(s.rebuiltObjects(), s.allocatingLines()...) },
}

// A constructor builds something expensive that can be built once and kept.
type constructor struct {
	function     *regexp.Regexp
	what, remedy string
}

const resetInstead = "keep them in a sync.Pool, or one for each goroutine, and call Reset in place of making a new one"

var constructors = []*constructor{
	{
		regexp.MustCompile(`/(flate|gzip|zlib|zstd|brotli|snappy|s2|lz4)\.(New(Writer|Reader)|\(\*(Encoder|Decoder)\)\.(initialize|Reset)$)`),
		"a compressor or decompressor", resetInstead,
	},
	{regexp.MustCompile(`^bufio\.New(Writer|Reader)Size$`), "a buffered reader or writer", resetInstead},
	{
		regexp.MustCompile(`^regexp\.compile$`), "a regular expression",
		"compile it once, in a package-level variable; if the pattern varies, keep the compiled ones in a map",
	},
	{
		regexp.MustCompile(`^strings\.(NewReplacer|\(\*Replacer\)\.build)$`), "a strings.Replacer",
		"make it once, in a package-level variable; goroutines may share it",
	},
	{
		regexp.MustCompile(`^(text|html)/template\.\(\*Template\)\.Parse$`), "a template",
		"parse it once, and execute the same one each time; goroutines may share it",
	},
	{regexp.MustCompile(`^time\.LoadLocation$`), "a time zone", "load it once, and keep the *time.Location"},
	{
		regexp.MustCompile(`^math/rand\.(NewSource|newSource)$`), "a random source",
		"make one for each goroutine and keep it, or use the top-level functions of math/rand/v2",
	},
}

// fullStackOf returns the frames that a charge is for. For the collector's background work, those are the allocation's.
func fullStackOf(c *attribute.Charge) callstack.Stack { return slices.Concat(c.Stack, c.Context) }

// rebuiltObjects finds lines that build the same kind of expensive object again and again.
func (s *Subject) rebuiltObjects() (found []*Finding) {
	type built struct {
		line callstack.Frame
		by   *constructor
	}
	byFunction := map[string]*constructor{}
	constructorOf := func(c *attribute.Charge) (outermost *constructor) {
		for _, frame := range fullStackOf(c) {
			if frame == c.User {
				break
			}
			known, seen := byFunction[frame.Func]
			if !seen {
				known = findConstructor(frame.Func)
				byFunction[frame.Func] = known
			}
			if known != nil {
				outermost = known
			}
		}
		return outermost
	}
	building := s.Charges.Where(func(c *attribute.Charge) bool {
		return c.Category != report.Capture && !c.User.IsZero() && constructorOf(c) != nil
	})
	byLineAndKind := func(c *attribute.Charge) built { return built{c.User, constructorOf(c)} }
	for _, charges := range attribute.GroupBy(building, byLineAndKind) {
		if charges.Share() < smallestLead {
			break
		}
		found = append(found, s.rebuiltObject(charges, constructorOf(charges[0])))
	}
	return found
}

func findConstructor(function string) *constructor {
	for _, c := range constructors {
		if c.function.MatchString(function) {
			return c
		}
	}
	return nil
}

func (s *Subject) rebuiltObject(charges attribute.Charges, by *constructor) *Finding {
	sample := charges.Largest()
	stack := fullStackOf(sample)
	f := s.finding(attribute.Site{User: sample.User}, "this line builds "+by.what+" again and again")
	f.Remedy = by.remedy
	inCall := stack[:slices.Index(stack, sample.User)]
	builtAt := slices.IndexFunc(inCall, func(frame callstack.Frame) bool { return by.function.MatchString(frame.Func) })
	for _, frame := range inCall[builtAt+1:] {
		// A compressor that wraps another, as gzip wraps flate, builds the object at the user's request.
		// Any other library builds it for its own use, where the user cannot keep it.
		inLibrary := s.isDependency(frame) || inProtocolPackage(frame)
		isCompressor := findConstructor(frame.Package()+".NewWriter") != nil
		if inLibrary && frame.Package() != inCall[builtAt].Package() && !isCompressor {
			f.Site.Origin = frame
			f.Headline = "the library that this line calls builds " + by.what + " again and again"
			f.callerRemedy = "keep and reuse the library's object if you make a new one each time; " +
				"otherwise the cost falls only with fewer calls"
			f.doubt("the library builds it, so only a change to the library is sure to remove the cost")
			break
		}
	}
	if slices.ContainsFunc(stack, func(frame callstack.Frame) bool { return frame.Func == "runtime.doInit1" }) {
		f.doubt("this happens while packages are initialised, so each is probably built only once")
	}
	s.describeAllocations(f, sample.User)
	s.addCallers(f, stack)
	f.overhead = charges
	f.plan.Remove(saving.NearlyAll, charges)
	// Fresh memory is not in any cache, so whatever uses the object runs slower too.
	f.plan.RemoveUpTo(charges.Share(), saving.Little, s.Charges.In(report.Work))
	return f
}

// allocatingLines finds other lines whose allocations are a large cost.
func (s *Subject) allocatingLines() (found []*Finding) {
	const (
		// A line is mentioned from this share of CPU, and is a finding from twice that.
		leastShare = 0.1
		// A line that allocates this part of all bytes is the thing to fix. Below it, a higher GOGC is the surer fix.
		dominant = 2.0 / 3
	)
	allocating := s.Charges.OfOverhead(report.Allocation, report.GC).Where(func(c *attribute.Charge) bool {
		return !c.User.IsZero() && goruntime.Locate(fullStackOf(c)).Op == goruntime.NoOp
	})
	for _, charges := range attribute.GroupBy(allocating, (*attribute.Charge).Line) {
		if charges.Share() < leastShare {
			break
		}
		line := charges[0].User
		i := slices.IndexFunc(s.Allocators, func(a *attribute.Allocator) bool { return a.User == line })
		if i < 0 || s.keepsWhatItAllocates(line) || isOnLibrarysGoroutines(charges) {
			continue
		}
		f := s.allocatingLine(charges, s.Allocators[i])
		if s.describeAllocations(f, line) < dominant || charges.Share() < 2*leastShare {
			f.doubt("the evidence does not show whether these objects can be reused, and other lines allocate much too")
		}
		// Raising GOGC, as frequent-gc advises, is a sure fix for the same CPU time,
		// so a doubtful finding must rank after it.
		f.lastResort = f.Uncertain != ""
		found = append(found, f)
	}
	return found
}

// isOnLibrarysGoroutines reports whether a line's allocations are made by goroutines that a library runs
// for it, as a server does for its call of Serve. There is then no call that the user could make less often.
func isOnLibrarysGoroutines(charges attribute.Charges) bool {
	direct := charges.OfOverhead(report.Allocation)
	elsewhere := direct.Where(func(c *attribute.Charge) bool { return !slices.Contains(c.Stack, c.User) })
	return elsewhere.Share() > direct.Share()/2
}

func (s *Subject) allocatingLine(charges attribute.Charges, largest *attribute.Allocator) *Finding {
	f := s.finding(largest.Site, "this line allocates so much that allocating and collecting it is a large part of the CPU")
	direct := charges.OfOverhead(report.Allocation)
	sampledIn := func(functions ...string) bool {
		return direct.Where(func(c *attribute.Charge) bool { return c.Stack.Has(functions...) }).Share() > direct.Share()/2
	}
	const pooled = "reuse it: keep one for each goroutine, or keep them in a sync.Pool"
	switch {
	case s.isDependency(largest.Origin):
		adviseOnLibrarysAllocation(f, largest) // the user cannot change how it builds its slices or strings
	case sampledIn("runtime.growslice") && !largest.Stack.HasPackage("bytes") && !largest.Stack.HasPackage("strings"):
		f.Remedy = "the slice is copied each time that it outgrows its capacity: " +
			"make it with the capacity that it will need, or reuse it with s = s[:0]"
	case sampledIn("runtime.concatstrings"):
		f.Remedy = "each + copies the whole string: build it in a strings.Builder, or append to a []byte that you reuse"
	case sampledIn("runtime.slicebytetostring", "runtime.stringtoslicebyte"):
		f.Remedy = "each conversion between string and []byte copies: keep the data in one of the two forms"
	case largest.Stack.Has("bytes.(*Buffer).grow", "strings.(*Builder).grow", "io.ReadAll"):
		f.Remedy = "a new buffer is grown each time: if nothing keeps its bytes, " +
			"use a bytes.Buffer from a sync.Pool; else make it at its final size"
	case largest.Stack.HasPackage("internal/runtime/maps") || sampledIn("runtime.makemap", "runtime.hashGrow"):
		f.Remedy = "a new map is grown each time: make it with the size that it will need, " +
			"or keep one and empty it with clear"
	case largest.Stack.Has("os.ReadFile"):
		f.Remedy = "each file is read whole into new memory: if it is only passed on, stream it with io.Copy; " +
			"else read it into a buffer that you reuse"
	case largest.Origin.IsZero():
		f.Remedy = "if nothing keeps what it makes once the item is done, " + pooled
	default:
		adviseOnLibrarysAllocation(f, largest)
	}
	s.addCallers(f, largest.Stack)
	f.overhead = charges
	// Reuse is taken to remove most of the line's allocations, but not all of them.
	const reusedPart = 0.9
	f.plan.Remove(saving.NearlyAll.Times(reusedPart), charges)
	return f
}

func adviseOnLibrarysAllocation(f *Finding, largest *attribute.Allocator) {
	callee := largest.Stack.At(slices.Index(largest.Stack, largest.User) - 1)
	f.Remedy = shortName(callee) + " allocates on every call; the cost falls with fewer calls, " +
		"or with a form of the call that fills a buffer or an object of yours"
	f.doubt("the allocation is inside a library, which may have no way to avoid it")
}

// keepsWhatItAllocates reports whether a line builds data that lives on, which no reuse can save.
func (s *Subject) keepsWhatItAllocates(line callstack.Frame) bool {
	var bytes, live int64
	for _, a := range s.Allocators {
		if a.User == line {
			bytes += a.Bytes
			live += a.LiveBytes
		}
	}
	return outnumbers*live > bytes
}

// describeAllocations says how much a line allocates, and returns its part of all bytes.
func (s *Subject) describeAllocations(f *Finding, line callstack.Frame) (share float64) {
	var bytes int64
	for _, a := range s.Allocators {
		if a.User == line {
			share += a.Share
			bytes += a.Bytes
		}
	}
	if bytes > 0 {
		f.AddMeasured("it allocated about %s, %s of all bytes", units.Bytes(bytes), units.Percent(share))
	} else if share > 0 {
		f.AddEstimated("it takes %s of the allocator's time; a heap profile would show its bytes", units.Percent(share))
	}
	return share
}
