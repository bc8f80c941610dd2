package prove

import (
	"go/ast"
	"go/types"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/inspector"

	"github.com/schedtax/schedtax/internal/syntax"
)

// The standard library rests on assembly and unsafe code, so its effects come from these tables and
// not from its source. A function that they do not list may do anything.

// standardEffects lists functions by a pattern for their full names. The first that matches counts.
var standardEffects = []struct {
	names  *regexp.Regexp
	effect Effect
}{
	{whole(`runtime\.(NumCPU|KeepAlive)|\(error\)\.Error|context\.(Background|TODO)`), 0},
	{whole(`\(context\.Context\)\.(Done|Deadline|Value)|\(\*os\.File\)\.Name`), 0},
	{whole(`\(time\.(Time|Duration|Month|Weekday)\)\.\w+|time\.(Unix\w*|Date|Parse|ParseDuration)`), 0},
	{whole(`fmt\.(Sprint|Append|Errorf|Fprint)\w*|io\.(WriteString|ReadFull)|go/parser\.ParseExpr`), 0},
	{whole(`encoding/json\.(Marshal|Unmarshal|Valid)|path/filepath\.(Join|Base|Dir|Ext|Clean)`), 0},
	{whole(`\(\*bufio\.Scanner\)\.(Text|Bytes|Err)|\(\*bufio\.Reader\)\.Buffered`), 0},
	{whole(`\(context\.Context\)\.Err|.*sync/atomic\..*Load\w*`), Observes},
	{whole(`(\(\*)?sync/atomic\..*|\(\*sync\.WaitGroup\)\.(Add|Done)|\(\*sync\.Cond\)\.(Signal|Broadcast)`), Signals},
	{whole(`math/rand(/v2)?\.(N|U?[Ii]nt\w*|\w*Float\d+|Perm)`), Writes},
	{whole(`time\.(Now|Since|Until)`), Clock},
	{whole(`runtime\.Gosched`), Yields},
	{whole(`time\.Sleep`), Sleeps},
	{whole(`\(\*sync\.(WaitGroup|Cond)\)\.Wait`), Waits},
	{whole(`fmt\.Print\w*|(log\.|\(\*log\.Logger\)\.)Print\w*`), Output},
	{whole(`(log/slog\.|\(\*log/slog\.Logger\)\.)(Debug|Info|Warn|Error)`), Output},
	{whole(`\(\*(os\.File|bufio\.Writer|io\.PipeWriter)\)\.(Write|WriteString|WriteByte|WriteRune|Flush)`), Output},
	{whole(`\(\*bufio\.Scanner\)\.Scan|\(\*bufio\.Reader\)\.Read\w*|\(\*os\.File\)\.Read`), Input},
	{whole(`os\.(Open|ReadFile|Stat)|bufio\.New(Scanner|Reader)|\(\*os\.File\)\.Close`), Input},
	{whole(`(log\.|\(\*log\.Logger\)\.)(Fatal|Panic)\w*|os\.Exit`), Ends},
}

// computingPackages only compute on their arguments, and call the functions and methods that are passed to them.
var computingPackages = whole(`bytes|cmp|errors|maps|math|math/(bits|cmplx)|net/(netip|url)|path|regexp|slices|sort|` +
	`strconv|strings|unicode(/\w+)?|hash(/(adler32|crc32|crc64|fnv))?|crypto/(md5|sha1|sha256|sha512)|` +
	`encoding/(base32|base64|binary|hex)`)

var (
	// writingNames are those of the functions that write to the slices, maps or pointers that are passed to them.
	writingNames = regexp.MustCompile(`^(Append|Put|Sort|Stable|Slice|Ints|Strings|Float64s|Read|Reverse|` +
		`Encode$|Decode$|Copy|Delete|Insert|Compact|Replace$|Unmarshal|As$|Sum$|Expand|EncodeRune|Set$|Add$|Del$)`)
	// memoryStreams are the readers and writers that never leave memory.
	memoryStreams = whole(`bytes\.(Buffer|Reader)|strings\.(Builder|Reader)|hash\.Hash(32|64)?`)
	// immutableTypes have pointer methods that change nothing.
	immutableTypes = whole(`regexp\.Regexp|strings\.Replacer|encoding/base(32|64)\.Encoding`)
	// implicitMethods are those that formatting, encoding and sorting call on an argument.
	implicitMethods = whole(`String|GoString|Error|Format|LogValue|Is|As|Unwrap|(Unm|M)arshal\w+|Len|Less|Swap`)
)

// whole returns a regular expression that matches a whole string against any of the patterns.
func whole(patterns ...string) *regexp.Regexp {
	return regexp.MustCompile(`^(` + strings.Join(patterns, "|") + `)$`)
}

// isStandard reports whether fn's import path has the form of the standard library's.
func isStandard(fn *types.Func) bool {
	return fn.Pkg() == nil || IsStandardPath(fn.Pkg().Path())
}

// IsStandardPath reports whether an import path has the form of the standard library's: no dot in its first element.
func IsStandardPath(path string) bool {
	first, _, _ := strings.Cut(path, "/")
	return !strings.Contains(first, ".")
}

func onlyComputes(fn *types.Func) bool {
	return fn.Pkg() != nil && computingPackages.MatchString(fn.Pkg().Path()) && fn.Name() != "Longest"
}

// callStandard accounts for a call of the standard library. It reports false if the tables do not list it.
func (w *walker) callStandard(c inspector.Cursor, fn *types.Func, f frame) bool {
	if !isStandard(fn) {
		return false
	}
	call := c.Node().(*ast.CallExpr)
	receiver := ""
	if fn.Signature().Recv() != nil && syntax.Receiver(call) != nil {
		receiver = syntax.TypeName(w.Info.TypeOf(syntax.Receiver(call)))
	}
	effect, listed := w.standardEffect(c, fn)
	if !listed && !memoryStreams.MatchString(receiver) {
		return false
	}
	w.add(effect, c, f)
	if recv := fn.Signature().Recv(); recv != nil && effect == 0 && !immutableTypes.MatchString(receiver) {
		_, byPointer := recv.Type().(*types.Pointer)
		write := byPointer || memoryStreams.MatchString(receiver) || writingNames.MatchString(fn.Name())
		if write {
			w.summary.record(pointee, 0, recv.Type(), true)
			w.summary.addReachable(recv.Type(), true, map[types.Type]bool{})
			w.add(Writes, c, f)
		}
	}
	params := fn.Signature().Params()
	for i, arg := range call.Args {
		if params.Len() > 0 {
			w.passToStandard(c.Child(arg), params.At(min(i, params.Len()-1)).Type(), fn, f)
		}
	}
	return true
}

func (w *walker) standardEffect(c inspector.Cursor, fn *types.Func) (Effect, bool) {
	receiver := fn.Signature().Recv()
	if receiver != nil && strings.HasSuffix(syntax.TypeName(receiver.Type()), "Mutex") {
		if w.isPairedLock(c) {
			return Locks, true
		}
		return Signals | Waits, true
	}
	for _, entry := range standardEffects {
		if entry.names.MatchString(fn.FullName()) {
			return entry.effect, true
		}
	}
	return 0, onlyComputes(fn)
}

// isPairedLock matches either half of a critical section: a Lock with an Unlock later in the same list
// of statements. Any other use of a mutex may be a way of waiting for another goroutine.
func (w *walker) isPairedLock(call inspector.Cursor) bool {
	n := call.Node().(*ast.CallExpr)
	selector, ok := n.Fun.(*ast.SelectorExpr)
	if !ok || !syntax.InList(call.Parent()) {
		return false
	}
	partners := map[string]string{"Lock": "Unlock", "RLock": "RUnlock", "Unlock": "Lock", "RUnlock": "RLock"}
	partner := types.ExprString(selector.X) + "." + partners[selector.Sel.Name]
	isPartner := func(other *ast.CallExpr) bool { return types.ExprString(other.Fun) == partner }
	if strings.HasSuffix(selector.Sel.Name, "Unlock") {
		return syntax.Contains(syntax.Function(call).Node(), func(other *ast.CallExpr) bool {
			return isPartner(other) && other.Pos() < n.Pos()
		})
	}
	return slices.ContainsFunc(syntax.Following(call.Parent()), func(stmt inspector.Cursor) bool {
		inner, ok := stmt.FirstChild()
		return ok && syntax.Is[*ast.CallExpr](inner.Node()) && isPartner(inner.Node().(*ast.CallExpr))
	})
}

// passToStandard accounts for what a listed function does with one of its arguments.
func (w *walker) passToStandard(arg inspector.Cursor, param types.Type, fn *types.Func, f frame) {
	t := w.Info.TypeOf(arg.Node().(ast.Expr))
	name := syntax.TypeName(t)
	switch stream := syntax.TypeName(param); {
	case stream == "encoding/binary.ByteOrder" || name == "error" || name == "context.Context":
		return
	case strings.HasPrefix(stream, "io.") && memoryStreams.MatchString(name):
		w.summary.record(pointee, 0, t, true)
		w.summary.addReachable(t, true, map[types.Type]bool{})
		w.add(Writes, arg.Parent(), f)
		return
	case stream == "io.Writer" && (name == "os.File" || name == "bufio.Writer"):
		w.add(Output, arg.Parent(), f)
		return
	case stream == "io.Reader" && (name == "os.File" || name == "bufio.Reader"):
		w.add(Input, arg.Parent(), f)
		return
	case strings.HasPrefix(stream, "io."):
		w.add(Unknown, arg.Parent(), f)
		return
	}
	if _, isFunc := t.Underlying().(*types.Signature); isFunc {
		w.callValue(arg, f)
		return
	}
	write := writingNames.MatchString(fn.Name()) && fn.Pkg().Path() != "strings"
	w.summary.addReachable(t, write, map[types.Type]bool{})
	if _, isBasic := t.Underlying().(*types.Basic); write && !isBasic {
		w.add(Writes, arg.Parent(), f)
	}
	if slice, variadic := param.(*types.Slice); variadic && fn.Signature().Variadic() {
		param = slice.Elem()
	}
	if _, generic := param.(*types.TypeParam); types.IsInterface(param) && !generic {
		w.callImplicitMethods(t, arg, f, map[types.Type]bool{})
	}
}

// callImplicitMethods accounts for the methods that may be called on a value that is passed as an interface,
// or on its parts.
func (w *walker) callImplicitMethods(t types.Type, arg inspector.Cursor, f frame, seen map[types.Type]bool) {
	if seen[t] || syntax.TypeName(t) == "error" {
		return
	}
	seen[t] = true
	if named, ok := types.Unalias(t).(*types.Named); ok && !types.IsInterface(t) {
		for method := range named.Methods() {
			if isStandard(method) && !w.Definition(method).Valid() {
				return
			}
			if implicitMethods.MatchString(method.Name()) {
				w.callDeclared(method, arg, f)
			}
		}
	}
	switch t := t.Underlying().(type) {
	case *types.Interface:
		w.add(Unknown, arg.Parent(), f)
	case *types.Struct:
		for field := range t.Fields() {
			w.callImplicitMethods(field.Type(), arg, f, seen)
		}
	case *types.Map:
		w.callImplicitMethods(t.Key(), arg, f, seen)
		w.callImplicitMethods(t.Elem(), arg, f, seen)
	case interface{ Elem() types.Type }:
		w.callImplicitMethods(t.Elem(), arg, f, seen)
	}
}

// OnlyLooks matches the calls with which a spinning loop passes its time. They change nothing and never wait.
func OnlyLooks(info *types.Info, call *ast.CallExpr) bool {
	name := syntax.CalleeName(info, call)
	for _, entry := range standardEffects {
		if entry.names.MatchString(name) {
			return entry.effect != 0 && entry.effect&^Looks == 0 ||
				syntax.Calls(info, call, "(context.Context).Done", "(time.Time).Before", "(time.Time).After")
		}
	}
	return info.Types[call.Fun].IsType()
}
