package watch

import (
	"cmp"
	"maps"
	"strconv"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/watch/store"
)

// These bound the number of series. What does not fit is counted under the label "other".
const (
	maxLabelSets = 200
	maxFindings  = 10
	other        = "other"
	// A series goes once nothing has been added to it for this long.
	staleAfter = 30 * time.Minute
)

// The reasons for which evidence is not gathered.
const (
	overBudget     = "over_budget"
	yielded        = "other_profiler"
	unreachable    = "unreachable"
	unreadableFile = "unreadable_executable"
)

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, append([]string{"program", "version", "container", "pod", "address"},
		labels...), nil)
}

var (
	cpuDesc = describe("schedtax_cpu_seconds_total",
		"CPU time of a program, by what it was spent on. The categories add up to all of it.", "category")
	findingDesc = describe("schedtax_finding_cpu_seconds_total",
		"CPU time that a finding has cost. The file and the line are empty for a cause in the whole process.",
		"rule", "file", "line")
	p99Desc = describe("schedtax_delay_p99_seconds",
		"The 99th percentile of the time for which requests were held up, in the latest stretch that was diagnosed.")
	longestDesc = describe("schedtax_delay_max_seconds",
		"The longest that a request was held up, in the latest stretch that was diagnosed.")
)

// metrics counts what the diagnoses found, and what the watcher itself cost and lost.
type metrics struct {
	registry          *prometheus.Registry
	targets, thinning prometheus.Gauge
	lostSamples       prometheus.Counter
	skipped           *prometheus.CounterVec

	mu sync.Mutex
	// programs is keyed by a target without its process id, so that a counter goes on across a restart.
	programs map[store.Target]*programMetrics
}

type programMetrics struct {
	categories map[report.Category]*counter
	findings   map[findingKey]*counter
	// latency is nil if no requests were seen.
	latency *report.Latency
	updated time.Time
}

type findingKey struct{ rule, file, line string }

// A counter shows zero at its first scrape. Prometheus sees only increases, so it would otherwise
// miss the first stretch, which for a short incident is the only one.
type counter struct {
	value   float64
	scraped bool
	updated time.Time
}

func (c *counter) scrape() float64 {
	if !c.scraped {
		c.scraped = true
		return 0
	}
	return c.value
}

func increase[K comparable](counters map[K]*counter, key K, by float64, now time.Time) {
	c := cmp.Or(counters[key], new(counter))
	c.value += by
	c.updated = now
	counters[key] = c
}

func newMetrics(budget float64, writer *store.Writer) *metrics {
	m := &metrics{registry: prometheus.NewRegistry(), programs: map[store.Target]*programMetrics{}}
	m.registry.MustRegister(m, collectors.NewProcessCollector(collectors.ProcessCollectorOpts{Namespace: "schedtax_watch"}))
	own := promauto.With(prometheus.WrapRegistererWithPrefix("schedtax_watch_", m.registry))
	gauge := func(name, help string) prometheus.GaugeOpts { return prometheus.GaugeOpts{Name: name, Help: help} }
	total := func(name, help string) prometheus.CounterOpts { return prometheus.CounterOpts{Name: name, Help: help} }

	own.NewGauge(gauge("budget_cores", "The CPU that the watcher may use.")).Set(budget)
	m.targets = own.NewGauge(gauge("targets", "The processes and addresses that are being watched."))
	m.thinning = own.NewGauge(gauge("thinning", "How many times rarer than usual the samples are, to keep to the budget."))
	m.thinning.Set(1)
	m.lostSamples = own.NewCounter(total("lost_samples_total", "Samples that the kernel had no room for."))
	m.skipped = own.NewCounterVec(total("skipped_total",
		"Profiles that were not taken, and executables that were not read."),
		[]string{"reason"})
	for _, reason := range []string{overBudget, yielded, unreachable, unreadableFile} {
		m.skipped.WithLabelValues(reason)
	}
	own.NewGaugeFunc(gauge("store_bytes", "The room that the store takes."),
		func() float64 { return float64(writer.Status().Size) })
	own.NewGaugeFunc(gauge("store_waiting_pieces",
		"Pieces of evidence that wait in memory because they could not be written."),
		func() float64 { return float64(writer.Status().Waiting) })
	own.NewCounterFunc(total("store_dropped_pieces_total", "Pieces of evidence that were never written."),
		func() float64 { return float64(writer.Status().Dropped) })
	return m
}

// add counts a report on a stretch in which the target used some CPU time. The report is nil for an idle stretch.
func (m *metrics) add(target store.Target, r *report.Report, cpuSeconds float64, now time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	target.PID = 0
	if m.programs[target] == nil && len(m.programs) >= maxLabelSets {
		target = store.Target{Program: other}
	}
	p := m.programs[target]
	if p == nil {
		p = &programMetrics{categories: map[report.Category]*counter{}, findings: map[findingKey]*counter{}}
		m.programs[target] = p
	}
	p.updated = now
	p.latency = nil
	if r == nil {
		return
	}
	if r.Latency.Requests > 0 && !r.Latency.Batch {
		p.latency = &report.Latency{P99Seconds: r.Latency.P99Seconds, MaxSeconds: r.Latency.MaxSeconds}
	}
	if r.Overhead == nil {
		return
	}
	increase(p.categories, report.Work, r.Overhead.OwnCode*cpuSeconds, now)
	for _, part := range r.Overhead.Parts() {
		increase(p.categories, part.Category, part.Share*cpuSeconds, now)
	}
	for _, f := range r.Findings {
		key := findingKey{rule: f.Rule}
		if f.Line > 0 {
			key.file = label(f.Display)
			key.line = strconv.Itoa(f.Line)
		}
		if p.findings[key] == nil && len(p.findings) >= maxFindings {
			key = findingKey{rule: other}
		}
		if f.Cost != nil {
			increase(p.findings, key, f.Cost.Share()*cpuSeconds, now)
		}
	}
}

// expire drops the series of programs that have gone, and of findings that are over.
func (m *metrics) expire(now time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	maps.DeleteFunc(m.programs, func(_ store.Target, p *programMetrics) bool { return now.Sub(p.updated) > staleAfter })
	for _, p := range m.programs {
		maps.DeleteFunc(p.findings, func(_ findingKey, c *counter) bool { return now.Sub(c.updated) > staleAfter })
	}
}

// Describe implements prometheus.Collector.
func (m *metrics) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{cpuDesc, findingDesc, p99Desc, longestDesc} {
		out <- desc
	}
}

// Collect implements prometheus.Collector.
func (m *metrics) Collect(out chan<- prometheus.Metric) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for t, p := range m.programs {
		send := func(desc *prometheus.Desc, kind prometheus.ValueType, value float64, labels ...string) {
			labels = append([]string{t.Program, t.Version, t.Container, t.Pod, t.Address}, labels...)
			out <- prometheus.MustNewConstMetric(desc, kind, value, labels...)
		}
		for category, c := range p.categories {
			send(cpuDesc, prometheus.CounterValue, c.scrape(), string(category))
		}
		for key, c := range p.findings {
			send(findingDesc, prometheus.CounterValue, c.scrape(), key.rule, key.file, key.line)
		}
		if p.latency != nil {
			send(p99Desc, prometheus.GaugeValue, p.latency.P99Seconds)
			send(longestDesc, prometheus.GaugeValue, p.latency.MaxSeconds)
		}
	}
}
