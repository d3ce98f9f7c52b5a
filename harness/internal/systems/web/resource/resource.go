// Package resource is an HTTP service that takes no care over concurrent use,
// and writes down each use. It knows nothing of sidecars.
package resource

import (
	"fmt"
	"io"
	"net/http"
	"path"
	"strconv"
	"sync"
	"time"
)

// Resource is the service's handler.
type Resource struct {
	Number int
	Keys   int           // if above 0, a call's path ends in one of so many, and the use is recorded as that key's
	Work   time.Duration // how long a use takes, unless the call gives "work"
	Now    func() time.Duration
	Log    io.Writer

	mu   sync.Mutex  // keeps the log in order of time
	uses map[int]int // by key
}

// ServeHTTP sends the time at which the use began as a header, at once, and the
// time at which it ended as the body. It works on if the caller hangs up.
func (r *Resource) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	consumer, err := strconv.Atoi(req.FormValue("consumer"))
	if err != nil {
		http.Error(w, "which consumer?", http.StatusBadRequest)
		return
	}
	began, used := r.begin(req, consumer)
	w.Header().Set("Began", fmt.Sprint(int64(began)))
	work, err := time.ParseDuration(req.FormValue("work"))
	if err == nil {
		_ = http.NewResponseController(w).Flush()
	} else {
		work = r.Work
	}
	time.Sleep(work)
	r.mu.Lock()
	ended := r.record(used)
	r.mu.Unlock()
	fmt.Fprint(w, int64(ended))
}

// begin records a use, and returns the fields of the event that ends it.
func (r *Resource) begin(req *http.Request, consumer int) (_ time.Duration, used string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	key, err := strconv.Atoi(path.Base(req.URL.Path))
	if err != nil || r.Keys == 0 {
		fields := fmt.Sprintf(`"resource":%d,"consumer":%d`, r.Number, consumer)
		return r.record(`"ev":"use",` + fields), `"ev":"used",` + fields
	}
	if r.uses == nil {
		r.uses = map[int]int{}
	}
	key += r.Number * r.Keys
	r.uses[key]++
	use := fmt.Sprintf(`"ev":"key_use","node":%q,"key":%d`, req.FormValue("name"), key)
	if fence, err := strconv.ParseInt(req.Header.Get("Chaos-Fence"), 10, 64); err == nil {
		use += fmt.Sprint(`,"fence":`, fence)
	}
	return r.record(use), fmt.Sprintf(`"ev":"key_used","key":%d,"use":%d`, key, r.uses[key])
}

// record needs r.mu.
func (r *Resource) record(fields string) time.Duration {
	now := r.Now()
	if _, err := fmt.Fprintf(r.Log, `{"t":%d,%s}`+"\n", now, fields); err != nil {
		panic(err) // the call fails, so no use goes unseen
	}
	return now
}
