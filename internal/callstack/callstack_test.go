package callstack

import "testing"

func TestPackage(t *testing.T) {
	for name, want := range map[string]string{
		"main.main":                          "main",
		"net/http.(*conn).serve":             "net/http",
		"gopkg.in/yaml%2ev3.Unmarshal":       "gopkg.in/yaml.v3",
		"example.com/p.Map[example.com/q.T]": "example.com/p",
	} {
		if got := (Frame{Func: name}).Package(); got != want {
			t.Errorf("package of %s = %s, want %s", name, got, want)
		}
	}
}

func TestProfilesAndTracesNameGenericsAlike(t *testing.T) {
	inProfile, inTrace := "p.(*Queue[go.shape.[]int]).Put.func1", "p.(*Queue[...]).Put.func1"
	if Canonical(inProfile) != inTrace || Canonical(inTrace) != inTrace {
		t.Errorf("got %s and %s", Canonical(inProfile), Canonical(inTrace))
	}
}
