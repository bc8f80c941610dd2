// Package recording holds the probe's events, one by one, and converts them to
// evidence. They are CPU samples that know their cause, and a random choice of the program's waits.
//
// Captures of format 2 store a Recording with encoding/gob, which goes by field
// names. So no field may be renamed or given another meaning.
package recording

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/schedtax/schedtax/internal/callstack"
	"github.com/schedtax/schedtax/internal/evidence"
)

// A Recording covers a stretch of one process's life. Its times count from the start of the capture.
type Recording struct {
	// Length is the time at which the stretch ends.
	Length  time.Duration
	Frames  []callstack.Frame
	Sites   []Site
	Samples []Sample
	Waits   []Wait
	Lives   []Life
	Uses    []Use
	Pauses  []Pause
	Holdups []Holdup
	// Freezes are the times when the OS did not run even the runtime's monitor thread.
	Freezes []Pause
	// Watched and Unsampled are set only in a stored recording of a process that was watched from outside.
	// Watched is the time that its Waits and Lives stand for.
	Watched time.Duration
	// Unsampled is CPU time in the kernel that could not be sampled. One sample stands for it all.
	Unsampled time.Duration
	// Lost counts the records that were dropped because schedtax did not read them in time.
	Lost int64
}

// An ID indexes Sites. Zero stands for none.
type ID int32

// A Site is a call stack. That of an operation ends at the nearest frame of
// the user's code; if it has none, For is the site that its goroutine worked for.
type Site struct {
	Frames []int32
	For    ID
}

// A Sample is some CPU time.
type Sample struct {
	At, CPU time.Duration
	// Proc is the number of the P plus one, or zero if the thread had none.
	Proc  int32
	Stack ID
	// Born is the go statement of the running goroutine, and For the user's site that it worked for.
	Born, For ID
	// Blame is the site that sent the thread into the scheduler, and Reason what happened there.
	Blame  ID
	Reason evidence.Reason
	// Object is the address of the lock or Cond that was last operated on.
	Object uint64
	// Goroutine is zero in the scheduler. Root and Hops are as in a Holdup.
	Goroutine uint64
	Root      ID
	Hops      uint8
	// Ticks counts the goroutine's samples since it was given work.
	Ticks uint16
	// By is the site that started it or woke it as one of many, and Position its place among them.
	By       ID
	Position uint32
}

// An End is how a wait ended.
type End uint8

// The ends. A new goroutine counts as having waited at its go statement.
const (
	Woken End = iota
	Timer
	Polled
	Created
	Yielded
	Syscall
)

// A Wait is one wait that was timed, and the run that followed it.
type Wait struct {
	End End
	// Count is the number of waits that this one was picked from.
	Count int64
	// Site is where it waited, and Born where its goroutine was started. By and ByBorn are its waker's.
	Site, Born, By, ByBorn ID
	// Next is where it waited next, or zero if it exited or ran on.
	Next ID
	// Position is its place among the goroutines that one operation woke, from one.
	Position int32
	// WokeOthers is set if it then woke or started a goroutine, and Locked if it is locked to its thread.
	WokeOthers, Locked      bool
	Began, Readied, Started time.Duration
	// WokeThread is set if the thread that ran it had been asleep. It is noted only where samples have no Blame.
	WokeThread bool
	// Late is how overdue its timer was, and Ran how long it then ran, waits for locks left out.
	Late, Ran time.Duration
}

// A Life is the end of a goroutine whose start is among the Waits.
type Life struct {
	Born  ID
	Count int64
	// Ran stops counting once the goroutine has waited eight times.
	Ended, Ran time.Duration
}

// A Use counts the operations of one kind at one site, whether or not they waited.
type Use struct {
	Outcome evidence.Outcome
	// Channel is where the channel was made. For a send, From is that of the item that its goroutine received just before.
	Site, Born, Channel, From ID
	ItemSize                  int32
	Count                     int64
}

// A Pause is one stop of the world, from the request to the restart.
type Pause struct {
	Site         ID
	Count        int64
	Began, Ended time.Duration
	// Collect is set if the garbage collector asked for it.
	Collect bool
}

// A Holdup is a wait of several milliseconds. They are watched for all the time, not picked at random.
type Holdup struct {
	Kind  evidence.HoldupKind
	Count int64
	// Site is where it waited, and By is the whole stack of its waker.
	Site, By ID
	// Root is the wait for a timer or a socket that led to this work, Hops wake-ups ago. It is zero for other work.
	Root             ID
	Hops             uint8
	Goroutine, Waker uint64
	// Due is when it could have gone on; for a socket, the earliest such time. Readied is when the runtime noticed.
	Due, Readied, Ended time.Duration
}

// maxSize is ten times the largest recording that a capture of format 2 holds.
const maxSize = 256 << 20

// Read loads the recording of a capture of format 2.
func Read(in io.Reader) (*Recording, error) {
	r := new(Recording)
	if err := gob.NewDecoder(io.LimitReader(in, maxSize)).Decode(r); err != nil {
		return nil, fmt.Errorf("the recording is corrupt or cut short (%w); capture it again", err)
	}
	for _, site := range r.Sites {
		for _, frame := range site.Frames {
			if frame < 0 || int(frame) >= len(r.Frames) {
				return nil, errors.New("the recording names a frame that it lacks; capture it again")
			}
		}
	}
	return r, nil
}
