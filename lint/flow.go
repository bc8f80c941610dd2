package lint

import (
	"go/ast"
	"go/types"
	"slices"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/passes/ctrlflow"
	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/cfg"

	"github.com/schedtax/schedtax/internal/syntax"
)

// maxStates bounds one search. Past it the checks keep quiet.
const maxStates = 20_000

// flow is the control-flow graph of one function.
type flow struct {
	info  *types.Info
	fn    inspector.Cursor
	graph *cfg.CFG
	// selects maps each communication to its select. The graph lists them all
	// ahead of the select's branches, although only one takes place.
	selects map[ast.Node]*ast.SelectStmt
	// tests counts the if statements that test each condition. Only one that
	// is tested twice is worth remembering along a path.
	tests map[string]int
}

// flowAround returns the flow of the function that holds c, or nil.
func flowAround(pass *analysis.Pass, c inspector.Cursor) *flow {
	fn := syntax.Function(c)
	if !fn.Valid() {
		return nil
	}
	f := &flow{info: pass.TypesInfo, fn: fn, selects: map[ast.Node]*ast.SelectStmt{}, tests: map[string]int{}}
	graphs := pass.ResultOf[ctrlflow.Analyzer].(*ctrlflow.CFGs)
	switch fn := fn.Node().(type) {
	case *ast.FuncDecl:
		f.graph = graphs.FuncDecl(fn)
	case *ast.FuncLit:
		f.graph = graphs.FuncLit(fn)
	}
	if f.graph == nil {
		return nil
	}
	for n := range ast.Preorder(fn.Node()) {
		switch n := n.(type) {
		case *ast.SelectStmt:
			comms, _ := syntax.Cases(n)
			for _, clause := range comms {
				f.selects[clause.Comm] = n
			}
		case *ast.IfStmt:
			f.tests[parseCondition(n.Cond).text]++
		}
	}
	return f
}

// A point is a place on a path: the next node to run, and what is known there.
type point struct {
	block *cfg.Block
	index int
	known knowledge
}

// after returns the point that follows n. Its block is nil if n is dead code.
func (f *flow) after(n ast.Node) point {
	for _, block := range f.graph.Blocks {
		if i := slices.Index(block.Nodes, n); i >= 0 && block.Live {
			return point{block: block, index: i + 1}
		}
	}
	return point{}
}

// startOf returns the start of the block of the given kind that stmt gave rise to.
func (f *flow) startOf(kind cfg.BlockKind, stmt ast.Stmt) point {
	for _, block := range f.graph.Blocks {
		if block.Kind == kind && block.Stmt == stmt && block.Live {
			return point{block: block}
		}
	}
	return point{}
}

// A search follows every path from a point until it meets the goal or is cut.
type search struct {
	goal     func(ast.Node) bool
	cutNode  func(ast.Node) bool
	cutBlock func(from, to *cfg.Block) bool
}

func is(goal ast.Node) func(ast.Node) bool {
	return func(n ast.Node) bool { return n == goal }
}

// An outcome says how the paths of a search ended.
type outcome struct {
	reached bool // some path met the goal
	lost    bool // some path was cut, or left the function
}

func (o outcome) alwaysReached() bool { return o.reached && !o.lost }

func (f *flow) run(start point, s search) outcome {
	type state struct {
		block *cfg.Block
		known string
	}
	var result outcome
	if start.block == nil {
		return result
	}
	seen := map[state]bool{}
	for pending := []point{start}; len(pending) > 0; {
		at := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		for _, next := range f.step(at, s, &result) {
			if key := (state{next.block, next.known.String()}); !seen[key] {
				seen[key] = true
				pending = append(pending, next)
			}
		}
		if len(seen) > maxStates {
			return outcome{lost: true}
		}
	}
	return result
}

// step runs to the end of a block and returns the points that can follow.
func (f *flow) step(at point, s search, result *outcome) []point {
	for _, n := range at.block.Nodes[at.index:] {
		if s.goal(n) {
			result.reached = true
			return nil
		}
		if s.cutNode != nil && s.cutNode(n) {
			result.lost = true
			return nil
		}
		at.known = at.known.after(n)
	}
	// The block after the last case of a select without a default is never entered.
	if len(at.block.Succs) == 0 && !isMissingDefault(at.block) {
		result.lost = true
	}
	var next []point
	for _, to := range f.successors(at) {
		if s.cutBlock != nil && s.cutBlock(at.block, to.block) {
			result.lost = true
			continue
		}
		next = append(next, to)
	}
	return next
}

func isMissingDefault(block *cfg.Block) bool {
	return block.Kind == cfg.KindSelectAfterCase && len(block.Nodes) == 0
}

// successors leaves out a branch that contradicts what is known.
func (f *flow) successors(at point) []point {
	cond := branchCondition(at.block)
	var next []point
	for i, block := range at.block.Succs {
		known, taken := at.known, i == 0
		if cond != nil {
			if known.implies(cond, !taken) {
				continue
			}
			if f.tests[parseCondition(cond).text] > 1 {
				known = known.with(cond, taken)
			}
		}
		next = append(next, point{block: block, known: known})
	}
	return next
}

// branchCondition returns the condition of the if statement that ends block, or
// nil. The block's first successor is the one for a true condition.
func branchCondition(block *cfg.Block) ast.Expr {
	if len(block.Succs) == 2 && block.Succs[0].Kind == cfg.KindIfThen {
		return block.Succs[0].Stmt.(*ast.IfStmt).Cond
	}
	return nil
}
