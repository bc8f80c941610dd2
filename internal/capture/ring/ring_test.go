package ring

import (
	"bytes"
	"encoding/binary"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

func create(t *testing.T, size int) *Ring {
	r, err := Create(filepath.Join(t.TempDir(), "ring"), Config{Bytes: size})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { r.Close() })
	return r
}

// reserve fills in a record as the probe does. It returns the function that commits it, or nil if the ring is full.
func reserve(r *Ring, record []byte) (commit func()) {
	size := r.header[sizeWord]
	words := uint64(len(record)+wordBytes-1) / wordBytes
	for {
		head := atomic.LoadUint64(&r.header[headWord])
		if head+1+words > atomic.LoadUint64(&r.header[tailWord])+size {
			atomic.AddUint64(&r.header[lostWord], 1)
			return nil
		}
		if !atomic.CompareAndSwapUint64(&r.header[headWord], head, head+1+words) {
			continue
		}
		for i := range words {
			var word [wordBytes]byte
			copy(word[:], record[wordBytes*i:])
			r.data[(head+1+i)%size] = binary.NativeEndian.Uint64(word[:])
		}
		return func() { atomic.StoreUint64(&r.data[head%size], uint64(len(record))<<8|1) }
	}
}

func drained(r *Ring) string {
	var records []string
	r.Drain(func(_ byte, record []byte) { records = append(records, string(record)) })
	return strings.Join(records, " ")
}

func TestRecordsOfEveryLengthSurviveTheEndOfTheRing(t *testing.T) {
	r := create(t, 256)
	for length := range 200 {
		want := strings.Repeat("x", length)
		reserve(r, []byte(want))()
		if got := drained(r); got != want {
			t.Fatalf("a record of %d bytes came back as %q", length, got)
		}
	}
	if r.Touched() != 256 {
		t.Errorf("%d bytes were touched", r.Touched())
	}
}

func TestAnUncommittedRecordHoldsBackLaterOnes(t *testing.T) {
	r := create(t, 256)
	commit := reserve(r, []byte("first"))
	reserve(r, []byte("second"))()
	if got := drained(r); got != "" {
		t.Errorf("read %q too early", got)
	}
	commit()
	if got := drained(r); got != "first second" {
		t.Errorf("read %q", got)
	}
}

func TestEveryRecordOfManyWritersIsReadOrCountedAsLost(t *testing.T) {
	const writers, each = 256, 200
	r := create(t, 64<<10)
	var running sync.WaitGroup
	for writer := range writers {
		running.Go(func() {
			for i := range each {
				if commit := reserve(r, bytes.Repeat([]byte{byte(writer)}, 1+i)); commit != nil {
					commit()
				}
				runtime.Gosched()
			}
		})
	}
	var done atomic.Bool
	go func() {
		running.Wait()
		done.Store(true)
	}()
	var read int64
	for last := false; !last; runtime.Gosched() {
		last = done.Load()
		r.Drain(func(_ byte, record []byte) {
			read++
			if bytes.Count(record, record[:1]) != len(record) {
				t.Errorf("two writers' bytes are mixed: %v", record)
			}
		})
	}
	if read == 0 || read+r.Lost() != writers*each {
		t.Errorf("%d records were read and %d lost, of %d", read, r.Lost(), writers*each)
	}
}

func TestADamagedLengthEndsTheReading(t *testing.T) {
	r := create(t, 256)
	r.data[0] = 1<<40 | 1
	r.Drain(func(byte, []byte) { t.Error("a record longer than the ring was read") })
}

func TestASettingThatDoesNotFitIsRefused(t *testing.T) {
	config := Config{Bytes: 256, Setting: strings.Repeat("x", 1<<20)}
	if _, err := Create(filepath.Join(t.TempDir(), "ring"), config); err == nil {
		t.Error("it was accepted")
	}
}
