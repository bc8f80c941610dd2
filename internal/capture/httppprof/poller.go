package httppprof

import (
	"bytes"
	"context"
	"io"
	"path"
	"time"

	"github.com/schedtax/schedtax/internal/capture"
	"github.com/schedtax/schedtax/internal/capture/scratch"
	"github.com/schedtax/schedtax/internal/format/profiles"
)

// PollEvery is the time from one round of a Poller to the next. Rounds may be left out, but never moved.
//
// A process can run only one CPU profile, and a round holds it for pollProfile. A profiler that asks meanwhile
// fails, and nothing shows us that it did. No multiple of 12.5 s is within 2.5 s of the intervals that profilers
// use: 3 to 10, 15, 20, 30, 45, 60 and 120 s. So its next request finds the profile free.
const PollEvery = 12500 * time.Millisecond

// LatestPoll is how late a round may begin without putting that at risk.
const LatestPoll = 200 * time.Millisecond

const pollProfile = 2 * time.Second

const (
	// A Poller that meets another profiler stays away for some rounds, and for twice as many each time that it does.
	fewestYielded = 4
	mostYielded   = 128
	// Heap and goroutine profiles are taken once in this many rounds, since they change slowly.
	snapshotEvery = 5
	// A trace costs its reader several times what it costs the process, so it is kept small.
	pollTraceBytes = 300_000
	pollMaxBytes   = 32 * MB
)

// A Poller samples one target thinly, in short rounds, for as long as it is asked to.
type Poller struct {
	client
	budget traceBudget
	rounds int
	// heap is the latest heap profile, from which the next one's allocations count.
	heap []byte
	// profiler and tracer keep this one out of the way of others.
	profiler, tracer yielder
}

// A yielder leaves an endpoint to another client.
type yielder struct {
	// left is how many more rounds to stay away, and length how many it was at first.
	left, length int
	// free counts the rounds in a row in which the endpoint was free.
	free int
}

// mayAsk is called once in each round.
func (y *yielder) mayAsk() bool {
	y.left = max(y.left-1, -1)
	return y.left < 0
}

func (y *yielder) saw(taken bool) {
	y.free++
	if taken {
		y.length = min(max(2*y.length, fewestYielded), mostYielded)
		y.left = y.length
		y.free = 0
	} else if y.free > mostYielded {
		y.length = 0
	}
}

// NewPoller returns a poller of a target.
func NewPoller(t Target, access Access) *Poller {
	options := &Options{MaxBytes: pollMaxBytes, Access: access}
	return &Poller{client: client{target: t, options: options, http: access.newHTTPClient(t)}}
}

// A Round is what one round gave. Its capture must be read before it is closed.
type Round struct {
	Result
	// Program is the name of the executable, and BuildID identifies its build. They are empty with no CPU profile.
	Program, BuildID string
	// Yielding is set if the CPU profile was left to another profiler.
	Yielding bool
}

// Poll takes a short CPU profile. If thorough is set, it also takes a short trace, and now and then other
// profiles. It fails if it got nothing that it asked for.
func (p *Poller) Poll(ctx context.Context, thorough bool) (*Round, error) {
	store, err := scratch.New()
	if err != nil {
		return nil, err
	}
	p.store = store
	round := &Round{Result: Result{stores: []*scratch.File{store}}}
	round.Capture = &capture.Capture{Program: capture.Program{
		Origin: capture.FromAttach, Name: p.target.Name, Host: p.target.origin.Hostname(), Started: time.Now(),
	}}
	if problem := p.profile(ctx, round); problem != nil {
		round.Close()
		return nil, problem
	}
	if thorough {
		goroutines := p.countGoroutines(ctx)
		p.trace(ctx, round.Capture, goroutines)
		if p.rounds%snapshotEvery == 0 {
			p.snapshots(ctx, round.Capture, goroutines)
		}
		p.rounds++
	}
	round.Capture.Program.Wall = time.Since(round.Capture.Program.Started)
	return round, nil
}

// add downloads a window into a capture.
func (p *Poller) add(ctx context.Context, c *capture.Capture, kind capture.Kind, length time.Duration) (capture.Data, *problem) {
	start := time.Since(c.Program.Started)
	data, problem := p.fetch(ctx, kind, length)
	if problem == nil {
		end := time.Since(c.Program.Started)
		c.Windows = append(c.Windows, capture.Window{Kind: kind, Name: endpoints[kind].noun, Start: start, End: end, Data: data})
	}
	return data, problem
}

func (p *Poller) profile(ctx context.Context, round *Round) *problem {
	round.Yielding = true
	if !p.profiler.mayAsk() {
		p.budget.earn(0, pollProfile)
		return nil
	}
	data, problem := p.add(ctx, round.Capture, capture.CPUProfile, pollProfile)
	p.profiler.saw(problem == otherProfiler)
	if problem == otherProfiler {
		return nil
	}
	if problem != nil {
		return problem
	}
	in, _ := data.Open() // it is a part of an open file
	profile, err := new(profiles.Reader).ReadCPU(in)
	if err != nil {
		return unreadable(p.target.roots[0]+endpoints[capture.CPUProfile].path, err)
	}
	round.Yielding = false
	if profile.Executable != "" {
		round.Program = path.Base(profile.Executable)
	}
	round.BuildID = profile.BuildID
	p.budget.earn(profile.Total(), pollProfile)
	return nil
}

func (p *Poller) trace(ctx context.Context, c *capture.Capture, goroutines crowd) {
	length := p.budget.next(pollTraceBytes)
	if length == 0 && p.rounds%snapshotEvery == 0 {
		length = shortestTrace // the load may have fallen since the last trace
	}
	// Every trace begins with a list of all the goroutines.
	if !p.tracer.mayAsk() || length == 0 || goroutines.isLarge() {
		return
	}
	data, problem := p.add(ctx, c, capture.Trace, length)
	p.tracer.saw(problem == otherTracer)
	if problem == nil {
		p.budget.spend(length, data.Size)
		// A debt is not carried, or one large trace would be the last for hours.
		p.budget.credit = max(p.budget.credit, 0)
	}
}

func (p *Poller) snapshots(ctx context.Context, c *capture.Capture, goroutines crowd) {
	if !goroutines.isLarge() {
		_, _ = p.add(ctx, c, capture.GoroutineProfile, 0) // a report does without it
	}
	data, problem := p.add(ctx, c, capture.HeapProfile, 0)
	if problem != nil {
		return
	}
	if p.heap != nil {
		// A window must have a time, and this one is before all the others.
		earlier := capture.Window{Kind: capture.HeapProfile, Name: "heap profile", End: 1, Data: capture.BytesData(p.heap)}
		c.Windows = append(c.Windows, earlier)
	}
	in, _ := data.Open()
	var heap bytes.Buffer
	_, _ = io.Copy(&heap, in)
	p.heap = heap.Bytes()
}

// Close ends the poller's connections.
func (p *Poller) Close() { p.http.CloseIdleConnections() }
