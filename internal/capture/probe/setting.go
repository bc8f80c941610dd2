package probe

import (
	"slices"
	"strings"

	"github.com/schedtax/schedtax/internal/capture"
)

// Setting tells the probe which files are the user's. With -trimpath, a file's name starts with its module's path.
func Setting(goroot string, modules []capture.Module) string {
	folders := []string{"-" + goroot + "/src/", "+./"}
	for _, m := range modules {
		for _, folder := range []string{m.Dir, m.Path} {
			if folder != "" && m.Main {
				folders = append(folders, "+"+folder+"/", "-"+folder+"/vendor/")
			} else if folder != "" {
				folders = append(folders, "-"+folder+"/", "-"+folder+"@")
			}
		}
	}
	slices.SortStableFunc(folders, func(a, b string) int { return len(b) - len(a) })
	return strings.ReplaceAll(strings.Join(folders, "\n")+"\n", `\`, "/")
}
