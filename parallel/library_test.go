package parallel_test

import (
	"errors"
	"fmt"
	"go/build"
	"strings"
	"testing"

	"github.com/schedtax/schedtax/batch"
	"github.com/schedtax/schedtax/fanout"
	"github.com/schedtax/schedtax/parallel"
)

func TestRemedyPackagesImportOnlyTheStandardLibrary(t *testing.T) {
	for _, dir := range []string{"../batch", "../fanout", "../parallel", "../queue"} {
		pkg, err := build.ImportDir(dir, 0)
		if err != nil {
			t.Fatal(err)
		}
		for _, path := range pkg.Imports {
			if strings.Contains(path, ".") {
				t.Errorf("%s imports %s", dir, path)
			}
		}
	}
}

func TestAnyPanicErrorFindsAllThree(t *testing.T) {
	cause := errors.New("broken")
	fromLoop := func() (err error) {
		defer func() { err = recover().(*parallel.PanicError) }()
		return parallel.For(t.Context(), 1, func(int) error { panic(cause) })
	}()
	for _, err := range []error{fromLoop, &batch.PanicError{Value: cause}, &fanout.PanicError{Value: cause}} {
		err = fmt.Errorf("wrapped: %w", err)
		b, _ := errors.AsType[*batch.PanicError](err)
		f, _ := errors.AsType[*fanout.PanicError](err)
		var p *parallel.PanicError
		if !errors.As(err, &p) || (*parallel.PanicError)(b) != p || (*parallel.PanicError)(f) != p || !errors.Is(p, cause) {
			t.Errorf("%v: found %p, %p and %p", err, b, f, p)
		}
		if other, ok := errors.AsType[*build.NoGoError](err); ok {
			t.Errorf("%v was taken for %#v", err, other)
		}
	}
}
