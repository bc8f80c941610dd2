package schedtrace

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/schedtax/schedtax/internal/format/plain"
)

// CopyRecords writes a log that reads the same as the given one. It is made
// anew from the records' numbers, so none of the program's own output is in it.
func CopyRecords(w io.Writer, r io.Reader) error {
	log, err := parse(r)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	for _, record := range log.records {
		record.write(out)
	}
	for range log.damaged {
		fmt.Fprintln(out, "SCHED 0ms: gomaxprocs=")
	}
	return out.Flush()
}

// write uses the layout of scheddetail, which can hold all that a record knows.
func (r *record) write(w io.Writer) {
	prefix := plain.WriterPrefix(r.writer)
	fmt.Fprintf(w, "%sSCHED %dms: gomaxprocs=%d idleprocs=%d threads=%d", prefix, r.ms, r.procs, r.idleProcs, r.threads)
	if r.spinning >= 0 {
		fmt.Fprintf(w, " spinningthreads=%d", r.spinning)
	}
	fmt.Fprintf(w, " runqueue=%d gcwaiting=false\n", r.globalQueue)
	fmt.Fprintf(w, "%sP0: status=0 runqsize=%d\n", prefix, r.localQueues)
	for _, state := range slices.Sorted(maps.Keys(r.states)) {
		for range r.states[state] {
			fmt.Fprintf(w, "%sG0: status=%s m=nil\n", prefix, statusOf(state))
		}
	}
}

// statusOf returns a goroutine's status and wait reason, as addDetail would have read them.
func statusOf(state string) string {
	if state == "" {
		return "1()"
	}
	quoted, isWaiting := strings.CutPrefix(state, "waiting on ")
	if !isWaiting {
		return "3()"
	}
	reason, _ := strconv.Unquote(quoted)
	return "4(" + reason + ")"
}
