package source

import (
	"bytes"
	"go/scanner"
	"go/token"
	"regexp"
	"slices"
	"strings"

	"github.com/schedtax/schedtax/internal/callstack"
)

// An outline says where a file has code, and in which declaration. It comes
// from tokens, so that newer syntax or a half-made edit does not spoil it.
type outline struct {
	hasCode      map[int]bool
	declarations []declaration
	// renames is set if a function may have another name in the binary.
	renames bool
}

// A declaration is one at the top level, from its first line to its last.
type declaration struct {
	keyword     token.Token
	name        string
	first, last int
}

func outlineOf(text []byte) outline {
	o := outline{hasCode: map[int]bool{}, renames: bytes.Contains(text, []byte("//go:linkname "))}
	positions := token.NewFileSet().AddFile("", -1, len(text))
	var tokens scanner.Scanner
	tokens.Init(positions, text, nil, 0)
	depth, between := 0, true
	for pos, tok, literal := tokens.Scan(); tok != token.EOF; pos, tok, literal = tokens.Scan() {
		if tok == token.SEMICOLON {
			between = depth == 0
			continue
		}
		line := positions.PositionFor(pos, false).Line
		if between {
			o.declarations = append(o.declarations, declaration{keyword: tok, first: line})
			between = false
		}
		d := &o.declarations[len(o.declarations)-1]
		o.hasCode[line] = true
		d.last = line
		switch {
		case tok == token.LPAREN || tok == token.LBRACE || tok == token.LBRACK:
			depth++
		case tok == token.RPAREN || tok == token.RBRACE || tok == token.RBRACK:
			depth = max(0, depth-1)
		case tok == token.IDENT && depth == 0 && d.name == "":
			d.name = literal
		}
	}
	return o
}

// holds reports whether the frame's line is code in the frame's function.
func (o outline) holds(f callstack.Frame) bool {
	names := strings.FieldsFunc(f.Func[strings.IndexByte(f.Func, '.')+1:], func(r rune) bool {
		return strings.ContainsRune(".-[", r)
	})
	return o.hasCodeIn(f.Line, func(d declaration) bool {
		if d.keyword == token.VAR {
			return isClosure(f) || slices.Contains(names, "init")
		}
		return slices.Contains(names, d.name)
	})
}

// runs reports whether a line has code that a frame could name.
func (o outline) runs(line int) bool {
	return o.hasCodeIn(line, func(declaration) bool { return true })
}

// misplaces reports whether the frame's line is surely outside its function. Before
// Go 1.21, the name of an inlined closure left out the function that it was written in.
func (o outline) misplaces(f callstack.Frame) bool {
	return !o.holds(f) && !isClosure(f) && !o.renames && strings.Contains(f.Func, ".")
}

func (o outline) hasCodeIn(line int, matches func(declaration) bool) bool {
	return o.hasCode[line] && slices.ContainsFunc(o.declarations, func(d declaration) bool {
		return d.first <= line && line <= d.last && (d.keyword == token.FUNC || d.keyword == token.VAR) && matches(d)
	})
}

var closureName = regexp.MustCompile(`(?:\.(?:func|gowrap|deferwrap)|-range)\d+(?:\.\d+)*$`)

func isClosure(f callstack.Frame) bool { return closureName.MatchString(f.Func) }
