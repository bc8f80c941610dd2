package perf

import (
	"bytes"
	"debug/buildinfo"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"go/version"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"

	"github.com/edsrzf/mmap-go"

	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/capture"
)

var le = binary.LittleEndian

var machines = map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64}

// ErrNotGo is Open's error for any other file.
var ErrNotGo = errors.New("is not a Go program; if it is a script or a launcher, name the Go program that it starts")

// These limits bound the time and the memory that a malformed file can take. The largest Go programs are well within them.
const (
	maxFileSize     = 2 << 30
	maxWritableSize = 128 << 20
	// maxHeaders limits the segments and the sections, and maxTableSize the tables that describe them.
	maxHeaders   = 4096
	maxTableSize = 1 << 20
)

var errMalformed = errors.New("has headers that are malformed or past schedtax's limits")

// A Binary is a Go executable. All that is read from it is what the runtime itself
// needs, so stripping removes none of it.
type Binary struct {
	*table
	info *buildinfo.BuildInfo
	// endCode is where the file's code ends, by which a process shows where it loaded the file.
	endCode uint64
	// content is a private mapping of the file, so only the pages that are read take memory.
	content mmap.MMap
	// relocated is set if pointers were filled in, which changed some of those pages.
	relocated bool
}

// Open reads an executable. The file may then be closed. Its errors follow the program's name in a sentence.
func Open(file *os.File) (*Binary, error) {
	stat, err := file.Stat()
	if err != nil || !stat.Mode().IsRegular() || stat.Size() == 0 {
		return nil, ErrNotGo
	}
	if stat.Size() > maxFileSize {
		return nil, errors.New("is over 2 GiB, which is the limit for an executable")
	}
	content, err := mmap.Map(file, mmap.COPY, 0)
	if err != nil {
		return nil, fmt.Errorf("cannot be read: %w", err)
	}
	b, err := parse(content)
	if err != nil {
		_ = content.Unmap()
		return nil, err
	}
	return b, nil
}

// close releases the file. The binary must not be used afterwards.
func (b *Binary) close() { _ = b.content.Unmap() }

func parse(content []byte) (*Binary, error) {
	if hasHugeHeaders(content) {
		return nil, errMalformed
	}
	info, err := buildinfo.Read(bytes.NewReader(content))
	if err != nil {
		return nil, ErrNotGo
	}
	release, _, _ := strings.Cut(info.GoVersion, " ")
	if version.IsValid(release) && version.Compare(version.Lang(release), "go1.20") < 0 {
		return nil, fmt.Errorf("was built with %s, and it takes Go 1.20 or later; %s", release, usePprof)
	}
	f, err := elf.NewFile(bytes.NewReader(content))
	if err != nil || f.Class != elf.ELFCLASS64 || f.Machine != machines[runtime.GOARCH] {
		return nil, fmt.Errorf("is not built for this machine, which must be linux/amd64 or linux/arm64; %s", usePprof)
	}
	memory, err := load(f, content)
	if err != nil {
		return nil, err
	}
	b := &Binary{info: info, content: content, relocated: memory.relocate(f)}
	b.table = findTable(memory)
	if b.table == nil {
		return nil, fmt.Errorf("has no function table that this schedtax can read: it is packed, obfuscated, "+
			"or from a newer Go (%.40s); %s", release, usePprof)
	}
	for _, s := range memory {
		if s.Flags&elf.PF_X != 0 {
			b.endCode = max(b.endCode, s.Vaddr+s.Filesz)
		}
	}
	return b, nil
}

// hasHugeHeaders reports whether package elf would take too much memory to open a file. It reads
// every header and the sections' names at once, and unpacks those if they claim to be compressed.
func hasHugeHeaders(content []byte) bool {
	var header elf.Header64
	_, err := binary.Decode(content, le, &header)
	if err != nil || !bytes.HasPrefix(content, []byte(elf.ELFMAG)) || elf.Class(header.Ident[elf.EI_CLASS]) != elf.ELFCLASS64 {
		return false
	}
	countsAreElsewhere := header.Shnum == 0 && header.Shoff != 0
	if countsAreElsewhere || header.Shnum > maxHeaders || header.Phnum > maxHeaders {
		return true
	}
	var names elf.Section64
	_, _ = binary.Decode(tail(content, header.Shoff+uint64(header.Shstrndx)*uint64(header.Shentsize)), le, &names)
	return header.Shnum > 0 && (names.Size > maxTableSize || elf.SectionFlag(names.Flags)&elf.SHF_COMPRESSED != 0)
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

func load(f *elf.File, content []byte) (m image, err error) {
	// A real file has a handful, and each address is looked for in all of them.
	const maxSegments = 32
	var writable uint64
	for _, p := range f.Progs {
		if p.Type != elf.PT_LOAD {
			continue
		}
		data := tail(content, p.Off)
		if uint64(len(data)) < p.Filesz {
			return nil, errors.New("is cut short")
		}
		m = append(m, segment{p, data[:p.Filesz]})
		if p.Flags&elf.PF_W != 0 {
			writable += p.Filesz
		}
	}
	dynamic := f.SectionByType(elf.SHT_DYNAMIC)
	if len(m) > maxSegments || writable > maxWritableSize || dynamic != nil && dynamic.Size > maxTableSize {
		return nil, errMalformed
	}
	return m, nil
}

// relocate fills in the pointers that a position-independent file leaves to the loader. It reports whether there were any.
func (m image) relocate(f *elf.File) (changed bool) {
	const entrySize = 24
	start, _ := f.DynValue(elf.DT_RELA) //nolint:misspell // it is the name that ELF gives
	size, _ := f.DynValue(elf.DT_RELASZ)
	if len(start) == 0 || len(size) == 0 {
		return false
	}
	writable := slices.DeleteFunc(slices.Clone(m), func(s segment) bool { return s.Flags&elf.PF_W == 0 })
	entries := m.at(start[0])
	for entry := range slices.Chunk(entries[:min(size[0], uint64(len(entries)), maxWritableSize)], entrySize) {
		target := writable.at(word(entry, 0))
		kind := word(entry, 1)
		isRelative := kind == uint64(elf.R_X86_64_RELATIVE) || kind == uint64(elf.R_AARCH64_RELATIVE)
		if isRelative && len(target) >= 8 {
			le.PutUint64(target, word(entry, 2))
			changed = true
		}
	}
	return changed
}

// modules returns the main module, whose folder is known from the file of
// main.main. Dependencies are told by their paths.
func (b *Binary) modules() []capture.Module {
	main := capture.Module{Path: b.info.Main.Path, Version: b.info.Main.Version, Main: true}
	below, inside := strings.CutPrefix(b.info.Path, main.Path)
	if f := b.lookup("main.main"); f != nil && inside && main.Path != "" {
		frames := b.frames(f.entry)
		main.Dir, inside = strings.CutSuffix(path.Dir(callstack.Stack(frames).Root().File), below)
		if inside {
			return []capture.Module{main}
		}
	}
	return nil
}

// word, half and tail give zero or nothing past the end, so that a damaged file or record cannot cause a panic.
func word(b []byte, index uint64) uint64 {
	b = tail(b, 8*index)
	if len(b) < 8 {
		return 0
	}
	return le.Uint64(b)
}

func half(b []byte, index uint64) uint64 {
	b = tail(b, 4*index)
	if len(b) < 4 {
		return 0
	}
	return uint64(le.Uint32(b))
}

func tail(b []byte, offset uint64) []byte { return b[min(offset, uint64(len(b))):] }
