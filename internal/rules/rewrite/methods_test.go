package rewrite

import "testing"

func TestMethodsAreCompleteOnlyIfNoMoreCanBeLinked(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		file, imports string
		complete      bool
	}{
		{"a_plan9.go", "context", true},
		{"a_plan9.go", "example.com/hooks", false},
		{"a.go", "plugin", false},
	} {
		m := newModule(t)
		m.write("go.mod", []byte("module example.com/m\n\ngo 1.22\n"))
		m.write("main.go", []byte("package main\n\nimport _ \"context\"\n\nfunc main() {}\n"))
		m.write(test.file, []byte("package main\n\nimport _ \""+test.imports+"\"\n"))
		if _, complete := m.load().methodsNamed("OnPoll"); complete != test.complete {
			t.Errorf("%s imports %s: complete is %v", test.file, test.imports, complete)
		}
	}
}

func TestMethodsOfTheStandardLibraryCount(t *testing.T) {
	t.Parallel()
	m := newModule(t)
	m.write("go.mod", []byte("module example.com/m\n\ngo 1.22\n"))
	m.write("main.go", []byte("package main\n\nimport _ \"database/sql\"\n\nfunc main() {}\n"))
	if methods, complete := m.load().methodsNamed("PingContext"); !complete || len(methods) == 0 {
		t.Errorf("got %v, and complete is %v", methods, complete)
	}
}
