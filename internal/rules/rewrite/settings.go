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
// its import path. It reports false if any of them cannot be built in, or if the program sets or reads it.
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
			done = setting == NewTimers && e.useNewTimers(main)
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
	if e.mayCall("runtime/debug."+function) || e.mayChangeBeforeMain(variable) || e.mayReadBack(variable) {
		return false
	}
	body := syntax.Body(main).Node()
	const code = "// %s\nif %s.Getenv(%q) == \"\" {\n%s.%s(%s)\n}\n"
	osName := e.imported(body, "os")
	debugName := e.imported(body, "runtime/debug")
	e.insertBelow(body.Pos()+1, code, comment, osName, variable, debugName, function, argument)
	return true
}

// metricOf gives the name under which runtime/metrics reports the value of a variable.
var metricOf = map[string]string{"GOGC": "/gc/gogc:percent", "GOMEMLIMIT": "/gc/gomemlimit:bytes"}

// mayReadBack reports whether the program asks runtime/metrics for the value of a variable.
// It may size a cache or a batch from the answer, which the patch would change.
func (e *editor) mayReadBack(variable string) bool {
	metric := metricOf[variable]
	isMetric := func(x ast.Expr) bool {
		value := e.Info.Types[x].Value
		return value != nil && value.Kind() == constant.String && constant.StringVal(value) == metric
	}
	namesMetric := func(root inspector.Cursor) bool { return syntax.Contains(root.Node(), isMetric) }
	return slices.ContainsFunc(e.source.own, namesMetric) || e.source.otherSystemsMention(metric)
}

// mayChangeBeforeMain reports whether the program may set or remove a variable of its environment before main starts.
// The runtime has read it by then, so the patch would not see the value that counts.
func (e *editor) mayChangeBeforeMain(variable string) bool {
	changers := []string{"os.Setenv", "os.Unsetenv", "os.Clearenv", "syscall.Setenv", "syscall.Unsetenv", "syscall.Clearenv"}
	if e.source.mayCallUnseen(changers...) {
		return true
	}
	return slices.ContainsFunc(e.source.callsOf(changers...), func(call inspector.Cursor) bool {
		if args := call.Node().(*ast.CallExpr).Args; len(args) > 0 {
			if name := e.Info.Types[args[0]].Value; name != nil && constant.StringVal(name) != variable {
				return false
			}
		}
		return e.mayRunBeforeMain(call, map[inspector.Cursor]bool{})
	})
}

// mayRunBeforeMain reports whether an init function or a variable's initialiser may lead to the code at c.
// So may a method that can be called without being named.
func (e *editor) mayRunBeforeMain(c inspector.Cursor, seen map[inspector.Cursor]bool) bool {
	top := syntax.TopLevel(c)
	if seen[top] {
		return false
	}
	seen[top] = true
	decl, isFunc := top.Node().(*ast.FuncDecl)
	if !isFunc || decl.Name.Name == "init" {
		return true
	}
	fn := e.Info.Defs[decl.Name]
	if decl.Recv != nil && !e.SeesAllUses(fn) {
		return true
	}
	return slices.ContainsFunc(e.Uses(fn), func(use inspector.Cursor) bool {
		return e.mayRunBeforeMain(use, seen)
	})
}
