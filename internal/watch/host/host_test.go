package host

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestPlaceOf(t *testing.T) {
	id := "0123456789ab" + strings.Repeat("c", 52)
	const uid = "11111111-2222-3333-4444-555555555555"
	systemd := "0::/kubepods.slice/kubepods-pod" + strings.ReplaceAll(uid, "-", "_") + ".slice/cri-containerd-" + id + ".scope\n"
	t.Setenv("NODE_NAME", "node-1")
	for _, test := range []struct{ groups, hostname, container, pod string }{
		{"0::/system.slice/api.service\n", "box", "", ""},
		{"0::/system.slice/docker-" + id + ".scope\n", "box", "0123456789ab", ""},
		{"4:cpu:/kubepods/burstable/pod" + uid + "/" + id + "\n", "api-7d9", "0123456789ab", "api-7d9"},
		{systemd, "api-7d9", "0123456789ab", "api-7d9"},
		{systemd, "node-1", "0123456789ab", uid},
		{systemd, "root:$6$secret", "0123456789ab", uid},
	} {
		container, pod := placeOf(test.groups, func() string { return test.hostname })
		if container != test.container || pod != test.pod {
			t.Errorf("%+v gave %q and %q", test, container, pod)
		}
	}
}

func TestAHostNameIsNotReadFromOutsideTheContainer(t *testing.T) {
	root := t.TempDir()
	outside := filepath.Join(t.TempDir(), "secret")
	name := filepath.Join(root, "etc", "hostname")
	for _, err := range []error{os.Mkdir(filepath.Dir(name), 0o700), os.WriteFile(outside, []byte("secret\n"), 0o600)} {
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Symlink(outside, name); err != nil {
		t.Skip(err)
	}
	if got := hostname(root); got != "" {
		t.Errorf("a link gave %q", got)
	}
	if err := os.Rename(outside, name); err != nil || hostname(root) != "secret" {
		t.Errorf("a plain file gave %q and %v", hostname(root), err)
	}
}
