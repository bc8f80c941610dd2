package probe

import (
	"encoding/binary"
	"testing"
	"time"

	"github.com/schedtax/schedtax/internal/capture"
)

func TestASampleCostsInProportionToItsWeight(t *testing.T) {
	var d Decoder
	for i, weight := range []uint64{1, 16, 1, 2} {
		record := binary.NativeEndian.AppendUint64(nil, uint64(i+1))
		d.Add(sampleRecord, binary.NativeEndian.AppendUint64(record, weight))
	}
	turns := d.Finish(time.Second, &capture.Usage{User: 20 * time.Millisecond}, 0)[0].Timelines[0].Turns
	for i, want := range []time.Duration{1, 16, 1, 2} {
		if got := turns[i].Length(); got != want*time.Millisecond {
			t.Errorf("sample %d costs %s, want %d ms", i, got, want)
		}
	}
}
