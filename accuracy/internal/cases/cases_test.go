package cases

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

const twoFaults = `[
  {"name":"p","batch":"tuning","rules":["polling"],"cpu_seconds":2,"saving":0.5,"second":{"rules":["timer-leak"],"saving":0.2}}
]
`

func folderWith(t *testing.T, list, source string) string {
	t.Helper()
	folder := t.TempDir()
	if err := os.Mkdir(filepath.Join(folder, "p"), 0o755); err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{listFile: list, "p/main.go": source} {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return folder
}

func mustLoad(t *testing.T, folder string) []Case {
	t.Helper()
	all, err := Load(folder)
	if err != nil {
		t.Fatal(err)
	}
	return all
}

func TestLoadKeepsEachFaultsLinesApart(t *testing.T) {
	all := mustLoad(t, folderWith(t, twoFaults, "a // CULPRIT\r\nb\r\nc // CULPRIT 2\r\nd // CULPRIT\r\n"))
	want := []Fault{{[]string{"polling"}, []int{1, 4}}, {[]string{"timer-leak"}, []int{3}}}
	if !reflect.DeepEqual(all[0].Faults, want) {
		t.Errorf("faults = %v, want %v", all[0].Faults, want)
	}
}

func TestLoadRefusesIncompleteCases(t *testing.T) {
	for want, folder := range map[string]string{
		`no line ends in "// CULPRIT 2"`: folderWith(t, twoFaults, "a // CULPRIT\n"),
		`unknown field "rule"`:           folderWith(t, `[{"name":"p","rule":[]}]`, ""),
		"main.go":                        folderWith(t, `[{"name":"absent"}]`, ""),
	} {
		if _, err := Load(folder); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error = %v, want one with %s", err, want)
		}
	}
}

func TestRecordChangesOnlyTheFigures(t *testing.T) {
	folder := folderWith(t, twoFaults, "a // CULPRIT\nb // CULPRIT 2\n")
	c := mustLoad(t, folder)[0]
	c.Saving = 0.75
	if err := Record(c); err != nil {
		t.Fatal(err)
	}
	got, err := os.ReadFile(filepath.Join(folder, listFile))
	if want := strings.Replace(twoFaults, "0.5", "0.75", 1); err != nil || string(got) != want {
		t.Errorf("wrote %s (%v), want %s", got, err, want)
	}
}

func TestSelect(t *testing.T) {
	all := []Case{{Name: "a", Batch: "x"}, {Name: "b", Batch: "y"}, {Name: "c", Batch: "y"}}
	for _, tc := range []struct{ batch, names, want string }{
		{"", "", "abc"}, {"y", "", "bc"}, {"", "c a", "ac"}, {"y", "a b", "b"},
		{"z", "", ""}, {"", "a typo", ""},
	} {
		kept, err := Select(all, tc.batch, strings.Fields(tc.names))
		got := ""
		for _, c := range kept {
			got += c.Name
		}
		if got != tc.want || (err != nil) != (tc.want == "") {
			t.Errorf("Select(%q, %q) = %q, %v; want %q", tc.batch, tc.names, got, err, tc.want)
		}
	}
}

func TestRecordedCasesMeetTheBar(t *testing.T) {
	for _, folder := range []string{"../../programs", "../../releases"} {
		all := mustLoad(t, folder)
		if sources, _ := filepath.Glob(filepath.Join(folder, "*", "main.go")); len(sources) != len(all) {
			t.Errorf("%s holds %d programs but lists %d", folder, len(sources), len(all))
		}
		for _, c := range all {
			switch {
			case c.CPUSeconds <= 0:
				t.Errorf("%s was never measured: go run ./cmd/score -record -pairs 3 %[1]s", c.Name)
			case c.Healthy() && c.Saving >= 0.05:
				t.Errorf("%s is listed as healthy but saves %v", c.Name, c.Saving)
			case !c.Healthy() && c.Saving < 0.10, c.Second != nil && c.Second.Saving < 0.10:
				t.Errorf("%s has a fault that saves under 10%%", c.Name)
			}
		}
	}
}
