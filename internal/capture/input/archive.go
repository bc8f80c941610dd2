package input

import (
	"archive/tar"
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"

	"github.com/schedtax/schedtax/internal/capture"
	"github.com/schedtax/schedtax/internal/capture/scratch"
	"github.com/schedtax/schedtax/internal/format/plain"
)

// maxUnpacked bounds what is taken from archives, and what is copied to read one.
const maxUnpacked = 1 << 30

var (
	// ErrArchive marks an archive, perhaps a capture, that cannot be opened.
	ErrArchive = errors.New("the archive cannot be opened")

	errTooLarge = fmt.Errorf("it is over 1 GiB unpacked or %d files, which is the limit; unpack it, "+
		"and name the files of interest", maxFiles)
	// hidden matches hidden names, and what macOS adds to a zip.
	hidden = regexp.MustCompile(`(^|/)(\.[^./]|__MACOSX/)`)
)

// An entry is one file in an archive.
type entry struct {
	name string
	data capture.Data
}

// openArchive returns a capture. For any other zip or tar, it adds every file
// in it, at whatever depth, since there is no way to name one. Nothing is
// written under an entry's name.
func (in *Input) openArchive(f File, isZip bool, depth int) (c *capture.Capture, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("%w: %w", ErrArchive, err)
		}
	}()
	if depth > 1 {
		return nil, errors.New("it is inside two others; unpack them first")
	}
	content, err := in.randomAccess(f.Data)
	if err != nil {
		return nil, err
	}
	list := listTar
	if isZip {
		c, err = capture.Read(content, content.Size())
		if !errors.Is(err, capture.ErrNotCapture) {
			return c, err
		}
		list = listZip
	}
	entries, err := list(content)
	if err != nil {
		return nil, fmt.Errorf("it is cut short or corrupt (%w); copy it again", err)
	}
	in.visited += len(entries)
	for _, e := range entries {
		in.unpacked += min(e.data.Size, maxUnpacked+1)
		if in.unpacked > maxUnpacked || e.data.Size < 0 || in.visited > maxFiles {
			return nil, errTooLarge
		}
	}
	for _, e := range entries {
		if !hidden.MatchString(e.name) {
			in.add(f.Name+"/"+e.name, e.data, depth+1)
		}
	}
	return nil, nil
}

func listZip(content *io.SectionReader) (entries []entry, err error) {
	archive, err := zip.NewReader(content, content.Size())
	if err != nil {
		return nil, err
	}
	for _, file := range archive.File {
		if file.Mode().IsRegular() {
			entries = append(entries, entry{file.Name,
				capture.Data{Size: int64(file.UncompressedSize64), Open: file.Open}})
		}
	}
	return entries, nil
}

func listTar(content *io.SectionReader) (entries []entry, err error) {
	for archive := tar.NewReader(content); len(entries) <= maxFiles; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		if start, _ := content.Seek(0, io.SeekCurrent); header.Typeflag == tar.TypeReg {
			entries = append(entries, entry{header.Name, scratch.Section(content, start, header.Size)})
		}
	}
	return entries, nil
}

// randomAccess keeps data open until the input is closed, copying it if it is no plain file.
func (in *Input) randomAccess(data capture.Data) (*io.SectionReader, error) {
	r, err := data.Open()
	if err != nil {
		return nil, err
	}
	in.closers = append(in.closers, r)
	if file, ok := r.(*os.File); ok {
		return io.NewSectionReader(file, 0, data.Size), nil
	}
	copied, err := scratch.New()
	if err != nil {
		return nil, err
	}
	in.closers = append(in.closers, copied)
	size, err := io.Copy(copied, plain.Limit(r, maxUnpacked, errTooLarge))
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("it is cut short; copy it again")
	}
	return io.NewSectionReader(copied, 0, size), err
}
