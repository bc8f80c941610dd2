package traceevent

type proc struct {
	id     int64
	status uint64
	turn   turn
}

func (t *thread) holds(status uint64) bool { return t.proc != nil && t.proc.status == status }

func (t *thread) release(status uint64) { t.proc.status, t.proc = status, nil }

func (s *scheduler) emitProc(t *thread, kind Kind, p *proc) {
	s.prepare(t, kind, p.id)
	s.emit()
}

// startProc waits, among other things, for the theft of the P that t had.
func (s *scheduler) startProc(t *thread, id int64, count uint64) bool {
	p := s.procs.Find(id)
	if p == nil || p.status != procIdle || t.proc != nil || !p.turn.take(s.number, count) {
		return false
	}
	s.emitProc(t, ProcStart, p)
	t.proc, p.status = p, procRunning
	return true
}

func (s *scheduler) stopProc(t *thread) bool {
	if t.proc == nil {
		return false
	}
	s.emitProc(t, ProcStop, t.proc)
	t.release(procIdle)
	return true
}

// stealProc takes a P from a thread that is in a system call. One that is adrift already counts as idle.
func (s *scheduler) stealProc(t *thread, id int64, count uint64, from ThreadID) bool {
	p, victim := s.procs.Find(id), s.threads[from]
	switch {
	case p == nil:
		return false
	case p.status == procAdrift && p.turn.take(s.number, count):
		p.status = procIdle
		s.emitKind(Other)
	case p.status == procInSyscall && victim != nil && victim.proc == p && p.turn.take(s.number, count):
		s.emitProc(t, ProcStop, p)
		victim.release(procIdle)
	default:
		return false
	}
	return true
}

// restateProc notes a P's status at its first mention in a generation. A thief
// calls it adrift, though an earlier generation may have told its thread.
func (s *scheduler) restateProc(t *thread, id int64, status uint64) bool {
	p := s.procs.Find(id)
	switch {
	case status < procRunning || status > procAdrift:
		return false
	case p == nil:
		p = s.procs.Add(id)
		p.id, p.status = id, status
	case p.status != status && (p.status != procInSyscall || status != procAdrift):
		return false
	}
	p.turn = turn{s.number, 0}
	if status == procRunning || status == procInSyscall {
		t.proc = p
	}
	s.emitKind(Other)
	return true
}
