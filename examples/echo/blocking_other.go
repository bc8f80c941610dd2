//go:build !unix

package main

import (
	"context"
	"errors"
	"fmt"
)

func serveBlockingThreads(context.Context, string, func(string)) error {
	return fmt.Errorf("the blocking variant needs Unix sockets; naive also has a thread per connection: %w", errors.ErrUnsupported)
}
