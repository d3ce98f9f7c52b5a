package agreement

import (
	"net/url"
	"testing"

	"github.com/dining-chaos/chaos/analysis/names"
	"github.com/dining-chaos/chaos/impl/mdmc/internal/route"
)

func init() { Register(Factory{Entry: names.Entry{Name: "lock"}, Kind: Lock}) }

func TestAnAcquireCannotPassForARelease(t *testing.T) {
	r, err := Spec{Component: "lock", Acquire: []string{"/jobs/*"}, Release: []string{"/jobs/done/*"}}.compile()
	if err != nil {
		t.Fatal(err)
	}
	g := &group{compiled: &r}
	for path, want := range map[string]role{"/jobs/1": acquirer, "/jobs/done/1": releaser, "/jobs/done/../1": acquirer, "/": bystander} {
		if got := g.role(new(route.NewAddress("GET", &url.URL{Path: path}, nil))); got != want {
			t.Errorf("%s has role %d, want %d", path, got, want)
		}
	}
}
