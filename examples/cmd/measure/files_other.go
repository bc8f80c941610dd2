//go:build !unix

package main

// openFileLimit returns how many sockets a Go program may hold here. Windows
// runs out of its 16,384 client ports first.
func openFileLimit() int { return 16_000 }
