package api

import (
	"net/http"

	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/identity"
	"github.com/rig/rig/rigd/internal/conns"
	"github.com/rig/rig/rigd/internal/mcp"
)

const mcpPath = "/mcp"

// routeMCP adds the MCP endpoint. It is not in the OpenAPI document, since it describes itself.
func (a *API) routeMCP() {
	server := mcp.New(http.HandlerFunc(a.serve), a.Log)
	a.mux.HandleFunc("POST "+mcpPath, func(w http.ResponseWriter, r *http.Request) {
		token, message, err := a.readMCP(w, r)
		if err != nil {
			a.problem(r.Context(), err).write(w)
			return
		}
		defer conns.Hold(r.Context())()
		if err := server.Serve(w, r, token, message); err != nil {
			a.problem(r.Context(), fault.Unavailable.Errorf("%w", err)).write(w)
		}
	})
}

// readMCP returns the token and the body of a request that may be served. It leaves the gate before
// the tool runs, since that passes it again, and a call that waits should hold one place and not two.
func (a *API) readMCP(w http.ResponseWriter, r *http.Request) (token string, message []byte, err error) {
	if err := mcp.CheckOrigin(r); err != nil {
		return "", nil, err
	}
	if token, err = bearer(r); err != nil {
		return "", nil, err
	}
	_, leave, err := a.admit(r, identity.Hash(token))
	if err != nil {
		return "", nil, err
	}
	defer leave()
	message, err = readBody(w, r)
	return token, message, err
}
