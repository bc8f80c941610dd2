package launch

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/schedtax/schedtax/internal/capture/agent"
	"github.com/schedtax/schedtax/internal/capture/probe"
)

// overlayFile is the format of the go command's -overlay flag.
type overlayFile struct{ Replace map[string]string }

// instrument adds the probe, the agent and the extra files to the build. It
// leaves the probe out, and notes why, if the probe does not fit the toolchain.
func (p *Program) instrument(ctx context.Context, extra map[string][]byte) error {
	files, misfit := probe.Fit(p.tool.GOROOT, p.tool.GOOS, p.tool.GOARCH)
	if misfit == nil {
		if err := p.writeOverlay(true, files, extra); err != nil {
			return err
		}
		if misfit = p.compileRuntime(ctx); misfit == nil || ctx.Err() != nil {
			return misfit
		}
	}
	p.notes = append(p.notes, fmt.Sprintf("schedtax's edits to the runtime do not fit %s (%s), so causes are estimated from profiles and traces, and a deadlock would not be reported; a newer schedtax may fit",
		p.tool.GOVERSION, strings.Join(strings.Fields(misfit.Error()), " ")))
	return p.writeOverlay(false, extra)
}

// compileRuntime compiles the edited runtime if the build cache lacks it, and warns of the wait.
func (p *Program) compileRuntime(ctx context.Context) error {
	out, err := p.tool.output(ctx, slices.Concat([]string{"list", "-f={{.Stale}}"}, p.flags, []string{"runtime/pprof"})...)
	if err != nil || strings.TrimSpace(string(out)) == "false" {
		return nil // any fault in the flags shows in the real build
	}
	if p.notify != nil {
		p.notify("the first build with schedtax's edited runtime compiles every package again, which can take minutes; later builds use the cache")
	}
	_, err = p.tool.output(ctx, slices.Concat([]string{"list", "-export"}, p.flags, []string{"runtime/pprof"})...)
	if err != nil && !strings.Contains(err.Error(), "schedtax") && !strings.Contains(err.Error(), "# runtime") {
		return nil
	}
	return err
}

// writeOverlay adds the agent and the given files to any overlay of the user's.
func (p *Program) writeOverlay(withProbe bool, more ...map[string][]byte) error {
	files, err := agent.Fit(p.tool.GOROOT, withProbe)
	if err != nil {
		return p.tool.unsupported(err)
	}
	for _, m := range more {
		maps.Copy(files, m)
	}
	overlay := overlayFile{map[string]string{}}
	maps.Copy(overlay.Replace, p.ownOverlay)
	for name, content := range files {
		copied := filepath.Join(p.temp, fmt.Sprintf("%d-%s", len(overlay.Replace), filepath.Base(name)))
		if err := os.WriteFile(copied, content, 0o600); err != nil {
			return err
		}
		overlay.Replace[name] = copied
	}
	return p.useOverlay(overlay)
}

// adoptOwnOverlay reads the user's overlay, whose relative paths must keep
// their meaning when the build happens in another folder.
func (p *Program) adoptOwnOverlay() error {
	name := p.flag("overlay")
	if name == "" {
		return nil
	}
	var own overlayFile
	text, err := os.ReadFile(name)
	if err == nil {
		err = json.Unmarshal(text, &own)
	}
	if err != nil {
		return fmt.Errorf("reading the overlay %s: %w", name, err)
	}
	for file, replacement := range own.Replace {
		if replacement != "" { // "" deletes the file
			replacement = absolute(replacement)
		}
		p.ownOverlay[absolute(file)] = replacement
	}
	return p.useOverlay(overlayFile{p.ownOverlay})
}

func (p *Program) useOverlay(overlay overlayFile) error {
	text, err := json.Marshal(overlay)
	if err != nil {
		return err
	}
	file := filepath.Join(p.temp, "overlay.json")
	p.flags = append(p.flags, "-overlay="+file)
	return os.WriteFile(file, text, 0o600)
}

// makeTemp honours GOTMPDIR, which people set when they may not run programs from /tmp.
func (p *Program) makeTemp() (err error) {
	variable := "TMPDIR"
	if p.tool.GOTMPDIR != "" {
		variable = "GOTMPDIR"
	}
	// The path is absolute because the program may change its working directory.
	if p.temp, err = os.MkdirTemp(absolute(cmp.Or(p.tool.GOTMPDIR, os.TempDir())), "schedtax-"); err != nil {
		return fmt.Errorf("%w; set %s to a folder that you may write to", err, variable)
	}
	return nil
}

func absolute(name string) string {
	if full, err := filepath.Abs(name); err == nil {
		return full
	}
	return name
}
