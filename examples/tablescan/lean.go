package main

import (
	"context"

	"github.com/schedtax/schedtax/examples/tablescan/internal/ratings"
)

// A scanFunc calls visit for each record of the table, in order, on the calling
// goroutine. It returns the table's error, if there is one.
type scanFunc func(ctx context.Context, table ratings.Table, visit func(ratings.Record)) error

// scanDirect is the lean scan: the reader calls the consumer. It needs no check
// for cancellation, because that fails the table's next read from its file.
func scanDirect(_ context.Context, table ratings.Table, visit func(ratings.Record)) error {
	for record, err := range table {
		if err != nil {
			return err
		}
		visit(record)
	}
	return nil
}
