package perf

import "math/rand/v2"

// smallestGroup is few enough threads to arm before the first of them has used up its hits, however busy they are.
const smallestGroup = 8

// A grouper chooses the threads that a window watches. Threads are armed one at
// a time, and the window ends when any has used up its hits. With dozens of
// busy threads, that would happen before the last was armed. So a window then
// watches a random group, whose waits stand for those of all the threads.
type grouper struct {
	// size is the most threads in a group. It is zero until a window has been too short.
	size   int
	random *rand.Rand
}

// choose returns the next window's threads. It may reorder its argument.
func (g *grouper) choose(threads []int) []int {
	if g.size == 0 || len(threads) <= g.size {
		return threads
	}
	g.random.Shuffle(len(threads), func(i, j int) { threads[i], threads[j] = threads[j], threads[i] })
	return threads[:g.size]
}

// learn makes the groups smaller if arming took up most of a window, and larger if it took little.
func (g *grouper) learn(w window) {
	arming := w.from - w.firstArmed
	useful := w.to - w.from
	switch {
	case useful < arming:
		g.size = max(w.armed/2, smallestGroup)
	case useful > 3*arming && g.size > 0:
		g.size = min(g.size+g.size/4, max(w.threads, smallestGroup))
	}
}
