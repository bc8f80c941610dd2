//go:build amd64 || arm64

package watch

// This file finds the processes to follow, as they start and restart.

import (
	"errors"
	"io/fs"
	"slices"

	"github.com/schedtax/schedtax/internal/capture/perf"
	"github.com/schedtax/schedtax/internal/watch/host"
	"github.com/schedtax/schedtax/internal/watch/store"
)

// MaxProcesses is the most that are followed at once, which bounds the watcher's memory.
const MaxProcesses = 500

// A finder remembers what earlier scans saw.
type finder struct {
	// seen holds the processes of the last scan. It is nil before the first.
	seen map[int]*sighting
	// named holds the processes that were given by id, or those that took their places.
	named []*namedProcess
	// rejected holds the latest files that cannot be sampled, so that each is read only once.
	rejected []fs.FileInfo
}

// A sighting is a process that a scan has seen, and that is not being followed.
type sighting struct {
	host.Process
	// settled is set once the process is known not to be wanted.
	settled bool
}

type namedProcess struct {
	pid int
	// path is that of its executable. The next process to start from there is taken for its restart.
	path string
}

func (p *processes) followNamed() error {
	for _, id := range p.PIDs {
		pid := host.ProcessOf(id)
		if p.followed[pid] != nil {
			continue
		}
		process, _ := host.Find(pid) // follow gives the better error
		if err := p.follow(process); err != nil {
			return err
		}
		p.named = append(p.named, &namedProcess{pid: pid, path: process.Path()})
	}
	return nil
}

func (p *processes) follow(process host.Process) error {
	f, err := p.sampler.Follow(process.PID)
	if err != nil {
		return err
	}
	target := store.Target{Program: label(f.Program.Name), Version: label(f.Version()), PID: process.PID}
	target.Container, target.Pod = process.Place()
	p.followed[process.PID] = &followed{Followed: f, Process: process, target: target}
	p.metrics.targets.Inc()
	p.logf("watching %s (%s)", target.Program, target.Where())
	return nil
}

// scan notices the processes that have ended, and follows those that have started.
func (p *processes) scan() {
	for pid, f := range p.followed {
		now, err := host.Find(pid)
		f.gone = err != nil || !now.Runs(f.Executable)
	}
	earlier := p.seen
	p.seen = map[int]*sighting{}
	unreadable := 0
	for _, pid := range host.PIDs() {
		if p.followed[pid] != nil {
			continue
		}
		before := earlier[pid]
		if before != nil && before.settled && !p.All {
			p.seen[pid] = before
			continue
		}
		process, err := host.Find(pid)
		if errors.Is(err, fs.ErrPermission) {
			unreadable++
		}
		switch {
		case err != nil:
		case before != nil && process.Runs(before.Executable):
			p.seen[pid] = before
			p.consider(before)
		case earlier == nil:
			// A process that was running before the watcher started cannot be the restart of a named one.
			p.seen[pid] = &sighting{Process: process, settled: !p.All}
			p.consider(p.seen[pid])
		default:
			// A process must last until the next scan, which leaves out short commands.
			p.seen[pid] = &sighting{Process: process}
		}
	}
	if p.All && earlier == nil && unreadable > 0 {
		p.logf("%d processes may not be read, and are skipped; to watch other users' too, "+
			"run schedtax with sudo, or give it CAP_SYS_PTRACE", unreadable)
	}
}

// consider follows a process if it is wanted. If CPU is short, that waits for a later scan.
func (p *processes) consider(s *sighting) {
	if s.settled || !p.budget.allows(essential) {
		return
	}
	restarted := p.restartedAs(s.Process)
	if !p.All && restarted == nil || slices.ContainsFunc(p.rejected, s.Runs) {
		s.settled = p.All || !p.mayTakeOver(s.Process)
		return
	}
	if len(p.followed) >= MaxProcesses {
		p.logf("%d processes are being watched, which is the limit; further ones are skipped", MaxProcesses)
		return
	}
	err := p.follow(s.Process)
	if _, gone := host.Find(s.PID); errors.Is(err, perf.ErrChanged) || gone != nil {
		return
	}
	s.settled = true
	switch {
	case err == nil && restarted != nil:
		restarted.pid = s.PID
	case errors.Is(err, perf.ErrNotGo):
		p.reject(s.Process)
	case err != nil:
		p.reject(s.Process)
		p.metrics.skipped.WithLabelValues(unreadableFile).Inc()
		p.logf("skipped: %v", err)
	}
}

// restartedAs returns the named process that has ended and whose place a new one takes, or nil.
func (p *processes) restartedAs(process host.Process) *namedProcess {
	for _, n := range p.named {
		f := p.followed[n.pid]
		if (f == nil || f.gone) && n.path == process.Path() {
			return n
		}
	}
	return nil
}

// mayTakeOver reports whether a new process could yet be a restart. It may start before the old one
// ends, or be a script that starts the program in its own place.
func (p *processes) mayTakeOver(process host.Process) bool {
	return slices.ContainsFunc(p.named, func(n *namedProcess) bool {
		return n.path == process.Path() || p.followed[n.pid] == nil
	})
}

func (p *processes) reject(process host.Process) {
	const remembered = 256
	p.rejected = append(p.rejected, process.Executable)
	p.rejected = p.rejected[max(len(p.rejected)-remembered, 0):]
}
