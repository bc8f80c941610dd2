package rewrite

import (
	"errors"
	"fmt"
	"go/ast"
	"go/token"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/inspector"

	"github.com/schedtax/schedtax/internal/syntax"
)

// dropSeed deletes a call that puts math/rand's functions behind one lock.
//
//	rand.Seed(time.Now().UnixNano())    =>
//
// Since Go 1.20 the generator is seeded at random anyway. Any other seed makes the numbers repeatable, and stays.
var dropSeed = rewrite{
	name:    "drop-seed",
	summary: "delete rand.Seed, which puts math/rand's functions behind one lock",
	reach:   anywhere,
	at: func(e *editor, c inspector.Cursor) error {
		seeds := e.firstOfAll(c, "math/rand.Seed")
		if seeds == nil {
			return errNoMatch
		}
		if e.source.maySet("randautoseed", "go1.20") {
			return errors.New("the module's go line or GODEBUG leaves the generator unseeded without this call")
		}
		if e.source.mayCallUnseen("math/rand.Seed") {
			return errors.New("a function value or a file for another system also seeds the generator")
		}
		for _, seed := range seeds {
			if !e.isClockReading(seed.Node().(*ast.CallExpr).Args[0]) || !e.canDelete(seed) {
				return fmt.Errorf("%s does not just seed from the clock, so the numbers may be meant to repeat",
					e.describe(seed.Node()))
			}
			if err := e.discard(seed.Parent()); err != nil {
				return err
			}
		}
		return nil
	},
}

// isClockReading matches time.Now().UnixNano() and its like, perhaps converted or mixed with another number.
// A time that is rounded, such as the number of the day, is meant to give the same seed again.
func (e *editor) isClockReading(x ast.Expr) bool {
	switch x := ast.Unparen(x).(type) {
	case *ast.BinaryExpr:
		return (x.Op == token.ADD || x.Op == token.XOR) && (e.isClockReading(x.X) || e.isClockReading(x.Y))
	case *ast.CallExpr:
		if e.Info.Types[x.Fun].IsType() {
			return e.isClockReading(x.Args[0])
		}
		if !strings.HasPrefix(syntax.CalleeName(e.Info, x), "(time.Time).Unix") {
			return false
		}
		now := syntax.Receiver(x)
		if zoned := e.call(now, "(time.Time).UTC", "(time.Time).Local"); zoned != nil {
			now = syntax.Receiver(zoned)
		}
		return e.call(now, "time.Now") != nil
	}
	return false
}

// firstOfAll returns all the program's calls of a function, if c is the first of them. Otherwise it returns nil.
func (e *editor) firstOfAll(c inspector.Cursor, name string) []inspector.Cursor {
	if !syntax.Calls(e.Info, c.Node(), name) {
		return nil
	}
	if calls := e.source.callsOf(name); slices.Index(calls, c) == 0 {
		return calls
	}
	return nil
}
