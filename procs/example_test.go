package procs_test

import (
	"context"
	"log"

	"github.com/schedtax/schedtax/procs"
)

func ExampleFollow() {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	go func() {
		err := procs.Follow(ctx, procs.Options{
			Min:      2,
			OnChange: func(c procs.Change) { log.Print(c) },
		})
		if err != nil {
			log.Print(err)
		}
	}()
	// Serve as usual.
}
