package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/schedtax/schedtax/examples/tablescan/internal/ratings"
)

// load returns the table in a file, which each range over it opens afresh.
func load(ctx context.Context, path string) ratings.Table {
	return func(yield func(ratings.Record, error) bool) {
		file, err := os.Open(path)
		if err != nil {
			yield(ratings.Record{}, err)
			return
		}
		defer file.Close()
		ratings.Read(cancellable{ctx, file})(func(record ratings.Record, err error) bool {
			if err != nil {
				err = fmt.Errorf("%s: %w", path, err)
			}
			return yield(record, err)
		})
	}
}

// cancellable fails once its context ends. Checking for each buffer read or
// written, not for each record, makes cancellation free.
type cancellable struct {
	ctx  context.Context
	file *os.File
}

func (c cancellable) Read(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.file.Read(p)
}

func (c cancellable) Write(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.file.Write(p)
}

func isCSV(path string) bool { return strings.EqualFold(filepath.Ext(path), ".csv") }

// save writes the table to a new file, as CSV if its name ends in .csv. After a
// failure there is no such file.
func save(ctx context.Context, path string, table ratings.Table) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists: remove it or choose another name", path)
	}
	if err != nil {
		return err
	}
	write := ratings.WriteBinary
	if isCSV(path) {
		write = ratings.WriteCSV
	}
	if err := errors.Join(write(cancellable{ctx, file}, table), file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
