package httppprof

import (
	"io"
	"time"

	"github.com/schedtax/schedtax/internal/capture"
	"github.com/schedtax/schedtax/internal/read/exectrace"
	"github.com/schedtax/schedtax/internal/read/profiles"
)

// inspect checks that a window is whole, and returns the CPU time in it. A proxy can
// end a cut stream as if it were whole, and one bad window must not spoil the report.
func inspect(w capture.Window) (cpu time.Duration, err error) {
	in, err := w.Data.Open()
	if err != nil {
		return 0, err
	}
	defer in.Close()
	switch w.Kind {
	case capture.CPUProfile:
		return cpuTime(in)
	case capture.Trace:
		err = exectrace.Check(in)
	case capture.HeapProfile:
		_, err = new(profiles.Reader).ReadHeap(in)
	default:
		_, _, err = new(profiles.Reader).ReadGoroutines(in)
	}
	return 0, err
}

func cpuTime(in io.Reader) (time.Duration, error) {
	profile, err := new(profiles.Reader).ReadCPU(in)
	if err != nil {
		return 0, err
	}
	return profile.Total(), nil
}
