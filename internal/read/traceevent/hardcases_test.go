package traceevent

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// recordNames lists the text form's names in the order of their codes, from 1.
var recordNames = strings.Fields(`EventBatch Stacks Stack Strings String CPUSamples CPUSample Frequency
	ProcsChange ProcStart ProcStop ProcSteal ProcStatus GoCreate GoCreateSyscall GoStart GoDestroy GoDestroySyscall
	GoStop GoBlock GoUnblock GoSyscallBegin GoSyscallEnd GoSyscallEndBlocked GoStatus STWBegin STWEnd
	GCActive GCBegin GCEnd GCSweepActive GCSweepBegin GCSweepEnd GCMarkAssistActive GCMarkAssistBegin GCMarkAssistEnd
	HeapAlloc HeapGoal GoLabel UserTaskBegin UserTaskEnd UserRegionBegin UserRegionEnd UserLog
	GoSwitch GoSwitchDestroy GoCreateBlocked GoStatusStack ExperimentalBatch Sync ClockSnapshot EndOfGeneration`)

// assemble encodes a trace from the text form that Go's own tests use.
func assemble(t *testing.T, text string) (data []byte) {
	t.Helper()
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if version, ok := strings.CutPrefix(line, "Trace Go"); ok {
			data = fmt.Appendf(data, "go %s trace\x00\x00\x00", version)
			continue
		}
		if quoted, ok := strings.CutPrefix(line, "data="); ok {
			content, err := strconv.Unquote(quoted)
			if err != nil {
				t.Fatal(err)
			}
			data = append(binary.AppendUvarint(data, uint64(len(content))), content...)
			continue
		}
		for word := range strings.FieldsSeq(line) {
			_, value, _ := strings.Cut(word, "=")
			if number, err := strconv.ParseUint(value, 10, 64); err == nil {
				data = binary.AppendUvarint(data, number)
			} else if i := slices.Index(recordNames, word); i >= 0 {
				data = append(data, byte(i+1))
			} else {
				t.Fatalf("cannot assemble %q", line)
			}
		}
	}
	return data
}

// The library's module holds traces of the runtime's rare races: Ps stolen
// across generations, C threads whose ids come back, clocks that disagree.
func TestTheLibrarysHardCases(t *testing.T) {
	dir, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "golang.org/x/exp").Output()
	files, _ := filepath.Glob(filepath.Join(strings.TrimSpace(string(dir)), "trace", "testdata", "tests", "*.test"))
	if len(files) == 0 {
		t.Skipf("the library's test data is not at hand (%v)", err)
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			content, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			expected, text, _ := strings.Cut(string(content), "-- trace --\n")
			data := assemble(t, text)
			if strings.Contains(expected, "SUCCESS") {
				agreesWithLibrary(t, data)
			} else if Read(bytes.NewReader(data), ignore) == nil {
				t.Error("an impossible trace was read")
			}
		})
	}
}

func ignore(*Event) error { return nil }
