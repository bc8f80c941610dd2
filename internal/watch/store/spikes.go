package store

import (
	"cmp"
	"slices"
	"time"
)

const (
	// A spike has this many times the target's usual CPU or delay, and exceeds it by at least the amounts below.
	spikeFactor = 2
	spikeCores  = 0.05
	spikeDelay  = 20 * time.Millisecond
	// aroundSpike is how much is kept with a spike on either side.
	aroundSpike = time.Minute
)

// A baseline is how a target usually behaves.
type baseline struct {
	cores float64
	delay time.Duration
}

func (s *Series) baseline() baseline {
	// A merged piece holds the worst delay of a long time, which is not the usual one.
	unmerged := slices.DeleteFunc(slices.Clone(s.Pieces), func(p Piece) bool { return p.Merges > 0 })
	return baseline{
		cores: usual(s.Pieces, func(p Piece) float64 { return p.Cores }),
		delay: usual(unmerged, func(p Piece) time.Duration { return p.Delay }),
	}
}

// usual returns the value that was not exceeded for two fifths of the time. Unlike
// the median, it still finds the calm in a short history that is half spike.
func usual[T cmp.Ordered](pieces []Piece, value func(Piece) T) (found T) {
	var left time.Duration
	for _, p := range pieces {
		left += p.Length() * 2 / 5
	}
	byValue := func(a, b Piece) int { return cmp.Compare(value(a), value(b)) }
	for _, p := range slices.SortedFunc(slices.Values(pieces), byValue) {
		found = value(p)
		left -= p.Length()
		if left <= 0 {
			break
		}
	}
	return found
}

// A Spike says what was unusual about a stretch. It is empty for a calm one.
type Spike string

// The kinds of spike.
const (
	CPUSpike   Spike = "cpu"
	DelaySpike Spike = "delay"
)

func (b baseline) judge(p Piece) Spike {
	switch {
	case p.Merges > 0: // only calm pieces are merged
		return ""
	case p.Cores >= max(spikeFactor*b.cores, b.cores+spikeCores):
		return CPUSpike
	case p.Delay >= max(spikeFactor*b.delay, b.delay+spikeDelay):
		return DelaySpike
	}
	return ""
}

// nearSpikes says for each piece whether it is a spike, or close to one.
func (s *Series) nearSpikes() []bool {
	near := make([]bool, len(s.Pieces))
	b := s.baseline()
	for i, p := range s.Pieces {
		if b.judge(p) == "" {
			continue
		}
		for j := i; j >= 0 && p.Start.Sub(s.Pieces[j].End) < aroundSpike; j-- {
			near[j] = true
		}
		for j := i; j < len(near) && s.Pieces[j].Start.Sub(p.End) < aroundSpike; j++ {
			near[j] = true
		}
	}
	return near
}

// A Period is a stretch in which a target was calm throughout, or in one spike.
type Period struct {
	From, To time.Time
	Spike    Spike
	// Cores is the average, and Delay the longest.
	Cores float64
	Delay time.Duration
}

// Periods says what happened to the target between two times.
func (s *Series) Periods(since, until time.Time) (periods []Period) {
	b := s.baseline()
	var cpu float64
	var length time.Duration
	for _, p := range s.between(since, until) {
		spike := b.judge(p)
		last := len(periods) - 1
		if last < 0 || periods[last].Spike != spike || p.Start.Sub(periods[last].To) > aroundSpike {
			periods = append(periods, Period{From: p.Start, Spike: spike})
			cpu = 0
			length = 0
		}
		cpu += p.Cores * p.Length().Seconds()
		length += p.Length()
		period := &periods[len(periods)-1]
		period.To = p.End
		period.Cores = cpu / max(length, 1).Seconds()
		period.Delay = max(period.Delay, p.Delay)
	}
	return periods
}

// between returns the pieces that reach into a stretch.
func (s *Series) between(since, until time.Time) []Piece {
	return slices.DeleteFunc(slices.Clone(s.Pieces), func(p Piece) bool {
		return !p.End.After(since) || !until.IsZero() && !p.Start.Before(until)
	})
}
