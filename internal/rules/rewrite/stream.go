package rewrite

import (
	"errors"
	"fmt"
	"go/ast"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/schedtax/schedtax/internal/prove"
	"github.com/schedtax/schedtax/internal/syntax"
)

// A stream is a set of channels that are only made, sent on, ranged over and closed, all in code that can be seen.
type stream struct {
	prove.Value
	// makes holds calls, sends and ranges hold statements, and closes holds the statements that call or defer close.
	makes, sends, ranges, closes []inspector.Cursor
}

// channelAt returns the channel that c makes, sends on, ranges over or takes a value from. Otherwise it is not valid.
func (e *editor) channelAt(c inspector.Cursor) inspector.Cursor {
	var x ast.Expr
	switch n := c.Node().(type) {
	case *ast.SendStmt:
		x = n.Chan
	case *ast.RangeStmt:
		x = n.X
	case *ast.AssignStmt:
		x = syntax.ReceivedFrom(n)
	case *ast.CallExpr:
		if e.call(n, "make") != nil {
			x = n
		}
	case *ast.SelectStmt:
		comms, _ := syntax.Cases(n)
		// A signal beside a channel of items is how the goroutine is stopped, and not what it is busy with.
		var signal inspector.Cursor
		for _, clause := range comms {
			channel := e.channelAt(find(c, clause.Comm))
			if channel.Valid() && !e.carriesSignals(channel) {
				return channel
			}
			if !signal.Valid() {
				signal = channel
			}
		}
		return signal
	}
	if x == nil || e.Info.TypeOf(x) == nil {
		return inspector.Cursor{}
	}
	if _, ok := e.Info.TypeOf(x).Underlying().(*types.Chan); !ok {
		return inspector.Cursor{}
	}
	return find(c, x)
}

// isSignal reports whether a channel is one of signals or a semaphore, whose capacity has a meaning.
func isSignal(channel *types.Chan) bool {
	item := channel.Elem().Underlying().String()
	return item == "struct{}" || item == "bool"
}

func (e *editor) carriesSignals(channel inspector.Cursor) bool {
	return isSignal(e.Info.TypeOf(channel.Node().(ast.Expr)).Underlying().(*types.Chan))
}

// streamAt follows the channel at c.
func (e *editor) streamAt(c inspector.Cursor) (*stream, error) {
	channel := e.channelAt(c)
	if !channel.Valid() {
		return nil, errNoMatch
	}
	if e.carriesSignals(channel) {
		return nil, errors.New("the channel carries signals, not items")
	}
	s := &stream{Value: e.Follow(channel)}
	if s.Open || s.Nil {
		return nil, errors.New("the channel is exported, or reaches code that cannot be followed")
	}
	for _, source := range s.Sources {
		made := e.call(source.Node(), "make")
		if made == nil || !syntax.Is[*ast.ChanType](made.Args[0]) {
			return nil, fmt.Errorf("the channel comes from %s, which cannot be changed", e.describe(source.Node()))
		}
		s.makes = append(s.makes, source)
	}
	for _, use := range s.Uses {
		switch parent := use.Parent(); {
		case use.ParentEdgeKind() == edge.SendStmt_Chan:
			s.sends = append(s.sends, parent)
		case use.ParentEdgeKind() == edge.RangeStmt_X:
			s.ranges = append(s.ranges, parent)
		case e.call(parent.Node(), "close") != nil && parent.ParentEdgeKind() != edge.GoStmt_Call:
			s.closes = append(s.closes, parent.Parent())
		default:
			const reason = "%s is not read by a range loop, so a send may be how the goroutines keep in step"
			return nil, fmt.Errorf(reason, e.describe(use.Node()))
		}
	}
	if len(s.makes) == 0 || len(s.sends) == 0 || len(s.ranges) == 0 || len(s.closes) != len(s.makes) {
		return nil, errors.New("the channel is not closed in one place, so its last items may never be received")
	}
	return s, nil
}

// join adds the channels of another stream.
func (s *stream) join(other *stream) {
	s.Wrapped = s.Wrapped || other.Wrapped
	s.Holders = append(s.Holders, other.Holders...)
	s.Functions = append(s.Functions, other.Functions...)
	s.makes = append(s.makes, other.makes...)
	s.sends = append(s.sends, other.sends...)
	s.ranges = append(s.ranges, other.ranges...)
	s.closes = append(s.closes, other.closes...)
}

// isOwnOperation matches the stream's own sends, ranges and closes.
func (s *stream) isOwnOperation(c inspector.Cursor) bool {
	return slices.Contains(s.sends, c) || slices.Contains(s.ranges, c) || slices.Contains(s.closes, c.Parent())
}

// spelledTypes returns the channel types that the stream's variables, fields and functions are declared with.
func (e *editor) spelledTypes(s *stream) ([]*ast.ChanType, error) {
	if s.Wrapped {
		return nil, errors.New("the channel is converted, or is kept in a slice or a map")
	}
	var spelled []ast.Expr
	var named []types.Object
	for _, holder := range s.Holders {
		switch n := holder.Parent().Node().(type) {
		case *ast.Field:
			if len(n.Names) > 1 {
				return nil, fmt.Errorf("%s shares its type with another name", e.describe(holder.Node()))
			}
			spelled = append(spelled, n.Type)
		case *ast.ValueSpec:
			if n.Type != nil && len(n.Names) > 1 {
				return nil, fmt.Errorf("%s shares its type with another name", e.describe(holder.Node()))
			}
			spelled = append(spelled, n.Type)
		}
		v := e.variable(holder.Node())
		if decl, ok := syntax.TopLevel(holder).Node().(*ast.FuncDecl); ok && v.Kind() == types.ParamVar {
			named = append(named, e.Info.Defs[decl.Name])
		} else if v.IsField() {
			// A literal without keys names only the struct's type.
			for spec := range holder.Enclosing((*ast.TypeSpec)(nil)) {
				named = append(named, e.Info.Defs[spec.Node().(*ast.TypeSpec).Name])
			}
			named = append(named, v)
		} else if !prove.IsLocal(v) {
			named = append(named, v)
		}
	}
	for _, fn := range s.Functions {
		decl, ok := fn.Node().(*ast.FuncDecl)
		if !ok || len(decl.Type.Results.List[0].Names) > 0 {
			return nil, errors.New("the channel is a named result, or that of a function literal")
		}
		spelled = append(spelled, decl.Type.Results.List[0].Type)
		named = append(named, e.Info.Defs[decl.Name])
	}
	for _, obj := range named {
		if e.source.unreadMentions(obj.Pkg(), obj.Name(), true) {
			return nil, fmt.Errorf("the type of %s would change, and a test or a file for another system uses it",
				obj.Name())
		}
	}
	var channels []*ast.ChanType
	for _, t := range spelled {
		if channel, ok := t.(*ast.ChanType); ok {
			channels = append(channels, channel)
		} else if t != nil {
			return nil, fmt.Errorf("the channel is kept in a %s", types.ExprString(t))
		}
	}
	return channels, nil
}
