package output

import (
	"slices"
	"strconv"
	"strings"
	"time"
)

// Leeway says which differences are to be expected of a change, although the original's runs do not show them.
type Leeway struct {
	// Settings are the change's variables, as "KEY=VALUE". A program may print them.
	Settings []string
	// Procs is the original's GOMAXPROCS.
	Procs int
	// Wall is how long the original runs. A program may print that too coarsely for it to vary.
	Wall time.Duration
	// AnyOrder is for lines whose order is left to timing, such as those of a log that many goroutines write.
	AnyOrder bool
	// Measurements is for a load generator's report, in which a faster server changes every time and rate.
	Measurements bool
}

// namesSetting reports whether a line mentions a variable that the change sets.
func (l Leeway) namesSetting(line string) bool {
	return slices.ContainsFunc(l.Settings, func(setting string) bool {
		name, _, _ := strings.Cut(setting, "=")
		// Logs spell Go's own variables in many ways, such as go_max_procs.
		if strings.HasPrefix(name, "GO") {
			plain := strings.NewReplacer("_", "", "-", "").Replace(line)
			return strings.Contains(strings.ToUpper(plain), name)
		}
		return hasWord(line, name)
	})
}

// echoes reports whether a line repeats a setting's name, or a value that is too distinct to be there by chance.
func (l Leeway) echoes(line string) bool {
	return l.namesSetting(line) || slices.ContainsFunc(l.Settings, func(setting string) bool {
		_, value, _ := strings.Cut(setting, "=")
		_, err := strconv.Atoi(value)
		return err != nil && hasWord(line, value)
	})
}

// allowsValue reports whether a value of a line may go from before to after.
func (l Leeway) allowsValue(line, before, after string, outputVaries bool) bool {
	if l.isMeasurement(before, outputVaries) {
		return true
	}
	if l.namesSetting(wordsBefore(line, after)) {
		return true
	}
	return slices.ContainsFunc(l.Settings, func(setting string) bool {
		name, value, _ := strings.Cut(setting, "=")
		if strings.Trim(after, ":.") != value {
			return false
		}
		return l.echoes(line) || name == "GOMAXPROCS" && strings.Trim(before, ":.") == strconv.Itoa(l.Procs)
	})
}

// isMeasurement reports whether a word of the original's output is a time or a rate that a faster program changes.
func (l Leeway) isMeasurement(text string, outputVaries bool) bool {
	text = strings.Trim(text, ":.")
	duration, err := time.ParseDuration(text)
	isDuration := err == nil && strings.HasSuffix(text, "s")
	if l.Measurements && outputVaries {
		return isDuration || strings.Count(text, ".") == 1 && isDigit(text[0])
	}
	return isDuration && duration >= l.Wall/2 && duration <= 2*l.Wall
}

// wordsBefore returns a value of a line, after the word that leads up to it.
func wordsBefore(line, value string) string {
	previous := ""
	for text := range splitWords([]byte(line)) {
		if string(text) == value {
			return previous + " " + value
		}
		if isWordByte(text[0]) && len(text) > 1 {
			previous = string(text)
		}
	}
	return ""
}

func hasWord(line, want string) bool {
	for text := range splitWords([]byte(line)) {
		if strings.Trim(string(text), ":.") == want {
			return true
		}
	}
	return false
}
