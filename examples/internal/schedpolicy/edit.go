package schedpolicy

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"slices"
)

const endOfFile = ""

// An edit adds code to a file of package runtime: at the start of a function,
// or at the end of a struct, where it moves no field that assembly relies on.
type edit struct {
	file   string
	target string // the name of a function or struct, or endOfFile
	code   string
}

func (e edit) apply(source []byte) ([]byte, error) {
	offset, err := e.offset(source)
	if err != nil {
		return nil, err
	}
	return slices.Concat(source[:offset], []byte("\n"+e.code+"\n"), source[offset:]), nil
}

func (e edit) offset(source []byte) (int, error) {
	if e.target == endOfFile {
		return len(source), nil
	}
	positions := token.NewFileSet()
	file, err := parser.ParseFile(positions, e.file, source, parser.SkipObjectResolution)
	if err != nil {
		return 0, err
	}
	for node := range ast.Preorder(file) {
		switch node := node.(type) {
		case *ast.FuncDecl:
			if node.Name.Name == e.target && node.Recv == nil && node.Body != nil {
				return positions.Position(node.Body.Lbrace).Offset + 1, nil
			}
		case *ast.TypeSpec:
			if record, ok := node.Type.(*ast.StructType); ok && node.Name.Name == e.target {
				return positions.Position(record.Fields.Closing).Offset, nil
			}
		}
	}
	return 0, fmt.Errorf("runtime/%s declares no %s: %s", e.file, e.target, versionHint)
}
