package cli

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/schedtax/schedtax/internal/calibrate"
)

func TestCalibrate(t *testing.T) {
	defer func(plan calibrate.Plan) { calibrate.DefaultPlan = plan }(calibrate.DefaultPlan)
	calibrate.DefaultPlan = calibrate.Plan{Rounds: 1, Sample: time.Millisecond}

	expectRun(t, "calibrate", exitOK, "goroutine-switch", "Rule of thumb")
	var result calibrate.Result
	if err := json.Unmarshal([]byte(expectRun(t, "calibrate --json -", exitOK, `"cpu_ns"`, `"work_per_handoff"`)), &result); err != nil {
		t.Errorf("stdout holds more than JSON: %v", err)
	}
	expectRun(t, "calibrate --json absent/prices.json", exitError, "cannot write")
	expectRun(t, "calibrate extra", exitUsage)
}
