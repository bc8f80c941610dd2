//go:build !linux

package httppprof

import "github.com/schedtax/schedtax/internal/capture"

// readLocalLimits does nothing, since only Linux says which process has a port.
func readLocalLimits(*capture.Program, Target, string) {}
