package trino

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"sync"
	"time"

	"sqlward/internal/engine"
	"sqlward/internal/engine/route"
)

// A transport stands between the makers' client and the server. It logs in, keeps every request to the one server,
// and reads from each reply what the client does not hand on.
type transport struct {
	next  *http.Transport
	route *route.Route
	*target
	maxScan int64
}

// stopGrace is how long a server has to take the end of a query or a transaction.
const stopGrace = 500 * time.Millisecond

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	if request.Method == http.MethodDelete {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, stopGrace)
		defer cancel()
	}
	request = request.Clone(ctx)
	// A server names itself in its links, perhaps as only its own network knows it.
	request.URL.Scheme, request.URL.Host, request.Host = t.base.Scheme, t.base.Host, ""
	t.identify(request)
	// Rows then come from the server itself and not from a bucket, and in the forms that values.go knows.
	request.Header.Del("X-Trino-Query-Data-Encoding")
	request.Header.Set("X-Trino-Client-Capabilities", "PARAMETRIC_DATETIME")
	response, err := t.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, 2*engine.MaxValueBytes))
	if len(body) == 2*engine.MaxValueBytes {
		return nil, engine.TooLarge()
	}
	if watch, watched := ctx.Value(watchKey{}).(*watch); watched && err == nil && response.StatusCode == http.StatusOK {
		body, err = watch.see(ctx, body, t.maxScan)
	}
	if err != nil {
		return nil, err
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, nil
}

func (t *transport) identify(request *http.Request) {
	request.Header.Del("X-Trino-User")
	if t.user != "" {
		request.Header.Set("X-Trino-User", url.QueryEscape(t.user))
	}
	switch secret := t.route.LatestPassword(t.secret); {
	case secret == "":
	case t.bearer:
		request.Header.Set("Authorization", "Bearer "+secret)
	default:
		request.SetBasicAuth(t.user, secret)
	}
}

type watchKey struct{}

// A watch keeps what the replies about one statement have told. The client fetches them on goroutines of its own.
type watch struct {
	mu     sync.Mutex
	latest sighting
}

// A sighting is the state of a statement.
type sighting struct {
	id string
	// next is its link, or "" once it has ended.
	next    string
	columns []column
	scanned int64
}

type column struct {
	Name          string   `json:"name"`
	Type          string   `json:"type"`
	TypeSignature dataType `json:"typeSignature"`
}

func (w *watch) state() sighting {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.latest
}

// see returns a reply with its columns disguised, so that the client hands their values on as they came.
// It would cut times to nanoseconds, and fail on a year that has not four digits.
func (w *watch) see(ctx context.Context, body []byte, maxScan int64) ([]byte, error) {
	var reply struct {
		ID, NextURI string
		Columns     json.RawMessage
		Stats       struct {
			PhysicalInputBytes, ProcessedBytes int64
			CompletedSplits, TotalSplits       int
		}
	}
	if err := json.Unmarshal(body, &reply); err != nil || reply.ID == "" {
		return nil, engine.Errorf(engine.Unavailable, "the server's answer is not Trino's").WithHint("The owner should check the host and the port.")
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.latest.id, w.latest.next = reply.ID, reply.NextURI
	w.latest.scanned = max(w.latest.scanned, reply.Stats.PhysicalInputBytes, reply.Stats.ProcessedBytes)
	if maxScan > 0 && w.latest.scanned > maxScan {
		return nil, scannedTooMuch(maxScan)
	}
	if reply.Stats.TotalSplits > 0 {
		engine.TellProgress(ctx, fmt.Sprintf("%d of %d splits done", reply.Stats.CompletedSplits, reply.Stats.TotalSplits))
	}
	if reply.Columns == nil {
		return body, nil
	}
	var columns []column
	if err := json.Unmarshal(reply.Columns, &columns); err != nil {
		return nil, err
	}
	w.latest.columns = columns
	disguised := make([]json.RawMessage, len(columns))
	for i, c := range columns {
		disguised[i] = []byte(`{"name":"","type":"","typeSignature":` + c.TypeSignature.disguise() + `}`)
	}
	list, err := json.Marshal(disguised)
	// The columns come before any rows, in whose text no quote stands bare.
	return bytes.Replace(body, reply.Columns, list, min(len(columns), 1)), err
}
