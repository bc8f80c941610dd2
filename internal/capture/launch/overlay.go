package launch

import (
	"context"
	"fmt"
	"maps"
	"strings"

	"github.com/schedtax/schedtax/internal/capture/agent"
	"github.com/schedtax/schedtax/internal/capture/probe"
	"github.com/schedtax/schedtax/internal/gocmd"
)

// newestGo is the last release of Go that the agent is tested with.
const newestGo = "go1.27"

// instrument adds the probe, the agent and the extra files to the build. It
// leaves the probe out, and notes why, if the probe does not fit the toolchain.
func (p *Program) instrument(ctx context.Context, extra gocmd.Files) error {
	probeFiles, misfit := probe.Fit(p.tool.GOROOT, p.tool.GOOS, p.tool.GOARCH)
	if misfit == nil {
		tool, err := p.withAgent(probeFiles, extra)
		if err != nil {
			return err
		}
		misfit = p.compileRuntime(ctx, tool)
		if misfit == nil || ctx.Err() != nil {
			p.tool = tool
			return misfit
		}
	}
	p.notes = append(p.notes, fmt.Sprintf("schedtax's edits to the runtime do not fit %s (%s), "+
		"so causes are estimated from profiles and traces, and a deadlock would not be reported; "+
		"a newer schedtax may fit",
		p.tool.GOVERSION, strings.Join(strings.Fields(misfit.Error()), " ")))
	tool, err := p.withAgent(nil, extra)
	if err == nil {
		p.tool = tool
	}
	return err
}

// withAgent returns a tool that builds with the agent, the probe's files if there are any, and the extra files.
func (p *Program) withAgent(probeFiles, extra gocmd.Files) (*gocmd.Tool, error) {
	files, err := agent.Fit(p.tool.GOROOT, probeFiles != nil)
	if err != nil {
		return nil, p.agentMisfit(err)
	}
	maps.Copy(files, probeFiles)
	maps.Copy(files, extra)
	return p.tool.WithFiles(files)
}

// compileRuntime compiles the edited runtime if the build cache lacks it, and warns of the wait.
// It leaves any fault that is not the probe's, such as one in the flags, to show in the real build.
func (p *Program) compileRuntime(ctx context.Context, tool *gocmd.Tool) error {
	stale, err := tool.Run(ctx, "list", "-f={{.Stale}}", "runtime/pprof")
	if err != nil || strings.TrimSpace(string(stale)) == "false" {
		return nil
	}
	if p.notify != nil {
		p.notify("the first build with schedtax's edited runtime compiles every package again, " +
			"which can take minutes; later builds use the cache")
	}
	_, err = tool.Run(ctx, "list", "-export", "runtime/pprof")
	if err != nil && !strings.Contains(err.Error(), "schedtax") && !strings.Contains(err.Error(), "# runtime") {
		return nil
	}
	return err
}

// agentMisfit explains a failure of the agent to fit this toolchain.
func (p *Program) agentMisfit(cause error) error {
	return fmt.Errorf("the capture agent does not fit %s (it is tested with %s to %s): %w\n"+
		"upgrade schedtax, or serve net/http/pprof and use 'schedtax attach'",
		p.tool.GOVERSION, gocmd.OldestGo, newestGo, cause)
}
