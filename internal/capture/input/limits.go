package input

import (
	"fmt"
	"io"

	"github.com/schedtax/schedtax/internal/capture"
)

// A limit is the largest size of one kind of content, unpacked.
type limit struct {
	bytes  int64
	what   string
	remedy string
}

var (
	traceLimit = limit{16 << 30, "an execution trace", "trace for a shorter time; a few seconds are enough"}
	// These cannot be streamed, and take about 14 times their size in memory.
	oldTraceLimit = limit{512 << 20, "a trace from Go 1.21 or older", "trace for a shorter time, or build with Go 1.22 or later"}
	profileLimit  = limit{256 << 20, "a profile", "give the profiles that it was merged from instead"}
	logLimit      = limit{2 << 30, "a log", "keep only the scheduler's lines: grep -a SCHED FILE | schedtax report -"}
	captureLimit  = limit{16 << 30, "a capture", "capture for a shorter time"}
)

const (
	// logSearchBytes is how far into a log its first record may be.
	logSearchBytes   = 256 << 20
	maxFolderEntries = 10_000
)

func limitFor(kind capture.Kind, head []byte) limit {
	switch {
	case kind == capture.SchedTrace:
		return logLimit
	case kind != capture.Trace:
		return profileLimit
	case isOldTrace(head):
		return oldTraceLimit
	}
	return traceLimit
}

func (l limit) exceeded() error {
	size := fmt.Sprintf("%d MiB", l.bytes>>20)
	if l.bytes >= 1<<30 {
		size = fmt.Sprintf("%d GiB", l.bytes>>30)
	}
	return fmt.Errorf("it is over %s unpacked, which is the limit for %s; %s", size, l.what, l.remedy)
}

// apply refuses data at once if its size is known, and else when reading passes the limit.
func (l limit) apply(data capture.Data) (capture.Data, error) {
	if data.Size > l.bytes || data.Size < 0 {
		return capture.Data{}, l.exceeded()
	}
	if data.Size > 0 {
		return data, nil
	}
	return filtered(data, func(r io.Reader) (io.Reader, error) { return &limitedReader{r: r, limit: l}, nil }), nil
}

type limitedReader struct {
	r     io.Reader
	limit limit
	read  int64
}

func (l *limitedReader) Read(p []byte) (int, error) {
	n, err := l.r.Read(p)
	if l.read += int64(n); l.read > l.limit.bytes {
		return 0, l.limit.exceeded()
	}
	return n, err
}
