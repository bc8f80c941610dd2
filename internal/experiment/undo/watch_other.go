//go:build !linux || !(amd64 || arm64)

package undo

import (
	"errors"
	"os/exec"
)

type watcher struct{}

func startWatcher(*Journal) (*watcher, error) {
	return nil, errors.New("only Linux on amd64 and arm64 reports which files a program changes")
}

func (*watcher) start(cmd *exec.Cmd) error { return cmd.Start() }

func (*watcher) close() {}

func isOpenForWriting(string) bool { return false }
