package capture

import (
	"archive/zip"
	"compress/flate"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// FormatVersion is the version of the capture file that Write produces.
const FormatVersion = 3

const (
	manifestName = "schedtax.json"
	maxManifest  = 64 << 20
)

// ErrNotCapture is returned for a zip archive that is no capture.
var ErrNotCapture = errors.New("not a schedtax capture")

// A capture file is a zip archive: a manifest, then one entry for each window.
type manifest struct {
	Format int `json:"format"`
	Capture
}

func entryName(index int, w Window) string { return fmt.Sprintf("windows/%04d.%s", index, w.Kind) }

// Write stores c in the current format.
func Write(out io.Writer, c *Capture) error {
	archive := zip.NewWriter(out)
	entry, err := archive.Create(manifestName)
	if err != nil {
		return err
	}
	encoder := json.NewEncoder(entry)
	encoder.SetIndent("", " ")
	if err := encoder.Encode(manifest{FormatVersion, *c}); err != nil {
		return err
	}
	archive.RegisterCompressor(zip.Deflate, fastDeflate)
	for i, w := range c.Windows {
		if err := writeWindow(archive, entryName(i, w), w.Data); err != nil {
			return fmt.Errorf("%s: %w", w.Name, err)
		}
	}
	return archive.Close()
}

// fastDeflate keeps saving a few megabytes of trace from delaying the report.
func fastDeflate(w io.Writer) (io.WriteCloser, error) { return flate.NewWriter(w, flate.BestSpeed) }

func writeWindow(archive *zip.Writer, name string, data Data) error {
	in, err := data.Open()
	if err != nil {
		return err
	}
	defer in.Close()
	entry, err := archive.Create(name)
	if err != nil {
		return err
	}
	_, err = io.Copy(entry, in)
	return err
}

// Read opens a capture file. Windows are read from r on demand, so r must
// outlive the result.
func Read(r io.ReaderAt, size int64) (*Capture, error) {
	archive, err := zip.NewReader(r, size)
	if err != nil {
		return nil, fmt.Errorf("it is cut short or corrupt (%w); copy it again, or make a new capture with --save", err)
	}
	entries := make(map[string]*zip.File, len(archive.File))
	for _, f := range archive.File {
		entries[f.Name] = f
	}
	m, err := readManifest(entries[manifestName])
	if err != nil {
		return nil, err
	}
	for i, w := range m.Windows {
		entry := entries[entryName(i, w)]
		if entry == nil {
			return nil, fmt.Errorf("the capture lacks %s; make a new one with --save", entryName(i, w))
		}
		m.Windows[i].Data = Data{Size: int64(entry.UncompressedSize64), Open: entry.Open}
	}
	return &m.Capture, nil
}

func readManifest(entry *zip.File) (*manifest, error) {
	if entry == nil {
		return nil, ErrNotCapture
	}
	corrupt := func(err error) error {
		return fmt.Errorf("the capture's manifest is corrupt (%w); make a new capture with --save", err)
	}
	in, err := entry.Open()
	if err != nil {
		return nil, corrupt(err)
	}
	defer in.Close()
	var m manifest
	err = json.NewDecoder(io.LimitReader(in, maxManifest)).Decode(&m)
	// A newer format may have changed a field's type, so its number decides first.
	if m.Format > FormatVersion {
		return nil, fmt.Errorf("the capture has format %d and this schedtax reads up to %d; install a newer schedtax", m.Format, FormatVersion)
	}
	if err != nil {
		return nil, corrupt(err)
	}
	if m.Format < 1 {
		return nil, ErrNotCapture
	}
	return &m, nil
}
