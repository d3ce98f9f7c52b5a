package chaostest_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/dining-chaos/chaos/harness"
	"github.com/dining-chaos/chaos/harness/plan"
)

const systemsFolder = "github.com/dining-chaos/chaos/harness/systems/"

func TestATestCompilesOnlyTheLargeLibrariesThatItAsksFor(t *testing.T) {
	large := []string{"go.etcd.io/", "google.golang.org/grpc", "github.com/jackc/", "github.com/redis/", "github.com/prometheus/", "/impl/mdmc", "golang.org/x/tools"}
	for pkg, needs := range map[string][]string{
		".":                        nil,
		systemsFolder + "etcd":     {"go.etcd.io/", "google.golang.org/grpc"},
		systemsFolder + "postgres": {"github.com/jackc/"},
		systemsFolder + "redis":    {"github.com/redis/"},
	} {
		deps, err := exec.Command("go", "list", "-deps", pkg).Output()
		if err != nil {
			t.Fatal(err)
		}
		for _, library := range large {
			if got, want := strings.Contains(string(deps), library), slices.Contains(needs, library); got != want {
				t.Errorf("%s imports %s: %v, want %v", pkg, library, got, want)
			}
		}
	}
}

func TestASystemThatIsNotImportedNamesItsImport(t *testing.T) {
	for name, pkg := range map[string]string{
		"etcd": "etcd", "redis": "redis", "Redlock": "redis", "postgres": "postgres", "http:keys": "sidecar", "sidecar:proceed": "sidecar",
	} {
		_, err := harness.Resolve(plan.Plan{System: name})
		if want := `import _ "` + systemsFolder + pkg + `"`; err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", name, err, want)
		}
	}
}
