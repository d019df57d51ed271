package gpu

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// kernelDriverLoaded tells a host with no driver from one whose library is out of our reach.
func kernelDriverLoaded(root string) bool {
	return exists(filepath.Join(root, "proc/driver/nvidia/version")) || exists(filepath.Join(root, "sys/module/nvidia"))
}

// libraryInstalled looks for a library without loading it, where the dynamic loader usually would.
func libraryInstalled(library string) bool {
	if strings.Contains(library, "/") {
		return exists(library)
	}
	dirs := append(filepath.SplitList(os.Getenv("LD_LIBRARY_PATH")),
		"/usr/lib64", "/usr/lib", "/usr/lib/x86_64-linux-gnu", "/usr/lib/aarch64-linux-gnu", "/usr/lib/wsl/lib")
	return slices.ContainsFunc(dirs, func(dir string) bool { return exists(filepath.Join(dir, library)) })
}
