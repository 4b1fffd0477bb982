// Package weburl reads the HTTP URLs that people write in files and flags.
package weburl

import (
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
)

// Parse returns an http or https URL that can be dialled. Its errors show the example and never the text, which may hold a secret.
func Parse(text, example string) (*url.URL, error) {
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, fmt.Errorf("this is not an HTTP URL; write it as in %s", example)
	}
	if n, _ := strconv.Atoi(u.Port()); strings.HasSuffix(u.Host, ":") || u.Port() != "" && (n < 1 || n > 65535) {
		return nil, errors.New("what follows this URL's host is not a port; use a number from 1 to 65535")
	}
	return u, nil
}
