// Package outfile writes the files that flags such as --json name, so that a
// bad path fails before a long run and a failed write leaves the old file whole.
package outfile

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
)

// Stdout is the path that stands for standard output.
const Stdout = "-"

// Check returns an error if Write could not create path. It changes nothing.
func Check(path string) error {
	if IsStream(path) {
		return nil
	}
	if existing, err := os.OpenFile(path, os.O_WRONLY, 0); err == nil {
		existing.Close()
	} else if !errors.Is(err, fs.ErrNotExist) {
		return cannotWrite(path, err)
	}
	temp, err := createBeside(resolve(path))
	if err != nil {
		return cannotWrite(path, err)
	}
	temp.Close()
	return os.Remove(temp.Name())
}

// Write replaces path with what fill writes, or sends it to stdout for "-".
func Write(path string, stdout io.Writer, fill func(io.Writer) error) error {
	if path == Stdout {
		return buffered(stdout, fill)
	}
	if IsStream(path) {
		stream, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
		if err != nil {
			return cannotWrite(path, err)
		}
		return errors.Join(buffered(stream, fill), stream.Close())
	}
	target := resolve(path)
	temp, err := createBeside(target)
	if err != nil {
		return cannotWrite(path, err)
	}
	defer os.Remove(temp.Name())
	if old, err := os.Stat(target); err == nil {
		_ = temp.Chmod(old.Mode().Perm()) // not every file system has modes
	}
	if err := errors.Join(buffered(temp, fill), temp.Close()); err != nil {
		return fmt.Errorf("writing %s: %w", path, err)
	}
	if err := os.Rename(temp.Name(), target); err != nil {
		return cannotWrite(path, err)
	}
	return nil
}

// Rescue keeps what Write could not, in the first usual folder that has room, under
// a name like pattern. It returns an error in any case, which says where that is.
func Rescue(pattern string, fill func(io.Writer) error) error {
	home, _ := os.UserHomeDir()
	var failure error
	for _, dir := range []string{os.TempDir(), ".", home} {
		file, err := os.CreateTemp(dir, pattern)
		if err == nil {
			err = errors.Join(buffered(file, fill), file.Close())
			if err == nil {
				return fmt.Errorf("it is kept in %s instead", file.Name())
			}
			os.Remove(file.Name())
		}
		failure = err
	}
	return fmt.Errorf("nor could it be kept in the temporary, working or home folder: %w", failure)
}

func buffered(w io.Writer, fill func(io.Writer) error) error {
	b := bufio.NewWriter(w)
	if err := fill(b); err != nil {
		return err
	}
	return b.Flush()
}

// IsStream reports whether path is stdout, a device, a pipe or an open descriptor, which must not be replaced.
func IsStream(path string) bool {
	if path == Stdout {
		return true
	}
	info, err := os.Stat(path)
	descriptor := path == "/dev/stdout" || path == "/dev/stderr" || strings.HasPrefix(path, "/dev/fd/")
	return err == nil && !info.IsDir() && (descriptor || !info.Mode().IsRegular())
}

// resolve follows symbolic links, so that the link survives the rename.
func resolve(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

// createBeside avoids os.CreateTemp, whose files ignore the umask and are private.
func createBeside(path string) (*os.File, error) {
	name := filepath.Join(filepath.Dir(path), fmt.Sprintf(".schedtax-%x.tmp", rand.Uint64()))
	return os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
}

func cannotWrite(path string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("cannot write %s: %w; name a file in a folder that exists and that you may write to", path, err)
}
