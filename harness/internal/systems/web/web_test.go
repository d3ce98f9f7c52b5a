package web

import (
	"go/build"
	"strings"
	"testing"
)

func TestTheServicesImportOnlyTheStandardLibrary(t *testing.T) {
	for _, dir := range []string{"consumer", "resource"} {
		service, err := build.ImportDir(dir, 0)
		if err != nil {
			t.Fatal(err)
		}
		for _, path := range service.Imports {
			// A path outside the standard library begins with a domain.
			if first, _, _ := strings.Cut(path, "/"); strings.Contains(first, ".") {
				t.Errorf("%s imports %s", dir, path)
			}
		}
	}
}
