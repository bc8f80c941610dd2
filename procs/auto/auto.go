// Package auto makes GOMAXPROCS follow the load for as long as the program runs. Import it in package main:
//
//	import _ "github.com/schedtax/schedtax/procs/auto"
//
// It does nothing if GOMAXPROCS is set in the environment. See package procs for
// what it does, and to set a floor, log the changes or stop it.
package auto

import (
	"context"

	"github.com/schedtax/schedtax/procs"
)

func init() {
	go func() {
		// Follow fails only where it should stand aside, and a blank import has nobody to tell.
		_ = procs.Follow(context.Background(), procs.Options{})
	}()
}
