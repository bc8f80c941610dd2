package rewrite

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// TestSettingsTraps checks programs that a built-in setting would break.
func TestSettingsTraps(t *testing.T) {
	t.Parallel()
	const gc, limit, timers = "GOGC=400", "GOMEMLIMIT=512MiB", "GODEBUG=asynctimerchan=0"
	type files = map[string]string
	for _, trap := range []struct {
		name, setting, env string
		offered            bool
		files              files
	}{
		// Another file declares the names that the patch would import.
		{"gcNamesTaken", gc, "", true, files{
			"main.go":  "func main() { fmt.Println(os, debug()) }",
			"names.go": "package main\nconst os = \"linux\"\nfunc debug() bool { return true }\n",
		}},
		// The variable is set but has been cleared before main starts, and must still win.
		{"gcEnvironmentCleared", gc, "GOGC=50", false, files{
			"main.go": "func init() { os.Clearenv() }\nfunc main() { show() }",
		}},
		// A package of the module makes the call through a dot import.
		{"gcDotImport", gc, "", false, files{
			"main.go":      "package main\nimport _ \"example.com/m/tune\"\nfunc main() { show() }\n",
			"tune/tune.go": "package tune\nimport . \"runtime/debug\"\nfunc init() { SetGCPercent(20) }\n",
		}},
		// A method named main comes first, and the real main is on one line with a comment after it.
		{"gcMethodNamedMain", gc, "", true, files{
			"main.go": "type app struct{}\nfunc (app) main(os string) { fmt.Println(os) }\nfunc main() { app{}.main(\"x\") } // start",
		}},
		// The variable turns the limit off but has been unset before main starts, and must still win.
		{"limitVariableUnset", limit, "GOMEMLIMIT=off", false, files{
			"main.go": "func init() { os.Unsetenv(\"GOMEMLIMIT\") }\nfunc main() { show() }",
		}},
		// The program reads the limit back to size its cache.
		{"limitReadBack", limit, "", false, files{
			"main.go": "var limit = debug.SetMemoryLimit\nfunc main() { fmt.Println(min(limit(-1)/2, 1<<30)) }",
		}},
		// The program sizes its cache from the limit that runtime/metrics reports.
		{"limitReadAsMetric", limit, "", false, files{
			"main.go": "package main\nimport \"runtime/metrics\"\n" +
				"func main() { s := []metrics.Sample{{Name: \"/gc/gomemlimit:bytes\"}}; metrics.Read(s); println(s[0].Value.Uint64() / 2) }",
		}},
		// The metric's name is a constant that is put together from parts.
		{"gcReadAsMetric", gc, "", false, files{
			"main.go": "package main\nimport \"runtime/metrics\"\nconst gc = \"/gc/\"\n" +
				"func main() { s := []metrics.Sample{{Name: gc + \"gogc:percent\"}}; metrics.Read(s); println(s[0].Value.Uint64()) }",
		}},
		// Only a file for another system names the metric.
		{"gcReadOnOtherSystem", gc, "", false, files{
			"main.go":        "func main() {}",
			"cache_plan9.go": "package main\nconst sizedBy = \"/gc/gogc:percent\"\n",
		}},
		// The program reads the other setting, which the patch leaves alone.
		{"gcOtherMetricRead", gc, "", true, files{
			"main.go": "package main\nimport \"runtime/metrics\"\n" +
				"func main() { s := []metrics.Sample{{Name: \"/gc/gomemlimit:bytes\"}}; metrics.Read(s); println(s[0].Value.Uint64()) }",
		}},
		// The program takes the length of a timer's channel by reflection.
		{"timersLengthByReflection", timers, "", false, files{
			"main.go": "package main\nimport (\"reflect\"; \"time\")\n" +
				"func main() { due := time.After(0); time.Sleep(50 * time.Millisecond); println(reflect.ValueOf(due).Len()) }",
		}},
		// A pool holds timers as interfaces, and reflection measures something else.
		{"timersInPool", timers, "", true, files{
			"main.go": "package main\nimport (\"reflect\"; \"sync\"; \"time\")\n" +
				"func main() { var pool sync.Pool; pool.Put(time.NewTimer(0)); println(reflect.ValueOf([]int{1}).Len()) }",
		}},
		// The file imports runtime/debug only for effect, and another package under the name os.
		{"limitImportsRenamed", "GOMEMLIMIT=8GiB", "", true, files{
			"main.go": "package main\nimport (\n_ \"runtime/debug\"\nos \"fmt\"\n)\nfunc main() { os.Println(1) }\n",
		}},
		// The program already has a file with the patch's name, which this build leaves out.
		{"timersFileTaken", timers, "", false, files{
			"main.go":    "func main() { b, _ := os.ReadFile(\"godebug.go\"); fmt.Println(string(b)) }",
			"godebug.go": "//go:build ignore\n\npackage main\nfunc main() {}\n",
		}},
		// The program takes the length of a timer's channel through a type of its own.
		{"timersNamedChannel", timers, "", false, files{
			"main.go": "type alarm <-chan time.Time\nfunc main() { a := alarm(time.After(0)); time.Sleep(50 * time.Millisecond); fmt.Println(len(a)) }",
		}},
		// The program learns from Stop whether its work ran past the limit.
		{"timersStopMeansLate", timers, "", false, files{
			"main.go": "func main() { t := time.NewTimer(time.Millisecond); time.Sleep(100 * time.Millisecond); if t.Stop() { fmt.Println(\"in time\") } else { fmt.Println(\"late\") } }",
		}},
		// The program stops a ticker and then handles the tick that was due.
		{"timersTickAfterStop", timers, "", false, files{
			"main.go": "func main() { t := time.NewTicker(time.Millisecond); time.Sleep(100 * time.Millisecond); t.Stop()\nselect {\ncase <-t.C: fmt.Println(\"last flush\")\ndefault: } }",
		}},
		// The program blanks the variable for its children, and the variable must still win.
		{"gcSetToEmpty", gc, "GOGC=50", false, files{
			"main.go": "func init() { os.Setenv(\"GOGC\", \"\") }\nfunc main() { show() }",
		}},
		// The program removes the variable through package syscall.
		{"gcUnsetBySyscall", gc, "GOGC=50", false, files{
			"main.go": "package main\nimport \"syscall\"\nfunc init() { syscall.Unsetenv(\"GOGC\") }\nfunc main() { show() }",
		}},
		// The program removes a list of variables through a function value.
		{"gcUnsetInLoop", gc, "GOGC=50", false, files{
			"main.go": "var drop = os.Unsetenv\nfunc init() { for _, k := range []string{\"GOGC\"} { drop(k) } }\nfunc main() { show() }",
		}},
		// The program sets variables from a table that blanks the limit.
		{"limitBlankedFromTable", limit, "GOMEMLIMIT=2GiB", false, files{
			"main.go": "func init() { for k, v := range map[string]string{\"GOMEMLIMIT\": \"\"} { os.Setenv(k, v) } }\nfunc main() { show() }",
		}},
		// The program builds the name of the variable that it removes.
		{"limitUnsetByJoinedName", limit, "GOMEMLIMIT=2GiB", false, files{
			"main.go": "func drop(s string) bool { return os.Unsetenv(\"GO\"+s) == nil }\nvar dropped = drop(\"MEMLIMIT\")\nfunc main() { show() }",
		}},
		// The program reads the result of Stop through an interface.
		{"timersStopByInterface", timers, "", false, files{
			"main.go": "type stopper interface{ Stop() bool }\nfunc inTime(s stopper) bool { return s.Stop() }\nfunc main() { t := time.NewTimer(time.Millisecond); time.Sleep(100 * time.Millisecond); fmt.Println(inTime(t)) }",
		}},
		// The program reads the result of a promoted Stop as a method value.
		{"timersStopEmbedded", timers, "", false, files{
			"main.go": "type budget struct{ *time.Timer }\nfunc main() { b := budget{time.NewTimer(time.Millisecond)}; stop := b.Stop; time.Sleep(100 * time.Millisecond); fmt.Println(stop()) }",
		}},
		// A helper stops the ticker, and its caller handles the tick that was due.
		{"timersStopInHelper", timers, "", false, files{
			"main.go": "func work(t *time.Ticker) { defer t.Stop(); time.Sleep(100 * time.Millisecond) }\nfunc main() { t := time.NewTicker(time.Millisecond); work(t)\nselect {\ncase <-t.C: fmt.Println(\"last flush\")\ndefault: } }",
		}},
		// The program slows a ticker and then handles the tick that was due.
		{"timersTickAfterReset", timers, "", false, files{
			"main.go": "func main() { t := time.NewTicker(time.Millisecond); time.Sleep(100 * time.Millisecond); t.Reset(time.Hour)\nselect {\ncase <-t.C: fmt.Println(\"flush\")\ndefault: } }",
		}},
		// The program knows that the timer has fired, and empties it after Stop without a test.
		{"timersBareDrain", timers, "", false, files{
			"main.go": "func main() { t := time.NewTimer(time.Millisecond); time.Sleep(100 * time.Millisecond); t.Stop(); <-t.C; fmt.Println(\"done\") }",
		}},
		// The program uses the tick after Stop through a copy of the channel.
		{"timersAliasAfterStop", timers, "", false, files{
			"main.go": "func main() { t := time.NewTimer(time.Millisecond); due := t.C; time.Sleep(100 * time.Millisecond); t.Stop()\nselect {\ncase <-due: fmt.Println(\"late\")\ndefault: } }",
		}},
		// The default case of the drain tells the program that it was in time.
		{"timersDrainWithDefault", timers, "", false, files{
			"main.go": "func main() { t := time.NewTimer(time.Millisecond); time.Sleep(100 * time.Millisecond); t.Stop()\nselect {\ncase <-t.C:\ndefault: fmt.Println(\"in time\") } }",
		}},
		// The tick that was due ends the wait after Reset at once.
		{"timersWaitAfterReset", timers, "", false, files{
			"main.go": "func main() { t := time.NewTimer(0); time.Sleep(50 * time.Millisecond); t.Reset(time.Hour); <-t.C }",
		}},
		// The program waits for the tick after Stop through a copy of the channel.
		{"timersWaitOnCopy", timers, "", false, files{
			"main.go": "func main() { t := time.NewTimer(0); due := t.C; time.Sleep(50 * time.Millisecond); t.Stop(); <-due }",
		}},
		// A helper stops the timer, and its caller waits for the tick that was due.
		{"timersWaitInCaller", timers, "", false, files{
			"main.go": "func halt(t *time.Timer) { t.Stop() }\n" +
				"func main() { t := time.NewTimer(0); time.Sleep(50 * time.Millisecond); halt(t); <-t.C }",
		}},
		// The stop is deferred, and the wait is two calls further out.
		{"timersWaitAfterDeferredStop", timers, "", false, files{
			"main.go": "type job struct{ t *time.Timer }\nfunc (j job) work() { defer j.t.Stop() }\nfunc (j job) run() { j.work() }\n" +
				"func main() { t := time.NewTimer(0); time.Sleep(50 * time.Millisecond); job{t}.run(); <-t.C }",
		}},
		// The stop is in a block, and the wait comes after that block.
		{"timersWaitAfterBlock", timers, "", false, files{
			"main.go": "func main() { t := time.NewTimer(0); time.Sleep(50 * time.Millisecond); if len(os.Args) > 0 { t.Stop() }\n<-t.C }",
		}},
		// A loop over the channel gets the tick that was due.
		{"timersRangeAfterStop", timers, "", false, files{
			"main.go": "func main() { t := time.NewTimer(0); time.Sleep(50 * time.Millisecond); t.Stop(); for range t.C { break } }",
		}},
		// The timer is reset only once the tick that was due has been handled.
		{"timersResetAfterOldTick", timers, "", false, files{
			"main.go": "func main() { t := time.NewTimer(0); time.Sleep(50 * time.Millisecond); t.Stop()\n" +
				"select { case <-t.C: fmt.Println(1); t.Reset(time.Hour) } }",
		}},
		// The caller waits for other timers than the one that the helper stops.
		{"timersOthersInCaller", timers, "", true, files{
			"main.go": "func halt(t *time.Timer) { t.Stop() }\n" +
				"func main() { halt(time.NewTimer(0)); other := time.NewTimer(0); <-other.C; <-time.After(0) }",
		}},
		// The wait is in a function that is called after the stop.
		{"timersWaitInCallee", timers, "", false, files{
			"main.go": "func wait(t *time.Timer) { <-t.C }\n" +
				"func main() { t := time.NewTimer(0); time.Sleep(50 * time.Millisecond); t.Stop(); wait(t) }",
		}},
		// A break leads past the return, to the wait.
		{"timersWaitAfterBreak", timers, "", false, files{
			"main.go": "func main() { t := time.NewTimer(0); time.Sleep(50 * time.Millisecond); for { t.Stop(); if len(os.Args) > 0 { break }; return }\n<-t.C }",
		}},
		// A field of the program's own has the name of the timer's, and a copy of its channel.
		{"timersWaitOnOwnField", timers, "", false, files{
			"main.go": "type alarm struct{ C <-chan time.Time }\n" +
				"func main() { t := time.NewTimer(0); time.Sleep(50 * time.Millisecond); a := alarm{t.C}; t.Stop(); <-a.C }",
		}},
		// The path that stops the timer returns before the wait.
		{"timersStopThenReturn", timers, "", true, files{
			"main.go": "func main() { t := time.NewTimer(0); if len(os.Args) > 1 { t.Stop(); return }\n<-t.C }",
		}},
		// A timer that is reset where its tick was received, or once it is drained, holds no old tick.
		{"timersResetWhenEmpty", timers, "", true, files{
			"main.go": "func main() { t := time.NewTimer(0); defer t.Stop()\n" +
				"select { case <-t.C: fmt.Println(1); t.Reset(time.Hour) }\n" +
				"if !t.Stop() { <-t.C }\nt.Reset(0); <-t.C }",
		}},
		// A ticker that is stopped and replaced has its channel copied, but no old tick is taken.
		{"timersReplaced", timers, "", true, files{
			"main.go": "func main() { t := time.NewTicker(time.Hour); due := t.C\n" +
				"for i := 0; i < 2; i++ { if i == 0 { t.Stop(); t = time.NewTicker(1); due = t.C } else { <-due } } }",
		}},
		// An init function reaches the method through an interface.
		{"gcClearedByMethod", gc, "GOGC=50", false, files{
			"main.go": "type env struct{}\nfunc (env) clean() { os.Clearenv() }\n" +
				"func init() { interface{ clean() }(env{}).clean() }\nfunc main() { show() }",
		}},
		// Only main calls the method.
		{"gcClearedByMethodLater", gc, "GOGC=50", true, files{
			"main.go": "type env struct{}\nfunc (env) clean() { os.Clearenv() }\nfunc main() { env{}.clean(); show() }",
		}},
		// The environment changes only after the patch has looked at it.
		{"gcSetLater", gc, "GOGC=50", true, files{
			"main.go": "func set(name string) { os.Setenv(name, \"\") }\nfunc main() { set(\"GOGC\"); show() }",
		}},
		// Emptying the channel after Stop works with both kinds of timer, and AfterFunc has no channel.
		{"timersOnlyDrained", timers, "", true, files{
			"main.go": "func main() { t := time.NewTimer(0); if !t.Stop() { <-t.C }\n" +
				"t.Stop(); select { case <-t.C:\ndefault: }\n" +
				"t.Reset(0); <-t.C; fmt.Println(time.AfterFunc(time.Hour, func() {}).Stop()) }",
		}},
	} {
		t.Run(trap.name, func(t *testing.T) {
			t.Parallel()
			m := newModule(t)
			m.write("go.mod", []byte("module example.com/m\n\ngo 1.22\n"))
			for name, text := range trap.files {
				m.write(name, withImports([]byte(text)))
			}
			change, ok := m.patchSettings(trap.setting)
			run := func(which string) string {
				if out := m.goCommand("build", "-o", "m.exe"); len(out) > 0 {
					t.Fatalf("the %s program does not build:\n%s", which, out)
				}
				ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
				defer cancel()
				cmd := exec.CommandContext(ctx, filepath.Join(m.dir, "m.exe"))
				cmd.Dir = m.dir
				cmd.Env = append(os.Environ(), strings.Fields("GOGC= GOMEMLIMIT= GODEBUG= "+trap.env)...)
				out, err := cmd.CombinedOutput()
				return fmt.Sprint(string(out), err)
			}
			want := run("original")
			if ok != trap.offered {
				t.Fatalf("offered: got %v, want %v", ok, trap.offered)
			}
			if !ok {
				return
			}
			patched, err := Apply(change)
			must(t, err)
			for path, text := range patched {
				must(t, os.WriteFile(path, text, 0o600))
			}
			if got := run("patched"); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
}
