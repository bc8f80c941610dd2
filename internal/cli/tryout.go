package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/schedtax/schedtax/internal/report"
)

// patchIndex is the file in which --out lists what it wrote, so that the next run replaces those files and no others.
const patchIndex = ".schedtax-try"

// writePatches writes the changes that are worth keeping to the --out folder, and notes their files in the result.
func (o *tryOptions) writePatches(result *report.Trial) error {
	if o.outDir == "" {
		return nil
	}
	if err := o.removeEarlierPatches(); err != nil {
		return err
	}
	files := map[string]string{}
	var index strings.Builder
	add := func(name, content string) {
		files[name] = content
		fmt.Fprintln(&index, name)
	}
	for i := range result.Experiments {
		e := &result.Experiments[i]
		if !e.WorthKeeping() {
			continue
		}
		stem := patchStem(i+1, e)
		if len(e.Commands) > 0 {
			add(stem+".txt", strings.Join(e.Commands, "\n")+"\n")
		}
		if e.Patch != "" {
			add(stem+".patch", e.Patch)
			e.PatchFile = filepath.Join(o.outDir, stem+".patch")
		}
	}
	if len(files) == 0 {
		return nil
	}
	files[patchIndex] = index.String()
	if err := os.MkdirAll(o.outDir, 0o777); err != nil {
		return err
	}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(o.outDir, name), []byte(content), 0o666); err != nil {
			return err
		}
	}
	return nil
}

// patchStem names a change by its rank and its rule. Any but a plain win has what it is in its name too.
func patchStem(rank int, e *report.Experiment) string {
	name := string(e.Kind)
	if e.Kind == report.KindRewrite {
		name = e.Rule
	}
	stem := fmt.Sprintf("%d-%s", rank, name)
	switch {
	case e.Outcome != report.Saves:
		return stem + "." + string(e.Outcome)
	case e.TradeOff:
		return stem + ".trade-off"
	}
	return stem
}

// removeEarlierPatches deletes the files that the index lists, except one that this run was given as its --patch.
func (o *tryOptions) removeEarlierPatches() error {
	index, err := os.ReadFile(filepath.Join(o.outDir, patchIndex))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	input, _ := os.Stat(o.Brought.Patch)
	for _, name := range append(strings.Fields(string(index)), patchIndex) {
		path := filepath.Join(o.outDir, filepath.Base(name))
		info, err := os.Lstat(path)
		if err != nil || !info.Mode().IsRegular() || os.SameFile(info, input) {
			continue
		}
		if err := os.Remove(path); err != nil {
			return err
		}
	}
	return nil
}
