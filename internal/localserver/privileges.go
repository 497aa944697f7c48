package localserver

import (
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"strconv"
)

// OpenSearch does not run as root, so root runs it as the user "nobody", which cannot access root's home directory.
// Other users run it under their own account.

// systemCacheDir replaces a directory that the user "nobody" cannot access.
const systemCacheDir = "/var/cache/tidemark"

func isRoot() bool { return os.Geteuid() == 0 }

// lookUpNobody returns the ids of the user "nobody", or the conventional ids if there is no such account.
func lookUpNobody() (uid, gid int) {
	if account, err := user.Lookup("nobody"); err == nil {
		uid, uidErr := strconv.Atoi(account.Uid)
		gid, gidErr := strconv.Atoi(account.Gid)
		if uidErr == nil && gidErr == nil {
			return uid, gid
		}
	}
	return 65534, 65534
}

func dropPrivileges(cmd *exec.Cmd) {
	if isRoot() {
		uid, gid := lookUpNobody()
		setCredential(cmd, uid, gid)
	}
}

// isAccessibleToServer reports whether OpenSearch's user can change to the existing directory dir.
func isAccessibleToServer(dir string) bool {
	if !isRoot() {
		return true
	}
	cmd := exec.Command("/bin/sh", "-c", `cd "$1"`, "probe", dir)
	dropPrivileges(cmd)
	return cmd.Run() == nil
}

// ensureServerOwnedDir creates dir if necessary and makes OpenSearch's user its owner.
func ensureServerOwnedDir(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil || !isRoot() {
		return err
	}
	uid, gid := lookUpNobody()
	return os.Lchown(dir, uid, gid)
}

// ensureAccessibleDir creates dir and returns it, or systemCacheDir if OpenSearch's user cannot access it.
func ensureAccessibleDir(dir string) (string, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil || isAccessibleToServer(dir) {
		return dir, err
	}
	if err := os.MkdirAll(systemCacheDir, 0o755); err != nil {
		return "", fmt.Errorf(`OpenSearch runs as the user "nobody", which cannot access %s: %w`, dir, err)
	}
	return systemCacheDir, os.Chmod(systemCacheDir, 0o755)
}
