package agent

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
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
	peakMemory   int64
}

// Process is what the agent says of its process as it starts.
type Process struct {
	PID       int       `json:"pid"`
	Began     time.Time `json:"began"`
	GoVersion string    `json:"go_version"`
	OS        string    `json:"os"`
	Arch      string    `json:"arch"`
	CPUs      int       `json:"cpus"`
	// GODEBUG holds only the runtime's own settings.
	GODEBUG string `json:"-"`
}

// NewSpool makes a spool under parent, for a probe with the given setting. With
// no setting, only the program's counters are read, which costs it nothing.
func NewSpool(parent, setting string) (*Spool, error) {
	dir, err := os.MkdirTemp(parent, "spool")
	if err != nil {
		return nil, err
	}
	s := &Spool{dir: dir}
	if err := s.createRings(setting); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Spool) createRings(setting string) (err error) {
	agentFile := filepath.Join(s.dir, "agent")
	if setting == "" {
		s.agent, err = ring.Create(agentFile, ring.Config{Bytes: countersRingBytes, Setting: inject.AgentCountersOnly})
		return err
	}
	agentBytes, probeBytes := ringSizes(runtime.NumCPU())
	s.agent, err = ring.Create(agentFile, ring.Config{Bytes: agentBytes})
	if err != nil {
		return err
	}
	config := ring.Config{Bytes: probeBytes, Setting: setting, Tick: kernelTick()}
	s.probe, err = ring.Create(filepath.Join(s.dir, "probe"), config)
	return err
}

// countersRingBytes holds over an hour of readings, for a caller that collects only at the end.
const countersRingBytes = 8 << 20

// ringSizes returns the bytes that the two rings need on a machine with so many CPUs.
func ringSizes(cpus int) (agent, probe int) {
	// When a trace ends, every thread adds its buffer of 64 KB to it. There may be a few threads for each CPU.
	agent = max(8<<20, cpus*(256<<10))
	// The probe throttles itself to 16 MB a second. A large machine reaches that, and
	// may leave schedtax waiting for a CPU, so it gets room for four seconds.
	probe = min(max(16<<20, cpus<<20), 64<<20)
	return agent, probe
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
		if kind == inject.AgentProcess {
			if json.Unmarshal(line, &s.process) == nil && s.process != nil {
				s.process.GODEBUG = capture.RuntimeSettings(string(data))
			}
			return
		}
		var sent struct {
			capture.Window
			PeakMemory int64 `json:"peak_memory"`
		}
		if json.Unmarshal(line, &sent) != nil || sent.After == nil {
			return
		}
		w := sent.Window
		if kind == inject.AgentWindow {
			w.Name = fmt.Sprintf("the %s window at %.1f s", w.Kind, w.Start.Seconds())
			w.Data = capture.BytesData(bytes.Clone(data))
			s.windows = append(s.windows, w)
			s.thin(w.Kind)
			return
		}
		s.latest = w
		s.final = kind == inject.AgentFinalReading
		s.notePeak(sent.PeakMemory)
		readings = append(readings, w)
	})
	if s.probe != nil {
		s.probe.Drain(s.decoder.Add)
		for _, w := range readings {
			s.decoder.Read(w.End, *w.After, s.probe.Lost())
		}
	}
}

// notePeak takes in the program's peak resident size, less the pages of the rings, which it would not have had.
func (s *Spool) notePeak(resident int64) {
	resident -= s.agent.Touched()
	if s.probe != nil {
		resident -= s.probe.Touched()
	}
	s.peakMemory = max(s.peakMemory, resident)
}

// Describe fills in what the agent has said of its process.
func (s *Spool) Describe(p *capture.Program) {
	self, _ := s.Process()
	p.Started = self.Began
	p.Host, _ = os.Hostname()
	p.GODEBUG = self.GODEBUG
	p.PeakMemory = s.peakMemory
}

// thin drops the windows of a kind whose neighbours are closest, so those that
// stay are spread over the whole run. The first and the last always stay.
func (s *Spool) thin(kind capture.Kind) {
	for {
		var indices []int
		var size int64
		for i, w := range s.windows {
			if w.Kind == kind {
				indices = append(indices, i)
				size = size + w.Data.Size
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
	if dropped := s.agent.Lost(); dropped > 0 {
		warnings = append(warnings, fmt.Sprintf("%d traces, profiles or readings were dropped, because "+
			"they were too large or schedtax fell behind the program", dropped))
	}
	if s.probe == nil {
		return s.windows, warnings
	}
	segments := s.decoder.Finish(length, usage, s.probe.Lost())
	if segments == nil {
		return s.windows, warnings
	}
	recorded, err := capture.WindowOf("the recording", segments)
	if err != nil {
		return s.windows, append(warnings, fmt.Sprintf("the recording could not be stored: %v", err))
	}
	return append(s.windows, recorded), warnings
}
