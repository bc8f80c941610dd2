package cli

import "testing"

func TestExplain(t *testing.T) {
	expectRun(t, "explain", exitOK, "chatty-channel ", "excess-procs ")
	expectRun(t, "explain timer-leak", exitOK, "timer-leak: timeouts", "defer cancel()")
	expectRun(t, "explain timer", exitUsage, `no rule "timer"`, "timer-churn")
	expectRun(t, "explain polling busy-loop", exitUsage)
	expectRun(t, "__complete explain busy", exitOK, "busy-loop")
}
