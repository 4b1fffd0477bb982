package integration

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"
)

func needPrograms(t *testing.T, programs ...string) {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			t.Skip(program, "is not installed")
		}
	}
}

// must runs a program of the machine's in the host's directory, and returns all that it printed.
func (h *host) must(program string, args ...string) string {
	h.t.Helper()
	c := exec.Command(program, args...)
	c.Dir = h.dir
	o := h.finish(c)
	if o.status != 0 {
		h.t.Fatalf("%s %s: exit status %d: %s%s", program, args, o.status, o.out, o.err)
	}
	return o.out + o.err
}

// runFrom starts the rigd below a prefix, as a user who is not root, and sees an agent reach it with the rigctl there.
func (h *host) runFrom(prefix string) {
	h.t.Helper()
	if os.Geteuid() == 0 {
		h.user = &syscall.Credential{Uid: 65534, Gid: 65534}
		check(h.t, os.Chown(h.dir, 65534, 65534))
	}
	h.program, h.env[0] = prefix+"/bin/rigd", "PATH="+prefix+"/bin:/usr/bin:/bin"
	h.configure("entities: [{name: ada, command: 'rigctl beat && echo beaten && exec sleep 600'}]")
	h.start()
	h.awaitOutput("ada", "beaten")
}

func filesBelow(t *testing.T, dir string) (files []string) {
	check(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files = append(files, path)
		}
		return err
	}))
	return files
}

func TestMakeInstallWorksOutsideTheCheckout(t *testing.T) {
	needPrograms(t, "make")
	t.Parallel()
	h := newHost(t, "")
	source, prefix := got(filepath.Abs("..")).must(t), h.path("my prefix")
	run := func(args ...string) { // with the programs that the tests have built
		h.must("make", append([]string{"-C", source, "-o", binary("rigd"), "BIN=" + bin}, args...)...)
	}
	run("install", "PREFIX="+prefix)
	h.runFrom(prefix)
	pid := h.pid("ada")
	run("install", "PREFIX="+prefix) // over programs that are running
	h.end(syscall.SIGTERM)
	h.start()
	h.keeps("ada", pid)

	contains(t, h.read("my prefix/lib/systemd/system/rigd.service"), `ExecStart="`+prefix+`/bin/rigd" `, ":"+prefix+"/bin\"\n")
	if _, err := exec.LookPath("systemd-analyze"); err == nil {
		if out := h.must("systemd-analyze", "--man=no", "verify", prefix+"/lib/systemd/system/rigd.service"); strings.Contains(out, "rigd.service") {
			t.Error(out)
		}
	}
	h.must(h.program, "--check", "--config", prefix+"/share/rigd/rig.yaml")
	contains(t, h.read("my prefix/share/bash-completion/completions/rigctl"), "complete -o default -F __start_rigctl rigctl")
	for _, page := range filesBelow(t, prefix+"/share/doc/rigd") {
		text, _ := os.ReadFile(page) // one is a link to a directory
		for _, link := range regexp.MustCompile(`\]\(([\w./-]+)[#)]`).FindAllSubmatch(text, -1) {
			target := filepath.Join(filepath.Dir(page), string(link[1]))
			_, shipped := os.Stat(target)
			if _, exists := os.Stat(source + strings.TrimPrefix(target, prefix+"/share/doc/rigd")); shipped != nil && exists == nil && filepath.Ext(target) != ".go" {
				t.Errorf("%s links to %s, which is not installed", filepath.Base(page), link[1])
			}
		}
	}

	run("install", "DESTDIR="+h.path("stage"), "PREFIX=/usr")
	contains(t, h.read("stage/usr/lib/systemd/user/rigd.service"), "\nExecStart=/usr/bin/rigd ")
	run("uninstall", "DESTDIR="+h.path("stage"), "PREFIX=/usr")
	if left := filesBelow(t, h.path("stage")); len(left) > 0 {
		t.Errorf("uninstall left %q", left)
	}
}

// packed returns the one file of "make dist" that matches a pattern.
func packed(t *testing.T, pattern string) string {
	t.Helper()
	if os.Getenv("RIG_TEST_DIST") == "" {
		t.Skip(`"make test-dist" runs this`)
	}
	files := got(filepath.Glob(filepath.Join(os.Getenv("RIG_TEST_DIST"), pattern))).must(t)
	if len(files) != 1 {
		t.Fatalf("%s matches %q", pattern, files)
	}
	return files[0]
}

func TestDistTarballRuns(t *testing.T) {
	tarball := packed(t, "rig-*-linux-"+runtime.GOARCH+".tar.gz")
	h := newHost(t, "")
	contains(t, h.must("sh", "-c", `cd "$RIG_TEST_DIST" && sha256sum -c SHA256SUMS`), filepath.Base(tarball)+": OK")
	h.must("tar", "-xf", tarball)
	name := strings.TrimSuffix(filepath.Base(tarball), ".tar.gz")
	h.runFrom(h.path(name))
	version := "v" + strings.TrimSuffix(strings.TrimPrefix(name, "rig-"), "-linux-"+runtime.GOARCH)
	contains(t, h.must(h.path(name+"/bin/rigctl"), "--config", "rig.yaml", "hosts"), version)
}

// The package's scripts run against a scratch /etc, /var and /run, with a systemctl that only records its calls.
func TestDistPackageSparesAgentsAndData(t *testing.T) {
	deb := packed(t, "rigd_*_"+runtime.GOARCH+".deb")
	if needPrograms(t, "dpkg", "bwrap", "systemd-sysusers", "deb-systemd-helper", "lintian"); os.Geteuid() != 0 {
		t.Skip("only root can give files to the package's user")
	}
	h := newHost(t, "")
	h.must("lintian", "--fail-on", "error,warning", deb)
	h.fakeSystemd()
	h.write("failing", "")
	h.write("fake/deb-systemd-invoke", "#!/bin/sh\nexec systemctl \"$@\"") // the machine's may have a policy against starting anything
	check(t, os.Chmod(h.path("fake/deb-systemd-invoke"), 0o755))
	h.write("root/var/lib/dpkg/status", "")
	h.write("root/run/systemd/system/booted", "")
	h.write("root/etc/passwd", "root:x:0:0::/root:/bin/sh\n")
	h.write("root/etc/group", "root:x:0:\n")
	inside := []string{"--unshare-net", "--unshare-pid", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--bind", h.dir, h.dir, "--setenv", "TMPDIR", h.dir}
	for _, dir := range []string{"/etc", "/var", "/run", "/usr/lib/sysusers.d", "/usr/lib/systemd/system"} {
		h.write("root"+dir+"/.keep", "")
		inside = append(inside, "--bind", h.path("root"+dir), dir)
	}
	// dpkg unpacks below the root, and its scripts are not told of that, so they act as on a running machine.
	h.must("dpkg-deb", "-R", deb, "package")
	for _, script := range []string{"postinst", "prerm", "postrm"} {
		h.write("package/DEBIAN/"+script, strings.Replace(h.read("package/DEBIAN/"+script), "\n", "\nunset DPKG_ROOT\n", 1))
	}
	h.must("dpkg-deb", "-Znone", "-b", "package", "test.deb")
	dpkg := func(args ...string) (printed, calls string) {
		h.write("calls", "")
		printed = h.must("bwrap", append(append(inside, "--setenv", "PATH", h.path("fake")+":/usr/sbin:/usr/bin:/sbin:/bin",
			"dpkg", "--root", h.path("root"), "--force-script-chrootless", "--force-depends"), args...)...)
		return printed, h.read("calls")
	}

	printed, calls := dpkg("--install", "test.deb")
	contains(t, printed+calls+h.read("root/etc/passwd"), "rigctl shutdown", "\nstart rigd.service", "\nrig:x:")
	contains(t, h.must("stat", "-c", "%a %u", "root/var/lib/rig"), "750 "+strings.Split(h.read("root/etc/passwd"), ":")[8])
	h.write("root/var/lib/rig/data/shared.db", "memories")
	h.write("root/etc/rig/rig.yaml", "mine")
	if _, calls = dpkg("--install", "test.deb"); !strings.Contains(calls, "try-restart rigd") || strings.Contains(calls, "kill") || strings.Contains(calls, "stop") {
		t.Errorf("an upgrade made the calls:\n%s", calls)
	}
	_, calls = dpkg("--remove", "rigd")
	contains(t, calls+h.read("root/etc/rig/rig.yaml"), "kill --kill-who=main --signal=INT rigd.service\nstop rigd.service", "mine")
	dpkg("--purge", "rigd")
	if h.read("root/var/lib/rig/data/shared.db") != "memories" || h.read("root/usr/bin/rigd")+h.read("root/etc/rig/rig.yaml") != "" {
		t.Error("a purge deleted the data, or left the package's own files")
	}
}
