package gocmd

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Files holds the contents of some files, by absolute path. A nil content means that the file is deleted.
type Files map[string][]byte

// overlayFile is the format of the go command's -overlay flag.
type overlayFile struct{ Replace map[string]string }

// WithFiles returns a tool that sees the given files in place of those on disk.
func (t *Tool) WithFiles(files Files) (*Tool, error) {
	if len(files) == 0 {
		return t, nil
	}
	dir, err := os.MkdirTemp(t.Temp, "overlay")
	if err != nil {
		return nil, err
	}
	name := filepath.Join(dir, "overlay.json")
	derived := t.WithFlags("-overlay=" + name)
	derived.overlay = Files{}
	derived.copies = map[string]string{}
	maps.Copy(derived.overlay, t.overlay)
	maps.Copy(derived.copies, t.copies)
	for i, path := range slices.Sorted(maps.Keys(files)) {
		content := files[path]
		copied := ""
		if content != nil {
			copied = filepath.Join(dir, fmt.Sprintf("%d-%s", i, filepath.Base(path)))
			if err := os.WriteFile(copied, content, 0o600); err != nil {
				return nil, err
			}
		}
		derived.overlay[path] = content
		derived.copies[path] = copied
	}
	text, err := json.Marshal(overlayFile{derived.copies})
	if err != nil {
		return nil, err
	}
	return derived, os.WriteFile(name, text, 0o600)
}

// Overlay returns the files that the go command sees in place of those on disk.
func (t *Tool) Overlay() Files { return t.overlay }

// Read returns a file as the go command sees it, or nil if there is no such file.
func (t *Tool) Read(path string) []byte {
	content, overlaid := t.overlay[path]
	if !overlaid {
		content, _ = os.ReadFile(path)
	}
	return content
}

// Actual returns the file on disk that holds what the go command sees at path. It is "" for a deleted file.
func (t *Tool) Actual(path string) string {
	if copied, overlaid := t.copies[path]; overlaid {
		return copied
	}
	return path
}

// RestoreNames replaces the names of the overlay's copies in a message with those of the user's files.
func (t *Tool) RestoreNames(message string) string {
	for path, copied := range t.copies {
		if copied == "" || !strings.Contains(message, filepath.Base(copied)) {
			continue
		}
		if relative, err := filepath.Rel(Absolute(t.Dir), copied); err == nil {
			message = strings.ReplaceAll(message, relative, path)
		}
		message = strings.ReplaceAll(message, copied, path)
	}
	return message
}

// adoptUsersOverlay reads the user's own overlay, which lies under all of schedtax's.
// Its relative paths must keep their meaning when the build happens in another folder.
func (t *Tool) adoptUsersOverlay() error {
	name := t.Flag("overlay")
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
	files := Files{}
	for path, replacement := range own.Replace {
		var content []byte
		if replacement != "" {
			content, err = os.ReadFile(replacement)
		}
		if err != nil {
			return fmt.Errorf("reading the overlay %s: %w", name, err)
		}
		files[Absolute(path)] = content
	}
	return t.addFiles(files)
}

// addFiles is WithFiles for a tool that is still being opened.
func (t *Tool) addFiles(files Files) error {
	derived, err := t.WithFiles(files)
	if err == nil {
		*t = *derived
	}
	return err
}
