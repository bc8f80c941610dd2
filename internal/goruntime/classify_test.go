package goruntime

import (
	"strings"
	"testing"

	"github.com/schedtax/schedtax/internal/callstack"
)

// stack reads function names from the leaf outwards; "." stands for "runtime.".
func stack(names string) (s callstack.Stack) {
	for name := range strings.FieldsSeq(names) {
		if name[0] == '.' {
			name = "runtime" + name
		}
		s = append(s, callstack.Frame{Func: name})
	}
	return s
}

func TestClassify(t *testing.T) {
	for name, test := range map[string]struct {
		stack  string
		op     Op
		pool   Pool
		gc     bool
		detail Detail
		caller string
	}{
		"a send that wakes a thread": {
			stack: ".futex .futexwakeup .notewakeup .startm .wakep .ready .send.goready.func1 .systemstack .goready .send .chansend .chansend1 main.produce",
			op:    Send, detail: WakingThread | Blocking, caller: "main.produce",
		},
		"the outermost operation wins": {
			stack: ".mallocgc time.AfterFunc context.WithDeadlineCause context.WithTimeout main.handle",
			op:    TimerArm, detail: Allocating, caller: "main.handle",
		},
		"work under a WaitGroup's goroutine":  {stack: "main.hash sync.(*WaitGroup).Go.func1", caller: "main.hash"},
		"an uncontended lock is work":         {stack: "internal/sync.(*Mutex).Lock sync.(*Mutex).Lock main.add", detail: Uncontended, caller: "main.add"},
		"a contended lock, before Go 1.24":    {stack: "sync.(*Mutex).lockSlow sync.(*Mutex).Lock main.add", op: Lock, caller: "main.add"},
		"a park with work at hand":            {stack: ".runqget .findRunnable .schedule .park_m .mcall", pool: Parking},
		"a park that goes looking":            {stack: ".usleep .runqgrab .runqsteal .stealWork .findRunnable .schedule .park_m .mcall", pool: Idling},
		"the same in an old macOS profile":    {stack: ".pthread_cond_wait .semasleep .notesleep .stopm .findrunnable .schedule .goexit0 .mcall", pool: Idling},
		"a macOS waker that lost its callers": {stack: ".pthread_cond_signal .notewakeup .startm .wakep .systemstack", pool: Idling, detail: WakingThread},
		"timers run while stealing":           {stack: ".(*timers).run .(*timers).check .stealWork .findRunnable .schedule .park_m .mcall", pool: Timers},
		"a locked thread":                     {stack: ".futex .notesleep .mPark .stoplockedm .schedule .park_m .mcall", pool: LockedThreads},
		"the poller shares its leaf with I/O": {stack: "internal/runtime/syscall.Syscall6 internal/runtime/syscall.EpollWait .netpoll .findRunnable .schedule .park_m .mcall", pool: Idling},
		"the program's own I/O":               {stack: "internal/runtime/syscall.Syscall6 syscall.Syscall syscall.read os.(*File).read", detail: InKernel, caller: "os.(*File).read"},
		"stack growth":                        {stack: ".copystack .newstack main.walk", op: StackGrowth, caller: "main.walk"},
		"preemption rooted at morestack":      {stack: ".schedule .goschedImpl .gopreempt_m .newstack .morestack", pool: Preempting},
		"an assist inside an operation is GC": {stack: ".gcAssistAlloc .mallocgc time.After main.loop", gc: true, detail: Allocating, caller: "main.loop"},
		"iter.Pull bypasses the scheduler":    {stack: ".coroswitch_m .mcall"},
		"an expired context":                  {stack: "context.(*timerCtx).cancel context.WithDeadlineCause.func2", op: TimerFire},
		"a sample on a preemption is work":    {stack: ".asyncPreempt main.hash", caller: "main.hash"},
	} {
		t.Run(name, func(t *testing.T) {
			s := stack(test.stack)
			got := Classify(s)
			caller := ""
			if got.Caller < len(s) {
				caller = s[got.Caller].Func
			}
			if got.Op != test.op || got.Pool != test.pool || got.GC != test.gc || got.Detail != test.detail || caller != test.caller {
				t.Errorf("got %+v called by %q, want %+v", got, caller, test)
			}
		})
	}
}

func TestTheCaptureIsNotTheProgramsCost(t *testing.T) {
	if c := Classify(stack(".traceStack .traceLocker.GoPark .park_m .mcall")); !c.Capture || !c.Tracer || c.Pool != NoPool {
		t.Errorf("the tracer: got %+v", c)
	}
	if c := Classify(stack("compress/flate.NewWriter runtime/pprof.(*Agent).run .schedtaxAgent")); !c.Capture || c.Tracer {
		t.Errorf("the agent: got %+v", c)
	}
}

func TestEntrySkipsWrappers(t *testing.T) {
	for names, want := range map[string]string{
		"main.f main.main .main":                        "main.main",
		"main.f main.worker sync.(*WaitGroup).Go.func1": "main.worker",
		"main.worker main.main.gowrap1 .goexit":         "main.worker",
	} {
		if got := Entry(stack(names)); got != want {
			t.Errorf("Entry(%s) = %s, want %s", names, got, want)
		}
	}
}
