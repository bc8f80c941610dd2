package httppprof

import (
	"github.com/schedtax/schedtax/internal/capture"
	"github.com/schedtax/schedtax/internal/format/exectrace"
	"github.com/schedtax/schedtax/internal/format/profiles"
)

// inspect checks that a window is whole, and returns it if it is a CPU profile. A proxy can
// end a cut stream as if it were whole, and one bad window must not spoil the report.
func inspect(w capture.Window) (cpu *profiles.CPU, err error) {
	in, err := w.Data.Open()
	if err != nil {
		return nil, err
	}
	defer in.Close()
	var r profiles.Reader
	switch w.Kind {
	case capture.CPUProfile:
		cpu, err = r.ReadCPU(in)
	case capture.Trace:
		err = exectrace.Check(in)
	default:
		_, _, err = r.ReadGoroutines(in) // any profile has a first column
	}
	return cpu, err
}
