package perf

import (
	"bytes"
	"debug/buildinfo"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"go/version"
	"io"
	"path"
	"runtime"
	"strings"

	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/capture"
)

var le = binary.LittleEndian

// ErrNotGo is Open's error for any other file.
var ErrNotGo = errors.New("is not a Go program; if it is a script or a launcher, name the Go program that it starts")

// A Binary is a Go executable. All that is read from it is what the runtime itself needs, so stripping removes none of it.
type Binary struct {
	*table
	info *buildinfo.BuildInfo
	// entry is the first instruction, by which a process shows where it loaded the file.
	entry uint64
}

// Open reads an executable. Its errors follow the program's name in a sentence.
func Open(file io.ReaderAt) (*Binary, error) {
	info, err := buildinfo.Read(file)
	if err != nil {
		return nil, ErrNotGo
	}
	release, _, _ := strings.Cut(info.GoVersion, " ")
	if version.IsValid(release) && version.Compare(version.Lang(release), "go1.20") < 0 {
		return nil, fmt.Errorf("was built with %s, and it takes Go 1.20 or later; %s", release, usePprof)
	}
	f, err := elf.NewFile(file)
	if err != nil || f.Machine != map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64}[runtime.GOARCH] {
		return nil, fmt.Errorf("is not built for this machine, which must be linux/amd64 or linux/arm64; %s", usePprof)
	}
	memory, err := load(f)
	if err != nil {
		return nil, fmt.Errorf("cannot be read: %w", err)
	}
	t := findTable(memory)
	if t == nil {
		return nil, fmt.Errorf("has no function table that this schedtax can read: it is packed, obfuscated, or from a newer Go (%s); %s", release, usePprof)
	}
	return &Binary{t, info, f.Entry}, nil
}

// An image is a file's segments at their addresses.
type image []segment

type segment struct {
	*elf.Prog
	data []byte
}

// at returns the bytes from an address to the end of its segment.
func (m image) at(address uint64) []byte {
	for _, s := range m {
		if address-s.Vaddr < uint64(len(s.data)) {
			return s.data[address-s.Vaddr:]
		}
	}
	return nil
}

func load(f *elf.File) (m image, err error) {
	for _, p := range f.Progs {
		if p.Type == elf.PT_LOAD {
			var data bytes.Buffer
			if _, err := data.ReadFrom(p.Open()); err != nil {
				return nil, err
			}
			m = append(m, segment{p, data.Bytes()})
		}
	}
	// A position-independent file may leave its pointers for the loader to fill in.
	start, _ := f.DynValue(elf.DT_RELA) //nolint:misspell // it is the name that ELF gives
	size, _ := f.DynValue(elf.DT_RELASZ)
	for i := uint64(0); len(start) > 0 && len(size) > 0 && i < size[0] && m.at(start[0]+i) != nil; i += 24 {
		r := m.at(start[0] + i)
		if kind, to := word(r, 1), m.at(word(r, 0)); len(to) >= 8 && (kind == uint64(elf.R_X86_64_RELATIVE) || kind == uint64(elf.R_AARCH64_RELATIVE)) {
			le.PutUint64(to, word(r, 2))
		}
	}
	return m, nil
}

// modules returns the main module, whose folder is known from the file of main.main. Dependencies are told by their paths.
func (b *Binary) modules() []capture.Module {
	main := capture.Module{Path: b.info.Main.Path, Version: b.info.Main.Version, Main: true}
	below, inside := strings.CutPrefix(b.info.Path, main.Path)
	if f := b.lookup("main.main"); f != nil && inside && main.Path != "" {
		frames := b.frames(f.entry)
		if main.Dir, inside = strings.CutSuffix(path.Dir(callstack.Stack(frames).Root().File), below); inside {
			return []capture.Module{main}
		}
	}
	return nil
}

// word, half and tail give zero or nothing past the end, so that a damaged file or record cannot cause a panic.
func word(b []byte, index uint64) uint64 {
	if b = tail(b, 8*index); len(b) < 8 {
		return 0
	}
	return le.Uint64(b)
}

func half(b []byte, index uint64) uint64 {
	if b = tail(b, 4*index); len(b) < 4 {
		return 0
	}
	return uint64(le.Uint32(b))
}

func tail(b []byte, offset uint64) []byte { return b[min(offset, uint64(len(b))):] }
