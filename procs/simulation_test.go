package procs

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/schedtax/schedtax/internal/seeded"
)

// A fakeSetting behaves as the runtime's GOMAXPROCS does: it follows the limit until it is set.
type fakeSetting struct {
	limit, custom int
	// beforeSet, if not nil, runs once at the start of the next set, as a rival goroutine might.
	beforeSet func()
}

func (f *fakeSetting) get() int {
	if f.custom > 0 {
		return f.custom
	}
	return f.limit
}

func (f *fakeSetting) set(n int) int {
	if rival := f.beforeSet; rival != nil {
		f.beforeSet = nil
		rival()
	}
	previous := f.get()
	f.custom = n
	return previous
}

func (f *fakeSetting) isDefault(current int) bool { return current == f.limit }

func (f *fakeSetting) setDefault() int {
	f.custom = 0
	return f.limit
}

// A simulation runs a controller against a model of a server, a millisecond at a time.
// Work arrives in small requests, and queues up when the Ps cannot keep pace.
type simulation struct {
	*controller
	fake   *fakeSetting
	random *rand.Rand

	// speed is the part of a CPU that each P gets, and scanBytes the size of the heap.
	speed     float64
	scanBytes uint64
	// computing is how much longer one goroutine will keep a P to itself.
	computing time.Duration

	now, due, backlog time.Duration
	pending           reading

	changes  []Change
	readings int
	// lowered is the time spent below the default, and delayed the time in which requests were held up for that reason.
	lowered, delayed time.Duration
}

func simulate(random *rand.Rand, limit int, options Options) *simulation {
	s := &simulation{fake: &fakeSetting{limit: limit}, random: random, speed: 1}
	options.OnChange = func(c Change) { s.changes = append(s.changes, c) }
	s.controller = newController(s.fake, options)
	s.due = s.interval()
	return s
}

// run offers a load of so many CPUs, give or take a half, for some time.
func (s *simulation) run(cpus float64, length time.Duration) {
	const step, request = time.Millisecond, 50 * time.Microsecond
	for end := s.now + length; s.now < end; s.now += step {
		procs := s.fake.get()
		free := procs
		if s.computing > 0 {
			s.computing -= step
			s.pending.cpu += step
			free--
		}
		s.backlog += time.Duration(cpus * (0.5 + s.random.Float64()) * float64(step))
		done := min(s.backlog, time.Duration(float64(free)*s.speed*float64(step)))
		s.backlog -= done
		s.pending.elapsed += step
		s.pending.cpu += done
		s.pending.waited += s.backlog / request * step
		s.pending.longestWait = max(s.pending.longestWait, s.backlog/time.Duration(procs))
		if procs < s.fake.limit {
			s.lowered += step
			if free == 0 || s.backlog > step*time.Duration(procs) {
				s.delayed += step
			}
		}
		// With no free P, the reading waits until the runtime preempts the computation.
		const timeSlice = 15 * time.Millisecond
		if s.now >= s.due && (free > 0 || s.now >= s.due+timeSlice) {
			s.read()
		}
	}
}

func (s *simulation) read() {
	s.pending.late = s.now - s.due
	s.pending.scanBytes = s.scanBytes
	s.step(s.pending)
	s.pending = reading{}
	s.readings++
	s.due = s.now + s.interval()
}

// onAnyMachine runs a test for 2 to 128 Ps, each time with a light load of a random size.
func onAnyMachine(t *testing.T, test func(t *testing.T, s *simulation, limit int, light float64)) {
	seeded.Run(t, 40, func(t *testing.T, random *rand.Rand) {
		limits := []int{2, 3, 4, 8, 16, 32, 64, 128}
		limit := limits[random.IntN(len(limits))]
		light := 0.08 + random.Float64()*0.12*float64(limit)
		t.Logf("%d Ps, and a light load of %.2f CPUs", limit, light)
		test(t, simulate(random, limit, Options{}), limit, light)
	})
}

func TestASteadyLightLoadIsLoweredAndStaysSo(t *testing.T) {
	onAnyMachine(t, func(t *testing.T, s *simulation, limit int, light float64) {
		s.run(light, startUp)
		if len(s.changes) > 0 {
			t.Errorf("changed during start-up: %v", s.changes)
		}
		s.run(light, time.Minute)
		if got := s.fake.get(); got > limit/2 || float64(got) > 2.5*light+1 || len(s.changes) > 2 || s.delayed > 0 {
			t.Errorf("%d Ps after %v, with requests delayed for %s", got, s.changes, s.delayed)
		}
	})
}

func TestABurstHasEveryPBackWithin20ms(t *testing.T) {
	onAnyMachine(t, func(t *testing.T, s *simulation, limit int, light float64) {
		s.run(light, 3*time.Second+time.Duration(s.random.IntN(14))*time.Millisecond)
		if s.fake.get() == limit {
			t.Fatal("it was never lowered")
		}
		// Half of the time, a CPU limit or a neighbour keeps the CPU time low.
		s.speed = 1 / float64(1+2*s.random.IntN(2))
		s.run(0.9*s.speed*float64(limit), 20*time.Millisecond)
		if s.fake.custom != 0 {
			t.Fatalf("it is still %d", s.fake.get())
		}
		before := len(s.changes)
		s.run(0.9*s.speed*float64(limit), 10*time.Second)
		if s.speed == 1 && len(s.changes) > before {
			t.Errorf("it changed under the full load: %v", s.changes)
		}
	})
}

func TestItBacksOffFromBurstsAndLongComputations(t *testing.T) {
	onAnyMachine(t, func(t *testing.T, s *simulation, limit int, light float64) {
		period := time.Duration(100+s.random.IntN(8000)) * time.Millisecond
		computes := s.random.IntN(2) == 0
		for s.now < 10*time.Minute {
			s.run(light, period)
			if computes {
				s.computing = 60 * time.Millisecond
			} else {
				s.run(0.8*float64(limit), 50*time.Millisecond)
			}
		}
		// Lowering may go on between bursts that it does not delay, since it then costs them nothing.
		mostChanges := 120
		if s.delayed == 0 {
			mostChanges = 1200
		}
		share := float64(s.delayed) / float64(s.now)
		if share > 0.0025 || len(s.changes) > mostChanges {
			t.Errorf("every %s: %d changes, and delays for %.2f%% of the time", period, len(s.changes), 100*share)
		}
	})
}

func TestAnyLoadKeepsItWithinItsBounds(t *testing.T) {
	onAnyMachine(t, func(t *testing.T, s *simulation, limit int, _ float64) {
		floor := s.random.IntN(5)
		s = simulate(s.random, limit, Options{Min: floor})
		for s.now < 2*time.Minute {
			load := s.random.Float64() * s.random.Float64() * s.random.Float64() * float64(limit)
			s.run(load, time.Duration(s.random.IntN(3000))*time.Millisecond)
		}
		s.stop()
		last := limit
		for _, c := range s.changes {
			if c.From != last || c.To > limit || c.To < min(max(floor, 1), limit) {
				t.Fatalf("%v after %d, with a floor of %d", c, last, floor)
			}
			last = c.To
		}
		if s.fake.custom != 0 || len(s.changes) > 120 {
			t.Errorf("it ended at %d, after %d changes", s.fake.get(), len(s.changes))
		}
	})
}

func TestAnIdleProcessKeepsTheDefaultAndIsSeldomWoken(t *testing.T) {
	onAnyMachine(t, func(t *testing.T, s *simulation, _ int, light float64) {
		s.run(light, 3*time.Second)
		s.run(0.001, 2*time.Second)
		s.readings = 0
		s.run(0.001, time.Minute)
		if s.fake.custom != 0 || s.readings > 121 {
			t.Errorf("%d Ps, and %d readings in a minute", s.fake.get(), s.readings)
		}
	})
}

func TestItRecoversOnceTheBurstsAreOver(t *testing.T) {
	s := simulate(rand.New(rand.NewPCG(1, 2)), 16, Options{})
	for s.now < 20*time.Minute {
		s.run(0.2, 2*time.Second)
		s.run(12, 50*time.Millisecond)
	}
	s.run(0.2, longestPause+time.Second)
	if got := s.fake.get(); got != 1 {
		t.Errorf("it is still %d", got)
	}
}

// lowered returns a simulation of 64 Ps that has settled on a handful.
func lowered(t *testing.T) *simulation {
	s := simulate(rand.New(rand.NewPCG(1, 2)), 64, Options{})
	s.run(2.2, 3*time.Second)
	if got := s.fake.get(); got != 5 {
		t.Fatalf("it settled on %d", got)
	}
	return s
}

func TestALargeHeapKeepsEnoughPsToCollectIt(t *testing.T) {
	s := lowered(t)
	s.scanBytes = 20 * scanBytesPerProc
	s.run(2.2, 3*time.Second)
	if got := s.fake.get(); got != 20 {
		t.Errorf("it is %d", got)
	}
}

func TestItFollowsALimitThatChanges(t *testing.T) {
	s := lowered(t)
	s.fake.limit = 4
	s.run(2.2, recheckEvery)
	if got := s.fake.get(); got != 4 || s.fake.custom != 0 {
		t.Errorf("under a limit of 4 it is %d", got)
	}
	s.fake.limit = 128
	s.run(2.2, 3*time.Second)
	if got := s.fake.get(); got != 5 {
		t.Errorf("under a limit of 128 it is %d", got)
	}
	s.run(100, 20*time.Millisecond)
	if got := s.fake.get(); got != 128 {
		t.Errorf("a burst got %d", got)
	}
}

func TestAValueThatOtherCodeSetsIsLeftAlone(t *testing.T) {
	fresh := func(*testing.T) *simulation { return simulate(rand.New(rand.NewPCG(1, 2)), 64, Options{}) }
	for name, test := range map[string]struct {
		start func(*testing.T) *simulation
		set   func(*simulation)
	}{
		"at start-up":   {fresh, func(s *simulation) { s.fake.set(7) }},
		"while lowered": {lowered, func(s *simulation) { s.fake.set(7) }},
		"at the default": {fresh, func(s *simulation) {
			s.run(50, 2*time.Second)
			s.fake.set(7)
		}},
		"as it is being lowered": {fresh, func(s *simulation) { s.fake.beforeSet = func() { s.fake.set(7) } }},
	} {
		s := test.start(t)
		test.set(s)
		s.run(0.2, 20*time.Second)
		s.run(30, time.Second)
		s.stop()
		if last := s.changes[len(s.changes)-1]; s.fake.get() != 7 || last.From != 7 || last.To != 7 {
			t.Errorf("%s: it is %d after %v", name, s.fake.get(), s.changes)
		}
	}
}

func TestALoweredValueThatOtherCodePutsBackDoesNotStay(t *testing.T) {
	s := lowered(t)
	saved := s.fake.set(7)
	s.run(2.2, time.Second)
	s.fake.set(saved)
	s.run(50, slowInterval+time.Millisecond)
	if got := s.fake.get(); got != 64 {
		t.Errorf("it is %d", got)
	}
}

func TestACoarseCPUClockIsNotTakenForABurst(t *testing.T) {
	const tick = 15625 * time.Microsecond
	p := newPolicy(0)
	for i := range 1000 {
		r := reading{elapsed: quickInterval, cpuError: tick}
		if i%8 == 0 {
			r.cpu = tick
		}
		p = p.next(r, 8)
		if i > 200 && p.lowered != 1 {
			t.Fatalf("reading %d: %+v", i, p)
		}
	}
}
