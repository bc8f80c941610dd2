package store

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Query selects evidence. A zero field selects everything.
type Query struct {
	Since, Until time.Time
	// Target is a program's name, a pod, a container, an address, a process id or the ID of a series.
	Target string
	// Version may be the start of a longer one, as with a revision.
	Version string
}

func (s *Series) isNamed(name string) bool {
	return slices.Contains([]string{s.ID, s.Program, s.Pod, s.Container, s.Address, strconv.Itoa(s.PID)}, name)
}

// Select returns the series that match a query and have evidence in its stretch, in order of program and time.
func (index *Index) Select(q Query) (found []Series) {
	isWhole := slices.ContainsFunc(index.Series, func(s Series) bool { return s.Version == q.Version })
	for _, s := range index.Series {
		hasVersion := q.Version == "" || s.Version == q.Version || !isWhole && strings.HasPrefix(s.Version, q.Version)
		if (q.Target == "" || s.isNamed(q.Target)) && hasVersion && len(s.between(q.Since, q.Until)) > 0 {
			found = append(found, s)
		}
	}
	slices.SortFunc(found, func(a, b Series) int {
		return cmp.Or(cmp.Compare(a.Program, b.Program), a.Pieces[0].Start.Compare(b.Pieces[0].Start), cmp.Compare(a.ID, b.ID))
	})
	return found
}

// ExplainNothing says why a query selects nothing.
func (index *Index) ExplainNothing(q Query) error {
	named := index.Select(Query{Target: q.Target})
	versioned := index.Select(Query{Target: q.Target, Version: q.Version})
	switch {
	case len(index.Select(Query{})) == 0:
		return fmt.Errorf("%s holds no evidence yet; the watcher writes its first within a minute of finding a process", index.Dir)
	case len(named) == 0:
		return fmt.Errorf("%s holds nothing of %q; its programs are %s", index.Dir, q.Target, listOf(index.Series, programOf))
	case len(versioned) == 0:
		return fmt.Errorf("%s holds no version %q; it has %s", index.Dir, q.Version, listOf(named, versionOf))
	}
	first, last := extent(versioned)
	return fmt.Errorf("%s holds nothing in that stretch; its evidence runs from %s to %s",
		index.Dir, FormatTime(first), FormatTime(last))
}

func extent(list []Series) (first, last time.Time) {
	var times []time.Time
	for _, s := range list {
		times = append(times, s.Pieces[0].Start, s.Pieces[len(s.Pieces)-1].End)
	}
	return slices.MinFunc(times, time.Time.Compare), slices.MaxFunc(times, time.Time.Compare)
}

func programOf(s Series) string { return s.Program }
func versionOf(s Series) string { return cmp.Or(s.Version, "one with no version") }

// listOf names some of the distinct values of a label.
func listOf(list []Series, label func(Series) string) string {
	const mostNamed = 10
	var names []string
	for _, s := range list {
		names = append(names, label(s))
	}
	slices.Sort(names)
	names = slices.Compact(names)
	if len(names) > mostNamed {
		names = append(names[:mostNamed], fmt.Sprintf("and %d more", len(names)-mostNamed))
	}
	return strings.Join(names, ", ")
}

// busiest keeps the series that share the value of a label that used the most CPU, and returns the others too.
func busiest(list []Series, q Query, label func(Series) string) (kept, others []Series) {
	cpu := map[string]float64{}
	for _, s := range list {
		for _, period := range s.Periods(q.Since, q.Until) {
			cpu[label(s)] += period.Cores * period.To.Sub(period.From).Seconds()
		}
	}
	best := slices.MaxFunc(slices.Sorted(maps.Keys(cpu)), func(a, b string) int { return cmp.Compare(cpu[a], cpu[b]) })
	for _, s := range list {
		if label(s) == best {
			kept = append(kept, s)
		} else {
			others = append(others, s)
		}
	}
	return kept, others
}

// TimeLayout is how times are shown, in the local zone. ParseTime reads it back.
const TimeLayout = time.DateTime

// FormatTime writes a time in the local zone.
func FormatTime(t time.Time) string { return t.Local().Format(TimeLayout) }

// ParseTime reads how long ago a moment was, or its date and time in the local zone. A time of day
// alone stands for the latest such moment. An empty text gives the zero Time.
func ParseTime(text string, now time.Time) (time.Time, error) {
	text = strings.TrimSpace(text)
	switch text {
	case "":
		return time.Time{}, nil
	case "now":
		return now, nil
	}
	if ago, err := ParseDuration(text); err == nil && ago >= 0 {
		return now.Add(-ago), nil
	}
	dated := []string{time.RFC3339, TimeLayout, "2006-01-02T15:04:05", "2006-01-02 15:04", "2006-01-02T15:04", time.DateOnly}
	for _, layout := range dated {
		if t, err := time.ParseInLocation(layout, text, now.Location()); err == nil {
			return t, nil
		}
	}
	for _, layout := range []string{time.TimeOnly, "15:04"} {
		if clock, err := time.Parse(layout, text); err == nil {
			t := time.Date(now.Year(), now.Month(), now.Day(), clock.Hour(), clock.Minute(), clock.Second(), 0, now.Location())
			if t.After(now) {
				t = t.AddDate(0, 0, -1)
			}
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf("%q is not a time; write how long ago, as in 90m, 2h or 3d, "+
		"or when, as in 03:15 or '2026-05-04 03:15'", text)
}

// ParseDuration is time.ParseDuration, which also reads a number of days, such as 7d.
func ParseDuration(text string) (time.Duration, error) {
	if days, ok := strings.CutSuffix(text, "d"); ok {
		hours, err := time.ParseDuration(days + "h")
		if longest := time.Duration(1<<63-1) / 24; err != nil || hours > longest {
			return 0, fmt.Errorf("%q is not a duration", text)
		}
		return 24 * hours, nil
	}
	return time.ParseDuration(text)
}

// ParseStretch reads the two ends of a query. Either may be empty.
func ParseStretch(since, until string, now time.Time) (q Query, err error) {
	if q.Since, err = ParseTime(since, now); err != nil {
		return q, err
	}
	if q.Until, err = ParseTime(until, now); err != nil {
		return q, err
	}
	if !q.Until.IsZero() && !q.Since.Before(q.Until) {
		return q, fmt.Errorf("the stretch would end (%s) before it begins (%s); the earlier time comes first, as in 2h and then 1h",
			FormatTime(q.Until), FormatTime(q.Since))
	}
	return q, nil
}
