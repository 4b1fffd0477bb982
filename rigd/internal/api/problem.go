package api

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/rig/rig/internal/fault"
	"github.com/rig/rig/internal/grant"
)

const (
	problemType = "urn:rig:"
	maxCauses   = 5
)

func statusOf(kind fault.Kind) int {
	switch kind {
	case fault.Malformed:
		return http.StatusBadRequest
	case fault.Invalid:
		return http.StatusUnprocessableEntity
	case fault.Unauthenticated:
		return http.StatusUnauthorized
	case fault.Denied:
		return http.StatusForbidden
	case fault.NotFound:
		return http.StatusNotFound
	case fault.Conflict, fault.OverBudget:
		return http.StatusConflict
	case fault.TooLarge:
		return http.StatusRequestEntityTooLarge
	case fault.Busy:
		return http.StatusTooManyRequests
	case fault.Unavailable:
		return http.StatusServiceUnavailable
	case fault.DiskFull:
		return http.StatusInsufficientStorage
	default:
		return http.StatusInternalServerError
	}
}

// refusal is a problem, with the headers that its status calls for.
type refusal struct{ *huma.ErrorModel }

func newRefusal(status int, kind fault.Kind, detail string) refusal {
	return refusal{&huma.ErrorModel{Type: problemType + string(kind), Title: http.StatusText(status), Status: status, Detail: detail}}
}

// GetHeaders implements [huma.HeadersError].
func (r refusal) GetHeaders() http.Header {
	switch r.Status {
	case http.StatusUnauthorized:
		return http.Header{"Www-Authenticate": {"Bearer"}}
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		return http.Header{"Retry-After": {"1"}}
	}
	return nil
}

func (r refusal) write(w http.ResponseWriter) {
	for name, values := range r.GetHeaders() {
		w.Header()[name] = values
	}
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(r.Status)
	_ = json.NewEncoder(w).Encode(r.ErrorModel) // the caller has gone if this fails
}

func (a *API) problem(ctx context.Context, err error) refusal {
	if callerOf(ctx).session && callerOf(ctx).Role == grant.Owner && fault.KindOf(err) == fault.Denied {
		err = errNotInSession()
	}
	if ctx.Err() != nil {
		// Why the gate ended the request says more than what that did to the handler.
		if err = context.Cause(ctx); fault.KindOf(err) == fault.Internal {
			err = fault.Unavailable.Errorf("the request was abandoned, and its outcome is unknown")
		}
	}
	kind := fault.KindOf(err)
	if kind == fault.Internal {
		a.Log.Error().Err(err).Msg("cannot answer a request")
	}
	return newRefusal(statusOf(kind), kind, err.Error())
}

// explainValidation gives huma's own refusals a type and a detail that names the
// cause, and keeps them from echoing the request.
func explainValidation(_ huma.Context, _ string, v any) (any, error) {
	model, ok := v.(*huma.ErrorModel)
	if !ok {
		return v, nil
	}
	var causes []string
	for _, cause := range model.Errors[:min(len(model.Errors), maxCauses)] {
		causes = append(causes, fmt.Sprintf("%.100s: %.300s", cause.Location, cause.Message))
	}
	return newRefusal(model.Status, fault.Invalid, cmp.Or(strings.Join(causes, "; "), model.Detail)).ErrorModel, nil
}
