// Package probe edits copies of the Go runtime's files, so that a program
// records which line each piece of scheduler work is done for, and reads what
// it records.
//
// The files in the runtime folder are added to package runtime, and the edits
// below call them. No edit moves a line, and none depends on the program, so
// one cached build of the runtime serves every program.
package probe

import (
	"embed"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
)

//go:embed runtime/*.txt throttle/throttle.go
var added embed.FS

// An edit replaces every match of a pattern in one file, and must find one.
type edit struct{ file, pattern, replacement string }

// atStart puts a statement at the start of the functions whose name and first parameters match.
func atStart(file, function, statement string) edit {
	return edit{file, `(?m)^func (?:` + function + `).*\{$`, "${0} " + statement + ";"}
}

func before(file, statement, inserted string) edit {
	return edit{file, `(?m)^\t+` + statement, inserted + "; ${0}"}
}

func after(file, statement, inserted string) edit {
	return edit{file, `(?m)^\t+` + statement + `$`, "${0}; " + inserted}
}

func field(file, structure, kind string) edit {
	return edit{file, `(?ms)^(type ` + structure + ` struct \{$.*?^)\}`, "${1}schedtax " + kind + " }"}
}

const proc, channels, timers = "runtime/proc.go", "runtime/chan.go", "runtime/time.go"

// pluginAdvice goes before the error of plugin.Open, which refuses a plugin that was built with another runtime.
const pluginAdvice = `"schedtax edits the runtime when it builds a program, so the program cannot load a plugin; ` +
	`build it yourself, and give 'schedtax run' the binary or use 'schedtax attach': "`

var edits = []edit{
	field("runtime/runtime2.go", "g", "schedtaxG"),
	field("runtime/runtime2.go", "m", "schedtaxM"),
	field(channels, "hchan", "uint32"),
	field(timers, "timer", "uint32"), // Go 1.22's package time has a copy of this type, whose padding this fills

	before(proc, `gcenable\(\)`, "schedtaxStart()"),
	before(proc, `if retake\(now\) != 0`, "schedtaxMonitor(now)"),
	before(proc, `fn := main_main`, "schedtaxMainBegan.Store(nanotime())"),
	// The profiler's own log takes a lock that all threads share, so it is skipped unless the program reads it.
	{proc, `cpuprof\.add\(tagPtr, stk\[:n\]\)`, "schedtaxSample(mp, stk[:n]); if schedtaxGuestProfile { ${0} }"},
	atStart(proc, `syscall_runtime_BeforeExec\(`, "schedtaxBeforeExec()"),
	atStart("runtime/cpuprof.go", `\(p \*cpuProfile\) addNonGo\(stk `,
		"if schedtaxForeignSamples.Add(1); !schedtaxGuestProfile { return }"),
	{"runtime/cpuprof.go", `if prof\.hz\.Load\(\) != 0 `, "${0}&& schedtaxGuestProfile "},
	before("runtime/cpuprof.go", `setcpuprofilerate\(int32\(hz\)\)`, "schedtaxYieldSampling(int32(hz))"),
	after("runtime/cpuprof.go", `setcpuprofilerate\(0\)`, "schedtaxResumeSampling()"),

	after(proc, `newg\.gopc = callerpc`, "schedtaxCreate(newg, callergp)"),
	atStart(proc, `park_m\(gp `, "schedtaxPark(gp, schedtaxWoken)"),
	atStart(proc, `goschedImpl\(gp \*g, preempted `, "schedtaxYield(gp, preempted)"),
	atStart(proc, `goexit0\(gp `, "schedtaxExit(gp)"),
	atStart(proc, `ready\(gp `, "if !schedtaxWakesQuietly(gp) { schedtaxWake(gp) }"),
	atStart(proc, `execute\(gp `, "if gp.schedtax.isWatched() { schedtaxRun(gp) }"),
	{"runtime/netpoll.go", `toRun\.push\((\w+)\)`, "schedtaxPoll(${1}); ${0}"},
	{proc, `:= netpoll\(`, ":= schedtaxNetpoll("},
	{proc, `(?m)^\t\tusleep\(delay\)$`, "schedtaxMonitorSleep(delay)"},
	{"runtime/mgcmark.go", `(?m)^func gcAssistAlloc\(gp \*g\) \{$`,
		"${0} schedtaxAssist(gp) }; func gcAssistAllocUntimed(gp *g) {"},

	before(proc, `nmp\.spinning = spinning`, "schedtaxWakeThread(nmp)"),
	atStart(proc, `startlockedm\(gp `, "schedtaxWakeThread(gp.lockedm.ptr())"),
	atStart(proc, `exitsyscall(?:0|NoP)\(gp `, "schedtaxLostProc(gp)"),
	atStart(proc, `reentersyscall\(`, "schedtaxEnterCall()"),
	atStart(proc, `exitsyscall\(\)`, "schedtaxLeaveCall()"),
	atStart(proc, `stopTheWorldWithSema\(reason `, "schedtaxStopWorld(reason)"),
	atStart(proc, `startTheWorldWithSema\(`, "schedtaxStartWorld()"),
	atStart(proc, `gcstopm\(`, "schedtaxStopThread()"),

	after(channels, `c\.dataqsiz = uint\(size\)`, "schedtaxMake(c)"),
	atStart(channels, `chansend\(c `, "if !block || !schedtaxSendsQuietly(c) { schedtaxSend(c, block) }"),
	atStart(channels, `chanrecv\(c `, "if !block || !schedtaxReceivesQuietly(c) { schedtaxReceive(c, block) }"),
	atStart(channels, `closechan\(c `, "schedtaxClose(c)"),
	before("runtime/select.go", `return casi, recvOK`, "schedtaxSelected(scases, casi, nsends, recvOK)"),
	atStart("runtime/sema.go", `semacquire1\(addr `, "schedtaxAcquire(addr, reason)"),
	atStart("runtime/sema.go", `notifyList(?:Wait|NotifyAll|NotifyOne)\(l `, "schedtaxOperateOn(unsafe.Pointer(l))"),
	atStart(timers, `\(t \*timer\) modify\(|addtimer\(t |modtimer\(t `, "schedtaxArm(t)"),
	atStart(timers, `\(t \*timer\) unlockAndRun\(now |runOneTimer\(pp \*p, t \*timer, now `, "schedtaxFire(t, now)"),

	{"runtime/plugin.go", `"plugin was built with a different version of package "`, pluginAdvice + " + ${0}"},

	atStart("MUTEX/mutex.go", `\(m \*Mutex\) (?:un)?lockSlow\(`, "schedtaxContend(unsafe.Pointer(m))"),
	{"MUTEX/mutex.go", `\z`, "\n//go:linkname schedtaxContend\nfunc schedtaxContend(unsafe.Pointer)\n"},
}

// Fit returns the files to add to or replace in a toolchain, by absolute path.
// It fails if the toolchain lacks something that the probe needs.
func Fit(goroot, goos, goarch string) (map[string][]byte, error) {
	if goarch != "amd64" && goarch != "arm64" || goos != "linux" && goos != "darwin" && goos != "windows" {
		return nil, fmt.Errorf("it is not made for %s/%s", goos, goarch)
	}
	src := filepath.Join(goroot, "src")
	existing := func(name, older string) string {
		if _, err := os.Stat(filepath.Join(src, name)); err != nil {
			return older
		}
		return name
	}
	moved := strings.NewReplacer("ATOMIC", existing("internal/runtime/atomic", "runtime/internal/atomic"), "MUTEX",
		existing("internal/sync", "sync"))
	files := map[string][]byte{}
	for _, e := range edits {
		name := filepath.Join(src, moved.Replace(e.file))
		if files[name] == nil {
			var err error
			files[name], err = os.ReadFile(name)
			if err != nil {
				return nil, err
			}
		}
		pattern := regexp.MustCompile(e.pattern)
		if !pattern.Match(files[name]) {
			return nil, fmt.Errorf("%s has changed where it matched %#q", moved.Replace(e.file), e.pattern)
		}
		files[name] = pattern.ReplaceAll(files[name], []byte(e.replacement))
	}
	names, err := fs.Glob(added, "runtime/*")
	for _, name := range names {
		text, _ := added.ReadFile(name)
		target := filepath.Join(src, "runtime", "schedtax_"+strings.TrimSuffix(path.Base(name), ".txt"))
		files[target] = []byte(moved.Replace(string(text)))
	}
	throttle, _ := added.ReadFile("throttle/throttle.go")
	inRuntime := strings.NewReplacer("\npackage throttle", "\npackage runtime", "sync/atomic", moved.Replace("ATOMIC"))
	files[filepath.Join(src, "runtime", "schedtax_throttle.go")] = []byte(inRuntime.Replace(string(throttle)))
	return files, err
}
