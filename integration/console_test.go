package integration

import (
	"crypto/tls"
	"crypto/x509"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rig/rig/rigd/client"
)

func consoleRoutes() []routeAccess {
	return []routeAccess{
		{"GET /v1/entities/{name}/samples", "", "", people + " watcher", "status:bob"},
		{"POST /v1/console/links", "", "", people + " watcher", "for people"},
		{"GET /v1/console/session", "", "", all, ""},
		{"DELETE /v1/console/session", "", "", all, ""},
	}
}

// person returns a client for a new token, and the token's id.
func (h *host) person(role, name string) (*client.Client, string) {
	token := h.token(client.NewToken{Role: role, Name: name})
	return h.client(token.Token), token.ID
}

func (h *host) link(of *client.Client) string {
	return got(of.ConsoleLink(h.t.Context(), client.NewLink{})).must(h.t).URL
}

func (h *host) follow(link string) response {
	_, secret, _ := strings.Cut(link, "#sign-in=")
	return h.send(secret, "POST /console/sign-in", "")
}

// session signs in as a browser does, and returns the secret.
func (h *host) session(of *client.Client) string {
	return decode[struct{ Session string }](h.t, []byte(h.follow(h.link(of)).body)).Session
}

func (r response) is(t *testing.T, status int, parts ...string) {
	t.Helper()
	if r.status != status {
		t.Errorf("the answer is %d, want %d: %.300s", r.status, status, r.body)
	}
	contains(t, r.body, parts...)
}

func TestALinkWorksOnceAndItsSecretIsKeptNowhere(t *testing.T) {
	h := startHost(t, pair)
	link := strings.TrimSpace(h.ctl("console"))
	address, secret, _ := strings.Cut(link, "#sign-in=")
	if address != h.url+"/console/" {
		t.Fatalf("the link is %s", link)
	}
	page := h.send("", "GET /console/", "") // as a preview in a chat does
	page.is(t, 200, "<title>Rig</title>")
	contains(t, page.header.Get("Content-Security-Policy"), "default-src 'none'", "frame-ancestors 'none'", "require-trusted-types-for 'script'")
	h.send("", "GET /console/views/", "").is(t, 404)
	h.send(secret, "GET /v1/entities", "").is(t, 401)

	answers := make(chan response)
	for range 8 {
		go func() { answers <- h.follow(link) }()
	}
	var sessions []string
	for range 8 {
		if answer := <-answers; answer.status != 200 {
			answer.is(t, 401, "was used", "rigctl console")
		} else if sessions = append(sessions, decode[struct{ Session string }](t, []byte(answer.body)).Session); answer.header.Get("Set-Cookie") != "" {
			t.Error("a cookie would reach every port of the host")
		}
	}
	if len(sessions) != 1 {
		t.Fatalf("one link opened %d sessions", len(sessions))
	}
	h.send(sessions[0], "GET /v1/console/session", "").is(t, 200, `"name":"owner"`, "memory.private")
	if e := h.awaitEvents("console.signed_in", "", 1); len(e) != 1 || e[0].Actor != "owner" {
		t.Errorf("the events are %+v", e)
	}
	lacks(t, h.read("rigd.log")+h.read("data/host.db")+h.read("data/host.db-wal"), secret, sessions[0])

	for _, route := range []string{"POST /v1/console/links", "GET /v1/tokens", "POST /v1/fleet/invite"} { // each would outlast the session
		h.send(sessions[0], route, "").is(t, 403)
	}
	h.send(sessions[0], "POST /v1/schedules", `{"entity": "ada", "name": "keep", "every": "1h"}`).is(t, 403, "a session of the console")
	h.send(sessions[0], "POST /v1/plans", `{"entity": "ada", "steps": [{"op": "delete", "path": "a"}]}`).is(t, 403, "a session of the console")
	h.follow("#sign-in="+h.read("data/owner.token")).is(t, 401)
}

func TestASessionOutlastsARestartAndNotItsToken(t *testing.T) {
	h := startHost(t, pair)
	onCall, id := h.person("operator", "on-call")
	phone, laptop, owners := h.session(onCall), h.session(onCall), h.session(h.rig)
	h.send(laptop, "DELETE /v1/console/session", "").is(t, 200, `"sessions":1`)
	h.end(syscall.SIGKILL)
	h.start()
	h.send(laptop, "GET /v1/entities", "").is(t, 401)
	if h.send(phone, "POST /v1/entities/bob/stop", "").is(t, 200); h.events("entity.commanded", "bob")[0].Actor != "on-call" {
		t.Error("the event does not name the person")
	}

	unused := h.link(onCall)
	stream := got(http.NewRequestWithContext(t.Context(), http.MethodGet, h.url+"/v1/inbox/stream", nil)).must(t)
	stream.Header.Set("Authorization", "Bearer "+phone)
	open, err := (&http.Client{Timeout: patience}).Do(stream)
	check(t, err)
	defer open.Body.Close()
	h.ctl("tokens", "revoke", id)
	got(io.ReadAll(open.Body)).must(t)
	h.send(phone, "GET /v1/entities", "").is(t, 401, "revoked")
	h.follow(unused).is(t, 401, "revoked")

	for range 15 {
		h.session(h.rig)
	}
	h.send(owners, "GET /v1/entities", "").is(t, 200)
	latest, unused := h.session(h.rig), h.link(h.rig)
	h.send(owners, "GET /v1/entities", "").is(t, 401) // it made room
	contains(t, h.ctl("console", "sign-out"), "Ended 16 sessions")
	h.send(latest, "GET /v1/entities", "").is(t, 401)
	h.follow(unused).is(t, 401)

	h.configure("console: {session: 1s}\n" + pair)
	h.ctl("reload")
	brief := h.session(h.rig)
	h.send(brief, "GET /v1/inbox/stream", "") // which ends when the session does
	eventually(t, "the session expires", func() bool { return brief != "" && h.send(brief, "GET /v1/entities", "").status == 401 })
}

// named makes a request as a browser does that knows the host by another name.
func (h *host) named(name, token, route string, headers ...string) response {
	method, path, _ := strings.Cut(route, " ")
	request := got(http.NewRequestWithContext(h.t.Context(), method, h.url+path, nil)).must(h.t)
	request.Host, request.Close = name, true
	request.Header.Set("Authorization", "Bearer "+token)
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	answer, err := h.transport().RoundTrip(request)
	check(h.t, err)
	defer answer.Body.Close()
	return response{answer.StatusCode, answer.Header, string(got(io.ReadAll(answer.Body)).must(h.t))}
}

func TestOnlyTheConsolesOwnPagesCanUseASession(t *testing.T) {
	h := startHost(t, "console: {urls: ['HTTPS://Rig.example.net:443/']}\n"+pair)
	const write, proxy = "POST /v1/subscriptions/ops", "https://rig.example.net"
	session, link, own := h.session(h.rig), h.link(h.rig), strings.TrimPrefix(h.url, "http://")
	for _, c := range []struct {
		who, host, origin, site string
		status                  int
	}{
		{"the console", own, h.url, "same-origin", 200},
		{"a tunnel", "localhost:8000", "http://localhost:8000", "same-origin", 200},
		{"a proxy", "rig.example.net", proxy, "same-origin", 200},
		{"a proxy that rewrites Host", own, proxy, "same-origin", 200},
		{"another site", own, "https://other.example", "cross-site", 403},
		{"another site in an old browser", own, "https://other.example", "", 403},
		{"a sandboxed frame", own, "null", "", 403},
		{"an agent's page on another port", own, "http://" + h.ip + ":8080", "same-site", 403},
		{"a rebound name", "other.example:27420", "http://other.example:27420", "same-origin", 403},
		{"a name that looks local", "localhost.other.example", "", "", 403},
	} {
		t.Run(c.who, func(t *testing.T) {
			h.named(c.host, session, write, "Origin", c.origin, "Sec-Fetch-Site", c.site).is(t, c.status)
			_, secret, _ := strings.Cut(h.link(h.rig), "=")
			h.named(c.host, secret, "POST /console/sign-in", "Origin", c.origin, "Sec-Fetch-Site", c.site).is(t, c.status)
		})
	}
	h.named("other.example", "", "GET /console/").is(t, 403, "console.urls")
	h.send("", write, "", "Cookie", "rig.session="+session).is(t, 401)
	if preflight := h.send("", "OPTIONS /v1/messages", "", "Origin", "https://other.example"); preflight.header.Get("Access-Control-Allow-Origin") != "" {
		t.Error("another site may send a token")
	}

	// What needs no token on loopback still needs one from a rebound page, and through the proxy.
	h.named("other.example", "", "GET /metrics").is(t, 401)
	h.named("rig.example.net", "", "GET /metrics").is(t, 401)
	h.named(own, "", "GET /metrics", "X-Forwarded-For", "192.0.2.7").is(t, 401)

	contains(t, link, proxy+"/console/#")
	contains(t, h.ctl("console", "--url", "http://localhost:8000"), "http://localhost:8000/console/#")
	for address, why := range map[string]string{
		"http://rig.example.net": "in the clear", "https://other.example": "console.urls", "rig.example.net": "as in https://", proxy + "/rig": "has a path",
	} {
		contains(t, h.run("rigctl", "console", "--url", address).err, why)
	}
}

func TestALinkIsForTheAddressThatRigctlCalled(t *testing.T) {
	t.Parallel()
	h := newHost(t, "tls: {listen: '$IP:27443', cert_file: cert.pem, key_file: key.pem}\nentities: []")
	address := h.ip + ":27443"
	h.writeCertificate()
	h.start()
	h.ctl("context", "add", "prod", "https://"+address, "--token-file", h.path("data/owner.token"), "--ca-file", h.path("cert.pem"))
	link := decode[client.Link](t, []byte(h.ctl("console", "--context", "prod", "--json")))
	page, secret, _ := strings.Cut(link.URL, "#sign-in=")
	if page != "https://"+address+"/console/" {
		t.Fatalf("the link is %+v", link)
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(h.read("cert.pem")))
	request := got(http.NewRequestWithContext(t.Context(), http.MethodPost, page+"sign-in", nil)).must(t)
	request.Close, request.Header = true, http.Header{"Authorization": {"Bearer " + secret}, "Origin": {"https://" + address}}
	answer, err := (&http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}).RoundTrip(request)
	check(t, err)
	defer answer.Body.Close()
	if answer.StatusCode != http.StatusOK {
		t.Errorf("the sign-in got %s", answer.Status)
	}
}

func TestWatchingTheStatusOutlastsTheDaemon(t *testing.T) {
	h := startHost(t, pair)
	h.awaitState("bob", "running")
	watch, out := h.command("rigctl", "status", "--watch", "--every", "100ms"), got(os.Create(h.path("watched"))).must(t)
	defer out.Close()
	watch.Stdout, watch.Stderr = out, out
	check(t, watch.Start())
	defer func() { _ = watch.Process.Kill() }()
	shows := func(text string) {
		eventually(t, "it shows "+text, func() bool { return strings.Contains(h.read("watched"), text) })
	}
	shows("1 unknown, 1 running")
	h.end(syscall.SIGTERM)
	shows("trying again")
	h.start()
	h.ctl("stop", "bob")
	shows("1 unknown, 1 stopped")
	check(t, watch.Process.Signal(syscall.SIGINT))
	check(t, watch.Wait())
	lacks(t, h.read("watched"), "\x1b")
	contains(t, h.run("rigctl", "status", "--watch", "nobody").err, "nobody")
	contains(t, h.run("rigctl", "status", "--watch", "--every", "1ms").err, "100ms or more")
}

// awaitWedges waits until an instance's history has two wedges, and returns it.
func (h *host) awaitWedges(name string) (series client.Series) {
	h.t.Helper()
	eventually(h.t, name+" has wedged twice", func() bool {
		if samples, _ := h.rig.Samples(h.t.Context(), name, 0); len(samples.Series) > 0 {
			series = samples.Series[0]
		}
		return len(series.Wedges) >= 2
	})
	return series
}

const glutton = `{name: glutton, command: [puppet, hold=40], restart: {cooldown: 300ms, max_cooldown: 300ms, limit: 1000}, wedge: {grace: 0s, rss: {above: 30MiB, for: 300ms}}}`

func TestSamplesSpanRunsAndMarkTheirWedges(t *testing.T) {
	h := startHost(t, "entities: ["+glutton+"]")
	series := h.awaitWedges("glutton")
	first, second := series.Wedges[0], series.Wedges[1]
	heavy := func(from, until time.Time) bool {
		return slices.ContainsFunc(series.Samples, func(s client.Sample) bool { return s.RSSBytes > 30<<20 && s.At.After(from) && !s.At.After(until) })
	}
	if first.Rule != "rss" || !heavy(time.Time{}, first.At) || !heavy(first.At, second.At) {
		t.Errorf("the series is %+v", series)
	}
	refused(t, got(h.rig.Samples(t.Context(), "glutton", 1)).err, 404, "no instance 1")
}

func TestFleetGivesTheSamplesOfAnotherHost(t *testing.T) {
	f := newFleet(t, 1)
	alpha, beta := f.add("alpha", "entities: []"), f.add("beta", "entities: ["+glutton+"]")
	f.start()
	if series := alpha.awaitWedges("glutton"); series.Host != "beta" || len(series.Samples) == 0 {
		t.Errorf("the series is %+v", series)
	}
	session := alpha.session(alpha.rig)
	alpha.send(session, "GET /v1/entities/glutton/samples", "").is(t, 200, `"host":"beta"`)
	beta.crash()
	alpha.send(session, "GET /v1/entities/glutton/samples", "").is(t, 200, `"series":[]`, `"silent":[`)
}

func TestMarkingOneMessageLeavesTheOthersUntried(t *testing.T) {
	h := startHost(t, pair)
	other, read := h.id("send", "owner", "for later"), h.id("send", "owner", "seen")
	h.ctl("inbox", "handled", read)
	h.ctl("inbox", "handled", read)
	if left := got(h.rig.Inbox(t.Context(), client.InboxQuery{})).must(t).Messages; len(left) != 1 || left[0].ID != other || left[0].Attempt != 0 {
		t.Errorf("the inbox has %+v", left)
	}
	h.ctl("inbox", "receive")
	h.fails("rigctl inbox handled "+other, "is delivered")
}
