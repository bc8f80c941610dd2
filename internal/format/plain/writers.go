package plain

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

const savedMark = "schedtax-writer="

// WriterPrefix returns the start of a line for which Writer gives that name.
func WriterPrefix(name string) string {
	if name == "" {
		return ""
	}
	return savedMark + name + "\t"
}

// prefixPatterns capture the name that a collector gives to a line's writer.
var prefixPatterns = []struct {
	hint    string // spares most lines the regular expression
	pattern *regexp.Regexp
}{
	// a saved capture
	{savedMark, regexp.MustCompile(`^` + savedMark + `([^\t]+)\t`)},
	// kubectl logs --prefix
	{"[pod/", regexp.MustCompile(`\[(pod/[\w./-]+)\]`)},
	// docker compose
	{"|", regexp.MustCompile(`^\W*([A-Za-z][\w.@-]*) +\|`)},
	// journald and syslog, with the host, since a PID is unique only there
	{"]: ", regexp.MustCompile(`(?:^|[^\w.@/:-])((?:(?:\d*[A-Za-z][\w.-]*|\d+(?:\.\d+){3}) )?[\w.@/-]+\[\d+\]): `)},
	// stern: perhaps a namespace, then the pod, the container and perhaps a time
	{"-", regexp.MustCompile(`^\W*((?:[a-z][a-z\d-]* )?[a-z][a-z\d.]*-[a-z\d.-]+ [a-z][a-z\d-]*) (?:\d[\dTZ:.+ -]* )? *(?:SCHED |[PG]\d+: )`)},
}

// writerField matches the JSON fields that together name a writer.
var writerField = regexp.MustCompile(`"(_HOSTNAME|_PID|pod|pod_name|podName|container_name|containerName)": ?"([\w./@-]+)"`)

// Writer returns the name that a collector gave to the process that wrote a line, or "".
func Writer(raw []byte) string {
	line := string(raw)
	if strings.ContainsAny(line, "\x1b\\") {
		line = strings.ReplaceAll(colourCode.ReplaceAllString(line, ""), `\"`, `"`)
	}
	for _, p := range prefixPatterns {
		if !strings.Contains(line, p.hint) {
			continue
		}
		if match := p.pattern.FindStringSubmatch(line); match != nil {
			return strings.Clone(match[1])
		}
	}
	if strings.Contains(line, `":`) {
		return writerInJSON(line)
	}
	return ""
}

func writerInJSON(line string) string {
	fields := map[string]string{}
	for _, match := range writerField.FindAllStringSubmatch(line, -1) {
		if value, ok := fields[match[1]]; ok && value != match[2] {
			return "" // the entries of several writers share the line
		}
		fields[match[1]] = match[2]
	}
	// Exports do not keep fields in one order.
	var name strings.Builder
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		name.WriteString(" " + fields[key])
	}
	return strings.TrimSpace(name.String())
}
