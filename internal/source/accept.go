package source

import (
	"regexp"
	"slices"
	"strings"
)

// A space after the slashes is allowed because people type one out of habit,
// and a comment that is silently ignored would be hard to diagnose.
var directive = regexp.MustCompile(`^//[ \t]*schedtax:accept[ \t]+([^\s:]+):?(.*)`)

// Accepts reports whether a line of Go source ends in "//schedtax:accept RULE
// reason" for the rule, and returns the reason it gives, which may be empty. The comment may
// name several rules, joined by commas, and may follow another comment.
func Accepts(lineText, rule string) (reason string, ok bool) {
	rest := lineComment(lineText)
	for {
		if m := directive.FindStringSubmatch(rest); m != nil && slices.Contains(strings.Split(m[1], ","), rule) {
			return strings.TrimSpace(m[2]), true
		}
		if rest == "" {
			return "", false
		}
		next := strings.Index(rest[1:], "//")
		if next < 0 {
			return "", false
		}
		rest = rest[1+next:]
	}
}

// literalOrComment matches the tokens inside which "//" starts no comment, and
// the line comment itself.
var literalOrComment = regexp.MustCompile(`"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])+'|` + "`[^`]*`" + `|/\*.*?\*/|//.*`)

// lineComment returns the line's // comment, or "" if it has none.
func lineComment(line string) string {
	for _, token := range literalOrComment.FindAllString(line, -1) {
		if strings.HasPrefix(token, "//") {
			return token
		}
	}
	return ""
}
