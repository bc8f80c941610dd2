package rewrite

import (
	"go/ast"
	"go/token"
	"go/types"
	"regexp"
	"strconv"

	"golang.org/x/tools/go/ast/inspector"
)

var pollLess = rewrite{
	summary: "poll a tenth as often",
	caution: "what the loop waits for is noticed up to ten times later",
	at: func(e *editor, c inspector.Cursor) bool {
		// If each tick may have work to do, fewer would only get less done.
		if e.finding.Uncertain != "" {
			return false
		}
		candidates := []ast.Node{c.Node()}
		_, clauses := selectAt(c)
		for _, clause := range clauses {
			candidates = append(candidates, receivedFrom(clause.Comm))
		}
		for _, n := range candidates {
			if interval := e.interval(n); interval != nil {
				e.multiply(interval, 10)
				return true
			}
		}
		return false
	},
}

// intervalName tells a library's interval from its other durations, such as a time to live.
var intervalName = regexp.MustCompile(`(?i)interval|period|poll|every|tick|freq|sweep`)

// interval returns the duration that sets the pace of a call, or of a ticker's channel.
func (e *editor) interval(n ast.Node) ast.Expr {
	if call := e.call(n, "time.Sleep", "time.After", "time.Tick", "time.NewTicker", "time.AfterFunc", "(*time.Timer).Reset"); call != nil {
		return call.Args[0]
	}
	if wait := e.deadlineIn(n); wait != nil {
		return wait
	}
	switch n := n.(type) {
	case *ast.CallExpr:
		signature, _ := e.info.TypeOf(n.Fun).(*types.Signature)
		for i := 0; signature != nil && i < min(len(n.Args), signature.Params().Len()); i++ {
			param := signature.Params().At(i)
			if param.Type().String() == "time.Duration" && (intervalName.MatchString(param.Name()) || len(n.Args) == 1 && intervalName.MatchString(e.text(n.Fun))) {
				return n.Args[i]
			}
		}
	case *ast.SelectorExpr:
		v := e.variable(n.X)
		if v == nil || n.Sel.Name != "C" {
			return nil
		}
		for _, mention := range e.mentions(v) {
			set := e.call(assigned(mention), "time.NewTicker")
			if set == nil {
				set = e.call(mention.Parent().Parent().Node(), "(*time.Timer).Reset")
			}
			if set != nil && e.editable(set) {
				return set.Args[0]
			}
		}
	}
	return nil
}

func (e *editor) editable(n ast.Node) bool {
	f, _ := e.locate(n.Pos())
	return f != nil
}

// multiply scales the number in "5 * time.Second" if there is one, or else the whole.
func (e *editor) multiply(x ast.Expr, by int) {
	binary, isBinary := x.(*ast.BinaryExpr)
	number := x
	if isBinary && binary.Op == token.MUL {
		number = binary.X
	}
	if n, err := strconv.Atoi(e.text(number)); err == nil {
		e.replace(number, "%d", by*n)
	} else if isBinary {
		e.replace(x, "%d * (%s)", by, e.text(x))
	} else {
		e.insert(x.Pos(), "%d * ", by)
	}
}
