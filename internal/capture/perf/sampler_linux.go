//go:build amd64 || arm64

package perf

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// thinPeriod is the time between a Sampler's samples on each CPU. It keeps no step with a ticker.
	thinPeriod = 20_307 * time.Microsecond
	// MostThinning is how many times rarer than that the samples can be made.
	MostThinning = 32
	// samplerPages holds a few seconds of one CPU's samples.
	samplerPages = 32
)

// A Sampler samples any number of processes thinly, for as long as it is open. They share one
// clock on each CPU, so its cost follows the CPU time that they use, and not how many they are.
// It is for one goroutine, which must call Collect about once a second.
type Sampler struct {
	clocks   []*ring
	followed map[uint64]*Followed
	files    []*sharedFile
	// Lost counts the samples that the kernel had no room for.
	Lost int64
}

// A sharedFile is an executable, which is read once for all the processes that run it.
type sharedFile struct {
	*Binary
	stat  fs.FileInfo
	users int
}

// NewSampler starts sampling.
func NewSampler() (*Sampler, error) {
	s := &Sampler{followed: map[uint64]*Followed{}}
	// The processes may run on CPUs that this one may not.
	folders, _ := filepath.Glob("/sys/devices/system/cpu/cpu[0-9]*")
	for _, folder := range folders {
		cpu, _ := strconv.Atoi(strings.TrimPrefix(filepath.Base(folder), "cpu"))
		clock, err := openClock(-1, cpu, samplerPages)
		if errors.Is(err, unix.ENODEV) {
			continue // the CPU is offline
		}
		if err != nil {
			s.Close()
			return nil, explainCPUClock(err)
		}
		s.clocks = append(s.clocks, clock)
	}
	if len(s.clocks) == 0 {
		return nil, errors.New("cannot list the CPUs; mount /sys, or watch pprof addresses")
	}
	s.Thin(1)
	return s, nil
}

func explainCPUClock(err error) error {
	if errors.Is(err, fs.ErrPermission) {
		return errors.New("no permission to sample all the CPUs; run schedtax with sudo, " +
			"give it CAP_PERFMON and CAP_SYS_PTRACE, or watch a pprof address, which takes no privilege")
	}
	if unavailable := Available(); unavailable != nil {
		return unavailable
	}
	return fmt.Errorf("cannot sample: %w", err)
}

// Thin makes the samples so many times rarer than usual.
func (s *Sampler) Thin(factor int) {
	for _, clock := range s.clocks {
		clock.sampleEvery(time.Duration(factor) * thinPeriod)
	}
}

// Close stops sampling.
func (s *Sampler) Close() {
	for _, f := range s.followed {
		s.Drop(f)
	}
	for _, clock := range s.clocks {
		clock.close()
	}
}

// Follow starts keeping a process's samples.
func (s *Sampler) Follow(pid int) (*Followed, error) {
	p := process(pid)
	loaded := p.awaitLayout()
	file, name, err := p.openExecutable()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if !loaded.isLoaded() || p.layout() != loaded {
		return nil, fmt.Errorf("process %d (%q) %w", pid, name, ErrChanged)
	}
	shared, err := s.share(file)
	if err != nil {
		return nil, fmt.Errorf("process %d (%q) %w", pid, name, err)
	}
	f := newFollowed(newWatcher(p, shared.Binary, loaded), name, shared)
	s.followed[uint64(pid)] = f
	return f, nil
}

// ErrChanged is Follow's error for a process that was being replaced. Another attempt may succeed.
var ErrChanged = errors.New("ended, or started another program, while it was being read")

func (s *Sampler) share(file *os.File) (*sharedFile, error) {
	stat, err := file.Stat()
	if err != nil {
		return nil, err
	}
	for _, shared := range s.files {
		if os.SameFile(shared.stat, stat) && shared.stat.ModTime().Equal(stat.ModTime()) {
			shared.users++
			return shared, nil
		}
	}
	b, err := Open(file)
	if err != nil {
		return nil, err
	}
	shared := &sharedFile{Binary: b, stat: stat, users: 1}
	s.files = append(s.files, shared)
	return shared, nil
}

// Drop stops following a process.
func (s *Sampler) Drop(f *Followed) {
	delete(s.followed, uint64(f.process))
	f.file.users--
	if f.file.users == 0 {
		f.file.close()
		s.files = slices.DeleteFunc(s.files, func(other *sharedFile) bool { return other == f.file })
	}
}

// Collect hands each process the samples that were taken since the last call.
func (s *Sampler) Collect() {
	type taken struct {
		sample
		inKernel bool
	}
	fresh := map[*Followed][]taken{}
	var all, lost int64
	for _, clock := range s.clocks {
		clock.drain(func(record uint32, flags uint16, body []byte) {
			switch record {
			case unix.PERF_RECORD_SAMPLE:
				all++
				if f := s.followed[half(body, 0)]; f != nil {
					fresh[f] = append(fresh[f], taken{parseSample(body), isInKernel(flags)})
				}
			case unix.PERF_RECORD_LOST:
				lost += lostCount(body)
			}
		})
	}
	s.Lost += lost
	for f, samples := range fresh {
		// After an exec, the addresses are another program's.
		f.checkAlive()
		if f.replaced {
			continue
		}
		f.lost += lost * int64(len(samples)) / all
		f.guard(func() {
			for _, t := range samples {
				f.addSample(nil, t.sample, t.inKernel)
			}
		})
	}
}

// Glimpse sets breakpoints for a moment, in the process whose CPU time has earned that the most.
// They show which lines the scheduler is working for. It reports whether any process had earned it.
func (s *Sampler) Glimpse() bool {
	var best *Followed
	for _, f := range s.followed {
		if f.canBeGlimpsed() && (best == nil || f.credit() > best.credit()) {
			best = f
		}
	}
	if best != nil {
		best.guard(best.watchWindow)
	}
	return best != nil
}

// Trim gives back the memory of the pages that have been read from the executables.
func (s *Sampler) Trim() {
	for _, file := range s.files {
		if !file.relocated {
			_ = unix.Madvise(file.content, unix.MADV_DONTNEED) // they are read again when they are needed
		}
	}
}
