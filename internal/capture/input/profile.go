package input

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/google/pprof/profile"

	"github.com/schedtax/schedtax/internal/capture"
	"github.com/schedtax/schedtax/internal/read/profiles"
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

var profileKinds = map[string]capture.Kind{
	"cpu":         capture.CPUProfile,
	"inuse_space": capture.HeapProfile, "inuse_objects": capture.HeapProfile,
	"goroutine": capture.GoroutineProfile, "goroutines": capture.GoroutineProfile, "goroutineleak": capture.GoroutineProfile,
}

// readProfile notes what a profile measures, and when it was taken.
func (p *part) readProfile() error {
	data, err := profileLimit.apply(p.window.Data)
	if err != nil {
		return err
	}
	raw, err := readFrom(data, io.ReadAll)
	if err != nil {
		return err
	}
	parsed, err := profile.ParseUncompressed(raw)
	if err == nil && len(parsed.SampleType) == 0 {
		err = errors.New("no sample types")
	}
	if err != nil {
		return fmt.Errorf("it starts like a profile but is cut short or corrupt (%w); copy it again, or take a new one", err)
	}
	if slices.ContainsFunc(parsed.Comments, func(c string) bool { return strings.HasPrefix(c, "schedtax: ") }) {
		return errors.New("it was written by --pprof, and its estimates would pass for samples; open it with go tool pprof, and keep captures with --save")
	}
	var types []string
	for _, t := range parsed.SampleType {
		if kind, ok := profileKinds[t.Type]; ok {
			p.window.Kind, p.taken, p.digest = kind, parsed.TimeNanos, sha256.Sum256(raw)
			return nil
		}
		types = append(types, t.Type)
	}
	return fmt.Errorf("it is a profile of %.80q, which says nothing of CPU; take a CPU profile from /debug/pprof/profile, "+
		"or with go test -cpuprofile", strings.Join(types, ", "))
}
