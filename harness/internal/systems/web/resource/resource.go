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

	mu sync.Mutex // keeps the log in order of time
}

// ServeHTTP sends the time at which the use began as a header, at once, and the
// time at which it ended as the body. It works on if the caller hangs up.
func (r *Resource) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	consumer, err := strconv.Atoi(req.FormValue("consumer"))
	if err != nil {
		http.Error(w, "which consumer?", http.StatusBadRequest)
		return
	}
	use := fmt.Sprintf(`"ev":"use","resource":%d,"consumer":%d`, r.Number, consumer)
	used := fmt.Sprintf(`"ev":"used","resource":%d,"consumer":%d`, r.Number, consumer)
	key, err := strconv.Atoi(path.Base(req.URL.Path))
	keyed := err == nil && r.Keys > 0
	if key += r.Number * r.Keys; keyed {
		use = fmt.Sprintf(`"ev":"key_use","node":%q,"key":%d`, req.FormValue("name"), key)
		if fence, err := strconv.ParseInt(req.Header.Get("Chaos-Fence"), 10, 64); err == nil {
			use += fmt.Sprint(`,"fence":`, fence)
		}
	}
	work, err := time.ParseDuration(req.FormValue("work"))
	began := int64(r.record(use))
	if keyed {
		used = fmt.Sprintf(`"ev":"key_used","key":%d,"began_ns":%d`, key, began)
	}
	w.Header().Set("Began", fmt.Sprint(began))
	if err == nil {
		_ = http.NewResponseController(w).Flush()
	} else {
		work = r.Work
	}
	time.Sleep(work)
	fmt.Fprint(w, int64(r.record(used)))
}

func (r *Resource) record(fields string) time.Duration {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := r.Now()
	if _, err := fmt.Fprintf(r.Log, `{"t":%d,%s}`+"\n", now, fields); err != nil {
		panic(err) // the call fails, so no use goes unseen
	}
	return now
}
