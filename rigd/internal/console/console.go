// Package console serves the pages of the web console, and tells its requests from those of other sites.
//
// The pages are plain ES modules, which call the API as any client does. They keep their session in the
// storage of their origin and send it as a bearer token. A cookie would also go to every other port of
// the host, and on loopback those are the agents' servers. So no request is ever authorised just by
// coming from a browser that is signed in.
package console

import (
	"embed"
	"io/fs"
	"net/http"
	"strings"
)

// Path is where the pages are.
const Path = "/console/"

// policy lets a page load and call nothing but its own origin, and refuses any string that is used as markup or script.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

//go:embed static
var static embed.FS

// Serve answers a request below [Path], and reports whether there is such a file.
func Serve(w http.ResponseWriter, r *http.Request) bool {
	name := "static/" + strings.TrimPrefix(r.URL.Path, Path)
	if r.URL.Path == Path {
		name += "index.html"
	}
	if info, err := fs.Stat(static, name); err != nil || info.IsDir() {
		return false
	}
	w.Header().Set("Content-Security-Policy", policy)
	w.Header().Set("Referrer-Policy", "no-referrer")
	w.Header().Set("Cross-Origin-Opener-Policy", "same-origin")
	w.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
	http.ServeFileFS(w, r, static, name)
	return true
}
