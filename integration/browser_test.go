package integration

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
)

// browser is a tab of a real Chromium. Its test fails if the page logs an error, or asks anything of another origin.
type browser struct {
	t   *testing.T
	tab func() context.Context
}

func findChromium(t *testing.T) string {
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	t.Skip("chromium is not on PATH")
	return ""
}

func openBrowser(t *testing.T, origin string) *browser {
	t.Helper()
	options := []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(findChromium(t)), chromedp.Headless, chromedp.DisableGPU, chromedp.NoFirstRun, chromedp.StartTimeout(patience),
		chromedp.IgnoreCertErrors, chromedp.Flag("no-sandbox", os.Geteuid() == 0),
	}
	for _, name := range []string{"quic", "background-networking", "component-update", "sync", "dev-shm-usage"} {
		options = append(options, chromedp.Flag("disable-"+name, true))
	}
	ctx, stop := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, _ = chromedp.NewContext(ctx) // it ends with the allocator
	var listeners sync.WaitGroup
	t.Cleanup(func() { stop(); listeners.Wait() })
	check(t, chromedp.Do(ctx))
	messages, requests := chromedp.Console(ctx), chromedp.Events(ctx, network.RequestWillBeSent)
	listeners.Go(func() {
		for m, err := range messages {
			// The browser logs every refusal and every lost connection, which the tests cause.
			if err == nil && m.Text != "" && !strings.HasPrefix(m.Text, "Failed to load resource") {
				t.Errorf("the page logs: %s (%s:%d)", m.Text, m.URL, m.Line+1)
			}
		}
	})
	listeners.Go(func() {
		for r, err := range requests {
			if err == nil && (!strings.HasPrefix(strings.TrimPrefix(r.Request.URL, "blob:"), origin+"/") || strings.Contains(r.Request.URL, "rig_")) {
				t.Errorf("the page asks for %s", r.Request.URL)
			}
		}
	})
	b := &browser{t, func() context.Context { return ctx }}
	b.become(laptop, "light")
	return b
}

func act[T any](b *browser, action chromedp.Action[T]) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.tab(), patience)
	defer cancel()
	return got(chromedp.Run(ctx, action)).must(b.t)
}

type screen struct {
	name          string
	width, height int64
}

var laptop, phone = screen{"laptop", 1280, 800}, screen{"phone", 390, 844}

func (b *browser) become(s screen, scheme string) {
	act(b, chromedp.EmulateViewport(s.width, s.height))
	got(chromedp.Call(b.tab(), emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})).must(b.t)
}

func (b *browser) saveTo(dir string) {
	got(chromedp.CallBrowser(b.tab(), cdpbrowser.SetDownloadBehavior, cdpbrowser.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: dir})).must(b.t)
}

// open loads an address afresh.
func (b *browser) open(address string) {
	b.t.Helper()
	act(b, chromedp.Navigate("about:blank"))
	act(b, chromedp.Navigate(address))
}

// visit goes to a view, and waits until it shows the texts.
func (b *browser) visit(view string, texts ...string) {
	b.t.Helper()
	act(b, chromedp.Evaluate[bool](fmt.Sprintf(`new Promise(done => {
		if (location.hash === %q) done(true);
		addEventListener('hashchange', () => done(true), {once: true});
		location.hash = %[1]q;
	})`, "#/"+view), chromedp.EvalAwaitPromise))
	b.await(`document.querySelector('main[aria-busy=false]')`)
	b.sees(texts...)
}

func (b *browser) value(expression string) string {
	b.t.Helper()
	return act(b, chromedp.Evaluate[string]("String("+expression+")"))
}

func (b *browser) text() string { return b.value("document.body.innerText") }

func (b *browser) await(expression string) {
	b.t.Helper()
	held := false
	defer func() {
		if !held {
			b.t.Logf("the page shows:\n%.3000s", b.text())
		}
	}()
	eventually(b.t, expression, func() bool { return b.value("Boolean("+expression+")") == "true" })
	held = true
}

func (b *browser) sees(texts ...string) {
	b.t.Helper()
	for _, text := range texts {
		b.await(fmt.Sprintf("document.body.innerText.includes(%q)", text))
	}
}

// press clicks the first button with a label: in the dialog, if one is open.
func (b *browser) press(label string) {
	b.t.Helper()
	button := fmt.Sprintf(`[...(document.querySelector('dialog[open]') ?? document).querySelectorAll('button')].find(b => b.textContent === %q)`, label)
	b.await(button)
	b.value(button + ".click()")
}

// write types into a field, key by key.
func (b *browser) write(selector, keys string) {
	b.t.Helper()
	field := fmt.Sprintf("document.querySelector(%q)", selector)
	b.await(fmt.Sprintf("%s?.focus() ?? document.activeElement === %[1]s", field)) // it takes none behind a dialog
	act(b, chromedp.KeyEvent(keys))
}
