// Package static serves the dashboard's embedded style sheet, scripts and icon.
// Each is named by its content, so a browser keeps it for good.
package static

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"io/fs"
	"net/http"
	"strconv"
	"strings"
	"sync"
)

// Prefix is where the assets are served.
const Prefix = "/static/"

//go:embed css/*.css js/*.js htmx/*.js icon.svg
var sources embed.FS

type asset struct {
	path, contentType string
	plain, gzipped    []byte
}

var (
	style  = sync.OnceValue(func() asset { return bundle("app", ".css", "text/css; charset=utf-8", "css/*.css") })
	script = sync.OnceValue(func() asset {
		return bundle("app", ".js", "text/javascript; charset=utf-8", "htmx/*.js", "js/*.js")
	})
	icon = sync.OnceValue(func() asset { return bundle("icon", ".svg", "image/svg+xml", "icon.svg") })
)

// Style is the address of the style sheet.
func Style() string { return style().path }

// Script is the address of htmx and the dashboard's own scripts.
func Script() string { return script().path }

// Icon is the address of the tab's icon.
func Icon() string { return icon().path }

// bundle joins the matching files in order, to spare a tunnel's round trips.
// Neither embedded files nor a buffer can fail.
func bundle(name, extension, contentType string, patterns ...string) asset {
	var plain []byte
	for _, pattern := range patterns {
		files, _ := fs.Glob(sources, pattern)
		for _, file := range files {
			content, _ := sources.ReadFile(file)
			plain = append(append(plain, content...), '\n')
		}
	}
	var gzipped bytes.Buffer
	z, _ := gzip.NewWriterLevel(&gzipped, gzip.BestCompression)
	_, _ = z.Write(plain)
	_ = z.Close()
	sum := sha256.Sum256(plain)
	return asset{Prefix + name + "." + hex.EncodeToString(sum[:6]) + extension, contentType, plain, gzipped.Bytes()}
}

// Serve answers a request for an address under Prefix.
func Serve(w http.ResponseWriter, r *http.Request) {
	for _, a := range []asset{style(), script(), icon()} {
		if a.path != r.URL.Path {
			continue
		}
		body := a.plain
		if strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
			body = a.gzipped
			w.Header().Set("Content-Encoding", "gzip")
		}
		w.Header().Set("Vary", "Accept-Encoding")
		w.Header().Set("Content-Type", a.contentType)
		w.Header().Set("Content-Length", strconv.Itoa(len(body)))
		w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
		_, _ = w.Write(body) // a reader who left needs no answer
		return
	}
	http.NotFound(w, r)
}
