// Package redact removes from a capture what its file must not hold. People
// share captures, and a log or a profile's labels may hold passwords and personal data.
package redact

import (
	"bytes"
	"fmt"
	"io"
	"slices"

	"github.com/schedtax/schedtax/internal/capture"
	"github.com/schedtax/schedtax/internal/format/profiles"
	"github.com/schedtax/schedtax/internal/format/schedtrace"
)

// Capture returns a copy of c that holds only what a report is made from.
// A window that cannot be read is left out, since there is no telling what it holds.
func Capture(c *capture.Capture) *capture.Capture {
	clean := *c
	clean.Windows = nil
	clean.Warnings = slices.Clone(c.Warnings)
	for _, w := range c.Windows {
		var err error
		switch w.Kind {
		case capture.CPUProfile, capture.HeapProfile, capture.GoroutineProfile, capture.Creators:
			w.Data, err = rewrite(w.Data, profiles.CopyWithoutLabels)
		case capture.SchedTrace:
			w.Data, err = rewrite(w.Data, schedtrace.CopyRecords)
		}
		if err != nil {
			clean.Warnings = append(clean.Warnings, fmt.Sprintf("%s was not saved: %v", w.Name, err))
			continue
		}
		clean.Windows = append(clean.Windows, w)
	}
	return &clean
}

func rewrite(data capture.Data, filter func(io.Writer, io.Reader) error) (capture.Data, error) {
	in, err := data.Open()
	if err != nil {
		return capture.Data{}, err
	}
	defer in.Close()
	var out bytes.Buffer
	err = filter(&out, in)
	return capture.BytesData(out.Bytes()), err
}
