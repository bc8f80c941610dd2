//go:build !schedpolicy

package main

import "github.com/schedtax/schedtax/examples/internal/timing"

// schedulerCounts is empty: the stock runtime counts neither switches nor migrations.
func schedulerCounts() timing.Figures { return timing.Figures{} }
