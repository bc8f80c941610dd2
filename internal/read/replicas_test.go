package read

import (
	"testing"
	"time"

	"github.com/schedtax/schedtax/internal/capture"
)

func TestLifetimeCountsEachReplicaOnce(t *testing.T) {
	for name, c := range map[string]struct {
		origin capture.Origin
		files  [2]string
		want   time.Duration
	}{
		"one attach to two replicas": {capture.FromAttach, [2]string{}, 20 * time.Second},
		"two saved attaches":         {capture.FromAttach, [2]string{"a", "b"}, 10 * time.Second},
		"two saved runs":             {capture.FromRun, [2]string{"a", "b"}, 10 * time.Second},
		"the tests of two packages":  {capture.FromTest, [2]string{}, 10 * time.Second},
	} {
		ev := Evidence{Program: capture.Program{Origin: c.origin, Wall: 10 * time.Second}, Profiles: []Profile{
			{Window: capture.Window{File: c.files[0], Replica: "one"}},
			{Window: capture.Window{File: c.files[1], Replica: "two"}},
		}}
		if got := ev.Lifetime(); got != c.want {
			t.Errorf("%s lasted %s, want %s", name, got, c.want)
		}
	}
}
