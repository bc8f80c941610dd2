package inject

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"sync/atomic"
	"time"
)

// The files of a spool. A window is "<n>.data" and, once it is whole, "<n>.json".
const (
	AgentProcessFile = "process"
	AgentEndFile     = "end"
)

// An agentSpool is the folder that the parent reads. The agent must never
// disturb the program, so a write that fails only loses its window.
type agentSpool struct {
	dir        string
	start      time.Time
	sequence   atomic.Int64
	traceBytes atomic.Int64
}

func (s *agentSpool) now() time.Duration { return time.Since(s.start) }

// publish makes a file appear whole or not at all.
func (s *agentSpool) publish(name, content string) bool {
	path := filepath.Join(s.dir, name)
	return os.WriteFile(path+".tmp", []byte(content), 0o600) == nil && os.Rename(path+".tmp", path) == nil
}

func (s *agentSpool) announce() bool {
	return s.publish(AgentProcessFile, fmt.Sprintf(`{"pid":%d,"began":%q,"go_version":%q,"os":%q,"arch":%q,"cpus":%d}`,
		os.Getpid(), s.start.UTC().Format(time.RFC3339Nano), runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU()))
}

func (s *agentSpool) conclude(end time.Duration, usage agentUsage) {
	s.publish(AgentEndFile, fmt.Sprintf(`{"end_ns":%d,"after":%s}`, end, usage.json()))
}

// An agentWindow is a profile or trace that is being written.
type agentWindow struct {
	spool       *agentSpool
	kind, name  string
	file        *os.File
	size        int64
	failed      bool
	from, until time.Duration
	before      agentUsage
	traceBytes  int64
}

// open returns nil if the spool cannot be written.
func (s *agentSpool) open(kind string) *agentWindow {
	name := fmt.Sprintf("%08d", s.sequence.Add(1))
	file, err := os.Create(filepath.Join(s.dir, name+".data"))
	if err != nil {
		return nil
	}
	return &agentWindow{spool: s, kind: kind, name: name, file: file, from: s.now(), before: agentReadUsage(), traceBytes: s.traceBytes.Load()}
}

func (w *agentWindow) Write(p []byte) (int, error) {
	n, err := w.file.Write(p)
	w.size += int64(n)
	w.failed = w.failed || err != nil
	return n, err
}

// end marks when recording stopped, which may be a little before commit.
func (w *agentWindow) end() {
	if w.until == 0 {
		w.until = w.spool.now()
	}
}

func (w *agentWindow) commit(after agentUsage) {
	w.end()
	if w.file.Close() != nil || w.failed {
		w.discard()
		return
	}
	w.spool.publish(w.name+".json", fmt.Sprintf(`{"kind":%q,"start_ns":%d,"end_ns":%d,"trace_bytes":%d,"before":%s,"after":%s}`,
		w.kind, w.from, w.until, w.spool.traceBytes.Load()-w.traceBytes, w.before.json(), after.json()))
}

func (w *agentWindow) discard() {
	_ = w.file.Close()
	_ = os.Remove(w.file.Name())
}
