package evidence

import (
	"encoding/binary"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/schedtax/schedtax/internal/callstack"
)

// FormatVersion is the version of the form in which Write stores segments.
//
// They are stored with encoding/gob, which goes by the names of fields. So the
// fields of this package's types may be added to, but never renamed or given
// another meaning without a new version.
const FormatVersion = 1

// maxStoredSize is several times the largest history that schedtax makes.
const maxStoredSize = 512 << 20

// A stored is some segments, with each frame and each site written once.
type stored struct {
	Version  int
	Frames   []callstack.Frame
	Sites    []storedSite
	Segments []*Segment
}

// A storedSite indexes Frames. Sites are numbered from one, and For is zero or the number of an earlier site.
type storedSite struct {
	Frames []int
	For    int
}

// GobEncode writes the number that stands in for a site. It is only for Write.
func (s *Site) GobEncode() ([]byte, error) { return binary.AppendUvarint(nil, uint64(s.number)), nil }

// GobDecode reads the number that stands in for a site. It is only for Read.
func (s *Site) GobDecode(data []byte) error {
	number, _ := binary.Uvarint(data)
	s.number = int(number)
	return nil
}

// Write stores segments.
func Write(out io.Writer, segments Segments) error {
	w := writer{frames: map[callstack.Frame]int{}, standIns: map[*Site]*Site{}}
	w.Version = FormatVersion
	for _, s := range segments {
		s = s.clone()
		s.EachSite(func(site **Site) { *site = w.standIn(*site) })
		w.Segments = append(w.Segments, s)
	}
	return gob.NewEncoder(out).Encode(w.stored)
}

type writer struct {
	stored
	frames   map[callstack.Frame]int
	standIns map[*Site]*Site
}

// standIn returns a site that holds only the number under which the given one is stored.
func (w *writer) standIn(site *Site) *Site {
	if known := w.standIns[site]; known != nil {
		return known
	}
	var row storedSite
	if site.For != nil {
		row.For = w.standIn(site.For).number
	}
	for _, frame := range site.Stack {
		index, known := w.frames[frame]
		if !known {
			index = len(w.Frames)
			w.frames[frame] = index
			w.Frames = append(w.Frames, frame)
		}
		row.Frames = append(row.Frames, index)
	}
	w.Sites = append(w.Sites, row)
	w.standIns[site] = &Site{number: len(w.Sites)}
	return w.standIns[site]
}

var errBadReference = errors.New("the evidence is corrupt, since it refers to a call stack that it lacks; capture it again")

// Read loads what Write stored.
func Read(in io.Reader) (Segments, error) {
	var file stored
	err := gob.NewDecoder(io.LimitReader(in, maxStoredSize)).Decode(&file)
	if file.Version > FormatVersion {
		return nil, fmt.Errorf("the evidence has format %d and this schedtax reads up to %d; install a newer schedtax",
			file.Version, FormatVersion)
	}
	if err != nil {
		return nil, fmt.Errorf("the evidence is corrupt or cut short (%w); capture it again", err)
	}
	sites, err := file.sites()
	if err != nil {
		return nil, err
	}
	for _, s := range file.Segments {
		s.EachSite(func(site **Site) {
			if number := (*site).number; number < 1 || number >= len(sites) {
				err = errBadReference
			} else {
				*site = sites[number]
			}
		})
		if slices.ContainsFunc(s.Samples, func(sample Sample) bool { return sample.Site == nil }) {
			err = errBadReference
		}
	}
	if err != nil {
		return nil, err
	}
	return file.Segments, nil
}

// sites returns the stored sites by their numbers.
func (file *stored) sites() ([]*Site, error) {
	sites := []*Site{nil}
	for _, row := range file.Sites {
		if row.For < 0 || row.For >= len(sites) || len(row.Frames) == 0 {
			return nil, errBadReference
		}
		var stack callstack.Stack
		for _, index := range row.Frames {
			if index < 0 || index >= len(file.Frames) {
				return nil, errBadReference
			}
			stack = append(stack, file.Frames[index])
		}
		sites = append(sites, NewSite(stack, sites[row.For]))
	}
	return sites, nil
}

// clone returns a copy whose references to sites can be changed.
func (s *Segment) clone() *Segment {
	c := *s
	c.Samples = slices.Clone(s.Samples)
	c.Flows = slices.Clone(s.Flows)
	c.Uses = slices.Clone(s.Uses)
	c.Lives = slices.Clone(s.Lives)
	c.Stops = slices.Clone(s.Stops)
	c.Timelines = slices.Clone(s.Timelines)
	for i := range c.Timelines {
		t := &c.Timelines[i]
		t.Wakes = slices.Clone(t.Wakes)
		t.Holdups = slices.Clone(t.Holdups)
		t.Turns = slices.Clone(t.Turns)
		t.Pauses = slices.Clone(t.Pauses)
	}
	if s.Schedule != nil {
		c.Schedule = new(*s.Schedule)
		c.Schedule.Partial = slices.Clone(s.Schedule.Partial)
		c.Schedule.Families = slices.Clone(s.Schedule.Families)
	}
	if s.Census != nil {
		c.Census = &Census{At: s.Census.At, Groups: slices.Clone(s.Census.Groups)}
	}
	if s.Heap != nil {
		c.Heap = &Heap{slices.Clone(s.Heap.Allocations)}
	}
	return &c
}
