package input

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/google/pprof/profile"

	"github.com/schedtax/schedtax/internal/capture"
	"github.com/schedtax/schedtax/internal/profiles"
)

// looksLikeProfile reports whether head could begin an unpacked profile.proto,
// which has no magic number: its fields are numbered 1 to 15, and each is a
// number or has a length.
func looksLikeProfile(head []byte) bool {
	const lastField, numberWire, lengthWire = 15, 0, 2
	for len(head) > 0 {
		field, wire := head[0]>>3, head[0]&7
		value, size := binary.Uvarint(head[1:])
		switch {
		case field < 1 || field > lastField || wire != numberWire && wire != lengthWire || size < 0:
			return false
		case size == 0 || wire == lengthWire && value > uint64(len(head)-1-size):
			return true // the field runs past the head
		case wire == lengthWire:
			size += int(value)
		}
		head = head[1+size:]
	}
	return true
}

// fromText gives a profile in text form its binary one, so that nothing later tells them apart.
func fromText(text capture.Data) (data capture.Data, head []byte, err error) {
	if text, err = profileLimit.apply(text); err != nil {
		return data, nil, err
	}
	converted, err := readFrom(text, profiles.FromText)
	if err != nil {
		return data, nil, err
	}
	data = capture.BytesData(converted)
	head, err = readHead(data)
	return data, head, err
}

// profileKind returns what a profile measures, and when it was taken.
func profileKind(data capture.Data) (kind capture.Kind, taken int64, err error) {
	if data, err = profileLimit.apply(data); err != nil {
		return "", 0, err
	}
	raw, err := readFrom(data, io.ReadAll)
	if err != nil {
		return "", 0, err
	}
	p, err := profile.ParseUncompressed(raw)
	if err == nil && len(p.SampleType) == 0 {
		err = errors.New("no sample types")
	}
	if err != nil {
		return "", 0, fmt.Errorf("it starts like a profile but is cut short or corrupt (%w); copy it again, or take a new one", err)
	}
	var types []string
	for _, t := range p.SampleType {
		switch t.Type {
		case "cpu":
			return capture.CPUProfile, p.TimeNanos, nil
		case "inuse_space", "inuse_objects":
			return capture.HeapProfile, p.TimeNanos, nil
		case "goroutine", "goroutines", "goroutineleak":
			return capture.GoroutineProfile, p.TimeNanos, nil
		}
		types = append(types, t.Type)
	}
	return "", 0, fmt.Errorf("it is a profile of %.80q, which says nothing of CPU; take a CPU profile from /debug/pprof/profile, "+
		"or with go test -cpuprofile", strings.Join(types, ", "))
}
