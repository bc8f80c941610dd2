//go:build !linux || !(amd64 || arm64)

package watch

import (
	"context"
	"errors"
)

type processes struct{}

func newProcesses(*Watcher) (*processes, error) {
	return nil, errors.New("--pid and --all work only on linux/amd64 and linux/arm64; " +
		"serve net/http/pprof in the program, and give 'schedtax watch' its address")
}

func (*processes) run(context.Context) {}
