package profiles

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"slices"

	"github.com/google/pprof/profile"

	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/format/plain"
)

// The pprof library takes up to 40 times a profile's size in memory, and 200
// bytes for each entry: a sample, label, location, line, function or string.
const (
	maxBytes   = 32 << 20
	maxEntries = 2_000_000
)

// ErrTooLarge is the error for a profile past the limits.
var ErrTooLarge = errors.New("it is over 32 MiB unpacked or 2 million entries, which is the limit for a profile; " +
	"profile for a shorter time, or give a few of the profiles that it was merged from")

// Entries counts the fields of what could be the start of an unpacked
// profile.proto, or returns zero. The format has no magic number: its fields are
// numbered 1 to 15, and each is a number or has a length.
func Entries(data []byte) int { return entries(data, true) }

func entries(data []byte, top bool) (count int) {
	const sampleField, locationField, lastField, numberWire, lengthWire = 2, 4, 15, 0, 2
	for ; len(data) > 0; count++ {
		field, wire := data[0]>>3, data[0]&7
		value, size := binary.Uvarint(data[1:])
		switch {
		case field < 1 || field > lastField || wire != numberWire && wire != lengthWire || size < 0:
			if top {
				return 0
			}
			return count + len(data) // the library may read on
		case size == 0 || wire == lengthWire && value > uint64(len(data)-1-size):
			return count + 1 // the field runs past the end
		case wire == lengthWire:
			if top && (field == sampleField || field == locationField) {
				count += entries(data[1+size:][:value], false)
			}
			size += int(value)
		case !top:
			count-- // a number inside an entry takes little memory
		}
		data = data[1+size:]
	}
	return count
}

// Parse reads a profile.proto, gzipped or not, within the limits. It returns the unpacked bytes too.
func Parse(r io.Reader) (p *profile.Profile, raw []byte, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
		if err != nil && !errors.Is(err, ErrTooLarge) {
			err = fmt.Errorf("the profile is cut short or corrupt (%w); copy it again, or take a new one", err)
		}
	}()
	if r, err = plain.Gunzip(r); err != nil {
		return nil, nil, err
	}
	if raw, err = io.ReadAll(plain.Limit(r, maxBytes, ErrTooLarge)); err != nil {
		return nil, nil, err
	}
	if count := Entries(raw); count > maxEntries {
		return nil, nil, ErrTooLarge
	} else if count == 0 {
		return nil, nil, errors.New("a field is not a profile's")
	}
	if p, err = profile.ParseUncompressed(raw); err != nil {
		return nil, nil, err
	} else if len(p.SampleType) == 0 {
		return nil, nil, errors.New("no sample types")
	}
	return p, raw, p.CheckValid()
}

// maxFrames bounds one profile, and maxHeld the distinct stacks that one Reader holds, at 40 bytes a
// frame. The rules go through every stack for each line, so a stack counts for at least leastFrames.
const maxFrames, maxHeld, leastFrames = 4_000_000, 8_000_000, 40

// A Reader reads the profiles of one report, within one limit on memory. The zero value is ready.
type Reader struct {
	frames int
	// stacks lets replicas share their stacks, by hash.
	stacks map[uint64]callstack.Stack
	// Binary is the main program of the latest profile, if it names one.
	Binary profile.Mapping
}

func (r *Reader) parse(in io.Reader) (*profile.Profile, error) {
	p, _, err := Parse(in)
	if err != nil {
		return nil, err
	}
	if len(p.Location) > 0 && !slices.ContainsFunc(p.Function, func(f *profile.Function) bool { return f.Name != "" }) {
		return nil, errors.New("the profile has addresses but no symbols; add them with 'go tool pprof -proto BINARY PROFILE > named.pprof'")
	}
	frames := 0
	for _, s := range p.Sample {
		depth := 0
		for _, location := range s.Location {
			depth += len(location.Line)
		}
		frames += max(depth, leastFrames)
	}
	if frames > maxFrames {
		return nil, fmt.Errorf("it has over %d million stack frames or %d stacks, which is the limit for a profile; take a shorter one", maxFrames/1_000_000, maxFrames/leastFrames)
	} else if r.frames+frames > maxHeld {
		return nil, fmt.Errorf("it brings the profiles to over %d million stack frames, which is the limit for one report; give fewer or shorter ones", maxHeld/1_000_000)
	}
	for _, f := range p.Function {
		f.Name = callstack.Canonical(f.Name)
	}
	r.frames += 2 * len(p.Sample) // a sample itself takes as much as two frames
	r.Binary = (profile.Mapping{})
	if len(p.Mapping) > 0 {
		r.Binary = *p.Mapping[0]
	}
	return p, nil
}

var seed = maphash.MakeSeed()

// stackOf walks every line of every location, since a build may inline even the scheduler.
func (r *Reader) stackOf(s *profile.Sample) callstack.Stack {
	var hash maphash.Hash
	hash.SetSeed(seed)
	stack := make(callstack.Stack, 0, 64)
	for _, location := range s.Location {
		for _, line := range location.Line {
			if f := line.Function; f != nil {
				stack = append(stack, callstack.Frame{Func: f.Name, File: f.Filename, Line: int(line.Line)})
				maphash.WriteComparable(&hash, stack[len(stack)-1])
			}
		}
	}
	if r.stacks == nil {
		r.stacks = map[uint64]callstack.Stack{}
	}
	if _, known := r.stacks[hash.Sum64()]; !known {
		r.stacks[hash.Sum64()] = slices.Clip(slices.Clone(stack))
		r.frames = r.frames + max(len(stack), leastFrames)
	}
	return r.stacks[hash.Sum64()]
}
