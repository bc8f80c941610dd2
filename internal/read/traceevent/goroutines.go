package traceevent

type goroutine struct {
	id    GoID
	state State
	turn  turn
	// thread is set while it runs or is in a system call.
	thread *thread
}

func (t *thread) has(state State) bool { return t.goroutine != nil && t.goroutine.state == state }

func (t *thread) bind(g *goroutine) { t.goroutine, g.thread = g, t }

// move emits t's changing of g's state. A goroutine that stops leaves its thread.
func (s *scheduler) move(t *thread, g *goroutine, to State, at, own *Stack, reason string) {
	e := s.prepare(t, Transition, g.id)
	e.From, e.To, e.At, e.Own, e.Reason = g.state, to, at, own, reason
	s.emit()
	if g.state = to; to != Running && to != Syscall && g.thread != nil {
		g.thread.goroutine, g.thread = nil, nil
	}
	if to == Absent {
		s.goroutines.Remove(g.id)
	}
}

func (s *scheduler) add(id GoID, state State) *goroutine {
	g := s.goroutines.Add(id)
	g.id, g.state, g.turn = id, state, turn{s.number, 0}
	return g
}

// claim returns a goroutine if it is in a state and this turn is its next, or else nil.
func (s *scheduler) claim(id GoID, state State, count uint64) *goroutine {
	if g := s.goroutines.Find(id); g != nil && g.state == state && g.turn.take(s.number, count) {
		return g
	}
	return nil
}

func (s *scheduler) create(t *thread, id GoID, to State, own, at uint64) bool {
	if id <= 0 || s.goroutines.Find(id) != nil {
		return false
	}
	s.move(t, s.add(id, Absent), to, s.stack(at), s.stack(own), "")
	return true
}

func (s *scheduler) start(t *thread, id GoID, count uint64) bool {
	if t.goroutine != nil || t.proc == nil {
		return false
	}
	g := s.claim(id, Runnable, count)
	if g != nil {
		s.run(t, g)
	}
	return g != nil
}

func (s *scheduler) run(t *thread, g *goroutine) {
	s.move(t, g, Running, nil, nil, "")
	t.bind(g)
}

func (s *scheduler) stop(t *thread, to State, reason, at uint64) bool {
	if !t.has(Running) {
		return false
	}
	stack := s.stack(at)
	s.move(t, t.goroutine, to, stack, stack, s.text(reason))
	return true
}

func (s *scheduler) wake(t *thread, id GoID, count, at uint64) bool {
	g := s.claim(id, Waiting, count)
	if g != nil {
		s.move(t, g, Runnable, s.stack(at), nil, "")
	}
	return g != nil
}

// switchTo is a coroutine's hand-off: one record, and three events.
func (s *scheduler) switchTo(t *thread, id GoID, count uint64, leftAs State) bool {
	if !t.has(Running) {
		return false
	}
	g := s.claim(id, Waiting, count)
	if g != nil {
		s.move(t, g, Runnable, nil, nil, "")
		s.move(t, t.goroutine, leftAs, nil, nil, "")
		s.run(t, g)
	}
	return g != nil
}

// restate notes a goroutine's state at its first mention in a generation. Any
// thread may tell of one that sits in a system call on another.
func (s *scheduler) restate(t *thread, id GoID, on ThreadID, status, at uint64) bool {
	if id <= 0 || status < uint64(Runnable) || status > uint64(Waiting) {
		return false
	}
	state := State(status)
	var host *thread
	if state == Syscall {
		host = s.thread(on)
	} else if state == Running && t.id != None {
		host = t
	}
	g := s.goroutines.Find(id)
	switch {
	case g == nil && s.number == s.first && (host == nil || host.goroutine == nil):
		g = s.add(id, Unknown)
	case g == nil || g.state != state || host != nil && g.thread != host:
		return false
	}
	g.turn = turn{s.number, 0}
	stack := s.stack(at)
	s.move(t, g, state, stack, stack, "")
	if host != nil {
		host.bind(g)
	}
	return true
}

func (s *scheduler) enterSyscall(t *thread, count, at uint64) bool {
	if !t.has(Running) || t.proc == nil || !t.proc.turn.take(s.number, count) {
		return false
	}
	t.proc.status = procInSyscall
	stack := s.stack(at)
	s.move(t, t.goroutine, Syscall, stack, stack, "")
	return true
}

func (s *scheduler) leaveSyscall(t *thread) bool {
	if !t.has(Syscall) || !t.holds(procInSyscall) {
		return false
	}
	t.proc.status = procRunning
	s.move(t, t.goroutine, Running, nil, nil, "")
	return true
}

// leaveSyscallLate waits until the P that the call began on has been taken.
func (s *scheduler) leaveSyscallLate(t *thread) bool {
	if !t.has(Syscall) || t.holds(procInSyscall) {
		return false
	}
	s.move(t, t.goroutine, Runnable, nil, nil, "")
	return true
}

// enterFromC gives a C thread that calls Go a goroutine, as if in a system call.
func (s *scheduler) enterFromC(t *thread, id GoID) bool {
	if id <= 0 || t.goroutine != nil || s.goroutines.Find(id) != nil {
		return false
	}
	g := s.add(id, Absent)
	s.move(t, g, Syscall, nil, nil, "")
	t.bind(g)
	return true
}

// returnToC also sets the P adrift, since the OS may give the thread's id to another.
func (s *scheduler) returnToC(t *thread) bool {
	if !t.has(Syscall) || t.proc != nil && !t.holds(procInSyscall) {
		return false
	}
	if t.proc != nil {
		s.emitProc(t, ProcStop, t.proc)
	}
	s.move(t, t.goroutine, Absent, nil, nil, "")
	if t.proc != nil {
		t.release(procAdrift)
	}
	return true
}
