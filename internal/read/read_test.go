package read

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/google/pprof/profile"

	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/capture"
	"github.com/schedtax/schedtax/internal/evidence"
	"github.com/schedtax/schedtax/internal/format/exectrace/tracetest"
	"github.com/schedtax/schedtax/internal/format/profiles"
)

// profileOf makes a CPU profile of one stack, whose frames are "function@file".
func profileOf(name, buildID, frames string) capture.Window {
	p := &profile.Profile{
		SampleType: []*profile.ValueType{{Type: "cpu"}}, Sample: []*profile.Sample{{Value: []int64{1e7}}},
		Mapping: []*profile.Mapping{{ID: 1, File: "/bin/app", BuildID: buildID}},
	}
	for i, frame := range strings.Fields(frames) {
		function, file, _ := strings.Cut(frame, "@")
		p.Function = append(p.Function, &profile.Function{ID: uint64(i + 1), Name: function, Filename: file})
		p.Location = append(p.Location, &profile.Location{ID: uint64(i + 1), Line: []profile.Line{{Function: p.Function[i], Line: 1}}})
	}
	p.Sample[0].Location = p.Location
	var data bytes.Buffer
	_ = p.Write(&data)
	return capture.Window{Kind: capture.CPUProfile, Name: name, File: name, Data: capture.BytesData(data.Bytes())}
}

// recordingOf makes what run or attach --pid saves, of one stack.
func recordingOf(name, frames string) capture.Window {
	var stack callstack.Stack
	for frame := range strings.FieldsSeq(frames) {
		function, file, _ := strings.Cut(frame, "@")
		stack = append(stack, callstack.Frame{Func: function, File: file, Line: 1})
	}
	var b evidence.Builder
	b.AddSample(evidence.Circumstances{Site: evidence.NewSite(stack, nil)}, evidence.WeightOf(1e7, 1))
	w, _ := capture.WindowOf(name, evidence.Segments{b.Finish()})
	w.File = name
	return w
}

func TestTheCommandForEachProgramCanBePasted(t *testing.T) {
	windows := []capture.Window{profileOf("my cpu;1", "1", "main.sell@/shop/main.go"), profileOf("b", "2", "main.send@/mail/main.go")}
	if _, err := Capture(t.Context(), &capture.Capture{Windows: windows}, nil); !strings.Contains(fmt.Sprint(err), "schedtax report 'my cpu;1'\n") {
		t.Errorf("got %v", err)
	}
}

func TestFilesOfDifferentProgramsAreRefused(t *testing.T) {
	const shop, mail = "main.sell@/shop/main.go main.pay@/shop/pay.go", "main.send@/mail/main.go main.sign@/mail/sign.go"
	const library = " x.org/rpc.Call@/go/pkg/mod/x.org/rpc@v1.0.0/rpc.go"
	trace := capture.Window{Kind: capture.Trace, Name: "b", File: "b", Data: capture.BytesData(tracetest.Record(t, 2, func() {
		done := make(chan bool)
		go close(done)
		<-done
	}))}
	for name, c := range map[string]struct {
		a, b capture.Window
		want string
	}{
		"two systems": {
			profileOf("a", "", "runtime.usleep@/go/src/runtime/sys_darwin.go"), profileOf("b", "", "runtime.stdcall@/go/src/runtime/os_windows.go"), "darwin and the other on windows",
		},
		"two programs with one library": {profileOf("a", "1", shop+library), profileOf("b", "2", mail+library), "different builds"},
		"another program's trace":       {profileOf("a", "1", shop), trace, "different builds"},
		"two architectures": {
			profileOf("a", "", shop+" runtime.mcall@asm_arm64.s"), profileOf("b", "", "x.org/y.F@/y/f.go runtime.mcall@asm_amd64.s"), "different builds",
		},
		"two people's programs, with no main package in sight": {
			profileOf("a", "", "x.org/shop.Sell@/Users/a/shop/sell.go"), profileOf("b", "", "x.org/mail.Send@/Users/b/mail/send.go"), "different builds",
		},
		"two programs' captures":          {recordingOf("a", shop), recordingOf("b", mail), "different builds"},
		"another program's capture":       {profileOf("a", "1", shop), recordingOf("b", mail), "different builds"},
		"two captures of one program":     {recordingOf("a", shop), recordingOf("b", "main.refund@/shop/pay.go"), ""},
		"two packages of one program":     {profileOf("a", "", "x.org/shop.Sell@/app/shop/sell.go"), profileOf("b", "", "x.org/mail.Send@/app/mail/send.go"), ""},
		"one binary under two loads":      {profileOf("a", "1", shop), profileOf("b", "1", mail), ""},
		"one program built in two places": {profileOf("a", "1", shop), profileOf("b", "2", strings.ReplaceAll(shop, "/shop", "/ci")), ""},
		"one binary whose runtime was compiled in two folders": {
			profileOf("a", "", "runtime.ready@/one/runtime/proc.go runtime.memmove@/two/runtime/memmove.s "+shop),
			profileOf("b", "", "runtime.ready@/one/runtime/proc.go main.refund@/shop/pay.go"), "",
		},
		"an idle replica": {profileOf("a", "", shop), profileOf("b", "", "runtime.mcall@/go/src/runtime/asm.s"), ""},
	} {
		_, err := Capture(t.Context(), &capture.Capture{Windows: []capture.Window{c.a, c.b}}, nil)
		if text := fmt.Sprint(err); (err == nil) != (c.want == "") || err != nil && (!strings.Contains(text, c.want) || !strings.HasSuffix(text, "report a\n\tschedtax report b")) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

func TestADumpNamesTheCreatorsInAProfile(t *testing.T) {
	window := func(kind capture.Kind, text string) capture.Window {
		converted, err := profiles.FromText(strings.NewReader(text))
		if err != nil {
			t.Fatal(err)
		}
		return capture.Window{Kind: kind, Data: capture.BytesData(converted[0])}
	}
	var dump, counts string
	for i, entry := range []string{"lib.serve", "lib.loop", "lib.loop"} {
		dump += fmt.Sprintf("goroutine %d [select]:\n%s()\n\tlib.go:1\ncreated by main.main\n\tmain.go:%[1]d +0x1\n", i+2, entry)
	}
	for _, entry := range []string{"lib.serve", "lib.loop"} {
		counts += "1 @ 0x1\n#\t0x1\truntime.gopark+0x1\tproc.go:1\n#\t0x1\t" + entry + "+0x1\tlib.go:9\n"
	}
	windows := []capture.Window{window(capture.GoroutineProfile, "goroutine profile: total 2\n"+counts), window(capture.Creators, dump)}
	ev, err := Capture(t.Context(), &capture.Capture{Windows: windows}, nil)
	if err != nil || len(ev.Segments) != 1 {
		t.Fatalf("got %+v, %v", ev, err)
	}
	if got := ev.Segments[0].Census.Groups; got[0].Family.Start.At().Line != 2 || got[1].Family.Start != nil {
		t.Errorf("got %+v; the second has two possible creators", got)
	}
}
