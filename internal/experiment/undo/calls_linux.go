//go:build amd64 || arm64

package undo

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// none stands for an argument that a call does not have.
const none = -1

// A call describes a system call that changes files, by the positions of its arguments.
type call struct {
	// names has the path that the call changes, or the old and the new path of a rename.
	names []name
	// openFlags is the argument that says whether a file is opened for writing.
	openFlags int
	// followsLink is set if the call changes the file that a symbolic link points to, and not the link.
	followsLink bool
	// removes is set if the call deletes its path, and so does nothing if there is no such file.
	removes bool
}

// A name is a path, and the descriptor of the folder that it starts from if it is relative.
type name struct{ folder, path int }

func opens(file name, flags int) call {
	return call{names: []name{file}, openFlags: flags, followsLink: true}
}

func changes(names ...name) call { return call{names: names, openFlags: none} }

func removes(file name) call { return call{names: []name{file}, openFlags: none, removes: true} }

// calls holds the calls that every architecture has, by number.
var calls = map[int]call{
	unix.SYS_OPENAT:    opens(name{0, 1}, 2),
	unix.SYS_OPENAT2:   opens(name{0, 1}, none), // A filter cannot read its flags, which are in memory.
	unix.SYS_TRUNCATE:  opens(name{none, 0}, none),
	unix.SYS_UNLINKAT:  removes(name{0, 1}),
	unix.SYS_MKDIRAT:   changes(name{0, 1}),
	unix.SYS_SYMLINKAT: changes(name{1, 2}),
	unix.SYS_LINKAT:    changes(name{2, 3}),
	unix.SYS_RENAMEAT:  changes(name{0, 1}, name{2, 3}),
	unix.SYS_RENAMEAT2: changes(name{0, 1}, name{2, 3}),
}

// paths returns the absolute paths that a call names. It returns none if the call will fail, or changes no stored file.
func (c call) paths(n *notification) ([]string, error) {
	if n.number == unix.SYS_OPENAT2 {
		// The flags are the first field of struct open_how, and the access mode is in their low byte.
		how, err := readMemory(n.pid, n.args[2])
		if err == nil && how[0]&(unix.O_WRONLY|unix.O_RDWR|unix.O_CREAT) == 0 {
			return nil, nil
		}
	}
	var paths []string
	for _, name := range c.names {
		path, err := name.read(n)
		if errors.Is(err, unix.EFAULT) || errors.Is(err, os.ErrNotExist) {
			return nil, nil
		}
		if err != nil {
			return nil, err
		}
		path = resolve(path, c.followsLink)
		if path == "" {
			return nil, nil
		}
		if _, err := os.Lstat(path); err != nil && c.removes {
			return nil, nil
		}
		paths = append(paths, path)
	}
	return paths, nil
}

func (a name) read(n *notification) (string, error) {
	memory, err := readMemory(n.pid, n.args[a.path])
	if err != nil {
		return "", err
	}
	path, _, _ := bytes.Cut(memory, []byte{0})
	if filepath.IsAbs(string(path)) {
		return string(path), nil
	}
	link := fmt.Sprintf("/proc/%d/cwd", n.pid)
	if a.folder != none && int32(n.args[a.folder]) != unix.AT_FDCWD {
		link = fmt.Sprintf("/proc/%d/fd/%d", n.pid, int32(n.args[a.folder]))
	}
	folder, err := os.Readlink(link)
	return folder + "/" + string(path), err
}

// readMemory returns enough of a process's memory to hold any path, or as much of that as is mapped.
func readMemory(pid uint32, address uint64) ([]byte, error) {
	buffer := make([]byte, unix.PathMax)
	local := []unix.Iovec{{Base: &buffer[0], Len: unix.PathMax}}
	// The read is split at the end of the page, because the next page may not be mapped.
	inPage := unix.PathMax - int(address%unix.PathMax)
	remote := []unix.RemoteIovec{
		{Base: uintptr(address), Len: inPage},
		{Base: uintptr(address) + uintptr(inPage), Len: unix.PathMax - inPage},
	}
	_, err := unix.ProcessVMReadv(int(pid), local, remote, 0)
	return buffer, err
}

// resolve replaces the symbolic links in a path. It returns "" if the path leads nowhere, or into the kernel.
// It follows the last link one step at a time, because /dev/stdout would lead to schedtax's own output.
func resolve(path string, followLast bool) string {
	const maxLinks = 40 // This is the kernel's limit.
	for range maxLinks {
		if isKernelPath(filepath.Clean(path)) {
			return ""
		}
		folder, base := filepath.Split(strings.TrimRight(path, "/"))
		folder, err := filepath.EvalSymlinks(folder)
		if err != nil || isKernelPath(folder) {
			return ""
		}
		path = filepath.Join(folder, base)
		target, err := os.Readlink(path)
		if err != nil || !followLast {
			return path
		}
		path = target
		if !filepath.IsAbs(target) {
			path = folder + "/" + target
		}
	}
	return ""
}
