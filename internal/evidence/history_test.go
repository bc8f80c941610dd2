package evidence_test

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/schedtax/schedtax/internal/evidence"
	"github.com/schedtax/schedtax/internal/evidence/evidencetest"
	"github.com/schedtax/schedtax/internal/seeded"
)

// A machine makes segments of a program that keeps 64 cores busy. Each quarter of the run has stacks of its own.
type machine struct {
	length time.Duration
	sites  [4][]*evidence.Site
	random *rand.Rand
}

const (
	cores         = 64
	segmentLength = 10 * time.Second
	// More stacks than a segment may hold, so that merging must resample them.
	stacksPerQuarter = 12_000
)

func newMachine(length time.Duration, random *rand.Rand) *machine {
	m := &machine{length: length, random: random}
	for quarter := range m.sites {
		for line := range stacksPerQuarter {
			m.sites[quarter] = append(m.sites[quarter], evidencetest.Site(fmt.Sprintf("main.quarter%d:%d", quarter, line)))
		}
	}
	return m
}

func (m *machine) segment(start time.Duration) *evidence.Segment {
	const stacks, samplesEach, holdups = 800, 800, 40 // a sample each millisecond on each core
	sites := m.sites[4*start/m.length]
	var b evidence.Builder
	b.Start, b.End, b.Sampled, b.Watched = start, start+segmentLength, segmentLength, segmentLength
	for range stacks {
		site := sites[m.random.IntN(len(sites))]
		b.AddSample(evidence.Circumstances{Site: site}, evidence.WeightOf(cores*segmentLength/stacks, samplesEach))
	}
	b.Flow(evidence.Edge{At: sites[0]}).Count = 1e6
	timeline := evidence.Timeline{Span: evidence.Span{Began: b.Start, Ended: b.End}, Sampled: true, Turns: make([]evidence.Turn, 400)}
	for range holdups {
		length := time.Duration(1+m.random.IntN(20)) * time.Millisecond
		timeline.Holdups = append(timeline.Holdups, evidence.Holdup{Span: evidence.Span{Began: start, Ended: start + length}})
	}
	if start == m.length/3 {
		timeline.Holdups[0].Ended += time.Second
	}
	b.Timelines = []evidence.Timeline{timeline}
	return b.Finish()
}

func liveHeap() uint64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc
}

func TestHoursOn64CoresKeepTheirShares(t *testing.T) {
	seeded.Run(t, 1, func(t *testing.T, random *rand.Rand) {
		m := newMachine(3*time.Hour, random)
		before := liveHeap()
		var history evidence.History
		for start := time.Duration(0); start < m.length; start += segmentLength {
			history.Add(m.segment(start))
		}
		if used := liveHeap() - before; len(history.Segments) > 64 || used > 150<<20 {
			t.Errorf("%d segments take %d MB", len(history.Segments), used>>20)
		}
		checkQuarters(t, history.Segments, m.length)
		checkQuarters(t, evidence.Segments{evidence.Merge(history.Segments...)}, m.length)

		if early := history.Segments.Between(0, time.Minute).Span(); early.Ended > 2*time.Minute {
			t.Errorf("the first minute can be cut off only at %s", early.Ended)
		}
		var longest time.Duration
		for _, timeline := range history.Segments.Timelines() {
			for _, h := range timeline.Holdups {
				longest = max(longest, h.Length())
			}
		}
		if longest < time.Second {
			t.Errorf("the one long hold-up was lost, and the longest is %s", longest)
		}
		runtime.KeepAlive(m)
	})
}

func checkQuarters(t *testing.T, segments evidence.Segments, length time.Duration) {
	t.Helper()
	var all evidence.Weight
	var waits int64
	var heaviest time.Duration
	quarters := map[string]time.Duration{}
	for _, s := range segments {
		for _, sample := range s.Samples {
			all.Add(sample.Weight)
			quarters[sample.Site.At().Func] += sample.CPU
			heaviest = max(heaviest, sample.CPU)
		}
		for _, f := range s.Flows {
			waits += f.Count
		}
	}
	if all.CPU != cores*length || waits != 1e6*int64(length/segmentLength) {
		t.Errorf("the totals are %s of CPU and %d waits", all.CPU, waits)
	}
	for name, cpu := range quarters {
		if share := float64(cpu) / float64(all.CPU); math.Abs(share-0.25) > 0.02 || len(quarters) != 4 {
			t.Errorf("%s has %.1f%% of the CPU", name, 100*share)
		}
	}
	if heaviest > all.CPU/1000 || all.EffectiveCount() < 5000 || all.EffectiveCount() >= all.Count {
		t.Errorf("one entry holds %s of %s, and %d samples count as %d", heaviest, all.CPU, all.Count, all.EffectiveCount())
	}
}

func everything() *evidence.Segment {
	s := evidencetest.New().CPU(10, "main.a:1").Heap(5, 2, "main.b:2").Alive("main.c", 3)
	s.Saw(evidencetest.Events{Kind: evidence.Created, By: "main.d:4", Entry: "main.c", Run: time.Millisecond, Stats: evidence.Stats{Count: 7}})
	segment := s.Phase()
	remote := evidence.NewSite(evidencetest.Stack("example.com/lib.loop:5"), evidencetest.Site("main.e:6"))
	segment.Uses = []evidence.Use{{Operation: evidence.Operation{Site: remote}, Count: 8}}
	segment.Stops = []evidence.Stop{{Site: remote, Count: 9}}
	segment.Timelines = []evidence.Timeline{{
		Wakes: []evidence.Wakes{{Site: remote}}, Holdups: []evidence.Holdup{{By: remote}},
		Turns: []evidence.Turn{{Born: remote}}, Pauses: []evidence.Pause{{Site: remote}},
	}}
	segment.Schedule = &evidence.Schedule{Partial: segment.Flows, Families: []evidence.FamilyTurnover{{Family: segment.Flows[0].Family}}}
	return segment
}

func TestSegmentsAreStoredWhole(t *testing.T) {
	var file bytes.Buffer
	segment := everything()
	if err := evidence.Write(&file, evidence.Segments{segment}); err != nil {
		t.Fatal(err)
	}
	if !reflect.DeepEqual(segment, everything()) {
		t.Error("writing changed the segment")
	}
	pinned, err := os.ReadFile("testdata/format1.gob")
	if err != nil {
		t.Fatal(err)
	}
	for name, data := range map[string][]byte{"just written": file.Bytes(), "of format 1": pinned} {
		got, err := evidence.Read(bytes.NewReader(data))
		if err != nil || !reflect.DeepEqual(got[0], segment) || got[0].Uses[0].Site != segment.Uses[0].Site {
			t.Errorf("a file %s gave %+v, %v", name, got, err)
		}
	}
}

func TestDamagedSegmentsGiveAnErrorOrValidSites(t *testing.T) {
	var file bytes.Buffer
	if err := evidence.Write(&file, evidence.Segments{everything()}); err != nil {
		t.Fatal(err)
	}
	seeded.Run(t, 300, func(t *testing.T, random *rand.Rand) {
		damaged := bytes.Clone(file.Bytes())
		damaged[len(damaged)-1-random.IntN(500)] ^= 1 << random.IntN(8)
		segments, err := evidence.Read(bytes.NewReader(damaged))
		if err != nil && !strings.Contains(err.Error(), "; ") {
			t.Errorf("the error %q names no next step", err)
		}
		for _, s := range segments {
			s.EachSite(func(site **evidence.Site) {
				if len((*site).Stack) == 0 {
					t.Error("a site has no stack")
				}
			})
		}
	})
}

func TestEventsAreCountedOnce(t *testing.T) {
	const second = time.Second
	recorded := &evidence.Segment{End: second, Watched: second, HasCauses: true}
	sameMoment := &evidence.Segment{Start: second / 4, End: second / 2, Watched: second / 4}
	later := &evidence.Segment{Start: 2 * second, End: 3 * second, Watched: second}
	looseFile := &evidence.Segment{Watched: second}
	lossy := &evidence.Segment{Start: 3 * second, End: 4 * second, Watched: second, Records: 900, Lost: 100}
	got := evidence.Segments{looseFile, recorded, sameMoment, later, lossy}.WithEvents()
	if want := (evidence.Segments{looseFile, recorded, later}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}
