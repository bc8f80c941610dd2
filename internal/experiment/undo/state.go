package undo

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// maxStored bounds the bytes of all the copies, so that a huge data set does not fill the temporary folder.
const maxStored = 4 << 30

// A state is what is at a path at one moment.
type state struct {
	exists   bool
	mode     fs.FileMode
	size     int64
	modified time.Time
	// identity tells a regular file from another that has taken its name.
	identity fs.FileInfo
	// target is where a symbolic link points.
	target string
	// content is the copy of a regular file. It is empty until the file is saved.
	content string
}

func look(path string) (*state, error) {
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return &state{}, nil
	}
	if err != nil {
		return nil, err
	}
	s := &state{exists: true, mode: info.Mode()}
	switch {
	case s.isRegular():
		s.identity = info
		s.size = info.Size()
		s.modified = info.ModTime()
	case s.mode&fs.ModeSymlink != 0:
		s.target, err = os.Readlink(path)
	}
	return s, err
}

func (s *state) isRegular() bool { return s.exists && s.mode.IsRegular() }

// same goes by a file's size and time, as make and rsync do.
func (s *state) same(other *state) bool {
	return s.exists == other.exists && s.mode == other.mode && s.size == other.size &&
		s.modified.Equal(other.modified) && s.target == other.target
}

// restorable is false for a file that could not be saved, and for a socket, a pipe or a device.
func (s *state) restorable() bool {
	return !s.exists || s.mode.IsDir() || s.target != "" || s.content != ""
}

// clearWay removes what is at path, unless write can turn it into s.
func (s *state) clearWay(path string) error {
	now, err := look(path)
	if err != nil || !now.exists || !s.restorable() {
		return err
	}
	// Another file under the same name may be a hard link to one that must not be written.
	replaced := s.isRegular() && now.isRegular() && !s.same(now) && !os.SameFile(s.identity, now.identity)
	if s.exists && s.mode.Type() == now.mode.Type() && s.target == now.target && !replaced {
		return nil
	}
	err = os.Remove(path)
	if now.mode.IsDir() {
		return nil // A folder stays if something else has put a file in it.
	}
	return err
}

// write gives path the state s. It rewrites a file in place, which keeps its owner and its other names.
func (s *state) write(path string) error {
	now, err := look(path)
	if err != nil || !s.exists || !s.restorable() || s.same(now) {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	switch {
	case s.target != "":
		return os.Symlink(s.target, path)
	case s.mode.IsDir():
		return errors.Join(os.MkdirAll(path, s.mode.Perm()), os.Chmod(path, s.mode))
	}
	if now.exists && now.mode.Perm()&0o200 == 0 {
		_ = os.Chmod(path, now.mode|0o200) // The copy reports it if the file is still read-only.
	}
	if err := copyFile(s.content, path); err != nil {
		return err
	}
	// Only its owner may set these on a file, and the content matters more.
	_ = os.Chmod(path, s.mode)
	_ = os.Chtimes(path, time.Time{}, s.modified)
	return nil
}

// A store is a folder of copies.
type store struct {
	dir    string
	copies int
	bytes  int64
}

// save copies the file at path, if s says that it is a regular one.
func (st *store) save(path string, s *state) error {
	if !s.isRegular() {
		return nil
	}
	if st.bytes+s.size > maxStored {
		return fmt.Errorf("a copy of %s would pass the limit of %d GiB", path, maxStored>>30)
	}
	st.copies++
	content := filepath.Join(st.dir, fmt.Sprintf("%d-%.100s", st.copies, filepath.Base(path)))
	if err := copyFile(path, content); err != nil {
		_ = os.Remove(content)
		return err
	}
	st.bytes += s.size
	s.content = content
	return nil
}

// discard deletes a copy that is out of date. The state may be nil.
func (st *store) discard(s *state) {
	if s != nil && os.Remove(s.content) == nil {
		st.bytes -= s.size
	}
}

func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}
