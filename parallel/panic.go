package parallel

import (
	"fmt"
	"reflect"
)

// A PanicError is what a loop panics with, in its caller, after f has panicked.
//
// Letting a helper's panic crash the program, as errgroup does, was rejected:
// timing decides which goroutine runs an item, so a recover in the caller
// would work on some runs and not on others.
type PanicError struct {
	Value any    // what was passed to panic; nil for Goexit
	Stack []byte // of the goroutine at that moment
}

func (p *PanicError) Error() string {
	return fmt.Sprintf("parallel: panic: %v\n\n%s", p.Value, p.Stack)
}

// Unwrap returns Value if that is an error.
func (p *PanicError) Unwrap() error {
	err, _ := p.Value.(error)
	return err
}

// As lets [errors.As] find p as the PanicError of batch, fanout or parallel
// alike. Each declares the type for itself, to import only the standard library.
func (p *PanicError) As(target any) bool {
	from, to := reflect.ValueOf(p), reflect.Indirect(reflect.ValueOf(target))
	if !to.CanSet() || to.Kind() != reflect.Pointer || to.Type().Elem().Name() != "PanicError" || !from.CanConvert(to.Type()) {
		return false
	}
	to.Set(from.Convert(to.Type()))
	return true
}
