package rewrite

import (
	"fmt"
	"go/ast"
	"go/constant"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/tools/go/ast/inspector"

	"github.com/schedtax/schedtax/internal/report"
	"github.com/schedtax/schedtax/internal/syntax"
)

// Settings returns the patch that builds settings such as "GOGC=400" into a main package, which is named by
// its import path. It reports false if any of them cannot be built in, or if the program already sets it.
//
//	func main() {    =>    func main() {
//	                           if os.Getenv("GOGC") == "" {
//	                               debug.SetGCPercent(400)
//	                           }
//
// The variable still wins wherever it is set. GOMEMLIMIT is treated likewise. GODEBUG=asynctimerchan=0 becomes a
// //go:debug line in a file of its own, which toolchains that do not know the setting leave out.
func (s *Source) Settings(env []string, mainPackage string) (Change, bool) {
	main := s.mainFunc(mainPackage)
	if !main.Valid() || len(env) == 0 {
		return Change{}, false
	}
	summary := "build " + strings.Join(env, " and ") + " into the program"
	e := s.newEditor(rewrite{summary: summary}, report.Finding{})
	for _, setting := range env {
		name, value, _ := strings.Cut(setting, "=")
		done := false
		switch name {
		case "GOGC":
			done = e.setGCPercent(main, value)
		case "GOMEMLIMIT":
			done = e.setMemoryLimit(main, value)
		case "GODEBUG":
			done = value == timerSetting+"=0" && e.useNewTimers(main)
		}
		if !done || e.err != nil {
			return Change{}, false
		}
	}
	return e.change, true
}

func (s *Source) mainFunc(importPath string) inspector.Cursor {
	for _, f := range s.files {
		if f.pkg.PkgPath != importPath || f.pkg.Name != "main" {
			continue
		}
		for c := range f.root.Children() {
			decl, ok := c.Node().(*ast.FuncDecl)
			if ok && decl.Name.Name == "main" && decl.Recv == nil && decl.Body != nil {
				return c
			}
		}
	}
	return inspector.Cursor{}
}

func (e *editor) setGCPercent(main inspector.Cursor, value string) bool {
	percent, err := strconv.Atoi(value)
	comment := fmt.Sprintf("Trade memory for CPU: let the heap grow to %g times the data in use, where the default is 2.",
		float64(100+percent)/100)
	if value == "off" {
		percent = -1
		comment = "Collect garbage only when the memory limit is near."
	} else if err != nil {
		return false
	}
	return e.setAtStart(main, "GOGC", "SetGCPercent", strconv.Itoa(percent), comment)
}

func (e *editor) setMemoryLimit(main inspector.Cursor, value string) bool {
	shifts := map[string]string{"": "", "B": "", "KiB": " << 10", "MiB": " << 20", "GiB": " << 30", "TiB": " << 40"}
	number := strings.TrimRight(value, "KMGTiB")
	shift, known := shifts[value[len(number):]]
	size, err := strconv.ParseUint(number, 10, 63)
	if err != nil || !known {
		return false
	}
	for path := range e.source.linked {
		if strings.Contains(path, "automemlimit") {
			return false // this library sets the limit from the container's
		}
	}
	comment := "Collect garbage more often when the process nears " + value + "."
	return e.setAtStart(main, "GOMEMLIMIT", "SetMemoryLimit", fmt.Sprint(size, shift), comment)
}

// setAtStart calls a function of runtime/debug at the start of main, unless the variable is set.
func (e *editor) setAtStart(main inspector.Cursor, variable, function, argument, comment string) bool {
	if e.mayCall("runtime/debug."+function) || e.mayUnset(variable) {
		return false
	}
	body := syntax.Body(main).Node()
	const code = "// %s\nif %s.Getenv(%q) == \"\" {\n%s.%s(%s)\n}\n"
	osName := e.imported(body, "os")
	debugName := e.imported(body, "runtime/debug")
	e.insertBelow(body.Pos()+1, code, comment, osName, variable, debugName, function, argument)
	return true
}

// mayUnset reports whether the program may remove a variable from its environment. The runtime has read it by then,
// but the patch would take it to be unset, and override it.
func (e *editor) mayUnset(variable string) bool {
	if e.mayCall("os.Clearenv") || e.source.mayCallUnseen("os.Unsetenv") {
		return true
	}
	return slices.ContainsFunc(e.source.callsOf("os.Unsetenv"), func(call inspector.Cursor) bool {
		name := e.Info.Types[call.Node().(*ast.CallExpr).Args[0]].Value
		return name == nil || constant.StringVal(name) == variable
	})
}
