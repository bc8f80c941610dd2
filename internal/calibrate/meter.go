package calibrate

import (
	"runtime"
	"time"

	"github.com/schedtax/schedtax/internal/selfcpu"
)

// A meter times one operation, again and again.
type meter struct {
	name, what string
	published  float64
	procs      int
	run        func(n int)
	// padding is the number of steps of plain work that run does beside each
	// operation, to give it a realistic pace. Their time is taken off.
	padding int

	n         int
	cpu, wall []float64
}

// sample adds one measurement that lasts about d.
func (m *meter) sample(d time.Duration) {
	runtime.GOMAXPROCS(m.procs)
	if m.n == 0 {
		m.n = countFor(m.run, d)
	}
	cpu, wall := timeOf(m.run, m.n)
	if m.padding > 0 {
		plainCPU, plainWall := timeOf(m.padOnly, m.n)
		cpu = max(0, cpu-plainCPU)
		wall = max(0, wall-plainWall)
	}
	m.cpu = append(m.cpu, float64(cpu)/float64(m.n))
	m.wall = append(m.wall, float64(wall)/float64(m.n))
}

func (m *meter) padOnly(n int) {
	for range n {
		work(m.padding)
	}
}

func (m *meter) price() Price {
	return Price{Name: m.name, What: m.what, CPU: spreadOf(m.cpu), Wall: spreadOf(m.wall), Published: m.published}
}

// countFor returns an even number of operations that takes about d.
func countFor(run func(n int), d time.Duration) int {
	for n := 16; ; n *= 4 {
		// One stall must not end the search early, so take the better of two tries.
		_, first := timeOf(run, n)
		_, second := timeOf(run, n)
		if wall := min(first, second); wall >= d/8 {
			return max(16, int(float64(n)*float64(d)/float64(wall))&^1)
		}
	}
}

func timeOf(run func(n int), n int) (cpu, wall time.Duration) {
	startCPU, start := selfcpu.Used(), time.Now()
	run(n)
	wall = max(time.Since(start), 1) // a coarse clock may not have moved
	return selfcpu.Used() - startCPU, wall
}

// work burns about a nanosecond a step. Each step needs the one before, so its
// speed barely depends on caches or on what the core's other thread is doing.
//
//go:noinline
func work(steps int) {
	x := uint64(steps)
	for range steps {
		x = x*x + 1
	}
	runtime.KeepAlive(x) // or the compiler would drop the loop's body
}
