package traceevent

import (
	"bytes"
	"errors"
	"io"
	"path/filepath"
	"testing"
	"testing/iotest"
	"time"

	"github.com/schedtax/schedtax/internal/read/exectrace/tracetest"
)

func countTransitions(in io.Reader) (count int, err error) {
	err = Read(in, func(e *Event) error {
		if e.Kind == Transition {
			count++
		}
		return nil
	})
	return count, err
}

func TestACutGivesWholeGenerationsOrNothing(t *testing.T) {
	whole := tracetest.Record(t, 2, func() { time.Sleep(1200 * time.Millisecond) })
	all, err := countTransitions(bytes.NewReader(whole))
	if err != nil {
		t.Fatal(err)
	}
	generations := -1
	_ = Read(bytes.NewReader(whole), func(e *Event) error {
		if e.Kind == Boundary {
			generations++
		}
		return nil
	})
	counts, unnoticed := map[int]bool{}, 0
	for size := headerSize; size < len(whole); size++ {
		count, err := countTransitions(bytes.NewReader(whole[:size]))
		if counts[count] = true; err == nil {
			unnoticed++
		}
	}
	// A cut just between generations leaves a whole trace.
	if counts[all] || len(counts) != generations || unnoticed != generations {
		t.Errorf("cuts of %d generations and %d transitions gave %v, and %d gave no error", generations, all, counts, unnoticed)
	}
}

func TestAFailingSourceGivesItsOwnError(t *testing.T) {
	whole, failure := tracetest.Record(t, 2, everything), errors.New("past the limit")
	for _, size := range []int{3, headerSize, headerSize + 3, len(whole) / 2, len(whole)} {
		if _, err := countTransitions(io.MultiReader(bytes.NewReader(whole[:size]), iotest.ErrReader(failure))); !errors.Is(err, failure) {
			t.Errorf("after %d bytes: %v", size, err)
		}
	}
}

func TestWithNoTemporaryFolderATraceIsHeldInMemory(t *testing.T) {
	whole, missing := tracetest.Record(t, 2, everything), filepath.Join(t.TempDir(), "missing")
	t.Setenv("TMPDIR", missing)
	t.Setenv("TMP", missing)
	agreesWithLibrary(t, whole)
}
