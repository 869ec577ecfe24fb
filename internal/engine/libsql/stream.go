package libsql

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"net/http"
	"net/url"
	"slices"

	"github.com/segmentio/encoding/json"

	"sqlward/internal/engine"
)

// A stream is one connection on the server's side, known by the baton that each reply hands on.
type stream struct {
	db    *database
	baton *string
	// lost is true once the stream has had a baton and has none left, so that it cannot go on.
	lost bool
	// faltered is true once a batch has failed to reach its last step, since the server may then have ended the transaction.
	faltered bool
	// unbegun holds the statements that start its transaction, until they have succeeded.
	unbegun []stmt
	// unanswered is true if no reply came to its latest request, which may yet have run.
	unanswered bool
	// moved is where the server has asked the rest of the stream to go, or nil.
	moved *url.URL
}

// batch runs steps in one request, and then closes the stream if asked to.
// Callers end with a step that fails if the transaction has ended. Once a last step has failed, only a ROLLBACK is sent.
func (s *stream) batch(ctx context.Context, steps []step, thenClose bool) (*batchResult, error) {
	if s.faltered && steps[0].Stmt.SQL != "ROLLBACK" {
		return nil, errStreamEnded()
	}
	if slices.ContainsFunc(steps, step.bindsBadText) {
		return nil, engine.Errorf(engine.InvalidArgument, "a text parameter is not UTF-8, which libSQL's protocol cannot carry").WithHint("Pass it as binary.")
	}
	s.faltered = true
	requests := []request{{Type: "batch", Batch: &batch{steps}}}
	if thenClose {
		requests = append(requests, request{Type: "close"})
	}
	reply, err := s.send(ctx, requests)
	s.unanswered = err != nil
	switch {
	case err != nil:
		return nil, err
	case len(reply.Results) == 0:
		return nil, errNotHrana()
	case reply.Results[0].Error != nil:
		return nil, s.db.statementFailure(reply.Results[0].Error)
	}
	result := &reply.Results[0].Response.Result
	if len(result.Results) != len(steps) || len(result.Errors) != len(steps) {
		return nil, errNotHrana()
	}
	s.faltered = result.Results[len(steps)-1] == nil
	return result, nil
}

// inOrder starts any transaction that waits, and runs each statement only if the one before succeeded. It returns their results up to the first error.
func (s *stream) inOrder(ctx context.Context, thenClose bool, statements ...stmt) ([]*stmtResult, error) {
	opening := len(s.unbegun)
	var steps []step
	for i, statement := range slices.Concat(s.unbegun, statements) {
		steps = append(steps, step{Stmt: statement})
		if i > 0 {
			steps[i].Condition = after(i - 1)
		}
	}
	result, err := s.batch(ctx, steps, thenClose)
	if err != nil {
		return nil, err
	}
	answers := s.db.answers(result)
	failed := slices.IndexFunc(answers, func(a answer) bool { return a.err != nil })
	if 0 <= failed && failed < opening {
		return nil, answers[failed].err
	}
	s.unbegun = nil
	if failed >= 0 {
		return result.Results[opening:failed], answers[failed].err
	}
	return result.Results[opening:], nil
}

func (s step) bindsBadText() bool {
	return slices.ContainsFunc(s.Stmt.Args, func(arg value) bool { return arg.notUTF8 })
}

// close frees the stream sooner than its expiry would, so a failure is of no concern.
func (s *stream) close(ctx context.Context) {
	if s.baton != nil {
		_, _ = s.send(ctx, []request{{Type: "close"}})
	}
}

func (s *stream) send(ctx context.Context, requests []request) (*pipelineReply, error) {
	if s.lost {
		// Without its baton, a request would start a new stream, outside the transaction.
		return nil, errStreamEnded()
	}
	s.lost = s.baton != nil
	body, err := json.Marshal(pipeline{s.baton, requests})
	if err != nil {
		return nil, err
	}
	s.baton = nil // a baton is good for one request, however that ends
	reply, err := s.db.post(ctx, cmp.Or(s.moved, s.db.base), body)
	if err != nil {
		return nil, err
	}
	s.follow(reply)
	return reply, nil
}

// follow takes from a reply how the stream goes on.
func (s *stream) follow(reply *pipelineReply) {
	// The token goes to no other host than the owner named.
	moved, err := url.Parse(reply.BaseURL)
	if err == nil && moved.Scheme == s.db.base.Scheme && moved.Hostname() == s.db.base.Hostname() {
		s.moved = moved
	}
	s.baton = reply.Baton
	s.lost = s.lost && reply.Baton == nil
}

// request posts JSON with the token.
func (d *database) request(ctx context.Context, endpoint *url.URL, body []byte) (*http.Response, error) {
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, endpoint.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	post.Header.Set("Content-Type", "application/json")
	if token := d.token(); token != "" {
		post.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := d.client.Do(post)
	if err != nil {
		return nil, networkFailure(ctx, err)
	}
	return response, nil
}

// post makes one HTTP request of a pipeline.
func (d *database) post(ctx context.Context, base *url.URL, body []byte) (*pipelineReply, error) {
	response, err := d.request(ctx, base.JoinPath("v2", "pipeline"), body)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	var text bytes.Buffer
	text.Grow(int(min(max(response.ContentLength, 0), engine.MaxValueBytes)) + bytes.MinRead)
	_, err = text.ReadFrom(io.LimitReader(response.Body, engine.MaxValueBytes+1))
	switch {
	case err != nil:
		return nil, networkFailure(ctx, err)
	case text.Len() > engine.MaxValueBytes:
		return nil, errOversized()
	case response.StatusCode != http.StatusOK:
		return nil, d.httpFailure(response, text.Bytes())
	}
	var reply pipelineReply
	if _, err := json.Parse(text.Bytes(), &reply, json.ZeroCopy); err != nil {
		return nil, errNotHrana()
	}
	return &reply, nil
}
