package agent

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/schedtax/schedtax/internal/capture"
	"github.com/schedtax/schedtax/internal/capture/agent/inject"
	"github.com/schedtax/schedtax/internal/capture/probe"
	"github.com/schedtax/schedtax/internal/capture/ring"
)

// A limit bounds the windows of one kind that a spool keeps.
type limit struct {
	windows int
	bytes   int64
}

// The bytes of trace are few enough to be read in under a second.
var limits = map[capture.Kind]limit{
	capture.CPUProfile:  {600, 32 << 20},
	capture.Trace:       {60, 16 << 20},
	capture.HeapProfile: {12, 16 << 20},
}

// A Spool gathers what one run's agent and probe send. Close it after the run.
type Spool struct {
	dir          string
	agent, probe *ring.Ring
	decoder      probe.Decoder
	process      *Process
	windows      []capture.Window
	latest       capture.Window
	final        bool
}

// Process is what the agent says of its process as it starts.
type Process struct {
	PID       int       `json:"pid"`
	Began     time.Time `json:"began"`
	GoVersion string    `json:"go_version"`
	OS        string    `json:"os"`
	Arch      string    `json:"arch"`
	CPUs      int       `json:"cpus"`
}

// NewSpool makes a spool under parent, for a probe with the given setting. With
// no setting, only the program's counters are read, which costs it nothing.
func NewSpool(parent, setting string) (s *Spool, err error) {
	s = new(Spool)
	if s.dir, err = os.MkdirTemp(parent, "spool"); err != nil {
		return nil, err
	}
	if setting == "" {
		s.agent, err = ring.Create(filepath.Join(s.dir, "agent"), inject.AgentCountersOnly)
	} else if s.agent, err = ring.Create(filepath.Join(s.dir, "agent"), ""); err == nil {
		s.probe, err = ring.Create(filepath.Join(s.dir, "probe"), setting)
	}
	return s, err
}

// Close deletes the shared files. What was gathered stays valid.
func (s *Spool) Close() error {
	for _, r := range []*ring.Ring{s.agent, s.probe} {
		if r != nil {
			_ = r.Close()
		}
	}
	return os.RemoveAll(s.dir)
}

// Env returns the variable that turns the agent on.
func (s *Spool) Env() string { return inject.AgentEnv + "=" + s.dir }

// Process reports whether Collect has seen the agent start, and in what.
func (s *Spool) Process() (Process, bool) {
	if s.process == nil {
		return Process{}, false
	}
	return *s.process, true
}

// Latest returns the newest reading, which is nil before the first, and when
// it was taken. It is final if the program has exited in good order.
func (s *Spool) Latest() (usage *capture.Usage, at time.Duration, final bool) {
	return s.latest.After, s.latest.End, s.final
}

// Collect takes in what has been sent. Call it a few times a second.
func (s *Spool) Collect() {
	var readings []capture.Window
	s.agent.Drain(func(kind byte, record []byte) {
		line, data, _ := bytes.Cut(record, []byte("\n"))
		var w capture.Window
		switch {
		case kind == inject.AgentProcess:
			_ = json.Unmarshal(line, &s.process)
		case json.Unmarshal(line, &w) != nil || w.After == nil:
		case kind == inject.AgentWindow:
			w.Name, w.Data = fmt.Sprintf("the %s window at %.1f s", w.Kind, w.Start.Seconds()), capture.BytesData(bytes.Clone(data))
			s.windows = append(s.windows, w)
			s.thin(w.Kind)
		default:
			s.latest, s.final, readings = w, kind == inject.AgentFinalReading, append(readings, w)
		}
	})
	if s.probe != nil {
		s.probe.Drain(s.decoder.Add)
	}
	for _, w := range readings {
		s.decoder.Price(w)
	}
}

// thin drops the windows of a kind whose neighbours are closest, so those that
// stay are spread over the whole run. The first and the last always stay.
func (s *Spool) thin(kind capture.Kind) {
	for {
		var indices []int
		var size int64
		for i, w := range s.windows {
			if w.Kind == kind {
				indices, size = append(indices, i), size+w.Data.Size
			}
		}
		if len(indices) <= 2 || len(indices) <= limits[kind].windows && size <= limits[kind].bytes {
			return
		}
		gap := func(k int) time.Duration { return s.windows[indices[k+1]].Start - s.windows[indices[k-1]].Start }
		closest := 1
		for k := 2; k < len(indices)-1; k++ {
			if gap(k) < gap(closest) {
				closest = k
			}
		}
		s.windows = slices.Delete(s.windows, indices[closest], indices[closest]+1)
	}
}

// Windows returns all that was collected from a run that lasted so long and ended with these counters.
func (s *Spool) Windows(length time.Duration, usage *capture.Usage) (windows []capture.Window, warnings []string) {
	var data bytes.Buffer
	if r := s.decoder.Finish(length, usage); r == nil || r.Write(&data) != nil {
		return s.windows, nil
	}
	if lost := s.probe.Lost(); lost > 0 {
		warnings = append(warnings, fmt.Sprintf("schedtax fell behind the program and lost %d records, so some counts are too low; capture again on a quieter machine", lost))
	}
	recorded := capture.Window{Kind: capture.Recording, Name: "the recording", End: length, Before: new(capture.Usage), After: usage, Data: capture.BytesData(data.Bytes())}
	return append(s.windows, recorded), warnings
}
