package report

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/network"
	cdppage "github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
)

// tab is a headless Chromium, in which a script's error, a dialog or a request fails the test.
type tab struct {
	ctx context.Context

	mu         sync.Mutex
	complaints []string
}

func newTab(t *testing.T) *tab {
	path, err := exec.LookPath("chromium")
	if err != nil && os.Getenv("CI") == "" {
		t.Skip("chromium is not on PATH")
	} else if err != nil {
		t.Fatal(err)
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WindowSize(1240, 900),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		// In the page's own process, a frame's errors and requests are heard too.
		chromedp.Flag("disable-features", "IsolateSandboxedIframes"),
		chromedp.WSURLReadTimeout(2*time.Minute), chromedp.StartTimeout(2*time.Minute))
	ctx, stopBrowser := chromedp.NewExecAllocator(context.Background(), options...)
	b := &tab{}
	ctx, closeTab := chromedp.NewContext(ctx, chromedp.WithListener(b.hear))
	b.ctx = ctx
	t.Cleanup(func() { closeTab(); stopBrowser() })
	return b
}

func (b *tab) hear(event any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch e := event.(type) {
	case *runtime.EventExceptionThrown:
		b.complaints = append(b.complaints, e.ExceptionDetails.Exception.Description)
	case *cdppage.EventJavascriptDialogOpening:
		b.complaints = append(b.complaints, "a dialog: "+e.Message)
	case *network.EventRequestWillBeSent:
		if url := e.Request.URL; !strings.HasPrefix(url, "data:") && !strings.HasPrefix(url, "about:") && !strings.HasSuffix(url, "/report.html") {
			b.complaints = append(b.complaints, "a request for "+url)
		}
	}
}

// visit is one page in a tab.
type visit struct {
	*testing.T
	*tab
}

func (b *tab) open(t *testing.T, html []byte) visit {
	t.Helper()
	path := filepath.Join(t.TempDir(), "report.html")
	if err := os.WriteFile(path, html, 0o666); err != nil {
		t.Fatal(err)
	}
	v := visit{t, b}
	v.do(chromedp.EmulateViewport(1240, 900)) // an earlier test may have been on a phone, on paper or in the dark
	send(v, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{})
	v.load(chromedp.Navigate("file://" + path))
	t.Cleanup(func() {
		for _, complaint := range v.takeComplaints() {
			t.Error(complaint)
		}
	})
	return v
}

// load takes steps that each replace the page, and waits for each new one. chromedp does not always:
// if the old page puts its view in the address just then, that counts as the end of the navigation.
func (v visit) load(steps ...chromedp.Action[chromedp.Void]) {
	v.Helper()
	for _, step := range steps {
		v.want(`window.isOld = true`)
		v.do(step)
		for {
			// This fails while one page gives way to the other.
			loaded, _ := chromedp.Run(v.ctx, chromedp.Evaluate[bool](`!window.isOld && document.readyState === 'complete'`))
			if loaded {
				break
			}
			if err := v.ctx.Err(); err != nil {
				v.Fatal(err)
			}
			time.Sleep(5 * time.Millisecond)
		}
	}
}

func (v visit) takeComplaints() (complaints []string) {
	v.settle()
	v.mu.Lock()
	defer v.mu.Unlock()
	complaints, v.complaints = v.complaints, nil
	return complaints
}

func (v visit) do(steps ...chromedp.Action[chromedp.Void]) {
	v.Helper()
	if err := chromedp.Do(v.ctx, steps...); err != nil {
		v.Fatal(err)
	}
}

func eval[T any](v visit, expression string) T {
	v.Helper()
	value, err := chromedp.Run(v.ctx, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
	if err != nil {
		v.Fatalf("%s: %v", expression, err)
	}
	return value
}

// settle waits until the timeline has been painted.
func (v visit) settle() {
	eval[bool](v, `new Promise(done => requestAnimationFrame(() => requestAnimationFrame(() => done(true))))`)
}

func (v visit) want(condition string) {
	v.Helper()
	if !eval[bool](v, condition) {
		v.Errorf("not so: %s", condition)
	}
}

// click uses the mouse, so it misses what a user could not reach.
func (v visit) click(selector string) {
	v.Helper()
	at := eval[[2]float64](v, `(e => { e.scrollIntoView({block: 'center'}); const r = e.getBoundingClientRect(); return [r.x + r.width / 2, r.y + r.height / 2] })(document.querySelector('`+selector+`'))`)
	v.do(chromedp.MouseClickXY(at[0], at[1]))
	v.settle()
}

// onCanvas turns expressions for a point of the canvas into a point of the window.
func (v visit) onCanvas(x, y string) (float64, float64) {
	at := eval[[2]float64](v, `canvas.scrollIntoView({block: 'center'}); (r => [r.x + `+x+`, r.y + `+y+`])(canvas.getBoundingClientRect())`)
	v.settle()
	return at[0], at[1]
}

// send gives the browser a command for which chromedp has no action.
func send[P, R any](v visit, command cdp.Command[P, R], params P) {
	v.Helper()
	if _, err := chromedp.Call(v.ctx, command, params); err != nil {
		v.Fatal(err)
	}
}
