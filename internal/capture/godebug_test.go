package capture

import "testing"

func TestOnlyTheRuntimesSettingsAreKept(t *testing.T) {
	got := RuntimeSettings("asynctimerchan=1,tlsrsakex=1,updatemaxprocs=0", "token=secret,asynctimerchan=0,sbrk=secret")
	if want := "asynctimerchan=0,updatemaxprocs=0"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
