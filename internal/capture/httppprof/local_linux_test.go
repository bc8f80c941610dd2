package httppprof

import (
	"net"
	"os"
	"runtime"
	"testing"

	"github.com/schedtax/schedtax/internal/capture"
)

func TestOnlyAProcessOnThisMachineHasItsCPUsRead(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	self, _ := os.Executable()
	for name, test := range map[string]struct {
		host, executable string
		cpus             int
	}{
		"the process itself": {"localhost", self, runtime.NumCPU()},
		"a tunnel":           {"127.0.0.1", "/app/server", 0},
		"no executable":      {"127.0.0.1", "", 0},
		"another machine":    {"api.example.com", self, 0},
	} {
		target, err := ParseTarget(test.host + ":" + port)
		if err != nil {
			t.Fatal(err)
		}
		var program capture.Program
		readLocalLimits(&program, target, test.executable)
		if program.CPUs != test.cpus {
			t.Errorf("%s: got %d CPUs, want %d", name, program.CPUs, test.cpus)
		}
	}
}
