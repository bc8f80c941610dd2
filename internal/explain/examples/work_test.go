package examples

import (
	"context"
	"time"
)

// The stand-ins for a program's own work.

func score(n int) int { return n * n }

func lookUp(ctx context.Context, key int) (int, error) { return score(key), ctx.Err() }

func draw(shape int) int { return score(shape) }

func heartbeat() {}

// walk needs a deep stack.
func walk(depth int) int {
	if depth <= 0 {
		return 0
	}
	return depth + walk(depth-1)
}

const (
	quiet   = time.Minute
	workers = 8
)
