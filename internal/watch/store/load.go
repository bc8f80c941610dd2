package store

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"path/filepath"
	"slices"
	"time"

	"github.com/schedtax/schedtax/internal/capture"
	"github.com/schedtax/schedtax/internal/evidence"
	"github.com/schedtax/schedtax/internal/units"
)

// A Stretch is the evidence about one version of one program that a query selected.
type Stretch struct {
	Evidence
	// Target describes the latest of its processes.
	Target   Target
	Warnings []string
}

// errMoved means that a piece was merged or deleted after it was listed.
var errMoved = errors.New("the store is changing too fast to be read; try again")

// Load reads a stretch of evidence. open lists the store, and is called again if the watcher changes it meanwhile.
// If the query leaves a choice of programs or versions, Load takes the one that used the most CPU, and says so.
func Load(open func() (*Index, error), q Query) (*Stretch, error) {
	const attempts = 5
	for range attempts {
		index, err := open()
		if err != nil {
			return nil, err
		}
		stretch, err := index.load(q)
		if !errors.Is(err, errMoved) {
			return stretch, err
		}
	}
	return nil, errMoved
}

// ErrNothing marks the error for a query that selects no evidence.
var ErrNothing = errors.New("nothing to report")

func (index *Index) load(q Query) (*Stretch, error) {
	chosen := index.Select(q)
	if len(chosen) == 0 {
		return nil, fmt.Errorf("%w: %w", ErrNothing, index.ExplainNothing(q))
	}
	l := &loader{dir: index.Dir, query: q}
	chosen, others := busiest(chosen, q, programOf)
	if len(others) > 0 {
		l.warn("this is %s, which used the most CPU in that stretch; for another (%s), use --target",
			chosen[0].Program, listOf(others, programOf))
	}
	// Two versions do not share their line numbers.
	chosen, others = busiest(chosen, q, versionOf)
	if len(others) > 0 {
		l.warn("this is version %s, which used the most CPU in that stretch; for another (%s), use --version",
			versionOf(chosen[0]), listOf(others, versionOf))
	}
	l.Target = chosen[len(chosen)-1].Target
	l.epoch, _ = extent(chosen)
	lanes := inLanes(chosen)
	for _, lane := range lanes {
		replica := ""
		if len(lanes) > 1 {
			replica = lane[len(lane)-1].Where()
		}
		if err := l.addLane(lane, replica); err != nil {
			return nil, err
		}
	}
	return l.finish(len(chosen))
}

// inLanes groups the processes that followed one another, which are one replica that was restarted.
func inLanes(list []Series) (lanes [][]Series) {
	for _, s := range list {
		i := slices.IndexFunc(lanes, func(lane []Series) bool {
			_, last := extent(lane)
			return !last.After(s.Pieces[0].Start)
		})
		if i < 0 {
			i = len(lanes)
			lanes = append(lanes, nil)
		}
		lanes[i] = append(lanes[i], s)
	}
	return lanes
}

type loader struct {
	Stretch
	dir   string
	query Query
	// epoch is what the segments' times count from, until all have been read.
	epoch   time.Time
	damaged []string
}

func (l *loader) warn(format string, args ...any) {
	l.Warnings = append(l.Warnings, fmt.Sprintf(format, args...))
}

// addLane reads one replica's pieces, and merges them as it goes, so that memory stays bounded.
func (l *loader) addLane(lane []Series, replica string) error {
	// This many parts can still say when in the stretch a cost arose.
	const parts = 20
	var covered time.Duration
	for _, s := range lane {
		for _, p := range s.between(l.query.Since, l.query.Until) {
			covered += p.Length()
		}
	}
	var done, nearby evidence.Segments
	for _, s := range lane {
		for _, p := range s.between(l.query.Since, l.query.Until) {
			segments, err := l.read(s, p)
			if err != nil {
				return err
			}
			for _, segment := range segments {
				segment.Replica = replica
			}
			inside := l.inside(segments)
			if len(done)+len(inside) == 0 {
				nearby = segments
			}
			done = addPart(done, inside, covered/parts)
		}
	}
	// A stretch that is shorter than the evidence around it gets that evidence. The report says what it covers.
	if len(done) == 0 && replica == "" {
		done = nearby
	}
	l.Segments = append(l.Segments, done...)
	return nil
}

// addPart appends one piece's segments. It merges them into the last part while that is shorter than a length.
func addPart(parts, segments evidence.Segments, length time.Duration) evidence.Segments {
	last := len(parts) - 1
	switch {
	case len(segments) == 0:
		return parts
	case segments.Span().Length() > length:
		return append(parts, segments...)
	case last >= 0 && parts[last].Length() < length:
		parts[last] = evidence.Merge(slices.Concat(parts[last:], segments)...)
		return parts
	}
	return append(parts, evidence.Merge(segments...))
}

func (l *loader) read(s Series, p Piece) (evidence.Segments, error) {
	name := filepath.Join(l.dir, s.ID, p.name())
	e, err := readPiece(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, errMoved
	case errors.Is(err, fs.ErrPermission):
		return nil, err
	case err != nil:
		l.damaged = append(l.damaged, name)
		return nil, nil
	}
	l.Program = e.Program
	for _, segment := range e.Segments {
		segment.Shift(e.Program.Started.Sub(l.epoch))
	}
	return e.Segments, nil
}

func (l *loader) inside(segments evidence.Segments) evidence.Segments {
	until := time.Duration(math.MaxInt64)
	if !l.query.Until.IsZero() {
		until = l.query.Until.Sub(l.epoch)
	}
	return segments.Between(l.query.Since.Sub(l.epoch), until)
}

func (l *loader) finish(processes int) (*Stretch, error) {
	if len(l.damaged) > 0 {
		l.warn("this leaves out %s of the store that could not be read, such as %s",
			units.Plural(len(l.damaged), "file"), l.damaged[0])
	}
	if l.Program.Started.IsZero() {
		return nil, fmt.Errorf("%s is damaged, and nothing else in that stretch could be read; choose a longer stretch", l.damaged[0])
	}
	span := l.Segments.Span()
	for _, s := range l.Segments {
		s.Shift(-span.Began)
	}
	l.Program.Started = l.epoch.Add(span.Began)
	l.Program.Wall = span.Length()
	if processes > 1 {
		l.Program.PID = 0
	}
	l.Segments.Sort()
	return &l.Stretch, nil
}

// Capture returns the stretch as a capture, which can be reported on and saved like any other.
func (s *Stretch) Capture() (*capture.Capture, error) {
	c := &capture.Capture{Program: s.Program, Warnings: s.Warnings}
	var replicas []string
	for _, segment := range s.Segments {
		replicas = append(replicas, segment.Replica)
	}
	for _, replica := range slices.Compact(replicas) {
		window, err := capture.WindowOf("the store", s.Segments.Of(replica))
		if err != nil {
			return nil, err
		}
		window.Replica = replica
		c.Windows = append(c.Windows, window)
	}
	return c, nil
}
