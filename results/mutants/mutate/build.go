package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

const switchPackage = "github.com/dining-chaos/chaos/impl/internal/changed"

// What a changed program prints when it first comes to its change, and when it gives up.
const reachedMark, stuckMark = "reached the change", "stuck in the change"

// switchSource turns on the change that CHANGE numbers. A change may make an endless loop, so it also
// bounds the memory, and the processor time, which unlike the clock ignores a busy machine.
const switchSource = `package changed

import (
	"os"
	"runtime"
	"strconv"
	"sync"
	"syscall"
	"time"
)

var (
	chosen, _ = strconv.Atoi(os.Getenv("CHANGE"))
	reached   sync.Once
)

func On(change int) bool {
	if change == chosen {
		reached.Do(func() { println("` + reachedMark + `") })
	}
	return change == chosen
}

func init() {
	go func() {
		var m runtime.MemStats
		var u syscall.Rusage
		for range time.Tick(200 * time.Millisecond) {
			runtime.ReadMemStats(&m)
			syscall.Getrusage(syscall.RUSAGE_SELF, &u)
			if m.HeapAlloc > 1<<30 || u.Utime.Sec > 60 {
				println("` + stuckMark + `")
				os.Exit(3)
			}
		}
	}()
}
`

// build puts into dir a chaos and each package's tests, all with the changes. It leaves the checkout as it is.
func build(root, dir string, list []change) error {
	internal := filepath.Join(root, "impl", "internal")
	sources := map[string][]byte{"changed/changed.go": []byte(switchSource)}
	for _, c := range list {
		source, err := os.ReadFile(filepath.Join(internal, c.file))
		if err != nil {
			return err
		}
		sources[c.file] = rewrite(source, c.file, list)
	}
	overlay := struct{ Replace map[string]string }{map[string]string{}}
	for file, source := range sources {
		path := filepath.Join(dir, fmt.Sprint(len(overlay.Replace), ".go"))
		overlay.Replace[filepath.Join(internal, file)] = path
		if err := os.WriteFile(path, source, 0o600); err != nil {
			return err
		}
	}
	text, _ := json.Marshal(overlay) // strings cannot fail
	path := filepath.Join(dir, "overlay.json")
	if err := os.WriteFile(path, text, 0o600); err != nil {
		return err
	}
	for _, args := range [][]string{
		{"build", "-overlay", path, "-o", dir, "./cmd/chaos"},
		{"test", "-c", "-vet=off", "-overlay", path, "-o", dir, "./impl/internal/..."},
	} {
		cmd := exec.Command("go", args...)
		cmd.Dir = root
		if out, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("go %s: %w\n%s", args[0], err, out)
		}
	}
	return nil
}
