package agent

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/schedtax/schedtax/internal/capture"
	"github.com/schedtax/schedtax/internal/capture/agent/inject"
)

// A limit bounds the windows of one kind that a spool keeps.
type limit struct {
	windows int
	bytes   int64
}

// The bytes of trace are few enough to be read in under a second.
var limits = map[capture.Kind]limit{
	capture.CPUProfile:  {120, 32 << 20},
	capture.Trace:       {60, 16 << 20},
	capture.HeapProfile: {12, 16 << 20},
}

// A Spool is the folder that one run's agent writes to.
type Spool struct {
	dir     string
	windows []spooled
	known   map[string]bool
	latest  capture.Window
}

type spooled struct {
	capture.Window
	stem string // the path of its two files, less their endings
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

// NewSpool makes an empty spool under parent.
func NewSpool(parent string) (*Spool, error) {
	dir, err := os.MkdirTemp(parent, "spool")
	return &Spool{dir: dir, known: map[string]bool{}}, err
}

// Env returns the variable that turns the agent on. With a duration above
// zero, the agent finishes after that long.
func (s *Spool) Env(duration time.Duration) string {
	return fmt.Sprintf("%s=%d:%s", inject.AgentEnv, duration, s.dir)
}

// CountersEnv returns the variable that has the agent read the program's
// counters and nothing else, for runs that are being timed.
func (s *Spool) CountersEnv() string { return s.Env(inject.AgentCountersOnly) }

// Process reports whether the agent has started, and in what.
func (s *Spool) Process() (Process, bool) {
	var p Process
	return p, readJSON(filepath.Join(s.dir, inject.AgentProcessFile), &p)
}

// Latest returns the newest reading, which is nil before the first, and when
// it was taken. It is final if the agent has finished.
func (s *Spool) Latest() (usage *capture.Usage, at time.Duration, final bool) {
	var end capture.Window
	if readJSON(filepath.Join(s.dir, inject.AgentEndFile), &end) {
		return end.After, end.End, true
	}
	return s.latest.After, s.latest.End, false
}

// Collect takes in the finished windows, and deletes those beyond the limits.
func (s *Spool) Collect() {
	entries, _ := os.ReadDir(s.dir)
	for _, entry := range entries {
		name, ok := strings.CutSuffix(entry.Name(), ".json")
		w := spooled{stem: filepath.Join(s.dir, name)}
		if !ok || s.known[w.stem] || !readJSON(w.stem+".json", &w.Window) {
			continue
		}
		var err error
		if w.Data, err = capture.FileData(w.stem + ".data"); err != nil {
			continue
		}
		w.Name = fmt.Sprintf("the %s window at %.1f s", w.Kind, w.Start.Seconds())
		s.known[w.stem] = true
		s.windows = append(s.windows, w)
		if w.End >= s.latest.End {
			s.latest = w.Window
		}
	}
	slices.SortStableFunc(s.windows, func(a, b spooled) int { return strings.Compare(a.stem, b.stem) })
	for kind, l := range limits {
		for i := s.excess(kind, l); i >= 0; i = s.excess(kind, l) {
			s.drop(i)
		}
	}
}

// excess returns the window of a kind to drop next, or -1. It picks the one
// whose neighbours are closest, so those that stay are spread over the whole
// run. The first, which saw the start-up, and the last always stay.
func (s *Spool) excess(kind capture.Kind, l limit) int {
	var indices []int
	var bytes int64
	for i, w := range s.windows {
		if w.Kind == kind {
			indices = append(indices, i)
			bytes += w.Data.Size
		}
	}
	if len(indices) <= l.windows && bytes <= l.bytes {
		return -1
	}
	best, bestGap := -1, time.Duration(0)
	for k := 1; k < len(indices)-1; k++ {
		gap := s.windows[indices[k+1]].Start - s.windows[indices[k-1]].Start
		if best < 0 || gap < bestGap {
			best, bestGap = indices[k], gap
		}
	}
	return best
}

func (s *Spool) drop(i int) {
	w := s.windows[i]
	if os.Remove(w.stem+".json") == nil {
		delete(s.known, w.stem)
	}
	_ = os.Remove(w.stem + ".data")
	s.windows = slices.Delete(s.windows, i, i+1)
}

// Windows returns the windows collected so far, oldest first.
func (s *Spool) Windows() []capture.Window {
	windows := make([]capture.Window, len(s.windows))
	for i, w := range s.windows {
		windows[i] = w.Window
	}
	return windows
}

func readJSON(path string, into any) bool {
	text, err := os.ReadFile(path)
	return err == nil && json.Unmarshal(text, into) == nil
}
