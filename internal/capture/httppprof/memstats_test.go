package httppprof

import (
	"bytes"
	"runtime"
	"runtime/pprof"
	"testing"
)

func TestTheCountersAreReadFromARealHeapProfile(t *testing.T) {
	runtime.GC()
	var text bytes.Buffer
	if err := pprof.Lookup("heap").WriteTo(&text, 1); err != nil {
		t.Fatal(err)
	}
	usage := parseMemStats(bytes.NewReader(text.Bytes()))
	if usage == nil || usage.GCCycles == 0 || usage.AllocatedBytes == 0 || usage.HeapGoalBytes == 0 {
		t.Errorf("got %+v", usage)
	}
	cut, _, _ := bytes.Cut(text.Bytes(), []byte("\n# NumForcedGC"))
	if usage := parseMemStats(bytes.NewReader(cut)); usage != nil {
		t.Errorf("a text that was cut gave %+v", usage)
	}
}
