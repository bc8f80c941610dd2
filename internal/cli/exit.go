package cli

import "fmt"

// The exit codes. Scripts rely on them.
const (
	exitOK      = 0
	exitError   = 1
	exitUsage   = 2
	exitFlagged = 3
)

// A codedError ends the command with its own exit code. An empty message prints nothing.
type codedError struct {
	code    int
	message string
}

func (e *codedError) Error() string { return e.message }

func usageErrorf(format string, args ...any) error {
	return &codedError{exitUsage, fmt.Sprintf(format, args...)}
}

// flaggedErrorf reports that a gate tripped or a check found something.
func flaggedErrorf(format string, args ...any) error {
	return &codedError{exitFlagged, fmt.Sprintf(format, args...)}
}
