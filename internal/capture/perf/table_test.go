package perf

import (
	"debug/elf"
	"errors"
	"math/rand/v2"
	"os"
	"reflect"
	"runtime"
	"slices"
	"testing"

	"github.com/schedtax/schedtax/internal/callstack"
)

func self(t *testing.T) ([]byte, *Binary) {
	file, _ := os.ReadFile(os.Args[0])
	b, err := parse(file)
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" && runtime.GOARCH != "arm64" {
		t.Skip(err)
	} else if err != nil {
		t.Fatal(err)
	}
	return file, b
}

func TestTableAgreesWithTheRuntime(t *testing.T) {
	_, b := self(t)
	bias := uint64(reflect.ValueOf(os.Exit).Pointer()) - b.lookup("os.Exit").entry
	inlined := 0
	for i := range b.count {
		f := b.function(i)
		pc := f.entry + (f.end-f.entry)/3&^3
		got, want := b.frames(pc), runtime.FuncForPC(uintptr(pc+bias))
		if got[0].Line == 0 || want.Name() == "" { // the runtime cannot name the first function
			continue
		}
		file, line := want.FileLine(uintptr(pc + bias))
		if got[0] != (callstack.Frame{Func: callstack.Canonical(want.Name()), File: file, Line: line}) {
			t.Fatalf("at %#x: got %v, want %s %s:%d", pc, got, want.Name(), file, line)
		}
		if outer := runtime.FuncForPC(uintptr(f.entry + bias)); len(got) > 1 && len(b.frames(f.entry)) == 1 {
			if inlined++; got[len(got)-1].Func != callstack.Canonical(outer.Name()) {
				t.Fatalf("at %#x: %v does not end in %s", pc, got, outer.Name())
			}
		}
	}
	if inlined < 100 {
		t.Errorf("only %d addresses were in inlined calls", inlined)
	}
}

func TestDamagedTableGivesNoPanic(t *testing.T) {
	file, b := self(t)
	if _, err := parse(file[:len(file)/3]); err == nil {
		t.Error("a file that was cut short was opened")
	}
	random := rand.New(rand.NewPCG(1, 2))
	for _, part := range slices.Repeat([][]byte{b.functions, b.values, b.units}, 20_000) {
		part[random.IntN(len(part))] = byte(random.Int())
	}
	named := 0
	for i := range b.count {
		named += len(b.frames(b.function(i).entry + 8))
	}
	if named == 0 {
		t.Error("nothing was named")
	}
}

func TestHeadersThatClaimTooMuchAreRefused(t *testing.T) {
	file, _ := self(t)
	const sectionsAt, segmentCountAt, sectionCountAt, namesIndexAt, sectionSize = 40, 56, 60, 62, 64
	names := le.Uint64(file[sectionsAt:]) + sectionSize*uint64(le.Uint16(file[namesIndexAt:]))
	for name, damage := range map[string]func(copied []byte){
		"too many segments":             func(b []byte) { le.PutUint16(b[segmentCountAt:], 60_000) },
		"sections counted elsewhere":    func(b []byte) { le.PutUint16(b[sectionCountAt:], 0) },
		"names that unpack to far more": func(b []byte) { le.PutUint64(b[names+8:], uint64(elf.SHF_COMPRESSED)) },
		"a gigabyte of names":           func(b []byte) { le.PutUint64(b[names+32:], 1<<30) },
	} {
		copied := slices.Clone(file)
		damage(copied)
		if _, err := parse(copied); !errors.Is(err, errMalformed) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
