package store

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/schedtax/schedtax/internal/evidence"
)

// A tier says how coarse calm evidence becomes once it has reached an age.
type tier struct{ age, length time.Duration }

var tiers = []tier{
	{age: time.Hour, length: 5 * time.Minute},
	{age: 24 * time.Hour, length: time.Hour},
}

const (
	// Past this part of the limit on size, evidence is merged before its time.
	crowded = 0.7
	// Deleting goes on to this part of the limit, so that it is not needed for every piece.
	afterDeleting = 0.95
)

// A held is one piece of one series.
type held struct {
	series *Series
	piece  Piece
	// nearSpike is set if the piece is to be kept for longest.
	nearSpike bool
}

// makeRoom deletes pieces until so many more bytes fit, and reports whether they do.
// The oldest calm ones go first, and those around a spike last.
func (w *Writer) makeRoom(bytes int64) bool {
	size := w.size()
	if size+bytes <= w.limits.Size {
		return true
	}
	if bytes > w.limits.Size/2 {
		return false
	}
	var all []held
	for _, series := range w.series {
		for i, near := range series.nearSpikes() {
			all = append(all, held{series, series.Pieces[i], near})
		}
	}
	slices.SortFunc(all, func(a, b held) int { return a.piece.End.Compare(b.piece.End) })
	// Spikes may not take all the room, or there would be nothing to compare them with, and no recent past.
	var spikes int64
	for i, h := range slices.Backward(all) {
		if h.nearSpike {
			spikes += h.piece.size
			all[i].nearSpike = spikes <= w.limits.Size/2
		}
	}
	for _, sparing := range []bool{false, true} {
		for _, h := range all {
			if h.nearSpike == sparing && float64(size+bytes) > afterDeleting*float64(w.limits.Size) {
				w.remove(h.series, h.piece)
				size -= h.piece.size
			}
		}
	}
	return true
}

// remove deletes pieces, and their series if it has no others.
func (w *Writer) remove(series *Series, pieces ...Piece) {
	folder := filepath.Join(w.dir, series.ID)
	for _, p := range pieces {
		_ = os.Remove(filepath.Join(folder, p.name())) // if it stays, the next watcher finds it
	}
	series.Pieces = slices.DeleteFunc(series.Pieces, func(p Piece) bool { return slices.Contains(pieces, p) })
	if len(series.Pieces) == 0 {
		_ = os.Remove(filepath.Join(folder, targetName))
		_ = os.Remove(folder)
		delete(w.series, series.ID)
	}
}

// Expire deletes the evidence that is past the limits.
func (w *Writer) Expire(now time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, series := range w.series {
		old := slices.DeleteFunc(slices.Clone(series.Pieces), func(p Piece) bool { return now.Sub(p.End) <= w.limits.Age })
		w.remove(series, old...)
	}
	w.makeRoom(0)
}

// Merge merges the calm pieces that are due, the oldest first, for as long as mayGoOn allows.
func (w *Writer) Merge(now time.Time, mayGoOn func() bool) error {
	for _, g := range w.dueGroups(now) {
		if !mayGoOn() {
			break
		}
		if g.early && !w.isCrowded() {
			continue
		}
		if err := w.merge(g); err != nil {
			return err
		}
	}
	return nil
}

func (w *Writer) isCrowded() bool { return float64(w.Status().Size) > crowded*float64(w.limits.Size) }

// A group is some neighbouring pieces that are to become one.
type group struct {
	id     string
	pieces []Piece
	// early is set if they are not old enough, and are merged only for want of room.
	early bool
}

func (w *Writer) dueGroups(now time.Time) (groups []group) {
	for _, series := range w.Index().Series {
		near := series.nearSpikes()
		var previous time.Time
		for i, p := range series.Pieces {
			slot, early := slotOf(p, now)
			if near[i] || slot.IsZero() {
				previous = time.Time{}
				continue
			}
			if !slot.Equal(previous) {
				groups = append(groups, group{id: series.ID})
			}
			previous = slot
			g := &groups[len(groups)-1]
			g.pieces = append(g.pieces, p)
			g.early = g.early || early
		}
	}
	groups = slices.DeleteFunc(groups, func(g group) bool { return len(g.pieces) < 2 })
	slices.SortFunc(groups, func(a, b group) int { return a.pieces[0].Start.Compare(b.pieces[0].Start) })
	return groups
}

// slotOf returns the start of the stretch whose pieces are merged with p, or the zero Time if that stretch is not over.
func slotOf(p Piece, now time.Time) (slot time.Time, early bool) {
	for _, t := range slices.Backward(tiers) {
		slot = p.Start.Truncate(t.length)
		if now.Sub(slot) >= t.age+t.length {
			return slot, false
		}
	}
	// A spike that is yet to come could still make it one to keep.
	if now.Sub(slot) < tiers[0].length+aroundSpike {
		return time.Time{}, false
	}
	return slot, true
}

// merge writes the merged piece before it deletes the parts. Until then, readers see that it replaces them.
func (w *Writer) merge(g group) error {
	folder := filepath.Join(w.dir, g.id)
	var whole Evidence
	merged := Piece{Start: g.pieces[0].Start}
	for _, p := range g.pieces {
		merged.Merges = max(merged.Merges, p.Merges+1)
		merged.Delay = max(merged.Delay, p.Delay)
		merged.End = slices.MaxFunc([]time.Time{merged.End, p.End}, time.Time.Compare)
		part, err := readPiece(filepath.Join(folder, p.name()))
		if err != nil {
			return nil //nolint:nilerr // it has expired or is damaged, which a report will say, so the group stays as it is
		}
		whole.Append(part)
		if len(whole.Segments) > 0 {
			whole.Segments = evidence.Segments{evidence.Merge(whole.Segments...)}
		}
	}
	content, err := whole.encode()
	if err != nil {
		return err
	}
	merged.Cores = whole.describe().Cores
	merged.size = roomFor(int64(len(content)))

	w.mu.Lock()
	defer w.mu.Unlock()
	fits := w.makeRoom(merged.size)
	series := cmp.Or(w.series[g.id], new(Series))
	if !fits || slices.ContainsFunc(g.pieces, func(p Piece) bool { return !slices.Contains(series.Pieces, p) }) {
		return nil
	}
	if err := w.write(filepath.Join(folder, merged.name()), content, true); err != nil {
		return err
	}
	w.insert(series, merged)
	w.remove(series, g.pieces...)
	return nil
}
