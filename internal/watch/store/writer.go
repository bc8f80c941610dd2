package store

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"
)

const (
	lockName   = "lock"
	tempSuffix = ".tmp"
	// The evidence names the functions and files of every watched program, so it is not for all to read.
	folderMode = 0o750
	fileMode   = 0o640
	// maxBacklog is how much evidence waits in memory while the disk is full.
	maxBacklog = 16 << 20
	// folderSize is the room that a series takes apart from its pieces: its folder, and its target.json.
	folderSize = 2 * blockSize
	// SmallestSize is the least limit on size that leaves room for a few large pieces.
	SmallestSize = 1_000_000
)

// Limits bound a store.
type Limits struct {
	Size int64
	Age  time.Duration
}

// A Writer adds to a store, and keeps it within its limits. A store has one at a time. It is safe for concurrent use.
type Writer struct {
	dir    string
	limits Limits
	lock   *flock.Flock
	// write stands between the writer and the disk, so that a test can fill that.
	write func(name string, content []byte, durable bool) error

	mu     sync.Mutex
	series map[string]*Series
	// backlog holds the pieces that could not be written yet, the oldest first.
	backlog []unwritten
	// dropped counts the pieces that were given up.
	dropped int64
}

type unwritten struct {
	target  Target
	piece   Piece
	content []byte
}

// Create opens a store for writing. It makes one if the folder is missing or empty.
func Create(dir string, limits Limits) (*Writer, error) {
	if err := os.MkdirAll(dir, folderMode); err != nil {
		return nil, fmt.Errorf("cannot make the store: %w", err)
	}
	if !Is(dir) {
		if err := mark(dir); err != nil {
			return nil, err
		}
	}
	w := &Writer{dir: dir, limits: limits, write: writeFile, series: map[string]*Series{}}
	w.lock = flock.New(filepath.Join(dir, lockName))
	locked, err := w.lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("cannot write to the store: %w", err)
	}
	if !locked {
		return nil, fmt.Errorf("another schedtax watch is writing to %s; give each its own --store", dir)
	}
	index, err := Open(dir)
	if err != nil {
		w.Close()
		return nil, err
	}
	for _, series := range index.Series {
		w.series[series.ID] = &series
		w.sweep(series)
	}
	return w, nil
}

// mark makes a folder a store. The writer deletes files, so it will not share a folder with anybody else's.
func mark(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return fmt.Errorf("cannot make the store: %w", err)
	}
	for _, entry := range entries {
		if name := entry.Name(); name != "lost+found" && name != markerName+tempSuffix {
			return fmt.Errorf("%s holds other files, such as %s; give --store an empty or a new folder", dir, name)
		}
	}
	content, _ := json.Marshal(marker{FormatVersion})
	if err := writeFile(filepath.Join(dir, markerName), content, true); err != nil {
		return fmt.Errorf("cannot make the store: %w", err)
	}
	return nil
}

// sweep deletes what a killed watcher left of a series: half-written files, and pieces that had been merged.
func (w *Writer) sweep(series Series) {
	inUse := map[string]bool{}
	for _, p := range series.Pieces {
		inUse[p.name()] = true
	}
	entries, _ := os.ReadDir(filepath.Join(w.dir, series.ID))
	for _, entry := range entries {
		name := entry.Name()
		if _, isPiece := parsePiece(name); isPiece && !inUse[name] || strings.HasSuffix(name, tempSuffix) {
			_ = os.Remove(filepath.Join(w.dir, series.ID, name))
		}
	}
}

// writeFile makes a file appear whole or not at all. If durable is set, it also survives a loss of power.
func writeFile(name string, content []byte, durable bool) error {
	temp := name + tempSuffix
	file, err := os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, fileMode)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err == nil && durable {
		err = file.Sync()
	}
	err = errors.Join(err, file.Close())
	if err == nil {
		err = os.Rename(temp, name)
	}
	if err != nil {
		_ = os.Remove(temp)
	}
	return err
}

// Close lets another writer open the store.
func (w *Writer) Close() { _ = w.lock.Unlock() }

// ID returns the name of the target's folder. It holds nothing that a process could choose.
func (t Target) ID() string {
	content, _ := json.Marshal(t)
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:8])
}

// Add stores a piece. If that fails, the piece waits in memory, and is written by a later call.
func (w *Writer) Add(target Target, e Evidence) error {
	content, err := e.encode()
	if err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	piece := e.describe()
	piece.size = roomFor(int64(len(content)))
	w.backlog = append(w.backlog, unwritten{target, piece, content})
	for len(w.backlog) > 0 {
		if err := w.writePiece(w.backlog[0]); err != nil {
			w.boundBacklog()
			return err
		}
		w.backlog = slices.Delete(w.backlog, 0, 1)
	}
	return nil
}

func (w *Writer) boundBacklog() {
	var size int64
	for _, waiting := range w.backlog {
		size += waiting.piece.size
	}
	for size > maxBacklog {
		size -= w.backlog[0].piece.size
		w.backlog = slices.Delete(w.backlog, 0, 1)
		w.dropped++
	}
}

func (w *Writer) writePiece(u unwritten) error {
	if !w.makeRoom(u.piece.size + folderSize) {
		w.dropped++
		return nil
	}
	id := u.target.ID()
	folder := filepath.Join(w.dir, id)
	if w.series[id] == nil {
		content, _ := json.Marshal(u.target)
		if err := os.MkdirAll(folder, folderMode); err != nil {
			return err
		}
		if err := w.write(filepath.Join(folder, targetName), content, false); err != nil {
			return err
		}
		w.series[id] = &Series{ID: id, Target: u.target}
	}
	if err := w.write(filepath.Join(folder, u.piece.name()), u.content, false); err != nil {
		return err
	}
	w.insert(w.series[id], u.piece)
	return nil
}

func (w *Writer) insert(series *Series, p Piece) {
	series.Pieces = append(series.Pieces, p)
	if n := len(series.Pieces); n > 1 && p.Start.Before(series.Pieces[n-2].End) {
		sortPieces(series.Pieces)
	}
}

// Index lists what has been written so far. If ids are given, it lists only those series.
func (w *Writer) Index(ids ...string) *Index {
	w.mu.Lock()
	defer w.mu.Unlock()
	index := &Index{Dir: w.dir}
	for id, series := range w.series {
		if len(ids) == 0 || slices.Contains(ids, id) {
			index.Series = append(index.Series, Series{ID: id, Target: series.Target, Pieces: slices.Clone(series.Pieces)})
		}
	}
	return index
}

// Status is how a store stands.
type Status struct {
	Size int64
	// Waiting counts the pieces that are held in memory because they could not be written, and Dropped those given up.
	Waiting, Dropped int64
}

// Status returns how the store stands.
func (w *Writer) Status() Status {
	w.mu.Lock()
	defer w.mu.Unlock()
	return Status{Size: w.size(), Waiting: int64(len(w.backlog)), Dropped: w.dropped}
}

func (w *Writer) size() int64 {
	// A folder's entry for a piece takes about this much.
	const entrySize = 128
	total := int64(folderSize)
	for _, series := range w.series {
		total += folderSize
		for i := range series.Pieces {
			total += series.Pieces[i].size + entrySize
		}
	}
	return total
}
