package launch

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"

	"github.com/schedtax/schedtax/internal/capture/agent"
)

// overlayFile is the format of the go command's -overlay flag.
type overlayFile struct{ Replace map[string]string }

// writeOverlay adds the agent and the extra files to any overlay of the user's.
func (p *Program) writeOverlay(extra map[string][]byte, anyLinkname bool) error {
	fitted, err := agent.NewOverlay(p.tool.GOROOT, anyLinkname)
	if err != nil {
		return p.tool.unsupported(err)
	}
	p.seesExit = fitted.SeesExit
	maps.Copy(fitted.Files, extra)
	overlay := overlayFile{map[string]string{}}
	maps.Copy(overlay.Replace, p.ownOverlay)
	for name, content := range fitted.Files {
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
	p.ownOverlay = map[string]string{}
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
