package experiment

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/schedtax/schedtax/internal/experiment/undo"
	"github.com/schedtax/schedtax/internal/gocmd"
)

// A fileGuard is the part of a Runner that protects the files which the program writes.
//
// With a journal, each run is undone before the next, and at the end the files are put
// back as the original's first run left them. Without one, the original runs once more.
type fileGuard struct {
	journal *undo.Journal
	// noJournal says why there is no journal. The files that the arguments name are then compared instead.
	noJournal error
	named     map[string]fs.FileInfo
	// original and took say how to make a complete run. original is nil until there has been one.
	original *Change
	took     time.Duration
	// disturbed is set once anything has run after that.
	disturbed bool
}

func (r *Runner) openJournal(exempt []string) {
	// Every go command on the machine counts its use in the same files.
	if config, err := os.UserConfigDir(); err == nil {
		exempt = append(exempt, filepath.Join(config, "go", "telemetry"))
	}
	r.journal, r.noJournal = undo.Open(r.temp, exempt...)
}

func (r *Runner) start(cmd *exec.Cmd) error {
	r.disturbed = true
	if r.journal == nil {
		return cmd.Start()
	}
	return r.journal.Start(cmd)
}

// Undo takes back what the last run did to files, where the system allows that.
func (r *Runner) Undo() error {
	if r.journal == nil {
		return nil
	}
	return r.journal.Undo()
}

// Keep says that the last run was a complete one of the original, and how long it took.
func (r *Runner) Keep(original Change, took time.Duration) {
	r.original = &original
	r.took = took
	r.disturbed = false
	if r.journal != nil {
		r.journal.Keep()
	}
}

// Unprotected returns why some of the program's files cannot be put back after a run, or nil if all can.
func (r *Runner) Unprotected() error {
	if r.journal == nil {
		return r.noJournal
	}
	return r.journal.Lapse()
}

// Close leaves the files that the program writes as a complete run of the original leaves them.
// If it has to run the original for that, it calls notify first, and no interrupt stops it.
func (r *Runner) Close(notify func(string)) error {
	var runErr error
	if r.Unprotected() != nil && r.original != nil && r.disturbed {
		notify("running the original once more, to leave its files as they should be")
		_, runErr = r.Run(context.Background(), *r.original, 10*r.took+time.Minute)
		if runErr == nil {
			r.Keep(*r.original, r.took)
		}
	}
	if r.journal != nil {
		if err := r.journal.Close(); err != nil {
			return fmt.Errorf("%w; the copies of its files are in %s", err, r.temp)
		}
	}
	os.RemoveAll(r.temp)
	if runErr != nil {
		return fmt.Errorf("the last run of the original failed, so check the files that it writes: %w", runErr)
	}
	return nil
}

// Effects returns the regular files that the last run created, changed or deleted.
func (r *Runner) Effects() []undo.Effect {
	if r.journal != nil {
		return r.journal.Effects()
	}
	var effects []undo.Effect
	for _, path := range slices.Sorted(maps.Keys(r.named)) {
		before := r.named[path]
		now := statRegular(path)
		unchanged := before == nil && now == nil || before != nil && now != nil && now.ModTime().Equal(before.ModTime())
		if !unchanged {
			effects = append(effects, undo.Effect{Path: path, Existed: before != nil, Exists: now != nil})
		}
	}
	return effects
}

// noteNamedFiles looks at each argument as if it were a path, where there is no journal to tell.
func (r *Runner) noteNamedFiles() {
	if r.journal != nil {
		return
	}
	r.named = map[string]fs.FileInfo{}
	for _, arg := range r.Args {
		if _, value, ok := strings.Cut(arg, "="); ok && strings.HasPrefix(arg, "-") {
			arg = value
		}
		if !filepath.IsAbs(arg) {
			arg = gocmd.Absolute(filepath.Join(r.Dir, arg))
		}
		r.named[arg] = statRegular(arg)
	}
}

// statRegular returns nil unless path is a regular file.
func statRegular(path string) fs.FileInfo {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	return info
}
