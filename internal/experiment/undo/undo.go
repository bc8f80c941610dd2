// Package undo takes back what a program does to files, so that the program can be run many times.
//
// A Journal learns of each file just before the program changes it, and saves a copy first.
// After a run, Undo puts those files back. It never touches a file that the program did not
// open for writing, create, rename or delete, and it removes a folder only if that is empty.
package undo

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// A Journal follows the runs of a program, one at a time.
type Journal struct {
	watcher *watcher
	store   store

	mu     sync.Mutex
	exempt []string
	// before holds the earlier state of each path that the current run has touched.
	before map[string]*state
	// saved holds the last copy of each path, which serves again while the file stays the same.
	saved map[string]*state
	// kept holds the files as the run that was chosen by Keep left them.
	kept map[string]*state
	// lapse is the first reason why a file could not be saved.
	lapse error
}

// Open returns a journal that keeps its copies in dir. It leaves alone what is in dir, or in an exempt folder.
// It fails on a system that cannot report what a program does to files.
func Open(dir string, exempt ...string) (*Journal, error) {
	j := &Journal{store: store{dir: dir}, before: map[string]*state{}, saved: map[string]*state{}}
	for _, folder := range append(exempt, dir) {
		if resolved, err := filepath.EvalSymlinks(folder); err == nil && folder != "" {
			j.exempt = append(j.exempt, resolved)
		}
	}
	var err error
	j.watcher, err = startWatcher(j)
	if err != nil {
		return nil, err
	}
	return j, nil
}

// Start starts a command. The journal follows it, and all the processes that it starts.
func (j *Journal) Start(cmd *exec.Cmd) error { return j.watcher.start(cmd) }

// willChange is called while the program waits to change the file at a path that has no links in it.
func (j *Journal) willChange(path string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.before[path] != nil || j.isExempt(path) {
		return
	}
	now, err := look(path)
	if err != nil {
		return // The program cannot reach the path either.
	}
	// Putting back a file that another process is writing, such as a shared log or a live database, would lose its data.
	if now.isRegular() && isOpenForWriting(path) {
		j.exempt = append(j.exempt, path)
		return
	}
	if earlier := j.saved[path]; earlier != nil && earlier.same(now) {
		j.before[path] = earlier
		return
	}
	if err := j.store.save(path, now); err != nil {
		j.noteLapse(err)
	} else if now.content != "" {
		j.store.discard(j.saved[path])
		j.saved[path] = now
	}
	j.before[path] = now
}

// willMove is called while the program waits to rename a file, or a folder with all that is in it.
func (j *Journal) willMove(from, to string) {
	_ = filepath.WalkDir(from, func(path string, _ fs.DirEntry, err error) error {
		if err == nil {
			j.willChange(path)
			j.willChange(to + strings.TrimPrefix(path, from))
		}
		return nil
	})
}

// missed is called when the program changes a file whose name cannot be learned.
func (j *Journal) missed(err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.noteLapse(err)
}

func (j *Journal) noteLapse(err error) {
	if j.lapse == nil {
		j.lapse = err
	}
}

// Lapse returns why some file could not be saved, and so is not put back. It is nil if all were.
func (j *Journal) Lapse() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.lapse
}

func (j *Journal) isExempt(path string) bool {
	return isKernelPath(path) || slices.ContainsFunc(j.exempt, func(folder string) bool { return under(folder, path) })
}

// isKernelPath reports whether a path names a device or a part of the kernel, and not a stored file.
func isKernelPath(path string) bool {
	return under("/proc", path) || under("/sys", path) || under("/dev", path) && !under("/dev/shm", path)
}

func under(folder, path string) bool {
	return path == folder || strings.HasPrefix(path, folder+string(filepath.Separator))
}

// An Effect is what a run did to one regular file.
type Effect struct {
	Path string
	// Existed and Exists say whether the file was there before the run, and after it.
	Existed, Exists bool
}

// Effects returns the regular files that differ from how they were before the current run, sorted by path.
func (j *Journal) Effects() []Effect {
	j.mu.Lock()
	defer j.mu.Unlock()
	var effects []Effect
	for _, path := range slices.Sorted(maps.Keys(j.before)) {
		before := j.before[path]
		now, err := look(path)
		if err == nil && !before.same(now) && (before.isRegular() || now.isRegular()) {
			effects = append(effects, Effect{Path: path, Existed: before.isRegular(), Exists: now.isRegular()})
		}
	}
	return effects
}

// Keep saves the files as the current run has left them, for Close to put back.
func (j *Journal) Keep() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.kept = map[string]*state{}
	for path, before := range j.before {
		now, err := look(path)
		if err == nil && before.same(now) {
			continue
		}
		if err == nil {
			err = j.store.save(path, now)
		}
		if err != nil {
			j.noteLapse(err)
			continue
		}
		j.kept[path] = now
	}
}

// Undo puts back the files that the current run changed. The program must have ended.
func (j *Journal) Undo() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	before := j.before
	j.before = map[string]*state{}
	return restore(before)
}

// Close leaves the files as the run that was chosen by Keep left them, or else as they were at first.
func (j *Journal) Close() error {
	err := j.Undo()
	j.watcher.close()
	return errors.Join(err, restore(j.kept))
}

// restore gives each path its state.
func restore(states map[string]*state) error {
	var errs []error
	paths := slices.Sorted(maps.Keys(states))
	// A folder must be emptied before it is removed, and made before it is filled.
	for _, path := range slices.Backward(paths) {
		errs = append(errs, states[path].clearWay(path))
	}
	for _, path := range paths {
		errs = append(errs, states[path].write(path))
	}
	for _, err := range errs {
		if err != nil && !errors.Is(err, os.ErrNotExist) {
			return fmt.Errorf("cannot put back a file that the program changed: %w", err)
		}
	}
	return nil
}
