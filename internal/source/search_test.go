package source

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/schedtax/schedtax/internal/callstack"
)

func TestASearchOfAPackageGivesTheSameLinesFromASavedCapture(t *testing.T) {
	root := t.TempDir()
	for name, text := range map[string]string{
		"handler.go":     "package api\n\nfunc handle() {\n\twork()\n}\n",
		"server.go":      "package api\r\n\r\nfunc (a *API) start() {\r\n\t// NewServer() is not called here.\r\n\tNewServer()\r\n}\r\n",
		"server_test.go": "package api\n\nfunc fake() {\n\tNewServer()\n}\n",
	} {
		if err := os.WriteFile(filepath.Join(root, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	sampled := callstack.Frame{Func: "example.com/api.handle", File: "/build/api/handler.go", Line: 4}
	want := []callstack.Frame{{Func: "example.com/api.start", File: "/build/api/server.go", Line: 5}}
	pattern := regexp.MustCompile(`NewServer\(`)

	here := NewFinder(NewOwners(nil), []string{root}, nil)
	if got := here.Search(sampled, pattern); !slices.Equal(got, want) {
		t.Errorf("with the source at hand, got %v", got)
	}
	elsewhere := NewFinder(NewOwners(nil), nil, here.Shown())
	if got := elsewhere.Search(sampled, pattern); !slices.Equal(got, want) {
		t.Errorf("from the stored lines, got %v", got)
	}
}
