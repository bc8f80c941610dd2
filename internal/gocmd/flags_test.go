package gocmd

import "testing"

// The scripts in cmd/schedtax/testdata test this package from end to end.

func TestFlag(t *testing.T) {
	tool := &Tool{Settings: Settings{GOFLAGS: `-race -mod=mod '-ldflags=-X a=b'`}, Flags: []string{"-mod=vendor"}}
	for name, want := range map[string]string{"race": "true", "mod": "vendor", "ldflags": "-X a=b", "modfile": ""} {
		if got := tool.Flag(name); got != want {
			t.Errorf("-%s is %q, want %q", name, got, want)
		}
	}
}

func TestLikeGoRunKeepsTheUsersLinkerFlags(t *testing.T) {
	for own, want := range map[string]string{"-X a=b": "-w -X a=b", "": "-w", "all=-s": "all=-s"} {
		tool := &Tool{Flags: []string{"-ldflags=" + own}}
		if got := tool.LikeGoRun().Flag("ldflags"); got != want {
			t.Errorf("%q became %q, want %q", own, got, want)
		}
	}
}
