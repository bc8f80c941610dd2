package batch

import (
	"fmt"
	"reflect"
	"runtime/debug"
)

// A PanicError reports that the flush function called [runtime.Goexit], or that
// it panicked under [Recover].
type PanicError struct {
	Value any    // what was passed to panic; nil for Goexit
	Stack []byte // of the goroutine at that moment
}

func (p *PanicError) Error() string {
	if p.Value == nil {
		return "batch: the flush function did not return"
	}
	return fmt.Sprintf("batch: the flush function panicked: %v", p.Value)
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

// Recover wraps a flush function, so that a panic fails its batch with a
// [*PanicError] instead of ending the program. Use it only if the receipts are
// waited on: otherwise nobody learns of the lost batch until Close.
func Recover[T any](flush func(items []T) error) func(items []T) error {
	if flush == nil {
		panic("batch: the flush function must not be nil")
	}
	return func(items []T) (err error) {
		defer func() {
			if value := recover(); value != nil {
				err = &PanicError{Value: value, Stack: debug.Stack()}
			}
		}()
		return flush(items)
	}
}
