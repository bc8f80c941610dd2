// Package schedtax is for the command's own use. The command is in cmd/schedtax, and
// the libraries are the packages queue, parallel, batch, fanout, procs and lint.
package schedtax

import "embed"

// ProcsSource holds the source of package procs and its licence, which schedtax try copies into a patch.
// It is declared here because a file can be embedded only from its own folder, or from one above it.
//
//go:embed LICENSE procs/*.go procs/auto/auto.go
var ProcsSource embed.FS
