// Package store keeps what schedtax watch sees, in a folder:
//
//	schedtax-store.json                       the version of the format
//	ID/target.json                            what one process or address is
//	ID/START-END-MERGES-CORES-DELAY.schedtax  one piece of its evidence
//
// A piece is an ordinary capture that holds segments. Its name says enough to list, select and expire
// it without opening it. Files are renamed into place and never changed, so a crash damages none.
package store

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// FormatVersion is the version of the folder's layout. Each piece has a version of its own, as a capture.
const FormatVersion = 1

const (
	markerName = "schedtax-store.json"
	targetName = "target.json"
)

type marker struct {
	Format int `json:"format"`
}

// A Target is one process, or one build of the program at a pprof address. A field is empty if it is unknown.
type Target struct {
	// Program is the name of the executable, or else the address.
	Program string `json:"program"`
	// Version is the main module's version, or else its revision or the start of its build ID.
	Version   string `json:"version,omitempty"`
	Container string `json:"container,omitempty"`
	Pod       string `json:"pod,omitempty"`
	PID       int    `json:"pid,omitempty"`
	// Address holds no credentials.
	Address string `json:"address,omitempty"`
}

// Where says which of a program's processes the target is.
func (t Target) Where() string {
	switch {
	case t.Address != "":
		return t.Address
	case t.Pod != "":
		return fmt.Sprintf("pid %d in pod %s", t.PID, t.Pod)
	case t.Container != "":
		return fmt.Sprintf("pid %d in container %s", t.PID, t.Container)
	}
	return fmt.Sprintf("pid %d", t.PID)
}

// A Series is a target and its pieces, in order of time.
type Series struct {
	// ID is the name of its folder.
	ID string
	Target
	Pieces []Piece
}

// A Piece is one file of evidence.
type Piece struct {
	Start, End time.Time
	// Merges is how many times the evidence has been merged.
	Merges int
	// Cores is how many CPUs the target kept busy, and Delay the longest that a request is known to have waited.
	Cores float64
	Delay time.Duration
	// size is the room that the file takes on a disk.
	size int64
}

// Length returns the time that the piece covers.
func (p Piece) Length() time.Duration { return p.End.Sub(p.Start) }

// In a piece's name, the times are in milliseconds, and the cores in millionths.
const (
	pieceName = "%d-%d-%d-%d-%d.schedtax"
	million   = 1e6
)

func (p Piece) name() string {
	cores := int64(p.Cores*million + 0.5)
	return fmt.Sprintf(pieceName, p.Start.UnixMilli(), p.End.UnixMilli(), p.Merges, cores, p.Delay.Milliseconds())
}

func parsePiece(name string) (p Piece, ok bool) {
	var start, end, cores, delay int64
	_, err := fmt.Sscanf(name, pieceName, &start, &end, &p.Merges, &cores, &delay)
	p.Start = time.UnixMilli(start)
	p.End = time.UnixMilli(end)
	p.Cores = float64(cores) / million
	p.Delay = time.Duration(delay) * time.Millisecond
	return p, err == nil && p.name() == name
}

// replaces reports whether p was merged from another piece. Both exist if the watcher was killed during that merge.
func (p Piece) replaces(other Piece) bool {
	return p.Merges > other.Merges && !other.Start.Before(p.Start) && !other.End.After(p.End)
}

// blockSize is the unit in which most file systems give out room.
const blockSize = 4096

func roomFor(bytes int64) int64 { return (bytes + blockSize - 1) / blockSize * blockSize }

// An Index lists what a store holds at one moment.
type Index struct {
	Dir    string
	Series []Series
}

// Is reports whether a path is the folder of a store.
func Is(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, markerName))
	return err == nil
}

func checkFormat(dir string) error {
	var m marker
	err := readJSON(filepath.Join(dir, markerName), &m)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s is not a store; name the folder that 'schedtax watch' was given with --store", dir)
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("no permission to read %s; run schedtax as the user that runs 'schedtax watch', or with sudo", dir)
	case m.Format > FormatVersion:
		return fmt.Errorf("the store %s has format %d and this schedtax reads up to %d; install a newer schedtax",
			dir, m.Format, FormatVersion)
	case err != nil:
		return fmt.Errorf(`%s in %s is damaged (%w); replace its content with {"format": %d}`, markerName, dir, err, FormatVersion)
	}
	return nil
}

func readJSON(name string, value any) error {
	content, err := os.ReadFile(name)
	if err != nil {
		return err
	}
	return json.Unmarshal(content, value)
}

// Open lists a store, which a watcher may be writing to meanwhile.
func Open(dir string) (*Index, error) {
	if err := checkFormat(dir); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	index := &Index{Dir: dir}
	for _, entry := range entries {
		series := Series{ID: entry.Name()}
		folder := filepath.Join(dir, series.ID)
		err := readJSON(filepath.Join(folder, targetName), &series.Target)
		if !entry.IsDir() || errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			series.Program = series.ID // its evidence is still good
		}
		series.Pieces = listPieces(folder)
		index.Series = append(index.Series, series)
	}
	return index, nil
}

func listPieces(folder string) (pieces []Piece) {
	entries, _ := os.ReadDir(folder) // it may have expired since it was seen
	var merged []Piece
	for _, entry := range entries {
		p, ok := parsePiece(entry.Name())
		if info, err := entry.Info(); ok && err == nil {
			p.size = roomFor(info.Size())
			pieces = append(pieces, p)
			if p.Merges > 0 {
				merged = append(merged, p)
			}
		}
	}
	pieces = slices.DeleteFunc(pieces, func(p Piece) bool {
		return slices.ContainsFunc(merged, func(m Piece) bool { return m.replaces(p) })
	})
	sortPieces(pieces)
	return pieces
}

func sortPieces(pieces []Piece) {
	slices.SortFunc(pieces, func(a, b Piece) int { return cmp.Or(a.Start.Compare(b.Start), a.End.Compare(b.End)) })
}
