package store

import (
	"bytes"
	"os"
	"time"

	"github.com/schedtax/schedtax/internal/capture"
	"github.com/schedtax/schedtax/internal/evidence"
)

// Evidence is what was seen of a program in a stretch of time. The segments' times count from Program.Started.
type Evidence struct {
	Program  capture.Program
	Segments evidence.Segments
}

// End returns when the stretch ended.
func (e *Evidence) End() time.Time { return e.Program.Started.Add(e.Program.Wall) }

// Append takes over the segments of a later stretch, and the latest facts about the program.
func (e *Evidence) Append(later Evidence) {
	if len(e.Segments) == 0 && e.Program.Started.IsZero() {
		*e = later
		return
	}
	started := e.Program.Started
	for _, s := range later.Segments {
		e.Segments = append(e.Segments, s.Shifted(later.Program.Started.Sub(started)))
	}
	e.Program = later.Program
	e.Program.Started = started
	e.Program.Wall = later.End().Sub(started)
}

// describe returns what the name of the evidence's file says.
func (e *Evidence) describe() Piece {
	p := Piece{Start: e.Program.Started, End: e.End(), Cores: e.Segments.CPUsInUse()}
	for _, s := range e.Segments {
		for _, t := range s.Timelines {
			for _, h := range t.Holdups {
				if h.Root != nil && h.Kind != evidence.OnOther {
					p.Delay = max(p.Delay, h.Length())
				}
			}
		}
	}
	p, _ = parsePiece(p.name()) // as it will be read
	return p
}

func (e *Evidence) encode() ([]byte, error) {
	window, err := capture.WindowOf("the recording", e.Segments)
	if err != nil {
		return nil, err
	}
	var content bytes.Buffer
	err = capture.Write(&content, &capture.Capture{Program: e.Program, Windows: []capture.Window{window}})
	return content.Bytes(), err
}

func readPiece(name string) (Evidence, error) {
	content, err := os.ReadFile(name)
	if err != nil {
		return Evidence{}, err
	}
	c, err := capture.Read(bytes.NewReader(content), int64(len(content)))
	if err != nil {
		return Evidence{}, err
	}
	e := Evidence{Program: c.Program}
	for _, window := range c.Windows {
		in, err := window.Data.Open()
		if err != nil {
			return Evidence{}, err
		}
		segments, err := evidence.Read(in)
		in.Close()
		if err != nil {
			return Evidence{}, err
		}
		e.Segments = append(e.Segments, segments...)
	}
	return e, nil
}
