package server

import (
	"mime"
	"net/http"
	"time"

	"sqlward/internal/tools"
)

// serveExport sends one of the caller's own files. Another's looks like one that is missing.
func (h *HTTPServer) serveExport(w http.ResponseWriter, r *http.Request) {
	const missing = "there is no such export"
	setup := h.server.current.Load()
	who := senderIn(r.Context()).identity
	if menu := setup.menuOf(who); menu == nil || !menu.Has(tools.ExportName) {
		h.refuse(w, http.StatusNotFound, missing)
		return
	}
	name := r.PathValue("name")
	file, err := setup.exports.Of(who.Name).Open(name)
	if err != nil {
		h.refuse(w, http.StatusNotFound, missing)
		return
	}
	defer file.Close()
	header := w.Header()
	header.Set("Content-Type", "application/octet-stream")
	header.Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cache-Control", "no-store")
	http.ServeContent(w, r, name, time.Time{}, file)
}
